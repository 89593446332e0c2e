//! The XML report that many runners can write.

use roxmltree::{Document, Node};

use super::results::{Listing, Reached, TestOutcome, TestResult};

/// A runner writes the document as it ends, so one that does not parse was only launched.
pub fn read(text: &str) -> Listing {
    let Ok(document) = Document::parse(text) else { return Listing::default() };
    let tests = document.descendants().filter(|node| node.has_tag_name("testcase")).map(result).collect();
    Listing { tests, reached: Reached::End }
}

fn result(case: Node<'_, '_>) -> TestResult {
    let has = |tag| case.children().any(|child| child.has_tag_name(tag));
    let outcome = match () {
        () if has("failure") || has("error") => TestOutcome::Failed,
        () if has("skipped") => TestOutcome::Skipped,
        () => TestOutcome::Passed,
    };
    let name = case.attribute("name").unwrap_or_default();
    match (case.attribute("class"), case.attribute("classname")) {
        (Some(class), _) => TestResult::new(format!("{class}::"), name, outcome),
        (_, Some(class)) => TestResult::new(format!("{class}."), name, outcome),
        _ => TestResult::new("", name, outcome),
    }
}
