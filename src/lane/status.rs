//! Sorting what differs in a lane: source, caches, ignored files, and the rest.

use std::collections::HashSet;

use anyhow::Result;

use super::renames::renamed_among;
use super::working_copy::{Tracked, WorkingCopy};
use crate::contract::{PathPattern, RepoPath, Scope, limits};
use crate::ecosystem::{self, Byproduct, bytecode};
use crate::fs::{self, Difference};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// A tracked file that was written to.
    Edited,
    Deleted,
    /// An untracked file that is not known as a byproduct.
    Created,
    /// A created file or repository that git ignores and the task did not ask for.
    Ignored,
    /// A nested repository.
    Repository,
    /// See [`Byproduct::Foreign`].
    Foreign,
    /// See [`Byproduct::Scratch`]; also sockets and pipes.
    Scratch,
    /// See [`Byproduct::Doubtful`].
    Doubtful,
    /// A created file that is too large to commit unasked.
    Oversized,
    Bytecode,
    /// A file that the set-up commands made, and that has been written to since.
    SetupOutput,
    /// A file or folder that the set-up commands made, and that is gone.
    LostOutput,
    /// A folder that came or went.
    Folder,
    /// The `.git` of the lane or of a submodule.
    Pointer,
    /// Nothing happened to it.
    Intact,
}

/// Each path that differs from the stat cache, and what it is.
pub struct LaneStatus(Vec<(RepoPath, Found)>);

/// What sorting needs to know besides the files.
#[derive(Clone, Copy)]
pub struct SortRules<'a> {
    /// What provisioning looks after by itself.
    pub provided: &'a HashSet<RepoPath>,
    pub scope: Option<&'a Scope>,
}

impl SortRules<'_> {
    fn patterns(&self) -> impl Iterator<Item = &PathPattern> {
        self.scope.into_iter().flat_map(|scope| scope.expected.iter().chain(&scope.allowed))
    }

    /// The task's entries that name `path` or something in it. For `src/cache`: `src/cache/a`, but not `src/`.
    pub fn aimed_at<'a>(&'a self, path: &'a RepoPath) -> impl Iterator<Item = &'a PathPattern> {
        self.patterns().filter(|pattern| pattern.literal.is_within(path))
    }
}

impl LaneStatus {
    /// Ignored files count as created until [`Self::find_ignored`] is called, which costs a run of git.
    pub fn take(copy: &WorkingCopy, rules: SortRules) -> Result<Self> {
        let mut sorter = Sorter { copy, rules, tracked: Tracked::default(), found: Vec::new() };
        for (path, difference) in copy.stat_cache.differences(&copy.path)? {
            sorter.sort(path, difference)?;
        }
        Ok(Self(sorter.found))
    }

    pub fn paths(&self, kinds: &[Found]) -> impl Iterator<Item = &RepoPath> + Clone {
        self.0.iter().filter(|(_, found)| kinds.contains(found)).map(|(path, _)| path)
    }

    pub fn all(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.iter().map(|(path, _)| path)
    }

    pub fn find_ignored(&mut self, copy: &WorkingCopy, rules: SortRules) -> Result<()> {
        let mut ignored = ignored_among(copy, self.paths(&[Found::Created, Found::Repository]))?;
        let ignored_output = ignored_among(copy, self.paths(&[Found::Doubtful]))?;
        // A task that names `dist/`, which git ignores, wants the files in it. One that names `src/` does not want an
        // ignored `src/debug.log`. So an entry overrides the ignore rules only if it is ignored itself.
        let patterns: Vec<_> =
            rules.patterns().filter(|entry| ignored.iter().any(|path| entry.matches(path))).collect();
        let entries = patterns.iter().map(|pattern| &pattern.literal).filter(|literal| !literal.is_top());
        let ignored_entries = ignored_among(copy, entries)?;
        for pattern in patterns.iter().filter(|pattern| ignored_entries.contains(&pattern.literal)) {
            ignored.retain(|path| !pattern.matches(path));
        }
        for (path, found) in &mut self.0 {
            if matches!(found, Found::Created | Found::Repository) && ignored.contains(path) {
                *found = Found::Ignored;
            } else if ignored_output.contains(path) {
                *found = Found::Scratch;
            }
        }
        Ok(())
    }

    /// Counts a tracked file under a new name as created, whatever would keep a new file out.
    pub fn find_renamed(&mut self, copy: &WorkingCopy) -> Result<()> {
        let list = |kinds: &[Found]| self.paths(kinds).collect::<Vec<_>>();
        let left_out = list(&[Found::Ignored, Found::Oversized, Found::Scratch]);
        let renamed = renamed_among(copy, &left_out, &list(&[Found::Created]), &list(&[Found::Deleted]))?;
        self.0.iter_mut().filter(|(path, _)| renamed.contains(path)).for_each(|(_, found)| *found = Found::Created);
        Ok(())
    }
}

