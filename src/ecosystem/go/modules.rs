//! A module cache of the lane's own, which shares the user's downloads. See [`crate::deps::unpacked`].

use std::env;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::caches;
use crate::deps::{AuditFindings, LaneEnvironment, Provider, SetupStep, Site, Situation, unpacked};
use crate::ecosystem::caches::UserFolders;
use crate::fs as files;

const SOURCES: [&str; 7] = ["go", "mod", "c", "cc", "cpp", "h", "s"];

pub struct GoModules;

impl Provider for GoModules {
    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {
        environment.set("GOMODCACHE", own_cache(site));
        // Go would answer from its cache of test results, which the worker's runs have filled.
        let flags = env::var("GOFLAGS").ok().filter(|flags| !flags.is_empty());
        let flags = flags.or_else(|| caches::stored_setting(&UserFolders::of_user(), "GOFLAGS")).unwrap_or_default();
        environment.set("GOFLAGS", format!("-count=1 {flags}").trim_end());
    }

    fn begin_job(&mut self, at: &Situation) -> Result<()> {
        let downloads = caches::downloads(&UserFolders::of_user());
        unpacked::link_downloads(&own_cache(at.site), &[("cache/download", downloads)])
    }

    fn after_turn(&mut self, at: &Situation, started: SystemTime, findings: &mut AuditFindings) -> Result<()> {
        let edited = files::in_parallel(&modules(at), |folder| {
            // Go ends by making the folder read-only. For an older module that time may be the edit's own.
            let metadata = folder.metadata().ok()?;
            let is_new = metadata.created().is_ok_and(|created| created >= started);
            let unpacked = if is_new { files::changed_at(&metadata) } else { SystemTime::UNIX_EPOCH };
            Some((folder.clone(), unpacked::edited_file(folder, &SOURCES, started, unpacked)?))
        });
        edited
            .iter()
            .flatten()
            .try_for_each(|(folder, file)| unpacked::discard(&own_cache(at.site), folder, file, findings))
    }

    /// `go clean -modcache` removes the link.
    fn before_tests(&mut self, at: &Situation) -> Result<Vec<SetupStep>> {
        self.begin_job(at).map(|()| Vec::new())
    }
}

fn own_cache(site: &Site) -> PathBuf {
    site.private.join("go-modules")
}

/// The folders of the modules that the tree's `go.sum` files list.
fn modules(&Situation { site, tree, .. }: &Situation) -> Vec<PathBuf> {
    let escape = |letter: char| {
        if letter.is_ascii_uppercase() { format!("!{}", letter.to_ascii_lowercase()) } else { letter.into() }
    };
    let mut modules = Vec::new();
    for folder in tree.folders_with(&["go.sum"]) {
        let sums = files::text(&site.lane.join(folder).join("go.sum"));
        modules.extend(sums.lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            let name = format!("{}@{}", words.next()?, words.next().filter(|version| !version.ends_with("/go.mod"))?);
            unpacked::package_folder(&own_cache(site), &name.chars().map(escape).collect::<String>())
        }));
    }
    modules
}
