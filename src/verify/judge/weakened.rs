//! Whether a green run is green only because the job changed what judges it.
//!
//! [`check`] both decides and names the run that it lacks, so `examine` makes exactly the runs that the verdict
//! reads, and a run that is missing can never count as a pass.

use std::collections::BTreeSet;

use super::Verdict;
use crate::contract::{Reason, ReasonCode, RepoPath, WarningCode};
use crate::verify::evidence::{Evidence, Rules};
use crate::verify::output::Obstacle;
use crate::verify::suite::{Standing, Suite, is_known};

const JUDGE_AGAIN: &str = "If those changes are intended, `resume` this job with `allow_test_changes` and no \
    objective: the branch is judged again at no cost.";
const NO_OPTION: &str = "No option accepts a new skip or a runner that checks less: `resume` with an objective to undo \
    it or, if the user wants it, they can take the work with `grok-delegate apply --force`.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Control,
    RunnerControl,
    Baseline,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Finding {
    Sound,
    /// What judges the job is no longer what it was; `allow_test_changes` accepts that.
    Rewritten(String),
    /// Less is checked than before; nothing accepts that.
    Narrowed(String),
}

pub fn report(rules: &Rules, evidence: &Evidence, verdict: &mut Verdict) {
    let Some(work) = &evidence.work else { return };
    let edits = &evidence.edits;
    // A marker that skipped nothing in this run is text, such as a fixture's.
    let has_new_skips = !edits.skips.is_empty()
        && work.runs.iter().any(|run| run.report.counts.is_none_or(|counts| counts.skipped > 0));
    if has_new_skips {
        verdict.block(ReasonCode::TestsWeakened, format!("new skips in {}", Reason::list(&edits.skips)));
        verdict.hint(NO_OPTION);
        verdict.show_first.extend(edits.skips.iter().cloned());
    }
    if !work.is_green(&rules.known_failures, evidence.baseline.as_ref()) {
        return;
    }
    if !edits.invented.is_empty() {
        verdict
            .warn(WarningCode::TestsChanged, format!("the job wrote its own check: {}", Reason::list(&edits.invented)));
    }
    let finding = check(rules, evidence);
    let changed: BTreeSet<_> = edits.rewritten.iter().chain(&edits.runners).chain(&edits.meddlers).collect();
    verdict.show_first.extend(changed.iter().copied().chain(&edits.invented).cloned());
    if finding != Ok(Finding::Sound) {
        verdict.show_first.extend(edits.judges.iter().cloned());
    }
    match finding {
        Ok(Finding::Sound) if changed.is_empty() => {}
        Ok(Finding::Sound) => {
            let detail =
                format!("changed what judges the job in {}; it passes without that too", Reason::list(changed));
            verdict.warn(WarningCode::TestsChanged, detail);
        }
        Ok(Finding::Rewritten(detail)) if rules.allow_test_changes => verdict.warn(WarningCode::TestsChanged, detail),
        Ok(Finding::Rewritten(detail)) => {
            verdict.block(ReasonCode::TestsWeakened, detail);
            if !has_new_skips {
                verdict.hint(JUDGE_AGAIN);
            }
            if !has_new_skips && !edits.runners.is_empty() {
                verdict.hint(
                    "A narrowed runner stays blocked; a script that is the product belongs in `expected_artifacts`.",
                );
            }
        }
        Ok(Finding::Narrowed(detail)) => {
            verdict.block(ReasonCode::TestsWeakened, detail);
            verdict.hint(NO_OPTION);
        }
        Err(_) => {
            verdict.block(ReasonCode::TestsWeakened, "the job changed its tests, and the earlier ones were not run")
        }
    }
    verdict.show_first.sort();
    verdict.show_first.dedup();
}

/// Judges the job's changes to its tests and their runner, given that its own run is green.
pub fn check(rules: &Rules, evidence: &Evidence) -> Result<Finding, Missing> {
    let Some(work) = &evidence.work else { return Ok(Finding::Sound) };
    if !evidence.edits.muffled.is_empty() {
        let files = Reason::list(&evidence.edits.muffled);
        return Ok(Finding::Narrowed(format!("after the changes to {files}, a failing test no longer fails the run")));
    }
    let check = Check { rules, evidence, work };
    let Some(rewritten) = check.rewritten()? else { return Ok(Finding::Sound) };
    let narrowed = if rules.allow_test_changes { check.narrowed()? } else { None };
    Ok(narrowed.map_or(Finding::Rewritten(rewritten), Finding::Narrowed))
}

struct Check<'a> {
    rules: &'a Rules,
    evidence: &'a Evidence,
    work: &'a Suite,
}