fn ignored_among<'a>(copy: &WorkingCopy, paths: impl Iterator<Item = &'a RepoPath>) -> Result<HashSet<RepoPath>> {
    let mut ignored = HashSet::new();
    copy.for_each_worktree(paths, |at, worktree, paths| {
        ignored.extend(worktree.ignored(paths)?.iter().map(|path| at.join(path)));
        Ok(())
    })?;
    Ok(ignored)
}

struct Sorter<'a> {
    copy: &'a WorkingCopy,
    rules: SortRules<'a>,
    tracked: Tracked,
    found: Vec<(RepoPath, Found)>,
}

impl Sorter<'_> {
    fn sort(&mut self, path: RepoPath, difference: Difference) -> Result<()> {
        let is_tracked = self.tracked.entry(self.copy, &path)?.is_some();
        let found = match difference {
            Difference::Unsure if !is_tracked || self.tracked.is_identical(self.copy, &path)? => Found::Intact,
            _ if self.copy.is_pointer(&path) => Found::Pointer,
            Difference::Added => return self.sort_new(path, None),
            Difference::RemovedFolder if is_tracked || path.name() == bytecode::FOLDER.as_bytes() => Found::Folder,
            Difference::RemovedFile if is_tracked => Found::Deleted,
            _ if is_tracked => return self.sort_new(path, None),
            _ if self.rules.provided.contains(&path) => Found::Intact,
            Difference::RemovedFile if bytecode::is_file(&path.to_path()) => Found::Intact,
            _ if bytecode::is_file(&path.to_path()) => Found::Bytecode,
            Difference::Changed if self.rules.aimed_at(&path).next().is_some() => Found::Created,
            Difference::Changed => Found::SetupOutput,
            _ => Found::LostOutput,
        };
        self.found.push((path, found));
        Ok(())
    }

    /// Sorts something that is on the disk. `around` is set inside a tool's folder from which the task asks for files.
    fn sort_new(&mut self, path: RepoPath, around: Option<(&RepoPath, Byproduct)>) -> Result<()> {
        let file = path.under(&self.copy.path);
        let metadata = file.symlink_metadata()?;
        let kind = metadata.file_type();
        let entry = self.tracked.entry(self.copy, &path)?;
        let is_tracked = entry.is_some_and(|entry| (entry.is_tree() || entry.is_submodule()) == kind.is_dir());
        let is_requested = |within| self.rules.aimed_at(within).any(|pattern| pattern.matches(&path));
        let found = match () {
            () if !is_tracked && self.rules.provided.contains(&path) => return Ok(()),
            () if !is_tracked && (path.name() == b".git" || is_repository(&file)) => Found::Repository,
            () if kind.is_dir() => return self.sort_folder(path, is_tracked, around),
            () if !kind.is_file() && !kind.is_symlink() => {
                self.found.extend(is_tracked.then(|| (path.clone(), Found::Deleted)));
                Found::Scratch
            }
            () if is_tracked => Found::Edited,
            () if is_requested(around.map_or(&path, |(folder, _)| folder)) => Found::Created,
            () if bytecode::is_file(&file) => Found::Bytecode,
            () if matches!(around, Some((_, Byproduct::Doubtful))) => Found::Doubtful,
            () if around.is_some() || ecosystem::file_byproduct(&file).is_some() => Found::Scratch,
            // Some tools write a lock file unasked, even where the project keeps none.
            () if self.rules.scope.is_some_and(|scope| ecosystem::is_stray_lock(scope, &path)) => Found::Scratch,
            () if metadata.len() > limits::NEW_FILE_BYTES => Found::Oversized,
            () => Found::Created,
        };
        self.found.push((path, found));
        Ok(())
    }

    fn sort_folder(&mut self, path: RepoPath, is_tracked: bool, outer: Option<(&RepoPath, Byproduct)>) -> Result<()> {
        let folder = path.under(&self.copy.path);
        fs::unlock(&folder);
        let byproduct = ecosystem::folder_byproduct(&folder).filter(|_| !is_tracked);
        if let Some(byproduct) = byproduct.filter(|_| self.rules.aimed_at(&path).next().is_none()) {
            match byproduct {
                Byproduct::Cache => {}
                Byproduct::Scratch => self.found.push((path, Found::Scratch)),
                Byproduct::Doubtful => self.found.push((path, Found::Doubtful)),
                Byproduct::Foreign => self.found.push((path, Found::Foreign)),
            }
            return Ok(());
        }
        self.found.push((path.clone(), Found::Folder));
        let mut names = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
        names.sort();
        let around = outer.or(byproduct.map(|kind| (&path, kind)));
        names.iter().try_for_each(|name| self.sort_new(path.join(name.as_encoded_bytes()), around))
    }
}

fn is_repository(path: &std::path::Path) -> bool {
    fs::is_folder(path) && path.join(".git").symlink_metadata().is_ok()
}
