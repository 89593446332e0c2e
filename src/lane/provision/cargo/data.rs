//! The files of a crate that are not Rust. Macros and build scripts read them, often without telling cargo, as
//! `sqlx::migrate!` does with a new migration.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::super::{Site, files, record, tree};
use super::MANIFEST;

const RECORD: &str = "crate-data";

/// Calls `rebuild` with the names of the crates in which such a file has come, gone or changed since the last call.
pub fn when_changed(site: &Site, rebuild: impl FnOnce(&HashSet<String>) -> Result<()>) -> Result<()> {
    let (before, now) = (record::load::<BTreeMap<String, u64>>(site, RECORD), digests(site)?);
    if before == now {
        return Ok(());
    }
    let names = now.iter().filter(|(folder, digest)| before.get(*folder) != Some(digest)).filter_map(|(folder, _)| {
        let manifest = files::toml(&site.lane.join(folder).join(MANIFEST));
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    });
    rebuild(&names.collect())?;
    record::save(site, RECORD, &now)
}

/// By the folder of each manifest. A file belongs to the nearest one.
fn digests(site: &Site) -> Result<BTreeMap<String, u64>> {
    let listing = site.git.command(["ls-files", "-z", "--stage"]).run()?;
    let listing = String::from_utf8_lossy(&listing);
    let rows = listing.split_terminator('\0').filter_map(|row| row.split_once('\t'));
    // Prose changes often, and gets into a build through `include_str!`, which cargo does watch.
    let rows: Vec<_> = rows.filter(|(_, path)| !files::has_extension(path, &["rs", "md"])).collect();
    let manifests = rows.iter().filter(|(_, path)| tree::name(path) == MANIFEST);
    let mut digests: BTreeMap<_, u64> = manifests.map(|(_, path)| (tree::folder(path).to_owned(), 0)).collect();
    for row @ (_, path) in &rows {
        let owner = Path::new(path).ancestors().filter_map(Path::to_str).find(|folder| digests.contains_key(*folder));
        if let Some(digest) = owner.and_then(|owner| digests.get_mut(owner)) {
            *digest = digest.wrapping_add(files::digest(row));
        }
    }
    Ok(digests)
}
