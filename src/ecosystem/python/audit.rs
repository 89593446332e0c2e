//! Tells an install from a hand edit in a virtual environment.
//!
//! An installer lists each file that it writes in a `RECORD`, which it writes last. A file that is in no new `RECORD`,
//! or is younger than its own, was therefore changed by hand.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::bytecode;
use super::dist::Dist;
use super::environments::SCRIPTS;
use super::overlay::BaseEnvironment;
use super::place::LayerPlace;
use crate::deps::{self, AuditFindings, InstalledPackage, Situation};
use crate::fs::{self as files, EntryKind, FileChange, TreeState};

/// New files of other kinds are what packages download or cache when they run.
const LOADABLE: [&str; 5] = ["py", "pyc", "pth", "so", "pyd"];
/// How the names of the files start that making an environment writes.
const SCAFFOLDING: [&str; 4] = ["activate", "deactivate", "pydoc", "_virtualenv."];

pub struct LayerReview {
    pub edited: Vec<String>,
    undeclared: Vec<Dist>,
    /// Installs of the project itself that would not follow the lane's sources.
    copies: Vec<Dist>,
    is_complete: bool,
    /// Unlike uv, pip does not notice when an editable install's entry points have gone stale.
    has_pip_editable: bool,
}

impl LayerReview {
    pub fn of(
        at: &Situation,
        layer: &LayerPlace,
        base: &BaseEnvironment,
        (sealed, now): &(TreeState, TreeState),
        manifests_changed: bool,
    ) -> Self {
        let (site, place) = (at.site, &layer.folder);
        let changes: Vec<_> = sealed.changes_to(now).collect();
        let changed: HashSet<_> = changes.iter().map(|change| place.join(&change.path)).collect();
        let dists = layer.site_packages().map(|folder| Dist::all_in(&folder)).unwrap_or_default();
        let mut listed = HashMap::new();
        for dist in &dists {
            let installed_at = files::modified(&dist.record()).filter(|_| changed.contains(&dist.record()));
            for file in dist.files() {
                listed.entry(file).and_modify(|at: &mut Option<_>| *at = installed_at.max(*at)).or_insert(installed_at);
            }
        }
        let is_explained = |change: &FileChange| match (listed.get(&place.join(&change.path)), change.after) {
            (Some(installed_at), Some(_)) => files::modified(&place.join(&change.path)) <= *installed_at,
            (Some(_), None) => files::has_extension(&change.path, &["pyc"]),
            (None, None) => true,
            (None, Some(_)) => is_harmless(place, change),
        };
        let name = site.name_of(place).unwrap_or_else(|| "$VIRTUAL_ENV".to_owned());
        let shown = |path: &Path| Path::new(&name).join(path).display().to_string();
        let edited = changes.iter().filter(|change| !is_explained(change)).map(|change| shown(&change.path)).collect();

        let is_of_project = |dist: &Dist| {
            dist.origin().is_some_and(|origin| {
                origin.folder.starts_with(&site.lane) || origin.folder.starts_with(&site.checkout)
            })
        };
        let follows_lane =
            |dist: &Dist| dist.origin().is_some_and(|it| it.is_editable && it.folder.starts_with(&site.lane));
        let fresh = dists.into_iter().filter(|dist| changed.contains(&dist.record()));
        let (own, foreign): (Vec<_>, Vec<_>) = fresh.partition(is_of_project);
        let (editable, copies): (Vec<_>, Vec<_>) = own.into_iter().partition(follows_lane);
        Self {
            edited,
            undeclared: undeclared(at, base, foreign, manifests_changed),
            copies,
            is_complete: changes.iter().all(|change| change.after.is_some()),
            has_pip_editable: editable.iter().any(|dist| !dist.is_installed_by("uv")),
        }
    }

    pub fn suits_next_job(&self) -> bool {
        self.edited.is_empty()
            && self.undeclared.is_empty()
            && self.copies.is_empty()
            && self.is_complete
            && !self.has_pip_editable
    }

    /// Removes the undeclared installs and the copies of the project. Where the user's environment has a package of
    /// the same name, Python then finds that one again.
    pub fn remove_unwanted(&self, layer: &LayerPlace, findings: &mut AuditFindings) -> Result<()> {
        findings.undeclared.extend(self.undeclared.iter().map(|dist| dist.name.clone()));
        let place = &layer.folder;
        let paths = self.undeclared.iter().chain(&self.copies).flat_map(Dist::files);
        let paths: Vec<PathBuf> = paths.filter(|path| path.starts_with(place) && layer.holds(path)).collect();
        paths.iter().filter(|path| !path.is_dir()).try_for_each(|path| files::remove(path))?;
        // An emptied folder would still import, as a namespace package.
        let mut folders: Vec<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        folders.retain(|folder| {
            folder.ancestors().skip(1).any(|it| it.ends_with("site-packages") && it.starts_with(place))
        });
        folders.sort_unstable();
        folders.dedup();
        let mut emptied = folders.into_iter().rev().filter(|it| files::names(it).all(|name| name == bytecode::FOLDER));
        emptied.try_for_each(files::remove)
    }
}

fn is_harmless(place: &Path, change: &FileChange) -> bool {
    let name = change.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if SCAFFOLDING.iter().any(|start| name.starts_with(start)) {
        return true;
    }
    if change.path.starts_with(SCRIPTS) {
        let real = dunce::canonicalize(place.join(&change.path)).unwrap_or_default();
        let real_name = real.file_name().unwrap_or_default().to_string_lossy();
        return (change.after == Some(EntryKind::Link) || cfg!(windows)) && real_name.starts_with("py");
    }
    let is_installed_code = change.path.iter().any(|folder| folder == "site-packages");
    !is_installed_code
        || change.before.is_none()
            && change.after == Some(EntryKind::File)
            && !files::has_extension(&change.path, &LOADABLE)
}

fn undeclared(at: &Situation, base: &BaseEnvironment, fresh: Vec<Dist>, manifests_changed: bool) -> Vec<Dist> {
    let theirs: HashMap<_, _> = base.dists().into_iter().rev().map(|dist| (dist.name, dist.version)).collect();
    // Upgrading the installer itself is a habit, and nothing that tests depend on.
    let is_news = |dist: &Dist| {
        theirs.get(&dist.name) != Some(&dist.version) && !["pip", "setuptools", "wheel"].contains(&&*dist.name)
    };
    let installed = fresh.into_iter().filter(is_news).map(|dist| InstalledPackage {
        name: dist.name.clone(),
        version: dist.version.clone(),
        replaces: theirs.contains_key(&dist.name),
        requires: dist.requirements(),
        location: dist,
    });
    let undeclared =
        deps::undeclared(installed.collect(), at.tree.mentions(at.site, &["tox.ini", "pytest.ini"]), manifests_changed);
    undeclared.into_iter().map(|package| package.location).collect()
}
