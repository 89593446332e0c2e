//! The MCP tasks extension. A task is a job in the store, so it outlives the server that made it.

use anyhow::Result;
use rmcp::model::{CreateTaskResult, DetailedTask, GetTaskResult, Task, TaskPayload, TaskStatus};

use super::wire::{blocks, describe};
use crate::bridge::{Bridge, DeclaredRoots};
use crate::contract::JobId;
use crate::store::Job;

const POLL_MILLISECONDS: u64 = 1000;
/// What a task adds around its result.
const TASK_BYTES: usize = 320;

pub(super) fn create(bridge: &mut Bridge, id: &JobId) -> Result<CreateTaskResult> {
    let ticket = bridge.issue_ticket(id)?;
    Ok(CreateTaskResult::new(task(&ticket, bridge.redeem_ticket(&ticket)?)))
}

/// Every job that has ended is a completed task, even a cancelled one, so that the host gets its receipt.
pub(super) fn get(ticket: &str) -> Result<GetTaskResult> {
    let (bridge, job) = open(ticket)?;
    let payload = if job.status.has_ended() {
        let result = blocks(bridge.result_for_host(&job.id, bridge.settings().result_bytes() - TASK_BYTES)?);
        TaskPayload::Completed { result: serde_json::from_value(serde_json::to_value(result)?)? }
    } else {
        TaskPayload::Working
    };
    Ok(GetTaskResult::new(DetailedTask::new(task(ticket, job), payload)))
}

pub(super) fn cancel(ticket: &str) -> Result<()> {
    let (bridge, job) = open(ticket)?;
    bridge.cancel(&job.id)
}

fn open(ticket: &str) -> Result<(Bridge, Job)> {
    let mut bridge = Bridge::for_host(DeclaredRoots::Remote, String::new())?;
    let job = bridge.redeem_ticket(ticket)?;
    Ok((bridge, job))
}

fn task(ticket: &str, job: Job) -> Task {
    let time = |at| chrono::DateTime::from_timestamp_millis(at).unwrap_or_default().to_rfc3339();
    Task::new(ticket, TaskStatus::Working, time(job.created), time(job.active))
        .with_status_message(describe(&job.into()))
        .with_poll_interval_ms(POLL_MILLISECONDS)
}
