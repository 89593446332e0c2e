//! JavaScript tests that their path does not give away.

use super::File;
use super::roles::Language;
use crate::verify::pattern::Pattern;

/// Vitest's tests inside a source file, which by convention end it.
pub const IN_SOURCE: &str = "if (import.meta.vitest)";

static DECLARES_A_TEST: Pattern = Pattern::new(r#"^(?:describe|suite|it|test)\(\s*["'`]"#);

pub fn is_test(file: &File) -> bool {
    let may_declare = ["describe(", "suite(", "\nit(", "\ntest("].iter().any(|sign| file.old.contains(sign));
    file.language == Language::JavaScript && may_declare && DECLARES_A_TEST.is_in(&file.old)
}
