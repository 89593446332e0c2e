//! The files of a crate that are not Rust. Macros and build scripts read them, often without telling cargo, as
//! `sqlx::migrate!` does with a new migration.

use std::collections::{BTreeMap, HashSet};

use super::workspace::MANIFEST;
use crate::deps::{Site, TrackedFiles, tracked};
use crate::fs as files;

/// By the folder of each manifest. A file belongs to the nearest one.
pub fn digests(tree: &TrackedFiles) -> BTreeMap<String, u64> {
    let mut digests: BTreeMap<_, u64> =
        tree.folders_with(&[MANIFEST]).into_iter().map(|it| (it.to_owned(), 0)).collect();
    // Prose changes often, and gets into a build through `include_str!`, which cargo does watch.
    for file @ (path, _) in tree.versions().filter(|(path, _)| !files::has_extension(path, &["rs", "md"])) {
        let owner = tracked::upward(path).find(|folder| digests.contains_key(*folder));
        if let Some(digest) = owner.and_then(|owner| digests.get_mut(owner)) {
            *digest = digest.wrapping_add(files::digest(file));
        }
    }
    digests
}

/// The names of the crates in which such a file has come, gone or changed.
pub fn changed_crates(site: &Site, before: &BTreeMap<String, u64>, now: &BTreeMap<String, u64>) -> HashSet<String> {
    let changed = now.iter().filter(|(folder, digest)| before.get(*folder) != Some(digest));
    let names = changed.filter_map(|(folder, _)| {
        let manifest = files::toml(&site.lane.join(folder).join(MANIFEST));
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    });
    names.collect()
}
