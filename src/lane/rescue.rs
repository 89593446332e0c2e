//! Saving what a person left in an idle lane, before the lane is reused or deleted.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context as _, Result};

use super::own_repo::has_own_objects;
use super::slot::{LaneRecord, LaneStage, Slot};
use super::status::SortRules;
use super::working_copy::WorkingCopy;
use super::{linked, rebuild};
use crate::contract::{Reason, RepoPath, Warning, WarningCode};
use crate::ecosystem::{self, Byproduct, bytecode};
use crate::fs::{self, Difference, TreeState};
use crate::git::{Oid, Repo};

/// Returns the lane's working copy if it is fit for reuse, and warnings that say what was saved where.
pub fn save(
    slot: &Slot,
    record: &LaneRecord,
    provided: &HashSet<RepoPath>,
) -> Result<(Option<WorkingCopy>, Vec<Warning>)> {
    if record.stage == LaneStage::Busy || fs::is_empty(&record.path) {
        return Ok((None, Vec::new()));
    }
    let folder = slot.saved_folder(record.shown_job());
    let mut saved = Rescue::default();
    let copy = match saved.with_git(slot, record, provided, &folder) {
        Ok(copy) => Some(copy),
        Err(error) => {
            tracing::warn!("the lane {} is damaged: {error:#}", record.path.display());
            saved.without_git(slot, record, provided, &folder)?;
            None
        }
    };
    let on_branch = (!saved.branches.is_empty())
        .then(|| format!("Edits left in the lane are saved on the branch {}", Reason::list(&saved.branches)));
    let in_folder = (!saved.moved.is_empty())
        .then(|| format!("Files left in the lane were moved to {}: {}", folder.display(), Reason::list(&saved.moved)));
    let details = on_branch.into_iter().chain(in_folder);
    Ok((copy, details.map(|detail| Warning::new(WarningCode::LaneEditsSaved, detail)).collect()))
}

#[derive(Default)]
struct Rescue {
    branches: BTreeSet<String>,
    moved: Vec<RepoPath>,
}

impl Rescue {
    fn with_git(
        &mut self,
        slot: &Slot,
        record: &LaneRecord,
        provided: &HashSet<RepoPath>,
        folder: &Path,
    ) -> Result<WorkingCopy> {
        let mut copy = rebuild::load_or_rebuild(slot, record, provided)?;
        let repo = copy.top.repo()?;
        let commit = record.shown_commit().context("the lane has no record")?;
        let name = format!("grok/saved-{}", record.shown_job());
        // After a job that died, the own repositories hold what its worker did, and are not to be opened.
        let (is_idle, own_repo) = (record.stage == LaneStage::Idle, copy.top.own_repo());
        for submodule in copy.worktrees().skip(1).filter(|_| is_idle) {
            self.publish(&submodule.repo()?, &name, submodule.own_repo().export_commits(submodule.shown)?)?;
        }
        let mut tips = if is_idle { own_repo.export_commits(commit)? } else { Vec::new() };
        let head = match linked::head(record) {
            Some((head, is_on_branch)) => {
                tips.extend(Some(head).filter(|head| *head != commit && !is_on_branch));
                head
            }
            None => is_idle.then(|| own_repo.head()).flatten().unwrap_or(commit),
        };
        let published = self.publish(&repo, &name, tips)?;
        copy.repair()?;

        let left_out = copy.take_in(SortRules { provided, scope: None }, folder)?;
        copy.move_out(&left_out.foreign, folder)?;
        self.moved = left_out.moved.into_values().flatten().chain(left_out.foreign).collect();

        // If files were only deleted, the lane was damaged rather than edited, and there is nothing to keep.
        let tree = repo.tree_of(copy.top.shown)?;
        if repo.changes(head, tree)?.iter().any(|change| change.new.is_some()) {
            let message = format!("Save the edits left in the lane of job {}\n", record.shown_job());
            let name = published.get(&head).unwrap_or(&name);
            self.branches.insert(repo.publish_branch(name, repo.commit(tree, &[head], &message)?, Some(head))?);
        }
        Ok(copy)
    }

    /// Gives each of these commits a branch, unless another of them holds it.
    fn publish(&mut self, repo: &Repo, name: &str, tips: Vec<Oid>) -> Result<HashMap<Oid, String>> {
        let mut published = HashMap::new();
        for tip in &tips {
            let holds = |other: &Oid| repo.raw().graph_descendant_of(*other, *tip).unwrap_or_default();
            if !published.contains_key(tip) && !tips.iter().any(holds) {
                published.insert(*tip, repo.publish_branch(name, *tip, None)?);
            }
        }
        self.branches.extend(published.values().cloned());
        Ok(published)
    }

    /// For a lane whose repository is gone or broken: moves out whatever is not known to be the bridge's.
    fn without_git(
        &mut self,
        slot: &Slot,
        record: &LaneRecord,
        provided: &HashSet<RepoPath>,
        folder: &Path,
    ) -> Result<()> {
        for entry in std::fs::read_dir(slot.git_folder()).into_iter().flatten().flatten() {
            if record.stage == LaneStage::Idle && has_own_objects(&entry.path()) {
                // The folder itself stays, since the job's right to write it is tied to it.
                for part in fs::names(&entry.path()) {
                    fs::move_out(&entry.path(), &RepoPath::new(part), &folder.join(entry.file_name()))?;
                }
                let name = RepoPath::new(entry.file_name().as_encoded_bytes());
                self.moved.push(name);
            }
        }
        let stat_cache = WorkingCopy::load(slot, record).map(|copy| copy.stat_cache).unwrap_or_else(|| {
            let mut stat_cache = TreeState::default();
            rebuild::note_untouched(&mut stat_cache, slot, record, provided);
            stat_cache
        });
        for (path, difference) in stat_cache.differences(&record.path)? {
            let file = path.under(&record.path);
            let is_ours = provided.contains(&path)
                || path.name() == b".git" && !fs::is_folder(&file)
                || bytecode::is_file(&file)
                || ecosystem::folder_byproduct(&file).is_some_and(|kind| kind != Byproduct::Doubtful);
            if matches!(difference, Difference::Added | Difference::Changed) && !is_ours {
                fs::move_out(&record.path, &path, folder)?;
                self.moved.push(path);
            }
        }
        Ok(())
    }
}
