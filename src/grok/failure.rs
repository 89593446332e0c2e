//! Why a turn stopped short, in words that say what to do about it.

use super::update::{excerpt, text};
use crate::contract::{Reason, ReasonCode, WorkerEnd};

/// Why a turn cannot go on.
#[derive(Debug)]
pub(super) enum Halt {
    Cancelled,
    Stopped(Reason),
}

impl From<Halt> for WorkerEnd {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Cancelled => Self::Cancelled,
            Halt::Stopped(reason) => Self::Stopped(reason),
        }
    }
}

pub(super) fn stopped(code: ReasonCode, detail: impl Into<String>) -> Halt {
    Halt::Stopped(Reason::new(code, detail))
}

pub(super) fn worker_error(detail: impl Into<String>) -> Halt {
    stopped(ReasonCode::WorkerError, detail)
}

pub(super) fn not_logged_in() -> Halt {
    stopped(ReasonCode::NotLoggedIn, "Grok is not logged in; run `grok login`, or set XAI_API_KEY")
}

pub(super) fn out_of_turns(max_turns: u32) -> Halt {
    stopped(ReasonCode::TurnsExhausted, format!("Grok used all {max_turns} turns; `resume` continues the job"))
}

pub(super) fn from_rpc(error: &agent_client_protocol::Error) -> Halt {
    from_message(&message_of(error))
}

pub(super) fn message_of(error: &agent_client_protocol::Error) -> String {
    let data = error.data.as_ref().map(|data| text(data.get("message").unwrap_or(data))).unwrap_or_default();
    match (error.message.as_str(), data.as_str()) {
        (message, "") => message.to_owned(),
        ("Internal error", _) => data,
        (message, _) => format!("{message}: {data}"),
    }
}

/// Print mode and the turns that Grok starts by itself give no error code, so this goes by the words.
pub(super) fn from_message(message: &str) -> Halt {
    let cause = excerpt(message.split("\n\n").next().unwrap_or_default());
    if is_out_of_quota(message) {
        stopped(ReasonCode::QuotaExhausted, format!("{cause}; no job can run until the account has quota again"))
    } else if ["Authentication required", "Not signed in"].iter().any(|start| message.starts_with(start)) {
        not_logged_in()
    } else if message.starts_with("Unauthorized (401)") {
        stopped(ReasonCode::NotLoggedIn, format!("{cause}; run `grok login`, or check XAI_API_KEY"))
    } else {
        worker_error(cause)
    }
}

/// A spent quota comes as HTTP 402, 403 or 429, and only its words tell it from a passing limit or a denial.
pub(super) fn is_out_of_quota(message: &str) -> bool {
    let signs = ["(status 402", "usage-exhausted", "spending-limit", "spending limit", "available credits"];
    // Print mode has words of its own.
    signs.iter().chain(&["out of credits", "usage limit"]).any(|sign| message.contains(sign))
}

/// How one prompt ended, when it ended in a way that lets the conversation go on.
pub(super) enum Stop {
    Answered,
    /// Grok ends the turn when a call is not approved.
    CallRefused,
    /// Grok has given up retrying after this HTTP 429, which will pass.
    RateLimited(String),
}

impl Stop {
    pub fn from_error(message: &str) -> Result<Self, Halt> {
        let is_limit = message.starts_with("Rate limited") || message.contains("(status 429");
        if is_limit && !is_out_of_quota(message) {
            Ok(Self::RateLimited(excerpt(message)))
        } else {
            Err(from_message(message))
        }
    }

    /// Grok says `cancelled` for a refused call and for the turn limit. A job's own cancellation ends the wait earlier.
    pub fn from_reason(stop_reason: &str, was_refused: bool, max_turns: u32) -> Result<Self, Halt> {
        match stop_reason {
            "end_turn" => Ok(Self::Answered),
            "cancelled" if was_refused => Ok(Self::CallRefused),
            "cancelled" | "max_turn_requests" => Err(out_of_turns(max_turns)),
            other => Err(worker_error(format!("Grok stopped with the reason {:?}", excerpt(other)))),
        }
    }
}
