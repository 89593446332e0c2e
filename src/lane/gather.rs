//! The three ways to make a lane's files and its tree agree again: take the changes in, put them back, or accept
//! them as the output of the set-up commands.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::contents::{Contents, Tracked};
use super::survey::Found::{
    Bytecode, Created, Deleted, Doubtful, Edited, Folder, Foreign, Ignored, Intact, LostOutput, Oversized, Pointer,
    Repository, Scratch, SetupOutput,
};
use super::survey::{Context, Survey};
use super::{encoding, files};
use crate::contract::{RepoPath, Written};

/// What a tree cannot hold.
#[derive(Default)]
pub struct Outside {
    // All but the last have been moved out.
    pub ignored: Vec<RepoPath>,
    pub oversized: Vec<RepoPath>,
    /// Edits that lost bytes which are not UTF-8. The files are as they were before.
    pub garbled: Vec<RepoPath>,
    /// Files that held a secret. They too are as they were before.
    pub leaks: Vec<RepoPath>,
    pub repositories: Vec<RepoPath>,
    pub submodule_edits: Vec<RepoPath>,
    /// Still in the lane, as provisioning may yet claim them.
    pub foreign: Vec<RepoPath>,
}

impl Contents {
    /// Takes every change to source into the shown tree, and moves what cannot go there to `keep_in`.
    /// Afterwards the files hold nothing that the tree does not.
    pub fn gather(&mut self, context: Context, keep_in: &Path) -> Result<Outside> {
        let mut survey = Survey::take(self, context)?;
        survey.find_ignored(self, context)?;
        // A file or link in the place of a submodule, or of a folder above one, counts as an edit to it.
        let (in_submodules, mut sources): (Vec<_>, Vec<_>) =
            survey.paths(&[Edited, Created]).partition(|path| self.concerns_submodule(path));
        let (lost, deleted): (Vec<_>, Vec<_>) =
            survey.paths(&[Deleted]).partition(|path| self.concerns_submodule(path));

        let mut outside = Outside {
            ignored: survey.paths(&[Ignored, Doubtful, SetupOutput]).cloned().collect(),
            oversized: survey.paths(&[Oversized]).cloned().collect(),
            garbled: Vec::new(),
            leaks: self.take_out_leaks(&sources, context.scope.is_some(), keep_in)?,
            repositories: survey.paths(&[Repository]).cloned().collect(),
            submodule_edits: Vec::new(),
            foreign: survey.paths(&[Foreign]).cloned().collect(),
        };
        self.move_out(outside.ignored.iter().chain(&outside.oversized).chain(&outside.repositories), keep_in)?;
        self.remove(survey.paths(&[Scratch, Bytecode, Pointer]))?;
        outside.submodule_edits = self.undo_submodule_edits(&in_submodules, &lost, keep_in)?;

        if !sources.is_empty() || !deleted.is_empty() {
            sources.retain(|path| !outside.leaks.contains(path));
            sources.iter().try_for_each(|path| files::freshen(&path.under(&self.path)))?;
            outside.garbled = self.restore_lost_bytes(&sources, &deleted)?;
            self.move_out(&outside.garbled, keep_in)?;
            let edited =
                survey.paths(&[Edited]).filter(|path| outside.garbled.contains(path) || outside.leaks.contains(path));
            self.rewrite(&edited.collect::<Vec<_>>())?;
            sources.retain(|path| !outside.garbled.contains(path));
            self.top.stage(&sources, &deleted)?;
            let refused = self.match_tree(&sources)?;
            self.move_out(&refused, keep_in)?;
            outside.ignored.extend(refused);
        }
        self.settle(&survey)?;
        Ok(outside)
    }

    /// Undoes what a test run did, and returns the tracked and the requested files that it wrote.
    pub fn put_back(&mut self, context: Context) -> Result<Vec<Written>> {
        let mut survey = Survey::take(self, context)?;
        let is_named = |path: &&RepoPath| context.scope.is_some_and(|scope| scope.names(path));
        if survey.paths(&[Created]).any(|path| is_named(&path)) {
            survey.find_ignored(self, context)?;
        }
        self.remove(survey.paths(&[Created, Ignored, Oversized, Repository, Foreign, Scratch, Doubtful, Pointer]))?;
        let altered = self.rewrite(&survey.paths(&[Edited, Deleted]).collect::<Vec<_>>())?;
        self.settle(&survey)?;
        let created =
            survey.paths(&[Created]).filter(is_named).map(|path| Written { path: path.clone(), tracked: false });
        Ok(altered.into_iter().map(|path| Written { path, tracked: true }).chain(created).collect())
    }

