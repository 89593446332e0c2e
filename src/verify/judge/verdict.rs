//! What the judge hands back.

use crate::contract::{Reason, ReasonCode, RepoPath, Status, TestRow, Warning, WarningCode};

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
    /// The line that tells of a program which the tests need and cannot find, at the base too.
    pub missing_tool: Option<String>,
}

impl Verdict {
    pub(super) fn block(&mut self, code: ReasonCode, detail: impl Into<String>) {
        self.reasons.push(Reason::new(code, detail));
    }

    pub(super) fn warn(&mut self, code: WarningCode, detail: impl Into<String>) {
        self.warnings.push(Warning::new(code, detail));
    }

    pub(super) fn hint(&mut self, step: &str) {
        match &mut self.hint {
            Some(hint) if hint.contains(step) => {}
            Some(hint) => *hint = format!("{hint} {step}"),
            None => self.hint = Some(step.to_owned()),
        }
    }
}
