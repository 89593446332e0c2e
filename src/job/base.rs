//! Where a write job starts: the checkout as it was at submission, a named commit, or the branch that it resumes.

use anyhow::{Context, Result};

use super::context::Run;
use super::handover::acknowledge;
use super::history::{History, InheritedBranch};
use super::{Trail, branch};
use crate::checkout::Base;
use crate::contract::JobId;
use crate::git::{Oid, Pin, Repo};
use crate::process::Meanwhile;

/// The base of a job that starts a new branch, which is worked out in the background. A job that continues a branch has
/// none.
pub(super) struct NewBase {
    pending: Option<Meanwhile<Result<Base>>>,
    fixed: Option<Base>,
}

impl NewBase {
    /// Starts to work out the base on another thread. Once the base is known, the submitter may return.
    pub fn start(run: &Run) -> Result<Self> {
        if run.store.thread(&run.spec.thread)?.iter().any(|job| job.branch.is_some()) {
            acknowledge(&run.spec.id);
            return Ok(Self { pending: None, fixed: None });
        }
        let (id, named) = (run.spec.id.clone(), run.spec.base);
        let (checkout, scratch) = (run.spec.repository()?.clone(), run.files.folder.clone());
        let pending = run.cancel.meanwhile(move || {
            let base = match named {
                Some(commit) => Base::at(commit),
                None => crate::checkout::snapshot(&checkout, &scratch)?,
            };
            // Nothing else holds a snapshot while the job waits in the queue.
            checkout.repo()?.pin(Pin::Job(&id), base.commit)?;
            acknowledge(&id);
            Ok(base)
        });
        Ok(Self { pending: Some(pending), fixed: None })
    }

    pub fn wait(&mut self) -> Result<Option<Base>> {
        if let Some(pending) = self.pending.take() {
            self.fixed = Some(pending.wait()??);
        }
        Ok(self.fixed.clone())
    }
}

/// Returns the base and the commit that the worker starts on, and records both in the job's trail.
pub(super) fn starting_point(run: &Run, repo: &Repo, base: Option<Base>, history: &History) -> Result<(Base, Oid)> {
    let Some(InheritedBranch {
        trail: Trail { base: Some(old_base), base_warnings, branch: Some(branch), commit: Some(commit), incomplete, .. },
        founder,
    }) = history.work.clone()
    else {
        let base = base.context("the resumed job's branch is missing from the store")?;
        run.record(|trail| (trail.base, trail.base_warnings) = (Some(base.commit), base.warnings.clone()))?;
        let commit = base.commit;
        return Ok((base, commit));
    };
    // The worker starts from the branch's tip, so that commits which a person has added since are kept.
    let tip = repo.branch_tip(&branch).or(Some(commit).filter(|commit| repo.has_commit(*commit)));
    let tip = tip.with_context(|| format!("the branch {branch} and its commit are gone; start a new job"))?;
    let is_untouched = tip == commit;
    let base = if is_untouched { old_base } else { moved_base(repo, tip, old_base, &founder)? };
    run.record(|trail| {
        (trail.base, trail.base_warnings, trail.branch) = (Some(base), base_warnings.clone(), Some(branch));
        // If a person has added to the branch, we take it that they have finished what the worker left undone.
        trail.incomplete = if is_untouched { incomplete } else { Vec::new() };
        trail.commit = Some(tip);
    })?;
    branch::publish(&run.store, &run.spec, repo, &mut run.trail(), tip)?;
    Ok((Base { warnings: base_warnings, ..Base::at(base) }, tip))
}

/// The base of a branch that a person may have rebased, or merged their own branch into. What they brought in is not
/// the job's change: it would be out of scope, and a repair round would undo it.
fn moved_base(repo: &Repo, tip: Oid, old_base: Oid, founder: &JobId) -> Result<Oid> {
    let raw = repo.raw();
    let mut walk = raw.revwalk()?;
    walk.push(tip)?;
    walk.simplify_first_parent()?;
    // After a rebase, git may have collected the old base.
    let _ = walk.hide(old_base);
    let newest_first = walk.map(|id| raw.find_commit(id?)).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = newest_first.iter().rposition(|commit| branch::is_made_by(commit, founder)) else {
        return Ok(old_base);
    };
    let (first_own, later) = (&newest_first[first], &newest_first[..first]);
    let fork = first_own.parent_id(0).unwrap_or(old_base);
    let follows = |commit: Oid, ancestor: Oid| raw.graph_descendant_of(commit, ancestor).unwrap_or_default();
    let mut merged = later.iter().filter_map(|commit| commit.parent_id(1).ok());
    Ok(merged
        .find(|side| follows(*side, fork) && *side != first_own.id() && !follows(*side, first_own.id()))
        .unwrap_or(fork))
}
