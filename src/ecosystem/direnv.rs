//! direnv, which runs an `.envrc` only at a path where the user has allowed it.
//!
//! A job gets a copy of the user's settings that also lists the lane's counterpart of each file that is allowed now.
//! Only the job's variables lead to that copy, so the user's own direnv allows nothing in a lane.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::caches::{UserFolders, variable};
use crate::deps::{LaneEnvironment, Provider, Site, Situation};
use crate::fs;

const SETTINGS: &str = "direnv.toml";

pub struct DirenvTrust;

impl Provider for DirenvTrust {
    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {
        // With the record of what it did to the user's shell, direnv would first undo that, and the lane's `PATH` too.
        if env::var_os("DIRENV_DIFF").is_some() {
            environment.set("DIRENV_DIFF", "");
        }
        if lane_settings(site).is_some() {
            environment.set("DIRENV_CONFIG", lane_folder(site));
        }
    }

    fn begin_job(&mut self, at: &Situation) -> Result<()> {
        let folder = lane_folder(at.site);
        fs::remove(&folder)?;
        let Some(settings) = lane_settings(at.site) else { return Ok(()) };
        std::fs::create_dir_all(&folder)?;
        for entry in fs::entries(&users_folder()).filter(|entry| entry.file_name() != SETTINGS) {
            fs::link(&entry.path(), &folder.join(entry.file_name()))?;
        }
        Ok(std::fs::write(folder.join(SETTINGS), settings.to_string())?)
    }
}

fn lane_folder(site: &Site) -> PathBuf {
    site.records.join("direnv")
}

fn users_folder() -> PathBuf {
    let usual = || UserFolders::of_user().xdg("XDG_CONFIG_HOME", ".config").join("direnv");
    variable("DIRENV_CONFIG").unwrap_or_else(usual)
}

/// `None` if nothing in the checkout is allowed.
fn lane_settings(site: &Site) -> Option<Table> {
    let (user, relocation) = (UserFolders::of_user(), site.relocation());
    let mut settings = fs::toml(&users_folder().join(SETTINGS));
    let listed = |key: &str| user.paths_in(settings.get("whitelist").and_then(|lists| lists.get(key)));
    let records = fs::entries(&user.xdg("XDG_DATA_HOME", ".local/share").join("direnv/allow"));
    let allowed = records.filter_map(|record| allowed_by(&record.path(), site)).chain(listed("exact"));
    let exact: Vec<_> = allowed.filter_map(|file| relocation.path(&file)).collect();
    let prefix: Vec<_> = listed("prefix").iter().filter_map(|folder| relocation.part_of(folder)).collect();
    if exact.is_empty() && prefix.is_empty() {
        return None;
    }
    let lists = [("exact", exact), ("prefix", prefix)].map(|(key, moved)| {
        let paths = listed(key).into_iter().chain(moved).map(|path| path.to_string_lossy().into_owned());
        (key.to_owned(), Value::from(paths.collect::<Vec<_>>()))
    });
    settings.insert("whitelist".into(), Table::from_iter(lists).into());
    Some(settings)
}

/// The checkout's file that a record allows. A record holds the file's path, and is named after that and its content.
fn allowed_by(record: &Path, site: &Site) -> Option<PathBuf> {
    let path = fs::text(record).trim_end_matches('\n').to_owned();
    site.relocation().path(path.as_ref())?;
    let digest = Sha256::digest([path.as_bytes(), b"\n", &std::fs::read(&path).ok()?].concat());
    record.ends_with(hex::encode(digest)).then(|| path.into())
}
