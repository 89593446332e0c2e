//! JavaScript tests that their path does not give away.

use super::File;
use super::roles::Language;
use crate::verify::pattern::Pattern;

/// Vitest's tests inside a source file, which by convention end it.
const IN_SOURCE: &str = "if (import.meta.vitest)";

static DECLARES_A_TEST: Pattern = Pattern::new(r#"^(?:describe|suite|it|test)\(\s*["'`]"#);

pub fn is_test(file: &File) -> bool {
    let may_declare = ["describe(", "suite(", "\nit(", "\ntest("].iter().any(|sign| file.old.contains(sign));
    file.language == Language::JavaScript && may_declare && DECLARES_A_TEST.is_in(&file.old)
}

/// The `new` source with the in-source tests of the `old`, unless they are the same.
pub fn with_old_tests(old: &str, new: &str) -> Option<String> {
    let old_tests = &old[old.find(IN_SOURCE)?..];
    let (code, new_tests) = new.split_at(new.find(IN_SOURCE).unwrap_or(new.len()));
    (old_tests.trim() != new_tests.trim()).then(|| format!("{code}\n{old_tests}"))
}
