//! Finding the folders in which the user's tools keep their caches.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::process::find_program;

/// The user's home folder, and the usual places below it.
pub struct UserFolders {
    pub home: PathBuf,
}

impl UserFolders {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned() }
    }

    pub fn of_user() -> Self {
        Self::new(&env::home_dir().unwrap_or_default())
    }

    /// The folder that `name` is set to, or else `default` in the system's folder for caches.
    pub fn cache_named(&self, name: &str, default: &str) -> PathBuf {
        variable(name).unwrap_or_else(|| self.cache().join(default))
    }

    pub fn by_system(&self, linux: &str, macos: &str) -> PathBuf {
        let own = || self.home.join(if cfg!(target_os = "macos") { macos } else { linux });
        variable("LOCALAPPDATA").filter(|_| cfg!(windows)).unwrap_or_else(own)
    }

    pub fn cache(&self) -> PathBuf {
        if cfg!(target_os = "linux") { self.xdg_cache() } else { self.by_system(".cache", "Library/Caches") }
    }

    pub fn xdg_cache(&self) -> PathBuf {
        self.xdg("XDG_CACHE_HOME", ".cache")
    }

    /// The folder that `name` is set to, or else `usual` in the home folder, on every system.
    pub fn xdg(&self, name: &str, usual: &str) -> PathBuf {
        variable(name).unwrap_or_else(|| self.home.join(usual))
    }

    pub fn xdg_config(&self) -> PathBuf {
        variable("XDG_CONFIG_HOME").unwrap_or_else(|| self.by_system(".config", "Library/Application Support"))
    }

    /// A path from a file of `key=value` lines.
    pub fn setting(&self, file: &Path, key: &str) -> Option<PathBuf> {
        self.absolute(value_in(file, key)?.as_ref())
    }

    /// The paths in a list from a tool's settings.
    pub fn paths_in(&self, list: Option<&toml::Value>) -> Vec<PathBuf> {
        let entries = list.and_then(toml::Value::as_array).into_iter().flatten();
        entries.filter_map(|entry| self.absolute(entry.as_str()?.as_ref())).collect()
    }

    /// Expands a leading `~`. `None` for a relative path.
    pub fn absolute(&self, path: &Path) -> Option<PathBuf> {
        let path = path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home.join(rest));
        path.is_absolute().then_some(path)
    }
}

/// The last value of `key` in a file of `key=value` lines.
pub fn value_in(file: &Path, key: &str) -> Option<String> {
    let text = crate::fs::text(file);
    let mut pairs = text.lines().filter_map(|line| line.split_once('='));
    Some(pairs.rfind(|(name, _)| name.trim() == key)?.1.trim().trim_matches(['"', '\'']).to_owned())
}

/// The absolute path that a variable holds.
pub fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn within(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| folder.join(name)).collect()
}

/// Returns `folders`, after making the missing ones if the user has one of `programs`. Only what exists can be granted.
pub fn made_for(programs: &[&str], folders: Vec<PathBuf>) -> Vec<PathBuf> {
    if !folders.iter().all(|folder| folder.exists()) && programs.iter().any(|name| find_program(name).is_some()) {
        // A cache that cannot be made is one that its tool could not write either.
        folders.iter().for_each(|folder| drop(fs::create_dir_all(folder)));
    }
    folders
}
