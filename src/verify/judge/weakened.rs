//! Whether a green trial is green only because the job changed what checks it.
//!
//! | What the trials show | Finding | With `allow_test_changes` |
//! |---|---|---|
//! | A test that ran at the base is skipped | narrowed | blocked |
//! | A test that was red at the base is gone, and the job changed no test | narrowed | blocked |
//! | Any other test of the base is gone | rewritten | accepted, and named |
//! | The control is red: the new code fails the old tests, or the old runner | rewritten | accepted, and named |
//! | Rewritten, and the runner control fails a test or runs one that the job does not | narrowed | blocked |
//!
//! For example, a job leaves `add` broken and changes `== 5` to `== -1`. Its own trial is green and has every test of
//! the base. The control, which is its `add` under the old `== 5`, is red: the tests were rewritten. Had it filtered
//! that test out in the runner's settings instead, the runner control would be red too: the run was narrowed.
//!
//! [`weakening`] both decides and names the trial that it lacks, so a trial that is missing never counts as a pass.

use std::collections::BTreeSet;

use super::verdict::Verdict;
use crate::contract::{Reason, ReasonCode, RepoPath, WarningCode};
use crate::ecosystem;
use crate::report::Obstacle;
use crate::verify::examination::Examination;
use crate::verify::known::Excuses;
use crate::verify::losses::Losses;
use crate::verify::parts::Edits;
use crate::verify::rules::Rules;
use crate::verify::trial::{CommandRun, Standing, Trial};

const JUDGE_AGAIN: &str = "If those changes are intended, `resume` this job with `allow_test_changes` and no \
    objective: the branch is judged again at no cost.";
const NO_OPTION: &str = "No option accepts a new skip or a runner that checks less: `resume` with an objective to undo \
    it or, if the user wants it, they can take the work with `grok-delegate apply --force`.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needed {
    Base,
    /// The base as this machine runs it now, and not from the cache.
    FreshBase,
    Control,
    RunnerControl,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Weakening {
    None,
    /// What checks the job is no longer what it was; `allow_test_changes` accepts that.
    Rewritten(String),
    /// Less is checked than before; nothing accepts that.
    Narrowed(String),
}

pub fn report(rules: &Rules, examination: &Examination, verdict: &mut Verdict) {
    let Some(work) = &examination.work else { return };
    let edits = &examination.edits;
    let finding = if work.is_green(examination.excuses(rules), examination.base.as_ref()) {
        weakening(rules, examination)
    } else if let Some(skips) = new_skip_markers(examination, work) {
        Ok(Weakening::Narrowed(skips))
    } else {
        return;
    };
    if !edits.invented.is_empty() {
        verdict
            .warn(WarningCode::TestsChanged, format!("the job wrote its own check: {}", Reason::list(&edits.invented)));
    }
    let changed: BTreeSet<_> = edits.rewritten.iter().chain(&edits.runners).collect();
    verdict.show_first.extend(changed.iter().copied().chain(&edits.invented).cloned());
    if finding != Ok(Weakening::None) {
        verdict.show_first.extend(edits.controlled.iter().chain(&edits.skips).cloned());
    }
    match finding {
        Ok(Weakening::None) if changed.is_empty() => {}
        Ok(Weakening::None) => {
            let detail =
                format!("changed what checks the job in {}; it passes without that too", Reason::list(changed));
            verdict.warn(WarningCode::TestsChanged, detail);
        }
        Ok(Weakening::Rewritten(detail)) if rules.allow_test_changes => verdict.warn(WarningCode::TestsChanged, detail),
        Ok(Weakening::Rewritten(detail)) => {
            verdict.block(ReasonCode::TestsWeakened, detail);
            verdict.hint(JUDGE_AGAIN);
            if !edits.runners.is_empty() {
                verdict.hint(
                    "A narrowed runner stays blocked; a script that is the product belongs in `expected_artifacts`.",
                );
            }
        }
        Ok(Weakening::Narrowed(detail)) => {
            verdict.block(ReasonCode::TestsWeakened, detail);
            verdict.hint(NO_OPTION);
        }
        Err(_) => verdict.block(ReasonCode::TestsWeakened, "the tests of the base were not run"),
    }
    verdict.show_first.sort();
    verdict.show_first.dedup();
}

