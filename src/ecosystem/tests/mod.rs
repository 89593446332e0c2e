//! Tests of the facts that the ecosystems declare.

mod detect;
mod output;

use super::list::ALL;
use super::testing::path_matches;
use crate::report::Pattern;

#[test]
fn every_query_and_pattern_compiles() {
    for testing in ALL.iter().map(|ecosystem| &ecosystem.testing) {
        for language in testing.languages {
            assert_eq!(language.fault_in_query(), None, "{:?}", language.extensions);
        }
        for line in testing.runners.iter().flat_map(|runner| runner.lines) {
            let groups = Pattern::new(line.pattern).regex().captures_len();
            assert!(groups <= 2, "only the first group is read: {}", line.pattern);
        }
    }
}

#[test]
fn a_pattern_matches_the_end_of_a_path_unless_it_says_otherwise() {
    let matches = |pattern, path: &str| path_matches(pattern, &path.into());
    assert!(matches("a.*", "x/a.b") && matches("x/*.b", "y/x/a.b") && matches("x/", "y/x/z/a") && matches("/a", "a"));
    assert!(!matches("a.*", "a.b/c") && !matches("x/", "y/x") && !matches("/a", "x/a") && !matches("*/a", "a"));
}
