//! Publishing a write job's work as a branch, and describing that branch in the receipt.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Spec, Trail};
use crate::contract::{JobId, Part, Receipt, RepoPath, WarningCode};
use crate::git::{Oid, Pin, Repo, branch_name};
use crate::receipt::{cleaned_text, write_diff};
use crate::store::{JobFiles, Store};

const TRAILER: &str = "Grok-Delegate-Job";

pub(super) fn commit_message(spec: &Spec) -> String {
    format!("{}\n\n{TRAILER}: {}\n", spec.title(), spec.id)
}

/// Looks for the job's trailer in the commit message, because a rebase changes the id and keeps the message.
pub(super) fn is_made_by(commit: &git2::Commit<'_>, job: &JobId) -> bool {
    commit.message_bytes().contains_str(format!("{TRAILER}: {job}"))
}

/// Puts the branch at `commit`. A job whose work comes to nothing leaves no branch of its own.
pub(super) fn publish(store: &Store, spec: &Spec, repo: &Repo, trail: &mut Trail, commit: Oid) -> Result<()> {
    let (base, previous) = (trail.base.context("the job has no base")?, trail.commit);
    repo.pin(Pin::Job(&spec.id), commit)?;
    let may_be_inherited = spec.task.resume.is_some() && trail.branch.is_some();
    if repo.tree_of(commit)? == repo.tree_of(base)? && !may_be_inherited {
        if let Some((branch, tip)) = trail.branch.take().zip(previous) {
            repo.delete_branches(&[(&branch, tip)])?;
        }
        trail.commit = None;
    } else {
        let title = spec.task.correlation_id.as_deref().map_or_else(|| spec.title(), cleaned_text);
        let name = trail.branch.clone().unwrap_or_else(|| branch_name(&title, &format!("{:.4}", spec.id)));
        trail.branch = Some(repo.publish_branch(&name, commit, previous)?);
        trail.commit = Some(commit);
        trail.has_worked |= previous != Some(commit);
    }
    store.save(&spec.id, trail)
}

/// Fills in what the branch holds, and writes the `diff` part. A job that ends with no commit lets go of its base.
pub(super) fn describe(
    repo: &Repo,
    files: &JobFiles,
    trail: &Trail,
    first: &[RepoPath],
    receipt: &mut Receipt,
) -> Result<()> {
    let short = |commit: Oid| format!("{:.12}", commit.to_string());
    receipt.base = trail.base.map(short);
    let Some((base, commit)) = trail.base.zip(trail.commit) else {
        receipt.warnings.retain(|warning| warning.code != WarningCode::SnapshotBase);
        if let Err(error) = repo.unpin([Pin::Job(&receipt.job_id)]) {
            tracing::warn!("{error:#}");
        }
        return Ok(());
    };
    (receipt.branch, receipt.commit) = (trail.branch.clone(), Some(short(commit)));
    let changes = repo.changes(base, commit)?;
    receipt.changed_files = changes.iter().map(|change| change.path.to_string()).collect();
    receipt.diffstat = Some(write_diff(repo, &changes, first, &files.part(Part::Diff))?.to_string());
    Ok(())
}
