//! What the lines of one runner add up to.

use super::excerpt::cut;
use super::results::{Counts, TestOutcome, TestResult};
use super::runner::Meaning;

/// For all names together; a flood of them must not fill memory. Each is kept whole: cut short, two could look
/// alike, or a secret go unrecognised.
pub const MAX_LIST_BYTES: usize = 32 << 20;
/// What a result takes in memory apart from its text.
const RESULT_BYTES: usize = 100;
const SEPARATOR: &str = " › ";

#[derive(Default)]
pub struct Tally {
    starts: u64,
    pub ends: u64,
    /// Runs that have shown their last test and no summary.
    unsummarised: u64,
    /// The runner's own sums.
    summary: Option<Counts>,
    total: Option<u64>,
    /// The lines that named a test, whether or not `tests` had room for them.
    named: Counts,
    tests: Vec<TestResult>,
    bytes: usize,
    /// The tests from here on wait for the line that names their package.
    unplaced: usize,
    package: String,
    file: Option<String>,
    ran: bool,
    names_all: bool,
    is_recap: bool,
    pub stopped_early: bool,
    /// The first line of each meaning that tells of the command and not of a test; of denials, the last.
    pub remarks: Vec<(Meaning, String)>,
}

impl Tally {
    /// Takes in one line; `text` is what its pattern captured.
    pub fn add(&mut self, meaning: Meaning, text: Option<&str>, line: &str) {
        match (meaning, text) {
            (Meaning::Start, _) => self.starts += 1,
            (Meaning::End, _) => self.end(),
            (Meaning::Summary, Some(text)) => {
                self.end();
                self.count(text);
            }
            (Meaning::Total, Some(text)) => {
                self.end();
                self.summary.get_or_insert_default();
                self.total = Some(self.total.unwrap_or(0).saturating_add(text.parse().unwrap_or(0)));
            }
            (Meaning::MoreCounts, Some(text)) => self.count(text),
            (Meaning::Test(TestOutcome::Broken), place) => {
                let place = place.map(str::to_owned).or_else(|| self.file.clone()).unwrap_or_default();
                self.name(TestResult::new(place, "", TestOutcome::Broken));
            }
            (Meaning::Test(outcome), Some(name)) if !self.is_recap => {
                let place = self.file.as_ref().map(|file| format!("{file}{SEPARATOR}")).unwrap_or_default();
                self.name(TestResult::new(place, name, outcome));
            }
            (Meaning::LastProgress, _) => self.unsummarised += 1,
            (Meaning::NamesAll, _) => self.names_all = true,
            (Meaning::Ran, _) => self.ran = true,
            (Meaning::Package, package) => self.package = package.map(|it| cut(it) + "/").unwrap_or_default(),
            (Meaning::File, Some(file)) => self.file = Some(format!("{}{}", self.package, cut(file))),
            (Meaning::PackageEnded | Meaning::PackageFailed, Some(package)) => self.end_package(meaning, package),
            (Meaning::WasGroup, _) => self.forget(self.tests.len().saturating_sub(1)),
            (Meaning::FinalList, _) => self.forget(self.unplaced),
            (Meaning::Recap, _) => self.is_recap = true,
            (Meaning::StoppedEarly, _) => self.stopped_early = true,
            (Meaning::KeptGoing, _) => self.stopped_early = false,
            (Meaning::NoTool | Meaning::NothingToRun | Meaning::Denied | Meaning::BelowCoverage, _) => {
                self.remarks.retain(|(earlier, _)| *earlier != meaning || meaning != Meaning::Denied);
                if self.remarks.iter().all(|(earlier, _)| *earlier != meaning) {
                    self.remarks.push((meaning, cut(line.trim())));
                }
            }
            _ => {}
        }
    }

    /// Whether this runner ran at all. Names alone prove nothing: any program may log `FAILED`.
    pub fn is_recognised(&self) -> bool {
        self.starts > 0 || self.ends > 0 || self.unsummarised > 0 || self.ran
    }

    pub fn is_finished(&self) -> bool {
        self.ends + self.unsummarised >= self.starts.max(1)
    }

    /// The counts, unless tests ran that the runner did not count.
    pub fn counts(&self) -> Option<Counts> {
        let Some(mut counts) = self.summary else {
            let named = self.named;
            return (self.names_all || !(self.ran || named.failed > 0)).then_some(named);
        };
        counts.broken = counts.broken.max(self.named.broken);
        if let Some(total) = self.total {
            counts.passed = total.saturating_sub(counts.red()).saturating_sub(counts.skipped);
        }
        Some(counts)
    }