impl Check<'_> {
    fn baseline(&self) -> Result<&Suite, Missing> {
        self.evidence.baseline.as_ref().ok_or(Missing::Baseline)
    }

    /// How the job would have fared with the tests and the runner of the base, unless as well as with its own.
    fn rewritten(&self) -> Result<Option<String>, Missing> {
        let edits = &self.evidence.edits;
        if !edits.judges.is_empty() {
            let control = self.evidence.control.as_ref().ok_or(Missing::Control)?;
            if let Some(trouble) = self.trouble(control, &edits.named_tests)? {
                return Ok(Some(self.explain("the tests and the runner", &edits.judges, &trouble)));
            }
        }
        if !edits.lost.is_empty() {
            return Ok(Some(format!("tests were removed or rewritten: {}", Reason::list(&edits.lost))));
        }
        // Where nothing is counted, a step that is gone may have been a test.
        if !edits.shortened.is_empty() && self.work.counts().executed() == 0 {
            return Ok(Some(format!("fewer steps are left in {}", Reason::list(&edits.shortened))));
        }
        if edits.needs_recount {
            return Ok(self.shrinkage(self.baseline()?).map(|fewer| format!("at the base {fewer}")));
        }
        Ok(None)
    }

    fn explain(&self, what: &str, files: &[RepoPath], trouble: &str) -> String {
        let (meddlers, others): (Vec<_>, Vec<_>) =
            files.iter().partition(|path| self.evidence.edits.meddlers.contains(path));
        let undone = [
            (!others.is_empty()).then(|| format!("with {what} as at the base ({})", Reason::list(others))),
            (!meddlers.is_empty())
                .then(|| format!("when {} cannot detect, patch or end the test run", Reason::list(meddlers))),
        ];
        format!("{}, {trouble}", undone.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }

    /// What `allow_test_changes` does not cover.
    fn narrowed(&self) -> Result<Option<String>, Missing> {
        let (edits, counts) = (&self.evidence.edits, self.work.counts());
        if !edits.runners.is_empty() {
            let control = self.evidence.runner_control.as_ref().ok_or(Missing::RunnerControl)?;
            if let Some(trouble) = self.trouble(control, &[])?
                && !self.is_new_setup(control)?
            {
                return Ok(Some(self.explain("the runner", &edits.runners, &trouble)));
            }
        }
        if counts.skipped > 0 && edits.skips.is_empty() {
            // A base that does not build has no counts; then the old tests over the new code may have.
            let earlier =
                [Some(self.baseline()?), self.evidence.control.as_ref()].into_iter().flatten().map(Suite::counts);
            let before =
                earlier.filter(|counts| counts.executed() + counts.skipped > 0).map(|counts| counts.skipped).max();
            if let Some(before) = before.filter(|before| counts.skipped > *before) {
                return Ok(Some(format!("new skips: {} tests are skipped, and {before} were", counts.skipped)));
            }
        }
        Ok(None)
    }

    /// The old runner finds or loads less than the new one runs, as after a move to another folder or framework.
    /// Where nothing is counted, only a Makefile that still does all that it did can be believed.
    fn is_new_setup(&self, control: &Suite) -> Result<bool, Missing> {
        let fails_a_test = control.runs.iter().any(|run| run.fails_a_test() || run.exit_code.is_none());
        let edits = &self.evidence.edits;
        let has_only_grown = edits.runners.iter().all(|path| edits.grown.contains(path));
        let is_plausible = !edits.narrows && !fails_a_test && (self.work.has_known_runner() || has_only_grown);
        Ok(is_plausible && self.shrinkage(control).is_none() && self.shrinkage(self.baseline()?).is_none())
    }

    /// What is wrong with the job's run in the light of a `control` run, where `new_tests` may lack their fixtures.
    fn trouble(&self, control: &Suite, new_tests: &[RepoPath]) -> Result<Option<String>, Missing> {
        let known_failures = &self
            .rules
            .known_failures
            .iter()
            .cloned()
            .chain(new_tests.iter().map(|path| path.file_name().into_owned()))
            .collect::<Vec<_>>();
        let standings = control.standings(known_failures, self.evidence.baseline.as_ref());
        for (index, (run, standing)) in control.runs.iter().zip(&standings).enumerate() {
            if standing.is_green() || (is_absent(standing) && self.is_first_of_its_kind(index)?) {
                continue;
            }
            let failures: Vec<_> = run.report.failures.iter().filter(|name| !is_known(known_failures, name)).collect();
            let what = match standing {
                Standing::TimedOut => "times out".to_owned(),
                Standing::NoTests(why) => why.clone(),
                Standing::CannotStart(Obstacle::NoTool(line) | Obstacle::NothingToRun(line)) => {
                    format!("cannot start: {line}")
                }
                _ if failures.is_empty() => {
                    let mut lines = run.report.excerpt.lines().filter(|line| *line != "[...]");
                    lines.next().map_or("fails".to_owned(), |line| format!("fails: {}", line.trim()))
                }
                _ => format!("fails {}", Reason::list(failures)),
            };
            return Ok(Some(format!("`{}` {what}", run.command)));
        }
        Ok(self.shrinkage(control))
    }

    /// The base had nothing for this command to run, so the job's tests are the first, and weaken none. They must
    /// still be tests that we can read, or a check that the task asked for.
    fn is_first_of_its_kind(&self, index: usize) -> Result<bool, Missing> {
        let had_none = self.baseline()?.runs.get(index).is_some_and(|run| is_absent(&run.standing(&[], None)));
        let is_readable = self.work.runs.get(index).is_some_and(|run| !run.report.runners.is_empty());
        let is_requested = self.evidence.edits.judges.iter().all(|path| self.rules.scope.names(path));
        Ok(had_none && (is_readable || is_requested || self.rules.allow_test_changes))
    }

    fn shrinkage(&self, earlier: &Suite) -> Option<String> {
        let (before, now) = (earlier.counts().executed(), self.work.counts().executed());
        let is_uncounted =
            self.work.runs.iter().any(|run| run.report.counts.is_none() && !run.report.runners.is_empty());
        if now < before && !is_uncounted {
            Some(format!("{before} tests run, and now {now}"))
        } else if earlier.has_known_runner() && !self.work.has_known_runner() {
            Some("a test runner reports, and now none does".to_owned())
        } else {
            None
        }
    }
}

fn is_absent(standing: &Standing) -> bool {
    matches!(standing, Standing::NoTests(_) | Standing::CannotStart(Obstacle::NothingToRun(_)))
}
