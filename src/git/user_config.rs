//! The files outside a repository that git reads, and fails without.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use git2::Config;

use super::Checkout;

/// The settings whose value is a file that git reads, apart from includes.
const FILE_SETTINGS: &[&str] = &["core.attributesfile", "core.excludesfile", "commit.template", "http.sslcainfo"];

/// Configuration files, with all that they include under any condition.
#[derive(Default)]
pub struct UserConfig {
    pub files: Vec<PathBuf>,
    /// What their settings name, such as a list of files to ignore.
    pub named: Vec<PathBuf>,
    /// The files that were not reached through an include.
    roots: Vec<PathBuf>,
}

impl UserConfig {
    pub fn load(home: &Path) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("git");
        let usual = || vec![folder.join("config"), home.join(".gitconfig")];
        let mut config = Self::of(variable("GIT_CONFIG_GLOBAL").map_or_else(usual, |file| vec![file]), home);
        config.named.extend(["ignore", "attributes"].map(|name| folder.join(name)));
        config.named.extend(variable("GIT_CONFIG_SYSTEM"));
        config
    }

    fn of(roots: Vec<PathBuf>, home: &Path) -> Self {
        let mut config = Self::default();
        roots.iter().for_each(|file| config.add(file, home));
        Self { roots, ..config }
    }

    fn add(&mut self, file: &Path, home: &Path) {
        let is_same = |known: &PathBuf| dunce::canonicalize(known).ok() == dunce::canonicalize(file).ok();
        if !file.is_file() || self.files.iter().any(is_same) {
            return;
        }
        self.files.push(file.to_owned());
        for (name, value, _) in entries(file).into_iter().filter(|(_, _, is_included)| !is_included) {
            let path =
                value.strip_prefix("~/").map_or_else(|| file.with_file_name("").join(&value), |it| home.join(it));
            if is_include(&name) {
                self.add(&path, home);
            } else if FILE_SETTINGS.contains(&&*name) || name == "init.templatedir" {
                self.named.push(path);
            }
        }
    }

    /// Writes the settings that `keep` accepts into one file. Includes that depend on a condition are left out.
    pub fn copy_to(&self, file: &Path, keep: impl Fn(&str, &str) -> bool) -> Result<()> {
        fs::write(file, "")?;
        let mut copy = Config::open(file)?;
        for (name, value, _) in self.roots.iter().flat_map(|root| entries(root)) {
            if !is_include(&name) && keep(&name, &value) {
                // A pattern that matches no value adds one.
                copy.set_multivar(&name, "a^", &value)?;
            }
        }
        Ok(())
    }
}

impl Checkout {
    fn own_config(&self, home: &Path) -> UserConfig {
        UserConfig::of(vec![self.common_dir.join("config"), self.git_dir.join("config.worktree")], home)
    }

    /// The configuration files of this repository and of its submodules.
    pub fn config_files(&self, home: &Path) -> Vec<PathBuf> {
        let (mut files, mut folders) = (self.own_config(home).files, vec![self.common_dir.join("modules")]);
        while let Some(folder) = folders.pop() {
            if folder.join("HEAD").is_file() {
                files.push(folder.join("config"));
                folders.push(folder.join("modules"));
            } else {
                // The name of a submodule may have several parts.
                let inner = crate::fs::entries(&folder).filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
                folders.extend(inner.map(|entry| entry.path()));
            }
        }
        files
    }

    /// All that git reads for this repository besides the working tree and the user's own configuration.
    pub fn git_data(&self, home: &Path) -> Vec<PathBuf> {
        let config = self.own_config(home);
        let objects = self.common_dir.join("objects");
        let borrowed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        let borrowed = borrowed.lines().filter(|line| !line.is_empty()).map(|line| objects.join(line));
        let own = [self.common_dir.clone(), self.git_dir.clone(), self.top.join(".git"), objects.clone()];
        own.into_iter().chain(borrowed).chain(config.files).chain(config.named).collect()
    }
}

fn is_include(name: &str) -> bool {
    name == "include.path" || name.starts_with("includeif.") && name.ends_with(".path")
}

/// Each setting's name and value, and whether it came from an included file.
fn entries(file: &Path) -> Vec<(String, String, bool)> {
    let mut found = Vec::new();
    let _ = Config::open(file).and_then(|config| {
        config.entries(None)?.for_each(|entry| {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            let value = if entry.has_value() { text(entry.value_bytes()) } else { "true".to_owned() };
            found.push((text(entry.name_bytes()), value, entry.include_depth() > 0));
        })
    });
    found
}
