//! Opening a session, and reading back what Grok applied before anything is spent.
//!
//! Over ACP, Grok ignores limits that are given as flags, and drops a profile or a model that it cannot use. It says
//! nothing in either case.

use serde_json::{Value, json};

use super::connection::Connection;
use super::failure::{self, Halt, stopped, worker_error};
use super::models::{Catalog, items};
use super::tools::Toolset;
use super::update::text;
use super::watch::TurnWatch;
use super::{Options, Session, login_guard, tool_output};
use crate::contract::{ReasonCode, Warning, WarningCode};
use crate::settings::ApprovalMode;

pub(super) struct OpenedSession {
    pub id: String,
    /// Grok takes `rules` only when it creates a session.
    pub has_rules: bool,
}

pub(super) struct Handshake<'a, 'w> {
    pub connection: &'a mut Connection,
    pub watch: &'a mut TurnWatch<'w>,
    pub options: &'a Options,
    pub tools: &'a Toolset,
}

impl Handshake<'_, '_> {
    pub fn open(mut self) -> Result<OpenedSession, Halt> {
        // A resumed session keeps its old profile if the new one is dropped, so each gets a name of its own.
        let profile = format!("grok-delegate-{:08x}", fastrand::u32(..));
        let resumed = self.resume(&profile)?;
        let is_new = resumed.is_none();
        let (id, state) = match resumed {
            Some(resumed) => resumed,
            None => {
                let state = self.require("session/new", self.parameters(&profile))?;
                (text(&state["sessionId"]), state)
            }
        };
        self.watch.name_session(Session { id: id.clone(), directory: self.options.directory.clone() });
        let catalog = Catalog::from_state(&state["models"]);
        let kept_model = self.apply_model(&id, &catalog, state)?;
        let info = self.require("_x.ai/session/info", json!({"sessionId": id}))?;
        if info["result"]["agentName"] != profile {
            catalog.require_usual_agent(self.watch.progress.model.as_deref().unwrap_or_default())?;
            return Err(worker_error("this version of Grok did not apply the job's turn limit and tool list"));
        }
        if self.options.kind.writes() {
            self.wait_for_servers()?;
        }
        // Switching the model drops the rules.
        Ok(OpenedSession { id, has_rules: is_new && kept_model })
    }

    /// MCP servers run in the lane. What they write there can be told from the worker's files only before the prompt.
    fn wait_for_servers(&mut self) -> Result<(), Halt> {
        self.watch.begin_waiting_for_servers();
        while self.watch.is_waiting_for_servers() {
            self.connection.next(self.watch)?;
        }
        self.watch.report_servers();
        Ok(())
    }

    fn parameters(&self, profile: &str) -> Value {
        let options = self.options;
        let mut meta = json!({
            "agentProfile": {
                "name": profile,
                "description": "A job from grok-delegate",
                "maxTurns": options.max_turns,
                "tools": self.tools.allowed,
                "disallowedTools": self.tools.denied,
            },
            "reasoningEffort": options.effort,
            "yoloMode": options.approval_mode == ApprovalMode::All,
            "autoMode": options.approval_mode == ApprovalMode::Auto,
            "startupHints": {"nonInteractive": true},
            "x.ai/hooks": login_guard::registration(),
        });
        if let Some(hooks) = tool_output::hooks() {
            meta["agentProfile"]["hooks"] = hooks;
        }
        let rules = options.rules.as_deref().map(|rules| options.for_model(rules));
        for (key, value) in [("modelId", &options.model), ("rules", &rules)] {
            if let Some(value) = value {
                meta[key] = json!(value);
            }
        }
        json!({"cwd": options.directory.to_string_lossy(), "mcpServers": [], "_meta": meta})
    }

    /// `None` when there is nothing to resume, or Grok no longer has it.
    fn resume(&mut self, profile: &str) -> Result<Option<(String, Value)>, Halt> {
        let Some(earlier) = &self.options.resume else { return Ok(None) };
        let mut parameters = self.parameters(profile);
        let mut id = Ok(earlier.id.clone());
        if earlier.directory != self.options.directory {
            let (from, to) = (earlier.directory.to_string_lossy(), &parameters["cwd"]);
            let fork = json!({"sourceSessionId": earlier.id, "sourceCwd": from, "newCwd": to});
            id = self.connection.ask("_x.ai/session/fork", fork, self.watch)?.map(|fork| text(&fork["newSessionId"]));
        }
        let resumed = match id {
            Ok(id) => {
                parameters["sessionId"] = json!(id);
                self.connection.ask("session/resume", parameters, self.watch)?.map(|state| (id, state))
            }
            Err(error) => Err(error),
        };
        match resumed {
            Ok(resumed) => Ok(Some(resumed)),
            Err(error) if is_missing(&error) => {
                self.watch.warnings.push(conversation_lost());
                Ok(None)
            }
            Err(error) => Err(failure::from_rpc(&error)),
        }
    }

    /// Sets the model and the effort, and returns whether the session already had that model.
    fn apply_model(&mut self, id: &str, catalog: &Catalog, mut state: Value) -> Result<bool, Halt> {
        let choice = catalog.choose(self.options)?;
        let kept_model = setting(&state, "model") == Some(&choice.model);
        let effort = choice.effort.map(|effort| ("reasoning_effort", effort.into_str()));
        for (name, wanted) in [("model", choice.model.as_str())].into_iter().chain(effort) {
            if setting(&state, name) != Some(wanted) {
                let change = json!({"sessionId": id, "configId": name, "value": wanted});
                state = self.connection.ask("session/set_config_option", change, self.watch)?.unwrap_or_default();
            }
            if setting(&state, name) != Some(wanted) {
                return Err(stopped(ReasonCode::ModelUnknown, format!("Grok did not apply the {name} {wanted}")));
            }
        }
        self.watch.progress.effort = setting(&state, "reasoning_effort").map(str::to_owned);
        self.watch.progress.model = Some(choice.model);
        self.watch.warnings.extend(choice.warning);
        Ok(kept_model)
    }

    fn require(&mut self, method: &str, params: Value) -> Result<Value, Halt> {
        self.connection.require(method, params, self.watch)
    }
}

pub(super) fn is_logged_in(initialized: &Value) -> bool {
    initialized["_meta"]["defaultAuthMethodId"].is_string()
}

fn setting<'a>(state: &'a Value, name: &str) -> Option<&'a str> {
    items(&state["configOptions"]).find(|option| option["id"] == name)?["currentValue"].as_str()
}

fn is_missing(error: &agent_client_protocol::Error) -> bool {
    // A resume gives a code. A fork gives the system's error: 2 for a missing file, and on Windows 3 for a missing folder.
    let says = |data: &Value, words: &str| data.as_str().is_some_and(|text| text.ends_with(words));
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    data["code"] == "FS_NOT_FOUND" || says(data, "(os error 2)") || says(data, "(os error 3)")
}

pub(super) fn conversation_lost() -> Warning {
    Warning::new(WarningCode::ConversationLost, "Grok no longer has the earlier conversation, so a new one was started")
}
