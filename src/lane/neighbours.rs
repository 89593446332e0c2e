//! Packages beside the repository, which a manifest names by a relative path such as `../helper`.
//!
//! A link beside the lane makes the same path lead to the same package, and the job may read it. Only the checkout's
//! manifests count, or a worker could gain the right to read a folder by naming it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::deps::{Provider, Site, TrackedFiles, tracked};
use crate::ecosystem;
use crate::fs::{self, record};

#[derive(Default, Serialize, Deserialize)]
struct Neighbours {
    folders: BTreeSet<PathBuf>,
    #[serde(skip)]
    has_searched: bool,
}

pub fn provider(saved: &[u8]) -> Box<dyn Provider> {
    Box::new(record::decode::<Neighbours>(saved))
}

impl Provider for Neighbours {
    fn saved(&self) -> Vec<u8> {
        record::encode(self)
    }

    fn shared(&self, _: &Site) -> Vec<PathBuf> {
        self.folders.iter().cloned().collect()
    }

    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        if std::mem::replace(&mut self.has_searched, true) {
            return Ok(());
        }
        self.folders.clear();
        let own = tree.declarations().iter().filter(|path| is_manifest(path));
        let mut manifests: Vec<_> = own.map(|path| site.checkout.join(path)).collect();
        let mut packages = BTreeSet::new();
        while let Some(manifest) = manifests.pop() {
            for package in folders_named_in(&manifest) {
                let Some((folder, link)) = place_of(site, &package) else { continue };
                // A folder with no manifest is not a package, and is none of the job's business.
                let theirs: Vec<_> = fs::names(&package).filter(|name| is_manifest(name)).collect();
                if theirs.is_empty() || !packages.insert(package.clone()) {
                    continue;
                }
                manifests.extend(theirs.iter().map(|name| package.join(name)));
                // It may exist already, from an earlier job or another lane. If it cannot be made, the tests say so.
                let _ = link.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| fs::link(&folder, &link));
                self.folders.insert(folder);
            }
        }
        Ok(())
    }
}

fn is_manifest(path: &str) -> bool {
    ecosystem::manifests().any(|manifest| tracked::is_named(path, manifest.names))
}

/// Where the paths that start with `../` in a manifest lead, whatever its format. A file stands for its folder.
fn folders_named_in(manifest: &Path) -> Vec<PathBuf> {
    let text = fs::text(manifest).replace('\\', "/");
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`=:;,()<>[]".contains(letter));
    let paths = words.filter(|word| word.starts_with("../")).map(|word| fs::normalize(&manifest.with_file_name(word)));
    paths.map(|path| if path.is_file() { fs::normalize(&path.join("..")) } else { path }).collect()
}

/// The folder to share for a package outside the checkout, and the place of the link to it. That folder is the
/// package's whole repository if it has one, as the package may inherit a workspace's settings.
fn place_of(site: &Site, package: &Path) -> Option<(PathBuf, PathBuf)> {
    let is_apart = |folder: &&Path| !site.checkout.starts_with(folder) && !folder.starts_with(&site.checkout);
    let outside = || package.ancestors().take_while(is_apart);
    let folder = outside().find(|folder| folder.join(".git").exists()).or(outside().next())?;
    // Only two folders above a lane are the bridge's: the lane's own, and the pool's, where lanes go by their numbers.
    let mut levels = site.checkout.ancestors().zip(site.lane.ancestors()).enumerate().skip(1).take(2);
    let (level, rest, above_lane) =
        levels.find_map(|(level, (theirs, ours))| Some((level, folder.strip_prefix(theirs).ok()?, ours)))?;
    let is_numbered = rest.as_os_str().as_encoded_bytes().first().is_some_and(u8::is_ascii_digit);
    let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
    let is_refused = level == 2 && is_numbered
        || package.strip_prefix(folder.parent()?).ok()?.components().chain(rest.components()).any(is_hidden);
    let link = above_lane.join(rest);
    // A link on the way leads into a folder of the user's, where nothing may be made.
    (!is_refused && !fs::leaves(above_lane, &link)).then(|| (folder.to_owned(), link))
}
