//! Ignored files inside Python packages: compiled extension modules, and the version file that a build generates.
//!
//! The lane gets the checkout's, for as long as their sources are the checkout's. Otherwise they are built again before
//! the tests, or any change to a `.c` file would pass.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::environments::{MANIFESTS, users_environment};
use super::own_code;
use crate::deps::{CopyRules, Mirror, SealedFolder, SetupStep, Site, Situation, TrackedFiles, tracked};
use crate::fs as files;

const BINARIES: [&str; 4] = ["so", "pyd", "dylib", "dll"];
const GENERATED: [&str; 3] = ["_version.py", "version.py", "__version__.py"];
const SOURCES: [&str; 14] = ["c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f", "f90", "cu", "zig"];
const RECIPES: [&str; 5] = ["setup.py", "Cargo.toml", "Cargo.lock", "CMakeLists.txt", "meson.build"];
/// Without isolation the build needs no network, but it does need the user to have the build tools.
const BUILD_BY_PIP: &str =
    "python -m pip install --no-deps --no-build-isolation -e . || python -m pip install --no-deps -e .";
const BUILD_BY_UV: &str = "uv pip install --no-deps --reinstall -e .";

#[derive(Default, Serialize, Deserialize)]
pub struct CompiledModules {
    pub mirrors: Vec<Mirror>,
    /// For each project with compiled modules, a digest of the sources that they were built from, if that is known.
    built_from: BTreeMap<String, Option<u64>>,
}

impl CompiledModules {
    pub fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        let roots = Mirror::ignored_in_checkout(site, &self.mirrors, in_checkout(site, tree))?;
        Mirror::choose(site, tree, &mut self.mirrors, roots, CopyRules::PLAIN)
    }

    /// Notes what the binaries that the lane has now were built from.
    pub fn note_sources(&mut self, site: &Site, tree: &TrackedFiles, has_run_setup: bool) {
        let old = std::mem::take(&mut self.built_from);
        for project in tree.folders_with(&MANIFESTS) {
            let sources = sources(tree, project);
            if !sources.iter().any(|path| files::has_extension(path, &SOURCES)) {
                continue;
            }
            let binaries = binaries(site, tree, project);
            let digest = if self.mirrors.iter().any(|mirror| !mirror.is_set_up && binaries.contains(&mirror.root)) {
                Some(Some(tracked::contents_digest(&site.checkout, sources)))
            } else if has_run_setup && !binaries.is_empty() {
                Some(Some(tracked::contents_digest(&site.lane, sources)))
            } else {
                old.get(project).copied()
            };
            self.built_from.extend(digest.map(|digest| (project.to_owned(), digest)));
        }
    }

    /// The builds that the tree in the lane needs. The binaries that they replace are removed.
    pub fn builds(&mut self, at: &Situation, has_pip: impl Fn() -> bool) -> Result<Vec<SetupStep>> {
        let Situation { site, tree, .. } = *at;
        for mirror in self.mirrors.iter_mut().filter(|mirror| files::has_extension(&mirror.root, &BINARIES)) {
            if mirror.refresh(at)? {
                self.built_from.values_mut().for_each(|digest| *digest = None);
            }
        }
        let mut steps = Vec::new();
        for (project, built_from) in &self.built_from {
            let binaries = binaries(site, tree, project);
            if binaries.is_empty() || Some(tracked::contents_digest(&site.lane, sources(tree, project))) != *built_from
            {
                binaries.iter().try_for_each(|binary| site.remove(binary))?;
                steps.push(SetupStep::new(project, if has_pip() { BUILD_BY_PIP } else { BUILD_BY_UV }));
            }
        }
        Ok(steps)
    }
}

fn in_checkout(site: &Site, tree: &TrackedFiles) -> Vec<String> {
    let is_carried =
        |name: &str| files::has_extension(name, &BINARIES) || GENERATED.contains(&name) || name.ends_with(".egg-info");
    let projects = tree.folders_with(&MANIFESTS).into_iter();
    let found: BTreeSet<_> =
        projects.flat_map(|project| untracked(&site.checkout, tree, project, is_carried)).collect();
    // Only the old kind of editable install has no other metadata.
    let is_needed = |path: &String| !path.ends_with(".egg-info") || has_develop_install(site);
    found.into_iter().filter(is_needed).collect()
}

fn has_develop_install(site: &Site) -> bool {
    let library = users_environment(site).map(|base| base.join("lib")).unwrap_or_default();
    files::entries(&library).any(|python| python.path().join("site-packages/easy-install.pth").exists())
}

/// Searches the folders of a project that hold tracked Python files, and those that belong on the path.
fn untracked(top: &Path, tree: &TrackedFiles, project: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let roots = own_code::packages(tree).into_iter().filter(|package| package.project == project).map(|it| it.root);
    let modules = tree.below(project).iter().filter(|path| path.ends_with(".py") || path.ends_with(".pyx"));
    let folders: BTreeSet<_> = modules.map(|path| tracked::folder(path).to_owned()).chain(roots).collect();
    let paths = folders.iter().flat_map(|folder| {
        files::names(&top.join(folder)).filter(|name| is_wanted(name)).map(move |name| tracked::join(folder, &name))
    });
    paths.filter(|path| !tree.has(path)).collect()
}

fn binaries(site: &Site, tree: &TrackedFiles, project: &str) -> Vec<String> {
    untracked(&site.lane, tree, project, |name| files::has_extension(name, &BINARIES))
}

fn sources<'a>(tree: &'a TrackedFiles, project: &str) -> Vec<&'a String> {
    let all = tree.below(project).iter();
    all.filter(|path| files::has_extension(path, &SOURCES) || RECIPES.contains(&tracked::name(path))).collect()
}
