//! Exit codes.

use std::process::ExitCode;

use crate::contract::Status;

pub const HELP: &str = "Exit codes: 0 ok, 1 failed, 2 refused, 3 no changes, 4 blocked, 130 cancelled";

/// From best to worst, so that several jobs exit as the worst of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Ok,
    NoChanges,
    Blocked,
    Failed,
    Refused,
    Cancelled,
}

impl From<Status> for Exit {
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

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Ok => 0,
            Exit::Failed => 1,
            Exit::Refused => 2,
            Exit::NoChanges => 3,
            Exit::Blocked => 4,
            Exit::Cancelled => 130,
        })
    }
}
