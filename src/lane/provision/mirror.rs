//! A private copy, in the lane, of an ignored file or folder of the checkout.
//!
//! A mirror is *sealed* when the lane is ready for a job: after copying, and after the set-up commands. Whatever differs
//! from the seal later was done by a job. Restoring costs one listing of each side, and copies only what differs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::inventory::{Inventory, Kind, Scan, Side, at};
use super::tree::Tree;
use super::{Site, files, record};

/// pnpm's shims are a few hundred bytes; anything much larger in `.bin` is a program.
const MAX_SHIM_BYTES: u64 = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Mirror {
    /// The same path below the checkout and the lane.
    pub root: String,
    /// A digest of the checkout's side, as it was copied.
    pub source: u64,
    sealed: u64,
    /// Whether the set-up commands changed the copy, so that restoring it undoes their work.
    pub is_set_up: bool,
}

/// The full listings, which are read only when a digest differs.
#[derive(Default, Serialize, Deserialize)]
struct Listings {
    source: Inventory,
    copied: Inventory,
    set_up: Option<Inventory>,
}

impl Mirror {
    /// Makes `mirrors` the ones for `roots`. The copies of those that go are removed, unless the lane has the path now.
    pub fn choose(site: &Site, tree: &Tree, mirrors: &mut Vec<Self>, roots: Vec<String>) -> Result<()> {
        let mut old: HashMap<_, _> = mirrors.drain(..).map(|it| (it.root.clone(), it)).collect();
        mirrors.extend(roots.into_iter().map(|root| old.remove(&root).unwrap_or(Self { root, ..Self::default() })));
        for mirror in old.values() {
            if !tree.has(&mirror.root) && !files::leaves(&site.lane, &mirror.path(site)) {
                files::remove(&mirror.path(site))?;
            }
            files::remove(&site.records.join(mirror.listings_name()))?;
        }
        Ok(())
    }

    pub fn path(&self, site: &Site) -> PathBuf {
        site.lane.join(&self.root)
    }

    /// Restores the copy if either side has changed, and says whether that undid the set-up commands' work.
    pub fn refresh(&mut self, site: &Site) -> Result<bool> {
        let (source, copy) = self.scan_both(site);
        if source.digest() == self.source && copy.digest() == self.sealed {
            return Ok(false);
        }
        self.synchronize(site, source, copy)
    }

    /// Makes the copy equal to the checkout's, and says whether that undid the set-up commands' work.
    pub fn restore(&mut self, site: &Site) -> Result<bool> {
        let (source, copy) = self.scan_both(site);
        self.synchronize(site, source, copy)
    }

    /// Accepts what the set-up commands did.
    pub fn seal(&mut self, site: &Site) -> Result<()> {
        let copy = Scan::of(&self.path(site), Side::Lane);
        if copy.digest() == self.sealed {
            return Ok(());
        }
        (self.sealed, self.is_set_up) = (copy.digest(), true);
        let listings = Listings { set_up: Some(copy.sorted()), ..record::load(site, &self.listings_name()) };
        record::save(site, &self.listings_name(), &listings)
    }

    /// The listings at the seal and now, if they differ.
    pub fn drift(&self, site: &Site) -> Option<(Inventory, Inventory)> {
        let now = Some(Scan::of(&self.path(site), Side::Lane)).filter(|now| now.digest() != self.sealed)?;
        let listings: Listings = record::load(site, &self.listings_name());
        Some((listings.set_up.unwrap_or(listings.copied), now.sorted()))
    }

    /// Whether an entry is what copying it from the checkout would give.
    pub fn matches_checkout(&self, site: &Site, entry: &OsStr) -> bool {
        let (source, copy) = (at(&site.checkout.join(&self.root), entry), at(&self.path(site), entry));
        match fs::read_link(&copy) {
            Ok(target) => link_target(site, &source).is_ok_and(|expected| expected == target),
            Err(_) => fs::read(&copy).is_ok_and(|bytes| {
                relocated_shim(site, &source)
                    .or_else(|| fs::read(&source).ok())
                    .is_some_and(|expected| expected == bytes)
            }),
        }
    }

    fn listings_name(&self) -> String {
        format!("mirror-{:016x}", files::digest(&self.root))
    }

