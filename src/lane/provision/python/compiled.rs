//! Ignored files inside Python packages: compiled extension modules, and the version file that a build generates.
//!
//! The lane gets the checkout's, for as long as their sources are the checkout's. Otherwise they are built again before
//! the tests, which would pass any change to a `.c` file.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::super::record::Record;
use super::super::steps::Step;
use super::super::tree::{self, Tree};
use super::super::{Site, files};
use super::dist::Dist;
use super::{MANIFESTS, own_code};

const BINARIES: [&str; 4] = ["so", "pyd", "dylib", "dll"];
const GENERATED: [&str; 3] = ["_version.py", "version.py", "__version__.py"];
const SOURCES: [&str; 14] = ["c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f", "f90", "cu", "zig"];
const RECIPES: [&str; 5] = ["setup.py", "Cargo.toml", "Cargo.lock", "CMakeLists.txt", "meson.build"];

pub fn in_checkout(site: &Site, tree: &Tree) -> Vec<String> {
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
    let library = super::users_environment(site).map(|base| base.join("lib")).unwrap_or_default();
    files::entries(&library).any(|python| python.path().join("site-packages/easy-install.pth").exists())
}

/// Searches the folders of a project that hold tracked Python files, and those that belong on the path.
fn untracked(top: &Path, tree: &Tree, project: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let roots = own_code::packages(tree).into_iter().filter(|package| package.project == project).map(|it| it.root);
    let modules = tree.below(project).iter().filter(|path| path.ends_with(".py") || path.ends_with(".pyx"));
    let folders: BTreeSet<_> = modules.map(|path| tree::folder(path).to_owned()).chain(roots).collect();
    let paths = folders.iter().flat_map(|folder| {
        files::names(&top.join(folder)).filter(|name| is_wanted(name)).map(move |name| tree::join(folder, &name))
    });
    paths.filter(|path| !tree.has(path)).collect()
}

fn binaries(site: &Site, tree: &Tree, project: &str) -> Vec<String> {
    untracked(&site.lane, tree, project, |name| files::has_extension(name, &BINARIES))
}

fn sources<'a>(tree: &'a Tree, project: &str) -> Vec<&'a String> {
    let all = tree.below(project).iter();
    all.filter(|path| files::has_extension(path, &SOURCES) || RECIPES.contains(&tree::name(path))).collect()
}

/// Notes what the binaries that the lane has now were built from.
pub fn note_sources(site: &Site, tree: &Tree, record: &mut Record, has_run_setup: bool) {
    let old = std::mem::take(&mut record.compiled_from);
    for project in tree.folders_with(&MANIFESTS) {
        let sources = sources(tree, project);
        if !sources.iter().any(|path| files::has_extension(path, &SOURCES)) {
            continue;
        }
        let binaries = binaries(site, tree, project);
        let digest = if record.carried.iter().any(|mirror| !mirror.is_set_up && binaries.contains(&mirror.root)) {
            Some(tree::contents_digest(&site.checkout, sources))
        } else if has_run_setup && !binaries.is_empty() {
            Some(tree::contents_digest(&site.lane, sources))
        } else {
            old.get(project).copied()
        };
        record.compiled_from.extend(digest.map(|digest| (project.to_owned(), digest)));
    }
}

/// The builds that the tree in the lane needs. The binaries that they replace are removed.
pub fn steps(site: &Site, tree: &Tree, record: &mut Record) -> Result<Vec<Step>> {
    let mut rebuilt_by_setup = false;
    for mirror in record.carried.iter_mut().filter(|mirror| files::has_extension(&mirror.root, &BINARIES)) {
        rebuilt_by_setup |= mirror.refresh(site)?;
    }
    if rebuilt_by_setup {
        super::super::forget(site);
        record.compiled_from.values_mut().for_each(|digest| *digest = 0);
    }
    let dists = record.layers.iter().flat_map(|layer| &layer.base.sites).flat_map(|folder| Dist::all_in(folder));
    let command = if dists.into_iter().any(|dist| dist.name == "pip") {
        // Without isolation the build needs no network, but it does need the user to have the build tools.
        "python -m pip install --no-deps --no-build-isolation -e . || python -m pip install --no-deps -e ."
    } else {
        "uv pip install --no-deps --reinstall -e ."
    };
    let mut steps = Vec::new();
    for (project, built_from) in &record.compiled_from {
        let binaries = binaries(site, tree, project);
        if binaries.is_empty() || tree::contents_digest(&site.lane, sources(tree, project)) != *built_from {
            binaries.iter().try_for_each(|binary| files::remove(&site.lane.join(binary)))?;
            steps.push(Step::new(project, command));
        }
    }
    Ok(steps)
}
