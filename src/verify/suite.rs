//! The test commands as they ran on one tree, and what each run amounts to.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::output::{Counts, Obstacle, Report, named_runner};
use crate::contract::Written;

/// One command's run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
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

/// All commands, in order, on one tree. Commands after one that timed out have no run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    /// The tree's id.
    pub tree: String,
    pub runs: Vec<Run>,
    pub written: Vec<Written>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    Passed,
    /// Red, but only in `known_failures`.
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

impl Suite {
    /// The standing of each run. The `baseline` tells a runner that fell silent from one that always is.
    pub fn standings(&self, known_failures: &[String], baseline: Option<&Suite>) -> Vec<Standing> {
        let standing = |(index, run): (usize, &Run)| {
            let at_base = baseline.and_then(|baseline| baseline.runs.get(index));
            // One standing command of several may never have had tests, as `cargo test --doc` often has not.
            let was_always_empty = run.is_empty() && at_base.is_some_and(Run::is_empty) && self.counts().passed > 0;
            if was_always_empty && !run.is_requested { Standing::Passed } else { run.standing(known_failures, at_base) }
        };
        self.runs.iter().enumerate().map(standing).collect()
    }

    pub fn is_green(&self, known_failures: &[String], baseline: Option<&Suite>) -> bool {
        self.standings(known_failures, baseline).iter().all(Standing::is_green)
    }

    /// The sum over the runs that have counts.
    pub fn counts(&self) -> Counts {
        self.runs.iter().filter_map(|run| run.report.counts).fold(Counts::default(), Counts::plus)
    }

    pub fn has_known_runner(&self) -> bool {
        self.runs.iter().any(|run| !run.report.runners.is_empty())
    }
}

impl Run {
    pub fn standing(&self, known_failures: &[String], at_base: Option<&Run>) -> Standing {
        let report = &self.report;
        let Some(exit_code) = self.exit_code else { return Standing::TimedOut };
        if report.is_red {
            let is_excused = self.has_only(known_failures) && self.is_complete();
            return if is_excused { Standing::Excused } else { Standing::Failed };
        }
        if exit_code != 0 {
            return self.standing_without_failures(exit_code);
        }
        let was_silent = at_base.is_some_and(|run| run.exit_code.is_some() && run.report.runners.is_empty());
        match report.unfinished.as_ref().or(report.silent.as_ref().filter(|_| !was_silent)) {
            Some(runner) => Standing::NoTests(format!("exited with 0 before {runner} had finished")),
            None if self.found_no_tests() => self.no_tests(),
            None => Standing::Passed,
        }
    }

    /// Whether it has failures, and `known_failures` names them all.
    pub fn has_only(&self, known_failures: &[String]) -> bool {
        let Report { failures, has_unnamed_failures, .. } = &self.report;
        !failures.is_empty() && !has_unnamed_failures && failures.iter().all(|name| is_known(known_failures, name))
    }

    /// Whether a test ran and failed. Node and unittest count a file that does not load as a failed test.
    pub fn fails_a_test(&self) -> bool {
        let is_file = |name: &String| {
            name.contains("._FailedTest.")
                || (!name.contains(' ') && [".js", ".cjs", ".mjs", ".ts"].iter().any(|end| name.ends_with(end)))
        };
        let Report { counts, failures, has_unnamed_failures, is_red, .. } = &self.report;
        counts.map_or(*is_red, |counts| counts.failed > 0) && (*has_unnamed_failures || !failures.iter().all(is_file))
    }

    /// A failure that ends the runner, or the command, hides whatever would have run after it.
    fn is_complete(&self) -> bool {
        // Not every runner says that it gave up.
        let gives_up = ["--bail", "-failfast"].iter().any(|flag| self.command.contains(flag));
        !gives_up && !self.report.stopped_early && self.report.unfinished.is_none() && self.ends_with_its_runner()
    }

    fn ends_with_its_runner(&self) -> bool {
        let steps: Vec<_> = self.command.trim().split("&&").flat_map(|part| part.split([';', '\n'])).collect();
        let is_preparation = |step: &&str| {
            named_runner(step).is_none() && !step.contains("test") && !step.contains("check")
                || step.trim_start().starts_with("cd ")
        };
        steps.iter().rev().skip(1).all(is_preparation)
    }

    fn standing_without_failures(&self, exit_code: i32) -> Standing {
        let report = &self.report;
        let is_unexecutable = matches!(exit_code, 126 | 127);
        match &report.obstacle {
            Some(obstacle) if report.runners.is_empty() || is_unexecutable => Standing::CannotStart(obstacle.clone()),
            None if is_unexecutable => Standing::CannotStart(Obstacle::NoTool(format!("exit code {exit_code}"))),
            // Most runners call an empty run a failure. Cargo exits with 101, and only when something broke.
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

/// An entry names a test in full, or by whole parts of its name: `test_add`, `Calc::test_add`, `tests/test_calc.py`.
pub fn is_known(known_failures: &[String], name: &str) -> bool {
    let is_start =
        |before: &str| before.is_empty() || ["::", ".", "/", " › ", " > "].iter().any(|s| before.ends_with(s));
    // nextest puts the binary's name and a space before the test's path.
    let is_binary =
        |before: &str| before.strip_suffix(' ').is_some_and(|word| !word.contains(' ') && name.contains("::"));
    let is_end = |after: &str| after.is_empty() || ["::", "[", "/", " › ", " > "].iter().any(|s| after.starts_with(s));
    known_failures.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()).any(|entry| {
        name.match_indices(entry).any(|(place, _)| {
            let (before, after) = (&name[..place], &name[place + entry.len()..]);
            (is_start(before) || is_binary(before)) && is_end(after)
        })
    })
}
