//! Waiting on Grok. Every wait goes through here, so each has a deadline, can be cancelled,
//! and records what Grok has done and spent.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Session;
use super::command_logs::{CHECK_INTERVAL, CommandLogs, LOG_BYTES};
use super::failure::{Halt, from_message, is_out_of_quota, stopped, worker_error};
use super::progress::{TurnEvent, TurnProgress};
use super::update::GrokUpdate;
use crate::contract::{ReasonCode, Usage, Warning};
use crate::process::Cancel;

/// Long enough for a login to be refreshed and Grok's own MCP servers to start.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(60);
/// A server that hangs holds the first prompt back for no longer than this.
const SERVERS_LIMIT: Duration = Duration::from_secs(10);
/// A model may reason in silence for minutes. A running tool has a timeout of its own, and is exempt.
const IDLE_LIMIT: Duration = Duration::from_secs(600);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// What one turn may make the bridge hold: the model's text, and a line for each call.
const HELD_BYTES: usize = 16 << 20;
const HELD_PER_CALL: usize = 512;

pub(super) type Reply = Result<Value, agent_client_protocol::Error>;

pub(super) enum Input {
    /// An update and the id of its session, which print mode does not give.
    Update(Option<String>, GrokUpdate),
    Reply(u64, Reply),
    /// Nothing more will come, for this reason.
    Closed(String),
    /// There is a message or a cancellation to look at.
    Wake,
}

/// The queue of a turn's inputs. It is short, so that a flood of output waits in the pipe and not in memory.
pub(super) fn queue(cancel: &Cancel) -> (SyncSender<Input>, Receiver<Input>) {
    let (sender, receiver) = sync_channel(32);
    let waker = sender.clone();
    // If the queue is full, the turn is about to wake anyway and will see the cancellation.
    cancel.on_cancel(move || drop(waker.try_send(Input::Wake)));
    (sender, receiver)
}

/// What a wait has seen, as far as the transport must act on it.
pub(super) enum Seen {
    Reply(u64, Reply),
    Responded { is_own: bool },
    TurnEnded { stop_reason: String, error: String },
    Closed(String),
    Other,
}

pub(super) struct TurnWatch<'a> {
    pub progress: TurnProgress,
    pub warnings: Vec<Warning>,
    inputs: Receiver<Input>,
    cancel: Cancel,
    on_event: &'a mut dyn FnMut(TurnEvent),
    started: Instant,
    time_limit: Duration,
    idle_limit: Duration,
    stage: WaitStage,
    last_output: Instant,
    last_report: Instant,
    waiting_for: String,
    held_bytes: usize,
    logs: CommandLogs,
}

#[derive(Clone, Copy)]
enum WaitStage {
    Handshake,
    /// Grok's MCP servers have until then to start.
    Servers(Instant),
    Working,
    /// A rate limit is being waited out until then.
    Paused(Instant),
    /// The outcome is settled, and Grok has until then to give its bill.
    Leaving(Instant),
}

impl<'a> TurnWatch<'a> {
    pub fn new(
        inputs: Receiver<Input>,
        cancel: Cancel,
        time_limit: Duration,
        on_event: &'a mut dyn FnMut(TurnEvent),
    ) -> Self {
        let now = Instant::now();
        Self {
            progress: TurnProgress::default(),
            warnings: Vec::new(),
            inputs,
            cancel,
            on_event,
            started: now,
            time_limit,
            idle_limit: IDLE_LIMIT,
            stage: WaitStage::Handshake,
            last_output: now,
            last_report: now,
            waiting_for: String::new(),
            held_bytes: 0,
            logs: CommandLogs::new(),
        }
    }

    /// Starts a new queue for another process, so that late output of the previous one is not taken for its own.
    pub fn listen_afresh(&mut self) -> SyncSender<Input> {
        let sender;
        (sender, self.inputs) = queue(&self.cancel);
        sender
    }

    pub fn restart_clock(&mut self) {
        self.started = Instant::now();
    }

