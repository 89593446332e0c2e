//! A write job's base and branch. The branch is the product.

use anyhow::{Context, Result};

use super::supervisor::Run;
use super::{Spec, Trail};
use crate::contract::{Part, Receipt, RepoPath};
use crate::git::{Oid, Repo, branch_name};
use crate::lane::{self, Base};
use crate::receipt::write_diff;
use crate::store::{JobFiles, Store};

/// What the user sees at submission, unless the task names a commit. `None` if the job continues a branch.
pub(super) fn fix_base(run: &Run) -> Result<Option<Base>> {
    let checkout = run.spec.repository()?;
    if run.store.thread(&run.spec.thread)?.iter().any(|job| job.branch.is_some()) {
        return Ok(None);
    }
    Ok(Some(match &run.spec.base {
        Some(commit) => Base::at(checkout.repo()?.oid(commit)?),
        None => lane::snapshot(checkout, &run.files.folder)?,
    }))
}

/// The base, and the commit that the worker starts on. Both go on the trail.
pub(super) fn starting_point(
    run: &Run,
    repo: &Repo,
    base: Option<Base>,
    resumed: Option<Trail>,
) -> Result<(Base, Oid)> {
    let Some(Trail {
        base: Some(old_base), base_warnings, branch: Some(branch), commit: Some(commit), incomplete, ..
    }) = resumed
    else {
        let base = base.context("the resumed job's branch is missing from the store")?;
        run.record(|trail| (trail.base, trail.base_warnings) = (Some(base.commit.to_string()), base.warnings.clone()))?;
        let commit = base.commit;
        return Ok((base, commit));
    };
    // The branch's tip and not the job's last commit, so that what a person added is kept.
    let tip = repo.branch_tip(&branch).or_else(|| repo.resolve(&commit));
    let tip = tip.with_context(|| format!("the branch {branch} and its commit are gone; start a new job"))?;
    let base = Base { warnings: base_warnings.clone(), ..Base::at(repo.oid(&old_base)?) };
    run.record(|trail| {
        (trail.base, trail.base_warnings, trail.branch) = (Some(old_base), base_warnings, Some(branch));
        // A person who has added to the branch answers for its being whole.
        trail.incomplete = if tip.to_string() == commit { incomplete } else { Vec::new() };
        trail.commit = Some(tip.to_string());
    })?;
    publish(&run.store, &run.spec, repo, &mut run.trail(), tip)?;
    Ok((base, tip))
}

pub(super) fn commit_message(spec: &Spec) -> String {
    format!("{}\n\nGrok-Delegate-Job: {}\n", spec.title(), spec.id)
}

/// Puts the branch at `commit`. A job whose work comes to nothing leaves no branch of its own.
pub(super) fn publish(store: &Store, spec: &Spec, repo: &Repo, trail: &mut Trail, commit: Oid) -> Result<()> {
    let base = repo.oid(trail.base.as_deref().unwrap_or_default())?;
    let previous = trail.commit.as_deref().map(|commit| repo.oid(commit)).transpose()?;
    let may_be_inherited = spec.task.resume.is_some() && trail.branch.is_some();
    if repo.tree_of(commit)? == repo.tree_of(base)? && !may_be_inherited {
        if let Some((branch, tip)) = trail.branch.take().zip(previous) {
            repo.delete_branch(&branch, tip)?;
        }
        trail.commit = None;
    } else {
        let title = spec.task.correlation_id.clone().unwrap_or_else(|| spec.title());
        let name = trail.branch.clone().unwrap_or_else(|| branch_name(&title, &format!("{:.4}", spec.id)));
        trail.branch = Some(repo.publish_branch(&name, commit, previous)?);
        trail.commit = Some(commit.to_string());
    }
    store.save(&spec.id, trail)
}

/// Fills in what the branch holds, and writes the `diff` part.
pub(super) fn describe(
    repo: &Repo,
    files: &JobFiles,
    trail: &Trail,
    first: &[RepoPath],
    receipt: &mut Receipt,
) -> Result<()> {
    let short = |commit: &String| format!("{commit:.12}");
    receipt.base = trail.base.as_ref().map(short);
    let Some((base, commit)) = trail.base.as_ref().zip(trail.commit.as_ref()) else { return Ok(()) };
    (receipt.branch, receipt.commit) = (trail.branch.clone(), Some(short(commit)));
    let changes = repo.changes(repo.oid(base)?, repo.oid(commit)?)?;
    receipt.changed_files = changes.iter().map(|change| change.path.to_string()).collect();
    receipt.diffstat = Some(write_diff(repo, &changes, first, &files.part(Part::Diff))?.to_string());
    Ok(())
}