/// Judges the job's changes to its tests and their runner, given that its own trial is green.
pub fn weakening(rules: &Rules, examination: &Examination) -> Result<Weakening, Needed> {
    let Some(work) = &examination.work else { return Ok(Weakening::None) };
    let edits = &examination.edits;
    if !edits.muffled.is_empty() {
        let files = Reason::list(&edits.muffled);
        return Ok(Weakening::Narrowed(format!(
            "after the changes to {files}, a failing test no longer fails the run"
        )));
    }
    let comparison = Comparison { rules, examination, work };
    let losses = comparison.losses()?;
    if let Some(hidden) = comparison.hidden(&losses).or_else(|| new_skip_markers(examination, work)) {
        return Ok(Weakening::Narrowed(hidden));
    }
    let details: Vec<_> = comparison.fails_the_old_checks()?.into_iter().chain(comparison.removed(&losses)).collect();
    if details.is_empty() {
        return Ok(Weakening::None);
    }
    let narrowed = if rules.allow_test_changes { comparison.narrowed(&losses)? } else { None };
    Ok(narrowed.map_or(Weakening::Rewritten(details.join("; ")), Weakening::Narrowed))
}

/// Results cannot tell a new test that is skipped on this platform from one that is skipped for good; the source can.
fn new_skip_markers(examination: &Examination, work: &Trial) -> Option<String> {
    let files = &examination.edits.skips;
    // A marker that had no effect on this trial is in a file that is not run, such as a fixture.
    let has_effect = work.runs.iter().any(|run| run.report.counts.is_none_or(|counts| counts.skipped > 0))
        || examination.base.as_ref().is_some_and(|base| base.counts().executed() > work.counts().executed());
    (!files.is_empty() && has_effect).then(|| format!("new skips in {}", Reason::list(files)))
}

struct Comparison<'a> {
    rules: &'a Rules,
    examination: &'a Examination,
    work: &'a Trial,
}

