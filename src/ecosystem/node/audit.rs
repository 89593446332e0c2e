//! Tells an install from a hand edit in `node_modules`.
//!
//! A package manager replaces a package's whole folder, and writes its own state file when it has finished. A file that
//! changed in a folder that stayed, or after that state file, was therefore changed by hand.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::packages::{MANIFEST, dependencies, manager};
use crate::deps::{self, AuditFindings, InstalledPackage, Mirror, Site, Situation, tracked};
use crate::fs::{self as files, EntryKind, FileChange, TreeState};

const STATE_FILES: [&str; 6] = [
    ".package-lock.json",
    ".modules.yaml",
    ".pnpm-workspace-state.json",
    ".pnpm-workspace-state-v1.json",
    ".yarn-integrity",
    ".yarn-state.yml",
];
/// New files of other kinds are what packages download or log when they run.
const LOADABLE: [&str; 8] = ["js", "cjs", "mjs", "json", "node", "ts", "wasm", "jsx"];

/// Undoes hand edits and undeclared installs, and notes them.
pub fn audit(at: &Situation, mirrors: &mut [Mirror], findings: &mut AuditFindings) -> Result<()> {
    let site = at.site;
    let drifts: Vec<_> = mirrors.iter().filter_map(|mirror| Drift::of(site, mirror)).collect();
    if drifts.is_empty() {
        return Ok(());
    }
    let installed_at = drifts.iter().filter_map(Drift::installed_at).max();
    let edits: Vec<_> = drifts.iter().flat_map(|drift| drift.hand_edits(installed_at)).collect();
    let installed = drifts.iter().flat_map(Drift::installed).collect();
    let mentions = at.tree.mentions(site, &[]);
    let undeclared = deps::undeclared(installed, mentions, findings.is_setup_outdated);
    if edits.is_empty() {
        findings.undeclared.extend(undeclared.iter().map(|package| package.name.clone()));
    }
    // An install can also take packages away, as `npm ci` does under `NODE_ENV=production`.
    let is_harmless = edits.is_empty() && undeclared.is_empty() && !drifts.iter().any(Drift::has_lost_packages);
    findings.edited.extend(edits);
    if !is_harmless {
        for mirror in mirrors {
            findings.undid_setup |= mirror.restore(site)?;
        }
    }
    Ok(())
}

struct Drift<'a> {
    site: &'a Site,
    mirror: &'a Mirror,
    root: PathBuf,
    sealed: TreeState,
    now: TreeState,
}

impl<'a> Drift<'a> {
    fn of(site: &'a Site, mirror: &'a Mirror) -> Option<Self> {
        mirror.drift(site).map(|(sealed, now)| Self { site, mirror, root: mirror.path(site), sealed, now })
    }

    fn has_changed(&self, path: impl AsRef<Path>) -> bool {
        self.now.get(path.as_ref()) != self.sealed.get(path.as_ref())
    }

    fn has_lost_packages(&self) -> bool {
        self.sealed.entries().any(|(path, _)| is_top_level(&path) && self.now.get(path).is_none())
    }

    /// When the job's last install ended.
    fn installed_at(&self) -> Option<SystemTime> {
        // Bun keeps no state file, so only its replaced folders tell.
        if manager(&self.site.lane, tracked::folder(&self.mirror.root)) == "bun" {
            return Some(SystemTime::now());
        }
        STATE_FILES.iter().filter(|it| self.has_changed(it)).filter_map(|it| files::modified(&self.root.join(it))).max()
    }

    fn hand_edits(&self, installed_at: Option<SystemTime>) -> Vec<String> {
        if self.now.is_empty() {
            return Vec::new();
        }
        let edits = self.sealed.changes_to(&self.now).filter(|it| !self.is_explained(it, installed_at));
        edits.map(|edit| Path::new(&self.mirror.root).join(edit.path).display().to_string()).collect()
    }

    fn is_explained(&self, change: &FileChange, installed_at: Option<SystemTime>) -> bool {
        let Some(package) = package_of(&change.path) else { return false };
        let name = package.file_name().unwrap_or_default().as_encoded_bytes();
        let is_program = name == b".bin";
        let is_tool_output = name.starts_with(b".") && !is_program;
        let is_new_data = change.before.is_none() && change.after == Some(EntryKind::File) && package != change.path;
        if is_tool_output || is_new_data && !is_program && !files::has_extension(&change.path, &LOADABLE) {
            return true;
        }
        let is_installed = installed_at.is_some_and(|installed_at| {
            files::modified(&self.root.join(&change.path)).is_none_or(|modified| modified <= installed_at)
                && (is_program || self.has_changed(&package) || self.replaces(&package))
        });
        is_installed || self.mirror.matches_checkout(self.site, &change.path)
    }

    /// Whether the checkout has another version of a package. Yarn 1 upgrades one inside its old folder.
    fn replaces(&self, package: &Path) -> bool {
        let version_in = |root: &Path| files::json(&root.join(package).join(MANIFEST))["version"].take();
        let theirs = version_in(&self.site.checkout.join(&self.mirror.root));
        !theirs.is_null() && theirs != version_in(&self.root)
    }

    /// The packages that the project's code can import now and could not before.
    fn installed(&self) -> Vec<InstalledPackage<PathBuf>> {
        let changed =
            self.now.entries().map(|(path, _)| path).filter(|path| is_top_level(path) && self.has_changed(path));
        let installed = changed.filter_map(|package| {
            let replaces = self.replaces(&package);
            let location = self.root.join(&package);
            let manifest = files::json(&location.join(MANIFEST));
            (replaces || self.sealed.get(&package).is_none()).then(|| InstalledPackage {
                name: package
                    .to_string_lossy()
                    .rsplit("node_modules")
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches(['/', '\\'])
                    .into(),
                version: manifest["version"].as_str().unwrap_or_default().into(),
                replaces,
                requires: dependencies(&manifest).collect::<Vec<_>>().join(" "),
                location,
            })
        });
        installed.collect()
    }
}

/// Whether a path is the folder of a package that the project's code can import.
fn is_top_level(path: &Path) -> bool {
    package_of(path).is_some_and(|package| package == path) && !path.iter().any(is_hidden)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The innermost package that holds a path, such as `a/node_modules/@b/c` for `a/node_modules/@b/c/index.js`.
fn package_of(path: &Path) -> Option<PathBuf> {
    let names: Vec<_> = path.iter().collect();
    let start = names.iter().rposition(|name| *name == "node_modules").map_or(0, |position| position + 1);
    let length = if names.get(start)?.as_encoded_bytes().starts_with(b"@") { 2 } else { 1 };
    Some(names.get(..start + length)?.iter().collect())
}
