//! Running a prompt over ACP until Grok is really idle.
//!
//! The answer to `session/prompt` does not mean that: subagents may run on, and Grok starts turns of its own when one
//! of them finishes or when a steering message arrives too late for the turn that it was meant for.

use std::time::Duration;

use serde_json::{Value, json};

use super::connection::Connection;
use super::control::undelivered;
use super::failure::{self, Halt, Stop};
use super::progress::Bill;
use super::update::{excerpt, text};
use super::watch::{Reply, Seen, TurnWatch};
use super::{Control, Options};

/// How long Grok has to stop and report its usage. It needs milliseconds, unless it hangs.
const GRACE: Duration = Duration::from_secs(2);
/// The waits after a rate limit that has outlasted Grok's own retries.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct AcpSession<'a> {
    connection: Connection,
    id: String,
    options: &'a Options,
    control: &'a Control,
    /// The request of a prompt that has not been answered.
    prompt: Option<u64>,
    /// How the latest turn ended.
    stop: Result<Stop, Halt>,
    refusals_before_turn: usize,
    steering: Vec<Steering>,
    latest_bill: Option<u64>,
    /// The answer as Grok has parsed it. Some models give it through a tool, and never as text.
    structured: Option<Value>,
    next_pause: Duration,
}

/// A message that was handed to Grok, which does not say when the model has seen it.
struct Steering {
    text: String,
    request: Option<u64>,
    /// How many responses must still come before the model has seen it. A call that is under way started without it.
    responses_due: u8,
}

impl<'a> AcpSession<'a> {
    pub fn new(connection: Connection, id: String, options: &'a Options, control: &'a Control) -> Self {
        Self {
            connection,
            id,
            options,
            control,
            prompt: None,
            stop: Ok(Stop::Answered),
            refusals_before_turn: 0,
            steering: Vec::new(),
            latest_bill: None,
            structured: None,
            next_pause: FIRST_PAUSE,
        }
    }

    /// Sends a prompt and waits until Grok is idle. Gives how it ended, and the answer as JSON if Grok has parsed it.
    pub fn run(&mut self, prompt: &str, watch: &mut TurnWatch) -> Result<(Stop, Option<Value>), Halt> {
        // Without `verbatim`, Grok moves most of a long prompt to a file.
        let mut meta = json!({"verbatim": true});
        if let Some(schema) = self.options.schema.as_ref().filter(|schema| schema["type"] == "object") {
            meta["outputSchema"] = schema.clone();
        }
        let request = json!({"sessionId": self.id, "prompt": [{"type": "text", "text": prompt}], "_meta": meta});
        self.prompt = Some(self.connection.send("session/prompt", request));
        while !self.is_settled(watch)? {
            if watch.progress.running_turn.is_some() || self.prompt.is_none() {
                self.steer(watch);
            }
            self.step(watch)?;
        }
        let stop = std::mem::replace(&mut self.stop, Ok(Stop::Answered))?;
        match &stop {
            Stop::Answered => self.steering.clear(),
            Stop::RateLimited(cause) => self.pause(cause, watch)?,
            Stop::CallRefused => {}
        }
        Ok((stop, self.structured.take()))
    }

    /// Waits twice as long as the last time. The job's deadline and a cancellation still end the wait.
    fn pause(&mut self, cause: &str, watch: &mut TurnWatch) -> Result<(), Halt> {
        watch.begin_pause(self.next_pause, cause);
        self.next_pause = (self.next_pause * 2).min(LONGEST_PAUSE);
        while watch.is_paused() {
            self.step(watch)?;
        }
        Ok(())
    }

    /// Stops whatever still runs and collects the bill.
    pub fn leave(mut self, was_cut_short: bool, watch: &mut TurnWatch) {
        watch.begin_leaving(GRACE);
        watch.warnings.extend(self.steering.iter().map(|message| undelivered(&message.text)));
        if was_cut_short {
            self.connection.notify("session/cancel", self.named());
            while self.prompt.is_some() && self.step(watch).is_ok() {}
        }
        self.ask_for_bill();
        while self.latest_bill.is_some() && self.step(watch).is_ok() {}
        if was_cut_short || self.options.subagents {
            // This ends subagents and background commands even where reaping cannot reach, as in a container.
            let _ = self.connection.ask("session/close", self.named(), watch);
        }
    }