    fn scan_both(&self, site: &Site) -> (Scan, Scan) {
        (Scan::of(&site.checkout.join(&self.root), Side::Checkout), Scan::of(&self.path(site), Side::Lane))
    }

    fn synchronize(&mut self, site: &Site, source: Scan, copy: Scan) -> Result<bool> {
        let (from, to) = (site.checkout.join(&self.root), self.path(site));
        if files::leaves(&site.lane, &to) {
            return Ok(false);
        }
        let source_digest = source.digest();
        let (source, mut copy) = (source.sorted(), copy.sorted());
        let old: Listings = record::load(site, &self.listings_name());
        // Children go first: once a folder is gone, its path may be reused for a link.
        for (path, entry) in std::mem::take(&mut copy).into_iter().rev() {
            let is_current = source.get(&path).is_some_and(|original| match entry.kind {
                Kind::Folder => original.kind == Kind::Folder,
                _ => old.source.get(&path) == Some(original) && old.copied.get(&path) == Some(&entry),
            });
            if is_current {
                copy.insert(path, entry);
            } else {
                files::remove(&at(&to, &path))?;
            }
        }
        let absent = source.iter().filter(|(path, _)| !copy.contains_key(*path));
        fill(site, &from, &to, absent.map(|(path, entry)| (path.as_os_str(), entry.kind)).collect())
            .with_context(|| format!("could not copy {} into the lane", self.root))?;

        let copied = Scan::of(&to, Side::Lane);
        (self.source, self.sealed) = (source_digest, copied.digest());
        record::save(site, &self.listings_name(), &Listings { source, copied: copied.sorted(), set_up: None })?;
        Ok(std::mem::take(&mut self.is_set_up))
    }
}

fn fill(site: &Site, from: &Path, to: &Path, entries: Vec<(&OsStr, Kind)>) -> io::Result<()> {
    if let Some(parent) = to.parent().filter(|_| !entries.is_empty()) {
        fs::create_dir_all(parent)?;
    }
    let (folders, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(_, kind)| *kind == Kind::Folder);
    folders.iter().try_for_each(|(folder, _)| fs::create_dir(at(to, folder)))?;
    let results = files::in_parallel(&others, |(path, kind)| copy_entry(site, &at(from, path), &at(to, path), *kind));
    // The user may be installing right now. What has vanished is seen as a change by the next job.
    results
        .into_iter()
        .filter(|result| !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound))
        .collect()
}

fn copy_entry(site: &Site, from: &Path, to: &Path, kind: Kind) -> io::Result<()> {
    if kind == Kind::Link {
        return files::link(&link_target(site, from)?, to);
    }
    let Some(shim) = relocated_shim(site, from) else { return files::copy(from, to) };
    fs::write(to, shim)?;
    fs::set_permissions(to, fs::metadata(from)?.permissions())
}

/// Where the copy of a link points: into the lane if the link points into the checkout, else where the link does.
fn link_target(site: &Site, link: &Path) -> io::Result<PathBuf> {
    let target = fs::read_link(link)?;
    let resolved = files::normalize(&link.with_file_name(&target));
    if target.is_relative() && resolved.starts_with(&site.checkout) {
        return Ok(target);
    }
    Ok(site.in_lane(&resolved).unwrap_or(resolved))
}

/// pnpm writes the project's absolute path into its shims and its state files.
fn relocated_shim(site: &Site, file: &Path) -> Option<Vec<u8>> {
    let folder = file.parent()?;
    let is_state = folder.ends_with("node_modules") && file.file_name()?.as_encoded_bytes().starts_with(b".");
    if !(folder.ends_with("node_modules/.bin") || is_state) || fs::metadata(file).ok()?.len() > MAX_SHIM_BYTES {
        return None;
    }
    let text = fs::read_to_string(file).ok()?;
    let (checkout, lane) = (site.checkout.to_str()?, site.lane.to_str()?);
    let mut pieces = text.split(checkout);
    let mut relocated = pieces.next()?.to_owned();
    for piece in pieces {
        // `/work/app` is no prefix of `/work/app-store`.
        relocated.push_str(if piece.starts_with(['/', '\\', '"', '\'']) { lane } else { checkout });
        relocated.push_str(piece);
    }
    (relocated != text).then(|| relocated.into_bytes())
}
