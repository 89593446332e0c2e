//! Tests and their outcomes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The name of a test, which reads as its two parts put together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// Its file, class or package, with the separator that follows.
    pub place: String,
    /// Empty where the id stands for the whole place, such as a file that could not be loaded.
    pub name: String,
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.place, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// A file, package or fixture that could not be built or loaded.
    Broken,
    /// Skipped, ignored, or expected to fail.
    Skipped,
}

impl TestOutcome {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Broken)
    }
}

/// Several tests may have one id, so results are kept as lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestResult {
    #[serde(flatten)]
    pub id: TestId,
    pub outcome: TestOutcome,
}

impl TestResult {
    pub fn new(place: impl Into<String>, name: impl Into<String>, outcome: TestOutcome) -> Self {
        Self { id: TestId { place: place.into(), name: name.into() }, outcome }
    }
}

/// What one report file says.
#[derive(Debug, Default)]
pub struct Listing {
    pub tests: Vec<TestResult>,
    pub reached: Reached,
}

/// How far a runner came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reached {
    /// It was started, perhaps only to print its version.
    #[default]
    Launch,
    /// It began its tests, and its process ended before it had finished them.
    Tests,
    /// It gave up at a failure.
    EarlyEnd,
    End,
}

/// How many tests ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    pub broken: u64,
    pub skipped: u64,
}

impl Counts {
    pub fn of(tests: &[TestResult]) -> Self {
        let mut counts = Self::default();
        tests.iter().for_each(|test| counts.add(test.outcome, 1));
        counts
    }

    pub fn add(&mut self, outcome: TestOutcome, tests: u64) {
        let count = match outcome {
            TestOutcome::Passed => &mut self.passed,
            TestOutcome::Failed => &mut self.failed,
            TestOutcome::Broken => &mut self.broken,
            TestOutcome::Skipped => &mut self.skipped,
        };
        *count = count.saturating_add(tests);
    }

    pub fn red(self) -> u64 {
        self.failed.saturating_add(self.broken)
    }

    pub fn executed(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
            broken: self.broken.saturating_add(other.broken),
            skipped: self.skipped.saturating_add(other.skipped),
        }
    }
}
