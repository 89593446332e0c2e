//! The files of the user's that an ecosystem's tools read. A job sees these, and little else of the home folder.
//!
//! A place is written as a path that starts with `~`, with a variable such as `$CARGO_HOME`, or with `{config}` or
//! `{data}` for the folders in which the system keeps such files. A `*` stands for each entry of a folder.

use std::path::{Path, PathBuf};
use std::{env, fs};

use url::Url;

use super::caches::UserFolders;

pub struct UserFiles {
    /// Each stands for `~/.NAME`, `~/.NAMErc` and `NAME` in the folders for settings, data and caches. The letter case,
    /// an extension and a version number do not matter.
    pub tools: &'static [&'static str],
    /// Further places. A variable may hold a list of paths, or of `file:` addresses.
    pub places: &'static [&'static str],
    /// What its tools look for in every folder above the one that they run in.
    pub inherited: &'static [&'static str],
    /// What its version managers choose a toolchain by. These are read in the checkout too.
    pub version_files: &'static [&'static str],
    pub registries: &'static [RegistryFile],
}

impl UserFiles {
    pub const NONE: Self = Self { tools: &[], places: &[], inherited: &[], version_files: &[], registries: &[] };
}

/// A file that may hold a login to a package registry.
pub struct RegistryFile {
    pub places: &'static [&'static str],
    /// It holds settings too, and is secret only if there is a login among them.
    pub has_settings: bool,
    pub redirect: Redirect,
    /// In a project with a file whose name ends so, the test command cannot do without the real file.
    pub needed_by_tests_with: &'static [&'static str],
}

/// How a tool is pointed at a copy of its file that holds no login.
pub enum Redirect {
    Impossible,
    /// This variable names the file.
    File(&'static str),
    /// This variable names the file's folder.
    Folder(&'static str),
    /// This variable holds arguments, and this option names the file.
    Argument(&'static str, &'static str),
}

impl RegistryFile {
    pub const fn logins(places: &'static [&'static str]) -> Self {
        Self { places, has_settings: false, redirect: Redirect::Impossible, needed_by_tests_with: &[] }
    }

    pub const fn settings(
        places: &'static [&'static str],
        redirect: Redirect,
        needed_by_tests_with: &'static [&'static str],
    ) -> Self {
        Self { places, has_settings: true, redirect, needed_by_tests_with }
    }

    /// Those that exist, the one that its tool prefers first.
    pub fn paths(&self, user: &UserFolders) -> Vec<PathBuf> {
        self.places.iter().flat_map(|place| expand(place, user)).filter(|path| path.exists()).collect()
    }

    /// The certificates and the registries on this disk that its settings name.
    pub fn named_paths(&self, user: &UserFolders) -> Vec<PathBuf> {
        const KEYS: &[&str] = &["cafile", "cainfo", "cert", "directory", "find-links", "local-registry"];
        let files = if self.has_settings { self.paths(user) } else { Vec::new() };
        files.iter().flat_map(|file| KEYS.iter().filter_map(|key| user.setting(file, key))).collect()
    }
}

pub(super) fn expand(place: &str, user: &UserFolders) -> Vec<PathBuf> {
    let (start, rest) = place.split_once('/').unwrap_or((place, ""));
    let starts = match start {
        "~" => vec![user.home.clone()],
        "{config}" => folders_for(user, "XDG_CONFIG_HOME", &[".config", "Library/Preferences", APPLICATION_SUPPORT]),
        "{data}" => folders_for(user, "XDG_DATA_HOME", &[".local/share", "Library", APPLICATION_SUPPORT]),
        variable => in_variable(variable.trim_start_matches('$')),
    };
    rest.split_terminator('/').fold(starts, |paths, part| match part {
        "*" => paths.iter().flat_map(|folder| entries_where(folder, |_| true)).collect(),
        ".." => paths.iter().filter_map(|path| path.parent()).map(Path::to_owned).collect(),
        _ => paths.iter().map(|path| path.join(part)).collect(),
    })
}

const APPLICATION_SUPPORT: &str = "Library/Application Support";

fn folders_for(user: &UserFolders, variable: &str, usual: &[&str]) -> Vec<PathBuf> {
    let usual = usual.iter().filter(|folder| cfg!(target_os = "macos") || !folder.starts_with("Library"));
    let mut folders = in_variable(variable);
    folders.extend(usual.map(|folder| user.home.join(folder)));
    folders.dedup();
    folders
}

fn in_variable(name: &str) -> Vec<PathBuf> {
    let value = env::var_os(name).unwrap_or_default();
    match value.to_str().filter(|text| text.contains("://")) {
        Some(list) => list.split([' ', ',', '|']).filter_map(local_address).collect(),
        None => env::split_paths(&value).filter(|path| path.is_absolute()).collect(),
    }
}

fn local_address(address: &str) -> Option<PathBuf> {
    Url::parse(address).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// The files and folders that are named after one of `tools`.
pub(super) fn named_after(tools: &[&str], user: &UserFolders) -> Vec<PathBuf> {
    let mut folders = [expand("{config}", user), expand("{data}", user), vec![user.cache(), user.xdg_cache()]].concat();
    folders.extend(folders_for(user, "XDG_STATE_HOME", &[".local/state"]));
    folders.sort();
    folders.dedup();
    let is_of_tool = |name: &str| {
        let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
        let stem = stem.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
        tools.iter().any(|tool| stem.strip_prefix(tool).is_some_and(|rest| ["", "rc"].contains(&rest)))
    };
    // A name in the home folder that has no dot is the user's own, such as a project called `node`.
    let mut found = entries_where(&user.home, |name| name.strip_prefix('.').is_some_and(is_of_tool));
    found.extend(folders.iter().flat_map(|folder| entries_where(folder, is_of_tool)));
    found
}

fn entries_where(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted)).map(|entry| entry.path()).collect()
}
