//! Reading and preparing some files of the user's working tree in git's terms.
//!
//! Files pass through a temporary index in both directions, so git applies its filters and line endings as it would
//! in a merge of its own. The user's index is only read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::merge::Version;
use crate::contract::RepoPath;
use crate::fs;
use crate::git::{Checkout, GitCommand, Index, index_record, parse_index};

pub type Versions = BTreeMap<RepoPath, Version>;

/// Some paths of the user's working tree.
pub struct CheckoutFiles<'a> {
    checkout: &'a Checkout,
    paths: BTreeSet<RepoPath>,
    /// Those that are on the disk.
    pub present: BTreeSet<RepoPath>,
    index: Index,
}

impl<'a> CheckoutFiles<'a> {
    /// `scratch` is a folder for the index.
    pub fn new<'p>(checkout: &'a Checkout, scratch: &Path, paths: impl Iterator<Item = &'p RepoPath>) -> Result<Self> {
        let index = Index::new(checkout.git(), scratch.join("index"));
        let paths = paths.cloned().collect();
        Ok(Self { checkout, present: present_among(&checkout.top, &paths), paths, index })
    }

    /// The user's versions of these files, as git would commit them.
    pub fn read(&self) -> Result<Versions> {
        const LIST: [&str; 4] = ["ls-files", "-z", "--stage", "-t"];
        let list = |command: GitCommand| parse_index(&command.run()?);
        let is_file = |path: &RepoPath| self.present.contains(path) && !fs::is_folder(&path.under(&self.checkout.top));
        // Git needs the index's version to keep a mode or line endings, and for a file outside a sparse checkout.
        let mut known = list(self.checkout.git().command(LIST))?;
        known.retain(|row| self.paths.contains(&row.path) && (row.is_sparse || is_file(&row.path)));
        self.set(known.iter().map(|row| (&row.path, Some(row.entry))))?;
        self.index.stage(&self.present.iter().filter(|path| is_file(path)).collect::<Vec<_>>(), &[])?;
        Ok(list(self.index.command(&LIST))?.into_iter().map(|row| (row.path, Some(row.entry))).collect())
    }

    fn set<'p>(&self, versions: impl Iterator<Item = (&'p RepoPath, Version)>) -> Result<()> {
        let records = versions.filter_map(|(path, version)| Some(index_record(path, version?)));
        self.index.command(&["update-index", "-z", "--index-info"]).input_records(records).run().map(drop)
    }

    /// Whether something of the user's stands where a new file or one of its folders must go.
    pub fn is_blocked(&self, path: &RepoPath, results: &Versions) -> bool {
        let top = &self.checkout.top;
        let stays = |path: &RepoPath| results.get(path) != Some(&None);
        if !stays(path) {
            return false;
        }
        if let Some(obstacle) = fs::obstacle(top, path) {
            return stays(&obstacle);
        }
        let inside = WalkDir::new(path.under(top)).follow_root_links(false).min_depth(1).into_iter().flatten();
        let mut inner_files = inside.filter(|entry| !entry.file_type().is_dir());
        inner_files.any(|file| file.path().strip_prefix(top).is_ok_and(|path| stays(&RepoPath::from_relative(path))))
    }

    /// Writes these versions below `folder`, as git would check them out.
    pub fn check_out(&self, versions: &Versions, folder: &Path) -> Result<()> {
        self.set(versions.iter().map(|(path, version)| (path, *version)))?;
        let files: Vec<_> = versions.iter().filter(|(_, version)| version.is_some()).map(|(path, _)| path).collect();
        let prefix = format!("--prefix={}/", RepoPath::from_relative(folder.strip_prefix(&self.checkout.top)?));
        self.index.for_paths(&["checkout-index", &prefix], &files)
    }
}

/// Where letter case does not count, both ends of a rename from `a` to `A` seem to exist. The folder's listing tells.
fn present_among(top: &Path, paths: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
    let mut spellings = BTreeMap::<_, Vec<_>>::new();
    for path in paths.iter().filter(|path| fs::exists(top, path)) {
        spellings.entry(path.to_text().to_lowercase()).or_default().push(path.clone());
    }
    let is_listed = |path: &RepoPath| {
        let mut entries = std::fs::read_dir(path.parent().under(top)).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().as_encoded_bytes() == path.name())
    };
    for twins in spellings.values_mut().filter(|spellings| spellings.len() > 1) {
        twins.retain(|path| fs::folders_above(path).iter().chain([path]).all(is_listed));
    }
    spellings.into_values().flatten().collect()
}
