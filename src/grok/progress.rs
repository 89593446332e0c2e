//! The running account of a turn: its answer, its cost, and what it is waiting for.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use serde_json::Value;

use super::Session;
use super::update::GrokUpdate;
use crate::contract::Usage;

const TICKS_PER_USD: f64 = 1e10;

#[derive(Clone, Debug, PartialEq)]
pub enum TurnEvent {
    /// The conversation is stored under this name, and can be resumed from now on.
    Session(Session),
    /// Grok's MCP servers have started, and the model has not been prompted yet.
    ServersStarted,
    /// A tool call or a steering message, as one line.
    Activity(String),
    /// Why the worker will be quiet from now on.
    Waiting(String),
    /// The worker is producing output. At most one a second.
    Progress,
    /// What this turn has used so far.
    Usage(Usage),
}

/// The model's messages. What it says before a tool call is commentary, and counts only if nothing else was said.
#[derive(Default)]
pub(super) struct ModelText {
    of_earlier_prompts: Vec<String>,
    since_last_tool: Vec<String>,
    unfinished: String,
    commentary: String,
}

impl ModelText {
    fn end_message(&mut self) {
        let message = take(&mut self.unfinished);
        self.since_last_tool.extend((!message.trim().is_empty()).then_some(message));
    }

    fn start_tool(&mut self) {
        self.end_message();
        if let Some(last) = take(&mut self.since_last_tool).pop() {
            self.commentary = last;
        }
    }

    fn end_prompt(&mut self) {
        self.end_message();
        self.of_earlier_prompts.append(&mut self.since_last_tool);
    }

    fn messages(&self) -> impl DoubleEndedIterator<Item = &str> {
        let all = self.of_earlier_prompts.iter().chain(&self.since_last_tool).chain([&self.unfinished]);
        all.map(|message| message.trim()).filter(|message| !message.is_empty())
    }

    pub fn last_message(&self) -> &str {
        self.messages().next_back().unwrap_or_default()
    }

    pub fn whole(&self) -> String {
        let whole = self.messages().collect::<Vec<_>>().join("\n\n");
        if whole.is_empty() { self.commentary.trim().to_owned() } else { whole }
    }
}

/// Tokens and cost as Grok adds them up.
#[derive(Clone, Copy, Default)]
pub(super) struct Bill {
    calls: u64,
    tokens: u64,
    ticks: Option<u64>,
}

impl Bill {
    pub fn from_session(usage: &Value) -> Self {
        let is_partial = usage["costIsPartial"] == true || usage["usageIsIncomplete"] == true;
        Self {
            calls: usage["modelCalls"].as_u64().unwrap_or_default(),
            tokens: usage["totalTokens"].as_u64().unwrap_or_default(),
            ticks: usage["costUsdTicks"].as_u64().filter(|_| !is_partial),
        }
    }

    /// Adds the last line of one run in print mode.
    pub fn and_printed(self, end: &Value) -> Self {
        let models = end["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
        let earlier_ticks = if self.calls == 0 { Some(0) } else { self.ticks };
        Self {
            calls: models.filter_map(|model| model["modelCalls"].as_u64()).fold(self.calls, u64::saturating_add),
            tokens: self.tokens.saturating_add(end["usage"]["total_tokens"].as_u64().unwrap_or_default()),
            ticks: earlier_ticks.zip(end["total_cost_usd_ticks"].as_u64()).map(|(a, b)| a.saturating_add(b)),
        }
    }
}

#[derive(Default)]
pub(super) struct TurnProgress {
    pub session: Option<Session>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub answer: ModelText,
    pub bill: Bill,
    /// The main agent's model calls.
    pub turns: u64,
    pub refused: Vec<String>,
    pub has_servers: bool,
    /// `None` while nothing says that Grok will report it.
    pub have_servers_started: Option<bool>,
    /// Why the first command that could not be started was not.
    pub shell_fault: Option<String>,
    pub running_turn: Option<String>,
    pub subagents: BTreeSet<String>,
    /// Titles by call id.
    running_tools: BTreeMap<String, String>,
    retry: Option<String>,
    tool_calls: u64,
    /// The bridge's own count of model calls and tokens, subagents included, in case Grok dies before it gives a bill.
    calls: u64,
    tokens: u64,
}

impl TurnProgress {
    /// `is_own` is false for what a subagent does.
    pub fn record(&mut self, update: GrokUpdate, is_own: bool) {
        if is_own {
            self.record_own(&update);
        }
        self.retry = None;
        match update {
            GrokUpdate::Responded { tokens } => {
                self.calls += 1;
                self.tokens = self.tokens.saturating_add(tokens);
            }
            GrokUpdate::Retrying(reason) => self.retry = Some(reason),
            GrokUpdate::ToolStarted { id, title } => {
                self.tool_calls += 1;
                self.running_tools.insert(id, title);
            }
            GrokUpdate::ToolDescribed { id, title } => {
                drop(self.running_tools.entry(id).and_modify(|old| *old = title))
            }
            GrokUpdate::ToolEnded { id, was_refused } => {
                self.refused.extend(self.running_tools.remove(&id).filter(|_| was_refused));
            }
            GrokUpdate::ShellFailed { id, cause } => {
                self.running_tools.remove(&id);
                self.shell_fault.get_or_insert(cause);
            }
            GrokUpdate::PermissionRefused(title) => self.refused.push(title),
            GrokUpdate::SubagentStarted(id) => drop(self.subagents.insert(id)),
            GrokUpdate::SubagentEnded(id) => drop(self.subagents.remove(&id)),
            GrokUpdate::ServersListed => self.have_servers_started = self.have_servers_started.or(Some(false)),
            GrokUpdate::ServersStarting => self.has_servers = true,
            GrokUpdate::ServersStarted => self.have_servers_started = Some(true),
            GrokUpdate::Text(_) | GrokUpdate::TurnStarted(_) | GrokUpdate::TurnEnded { .. } | GrokUpdate::Alive => {}
        }
    }

