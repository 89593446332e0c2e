//! Exit codes.

use std::process::ExitCode;

use crate::contract::Status;

pub const HELP: &str = "Exit codes: 0 ok, 1 failed, 2 refused, 3 no changes, 4 blocked, 130 cancelled";

/// From best to worst, so that several jobs exit as the worst of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Ok,
    NoChanges,
    Blocked,
    Failed,
    Refused,
    Cancelled,
}

impl From<Status> for ExitStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Ok | Status::Queued | Status::Running => Self::Ok,
            Status::NoChanges => Self::NoChanges,
            Status::Blocked => Self::Blocked,
            Status::Failed => Self::Failed,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

impl From<ExitStatus> for ExitCode {
    fn from(exit: ExitStatus) -> Self {
        Self::from(match exit {
            ExitStatus::Ok => 0,
            ExitStatus::Failed => 1,
            ExitStatus::Refused => 2,
            ExitStatus::NoChanges => 3,
            ExitStatus::Blocked => 4,
            ExitStatus::Cancelled => 130,
        })
    }
}