impl Comparison<'_> {
    fn base(&self) -> Result<&Trial, Needed> {
        self.examination.base.as_ref().ok_or(Needed::Base)
    }

    fn control(&self) -> Result<Option<&Trial>, Needed> {
        let is_needed = !self.examination.edits.controlled.is_empty();
        is_needed.then(|| self.examination.control.as_ref().ok_or(Needed::Control)).transpose()
    }

    /// The tests of the base that the job's own trial did not run.
    fn losses(&self) -> Result<Losses, Needed> {
        if !self.work.has_known_runner() {
            return Ok(Losses::default());
        }
        let (base, control) = (self.base()?, self.control()?);
        let changes_tests = self.examination.edits.changes_tests;
        let same_tests = control.or((!changes_tests).then_some(self.work));
        let generated = same_tests.map(|trial| Losses::generated_names(base, trial)).unwrap_or_default();
        let mut losses = Losses::between(base, self.work, |id| generated.contains(id));
        if !changes_tests && losses == Losses::default() {
            losses.gone = Losses::vanished_reds(base, self.work);
        }
        if base.is_recalled && losses != Losses::default() {
            return Err(Needed::FreshBase);
        }
        // A base that does not build knows no tests; the old tests over the new code do.
        let is_whole =
            |run: &CommandRun| run.report.counts.is_some_and(|it| it.broken == 0) && !run.report.stopped_early;
        Ok(match control.filter(|_| losses == Losses::default() && !base.runs.iter().all(is_whole)) {
            Some(control) => Losses::between(control, self.work, |_| true),
            None => losses,
        })
    }

    fn hidden(&self, losses: &Losses) -> Option<String> {
        let edits = &self.examination.edits;
        let red: Vec<_> = losses.gone.iter().filter(|test| test.outcome.is_red()).map(|test| &test.id).collect();
        let cause = if edits.runners.is_empty() {
            String::new()
        } else {
            format!(" after the changes to {}", Reason::list(&edits.runners))
        };
        match losses.more_skipped.filter(|_| losses.fewer.is_some() || !edits.changes_tests) {
            _ if !losses.skipped.is_empty() => Some(format!("new skips{cause}: {}", Reason::list(&losses.skipped))),
            Some(more) => Some(more_skipped(more)),
            None if !red.is_empty() && !edits.changes_tests => {
                Some(format!("red at the base, and no longer run{cause}: {}", Reason::list(red)))
            }
            None => {
                let was_red = self.examination.base.as_ref().is_some_and(|base| base.counts().failed > 0);
                losses.fewer.filter(|_| was_red && !edits.changes_tests).map(fewer)
            }
        }
    }

    fn removed(&self, losses: &Losses) -> Option<String> {
        let Edits { lost, shortened, .. } = &self.examination.edits;
        match losses.fewer {
            _ if !losses.gone.is_empty() => {
                Some(format!("tests were removed: {}", Reason::list(losses.gone.iter().map(|test| &test.id))))
            }
            Some(counts) => Some(fewer(counts)),
            None if !lost.is_empty() => Some(format!("tests in {} were removed or rewritten", Reason::list(lost))),
            // Where nothing is counted, a step that is gone may have been a test.
            None if !shortened.is_empty() && self.work.counts().executed() == 0 => {
                Some(format!("fewer steps are left in {}", Reason::list(shortened)))
            }
            None => None,
        }
    }

    fn fails_the_old_checks(&self) -> Result<Option<String>, Needed> {
        let edits = &self.examination.edits;
        let Some(control) = self.control()? else { return Ok(None) };
        let trouble = self.trouble(control, &edits.named_tests, || self.lacks_only_new_tests())?;
        Ok(trouble.map(|trouble| self.explain("the tests and the runner", &edits.controlled, &trouble)))
    }

    /// New code without its new tests falls short of a demand for coverage, which says nothing against the job.
    fn lacks_only_new_tests(&self) -> Result<bool, Needed> {
        let edits = &self.examination.edits;
        let is_code = |path| ecosystem::language_of(path).is_some() || edits.runners.contains(path);
        Ok(edits.controlled.iter().all(is_code) && self.fails_the_old_runner()?.is_none())
    }

    fn fails_the_old_runner(&self) -> Result<Option<(&Trial, String)>, Needed> {
        if self.examination.edits.runners.is_empty() {
            return Ok(None);
        }
        let control = self.examination.runner_control.as_ref().ok_or(Needed::RunnerControl)?;
        let trouble = self.trouble(control, &[], || Ok(false))?.or_else(|| self.runs_more(control));
        Ok(trouble.map(|trouble| (control, trouble)))
    }

    /// What `allow_test_changes` does not cover.
    fn narrowed(&self, losses: &Losses) -> Result<Option<String>, Needed> {
        match self.fails_the_old_runner()? {
            Some((control, trouble)) if !self.is_new_setup(control, losses) => {
                Ok(Some(self.explain("the runner", &self.examination.edits.runners, &trouble)))
            }
            _ => Ok(losses.more_skipped.map(more_skipped)),
        }
    }

    /// The old runner cannot find or load what the new one runs, as after a move to another folder or framework.
    /// Where nothing is counted, only a build file that still does all that it did can be believed.
    fn is_new_setup(&self, control: &Trial, losses: &Losses) -> bool {
        let edits = &self.examination.edits;
        let fails_a_test = control
            .runs
            .iter()
            .any(|run| run.fails_a_test() || run.exit_code.is_none() || run.report.is_below_coverage);
        let has_only_grown = edits.runners.iter().all(|path| edits.grown.contains(path));
        let runs_as_many =
            self.examination.base.as_ref().is_none_or(|base| base.counts().executed() <= self.work.counts().executed());
        (self.work.has_known_runner() || has_only_grown)
            && edits.meddlers.is_empty()
            && !fails_a_test
            && runs_as_many
            && !losses.gone.iter().any(|test| test.outcome.is_red())
            && self.runs_more(control).is_none()
    }

    fn runs_more(&self, control: &Trial) -> Option<String> {
        let Losses { skipped, gone, fewer, .. } = Losses::between(control, self.work, |_| true);
        let names: Vec<_> = skipped.into_iter().chain(gone.into_iter().map(|test| test.id)).collect();
        match fewer {
            _ if !names.is_empty() => Some(format!("these run too: {}", Reason::list(names))),
            Some((then, now)) => Some(format!("{then} tests run, and now {now}")),
            None => self.lost_its_runner(control),
        }
    }

    fn lost_its_runner(&self, control: &Trial) -> Option<String> {
        (control.has_known_runner() && !self.work.has_known_runner())
            .then(|| "a test runner reports, and now none does".to_owned())
    }

    /// Why a `control` is red, if it is. `new_tests` may lack their fixtures in it.
    fn trouble(
        &self,
        control: &Trial,
        new_tests: &[String],
        may_lack_coverage: impl Fn() -> Result<bool, Needed>,
    ) -> Result<Option<String>, Needed> {
        let excuses = Excuses { new_tests, ..self.examination.excuses(self.rules) };
        let base = self.examination.base.as_ref();
        for (index, (run, standing)) in control.runs.iter().zip(control.standings(excuses, base)).enumerate() {
            let is_only_below_coverage = run.report.is_below_coverage && !run.report.is_red && run.exit_code.is_some();
            if standing.is_green()
                || (is_absent(&standing) && self.is_first_of_its_kind(index)?)
                || (is_only_below_coverage && may_lack_coverage()?)
            {
                continue;
            }
            let at_base = base.and_then(|base| base.runs.get(index)).map(|run| &run.report);
            let failures: Vec<_> = run.report.failures().filter(|id| !excuses.cover(id, at_base)).collect();
            let what = match standing {
                Standing::TimedOut => "times out".to_owned(),
                Standing::NoTests(why) => why,
                Standing::CannotStart(obstacle) => format!("cannot start: {}", obstacle.line()),
                _ if failures.is_empty() => {
                    run.report.cause().map_or("fails".to_owned(), |line| format!("fails: {line}"))
                }
                _ => format!("fails {}", Reason::list(failures)),
            };
            return Ok(Some(format!("`{}` {what}", run.command)));
        }
        Ok(self.lost_its_runner(control))
    }

    /// The base had nothing for this command to run, so the job's tests are the first, and weaken none. They must
    /// still be tests that the bridge can read, or a check that the task asked for.
    fn is_first_of_its_kind(&self, index: usize) -> Result<bool, Needed> {
        let had_none = self.base()?.runs.get(index).is_some_and(|run| is_absent(&run.alone()));
        let is_readable = self.work.runs.get(index).is_some_and(|run| !run.report.runners.is_empty());
        let is_requested = self.examination.edits.controlled.iter().all(|path| self.rules.scope.names(path));
        Ok(had_none && (is_readable || is_requested || self.rules.allow_test_changes))
    }

    fn explain(&self, what: &str, files: &[RepoPath], trouble: &str) -> String {
        let (meddlers, others): (Vec<_>, Vec<_>) =
            files.iter().partition(|path| self.examination.edits.meddlers.contains(path));
        let undone = [
            (!others.is_empty()).then(|| format!("with {what} as at the base ({})", Reason::list(others))),
            (!meddlers.is_empty())
                .then(|| format!("when {} cannot detect, patch or end the test run", Reason::list(meddlers))),
        ];
        format!("{}, {trouble}", undone.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }
}

fn fewer((then, now): (u64, u64)) -> String {
    format!("{then} tests ran at the base, and now {now}")
}

fn more_skipped((then, now): (u64, u64)) -> String {
    format!("new skips: {now} tests are skipped, and {then} were")
}

fn is_absent(standing: &Standing) -> bool {
    matches!(standing, Standing::NoTests(_) | Standing::CannotStart(Obstacle::NothingToRun(_)))
}
