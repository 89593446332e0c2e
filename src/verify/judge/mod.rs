//! The verdict: a pure function of the rules and the trials.

mod runs;
mod scope;
#[cfg(test)]
mod tests;
mod verdict;
mod weakened;

pub(super) use scope::altered_by_tests;
pub use verdict::Verdict;
pub(super) use weakened::{Needed, weakening};

use super::examination::Examination;
use super::rules::Rules;
use crate::contract::{ReasonCode, Status, WorkerEnd};

pub fn judge(rules: &Rules, examination: &Examination) -> Verdict {
    let attempt = &examination.attempt;
    let mut verdict = Verdict::default();
    if let Some(WorkerEnd::Stopped(reason)) = &attempt.worker {
        verdict.reasons.push(reason.clone());
        if matches!(reason.code, ReasonCode::TurnsExhausted | ReasonCode::TimedOut) {
            verdict.hint("To let the worker go on, send a task with `resume` and an objective.");
        } else if reason.code == ReasonCode::TestsCannotRun {
            verdict.hint(
                "Install what is missing or mend `test_commands`, then `resume` with an objective. If the job is to \
                 provide it, `resume` as it is: a resumed job is not stopped.",
            );
        }
    }
    let is_cancelled = attempt.worker == Some(WorkerEnd::Cancelled);
    let has_work = !attempt.changes.is_empty();
    if has_work && !is_cancelled {
        runs::check(rules, examination, &mut verdict);
        weakened::report(rules, examination, &mut verdict);
        scope::check(rules, examination, &mut verdict);
    }
    verdict.reasons.extend(attempt.findings.iter().cloned());

    let is_unjudged = verdict.reasons.iter().any(|reason| is_failure(reason.code));
    verdict.status = match (has_work, verdict.reasons.is_empty()) {
        _ if is_cancelled => Status::Cancelled,
        (true, true) => Status::Ok,
        (false, true) => Status::NoChanges,
        (true, false) if !is_unjudged => Status::Blocked,
        (_, false) => Status::Failed,
    };
    verdict
}

/// The verdict on the test runs alone.
pub(super) fn judge_runs(rules: &Rules, examination: &Examination) -> Verdict {
    let mut verdict = Verdict::default();
    runs::check(rules, examination, &mut verdict);
    verdict.status = if verdict.reasons.is_empty() { Status::Ok } else { Status::Blocked };
    verdict
}

/// The job could not be done, or not be judged, whatever is on its branch.
fn is_failure(code: ReasonCode) -> bool {
    use ReasonCode::{Interrupted, ModelUnknown, NotLoggedIn, QuotaExhausted, SchemaMismatch, SetupFailed};
    matches!(code, NotLoggedIn | QuotaExhausted | ModelUnknown | SetupFailed | SchemaMismatch | Interrupted)
}
