//! What the test runs on the job's own tree say.

use super::Verdict;
use crate::contract::{Outcome, Reason, ReasonCode, TestRow, WarningCode};
use crate::verify::evidence::{Evidence, Rules};
use crate::verify::output::Obstacle;
use crate::verify::suite::{Run, Standing, Suite, is_known};

pub fn check(rules: &Rules, evidence: &Evidence, verdict: &mut Verdict) {
    if !rules.needs_tests(&evidence.attempt.changes) {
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
    let no_runs = Suite::default();
    let work = evidence.work.as_ref().filter(|work| work.tree == evidence.attempt.tree.to_string()).unwrap_or(&no_runs);
    let standings = work.standings(&rules.known_failures, evidence.baseline.as_ref());
    for (index, command) in rules.test_commands.iter().enumerate() {
        let Some((run, standing)) =
            work.runs.iter().zip(&standings).nth(index).filter(|(run, _)| run.command == *command)
        else {
            verdict.tests.push(not_run(command));
            if !verdict.reasons.iter().any(|reason| reason.code == ReasonCode::TestsTimedOut) {
                verdict.block(ReasonCode::NoTestsRan, format!("`{command}` did not run on the committed tree"));
            }
            continue;
        };
        let at_base = evidence.baseline.as_ref().and_then(|baseline| baseline.runs.get(index));
        let judged = Judged { rules, run, standing, at_base, is_base: evidence.attempt.changes.is_empty() };
        verdict.tests.push(judged.row());
        judged.explain(verdict);
    }

    // Grok's own key is withheld from every run of whoever signs in with it, and explains none.
    let withheld: Vec<_> = evidence.attempt.withheld.iter().filter(|name| *name != "XAI_API_KEY").collect();
    if standings.iter().all(Standing::is_green) {
        if !evidence.flaky.is_empty() {
            verdict.warn(WarningCode::Flaky, format!("passed only on a retry: {}", Reason::list(&evidence.flaky)));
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

struct Judged<'a> {
    rules: &'a Rules,
    run: &'a Run,
    standing: &'a Standing,
    at_base: Option<&'a Run>,
    /// There is no job, only a trial of the tests, and so nothing to compare with.
    is_base: bool,
}

impl Judged<'_> {
    fn row(&self) -> TestRow {
        let (run, report) = (self.run, &self.run.report);
        let is_red = !self.standing.is_green();
        let (new, old) = (is_red && !report.failures.is_empty()).then(|| self.new_and_old()).unzip();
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
            new_failures: new,
            old_failures: old,
            output: (is_red && !report.excerpt.is_empty()).then(|| report.excerpt.clone()),
        }
    }

    fn new_and_old(&self) -> (Vec<String>, Vec<String>) {
        let is_new = |name: &String| !self.at_base.is_some_and(|base| base.report.failures.contains(name));
        self.run.report.failures.iter().cloned().partition(is_new)
    }

    fn could_not_start_at_base(&self) -> bool {
        self.at_base.is_some_and(|base| matches!(base.standing(&[], None), Standing::CannotStart(_)))
    }

    fn explain(&self, verdict: &mut Verdict) {
        let (command, report) = (&self.run.command, &self.run.report);
        match self.standing {
            Standing::Passed => {}
            Standing::Excused => {
                verdict.warn(WarningCode::KnownFailures, format!("still failing: {}", Reason::list(&report.failures)));
            }
            Standing::TimedOut => {
                let seconds = self.run.seconds.round();
                verdict.block(ReasonCode::TestsTimedOut, format!("`{command}` was stopped after {seconds} s"));
                verdict.hint("If the tests are only slow, raise `test_timeout_seconds` in .grok-mcp.json.");
            }
            Standing::NoTests(why) => {
                verdict.block(ReasonCode::NoTestsRan, format!("`{command}` {why}"));
                if self.at_base.is_some_and(|base| matches!(base.standing(&[], None), Standing::NoTests(_))) {
                    verdict.hint("It found no tests before either: ask for some, or mend `test_commands`.");
                }
            }
            Standing::CannotStart(Obstacle::NoTool(line) | Obstacle::NothingToRun(line)) => {
                if self.could_not_start_at_base() {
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
        let known_failures = &self.rules.known_failures;
        let (mut new, mut old) = self.new_and_old();
        let mut parts = Vec::new();
        if self.run.has_only(known_failures) {
            parts.push("only known failures, but they kept the rest of the command from running".to_owned());
            verdict.hint(
                "Let the runner go on after a failure (`--no-fail-fast`, no `-x` or `--bail`), and give each check a command of \
                 its own.",
            );
        } else {
            [&mut new, &mut old].into_iter().for_each(|names| names.retain(|name| !is_known(known_failures, name)));
            parts.extend((!new.is_empty()).then(|| format!("{} new", new.len())));
            let when = if self.is_base { "before any job" } else { "at the base too" };
            parts.extend((!old.is_empty()).then(|| format!("{} red {when}", old.len())));
            if new.is_empty() && !old.is_empty() {
                verdict
                    .hint("Failures that jobs need not mend can be listed under `known_failures` in .grok-mcp.json.");
            }
        }
        if parts.is_empty()
            && !self.is_base
            && self.at_base.is_some_and(|base| base.standing(&[], None) == Standing::Failed)
        {
            parts.push("it fails at the base too".to_owned());
        }
        let how = match self.run.exit_code {
            Some(0) => "reported failures, though it exited with 0".to_owned(),
            Some(code) if self.run.report.failures.is_empty() => format!("exited with {code}"),
            _ => "has failures".to_owned(),
        };
        let parts = if parts.is_empty() { String::new() } else { format!(": {}", parts.join(", ")) };
        verdict.block(ReasonCode::TestsFailed, format!("`{}` {how}{parts}", self.run.command));
    }
}
