//! The three ways to make a lane's files and its tree agree again: take the changes in, put them back, or accept
//! them as the output of the set-up commands.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::left_out::{Exclusion, LeftOut};
use super::links;
use super::status::Found::{
    Bytecode, Created, Deleted, Doubtful, Edited, Folder, Foreign, Ignored, Intact, LostOutput, Oversized, Pointer,
    Repository, Scratch, SetupOutput,
};
use super::status::{LaneStatus, SortRules};
use super::working_copy::{Tracked, WorkingCopy};
use crate::contract::{RepoPath, Written};
use crate::fs;

impl WorkingCopy {
    /// Takes every change to source into the shown tree, and moves what cannot go there to `keep_in`.
    /// Afterwards the source on the disk is exactly that tree.
    pub fn take_in(&mut self, rules: SortRules, keep_in: &Path) -> Result<LeftOut> {
        let bystanders = self.take_out_bystanders(rules, keep_in)?;
        let mut status = LaneStatus::take(self, rules)?;
        status.find_ignored(self, rules)?;
        status.find_renamed(self)?;
        // A file or link in the place of a submodule, or of a folder above one, counts as an edit to it.
        let (in_submodules, mut sources): (Vec<_>, Vec<_>) =
            status.paths(&[Edited, Created]).partition(|path| self.concerns_submodule(path));
        let (lost, deleted): (Vec<_>, Vec<_>) =
            status.paths(&[Deleted]).partition(|path| self.concerns_submodule(path));

        let mut left_out = LeftOut { foreign: status.paths(&[Foreign]).cloned().collect(), ..LeftOut::default() };
        left_out.add(Exclusion::NotSource, status.paths(&[Ignored, Doubtful, SetupOutput]).cloned());
        left_out.add(Exclusion::Oversized, status.paths(&[Oversized]).cloned());
        left_out.add(Exclusion::NestedRepository, status.paths(&[Repository]).cloned());
        self.move_out(left_out.moved.values().flatten(), keep_in)?;
        left_out.add(Exclusion::Bystander, bystanders);
        self.remove(status.paths(&[Scratch, Bytecode, Pointer]))?;
        left_out.add(Exclusion::SubmoduleEdit, self.undo_submodule_edits(&in_submodules, &lost, keep_in)?);

        if !sources.is_empty() || !deleted.is_empty() {
            let leaks = self.take_out_leaks(&sources, rules.scope.is_some(), keep_in)?;
            sources.retain(|path| !leaks.contains(path));
            sources.iter().try_for_each(|path| fs::freshen(&path.under(&self.path)))?;
            let garbled = self.restore_unmeant(&sources, &deleted, keep_in)?;
            sources.retain(|path| !garbled.contains(path));
            let undone = status.paths(&[Edited]).filter(|path| garbled.contains(path) || leaks.contains(path));
            self.rewrite(&undone.collect::<Vec<_>>())?;
            self.stage(&sources, &deleted)?;
            left_out.add(Exclusion::NotSource, self.match_tree(&sources, keep_in)?);
            left_out.add(Exclusion::Garbled, garbled);
            left_out.add(Exclusion::Secret, leaks);
        }
        self.settle(&status)?;
        Ok(left_out)
    }

    /// Undoes what a test run did, and returns the tracked and the requested files that it wrote.
    pub fn put_back(&mut self, rules: SortRules) -> Result<Vec<Written>> {
        let mut status = LaneStatus::take(self, rules)?;
        let is_named = |path: &&RepoPath| rules.scope.is_some_and(|scope| scope.names(path));
        if status.paths(&[Created]).any(|path| is_named(&path)) {
            status.find_ignored(self, rules)?;
        }
        self.remove(status.paths(&[Created, Ignored, Oversized, Repository, Foreign, Scratch, Doubtful, Pointer]))?;
        let altered = self.rewrite(&status.paths(&[Edited, Deleted]).collect::<Vec<_>>())?;
        self.settle(&status)?;
        self.reset_own_repos()?;
        let created =
            status.paths(&[Created]).filter(is_named).map(|path| Written { path: path.clone(), tracked: false });
        Ok(altered.into_iter().map(|path| Written { path, tracked: true }).chain(created).collect())
    }

    /// Removes all that earlier set-up commands made, so that the next ones start clean. A tool does not always notice
    /// that its output is stale, and the next commands may be other ones.
    pub fn remove_setup_output(&mut self, provided: &HashSet<RepoPath>) -> Result<()> {
        let (mut tracked, mut removed) = (Tracked::default(), Vec::new());
        for path in self.stat_cache.paths() {
            let is_provided = || provided.iter().any(|root| root.is_within(&path) || path.is_within(root));
            if tracked.entry(self, &path)?.is_none()
                && !self.is_pointer(&path)
                && fs::exists(&self.path, &path)
                && !is_provided()
            {
                fs::remove(&path.under(&self.path))?;
                removed.push(path);
            }
        }
        self.note(&removed);
        self.needs_setup = false;
        Ok(())
    }

