//! Where the package managers keep their downloads.

use std::path::PathBuf;

use crate::ecosystem::caches::{UserFolders, made_for, variable};

pub fn all(user: &UserFolders) -> Vec<PathBuf> {
    let npm = npm_setting(user, "cache").unwrap_or_else(|| user.home.join(".npm"));
    let corepack = variable("COREPACK_HOME").unwrap_or_else(|| user.xdg_cache().join("node/corepack"));
    [
        made_for(&["npm"], vec![npm, user.cache().join("node-gyp")]),
        made_for(&["pnpm"], vec![pnpm_store(user), user.cache().join("pnpm"), corepack]),
        made_for(&["yarn"], vec![user.cache_named("YARN_CACHE_FOLDER", "yarn"), user.home.join(".yarn/berry")]),
        outside_home(),
    ]
    .concat()
}

pub fn pnpm_store(user: &UserFolders) -> PathBuf {
    let data = || variable("XDG_DATA_HOME").unwrap_or_else(|| user.by_system(".local/share", "Library"));
    variable("pnpm_config_store_dir")
        .or_else(|| npm_setting(user, "store-dir"))
        .or_else(|| user.setting(&user.xdg_config().join("pnpm/rc"), "store-dir"))
        .unwrap_or_else(|| variable("PNPM_HOME").unwrap_or_else(|| data().join("pnpm")).join("store"))
}

fn npm_setting(user: &UserFolders, key: &str) -> Option<PathBuf> {
    let name = format!("npm_config_{}", key.replace('-', "_"));
    variable(&name).or_else(|| variable(&name.to_uppercase())).or_else(|| user.setting(&user.home.join(".npmrc"), key))
}

/// pnpm 12 locks its store in `/tmp`, which is not granted when the project lies there. Yarn 1 gives root a cache in
/// `/usr/local`.
#[cfg(unix)]
fn outside_home() -> Vec<PathBuf> {
    use std::os::unix::fs::MetadataExt;

    let user = rustix::process::getuid().as_raw();
    let folders = [format!("/tmp/pnpm-store-operation-locks-{user}"), "/usr/local/share/.cache/yarn".to_owned()];
    // Anyone can make a link in `/tmp`.
    let is_own = |folder: &PathBuf| folder.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user);
    folders.into_iter().map(PathBuf::from).filter(is_own).collect()
}

#[cfg(windows)]
fn outside_home() -> Vec<PathBuf> {
    Vec::new()
}
