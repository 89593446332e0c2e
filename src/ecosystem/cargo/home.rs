//! Cargo's home folder.

use std::fs::File;
use std::path::PathBuf;

use crate::ecosystem::caches::{UserFolders, made_for, variable, within};

pub fn home(user: &UserFolders) -> PathBuf {
    variable("CARGO_HOME").unwrap_or_else(|| user.home.join(".cargo"))
}

pub fn caches(user: &UserFolders) -> Vec<PathBuf> {
    let folders = made_for(&["cargo"], within(&home(user), &["registry", "git"]));
    // Without these, cargo goes on unlocked, and two jobs unpack the same crate at once.
    let locks = within(&home(user), &[".package-cache", ".package-cache-mutate"]);
    locks.iter().for_each(|lock| drop(File::create_new(lock)));
    [folders, locks].concat()
}