    /// Accepts what the set-up commands made as part of the lane. Their edits to tracked files are undone, or the
    /// worker would be blamed for them.
    pub fn adopt(&mut self, rules: SortRules) -> Result<()> {
        let status = LaneStatus::take(self, rules)?;
        self.rewrite(&status.paths(&[Edited, Deleted]).collect::<Vec<_>>())?;
        self.drop_bytecode(status.paths(&[Edited]))?;
        self.note(status.all());
        for folder in status.paths(&[Repository, Foreign, Scratch, Doubtful]) {
            let walk = WalkDir::new(folder.under(&self.path)).follow_root_links(false).into_iter().flatten();
            let inside =
                walk.filter_map(|entry| Some(RepoPath::from_relative(entry.path().strip_prefix(&self.path).ok()?)));
            self.note(&inside.collect::<Vec<_>>());
        }
        self.reset_own_repos()
    }

    pub fn move_out<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>, to: &Path) -> Result<()> {
        paths.into_iter().try_for_each(|path| fs::move_out(&self.path, path, to))
    }

    fn remove<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
        paths
            .into_iter()
            .filter(|path| fs::exists(&self.path, path))
            .try_for_each(|path| fs::remove(&path.under(&self.path)))
    }

    /// Takes these changes into the shown tree. A link into the lane is recorded as one into the checkout.
    fn stage(&mut self, written: &[&RepoPath], deleted: &[&RepoPath]) -> Result<()> {
        let (mut tracked, mut present, mut absent) = (Tracked::default(), Vec::new(), deleted.to_vec());
        for path in written {
            let was_link = tracked.entry(self, path)?.is_some_and(|entry| entry.is_symlink());
            if !was_link || !tracked.is_identical(self, path)? {
                present.push(*path);
                // Git does not look at a path that it assumes to be unchanged, so its entry is made anew.
                absent.extend(was_link.then_some(*path));
            }
        }
        links::point_at_checkout(&self.relocation(), &present)?;
        self.top.stage(&present, &absent)?;
        self.point_links_at_lane(written.iter().copied())
    }

    /// Writes tracked files afresh, and returns those that this changed.
    fn rewrite(&self, paths: &[&RepoPath]) -> Result<Vec<RepoPath>> {
        let mut tracked = Tracked::default();
        let before = paths.iter().map(|path| tracked.fingerprint(self, path)).collect::<Result<Vec<_>>>()?;
        self.remove(paths.iter().copied())?;
        for path in paths {
            self.recreate_submodule(&self.locate(path).0)?;
        }
        self.for_each_worktree(paths.iter().copied(), |_, worktree, paths| worktree.rewrite(paths))?;
        self.point_links_at_lane(paths.iter().copied())?;
        let mut changed = Vec::new();
        for (path, before) in paths.iter().zip(before) {
            if tracked.fingerprint(self, path)? != before {
                changed.push((*path).clone());
            }
        }
        Ok(changed)
    }

    /// Keeps the edited files in `keep_in`, restores the submodules, and returns what really differed.
    fn undo_submodule_edits(&self, written: &[&RepoPath], lost: &[&RepoPath], keep_in: &Path) -> Result<Vec<RepoPath>> {
        let (mut tracked, mut edits, mut to_rewrite) = (Tracked::default(), Vec::new(), lost.to_vec());
        for path in written {
            if !tracked.is_identical(self, path)? {
                edits.push((*path).clone());
            }
            if tracked.entry(self, path)?.is_some_and(|entry| !entry.is_tree() && !entry.is_submodule()) {
                to_rewrite.push(path);
            }
        }
        let before = edits.iter().map(|path| tracked.fingerprint(self, path)).collect::<Result<Vec<_>>>()?;
        self.move_out(&edits, keep_in)?;
        self.rewrite(&to_rewrite)?;
        let mut differing: Vec<_> = lost.iter().copied().cloned().collect();
        for (path, before) in edits.into_iter().zip(before) {
            // A filter makes a file differ from its blob without any edit.
            if before.is_none() || tracked.fingerprint(self, &path)? != before {
                differing.push(path);
            }
        }
        Ok(differing)
    }

    /// Rewrites the staged files that a filter changed on their way in, so that the tests see what was committed.
    /// Moves out and returns those whose names git refused.
    fn match_tree(&self, staged: &[&RepoPath], keep_in: &Path) -> Result<Vec<RepoPath>> {
        let (mut tracked, mut filtered, mut refused) = (Tracked::default(), Vec::new(), Vec::new());
        for path in staged {
            if tracked.entry(self, path)?.is_none() {
                refused.push((*path).clone());
            } else if !tracked.is_identical(self, path)? {
                filtered.push(*path);
            }
        }
        self.rewrite(&filtered)?;
        self.move_out(&refused, keep_in)?;
        Ok(refused)
    }

    /// Removes stale bytecode and empty folders, and brings the stat cache up to date.
    fn settle(&mut self, status: &LaneStatus) -> Result<()> {
        self.needs_setup |= status.paths(&[SetupOutput, LostOutput]).next().is_some();
        self.drop_bytecode(status.paths(&[Edited, Deleted, Created, Ignored]))?;

        // Git records no empty folder, so the tests must not see one.
        let emptied = status.paths(&[Deleted]).flat_map(fs::folders_above).chain(status.paths(&[Folder]).cloned());
        for folder in BTreeSet::from_iter(emptied).iter().rev() {
            if !self.is_submodule(folder) && fs::exists(&self.path, folder) {
                // It fails if the folder holds anything.
                let _ = std::fs::remove_dir(folder.under(&self.path));
            }
        }
        self.write_pointers()?;
        let noted = [Edited, Deleted, Created, Ignored, Bytecode, SetupOutput, LostOutput, Folder, Intact];
        self.note(status.paths(&noted));
        Ok(())
    }
}