    /// Removes all that earlier set-up commands made. A tool cannot be trusted to notice what is stale or missing in
    /// its own output, and other commands may not make it at all.
    pub fn remove_setup_output(&mut self, provided: &HashSet<RepoPath>) -> Result<()> {
        let (mut tracked, mut removed) = (Tracked::default(), Vec::new());
        for path in self.inventory.paths() {
            let is_provided = || provided.iter().any(|root| root.is_within(&path) || path.is_within(root));
            if tracked.entry(self, &path)?.is_none()
                && !self.is_pointer(&path)
                && files::exists(&self.path, &path)
                && !is_provided()
            {
                files::remove(&path.under(&self.path))?;
                removed.push(path);
            }
        }
        self.note(&removed);
        self.needs_setup = false;
        Ok(())
    }

    /// Accepts what the set-up commands made as part of the lane. Their edits to tracked files are undone, or the
    /// worker would be blamed for them.
    pub fn adopt(&mut self, context: Context) -> Result<()> {
        let survey = Survey::take(self, context)?;
        self.rewrite(&survey.paths(&[Edited, Deleted]).collect::<Vec<_>>())?;
        self.drop_bytecode(survey.paths(&[Edited]))?;
        self.note(survey.all());
        for folder in survey.paths(&[Repository, Foreign, Scratch, Doubtful]) {
            let walk = WalkDir::new(folder.under(&self.path)).follow_root_links(false).into_iter().flatten();
            let inside =
                walk.filter_map(|entry| Some(RepoPath::from_relative(entry.path().strip_prefix(&self.path).ok()?)));
            self.note(&inside.collect::<Vec<_>>());
        }
        Ok(())
    }

    pub fn move_out<'a>(&mut self, paths: impl IntoIterator<Item = &'a RepoPath>, to: &Path) -> Result<()> {
        for path in paths {
            files::move_out(&self.path, path, to)?;
        }
        Ok(())
    }

    fn remove<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
        paths
            .into_iter()
            .filter(|path| files::exists(&self.path, path))
            .try_for_each(|path| files::remove(&path.under(&self.path)))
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
        let mut changed = Vec::new();
        for (path, before) in paths.iter().zip(before) {
            if tracked.fingerprint(self, path)? != before {
                changed.push((*path).clone());
            }
        }
        Ok(changed)
    }

    /// Keeps the edited files in `keep_in`, restores the submodules, and returns what really differed.
    fn undo_submodule_edits(
        &mut self,
        written: &[&RepoPath],
        lost: &[&RepoPath],
        keep_in: &Path,
    ) -> Result<Vec<RepoPath>> {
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

    /// Puts back the bytes that an edit turned into U+FFFD, and returns the files in which that cannot be done.
    fn restore_lost_bytes(&self, written: &[&RepoPath], deleted: &[&RepoPath]) -> Result<Vec<RepoPath>> {
        let (mut tracked, mut garbled) = (Tracked::default(), Vec::new());
        for path in written {
            let file = path.under(&self.path);
            let Some(edited) = encoding::read_if_suspect(&file) else { continue };
            let is_tracked = tracked.entry(self, path)?.is_some_and(|entry| !entry.is_tree());
            // A new file may be a deleted one under another name.
            let is_alike = |other: &&RepoPath| other.to_path().extension() == file.extension();
            let origins = if is_tracked { vec![*path] } else { deleted.iter().copied().filter(is_alike).collect() };
            let before = origins.iter().map(|origin| self.top.read_shown(origin)).collect::<Result<Vec<_>>>()?;
            match encoding::restore(&before.join(&b'\n'), &edited) {
                Some(restored) => std::fs::write(&file, restored)?,
                None => garbled.push((*path).clone()),
            }
        }
        Ok(garbled)
    }

    /// Rewrites the staged files that a filter changed on their way in, so that the tests see what was committed.
    /// Returns those whose names git refused.
    fn match_tree(&self, staged: &[&RepoPath]) -> Result<Vec<RepoPath>> {
        let (mut tracked, mut filtered, mut refused) = (Tracked::default(), Vec::new(), Vec::new());
        for path in staged {
            if tracked.entry(self, path)?.is_none() {
                refused.push((*path).clone());
            } else if !tracked.is_identical(self, path)? {
                filtered.push(*path);
            }
        }
        self.rewrite(&filtered)?;
        Ok(refused)
    }

    /// Clears up after the files themselves are right, and brings the inventory up to date.
    fn settle(&mut self, survey: &Survey) -> Result<()> {
        self.needs_setup |= survey.paths(&[SetupOutput, LostOutput]).next().is_some();
        self.drop_bytecode(survey.paths(&[Edited, Deleted, Created, Ignored]))?;

        // Git records no empty folder, so the tests must not see one.
        let emptied = survey.paths(&[Deleted]).flat_map(files::folders_above).chain(survey.paths(&[Folder]).cloned());
        for folder in BTreeSet::from_iter(emptied).iter().rev() {
            if !self.is_submodule(folder) && files::exists(&self.path, folder) {
                // It fails if the folder holds anything.
                let _ = std::fs::remove_dir(folder.under(&self.path));
            }
        }
        self.write_pointers()?;
        let noted = [Edited, Deleted, Created, Ignored, Bytecode, SetupOutput, LostOutput, Folder, Intact];
        self.note(survey.paths(&noted));
        Ok(())
    }
}
