//! Reading `Cargo.lock`.

use std::path::Path;

use crate::fs as files;

pub const LOCK: &str = "Cargo.lock";

pub struct LockedCrate {
    pub name: String,
    pub version: String,
    /// Absent for the project's own crates.
    pub source: Option<String>,
}

pub fn locked_packages(workspace: &Path) -> Vec<LockedCrate> {
    let packages = files::toml(&workspace.join(LOCK)).remove("package");
    let locked = packages.iter().filter_map(toml::Value::as_array).flatten().filter_map(|package| {
        let field = |key| Some(package.get(key)?.as_str()?.to_owned());
        Some(LockedCrate { name: field("name")?, version: field("version")?, source: field("source") })
    });
    locked.collect()
}
