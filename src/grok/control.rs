//! Messages for a running job. Each is refused, or reaches the model, or is named in the receipt.

use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::watch::Input;
use crate::contract::{Refusal, RefusalCode, SteerMode, Warning, WarningCode};
use crate::settings::Transport;

/// One job's mailbox. It is open while the job waits for its worker and while a turn runs.
#[derive(Clone)]
pub struct Control {
    transport: Transport,
    state: Arc<Mutex<ControlState>>,
}

#[derive(Default)]
struct ControlState {
    is_closed: bool,
    waiting: Vec<(SteerMode, String)>,
    turn: Option<SyncSender<Input>>,
}

impl Control {
    pub fn new(transport: Transport) -> Self {
        Self { transport, state: Arc::default() }
    }

    pub fn send(&self, text: &str, mode: SteerMode) -> Result<(), Refusal> {
        let refuse = |message| {
            let hint = "Wait for the job to end, then send the message as the objective of a task with `resume`.";
            Err(Refusal::new(RefusalCode::SteerRefused, message, hint))
        };
        if self.transport == Transport::Print {
            return refuse("a job cannot be steered while the `transport` setting is \"print\"");
        }
        let mut state = self.state();
        if state.is_closed {
            return refuse("the worker has finished its turn");
        }
        state.waiting.push((mode, text.to_owned()));
        if let Some(turn) = &state.turn {
            // If the queue is full, the turn is about to wake anyway and will find the message.
            let _ = turn.try_send(Input::Wake);
        }
        Ok(())
    }

    /// Refuses messages until the next worker starts, and names those that no turn took.
    pub fn close(&self) -> Vec<Warning> {
        let mut state = self.state();
        state.is_closed = true;
        state.waiting.drain(..).map(|(_, text)| undelivered(&text)).collect()
    }

    pub(super) fn open(&self, turn: SyncSender<Input>) {
        let mut state = self.state();
        state.is_closed = false;
        state.turn = Some(turn);
    }

    pub(super) fn take_steering(&self) -> Vec<String> {
        self.state().waiting.extract_if(.., |(mode, _)| *mode == SteerMode::Steer).map(|(_, text)| text).collect()
    }

    /// Keeps a message that Grok would not take in mid-turn for a prompt of its own.
    pub(super) fn put_back(&self, text: String) {
        self.state().waiting.push((SteerMode::FollowUp, text));
    }

    /// Takes the waiting messages, or closes if there are none. One lock covers both, so that no message is lost between.
    pub(super) fn take_or_close(&self) -> Vec<String> {
        let mut state = self.state();
        state.is_closed = state.waiting.is_empty();
        state.waiting.drain(..).map(|(_, text)| text).collect()
    }

    fn state(&self) -> MutexGuard<'_, ControlState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn undelivered(text: &str) -> Warning {
    let detail = format!("the job stopped before Grok had answered this message: {}", super::update::excerpt(text));
    Warning::new(WarningCode::MessageUndelivered, detail)
}
