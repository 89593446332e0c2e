//! Why a turn stopped short, in words that say what to do about it.

use super::update::{excerpt, text};
use crate::contract::{Reason, ReasonCode, WorkerEnd};

/// The error is never [`WorkerEnd::Finished`].
pub(super) type Outcome<T> = Result<T, WorkerEnd>;

pub(super) fn stopped(code: ReasonCode, detail: impl Into<String>) -> WorkerEnd {
    WorkerEnd::Stopped(Reason::new(code, detail))
}

pub(super) fn worker_error(detail: impl Into<String>) -> WorkerEnd {
    stopped(ReasonCode::WorkerError, detail)
}

pub(super) fn not_logged_in() -> WorkerEnd {
    stopped(ReasonCode::NotLoggedIn, "Grok is not logged in; run `grok login`, or set XAI_API_KEY")
}

pub(super) fn out_of_turns(max_turns: u32) -> WorkerEnd {
    stopped(ReasonCode::TurnsExhausted, format!("Grok used all {max_turns} turns; `resume` continues the job"))
}

pub(super) fn from_rpc(error: &agent_client_protocol::Error) -> WorkerEnd {
    let data = error.data.as_ref().map(|data| text(data.get("message").unwrap_or(data))).unwrap_or_default();
    from_message(&match (error.message.as_str(), data.as_str()) {
        (message, "") => message.to_owned(),
        ("Internal error", _) => data,
        (message, _) => format!("{message}: {data}"),
    })
}

/// Print mode and the turns that Grok starts by itself give no error code, so this goes by the words.
pub(super) fn from_message(message: &str) -> WorkerEnd {
    let cause = excerpt(message.split("\n\n").next().unwrap_or_default());
    if ["Authentication required", "Not signed in"].iter().any(|start| message.starts_with(start)) {
        not_logged_in()
    } else if message.starts_with("Unauthorized (401)") {
        stopped(ReasonCode::NotLoggedIn, format!("{cause}; run `grok login`, or check XAI_API_KEY"))
    } else {
        worker_error(cause)
    }
}

/// How one prompt ended, when it ended with no error.
pub(super) enum Stop {
    Answered,
    /// Grok ends the turn when a call is not approved.
    CallRefused,
}

impl Stop {
    /// `cancelled` without a refusal is how Grok reports the turn limit; the bridge's own cancel never gets here.
    pub fn from_reason(stop_reason: &str, was_refused: bool, max_turns: u32) -> Outcome<Self> {
        match stop_reason {
            "end_turn" => Ok(Self::Answered),
            "cancelled" if was_refused => Ok(Self::CallRefused),
            "cancelled" | "max_turn_requests" => Err(out_of_turns(max_turns)),
            other => Err(worker_error(format!("Grok stopped with the reason {:?}", excerpt(other)))),
        }
    }
}
