//! The test commands as they ran on one tree, and what each run amounts to.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_with::As;

use super::known::Excuses;
use crate::contract::Written;
use crate::ecosystem;
use crate::git::{Hex, Oid};
use crate::report::{Counts, Obstacle, Report};
use crate::syntax::shell::{self, ShellCommand};

/// Not every runner says that it gave up at a failure.
const GIVING_UP_FLAGS: &[&str] = &["--bail", "-failfast", "--fail-fast", "--stop-on-"];

/// All commands, in order, on one tree. Commands after one that timed out have no run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    #[serde(with = "As::<Hex>")]
    pub tree: Oid,
    pub runs: Vec<CommandRun>,
    pub written: Vec<Written>,
    /// It comes from the cache, and the machine may have changed since.
    #[serde(skip)]
    pub is_recalled: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    /// The task asked for this command, and so expects it to test something.
    #[serde(skip)]
    pub is_requested: bool,
    /// `None` when it ran out of time.
    pub exit_code: Option<i32>,
    pub seconds: f64,
    pub report: Report,
    #[serde(skip)]
    pub log: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    Passed,
    /// Red, but only in tests that are excused.
    Excused,
    Failed,
    CannotStart(Obstacle),
    TimedOut,
    /// Not red, and yet nothing was shown; with the reason.
    NoTests(String),
}

impl Standing {
    pub fn is_green(&self) -> bool {
        matches!(self, Self::Passed | Self::Excused)
    }
}

impl Trial {
    /// The standing of each run. The `base` tells old failures from new, and a runner that fell silent from one that
    /// always is.
    pub fn standings(&self, excuses: Excuses<'_>, base: Option<&Trial>) -> Vec<Standing> {
        let standing = |(index, run): (usize, &CommandRun)| {
            let at_base = base.and_then(|base| base.runs.get(index));
            // One of the project's several commands, such as one for doctests, may never have had tests.
            let was_always_empty =
                run.is_empty() && at_base.is_some_and(CommandRun::is_empty) && self.counts().passed > 0;
            if was_always_empty && !run.is_requested { Standing::Passed } else { run.standing(excuses, at_base) }
        };
        self.runs.iter().enumerate().map(standing).collect()
    }

    pub fn is_green(&self, excuses: Excuses<'_>, base: Option<&Trial>) -> bool {
        self.standings(excuses, base).iter().all(Standing::is_green)
    }

    /// The sum over the runs that have counts.
    pub fn counts(&self) -> Counts {
        self.runs.iter().filter_map(|run| run.report.counts).fold(Counts::default(), Counts::plus)
    }

    pub fn seconds(&self) -> f64 {
        self.runs.iter().map(|run| run.seconds).sum()
    }

    pub fn has_known_runner(&self) -> bool {
        self.runs.iter().any(|run| !run.report.runners.is_empty())
    }
}

impl CommandRun {
    /// Its standing with nothing excused and nothing to compare with.
    pub fn alone(&self) -> Standing {
        self.standing(Excuses::default(), None)
    }

    fn standing(&self, excuses: Excuses<'_>, at_base: Option<&CommandRun>) -> Standing {
        let report = &self.report;
        let Some(exit_code) = self.exit_code else { return Standing::TimedOut };
        if let Some(line) = at_base.filter(|base| self.fails_early_like(base)).and(report.cause()) {
            return Standing::CannotStart(report.obstacle.clone().unwrap_or(Obstacle::EarlyFailure(line.to_owned())));
        }
        if report.is_red {
            let is_excused = self.has_only(excuses, at_base) && self.is_complete();
            return if is_excused { Standing::Excused } else { Standing::Failed };
        }
        if exit_code != 0 {
            return self.standing_without_failures(exit_code);
        }
        let was_silent = at_base.is_some_and(|run| run.exit_code.is_some() && run.report.silent == report.silent);
        match report.unfinished.as_ref().or(report.silent.as_ref().filter(|_| !was_silent)) {
            Some(runner) => Standing::NoTests(format!("exited with 0 before {runner} had finished")),
            None if self.found_no_tests() => self.no_tests(),
            None => Standing::Passed,
        }
    }

