//! A private `node_modules` beside each `package.json`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::packages::{MANIFEST, PLUG_AND_PLAY, dependencies};
use super::{audit, builds, caches, copies, installs};
use crate::deps::{
    AuditFindings, CopyRules, Install, LaneEnvironment, Loan, Mirror, Provider, SealedFolder, SetupStep, Site,
    Situation, TrackedFiles, tracked,
};
use crate::ecosystem::caches::UserFolders;
use crate::fs::{self as files, record};

/// How many folders of the project's root are searched for a pnpm project.
const MAX_SUBFOLDERS: usize = 64;
/// Folders at the top of a `node_modules` in which tools keep caches of their own.
const TOOL_CACHES: [&str; 6] = [".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".pnpm-store"];
const COPY_RULES: CopyRules = CopyRules {
    // node-gyp is written in Python.
    is_cache: |folder, name| name == "__pycache__" || TOOL_CACHES.contains(&name) && folder.ends_with("node_modules"),
    // pnpm writes the project's absolute path into its shims and its state files.
    is_rewritten: |file| {
        let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        file.parent().is_some_and(|it| it.ends_with("node_modules/.bin") || is_hidden && it.ends_with("node_modules"))
    },
    keeps_line: |_| true,
};

#[derive(Default, Serialize, Deserialize)]
pub struct NodeModules(Vec<Mirror>);

impl NodeModules {
    fn update_copies(&mut self, at: &Situation) -> Result<()> {
        if copies::update(at.site, at.tree)? {
            self.0.iter_mut().try_for_each(|mirror| mirror.seal_for_one_job(at.site))?;
        }
        Ok(())
    }
}

impl Provider for NodeModules {
    fn saved(&self) -> Vec<u8> {
        record::encode(self)
    }

    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {
        environment.search_first("NODE_PATH", []);
        // npm warns about each of pnpm's settings on every run, so only projects that use pnpm get them.
        let Some(workspace) = pnpm_workspace(site) else { return };
        // Left to itself, pnpm tries a write beside its store, which is denied, and then picks another store.
        let store = pnpm_store(&workspace).unwrap_or_else(|| caches::pnpm_store(&UserFolders::of_user()));
        let settings: [(_, OsString); 3] = [
            ("frozen_lockfile", "false".into()),
            ("package_import_method", "clone-or-copy".into()),
            ("store_dir", store.into()),
        ];
        // pnpm 11 renamed the prefix.
        for prefix in ["npm", "pnpm"] {
            settings.iter().for_each(|(name, value)| environment.set(format!("{prefix}_config_{name}"), value));
        }
    }

    /// A `node_modules` that git tracks is source like any other.
    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        let roots = tree.folders_with(&[MANIFEST]).into_iter().map(|folder| tracked::join(folder, "node_modules"));
        Mirror::choose(site, tree, &mut self.0, roots.filter(|root| !tree.has(root)).collect(), COPY_RULES)
    }

    fn folders(&mut self) -> Vec<&mut dyn SealedFolder> {
        Mirror::as_folders(&mut self.0)
    }

    fn installs(&self, at: &Situation) -> Vec<Install> {
        installs::needed(at.site, at.tree)
    }

    fn before_worker(&mut self, at: &Situation) -> Result<Loan> {
        self.update_copies(at)?;
        Ok(builds::for_worker(at.site, at.tree))
    }

    /// Task runners keep the results of runs among these caches, and no result of the worker's may count.
    fn after_turn(&mut self, at: &Situation, started: SystemTime, _: &mut AuditFindings) -> Result<()> {
        let caches = self.0.iter().flat_map(|mirror| TOOL_CACHES.map(|name| mirror.path(at.site).join(name)));
        let caches = caches.filter(|folder| files::is_folder(folder));
        for cache in caches.flat_map(|folder| files::entries(&folder)).map(|entry| entry.path()) {
            let mut entries =
                WalkDir::new(&cache).into_iter().flatten().filter_map(|it| it.path().symlink_metadata().ok());
            if entries.any(|entry| files::changed_at(&entry) >= started) && !files::leaves(&at.site.lane, &cache) {
                files::remove(&cache)?;
            }
        }
        Ok(())
    }

    fn audit(&mut self, at: &Situation, findings: &mut AuditFindings) -> Result<()> {
        audit::audit(at, &mut self.0, findings)
    }

    fn before_tests(&mut self, at: &Situation) -> Result<Vec<SetupStep>> {
        self.update_copies(at)?;
        builds::for_tests(at.site, at.tree)
    }

    fn missing(&self, site: &Site, _: &TrackedFiles) -> Option<(Vec<String>, &'static str)> {
        dependencies(&files::json(&site.lane.join(&site.prefix).join(MANIFEST))).next()?;
        let is_installed = self.0.iter().any(|it| it.path(site).exists()) || site.lane.join(PLUG_AND_PLAY).exists();
        let advice = "install the dependencies in the checkout, or add the command to `setup_commands`";
        (!is_installed).then(|| (vec!["node_modules".to_owned()], advice))
    }
}

fn pnpm_workspace(site: &Site) -> Option<PathBuf> {
    let project = site.checkout.join(&site.prefix);
    let subfolders = files::entries(&project).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders = site.folders_upward().chain(subfolders.take(MAX_SUBFOLDERS).map(|entry| entry.path()));
    folders.find(|folder| ["pnpm-lock.yaml", "pnpm-workspace.yaml"].iter().any(|it| folder.join(it).exists()))
}

/// The store that a `node_modules` was installed from, without its version folder. pnpm refuses to add from another.
fn pnpm_store(workspace: &Path) -> Option<PathBuf> {
    let state = files::text(&workspace.join("node_modules/.modules.yaml"));
    let value = state.lines().find_map(|line| line.trim_start_matches([' ', '"']).strip_prefix("storeDir"))?;
    let store = value.trim_start_matches(['"', ':', ' ']).trim_end_matches([',', '"']).replace("\\\\", "\\");
    Some(Path::new(&store).parent()?.to_owned())
}
