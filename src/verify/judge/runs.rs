//! What the test runs on the job's own tree say.

use super::verdict::Verdict;
use crate::contract::{Outcome, Reason, ReasonCode, TestRow, WarningCode};
use crate::report::{Obstacle, TestId};
use crate::verify::examination::Examination;
use crate::verify::known::{Excuses, is_known};
use crate::verify::rules::Rules;
use crate::verify::trial::{CommandRun, Standing};

/// More names than this help nobody.
const MAX_NAMES: usize = 2000;

pub fn check(rules: &Rules, examination: &Examination, verdict: &mut Verdict) {
    if !rules.needs_tests(&examination.attempt.changes) {
        let why = if rules.test_commands.is_empty() {
            "the task has no test commands"
        } else {
            "every change is in untested_paths"
        };
        verdict.warn(WarningCode::NotTested, format!("nothing was tested: {why}"));
        verdict.tests.extend(rules.test_commands.iter().map(|command| not_run(command)));
        return;
    }
    // A run on another tree, or of another command, is no run.
    let work = examination.work.as_ref().filter(|work| work.tree == examination.attempt.tree);
    let (excuses, runs) = (examination.excuses(rules), work.map(|work| work.runs.as_slice()).unwrap_or_default());
    let standings = work.map(|work| work.standings(excuses, examination.base.as_ref())).unwrap_or_default();
    for (index, command) in rules.test_commands.iter().enumerate() {
        let Some((run, standing)) = runs.iter().zip(&standings).nth(index).filter(|(run, _)| run.command == *command)
        else {
            verdict.tests.push(not_run(command));
            if !verdict.reasons.iter().any(|reason| reason.code == ReasonCode::TestsTimedOut) {
                verdict.block(ReasonCode::NoTestsRan, format!("`{command}` did not run on the committed tree"));
            }
            continue;
        };
        let at_base = examination.base.as_ref().and_then(|base| base.runs.get(index));
        let judged = JudgedRun { excuses, run, standing, at_base, is_base: examination.attempt.changes.is_empty() };
        verdict.tests.push(judged.row());
        judged.explain(verdict);
    }

    // Grok's own key is withheld from every run of whoever signs in with it, and explains none.
    let withheld: Vec<_> = examination.attempt.withheld.iter().filter(|name| *name != "XAI_API_KEY").collect();
    if standings.iter().all(Standing::is_green) {
        if !examination.flaky.is_empty() {
            verdict.warn(WarningCode::Flaky, format!("passed only on a retry: {}", Reason::list(&examination.flaky)));
        }
    } else if !withheld.is_empty() {
        let names = Reason::list(withheld);
        verdict.warn(
            WarningCode::VariablesWithheld,
            format!("the tests did not get {names}; `pass_env` lets one through"),
        );
    }
}

fn not_run(command: &str) -> TestRow {
    TestRow { command: command.to_owned(), ..TestRow::default() }
}

struct JudgedRun<'a> {
    excuses: Excuses<'a>,
    run: &'a CommandRun,
    standing: &'a Standing,
    at_base: Option<&'a CommandRun>,
    /// There is no job, only a trial of the tests, and so nothing to compare with.
    is_base: bool,
}

