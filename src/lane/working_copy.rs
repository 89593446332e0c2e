//! A lane's files: the trees that it shows, its submodules, and the stat cache that goes with them.
//!
//! Between steps a lane holds exactly the files of those trees, what was provided for it or made by its set-up
//! commands, and caches.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::links;
use super::slot::{LaneRecord, Slot};
use super::worktree::Worktree;
use crate::contract::RepoPath;
use crate::fs::{self, Difference, Relocation, TreeState};
use crate::git::{Checkout, Entry, Hex, Oid, Pin, TreeReader};

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkingCopy {
    pub path: PathBuf,
    slot: Slot,
    name: String,
    checkout: Checkout,
    pub top: Worktree,
    /// By their paths from the top of the lane, however deeply they nest.
    submodules: BTreeMap<RepoPath, Submodule>,
    /// What the files looked like when they were last known to be right.
    pub stat_cache: TreeState,
    /// Someone has changed or deleted what the set-up commands made.
    pub needs_setup: bool,
    /// What has appeared during this turn that is not the worker's.
    pub bystanders: Vec<RepoPath>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Submodule {
    #[serde(with = "As::<Hex>")]
    commit: Oid,
    /// `None` while the checkout has nothing to fill it from.
    worktree: Option<Worktree>,
}

impl WorkingCopy {
    /// A lane that is known to hold nothing.
    pub fn new(slot: &Slot, record: &LaneRecord) -> Result<Self> {
        let LaneRecord { checkout, path, name, .. } = record.clone();
        let top = Worktree::new(&checkout, slot, &path, &RepoPath::default())?;
        let (submodules, stat_cache, bystanders) = Default::default();
        Ok(Self {
            path,
            slot: slot.clone(),
            name,
            checkout,
            top,
            submodules,
            stat_cache,
            needs_setup: false,
            bystanders,
        })
    }

    /// `None` unless this version saved it, for these very paths.
    pub fn load(slot: &Slot, record: &LaneRecord) -> Option<Self> {
        let saved = fs::record::load::<Option<Self>>(&slot.working_copy_file())?;
        ((&saved.path, &saved.slot, &saved.checkout) == (&record.path, slot, &record.checkout)).then_some(saved)
    }

    pub fn save(&self) -> Result<()> {
        fs::record::save(&self.slot.working_copy_file(), &Some(self))
    }

    pub fn relocation(&self) -> Relocation {
        Relocation { checkout: self.checkout.top.clone(), lane: self.path.clone() }
    }

    /// Makes those of `paths` that are links into the checkout lead into the lane. The index must have them already.
    pub fn point_links_at_lane<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
        let moved = links::point_at_lane(&self.relocation(), paths)?;
        // Otherwise `git status` in the lane would call them modified.
        self.for_each_worktree(moved, |_, worktree, links| worktree.assume_unchanged(links))
    }

    /// Takes the files on the disk to come from `commit` and its submodules, and returns the paths that should exist.
    pub fn assume_shown(&mut self, commit: Oid, old_index: &Path) -> Result<Vec<RepoPath>> {
        let mut pending = vec![(RepoPath::default(), self.top.assume_shown(commit, Some(old_index))?)];
        let mut paths = Vec::new();
        while let Some((owner, rows)) = pending.pop() {
            for row in rows {
                let (at, commit) = (owner.join(&row.path), row.entry.id);
                if !row.entry.is_submodule() {
                    paths.push(at);
                    continue;
                }
                let is_filled = at.join(".git").under(&self.path).is_file();
                let source = self.source_of(&at).filter(|source| is_filled && has_commit(source, commit));
                let mut worktree = source.map(|it| Worktree::new(&it, &self.slot, &self.path, &at)).transpose()?;
                if let Some(worktree) = &mut worktree {
                    pending.push((at.clone(), worktree.assume_shown(commit, None)?));
                }
                self.note([&at]);
                self.submodules.insert(at, Submodule { commit, worktree });
            }
        }
        Ok(paths)
    }

    /// Moves the lane's `HEAD`, and keeps the commit from being collected while the lane shows it.
    pub fn set_head(&mut self, commit: Oid) -> Result<()> {
        self.top.repo()?.pin(Pin::Lane(&self.name), commit)?;
        self.top.head = Some(commit);
        self.reset_own_repos()
    }

    pub fn reset_own_repos(&self) -> Result<()> {
        self.worktrees().try_for_each(Worktree::reset_own_repo)
    }

    /// Leaves `HEAD` detached, so that a person's `git push` in the lane cannot move a branch of the same name.
    pub fn leave_to_people(&mut self, head: Oid) -> Result<()> {
        self.top.branch = None;
        self.top.own_repo().copy_refs(None)?;
        self.set_head(head)?;
        self.top.own_repo().allow_locking(head)
    }

    /// The lane's own worktree, then those of its submodules.
    pub fn worktrees(&self) -> impl Iterator<Item = &Worktree> {
        std::iter::once(&self.top).chain(self.submodules.values().filter_map(|module| module.worktree.as_ref()))
    }

    pub fn worktree(&self, at: &RepoPath) -> Option<&Worktree> {
        if at.is_top() { Some(&self.top) } else { self.submodules.get(at)?.worktree.as_ref() }
    }

    pub fn is_submodule(&self, path: &RepoPath) -> bool {
        self.submodules.contains_key(path)
    }

    /// Whether `path` is the `.git` of the lane or of a submodule.
    pub fn is_pointer(&self, path: &RepoPath) -> bool {
        path.name() == b".git" && self.worktree(&path.parent()).is_some()
    }

    /// The innermost submodule that holds `path`, or the top, and the path from there.
    pub fn locate(&self, path: &RepoPath) -> (RepoPath, RepoPath) {
        let owner = fs::folders_above(path).into_iter().rfind(|folder| self.is_submodule(folder));
        let owner = owner.unwrap_or_default();
        let inner = path.relative_to(&owner).unwrap_or_default();
        (owner, inner)
    }

    /// Calls `action` for each worktree that holds some of `paths`, with its place and their paths from there.
    pub fn for_each_worktree<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        mut action: impl FnMut(&RepoPath, &Worktree, &[&RepoPath]) -> Result<()>,
    ) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (owner, inner) in paths.into_iter().map(|path| self.locate(path)) {
            groups.entry(owner).or_default().push(inner);
        }
        for (at, paths) in &groups {
            if let Some(worktree) = self.worktree(at) {
                action(at, worktree, &paths.iter().collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    pub fn note<'a>(&mut self, paths: impl IntoIterator<Item = &'a RepoPath>) {
        self.stat_cache.note(&self.path, paths);
    }

    pub fn repair(&self) -> Result<()> {
        self.worktrees().try_for_each(Worktree::repair)
    }

    /// Whether `path` lies in a submodule, or stands where one should be.
    pub fn concerns_submodule(&self, path: &RepoPath) -> bool {
        self.submodules.keys().any(|at| path.is_within(at) || at.is_within(path))
    }

    /// Brings back the folder of a submodule that someone has deleted.
    pub fn recreate_submodule(&self, at: &RepoPath) -> Result<()> {
        if !at.is_top() && fs::obstacle(&self.path, &at.join(".git")).is_none() {
            std::fs::create_dir_all(at.under(&self.path))?;
        }
        Ok(())
    }

    /// Writes the missing `.git` files, by which other programs find the repositories.
    pub fn write_pointers(&mut self) -> Result<()> {
        let sparse_top = self.top.is_sparse();
        let wanted = self.submodules.iter().filter(|(_, module)| module.worktree.is_some() || !sparse_top);
        let places: Vec<_> = wanted.map(|(at, _)| at.clone()).chain([RepoPath::default()]).collect();
        for at in places {
            let pointer = at.join(".git");
            if pointer.under(&self.path).symlink_metadata().is_err() && fs::obstacle(&self.path, &pointer).is_none() {
                self.recreate_submodule(&at)?;
                self.worktree(&at).map_or(Ok(()), |worktree| worktree.own_repo().write_pointer(!at.is_top()))?;
                self.note([&pointer]);
            }
        }
        Ok(())
    }

    /// Shows `target` as the user's sparse patterns would. Returns the submodules that could not be filled.
    pub fn check_out(&mut self, target: Oid) -> Result<Vec<RepoPath>> {
        self.switch(&RepoPath::default(), target, true)?;
        self.fill_submodules()
    }

    /// Shows `target`, with every file in which it differs from what is shown now.
    pub fn show(&mut self, target: Oid) -> Result<()> {
        if self.switch(&RepoPath::default(), target, false)? {
            self.fill_submodules()?;
        }
        Ok(())
    }

    /// Returns whether a submodule changed.
    fn switch(&mut self, at: &RepoPath, target: Oid, obey_patterns: bool) -> Result<bool> {
        let worktree = self.worktree(at).context("the submodule is not filled")?;
        let obey_patterns = obey_patterns && worktree.is_sparse();
        let changes = worktree.changes_to(target)?;
        let paths: Vec<_> = changes.iter().map(|change| at.join(&change.path)).collect();
        let mut has_submodule = false;
        for (change, path) in changes.iter().zip(&paths) {
            has_submodule |= self.follow_submodule(path, change.new)?;
        }

        let worktree = match self.submodules.get_mut(at).and_then(|module| module.worktree.as_mut()) {
            Some(submodule) => submodule,
            None => &mut self.top,
        };
        if changes.is_empty() && !obey_patterns {
            worktree.shown = target;
            return Ok(false);
        }
        worktree.switch(target, &changes, obey_patterns)?;
        let links = changes.iter().zip(&paths).filter(|(change, _)| change.new.is_some_and(Entry::is_symlink));
        self.point_links_at_lane(links.map(|(_, path)| path))?;
        self.drop_bytecode(&paths)?;
        self.note(&paths);
        if obey_patterns {
            // The patterns also take away the files that an earlier job wrote outside them.
            let differences = self.stat_cache.differences(&self.path)?;
            self.note(differences.iter().filter(|(_, how)| *how == Difference::RemovedFile).map(|(path, _)| path));
        }
        Ok(has_submodule)
    }

    /// Keeps the list of submodules true as `path` becomes `new`. Returns whether it was or becomes one.
    fn follow_submodule(&mut self, path: &RepoPath, new: Option<Entry>) -> Result<bool> {
        if let Some(Entry { id: commit, .. }) = new.filter(|entry| entry.is_submodule()) {
            self.submodules.entry(path.clone()).or_insert(Submodule { commit, worktree: None }).commit = commit;
        } else if self.is_submodule(path) {
            self.submodules.retain(|inner, _| !inner.is_within(path));
            fs::remove(&path.under(&self.path))?;
            self.note([path]);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Fills each submodule from the checkout's copy of it, with no network. Returns those whose commit it lacks.
    fn fill_submodules(&mut self) -> Result<Vec<RepoPath>> {
        let (mut unfilled, mut done) = (Vec::new(), BTreeSet::new());
        // Filling one may reveal more.
        while let Some((at, module)) = self.submodules.iter().find(|(at, _)| !done.contains(*at)) {
            let (at, commit) = (at.clone(), module.commit);
            let is_current = module.worktree.as_ref().is_some_and(|worktree| worktree.shown == commit);
            if !is_current && !self.fill(&at, commit)? {
                unfilled.push(at.clone());
            }
            done.insert(at);
        }
        Ok(unfilled)
    }

    /// Returns false if the checkout has the submodule but not this commit of it.
    fn fill(&mut self, at: &RepoPath, commit: Oid) -> Result<bool> {
        let source = self.source_of(at);
        let is_lacking = source.as_ref().is_some_and(|source| !has_commit(source, commit));
        let Some(source) = source.filter(|_| !is_lacking && fs::is_folder(&at.under(&self.path))) else {
            // Empty it, or the tests would run against the files of the commit that it showed before.
            if self.worktree(at).is_some() {
                self.follow_submodule(at, None)?;
                self.submodules.insert(at.clone(), Submodule { commit, worktree: None });
                self.write_pointers()?;
            }
            return Ok(!is_lacking);
        };
        if self.worktree(at).is_none() {
            let worktree = Worktree::new(&source, &self.slot, &self.path, at)?;
            self.submodules.insert(at.clone(), Submodule { commit, worktree: Some(worktree) });
            self.write_pointers()?;
        }
        self.switch(at, commit, true)?;
        if let Some(worktree) = self.submodules.get_mut(at).and_then(|module| module.worktree.as_mut()) {
            worktree.head = Some(commit);
            worktree.follow_refs()?;
        }
        Ok(true)
    }

    /// The checkout's copy of a submodule, if it has been initialised.
    fn source_of(&self, at: &RepoPath) -> Option<Checkout> {
        let original = at.under(&self.checkout.top);
        original.join(".git").exists().then(|| Checkout::discover(&original).ok()).flatten()
    }

    /// Removes the bytecode of these files, which could otherwise run in the place of the edited source.
    pub fn drop_bytecode<'a>(&mut self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
        let mut modules = BTreeMap::<_, HashSet<_>>::new();
        for (cache, stem) in paths.into_iter().filter_map(crate::ecosystem::bytecode::place_of) {
            modules.entry(cache).or_default().insert(stem);
        }
        let mut tracked = Tracked::default();
        for (cache, stems) in modules {
            let folder = cache.under(&self.path);
            if !fs::is_folder(&folder) || fs::obstacle(&self.path, &cache).is_some() {
                continue;
            }
            let mut stale = Vec::new();
            for entry in std::fs::read_dir(&folder)? {
                let file = cache.join(entry?.file_name().as_encoded_bytes());
                let is_stale = file.file_name().split('.').next().is_some_and(|stem| stems.contains(stem));
                if is_stale && tracked.entry(self, &file)?.is_none() {
                    fs::remove(&file.under(&self.path))?;
                    stale.push(file);
                }
            }
            // Some languages take an empty folder for a package, so a deleted package could still be imported.
            fs::prune(&self.path, &cache);
            self.note(stale.iter().chain([&cache]));
        }
        Ok(())
    }
}

fn has_commit(source: &Checkout, commit: Oid) -> bool {
    source.repo().is_ok_and(|repo| repo.has_commit(commit))
}

/// Looks paths up in the trees that a lane shows, through its submodules. It is valid until those change.
#[derive(Default)]
pub struct Tracked(BTreeMap<RepoPath, TreeReader>);

impl Tracked {
    pub fn entry(&mut self, copy: &WorkingCopy, path: &RepoPath) -> Result<Option<Entry>> {
        let (owner, inner) = copy.locate(path);
        self.reader(copy, owner)?.map_or(Ok(None), |reader| reader.entry(&inner))
    }

    /// The file as it is on the disk, in the terms of its repository.
    pub fn fingerprint(&mut self, copy: &WorkingCopy, path: &RepoPath) -> Result<Option<Entry>> {
        if fs::obstacle(&copy.path, path).is_some() {
            return Ok(None);
        }
        let reader = self.reader(copy, copy.locate(path).0)?;
        let found = reader.and_then(|reader| reader.repo().fingerprint(&path.under(&copy.path)));
        Ok(if found.is_some_and(Entry::is_symlink) { self.moved_link(copy, path)?.or(found) } else { found })
    }

    /// The tree's entry for a link that differs from it only by leading into the lane.
    fn moved_link(&mut self, copy: &WorkingCopy, path: &RepoPath) -> Result<Option<Entry>> {
        let entry = self.entry(copy, path)?.filter(|entry| entry.is_symlink());
        let (Some(entry), Some(reader)) = (entry, self.reader(copy, copy.locate(path).0)?) else { return Ok(None) };
        let target = copy.relocation().path(&reader.repo().blob(entry.id)?.content().to_path_lossy());
        Ok((target == path.under(&copy.path).read_link().ok()).then_some(entry))
    }

    /// Whether the file has the very bytes and mode that the tree records.
    pub fn is_identical(&mut self, copy: &WorkingCopy, path: &RepoPath) -> Result<bool> {
        let entry = self.entry(copy, path)?;
        Ok(entry.is_some() && entry == self.fingerprint(copy, path)?)
    }

    fn reader(&mut self, copy: &WorkingCopy, at: RepoPath) -> Result<Option<&mut TreeReader>> {
        let Some(worktree) = copy.worktree(&at) else { return Ok(None) };
        if !self.0.contains_key(&at) {
            self.0.insert(at.clone(), TreeReader::new(worktree.repo()?, worktree.shown)?);
        }
        Ok(self.0.get_mut(&at))
    }
}
