//! Consults and reviews: one turn in the checkout, which the confinement keeps read-only.

use std::path::Path;

use anyhow::Result;

use super::context::Run;
use super::conversation::Conversation;
use super::ending::Ending;
use super::handover::acknowledge;
use super::history::History;
use super::{Trail, queue};
use crate::contract::{JobKind, Receipt, Status, WorkerEnd};
use crate::git::{Oid, Repo};
use crate::grok::brief::{self, ReviewBrief};
use crate::receipt::write_diff;

const REVIEWED_DIFF: &str = "reviewed.diff";

pub(super) fn run(run: &Run, receipt: &mut Receipt) -> Result<Ending> {
    let Some(mut prompt) = prompt(run)? else {
        receipt.status = Status::NoChanges;
        receipt.hint = Some("There is no change to review. To review commits, pass `base_ref`.".to_owned());
        return Ok(Ending::Judged);
    };
    acknowledge(&run.spec.id);
    queue::wait_for_turn(run, || Ok(()))?;
    let History { session, work, .. } = History::load(&run.store, &run.spec)?;
    if let Some(commit) = work.and_then(|work| work.trail.commit) {
        prompt = brief::with_earlier_work(prompt, commit);
    }
    receipt.sandbox = Some(run.sandbox_name());
    let launcher = run.reading_launcher(vec![run.files.folder.join(REVIEWED_DIFF)])?;
    let turn =
        Conversation::start(run, &launcher, &run.spec.root, None, session)?.turn(&prompt, receipt, &mut || {})?;
    // With a schema, the answer's text only repeats `structured`, so it is left out.
    receipt.answer = Some(turn.answer).filter(|answer| !answer.is_empty() && turn.structured.is_none());
    receipt.structured = turn.structured;
    match turn.end {
        WorkerEnd::Finished => receipt.status = Status::Ok,
        WorkerEnd::Cancelled => receipt.status = Status::Cancelled,
        WorkerEnd::Stopped(reason) => return Ok(Ending::Failed(reason)),
    }
    Ok(Ending::Judged)
}

/// `None` for a review with nothing to look at.
fn prompt(run: &Run) -> Result<Option<String>> {
    let (spec, objective) = (&run.spec, run.spec.task.objective.as_deref());
    if spec.kind == JobKind::Consult {
        return Ok(Some(brief::consult(objective.unwrap_or_default())));
    }
    let diff_file = run.files.folder.join(REVIEWED_DIFF);
    let Some(commit) = write_reviewed_diff(run, &diff_file)? else { return Ok(None) };
    let note = spec.reviewed.as_ref().map(|_| {
        format!("The change is not in the working tree. `git show {commit}:PATH` gives a file as the change left it.")
    });
    Ok(Some(brief::review(&ReviewBrief { objective, note: note.as_deref(), diff_file: &diff_file })?))
}

/// Returns the commit that holds the change, if there is one.
fn write_reviewed_diff(run: &Run, to: &Path) -> Result<Option<Oid>> {
    let checkout = run.spec.repository()?;
    let repo = checkout.repo()?;
    let (old, new) = match &run.spec.reviewed {
        Some(job) => match run.store.load(job)? {
            Some(Trail { base: Some(base), commit: Some(commit), .. }) => (base, commit),
            _ => return Ok(None),
        },
        None => {
            let (checkout, scratch) = (checkout.clone(), run.files.folder.clone());
            let snapshot = run.cancel.meanwhile(move || crate::checkout::snapshot(&checkout, &scratch));
            (fork_point(&repo, run.spec.base)?, snapshot.wait()??.commit)
        }
    };
    let mut changes = repo.changes(old, new)?;
    changes.retain(|change| run.spec.reviewed.is_some() || change.path.is_within(&checkout.prefix));
    write_diff(&repo, &changes, &[], to)?;
    Ok((!changes.is_empty()).then_some(new))
}

/// Where the checkout left `base`, so that what `base` has gained since does not read as removed.
fn fork_point(repo: &Repo, base: Option<Oid>) -> Result<Oid> {
    Ok(match (base, repo.head()?) {
        (Some(base), Some(head)) => repo.raw().merge_base(base, head).unwrap_or(base),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => repo.raw().treebuilder(None)?.write()?,
    })
}
