//! The last step of every job. The supervisor takes it, or the recovery does if the supervisor has died.

use anyhow::Result;

use super::history::History;
use super::{Spec, Trail, branch};
use crate::contract::{Reason, ReasonCode, Receipt, Status};
use crate::git::Checkout;
use crate::lane::{CommitRequest, Lane};
use crate::process;
use crate::receipt::cleaned_result;
use crate::store::Store;

pub(super) enum Ending {
    /// The receipt is complete.
    Judged,
    Cancelled,
    Failed(Reason),
}

/// Ends the job's processes, saves any work that is not yet on its branch, and gives the receipt to store.
pub(super) fn wind_up(store: &Store, spec: &Spec, trail: &mut Trail, receipt: Receipt, ending: Ending) -> Receipt {
    let receipt = complete(store, spec, trail, receipt, ending);
    // It is redacted now, since a process that shows it later may not know this job's secrets.
    cleaned_result(&receipt).unwrap_or(Receipt { job_id: receipt.job_id, status: receipt.status, ..Receipt::default() })
}

fn complete(store: &Store, spec: &Spec, trail: &mut Trail, mut receipt: Receipt, ending: Ending) -> Receipt {
    process::reap(&spec.id, &[]);
    if let Some(temp) = &trail.temp {
        let _ = crate::fs::remove(temp);
    }
    (receipt.status, receipt.reasons) = match ending {
        Ending::Judged => return receipt,
        Ending::Cancelled => (Status::Cancelled, Vec::new()),
        Ending::Failed(reason) => (Status::Failed, vec![reason]),
    };
    receipt.next = None;
    if spec.kind.writes() {
        let mut save = || save_lane(store, spec, trail, &mut receipt);
        // The disk may be full.
        let saved = save().or_else(|error| if store.spend_reserve() { save() } else { Err(error) });
        let repo = spec.repository().and_then(Checkout::repo);
        let described = repo.and_then(|repo| branch::describe(&repo, &store.files(&spec.id), trail, &[], &mut receipt));
        if let Err(error) = saved.and(described) {
            receipt
                .reasons
                .push(Reason::new(ReasonCode::Interrupted, format!("the work could not be saved: {error:#}")));
        }
    }
    let has_work = trail.branch.is_some() || receipt.usage.as_ref().is_some_and(|usage| usage.turns > 0);
    let can_go_on = has_work && receipt.reasons.iter().all(|reason| reason.code != ReasonCode::QuotaExhausted);
    receipt.hint = can_go_on.then(|| format!("To go on from here, send a task with `resume`: \"{}\".", spec.id));
    receipt
}

/// Commits the lane only if the worker had it. At other times it may hold another tree, or files that the tests wrote.
fn save_lane(store: &Store, spec: &Spec, trail: &mut Trail, receipt: &mut Receipt) -> Result<()> {
    let Some(mut lane) = trail.lane.as_ref().map(|root| Lane::reopen(root, &spec.id)).transpose()?.flatten() else {
        return Ok(());
    };
    let path = lane.path().to_string_lossy().into_owned();
    if lane.is_with_worker() {
        // If the commit fails, this is where the work stays.
        receipt.worktree_path = Some(path.clone());
        let checkout = spec.repository()?;
        let scope = History::load(store, spec)?.scope(&checkout.prefix)?;
        let (message, files) = (branch::commit_message(spec), store.files(&spec.id));
        let work =
            lane.commit(&CommitRequest { message: &message, scope: &scope, keep_in: &files.folder, setup: None })?;
        receipt.reasons.extend(work.findings);
        receipt.warnings.extend(work.warnings);
        branch::publish(store, spec, &checkout.repo()?, trail, work.commit)?;
    }
    receipt.worktree_path = trail.commit.as_ref().map(|_| path);
    lane.release()
}