impl JudgedRun<'_> {
    fn row(&self) -> TestRow {
        let (run, report) = (self.run, &self.run.report);
        let is_red = !self.standing.is_green();
        let names = |ids: Vec<&TestId>| ids.iter().take(MAX_NAMES).map(ToString::to_string).collect();
        let (new, old) = (is_red && self.has_names()).then(|| self.new_and_old()).unzip();
        let positive = |count: u64| (count > 0).then_some(count);
        TestRow {
            command: run.command.clone(),
            outcome: match self.standing {
                Standing::Passed | Standing::Excused => Outcome::Passed,
                Standing::Failed | Standing::TimedOut => Outcome::Failed,
                Standing::CannotStart(_) if !self.could_not_start_at_base() => Outcome::Failed,
                Standing::CannotStart(_) | Standing::NoTests(_) => Outcome::NotRun,
            },
            passed: report.counts.map(|counts| counts.passed),
            failed: report.counts.and_then(|counts| positive(counts.red())),
            skipped: report.counts.and_then(|counts| positive(counts.skipped)),
            exit_code: run.exit_code.filter(|_| is_red),
            seconds: Some((run.seconds * 10.0).round() / 10.0),
            exit_code_only: (report.runners.is_empty() && matches!(self.standing, Standing::Passed | Standing::Failed))
                .then_some(true),
            new_failures: new.map(names),
            old_failures: old.map(names),
            output: (is_red && !report.excerpt.is_empty()).then(|| report.excerpt.clone()),
        }
    }

    fn has_names(&self) -> bool {
        self.run.report.failures().next().is_some()
    }

    fn new_and_old(&self) -> (Vec<&TestId>, Vec<&TestId>) {
        self.run.report.failures().partition(|id| !self.at_base.is_some_and(|base| base.report.is_red_in(id)))
    }

    fn could_not_start_at_base(&self) -> bool {
        self.at_base
            .is_some_and(|base| matches!(base.alone(), Standing::CannotStart(_)) || self.run.fails_early_like(base))
    }

    fn explain(&self, verdict: &mut Verdict) {
        let (command, report) = (&self.run.command, &self.run.report);
        match self.standing {
            Standing::Passed => {}
            Standing::Excused => {
                verdict.warn(WarningCode::KnownFailures, format!("still failing: {}", Reason::list(report.failures())));
            }
            Standing::TimedOut => {
                let seconds = self.run.seconds.round();
                verdict.block(ReasonCode::TestsTimedOut, format!("`{command}` was stopped after {seconds} s"));
                verdict.hint("If the tests are only slow, raise `test_timeout_seconds` in .grok-mcp.json.");
            }
            Standing::NoTests(why) => {
                verdict.block(ReasonCode::NoTestsRan, format!("`{command}` {why}"));
                if self.at_base.is_some_and(|base| matches!(base.alone(), Standing::NoTests(_))) {
                    verdict.hint("It found no tests before either: ask for some, or mend `test_commands`.");
                }
            }
            Standing::CannotStart(obstacle) => {
                let line = obstacle.line();
                if self.could_not_start_at_base() {
                    verdict.missing_tool = matches!(obstacle, Obstacle::NoTool(_)).then(|| line.to_owned());
                    let also = if self.is_base { "" } else { ", nor at the base" };
                    verdict.block(ReasonCode::TestsCannotRun, format!("`{command}` cannot start{also}: {line}"));
                    verdict.hint(
                        "Install what is missing or mend `test_commands` or `setup_commands`; `resume` with no \
                         objective then judges the branch again.",
                    );
                } else {
                    verdict.block(ReasonCode::TestsFailed, format!("`{command}` no longer starts: {line}"));
                }
            }
            Standing::Failed => self.explain_failure(verdict),
        }
        if let Some(line) = report.denied.as_ref().filter(|_| !self.standing.is_green()) {
            verdict.hint(&format!(
                "Access was denied ({line}). Tests may write only the lane, temp folders and package caches; add \
                 others to `writable_paths` in the user settings."
            ));
        }
    }

    fn explain_failure(&self, verdict: &mut Verdict) {
        let known_failures = self.excuses.known_failures;
        let (new, mut old) = self.new_and_old();
        let mut parts = Vec::new();
        if self.run.has_only(self.excuses, self.at_base) {
            parts.push("only known failures, but they kept the rest of the command from running".to_owned());
            verdict.hint(
                "Let the runner go on after a failure (`--no-fail-fast`, no `-x` or `--bail`), and give each check a command of \
                 its own.",
            );
        } else {
            old.retain(|id| !is_known(known_failures, &id.to_string()));
            if new.iter().any(|id| is_known(known_failures, &id.to_string())) {
                verdict.hint("An entry of `known_failures` excuses only a test that is red at the base too.");
            }
            parts.extend((!new.is_empty()).then(|| format!("{} new", new.len())));
            let when = if self.is_base { "before any job" } else { "at the base too" };
            parts.extend((!old.is_empty()).then(|| format!("{} red {when}", old.len())));
            if new.is_empty() && !old.is_empty() {
                verdict
                    .hint("Failures that jobs need not mend can be listed under `known_failures` in .grok-mcp.json.");
            }
        }
        if !self.has_names() && !self.is_base && self.at_base.is_some_and(|base| self.run.fails_like(base)) {
            parts.push("it fails in the same way at the base too".to_owned());
        }
        if !self.has_names() && !known_failures.is_empty() && self.run.report.runners.is_empty() {
            verdict.hint(
                "`known_failures` cannot work for this command: it names no test, and only its exit code is known.",
            );
        }
        let how = match self.run.exit_code {
            Some(0) => "reported failures, though it exited with 0".to_owned(),
            Some(code) if !self.has_names() => format!("exited with {code}"),
            _ => "has failures".to_owned(),
        };
        let parts = if parts.is_empty() { String::new() } else { format!(": {}", parts.join(", ")) };
        verdict.block(ReasonCode::TestsFailed, format!("`{}` {how}{parts}", self.run.command));
    }
}