    /// A summary without failures outranks lines that only look like one.
    pub fn is_red(&self) -> bool {
        let summed = self.counts().filter(|_| self.summary.is_some());
        summed.is_some_and(|counts| counts.red() > 0)
            || (self.named.red() > 0 && (summed.is_none() || !self.is_finished()))
    }

    pub fn has_unnamed_failures(&self) -> bool {
        self.is_red() && (self.bytes > MAX_LIST_BYTES || self.counts().is_some_and(|it| self.named.red() < it.red()))
    }

    /// Whether every test was named. Output of the tests themselves can break a runner's lines apart.
    pub fn is_listed(&self) -> bool {
        let agrees = |counts: Counts| (counts.passed, counts.skipped) == (self.named.passed, self.named.skipped);
        self.counts().is_some_and(agrees) && self.bytes <= MAX_LIST_BYTES && !self.has_unnamed_failures()
    }

    /// All tests if they are listed, and otherwise the red ones.
    pub fn into_tests(self) -> Vec<TestResult> {
        let (is_listed, is_red) = (self.is_listed(), self.is_red());
        self.tests.into_iter().filter(|test| if test.outcome.is_red() { is_red } else { is_listed }).collect()
    }

    fn end(&mut self) {
        self.ends += 1;
        self.unsummarised = self.unsummarised.saturating_sub(1);
        self.is_recap = false;
    }

    fn end_package(&mut self, meaning: Meaning, package: &str) {
        let mut tests = self.tests.split_off(self.unplaced.min(self.tests.len()));
        // A test fails with its subtests, whose names say more.
        let failed = tests.iter().filter(|test| test.outcome.is_red());
        let parents: std::collections::HashSet<_> =
            failed.filter_map(|test| Some(test.id.name.rsplit_once('/')?.0.to_owned())).collect();
        let before = tests.len();
        tests.retain(|test| !(test.outcome.is_red() && parents.contains(&test.id.name)));
        self.named.failed = self.named.failed.saturating_sub((before - tests.len()) as u64);
        let is_broken = meaning == Meaning::PackageFailed && !tests.iter().any(|test| test.outcome.is_red());
        for mut test in tests {
            test.id.place = format!("{package}.");
            self.bytes += package.len();
            self.tests.extend((self.bytes <= MAX_LIST_BYTES).then_some(test));
        }
        if is_broken {
            self.name(TestResult::new(package, "", TestOutcome::Broken));
        }
        self.unplaced = self.tests.len();
        self.end();
    }

    fn name(&mut self, test: TestResult) {
        // A runner may name a broken file more than once.
        if test.outcome == TestOutcome::Broken && self.tests.iter().rev().take(1000).any(|named| *named == test) {
            return;
        }
        self.named.add(test.outcome, 1);
        self.bytes = self.bytes.saturating_add(test.id.place.len() + test.id.name.len() + RESULT_BYTES);
        self.tests.extend((self.bytes <= MAX_LIST_BYTES).then_some(test));
    }

    /// Takes back the failures that were named from this place in the list on.
    fn forget(&mut self, start: usize) {
        let mut rest = self.tests.split_off(start.min(self.tests.len()));
        let before = rest.len();
        rest.retain(|test| test.outcome != TestOutcome::Failed);
        self.named.failed = self.named.failed.saturating_sub((before - rest.len()) as u64);
        self.tests.append(&mut rest);
    }

    /// Reads a list such as `3 passed, 1 failed`, `failures=1, skipped=2` or `Failures: 1`.
    fn count(&mut self, list: &str) {
        let counts = self.summary.get_or_insert_default();
        // Parentheses hold totals and asides: `3 passed (1 slow, 2 flaky)`.
        let outside = list.split(['(', ')']).step_by(2).collect::<String>().to_lowercase();
        for entry in outside.split([',', ';', '|']) {
            let Some(number) = entry.split([' ', '=', '.']).find_map(|word| word.parse().ok()) else { continue };
            let outcome = match entry.trim_matches(|letter: char| !letter.is_ascii_alphabetic()) {
                "passed" | "passing" | "pass" | "xpassed" => TestOutcome::Passed,
                "failed"
                | "failing"
                | "fail"
                | "failure"
                | "failures"
                | "subtests failed"
                | "cancelled"
                | "timed out"
                | "exec failed"
                | "unexpected successes" => TestOutcome::Failed,
                // Beside failures, errors are tests that raised one. Otherwise they are files or fixtures.
                "errors" if entry.contains(['=', ':']) || outside.contains("failures") => TestOutcome::Failed,
                "error" | "errors" => TestOutcome::Broken,
                "skipped" | "skip" | "skips" | "ignored" | "pending" | "todo" | "incomplete" | "xfailed"
                | "expected failures" | "expected fail" => TestOutcome::Skipped,
                _ => continue,
            };
            counts.add(outcome, number);
        }
    }
}
