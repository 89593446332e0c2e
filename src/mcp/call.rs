//! One tool call, from its arguments to its result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rmcp::RoleServer;
use rmcp::model::{CallToolResponse, CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde::Serialize;
use serde_json::{Value, json};

use super::catalog::ToolName;
use super::conversation::Conversations;
use super::wire::{blocks, describe};
use super::{arguments, hooks, host, tasks};
use crate::bridge::{Bridge, DeclaredRoots, Wait};
use crate::contract::json::from_arguments;
use crate::contract::{HostBudget, JobId, JobKind, Part, Refusal, SteerMode, Task, limits};
use crate::process::Cancel;
use crate::receipt::{self, Bounded};
use crate::setup::Updater;

/// Progress is shown to the person, and it keeps Claude Code from giving up on a quiet call.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
/// A cancelled job needs only to commit its work.
const CANCEL_WAIT_SECONDS: f64 = 30.0;
const LISTED_JOBS: usize = 20;

pub(super) struct Call {
    pub conversations: Arc<Conversations>,
    pub updater: Option<Updater>,
    pub context: RequestContext<RoleServer>,
    pub declared: DeclaredRoots,
    /// Raised when the host gives up on the call.
    pub cancel: Cancel,
}

impl Call {
    pub fn respond(&self, tool: ToolName, arguments: Value) -> CallToolResponse {
        self.dispatch(tool, arguments).unwrap_or_else(|error| {
            let refusal = receipt::bound_value(json!({"error": Refusal::from(error)}), limits::ECONOMY_RESULT_BYTES);
            CallToolResult::error(vec![ContentBlock::text(refusal)]).into()
        })
    }

    fn updater(&self) -> Result<&Updater> {
        self.updater.as_ref().context("there is no home folder")
    }

    fn dispatch(&self, tool: ToolName, given: Value) -> Result<CallToolResponse> {
        let mut bridge = Bridge::for_host(self.declared.clone(), self.conversations.owner(&self.context.meta))?;
        match tool {
            ToolName::Execute => self.start(&mut bridge, JobKind::Execute, from_arguments(given)?),
            ToolName::Consult => self.start(&mut bridge, JobKind::Consult, from_arguments(given)?),
            ToolName::Review => self.start(&mut bridge, JobKind::Review, from_arguments(given)?),
            ToolName::Poll => self.poll(&bridge, from_arguments(given)?),
            ToolName::Steer => {
                let arguments::SteerCall { job_id, message, mode } = from_arguments(given)?;
                let (id, mode) = (job_id.parse()?, mode.unwrap_or(SteerMode::Steer));
                bridge.steer(&id, &message, mode)?;
                report(&bridge, json!({"job_id": id, "accepted": true, "mode": mode}))
            }
            ToolName::Cancel => {
                let id = from_arguments::<arguments::OneJobCall>(given)?.job_id.parse()?;
                bridge.cancel(&id)?;
                self.result(&bridge, &id, Some(CANCEL_WAIT_SECONDS))
            }
            ToolName::Status => report(&bridge, bridge.status(self.updater()?)),
            ToolName::Project => {
                let arguments::ProjectCall { project_root, preset } = from_arguments(given)?;
                report(&bridge, bridge.project(project_root.as_deref(), preset)?)
            }
            ToolName::Economy => report(
                &bridge,
                bridge.economy(from_arguments::<arguments::EconomyCall>(given)?.project_root.as_deref())?,
            ),
            ToolName::Update => match from_arguments::<arguments::UpdateCall>(given)?.confirm {
                Some(true) => report(&bridge, self.updater()?.start()?),
                _ => report(&bridge, self.updater()?.preview()?),
            },
            ToolName::Collect => {
                let answer =
                    hooks::collect(&mut bridge, &self.conversations, &self.context.meta, from_arguments(given)?)?;
                Ok(blocks(Bounded { json: answer.to_string(), text: None }).into())
            }
            ToolName::SessionBegin => self.begin_session(&bridge, from_arguments(given)?),
            ToolName::SessionNext => report(
                &bridge,
                bridge.next_step(from_arguments::<arguments::SessionCall>(given)?.session_id.as_deref())?,
            ),
            ToolName::SessionEnd => {
                let id = bridge.session_job(from_arguments::<arguments::SessionCall>(given)?.session_id.as_deref())?;
                self.result(&bridge, &id, None)
            }
        }
    }

    fn start(&self, bridge: &mut Bridge, kind: JobKind, start: arguments::StartCall) -> Result<CallToolResponse> {
        ensure!(
            start.job_id.is_none() || kind == JobKind::Review,
            Refusal::task_invalid(format!("{kind} takes no `job_id`"), "To continue a job, pass `task.resume`.")
        );
        let id = bridge.submit(kind, start.task, start.job_id.as_ref())?;
        self.conversations.started(&self.context.meta, id.as_str());
        let has_tasks = self.context.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks());
        if has_tasks && start.wait_seconds.is_none() {
            return Ok(tasks::create(bridge, &id)?.into());
        }
        self.result(bridge, &id, start.wait_seconds)
    }

    fn poll(&self, bridge: &Bridge, poll: arguments::PollCall) -> Result<CallToolResponse> {
        let ids = poll.job_id.into_iter().chain(poll.job_ids.into_iter().flatten());
        let ids = ids.map(|id| id.parse()).collect::<Result<Vec<JobId>, _>>()?;
        ensure!(ids.len() <= limits::QUEUE_DEPTH, Refusal::task_invalid("too many `job_ids`", "Pass 256 at most."));
        match (&ids[..], poll.part) {
            ([id], Some(part)) => {
                self.wait(bridge, &ids, poll.wait_seconds.or(Some(0.0)))?;
                page(bridge, id, part, poll.offset.unwrap_or_default())
            }
            _ if poll.part.is_some() || poll.offset.is_some() => {
                bail!(Refusal::task_invalid("paging takes one `job_id` and a `part`", "Pass both."))
            }
            ([id], _) => self.result(bridge, id, poll.wait_seconds),
            ([], _) => {
                let unfinished: Vec<_> = bridge.unfinished()?.into_iter().map(|row| row.job_id).collect();
                self.wait(bridge, &unfinished, poll.wait_seconds.or(Some(0.0)))?;
                report(bridge, json!({"jobs": bridge.jobs(LISTED_JOBS)?}))
            }
            _ => {
                self.wait(bridge, &ids, poll.wait_seconds)?;
                report(bridge, json!({"jobs": bridge.rows(&ids)?}))
            }
        }
    }

    fn begin_session(&self, bridge: &Bridge, begin: arguments::SessionBeginCall) -> Result<CallToolResponse> {
        let task = Task { objective: Some(begin.goal), ..from_arguments(begin.task.into())? };
        let (intent, budget) =
            (begin.intent.unwrap_or(JobKind::Execute), begin.host_budget.unwrap_or(HostBudget::Normal));
        let id = bridge.begin_session(intent, budget, task)?;
        self.conversations.started(&self.context.meta, &id);
        report(bridge, json!({"session_id": id, "next": "grok_agent_session_next"}))
    }

    fn result(&self, bridge: &Bridge, id: &JobId, seconds: Option<f64>) -> Result<CallToolResponse> {
        self.wait(bridge, std::slice::from_ref(id), seconds)?;
        // The host has given up on this call. The result stays undelivered, so that a hook can still hand it over.
        ensure!(!self.cancel.is_cancelled(), "the call was cancelled");
        Ok(blocks(bridge.result_for_host(id, usize::MAX)?).into())
    }

    fn wait(&self, bridge: &Bridge, ids: &[JobId], seconds: Option<f64>) -> Result<()> {
        let seconds = seconds.unwrap_or(host::default_wait(&self.context) as f64).clamp(0.0, limits::SECONDS as f64);
        let wait = Wait { timeout: Duration::from_secs_f64(seconds), cancel: &self.cancel, tick: PROGRESS_INTERVAL };
        let mut count = 0.0;
        bridge.wait(ids, wait, &mut |rows| {
            let Some(token) = self.context.meta.get_progress_token() else { return };
            let Some(row) = rows.iter().find(|row| !row.status.has_ended()) else { return };
            count += 1.0;
            let progress = ProgressNotificationParam::new(token, count).with_message(describe(row));
            let _ = tokio::runtime::Handle::current().block_on(self.context.peer.notify_progress(progress));
        })
    }
}

fn report(bridge: &Bridge, value: impl Serialize) -> Result<CallToolResponse> {
    let json = receipt::bound_value(serde_json::to_value(value)?, bridge.settings().result_bytes());
    Ok(blocks(Bounded { json, text: None }).into())
}

fn page(bridge: &Bridge, id: &JobId, part: Part, offset: u64) -> Result<CallToolResponse> {
    let page = receipt::page(bridge.part(id, part)?, part, offset, bridge.settings().result_bytes())?;
    let mut heading = serde_json::to_value(&page)?;
    heading["job_id"] = json!(id);
    heading["part"] = json!(part);
    let json = heading.to_string();
    bridge.count_returned(id, json.len() + page.text.len());
    Ok(blocks(Bounded { json, text: Some(page.text).filter(|text| !text.is_empty()) }).into())
}
