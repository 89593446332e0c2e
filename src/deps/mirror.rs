//! A private copy, in the lane, of an ignored file or folder of the checkout. Bringing it up to date costs one listing
//! of each side, and copies only what differs.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::provider::{AuditFindings, SealedFolder, Situation};
use super::seal::Seal;
use super::site::Site;
use super::tracked::TrackedFiles;
use crate::fs::{self as files, Clock, EntryKind, TreeState, at};

/// A larger file is a program, and not a script that names the checkout.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct CopyRules {
    /// Whether a name in a folder is a cache that tools write as they run. It is neither copied nor watched.
    pub is_cache: fn(&Path, &str) -> bool,
    /// Whether a file is a script or settings, in whose copy the checkout's path must become the lane's.
    pub is_rewritten: fn(&Path) -> bool,
    /// Whether a line of such a file is copied.
    pub keeps_line: fn(&str) -> bool,
}

impl CopyRules {
    pub const PLAIN: Self = Self { is_cache: |_, _| false, is_rewritten: |_| false, keeps_line: |_| true };
}

impl Default for CopyRules {
    fn default() -> Self {
        Self::PLAIN
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Mirror {
    /// The same path below the checkout and the lane.
    pub root: String,
    /// The checkout's side, when it was copied.
    source: Seal,
    /// The lane's side, just after copying.
    copied: Seal,
    /// The lane's side, if the bridge has changed it since.
    amended: Option<Seal>,
    /// Whether the set-up changed it, so that restoring it undoes that work.
    pub is_set_up: bool,
    /// It holds something of the current job's, so the next one must restore it.
    is_for_one_job: bool,
    #[serde(skip)]
    rules: CopyRules,
}

impl Mirror {
    /// Makes `mirrors` the ones for `roots`. The copies of those that go are removed, unless git now tracks the path.
    pub fn choose(
        site: &Site,
        tree: &TrackedFiles,
        mirrors: &mut Vec<Self>,
        roots: Vec<String>,
        rules: CopyRules,
    ) -> Result<()> {
        let mut old: HashMap<_, _> = mirrors.drain(..).map(|it| (it.root.clone(), it)).collect();
        let kept_or_new =
            |root: String| Self { rules, ..old.remove(&root).unwrap_or(Self { root, ..Self::default() }) };
        mirrors.extend(roots.into_iter().filter(|root| !tree.is_included(root)).map(kept_or_new));
        for mirror in old.values() {
            if !tree.has(&mirror.root) && !tree.is_included(&mirror.root) {
                site.remove(&mirror.root)?;
            }
            [mirror.source, mirror.copied].into_iter().chain(mirror.amended).try_for_each(|seal| seal.discard(site))?;
        }
        Ok(())
    }

    /// Leaves out the paths that the checkout tracks. The lane lacks those because a job has deleted them.
    pub fn ignored_in_checkout(site: &Site, mirrors: &[Self], mut roots: Vec<String>) -> Result<Vec<String>> {
        let known: HashSet<_> = mirrors.iter().map(|mirror| &mirror.root).collect();
        if roots.iter().any(|root| !known.contains(root)) {
            let theirs = TrackedFiles::of_checkout(site, |_| false)?;
            roots.retain(|root| !theirs.has_file(root));
        }
        Ok(roots)
    }

    pub fn as_folders(mirrors: &mut [Self]) -> Vec<&mut dyn SealedFolder> {
        mirrors.iter_mut().map(|mirror| mirror as _).collect()
    }

    /// Restores the mirrors that a job has altered, and returns their paths.
    pub fn put_back(site: &Site, mirrors: &mut [Self], findings: &mut AuditFindings) -> Result<Vec<String>> {
        let mut altered = Vec::new();
        for mirror in mirrors {
            let Some((sealed, now)) = mirror.drift(site) else { continue };
            if sealed.changes_to(&now).any(|change| !mirror.matches_checkout(site, &change.path)) {
                findings.undid_setup |= mirror.restore(site)?;
                altered.push(mirror.root.clone());
            }
        }
        Ok(altered)
    }

    pub fn path(&self, site: &Site) -> PathBuf {
        site.lane.join(&self.root)
    }

    /// Makes the copy equal to the checkout's. Returns whether that undid the work of the set-up.
    pub fn restore(&mut self, site: &Site) -> Result<bool> {
        self.synchronize(site, &self.scan_source(site), &self.scan(site))
    }

    /// Accepts what the bridge has written into the copy for this job alone.
    pub fn seal_for_one_job(&mut self, site: &Site) -> Result<()> {
        self.is_for_one_job |= self.amend(site)?;
        Ok(())
    }

    /// The states at the seal and now, if they differ.
    pub fn drift(&self, site: &Site) -> Option<(TreeState, TreeState)> {
        let now = self.scan(site);
        (!self.sealed().is_of(&now)).then(|| (self.sealed().state(site), now))
    }

    /// Whether an entry is what copying it from the checkout would give.
    pub fn matches_checkout(&self, site: &Site, entry: &Path) -> bool {
        let (source, copy) = (at(&site.checkout.join(&self.root), entry), at(&self.path(site), entry));
        match fs::read_link(&copy) {
            Ok(target) => link_target(site, &source).is_ok_and(|expected| expected == target),
            Err(_) => fs::read(&copy)
                .is_ok_and(|bytes| self.relocated(site, &source).or_else(|| fs::read(&source).ok()) == Some(bytes)),
        }
    }

    fn sealed(&self) -> Seal {
        self.amended.unwrap_or(self.copied)
    }

    fn amend(&mut self, site: &Site) -> Result<bool> {
        let now = self.scan(site);
        if self.sealed().is_of(&now) {
            return Ok(false);
        }
        self.amended.get_or_insert_default().set(site, &now)?;
        Ok(true)
    }

    fn scan(&self, site: &Site) -> TreeState {
        TreeState::scan(&self.path(site), Clock::Changed, self.rules.is_cache)
    }

    fn scan_source(&self, site: &Site) -> TreeState {
        TreeState::scan(&site.checkout.join(&self.root), Clock::Modified, self.rules.is_cache)
    }

    fn synchronize(&mut self, site: &Site, source: &TreeState, copy: &TreeState) -> Result<bool> {
        let to = self.path(site);
        if files::leaves(&site.lane, &to) {
            return Ok(false);
        }
        let (old_source, old_copy) = (self.source.state(site), self.copied.state(site));
        let is_current = |path: &Path| match (source.get(path), copy.get(path)) {
            (Some(original), Some(copied)) if copied.kind == EntryKind::Folder => original.kind == EntryKind::Folder,
            (Some(original), Some(copied)) => {
                old_source.get(path) == Some(original) && old_copy.get(path) == Some(copied)
            }
            _ => false,
        };
        copy.entries().filter(|(path, _)| !is_current(path)).try_for_each(|(path, _)| files::remove(&at(&to, path)))?;
        let absent = source.entries().filter(|(path, _)| !is_current(path)).map(|(path, entry)| (path, entry.kind));
        self.fill(site, absent.collect()).with_context(|| format!("could not copy {} into the lane", self.root))?;

        let copied = self.scan(site);
        self.amended.take().map_or(Ok(()), |seal| seal.discard(site))?;
        self.source.set(site, source)?;
        self.copied.set(site, &copied)?;
        self.is_for_one_job = false;
        Ok(std::mem::take(&mut self.is_set_up))
    }

    fn fill(&self, site: &Site, entries: Vec<(PathBuf, EntryKind)>) -> io::Result<()> {
        let (from, to) = (site.checkout.join(&self.root), self.path(site));
        if let Some(parent) = to.parent().filter(|_| !entries.is_empty()) {
            fs::create_dir_all(parent)?;
        }
        let (folders, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(_, kind)| *kind == EntryKind::Folder);
        folders.iter().try_for_each(|(folder, _)| fs::create_dir(at(&to, folder)))?;
        let results =
            files::in_parallel(&others, |(path, kind)| self.copy_entry(site, &at(&from, path), &at(&to, path), *kind));
        // The user may be installing right now. The next job sees what has vanished as a change.
        results
            .into_iter()
            .filter(|result| !result.as_ref().is_err_and(|it| it.kind() == ErrorKind::NotFound))
            .collect()
    }

    fn copy_entry(&self, site: &Site, from: &Path, to: &Path, kind: EntryKind) -> io::Result<()> {
        if kind == EntryKind::Link {
            return files::link(&link_target(site, from)?, to);
        }
        let Some(script) = self.relocated(site, from) else { return files::copy(from, to) };
        fs::write(to, script)?;
        fs::set_permissions(to, fs::metadata(from)?.permissions())
    }

    /// The lane's version of a file, if that is not a plain copy.
    fn relocated(&self, site: &Site, file: &Path) -> Option<Vec<u8>> {
        let is_script = (self.rules.is_rewritten)(file) && fs::metadata(file).ok()?.len() <= MAX_SCRIPT_BYTES;
        let text = is_script.then(|| fs::read_to_string(file).ok().filter(|text| !text.contains('\0')))??;
        let kept: String = text.split_inclusive('\n').filter(|line| (self.rules.keeps_line)(line)).collect();
        let relocated = site.relocation().command(&kept, &std::env::home_dir().unwrap_or_default());
        Some(relocated).filter(|relocated| *relocated != text).map(String::into_bytes)
    }
}

impl SealedFolder for Mirror {
    fn in_tree(&self) -> Option<&str> {
        Some(&self.root)
    }

    fn source(&self) -> u64 {
        self.source.0
    }

    fn refresh(&mut self, at: &Situation) -> Result<bool> {
        let (source, copy) = (self.scan_source(at.site), self.scan(at.site));
        if self.source.is_of(&source) && self.sealed().is_of(&copy) && !self.is_for_one_job {
            return Ok(false);
        }
        self.synchronize(at.site, &source, &copy)
    }

    fn reset(&mut self, at: &Situation) -> Result<()> {
        if self.amended.is_some() { self.restore(at.site) } else { self.refresh(at) }.map(drop)
    }

    fn seal(&mut self, site: &Site) -> Result<bool> {
        let has_changed = self.amend(site)?;
        self.is_set_up |= has_changed;
        Ok(has_changed)
    }
}

/// Where the copy of a link points: into the lane if the link points into the checkout, else where the link does.
fn link_target(site: &Site, link: &Path) -> io::Result<PathBuf> {
    let target = fs::read_link(link)?;
    let resolved = files::normalize(&link.with_file_name(&target));
    if target.is_relative() && resolved.starts_with(&site.checkout) {
        return Ok(target);
    }
    Ok(site.relocation().path(&resolved).unwrap_or(resolved))
}
