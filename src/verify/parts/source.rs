//! Tests that live inside source files.

use std::collections::HashSet;

use crate::syntax::{Example, Language, Mark, Outline, graft};

/// The name under which a control trial runs an example that the job changed.
pub const EARLIER_EXAMPLE: &str = "earlier_example_";

/// The tests in one version of a file, as code that no change of layout alters.
#[derive(Default)]
pub struct InlineTests {
    pub cases: HashSet<String>,
    /// What stands around the cases: their module, its imports and its helpers.
    pub frames: HashSet<String>,
    /// Those frames that hold no case. They stand among product code, where they can replace some.
    helpers: HashSet<String>,
    pub examples: Vec<Example>,
}

impl InlineTests {
    pub fn of(outline: &Outline<'_>) -> Self {
        let cases: Vec<_> = outline.marked(Mark::Case).collect();
        let mut tests = Self { examples: outline.examples(), ..Self::default() };
        tests.cases = cases.iter().map(|case| outline.code(case, None)).collect();
        for item in outline.marked(Mark::Test) {
            let frame = outline.code(item, Some(Mark::Case));
            let next_case = cases.get(cases.partition_point(|case| case.range.start < item.range.start));
            if next_case.is_none_or(|case| case.range.start >= item.range.end) {
                tests.helpers.insert(frame.clone());
            }
            tests.frames.extend((!frame.is_empty()).then_some(frame));
        }
        tests
    }

    pub fn has_items(&self) -> bool {
        !self.cases.is_empty() || !self.frames.is_empty()
    }

    pub fn checks(&self) -> impl Iterator<Item = &String> {
        self.examples.iter().flat_map(|example| &example.checks)
    }
}

/// What a job did to the tests inside one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineChange {
    None,
    /// New cases alone, which cannot affect the old.
    Added,
    /// Cases left for another file, or came from one, as they were. They cannot be put back, as their code went along.
    Moved,
    /// The old cases stand, and what surrounds them has changed.
    Reframed,
    Rewritten,
}

impl InlineChange {
    /// `everywhere` holds the old and the new cases and frames of all changed files.
    pub fn between(old: &InlineTests, new: &InlineTests, everywhere: &[HashSet<String>; 2]) -> Self {
        let [old_cases, new_cases] = everywhere;
        let missing: Vec<_> = old.cases.difference(&new.cases).collect();
        let added: Vec<_> = new.cases.difference(&old.cases).collect();
        let has_arrived =
            !old.has_items() && new.has_items() && new.cases.iter().chain(&new.frames).all(|it| old_cases.contains(it));
        match () {
            () if has_arrived => Self::Moved,
            () if missing.iter().any(|case| !new_cases.contains(*case)) => Self::Rewritten,
            () if !missing.is_empty() => Self::Moved,
            () if !old.frames.is_subset(&new.frames) || !new.helpers.is_subset(&old.helpers) => Self::Reframed,
            () if added.iter().any(|case| old_cases.contains(*case)) => Self::Moved,
            () if !added.is_empty() => Self::Added,
            () => Self::None,
        }
    }
}

/// The text of `stock` with the test items of `donor`, if `with_items`, and with these `examples` of the donor's added.
pub fn with_tests_of(
    language: &Language,
    stock: &Outline<'_>,
    donor: &Outline<'_>,
    with_items: bool,
    examples: &[&Example],
) -> String {
    let mut text = if with_items { graft(stock, donor, Mark::Test) } else { stock.text.to_owned() };
    if let Some(format) = &language.examples {
        let reinstated =
            |(number, example): (usize, &&Example)| (format.reinstate)(&format!("{EARLIER_EXAMPLE}{number}"), example);
        text.extend(examples.iter().enumerate().map(reinstated));
    }
    text
}