    fn is_settled(&mut self, watch: &mut TurnWatch) -> Result<bool, Halt> {
        if self.prompt.is_none() && self.stop.is_err() {
            return Ok(true);
        }
        if self.is_idle(watch) && (self.options.subagents || !self.steering.is_empty()) {
            // The session handles commands in order, so a turn that it is about to start is announced before this reply.
            let barrier = self.connection.send("_x.ai/session/info", self.named());
            while self.step(watch)? != Some(barrier) {}
        }
        Ok(self.is_idle(watch))
    }

    fn is_idle(&self, watch: &TurnWatch) -> bool {
        self.prompt.is_none()
            && watch.progress.running_turn.is_none()
            && watch.progress.subagents.is_empty()
            && self.steering.iter().all(|message| message.request.is_none())
    }

    fn steer(&mut self, watch: &TurnWatch) {
        for text in self.control.take_steering() {
            let message = json!({"sessionId": self.id, "text": self.options.for_model(&text)});
            let request = self.connection.send("_x.ai/interject", message);
            let responses_due = if watch.progress.is_running_a_tool() { 1 } else { 2 };
            self.steering.push(Steering { text, request: Some(request), responses_due });
        }
    }

    /// Handles one input. If it was a reply, this gives the number of its request.
    fn step(&mut self, watch: &mut TurnWatch) -> Result<Option<u64>, Halt> {
        match self.connection.next(watch)? {
            Seen::Reply(request, reply) => {
                self.take_reply(request, reply, watch);
                return Ok(Some(request));
            }
            Seen::Responded { is_own } => {
                self.structured = None;
                self.ask_for_bill();
                self.steering.retain_mut(|message| {
                    message.responses_due -= u8::from(is_own && message.request.is_none());
                    message.responses_due > 0
                });
            }
            // This notice may come after the prompt's own reply, which says more.
            Seen::TurnEnded { .. } if matches!(self.stop, Ok(Stop::RateLimited(_))) => {}
            Seen::TurnEnded { stop_reason, error } if self.prompt.is_none() => {
                self.stop = match stop_reason.as_str() {
                    "error" => Stop::from_error(&error),
                    "rate_limit" => Stop::from_error(&format!("Rate limited {error}")),
                    reason => self.stop_for(reason, watch),
                };
            }
            _ => {}
        }
        Ok(None)
    }

    fn take_reply(&mut self, request: u64, reply: Reply, watch: &mut TurnWatch) {
        if self.prompt.take_if(|prompt| *prompt == request).is_some() {
            self.stop = match reply {
                Ok(result) => self.take_result(&result, watch),
                Err(error) => Stop::from_error(&failure::message_of(&error)),
            };
        } else if self.latest_bill.take_if(|bill| *bill == request).is_some() {
            if let Ok(reply) = reply {
                watch.progress.bill = Bill::from_session(&reply["usage"]);
            }
            watch.report_usage();
        } else if let Some(index) = self.steering.iter().position(|message| message.request == Some(request)) {
            self.steering[index].request = None;
            if reply.is_ok_and(|reply| reply["result"]["status"] == "queued") {
                watch.report_activity(format!("steered: {}", excerpt(&self.steering[index].text)));
            } else {
                self.control.put_back(self.steering.remove(index).text);
            }
        }
    }

    fn take_result(&mut self, result: &Value, watch: &TurnWatch) -> Result<Stop, Halt> {
        self.structured = result["_meta"].get("structuredOutput").filter(|value| !value.is_null()).cloned();
        let stop_reason = text(&result["stopReason"]);
        // An ordinary end can have a category too: `action_stationarity`, after the model has repeated one call.
        match result["_meta"]["cancellationCategory"].as_str().filter(|_| stop_reason != "end_turn") {
            Some("max_turns_reached") => Err(failure::out_of_turns(self.options.max_turns)),
            Some(category) if !category.starts_with("Permission") => {
                Err(failure::worker_error(format!("Grok cancelled its turn: {category}")))
            }
            _ => self.stop_for(&stop_reason, watch),
        }
    }

    fn stop_for(&mut self, stop_reason: &str, watch: &TurnWatch) -> Result<Stop, Halt> {
        let before = std::mem::replace(&mut self.refusals_before_turn, watch.progress.refused.len());
        Stop::from_reason(stop_reason, self.refusals_before_turn > before, self.options.max_turns)
    }

    /// The session's totals start from zero in each process, and include subagents and turns that failed.
    fn ask_for_bill(&mut self) {
        self.latest_bill = Some(self.connection.send("_x.ai/session/usage", self.named()));
    }

    fn named(&self) -> Value {
        json!({"sessionId": self.id})
    }
}
