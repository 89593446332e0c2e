//! The guided loop, for a host that follows cards better than it follows a manual.
//!
//! A session stores only its task. Each card follows from the state of things, so any server can give the next one.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::Bridge;
use crate::contract::{HostBudget, JobId, JobKind, Refusal, RefusalCode, Status, TOOL_PREFIX, Task};
use crate::receipt::{cleaned_text, holds_secret};
use crate::store::{GuidedSession, Job};

/// The size of a step's result, apart from the task in its card.
const STEP_BYTES: usize = 600;

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Card {
    McpTool { tool: String, args: Value },
    HostCmd { cmd: &'static str },
    End,
}

impl Card {
    fn tool(name: &str, args: Value) -> Self {
        Self::McpTool { tool: format!("{TOOL_PREFIX}{name}"), args }
    }
}

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct GuidedStep {
    pub session_id: String,
    /// True only once the job has ended.
    pub done: bool,
    pub status: Option<Status>,
    pub card: Card,
    pub why: Option<&'static str>,
}

impl Bridge {
    pub fn begin_session(&self, intent: JobKind, host_budget: HostBudget, mut task: Task) -> Result<String> {
        task.validate(intent)?;
        let id = format!("s-{}", JobId::random());
        task.project_root = Some(self.root(task.project_root.as_deref())?);
        let title = task.objective.as_deref().unwrap_or(intent.into_str());
        let name = task.correlation_id.take().unwrap_or(format!("{:.40} {id}", title.replace(char::is_control, " ")));
        // The session finds its job by this id. It is cleaned now, so that redacting the card later cannot change it.
        task.correlation_id = Some(cleaned_text(&name));
        let unfit = |why: &str| Refusal::task_invalid(why, format!("Call {TOOL_PREFIX}{intent} with it."));
        // A card must carry the task whole, and it is escaped once more inside the result.
        let card = json!(task);
        ensure!(
            json!(card.to_string()).to_string().len() + STEP_BYTES <= self.settings.result_bytes(),
            unfit("this task is too long for a card")
        );
        ensure!(!holds_secret(&card), unfit("this task holds a token or a password, which a card would redact"));
        let session = GuidedSession { id, intent, host_budget, task };
        self.store.insert_session(&session, self.owner.as_deref().unwrap_or_default())?;
        Ok(session.id)
    }

    pub fn next_step(&self, id: Option<&str>) -> Result<GuidedStep> {
        let (session, job) = self.session(id)?;
        let status = job.as_ref().map(|job| job.status);
        let (card, why) = match job {
            None => self.opening_card(&session)?,
            Some(job) if job.status.has_ended() => (Card::End, Some("grok_agent_session_end gives the receipt.")),
            Some(job) => (Card::tool("poll", json!({"job_id": job.id})), None),
        };
        Ok(GuidedStep { session_id: session.id, done: status.is_some_and(Status::has_ended), status, card, why })
    }

    /// The job whose receipt ends the session.
    pub fn session_job(&self, id: Option<&str>) -> Result<JobId> {
        let no_job = || {
            let hint = "Call grok_agent_session_next and follow its card.";
            Refusal::new(RefusalCode::JobUnknown, "this session has not started its job", hint)
        };
        Ok(self.session(id)?.1.ok_or_else(no_job)?.id)
    }

    /// The card that starts the job, or the one that mends what stands in its way.
    fn opening_card(&self, session: &GuidedSession) -> Result<(Card, Option<&'static str>)> {
        let ready = self.validate(session.intent, session.task.clone()).and_then(|()| self.models());
        Ok(match ready.map_err(Refusal::from) {
            Ok(grok) if grok.logged_in => (Card::tool(session.intent.into_str(), json!({"task": session.task})), None),
            Ok(_) => (Card::HostCmd { cmd: "grok login" }, Some("Grok is not logged in. The user runs this.")),
            Err(Refusal { code: RefusalCode::GrokNotFound, .. }) => {
                (Card::HostCmd { cmd: "npm install -g @xai-official/grok" }, Some("The Grok CLI is not installed."))
            }
            Err(Refusal { code: RefusalCode::ProjectNotEnabled, .. }) => (
                Card::tool("project", json!({"project_root": session.task.project_root, "preset": "standard"})),
                Some("Ask the user first whether this project may use Grok, and at cheap, standard or max."),
            ),
            Err(refusal) => return Err(refusal.into()),
        })
    }

    fn session(&self, id: Option<&str>) -> Result<(GuidedSession, Option<Job>)> {
        let session = match id {
            Some(id) => self.store.session(id.trim())?,
            None => self.store.latest_session(self.owner.as_deref().unwrap_or_default())?,
        };
        let session = session.ok_or_else(|| {
            let hint = "Pass the `session_id` that grok_agent_session_begin gave, or begin a new session.";
            Refusal::new(RefusalCode::SessionUnknown, "there is no such session in this conversation", hint)
        })?;
        self.root(session.task.project_root.as_deref())?;
        let job = self.store.job_of_session(&session.id)?.map(|job| self.job(&job.id)).transpose()?;
        Ok((session, job))
    }
}