    pub fn name_session(&mut self, session: Session) {
        self.progress.session = Some(session.clone());
        (self.on_event)(TurnEvent::Session(session));
    }

    pub fn begin_waiting_for_servers(&mut self) {
        self.stage = WaitStage::Servers(Instant::now() + SERVERS_LIMIT);
    }

    pub fn is_waiting_for_servers(&self) -> bool {
        let has_time = matches!(self.stage, WaitStage::Servers(until) if Instant::now() < until);
        has_time && self.progress.have_servers_started == Some(false)
    }

    pub fn report_servers(&mut self) {
        if self.progress.has_servers {
            (self.on_event)(TurnEvent::ServersStarted);
        }
    }

    /// Fails if the prompt should no longer be sent.
    pub fn begin_prompt(&mut self) -> Result<(), Halt> {
        self.stage = WaitStage::Working;
        self.last_output = Instant::now();
        self.report_waiting();
        self.time_left().map(drop)
    }

    pub fn begin_pause(&mut self, length: Duration, cause: &str) {
        self.stage = WaitStage::Paused(Instant::now() + length);
        self.progress.record(GrokUpdate::Retrying(cause.to_owned()), true);
        self.report_waiting();
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.stage, WaitStage::Paused(until) if Instant::now() < until)
    }

    pub fn begin_leaving(&mut self, grace: Duration) {
        self.stage = WaitStage::Leaving(Instant::now() + grace);
    }

    pub fn usage(&self) -> Usage {
        self.progress.usage(self.started.elapsed().as_secs_f64())
    }

    pub fn report_activity(&mut self, activity: String) {
        (self.on_event)(TurnEvent::Activity(activity));
        // An activity clears the stored reason for waiting, so that reason is reported again.
        self.waiting_for.clear();
        self.report_waiting();
    }

    pub fn report_usage(&mut self) {
        let usage = self.usage();
        (self.on_event)(TurnEvent::Usage(usage));
    }

    pub fn next(&mut self) -> Result<Seen, Halt> {
        let mut wait = self.time_left()?;
        if self.logs.is_watching() {
            wait = wait.min(CHECK_INTERVAL);
            if self.logs.remove_floods() && !matches!(self.stage, WaitStage::Leaving(_)) {
                let (limit, doing) = (LOG_BYTES >> 20, self.progress.waiting_for());
                let detail = format!("a command printed more than the limit of {limit} MiB; Grok was {doing}");
                return Err(worker_error(detail));
            }
        }
        Ok(match self.inputs.recv_timeout(wait) {
            Ok(Input::Update(session, update)) => return self.record(session, update),
            Ok(Input::Reply(id, reply)) => Seen::Reply(id, reply),
            Ok(Input::Closed(cause)) => Seen::Closed(cause),
            Ok(Input::Wake) | Err(_) => Seen::Other,
        })
    }

    fn time_left(&self) -> Result<Duration, Halt> {
        let left = |limit: Duration, since: Instant| limit.checked_sub(since.elapsed());
        if let WaitStage::Leaving(until) = self.stage {
            return until.checked_duration_since(Instant::now()).ok_or(Halt::Cancelled);
        }
        if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        let of_job =
            left(self.time_limit, self.started).ok_or_else(|| self.timed_out("was still not done", self.time_limit))?;
        let of_stage = match self.stage {
            WaitStage::Handshake => left(HANDSHAKE_LIMIT, self.started).ok_or_else(|| {
                worker_error(format!("Grok did not answer the handshake in {} s", HANDSHAKE_LIMIT.as_secs()))
            })?,
            WaitStage::Paused(until) | WaitStage::Servers(until) => until.saturating_duration_since(Instant::now()),
            _ if self.progress.is_running_a_tool() => of_job,
            _ => left(self.idle_limit, self.last_output)
                .ok_or_else(|| self.timed_out("was still silent", self.idle_limit))?,
        };
        Ok(of_job.min(of_stage))
    }

    fn timed_out(&self, state: &str, limit: Duration) -> Halt {
        let doing = match self.stage {
            WaitStage::Handshake => "it had not answered the handshake".to_owned(),
            _ => format!("it was {}", self.progress.waiting_for()),
        };
        stopped(ReasonCode::TimedOut, format!("Grok {state} after {:.0} s; {doing}", limit.as_secs_f64()))
    }

    fn record(&mut self, session: Option<String>, update: GrokUpdate) -> Result<Seen, Halt> {
        if matches!(update, GrokUpdate::ToolStarted { .. }) {
            let own = self.progress.session.as_ref().map(|own| &own.id);
            session.iter().chain(own).for_each(|id| self.logs.watch(id));
        }
        let is_own = session.is_none_or(|id| self.progress.session.as_ref().is_some_and(|own| own.id == id));
        self.hold(&update)?;
        let seen = match &update {
            // Grok retries a spent quota like any other HTTP 429, and no wait would help.
            GrokUpdate::Retrying(reason) if is_out_of_quota(reason) => return Err(from_message(reason)),
            GrokUpdate::Responded { .. } => Seen::Responded { is_own },
            GrokUpdate::TurnEnded { stop_reason, error, .. } if is_own => {
                Seen::TurnEnded { stop_reason: stop_reason.clone(), error: error.clone() }
            }
            _ => Seen::Other,
        };
        let activity = if let GrokUpdate::ToolStarted { title, .. } = &update { Some(title.clone()) } else { None };
        // A retry does not count as output, or endless retries would never reach the limit on silence.
        if !matches!(update, GrokUpdate::Retrying(_)) {
            self.last_output = Instant::now();
            if self.last_report.elapsed() >= PROGRESS_INTERVAL {
                self.last_report = self.last_output;
                (self.on_event)(TurnEvent::Progress);
            }
        }
        self.progress.record(update, is_own);
        match activity {
            Some(activity) => self.report_activity(activity),
            None => self.report_waiting(),
        }
        Ok(seen)
    }

    fn hold(&mut self, update: &GrokUpdate) -> Result<(), Halt> {
        self.held_bytes += match update {
            GrokUpdate::Text(text) => text.len(),
            GrokUpdate::ToolStarted { id, .. } | GrokUpdate::SubagentStarted(id) => id.len() + HELD_PER_CALL,
            GrokUpdate::PermissionRefused(_) => HELD_PER_CALL,
            _ => 0,
        };
        if self.held_bytes > HELD_BYTES {
            return Err(worker_error(format!("Grok said more than the limit of {} MiB", HELD_BYTES >> 20)));
        }
        Ok(())
    }

    fn report_waiting(&mut self) {
        let waiting_for = self.progress.waiting_for();
        if waiting_for != self.waiting_for {
            self.waiting_for.clone_from(&waiting_for);
            (self.on_event)(TurnEvent::Waiting(waiting_for));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How a turn stands once its idle limit has passed, when Grok has said this and no more.
    fn ending_after(update: GrokUpdate) -> String {
        let (sender, inputs) = queue(&Cancel::default());
        let mut ignore = |_| {};
        let mut watch = TurnWatch::new(inputs, Cancel::default(), Duration::MAX, &mut ignore);
        watch.begin_prompt().unwrap();
        sender.send(Input::Update(None, update)).unwrap();
        watch.next().unwrap();
        watch.idle_limit = Duration::ZERO;
        match watch.time_left() {
            Err(Halt::Stopped(reason)) => reason.to_string(),
            _ => "still running".to_owned(),
        }
    }

    #[test]
    fn silence_ends_a_turn_unless_a_tool_is_running() {
        assert_eq!(
            ending_after(GrokUpdate::Retrying("status 500".into())),
            "TIMED_OUT: Grok was still silent after 0 s; it was retrying the model call: status 500"
        );
        assert_eq!(ending_after(GrokUpdate::ToolStarted { id: "1".into(), title: "make".into() }), "still running");
    }
}
