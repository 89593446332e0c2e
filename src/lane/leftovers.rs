//! Saving what a person left in an idle lane, before the lane is reused or deleted.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use super::contents::Contents;
use super::gather::Outside;
use super::inventory::{Difference, Inventory};
use super::slot::{Record, Slot, Stage};
use super::survey::Context;
use super::{byproduct, files};
use crate::contract::{Reason, RepoPath, Warning, WarningCode};

/// Returns the lane's contents if they are fit for reuse, and warnings that say what was saved where.
pub fn save(slot: &Slot, record: &Record, provided: &HashSet<RepoPath>) -> Result<(Option<Contents>, Vec<Warning>)> {
    if record.stage == Stage::Busy || files::is_empty(&record.path) {
        return Ok((None, Vec::new()));
    }
    let folder = slot.saved_folder(record.shows.as_ref().map_or(&record.job, |(job, _)| job));
    let mut saved = Saved::default();
    let contents = match saved.with_git(slot, record, provided, &folder) {
        Ok(contents) => Some(contents),
        Err(error) => {
            tracing::warn!("the lane {} is damaged: {error:#}", record.path.display());
            saved.without_git(slot, record, provided, &folder)?;
            None
        }
    };
    let on_branch = saved.branch.map(|branch| format!("Edits left in the lane are saved on the branch {branch}"));
    let in_folder = (!saved.moved.is_empty())
        .then(|| format!("Files left in the lane were moved to {}: {}", folder.display(), Reason::list(&saved.moved)));
    let details = on_branch.into_iter().chain(in_folder);
    Ok((contents, details.map(|detail| Warning::new(WarningCode::LaneEditsSaved, detail)).collect()))
}

#[derive(Default)]
struct Saved {
    branch: Option<String>,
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
        let mut contents = Contents::load(&slot.contents_file())?;
        ensure!(contents.path == record.path, "the inventory is another lane's");
        let repo = contents.top.repo()?;
        let (job, commit) = record.shows.clone().context("the lane has no record")?;
        let (head, is_on_branch) = contents.top.read_head().unwrap_or((commit, false));
        contents.repair(commit)?;

        let outside = contents.gather(Context { provided, scope: None }, folder)?;
        contents.move_out(&outside.foreign, folder)?;
        let Outside { ignored, oversized, garbled, repositories, submodule_edits, foreign } = outside;
        self.moved = [ignored, oversized, garbled, repositories, submodule_edits, foreign].concat();

        // Deletions alone are damage, and leave nothing to keep.
        let tree = repo.tree_of(contents.top.shown)?;
        let tip = if repo.changes(head, tree)?.iter().any(|change| change.new.is_some()) {
            Some(repo.commit(tree, &[head], &format!("Save the edits left in the lane of job {job}\n"))?)
        } else {
            Some(head).filter(|head| *head != commit && !is_on_branch)
        };
        self.branch = tip.map(|tip| repo.publish_branch(&format!("grok/saved-{job}"), tip, None)).transpose()?;
        Ok(contents)
    }

    /// Moves out whatever is not known to be the bridge's. With no inventory either, that is all but the caches.
    fn without_git(&mut self, slot: &Slot, record: &Record, provided: &HashSet<RepoPath>, folder: &Path) -> Result<()> {
        let inventory =
            Contents::load(&slot.contents_file()).map_or_else(|_| Inventory::default(), |old| old.inventory);
        for (path, difference) in inventory.differences(&record.path)? {
            let file = path.under(&record.path);
            let is_ours = provided.contains(&path)
                || path.name() == b".git" && !files::is_folder(&file)
                || byproduct::is_bytecode(&file)
                || byproduct::of_folder(&file).is_some_and(|kind| kind != byproduct::Byproduct::Doubtful);
            if matches!(difference, Difference::Added | Difference::Changed) && !is_ours {
                files::move_out(&record.path, &path, folder)?;
                self.moved.push(path);
            }
        }
        Ok(())
    }
}
