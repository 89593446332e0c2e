//! Regular expressions that cost nothing until they are used.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// `^` and `$` match at each line. Classes are ASCII only, which makes compiling ten times faster.
pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    #[expect(clippy::expect_used, reason = "every source is a literal that a test compiles")]
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(self.source).unicode(false).multi_line(true).crlf(true).build().expect("a valid pattern")
        })
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.regex().is_match(text.as_bytes())
    }

    pub fn count(&self, text: &str) -> usize {
        self.regex().find_iter(text.as_bytes()).count()
    }

    /// Whether `new` has more matches than `old`.
    pub fn is_added(&self, old: &str, new: &str) -> bool {
        self.count(new) > self.count(old)
    }
}
