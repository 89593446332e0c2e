//! What the scripted model does, step by step.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

const GATE_PATIENCE: Duration = Duration::from_secs(180);

/// `Tool` and `Say` each answer one request. The others stand before an answer and delay or replace it.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Tool {
        name: String,
        arguments: Value,
    },
    Say(String),
    Fail(u16),
    /// A status and the words of its error.
    FailWith(u16, String),
    #[serde(skip)]
    FailTimes(u16, usize, Gate),
    #[serde(skip)]
    Hold(Gate),
}

impl Step {
    pub(super) fn is_answer(&self) -> bool {
        matches!(self, Self::Tool { .. } | Self::Say(_))
    }
}

/// Calls any of Grok's tools.
pub fn tool(name: &str, arguments: Value) -> Step {
    Step::Tool { name: name.into(), arguments }
}

pub fn read(path: &str) -> Step {
    tool("read_file", json!({"target_file": path}))
}

pub fn write(path: &str, content: &str) -> Step {
    tool("write", json!({"file_path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Step {
    tool("search_replace", json!({"file_path": path, "old_string": old, "new_string": new}))
}

pub fn shell(command: &str) -> Step {
    tool("run_terminal_command", json!({"command": command, "description": "Run a command"}))
}

/// Ends the turn with this text. The steps after it answer the conversation's next prompt.
pub fn say(text: &str) -> Step {
    Step::Say(text.into())
}

/// Answers with this HTTP status, however often it is asked.
pub fn fail(status: u16) -> Step {
    Step::Fail(status)
}

/// Answers with this HTTP status once, and goes on when asked again.
pub fn fail_once(status: u16) -> Step {
    fail_times(status, 1)
}

pub fn fail_times(status: u16, times: usize) -> Step {
    Step::FailTimes(status, times, Gate::new())
}

/// As [`fail`], with these words in the error.
pub fn fail_with(status: u16, words: &str) -> Step {
    Step::FailWith(status, words.into())
}

/// Holds the next answer back until the gate is released.
pub fn hold(gate: &Gate) -> Step {
    Step::Hold(gate.clone())
}

/// Lets a test stop a job at a known point, act, and let it go on.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<GateState>, Condvar)>);

#[derive(Default)]
struct GateState {
    arrivals: usize,
    is_open: bool,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a request is being held here.
    pub fn wait_reached(&self) {
        self.wait_reached_by(1);
    }

    pub fn wait_reached_by(&self, requests: usize) {
        assert!(self.wait(|state| state.arrivals >= requests), "{requests} request(s) never reached the gate");
    }

    pub fn release(&self) {
        self.change(|state| state.is_open = true);
    }

    pub fn arrivals(&self) -> usize {
        self.0.0.lock().unwrap().arrivals
    }

    /// Counts a request and gives its number, from 1.
    pub(super) fn arrive(&self) -> usize {
        self.change(|state| {
            state.arrivals += 1;
            state.arrivals
        })
    }

    pub(super) fn pass(&self) {
        self.arrive();
        self.wait(|state| state.is_open);
    }

    fn change<T>(&self, change: impl FnOnce(&mut GateState) -> T) -> T {
        let (state, changed) = &*self.0;
        let result = change(&mut state.lock().unwrap());
        changed.notify_all();
        result
    }

    fn wait(&self, until: impl Fn(&GateState) -> bool) -> bool {
        let (state, changed) = &*self.0;
        !changed.wait_timeout_while(state.lock().unwrap(), GATE_PATIENCE, |state| !until(state)).unwrap().1.timed_out()
    }
}
