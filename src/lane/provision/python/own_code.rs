//! Makes sure that the project's modules are imported from the lane, by asking Python.
//!
//! Rewriting paths covers ordinary editable installs. This covers the rest: a copy made by `pip install .`, the same
//! project from an index or from another worktree, a tree of links, a finder that keeps its paths elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::super::tree::{self, Tree};
use super::super::{Job, files};
use super::dist::Dist;
use super::{Layer, MANIFESTS};

const FIRST_PTH: &str = "zz-grok-delegate.pth";
/// Prints where the standard library is, and where each name would be imported from. A finder that raises gives `?`.
const LOCATE: &str = "\
import sys
sys.path[:] = filter(None, sys.path)
import importlib.util, json, os
def locate(name):
    try:
        spec = importlib.util.find_spec(name)
    except Exception:
        return '?'
    return spec and (spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or []), None))
print(json.dumps([os.path.dirname(os.__file__), {name: locate(name) for name in sys.argv[1:]}]))";

/// A top-level module or package of one of the repository's projects.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Package {
    pub name: String,
    /// The folder of the project's manifest.
    pub project: String,
    /// The folder that belongs on the path.
    pub root: String,
}

pub fn packages(tree: &Tree) -> BTreeSet<Package> {
    let mut packages = BTreeSet::new();
    for project in tree.folders_with(&MANIFESTS) {
        let inner = ["src", "lib", "python"].map(|name| tree::join(project, name));
        for root in
            inner.into_iter().filter(|root| !tree.has_file(&tree::join(root, "__init__.py"))).chain([project.into()])
        {
            let sources =
                tree.below(&root).iter().filter_map(|path| path[tree::join(&root, "").len()..].strip_suffix(".py"));
            let names: BTreeSet<_> = sources.filter_map(|source| source.split('/').next()).collect();
            let names = names.into_iter().filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'));
            packages.extend(names.map(|name| Package {
                name: name.into(),
                project: project.into(),
                root: root.clone(),
            }));
        }
    }
    packages
}

/// Puts the lane's sources first for the packages that come from elsewhere, and describes those that still do.
pub fn redirect(job: &Job, layer: &Layer) -> Result<Vec<String>> {
    let packages = packages(job.tree);
    let Some(site_packages) = layer.site_packages(job.site).filter(|_| !packages.is_empty()) else {
        return Ok(Vec::new());
    };
    let found = strays(job, layer, &site_packages, &packages)?;
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let roots: BTreeSet<_> = found.iter().map(|(package, _)| job.site.lane.join(&package.root)).collect();
    let hook = site_packages.join(FIRST_PTH);
    files::remove(&hook)?;
    fs::write(hook, format!("import sys; sys.path[:0] = {}\n", serde_json::to_string(&roots)?))?;
    let remaining = strays(job, layer, &site_packages, &packages)?;
    Ok(remaining.iter().map(|(package, origin)| format!("{} from {}", package.name, origin.display())).collect())
}

fn strays<'a>(
    job: &Job,
    layer: &Layer,
    site_packages: &Path,
    packages: &'a BTreeSet<Package>,
) -> Result<Vec<(&'a Package, PathBuf)>> {
    let site = job.site;
    let arguments: Vec<_> =
        ["-B", "-c", LOCATE].into_iter().chain(packages.iter().map(|it| it.name.as_str())).collect();
    let answer = job.setup.ask(&layer.interpreter(site), &arguments, &site.private)?;
    let (library, origins): (PathBuf, BTreeMap<String, Option<PathBuf>>) =
        serde_json::from_str(&answer).context("Python gave no answer")?;
    let sites: Vec<_> = layer.base.sites.iter().map(PathBuf::as_path).chain([site_packages]).collect();
    let dists: Vec<_> = sites.iter().flat_map(|folder| Dist::all_in(folder)).collect();

    let is_stray = |package: &Package, origin: &Path| {
        let name = super::project_name(&site.lane.join(&package.project));
        let folders = [&site.checkout, &site.lane].map(|top| top.join(&package.project));
        let mut own = dists.iter().filter(|dist| {
            name.as_ref() == Some(&dist.name) || dist.origin().is_some_and(|origin| folders.contains(&origin.folder))
        });
        let real = dunce::canonicalize(origin).unwrap_or_else(|_| origin.to_owned());
        // Dependencies and the standard library have modules named `tests` or `types` too.
        if sites.iter().any(|folder| dunce::canonicalize(folder).is_ok_and(|folder| real.starts_with(folder))) {
            return own.any(|dist| dist.files().iter().any(|file| file.starts_with(origin)));
        }
        let is_fine = real.starts_with(&site.lane) || origin.starts_with(&library);
        !is_fine && (real.starts_with(&site.checkout) || own.next().is_some())
    };
    let located = packages.iter().filter_map(|package| Some((package, origins.get(&package.name)?.clone()?)));
    Ok(located.filter(|(package, origin)| is_stray(package, origin)).collect())
}
