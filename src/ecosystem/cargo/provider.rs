//! A target folder and a home folder of the lane's own.
//!
//! Cargo judges the project's own crates by file times alone, and gives them the same names in every worktree. So their
//! builds are never taken from the checkout, nor from a worker. Crates from a registry are the slow part and never
//! change, so their builds are.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::lock::locked_packages;
use super::workspace::{BuildSettings, MANIFEST, workspaces};
use super::{data, home, target, toolchain};
use crate::deps::{AuditFindings, LaneEnvironment, Provider, SetupStep, Site, Situation, TrackedFiles, tracked};
use crate::fs::{self as files, record};

#[derive(Default, Serialize, Deserialize)]
pub struct CargoFolders {
    targets: Vec<String>,
    /// For the folder of each crate, a digest of its files that are not Rust, at the last test run.
    data: BTreeMap<String, u64>,
}

impl Provider for CargoFolders {
    fn saved(&self) -> Vec<u8> {
        record::encode(self)
    }

    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {
        let settings = BuildSettings::of(site);
        if let Some(target) = settings.lane_target(site) {
            ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].into_iter().for_each(|name| environment.set(name, &target));
        }
        // The user's server would write the lane's files from outside the confinement. The seeded target serves instead.
        for (name, key) in [("RUSTC_WRAPPER", "rustc-wrapper"), ("RUSTC_WORKSPACE_WRAPPER", "rustc-workspace-wrapper")]
        {
            if settings.path(name, key).is_some_and(|wrapper| wrapper.file_stem().is_some_and(|it| it == "sccache")) {
                environment.set(name, "");
            }
        }
        if env::var_os("SCCACHE_SERVER_UDS").is_some() {
            environment.set("SCCACHE_SERVER_UDS", site.private.join("sccache.sock"));
        }
        if let Some(toolchain) = toolchain::overridden(site) {
            environment.set(toolchain::VARIABLE, toolchain);
        }
        environment.set("CARGO_HOME", home::of_lane(site));
        // With its own record of what was used, the lane's home would take the user's downloads for unused, and delete them.
        environment.set("CARGO_CACHE_AUTO_CLEAN_FREQUENCY", "never");
        environment.search_first("PATH", [home::wrapper_folder(site)]);
        let path = env::var_os("PATH").unwrap_or_default();
        let is_profile = |folder: &PathBuf| folder.join(".fingerprint").exists();
        environment.built_programs.extend(env::split_paths(&path).filter(is_profile));
    }

    fn shared(&self, site: &Site) -> Vec<PathBuf> {
        vec![home::wrapper_folder(site)]
    }

    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        let targets = workspaces(site, tree).into_iter().map(|workspace| tracked::join(workspace, "target"));
        self.targets = targets.filter(|target| !tree.has(target)).collect();
        Ok(())
    }

    fn unsealed_paths(&self) -> Vec<String> {
        self.targets.clone()
    }

    fn begin_job(&mut self, at: &Situation) -> Result<()> {
        if !self.targets.is_empty() && at.setup.launcher.is_confined() {
            home::write_wrapper(at.site)?;
            target::seed(at.site, at.tree);
        }
        home::furnish(at.site)
    }

    fn after_turn(&mut self, at: &Situation, started: SystemTime, findings: &mut AuditFindings) -> Result<()> {
        let workspaces = workspaces(at.site, at.tree).into_iter();
        let locked: Vec<_> = workspaces.flat_map(|workspace| locked_packages(&at.site.lane.join(workspace))).collect();
        let unpacked = home::discard_edited(at.site, &locked, started, findings)?;
        target::distrust_builds(at.site, &self.targets, locked, started, &unpacked)
    }

    fn before_tests(&mut self, at: &Situation) -> Result<Vec<SetupStep>> {
        home::furnish(at.site)?;
        if !self.targets.is_empty() {
            let now = data::digests(at.tree);
            target::remove_stale(at.site, &self.targets, &data::changed_crates(at.site, &self.data, &now))?;
            self.data = now;
        }
        Ok(Vec::new())
    }

    fn missing(&self, site: &Site, tree: &TrackedFiles) -> Option<(Vec<String>, &'static str)> {
        let paths = workspaces(site, tree).into_iter().flat_map(|workspace| {
            let manifest = files::toml(&site.lane.join(workspace).join(MANIFEST));
            let tables =
                ["dependencies", "dev-dependencies"].into_iter().filter_map(|key| manifest.get(key)?.as_table());
            let paths =
                tables.flat_map(|table| table.values()).filter_map(|dependency| dependency.get("path")?.as_str());
            paths.map(|path| Path::new(workspace).join(path)).collect::<Vec<_>>()
        });
        let absent = paths.filter(|path| !site.lane.join(path).exists()).map(|path| path.display().to_string());
        Some((absent.collect(), "a path dependency more than two folders above the repository needs an absolute path"))
    }
}
