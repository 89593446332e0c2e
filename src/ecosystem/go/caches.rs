//! Where Go keeps modules and builds.

use std::env;
use std::path::PathBuf;

use crate::ecosystem::caches::{UserFolders, made_for, variable};

pub fn all(user: &UserFolders) -> Vec<PathBuf> {
    let builds = setting(user, "GOCACHE").unwrap_or_else(|| user.cache().join("go-build"));
    made_for(&["go"], vec![module_cache(user), go_path(user).join("pkg/sumdb"), builds])
}

pub fn module_cache(user: &UserFolders) -> PathBuf {
    setting(user, "GOMODCACHE").unwrap_or_else(|| go_path(user).join("pkg/mod"))
}

fn go_path(user: &UserFolders) -> PathBuf {
    let first = setting(user, "GOPATH").and_then(|paths| env::split_paths(&paths).next());
    first.unwrap_or_else(|| user.home.join("go"))
}

/// `go env -w` keeps its settings in a file.
fn setting(user: &UserFolders, name: &str) -> Option<PathBuf> {
    let file = || variable("GOENV").unwrap_or_else(|| user.xdg_config().join("go/env"));
    variable(name).or_else(|| user.setting(&file(), name))
}
