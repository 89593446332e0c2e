//! Saving what a person left in an idle lane, before the lane is reused or deleted.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context as _, Result};

use super::contents::Contents;
use super::gather::Outside;
use super::own_repo::has_own_objects;
use super::slot::{Record, Slot, Stage};
use super::survey::Context;
use super::{files, linked, rebuild};
use crate::contract::{Reason, RepoPath, Warning, WarningCode};
use crate::ecosystem::{self, Byproduct, bytecode};
use crate::fs::{Difference, TreeState};
use crate::git::{Oid, Repo};

/// Returns the lane's contents if they are fit for reuse, and warnings that say what was saved where.
pub fn save(slot: &Slot, record: &Record, provided: &HashSet<RepoPath>) -> Result<(Option<Contents>, Vec<Warning>)> {
    if record.stage == Stage::Busy || files::is_empty(&record.path) {
        return Ok((None, Vec::new()));
    }
    let folder = slot.saved_folder(record.shown_job());
    let mut saved = Saved::default();
    let contents = match saved.with_git(slot, record, provided, &folder) {
        Ok(contents) => Some(contents),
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
    Ok((contents, details.map(|detail| Warning::new(WarningCode::LaneEditsSaved, detail)).collect()))
}

#[derive(Default)]
struct Saved {
    branches: BTreeSet<String>,
    moved: Vec<RepoPath>,
}

impl Saved {
    fn with_git(
        &mut self,
        slot: &Slot,
        record: &Record,
        provided: &HashSet<RepoPath>,
        folder: &Path,
    ) -> Result<Contents> {
        let mut contents = rebuild::load_or_rebuild(slot, record, provided)?;
        let repo = contents.top.repo()?;
        let commit = record.shown_commit().context("the lane has no record")?;
        let name = format!("grok/saved-{}", record.shown_job());
        for submodule in contents.worktrees().skip(1) {
            self.publish(&submodule.repo()?, &name, submodule.own_repo().export_commits(submodule.shown)?)?;
        }
        let own_repo = contents.top.own_repo();
        let mut tips = own_repo.export_commits(commit)?;
        let head = match linked::head(record) {
            Some((head, is_on_branch)) => {
                tips.extend(Some(head).filter(|head| *head != commit && !is_on_branch));
                head
            }
            None => own_repo.head().unwrap_or(commit),
        };
        // At once, since the repair forgets them.
        let published = self.publish(&repo, &name, tips)?;
        contents.repair(commit)?;

        let outside = contents.gather(Context { provided, scope: None }, folder)?;
        contents.move_out(&outside.foreign, folder)?;
        let Outside { ignored, oversized, garbled, leaks, repositories, submodule_edits, foreign } = outside;
        self.moved = [ignored, oversized, garbled, leaks, repositories, submodule_edits, foreign].concat();

        // Deletions alone are damage, and leave nothing to keep.
        let tree = repo.tree_of(contents.top.shown)?;
        if repo.changes(head, tree)?.iter().any(|change| change.new.is_some()) {
            let message = format!("Save the edits left in the lane of job {}\n", record.shown_job());
            let name = published.get(&head).unwrap_or(&name);
            self.branches.insert(repo.publish_branch(name, repo.commit(tree, &[head], &message)?, Some(head))?);
        }
        Ok(contents)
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

    /// Moves out whatever is not known to be the bridge's.
    fn without_git(&mut self, slot: &Slot, record: &Record, provided: &HashSet<RepoPath>, folder: &Path) -> Result<()> {
        for entry in std::fs::read_dir(slot.git_folder()).into_iter().flatten().flatten() {
            if has_own_objects(&entry.path()) {
                let name = RepoPath::new(entry.file_name().as_encoded_bytes());
                files::move_out(&slot.git_folder(), &name, folder)?;
                self.moved.push(name);
            }
        }
        let inventory = Contents::load(slot, record).map(|contents| contents.inventory).unwrap_or_else(|| {
            let mut inventory = TreeState::default();
            rebuild::note_untouched(&mut inventory, slot, record, provided);
            inventory
        });
        for (path, difference) in inventory.differences(&record.path)? {
            let file = path.under(&record.path);
            let is_ours = provided.contains(&path)
                || path.name() == b".git" && !files::is_folder(&file)
                || bytecode::is_file(&file)
                || ecosystem::folder_byproduct(&file).is_some_and(|kind| kind != Byproduct::Doubtful);
            if matches!(difference, Difference::Added | Difference::Changed) && !is_ours {
                files::move_out(&record.path, &path, folder)?;
                self.moved.push(path);
            }
        }
        Ok(())
    }
}
