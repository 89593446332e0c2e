//! Where Go keeps modules and builds.

use std::env;
use std::path::PathBuf;

use crate::ecosystem::caches::{UserFolders, made_for, value_in, variable};

pub fn all(user: &UserFolders) -> Vec<PathBuf> {
    let builds = setting(user, "GOCACHE").unwrap_or_else(|| user.cache().join("go-build"));
    made_for(&["go"], vec![downloads(user), go_path(user).join("pkg/sumdb"), builds])
}

/// The archives in the module cache. What is unpacked from them lies beside this folder.
pub fn downloads(user: &UserFolders) -> PathBuf {
    setting(user, "GOMODCACHE").unwrap_or_else(|| go_path(user).join("pkg/mod")).join("cache/download")
}

fn go_path(user: &UserFolders) -> PathBuf {
    let first = setting(user, "GOPATH").and_then(|paths| env::split_paths(&paths).next());
    first.unwrap_or_else(|| user.home.join("go"))
}

fn setting(user: &UserFolders, name: &str) -> Option<PathBuf> {
    variable(name).or_else(|| user.setting(&settings_file(user), name))
}

pub fn stored_setting(user: &UserFolders, name: &str) -> Option<String> {
    value_in(&settings_file(user), name)
}

/// Where `go env -w` keeps its settings.
fn settings_file(user: &UserFolders) -> PathBuf {
    variable("GOENV").unwrap_or_else(|| user.xdg_config().join("go/env"))
}
