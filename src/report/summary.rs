//! All that is known about one run of one command, from its output and its runners' reports together.

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::results::{Counts, Listing, Reached, TestId, TestResult};
use super::runner::{Meaning, Runner};
use super::tally::Tally;

/// Why tests could not start, with the line that says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    NoTool(String),
    NothingToRun(String),
    /// The command fails before its first test, for a cause that is not known.
    EarlyFailure(String),
}

impl Obstacle {
    pub fn line(&self) -> &str {
        let (Self::NoTool(line) | Self::NothingToRun(line) | Self::EarlyFailure(line)) = self;
        line
    }
}

/// Lines that give a cause, the most telling kind first.
static CAUSES: [Pattern; 2] = [
    Pattern::new(r"\b(?:\w*(?:Error|Exception)|error(?:\[\w+\]| TS\d+)?|ERR_\w+|fatal):? +\S.*[^:]$|^\S+:\d+:\d+: "),
    Pattern::new(r"(?i)error|not found|denied|cannot|could not|failed"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The known runners that ran.
    pub runners: Vec<String>,
    /// Absent for an unknown runner, and for one that was told to be quiet.
    pub counts: Option<Counts>,
    /// Sorted. Unless the run `is_listed`, passed and skipped tests may be missing.
    pub tests: Vec<TestResult>,
    /// Every test of every runner is named.
    pub is_listed: bool,
    pub is_red: bool,
    pub has_unnamed_failures: bool,
    /// A runner that began its tests and never finished them.
    pub unfinished: Option<String>,
    /// A runner that was launched, or that the command names, and that gave no results.
    pub silent: Option<String>,
    pub stopped_early: bool,
    /// Had the code under test ended a test process with exit code 0, a test would be missing.
    pub shows_early_exit: bool,
    pub is_below_coverage: bool,
    pub obstacle: Option<Obstacle>,
    /// The last line that tells of a refused access.
    pub denied: Option<String>,
    pub excerpt: String,
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = &TestId> {
        self.tests.iter().filter(|test| test.outcome.is_red()).map(|test| &test.id)
    }

    /// The line of the excerpt that best says why the run is red.
    pub fn cause(&self) -> Option<&str> {
        let lines = self.excerpt.lines().map(str::trim).filter(|line| *line != "[...]");
        let mut telling =
            CAUSES.iter().filter_map(|cause| lines.clone().find(|line| cause.is_in(line) && !line.contains(" while ")));
        telling.next().or_else(|| lines.clone().next_back())
    }

    pub fn is_red_in(&self, id: &TestId) -> bool {
        let namesakes = &self.tests[self.tests.partition_point(|test| test.id < *id)..];
        namesakes.iter().take_while(|test| test.id == *id).any(|test| test.outcome.is_red())
    }

    /// Puts together what each runner printed and what it wrote.
    pub(super) fn of(sources: Vec<(&Runner, Tally, Vec<Listing>)>, excerpt: String) -> Self {
        let mut report = Self { excerpt, is_listed: true, shows_early_exit: true, ..Self::default() };
        let any_has_printed = sources.iter().any(|(_, tally, _)| tally.is_recognised());
        let mut counts = Vec::new();
        for (runner, tally, listings) in sources {
            report.add_remarks(&tally);
            let is_red = listings.iter().flat_map(|listing| &listing.tests).any(|test| test.outcome.is_red());
            // Red and unseen, beside a runner that is seen: one of that runner's tests started it, to watch it fail.
            if is_red && any_has_printed && !tally.is_recognised() {
                continue;
            }
            let was_launched = !listings.is_empty();
            let listings: Vec<_> = listings.into_iter().filter(|listing| listing.reached != Reached::Launch).collect();
            if listings.is_empty() && !tally.is_recognised() {
                report.silent = report.silent.take().or_else(|| was_launched.then(|| runner.name.to_owned()));
            } else {
                counts.push(report.add_runner(runner, tally, listings));
            }
        }
        report.counts =
            counts.into_iter().collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().reduce(Counts::plus));
        report.is_listed &= !report.runners.is_empty();
        report.shows_early_exit &= report.is_listed;
        report
    }

    fn add_remarks(&mut self, tally: &Tally) {
        self.stopped_early |= tally.stopped_early;
        for (meaning, line) in tally.remarks.iter().cloned() {
            match meaning {
                Meaning::NoTool => _ = self.obstacle.get_or_insert(Obstacle::NoTool(line)),
                Meaning::NothingToRun => _ = self.obstacle.get_or_insert(Obstacle::NothingToRun(line)),
                Meaning::BelowCoverage => self.is_below_coverage = true,
                _ => self.denied = Some(line),
            }
        }
    }

    /// Returns the runner's counts.
    fn add_runner(&mut self, runner: &Runner, tally: Tally, listings: Vec<Listing>) -> Option<Counts> {
        let has_reached = |stage| listings.iter().any(|listing| listing.reached == stage);
        self.runners.push(runner.name.to_owned());
        self.shows_early_exit &= !runner.trusts_exit_codes;
        self.stopped_early |= has_reached(Reached::EarlyEnd);
        // The reports are trusted unless the output shows more runs than wrote one.
        let is_reported = !listings.is_empty() && tally.ends <= listings.len() as u64;
        if has_reached(Reached::Tests) || (!is_reported && !tally.is_finished()) {
            self.unfinished.get_or_insert_with(|| runner.name.to_owned());
        }
        let has_printed_red = tally.is_recognised() && tally.is_red();
        self.is_red |= has_printed_red;
        if !is_reported {
            let counts = tally.counts();
            self.is_listed &= tally.is_listed();
            self.has_unnamed_failures |= tally.has_unnamed_failures();
            self.tests.extend(tally.into_tests());
            return counts;
        }
        let tests: Vec<_> = listings.into_iter().flat_map(|listing| listing.tests).collect();
        let counts = Counts::of(&tests);
        let has_unnamed_error =
            tally.counts().is_some_and(|printed| printed.broken > 0 && printed.red() > counts.red());
        self.is_red |= counts.red() > 0;
        self.has_unnamed_failures |= has_printed_red && (counts.red() == 0 || has_unnamed_error);
        self.tests.extend(tests);
        Some(counts)
    }
}
