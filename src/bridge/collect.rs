//! Results that reach a conversation without a poll: through its hooks, or as an MCP task.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Bridge;
use crate::contract::{JobId, Refusal};
use crate::job;
use crate::receipt::{Bounded, bound_value};
use crate::store::{Document, Job};

/// The least room in which a receipt is worth showing.
const RECEIPT_BYTES: usize = 1200;

#[derive(Default)]
pub struct Collected {
    pub results: Vec<Bounded>,
    pub unfinished: Vec<JobId>,
}

/// A secret that grants access to one job. A host does not send its roots when it asks about an MCP task, so the task's
/// id is this ticket.
#[derive(Serialize, Deserialize)]
struct Ticket(String);

impl Document for Ticket {
    const NAME: &str = "ticket";
}

impl Bridge {
    /// Hands over this conversation's finished results, each only once, as many as fit in `room` bytes.
    pub fn collect(&mut self, room: usize) -> Result<Collected> {
        let Some(owner) = &self.owner else { return Ok(Collected::default()) };
        let jobs = self.store.undelivered(owner)?.into_iter().map(|job| job::settle_or_fail(&self.store, job));
        let (mut ended, unfinished): (Vec<_>, Vec<_>) = jobs.partition(|job| job.status.has_ended());
        ended.truncate(room / RECEIPT_BYTES);
        ended.retain(|job| self.take_delivery(&job.id));
        let mut results = Vec::new();
        for job in &ended {
            // Its root was granted to this conversation when it started the job.
            self.roots.admit(&job.root);
            results.push(self.result_for_host(&job.id, room / ended.len()).unwrap_or_else(|error| {
                let refusal = json!({"job_id": job.id, "error": Refusal::from(error)});
                Bounded { json: bound_value(refusal, RECEIPT_BYTES), text: None }
            }));
        }
        Ok(Collected { results, unfinished: unfinished.into_iter().map(|job| job.id).collect() })
    }

    /// Whether this conversation started the job and has not had its result before.
    pub fn take_delivery(&self, id: &JobId) -> bool {
        self.owner.as_ref().is_some_and(|owner| self.note(self.store.mark_delivered(id, owner)))
    }

    /// Records which conversation is calling, as a hook has revealed. It becomes the owner of `started`, the jobs and
    /// sessions that it began before that.
    pub fn name_conversation(&mut self, name: String, started: &[String]) -> Result<()> {
        let owner = self.owner.insert(name);
        started.iter().try_for_each(|id| self.store.set_owner(id, owner))
    }

    /// A task id for the job. The host then wakes the conversation by itself, so hooks keep quiet about it.
    pub fn issue_ticket(&self, id: &JobId) -> Result<String> {
        self.take_delivery(id);
        if let Some(Ticket(ticket)) = self.store.load(&self.job(id)?.id)? {
            return Ok(ticket);
        }
        let ticket = Ticket(format!("{id}-{}", uuid::Uuid::new_v4().simple()));
        self.store.save(id, &ticket)?;
        Ok(ticket.0)
    }

    /// The job of a task id, whose root is granted from then on.
    pub fn redeem_ticket(&mut self, ticket: &str) -> Result<Job> {
        let id: JobId = ticket.split('-').next().unwrap_or_default().parse()?;
        let is_valid = self.store.load(&id)?.is_some_and(|Ticket(issued)| issued == ticket);
        let job = self.store.job(&id)?.filter(|_| is_valid).ok_or_else(|| Refusal::job_unknown(&id))?;
        self.roots.admit(&job.root);
        self.job(&id)
    }
}
