//! The verdict: a pure function of the rules and the evidence.

mod runs;
mod scope;
#[cfg(test)]
mod tests;
pub(super) mod weakened;

pub(super) use scope::altered_by_tests;

use super::evidence::{Evidence, Rules};
use crate::contract::{Reason, ReasonCode, RepoPath, Status, TestRow, Warning, WarningCode, WorkerEnd};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub status: Status,
    /// Every reason that applies.
    pub reasons: Vec<Reason>,
    pub warnings: Vec<Warning>,
    pub tests: Vec<TestRow>,
    pub hint: Option<String>,
    /// The files whose hunks the reader should see before the others.
    pub show_first: Vec<RepoPath>,
}

pub fn judge(rules: &Rules, evidence: &Evidence) -> Verdict {
    let attempt = &evidence.attempt;
    let mut verdict = Verdict::default();
    if let Some(WorkerEnd::Stopped(reason)) = &attempt.worker {
        verdict.reasons.push(reason.clone());
        if matches!(reason.code, ReasonCode::TurnsExhausted | ReasonCode::TimedOut) {
            verdict.hint("To let the worker go on, send a task with `resume` and an objective.");
        }
    }
    let is_cancelled = attempt.worker == Some(WorkerEnd::Cancelled);
    let has_work = !attempt.changes.is_empty();
    if has_work && !is_cancelled {
        runs::check(rules, evidence, &mut verdict);
        weakened::report(rules, evidence, &mut verdict);
        scope::check(rules, evidence, &mut verdict);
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
pub(super) fn judge_runs(rules: &Rules, evidence: &Evidence) -> Verdict {
    let mut verdict = Verdict::default();
    runs::check(rules, evidence, &mut verdict);
    verdict.status = if verdict.reasons.is_empty() { Status::Ok } else { Status::Blocked };
    verdict
}

/// The job could not be done, or not be judged, whatever is on its branch.
fn is_failure(code: ReasonCode) -> bool {
    use ReasonCode::{Interrupted, ModelUnknown, NotLoggedIn, SchemaMismatch, SetupFailed};
    matches!(code, NotLoggedIn | ModelUnknown | SetupFailed | SchemaMismatch | Interrupted)
}

impl Verdict {
    fn block(&mut self, code: ReasonCode, detail: impl Into<String>) {
        self.reasons.push(Reason::new(code, detail));
    }

    fn warn(&mut self, code: WarningCode, detail: impl Into<String>) {
        self.warnings.push(Warning::new(code, detail));
    }

    fn hint(&mut self, step: &str) {
        match &mut self.hint {
            Some(hint) if hint.contains(step) => {}
            Some(hint) => *hint = format!("{hint} {step}"),
            None => self.hint = Some(step.to_owned()),
        }
    }
}