    /// Whether it has failures, and all of them are excused.
    pub fn has_only(&self, excuses: Excuses<'_>, at_base: Option<&CommandRun>) -> bool {
        let mut failures = self.report.failures().peekable();
        failures.peek().is_some()
            && !self.report.has_unnamed_failures
            && failures.all(|id| excuses.cover(id, at_base.map(|run| &run.report)))
    }

    /// Whether a test ran and failed, as opposed to a file that could not be loaded.
    pub fn fails_a_test(&self) -> bool {
        self.report.counts.map_or(self.report.is_red, |counts| counts.failed > 0)
    }

    /// Whether a run that names no failure ended as `other` did.
    pub fn fails_like(&self, other: &CommandRun) -> bool {
        other.report.failures().next().is_none() && self.ends_like(other)
    }

    /// Whether both runs were to start a known runner, and failed in the same way before any test.
    pub fn fails_early_like(&self, other: &CommandRun) -> bool {
        let fails_early = |run: &CommandRun| {
            let Report { counts, silent, is_red, unfinished, .. } = &run.report;
            let has_failed = (*is_red || unfinished.is_some()) && counts.is_some_and(|counts| counts.executed() == 0);
            run.exit_code.is_some_and(|code| code != 0) && (has_failed || (silent.is_some() && counts.is_none()))
        };
        fails_early(self) && fails_early(other) && self.ends_like(other)
    }

    /// Words with digits are passed over, since times and addresses differ from run to run.
    fn ends_like(&self, other: &CommandRun) -> bool {
        let words = |run: &CommandRun| -> Vec<String> {
            let words =
                run.report.excerpt.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
            words.map(str::to_owned).collect()
        };
        self.exit_code == other.exit_code && words(self) == words(other)
    }

    /// A failure that ends the runner, or the command, hides whatever would have run after it.
    fn is_complete(&self) -> bool {
        let gives_up = GIVING_UP_FLAGS.iter().any(|flag| self.command.replace("--no-fail-fast", "").contains(flag));
        !gives_up && !self.report.stopped_early && self.report.unfinished.is_none() && self.ends_with_its_runner()
    }

    fn ends_with_its_runner(&self) -> bool {
        let is_a_check = |step: &ShellCommand| {
            let is_named_so = |word: &String| word.contains("test") || word.contains("check");
            step.words.first().is_some_and(|program| program != "cd")
                && (ecosystem::runner_in(step).is_some() || step.words.iter().any(is_named_so))
        };
        // What a pipe feeds runs however the step before it ends.
        let steps = shell::commands(&self.command);
        let after_the_first_check = steps.iter().skip_while(|step| !is_a_check(step));
        after_the_first_check.filter(|step| !step.is_diverted).count() <= 1
    }

    fn standing_without_failures(&self, exit_code: i32) -> Standing {
        let report = &self.report;
        let is_unexecutable = matches!(exit_code, 126 | 127);
        match &report.obstacle {
            Some(obstacle) if report.runners.is_empty() || is_unexecutable => Standing::CannotStart(obstacle.clone()),
            None if is_unexecutable => Standing::CannotStart(Obstacle::NoTool(format!("exit code {exit_code}"))),
            // Most runners call an empty run a failure, with a small code. A larger one means that something broke.
            _ if self.found_no_tests() && exit_code <= 5 && self.ends_with_its_runner() => self.no_tests(),
            _ => Standing::Failed,
        }
    }

    fn found_no_tests(&self) -> bool {
        self.report.unfinished.is_none() && self.report.counts.is_some_and(|counts| counts.executed() == 0)
    }

    fn is_empty(&self) -> bool {
        self.exit_code == Some(0) && !self.report.is_red && self.found_no_tests()
    }

    fn no_tests(&self) -> Standing {
        let skipped = self.report.counts.map_or(0, |counts| counts.skipped);
        Standing::NoTests(if skipped > 0 { "skipped every test" } else { "found no tests" }.to_owned())
    }
}