    fn record_own(&mut self, update: &GrokUpdate) {
        match update {
            GrokUpdate::Text(text) => self.answer.unfinished.push_str(text),
            GrokUpdate::Responded { .. } => {
                self.turns += 1;
                self.answer.end_message();
            }
            // The retry streams the message again from its start.
            GrokUpdate::Retrying(_) => self.answer.unfinished.clear(),
            GrokUpdate::ToolStarted { .. } => self.answer.start_tool(),
            GrokUpdate::TurnStarted(id) => self.running_turn = Some(id.clone()),
            GrokUpdate::TurnEnded { id, .. } => {
                self.running_turn.take_if(|running| running == id);
                self.answer.end_prompt();
                if self.subagents.is_empty() {
                    // A call that was cut short is never reported as ended.
                    self.running_tools.clear();
                }
            }
            _ => {}
        }
    }

    pub fn is_running_a_tool(&self) -> bool {
        !self.running_tools.is_empty()
    }

    pub fn waiting_for(&self) -> String {
        match (&self.retry, self.running_tools.values().next_back()) {
            (Some(reason), _) => format!("retrying the model call: {reason}"),
            (None, Some(title)) => format!("running {title}"),
            _ if self.running_turn.is_none() && !self.subagents.is_empty() => "waiting for subagents".to_owned(),
            _ => "waiting for the model".to_owned(),
        }
    }

    pub fn usage(&self, seconds: f64) -> Usage {
        let covers_every_call = self.bill.calls >= self.calls;
        Usage {
            model: self.model.clone(),
            effort: self.effort.clone(),
            turns: self.turns,
            tool_calls: self.tool_calls,
            tokens: self.tokens.max(self.bill.tokens),
            cost_usd: self.bill.ticks.filter(|_| covers_every_call).map(|ticks| ticks as f64 / TICKS_PER_USD),
            seconds: (seconds * 10.0).round() / 10.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn after(updates: impl IntoIterator<Item = GrokUpdate>) -> TurnProgress {
        let mut progress = TurnProgress::default();
        updates.into_iter().for_each(|update| progress.record(update, true));
        progress
    }

    fn said(text: &str) -> GrokUpdate {
        GrokUpdate::Text(text.into())
    }

    fn tool() -> GrokUpdate {
        GrokUpdate::ToolStarted { id: "1".into(), title: "grep x".into() }
    }

    #[test]
    fn commentary_is_the_answer_only_if_nothing_else_was_said() {
        assert_eq!(after([said("Looking."), tool(), said("Found "), said("it.")]).answer.whole(), "Found it.");
        assert_eq!(after([said("Looking."), tool()]).answer.whole(), "Looking.");
    }

    #[test]
    fn a_retried_message_is_not_doubled() {
        assert_eq!(
            after([said("The ans"), GrokUpdate::Retrying("500".into()), said("The answer")]).answer.whole(),
            "The answer"
        );
    }

    #[test]
    fn a_cost_that_misses_a_call_is_absent() {
        let mut progress = after([GrokUpdate::Responded { tokens: 5 }, GrokUpdate::Responded { tokens: 7 }]);
        let mut cost = |usage: Value| {
            progress.bill = Bill::from_session(&usage);
            assert_eq!(progress.usage(0.0).tokens, 12);
            progress.usage(0.0).cost_usd
        };
        assert_eq!(cost(json!({"modelCalls": 2, "costUsdTicks": 5_000_000_000_u64})), Some(0.5));
        assert_eq!(cost(json!({"modelCalls": 1, "costUsdTicks": 1})), None);
        assert_eq!(cost(json!({"modelCalls": 2, "costUsdTicks": 1, "costIsPartial": true})), None);
    }
}
