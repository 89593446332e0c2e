//! The environments that Poetry and Pipenv keep for a project outside its folder.

use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use super::caches;
use crate::ecosystem::caches::UserFolders;
use crate::fs as files;

pub fn environment(project: &Path) -> Option<PathBuf> {
    if project.join("poetry.lock").exists() {
        poetry(project)
    } else if ["Pipfile", "pylock.toml"].iter().any(|name| project.join(name).exists()) {
        pipenv(project)
    } else {
        None
    }
}

/// Poetry names it `<project>-<hash of the folder>-py<version>`. Of several versions, the last one made is taken.
fn poetry(project: &Path) -> Option<PathBuf> {
    let default = || caches::poetry(&UserFolders::of_user()).join("virtualenvs");
    let parent = env::var_os("POETRY_VIRTUALENVS_PATH").map_or_else(default, PathBuf::from);
    let path = if cfg!(windows) { project.to_str()?.to_lowercase() } else { project.to_str()?.to_owned() };
    let mark = format!("-{}-py", URL_SAFE.encode(&Sha256::digest(path)[..6]));
    let own = files::names(&parent).filter(|name| name.contains(&mark)).map(|name| parent.join(name));
    own.max_by_key(|folder| files::modified(folder))
}

fn pipenv(project: &Path) -> Option<PathBuf> {
    let default = if cfg!(windows) { ".virtualenvs" } else { ".local/share/virtualenvs" };
    let parent = env::var_os("WORKON_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(default)))?;
    let mut folders = files::entries(&parent).map(|entry| entry.path());
    folders.find(|folder| Path::new(files::text(&folder.join(".project")).trim()) == project)
}
