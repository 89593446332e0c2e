//! Failures that do not count against a job.

use crate::report::{Report, TestId};

#[derive(Clone, Copy, Default)]
pub struct Excuses<'a> {
    pub known_failures: &'a [String],
    /// The paths, from the project's root, of new test files that a control trial holds without their helpers.
    pub new_tests: &'a [String],
}

impl Excuses<'_> {
    /// An entry of `known_failures` excuses a test only if that very test is red at the base too.
    pub fn cover(&self, id: &TestId, at_base: Option<&Report>) -> bool {
        let name = id.to_string();
        let is_in = |path: &String| {
            let module = path.rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem).replace('/', ".");
            name.starts_with(path) || name.starts_with(&format!("{module}."))
        };
        self.new_tests.iter().any(is_in)
            || (is_known(self.known_failures, &name) && at_base.is_some_and(|base| base.is_red_in(id)))
    }
}

/// An entry names a test in full, or by whole parts of its name: `test_add`, `Calc::test_add`, or the test's file.
pub fn is_known(known_failures: &[String], name: &str) -> bool {
    let is_start = |before: &str| {
        before.is_empty() || ["::", ".", "/", "#", "\\", " › ", " > "].iter().any(|s| before.ends_with(s))
    };
    // A runner may put the test program's name and a space before the test's path.
    let is_program =
        |before: &str| before.strip_suffix(' ').is_some_and(|word| !word.contains(' ') && name.contains("::"));
    let is_end =
        |after: &str| after.is_empty() || ["::", "[", "/", "#", " › ", " > "].iter().any(|s| after.starts_with(s));
    known_failures.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()).any(|entry| {
        name.match_indices(entry).any(|(place, _)| {
            let (before, after) = (&name[..place], &name[place + entry.len()..]);
            (is_start(before) || is_program(before)) && is_end(after)
        })
    })
}
