//! Makes sure that the project's modules are imported from the lane, by asking Python.
//!
//! Rewriting paths covers ordinary editable installs. This covers the rest: a copy made by `pip install .`, the same
//! project from an index or from another worktree, a tree of links, a finder that keeps its paths elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::dist::Dist;
use super::environments::{MANIFESTS, project_name};
use super::overlay::BaseEnvironment;
use super::place::LayerPlace;
use crate::deps::{Situation, TrackedFiles, tracked};
use crate::fs as files;

const FIRST_PTH: &str = "zz-grok-delegate.pth";
/// Puts the lane's folders first on the path. A package that the lane does not have, wherever it might lie, is barred
/// from being imported, as an installed copy would stand in for it.
const HOOK: &str = "import sys; sys.path[:0] = {roots}; sys.modules.update(dict.fromkeys(\
    name for name, places in {places}.items() if not any(map(__import__('os').path.exists, places))))\n";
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
pub struct OwnPackage {
    pub name: String,
    /// The folder of the project's manifest.
    pub project: String,
    /// The folder that belongs on the path.
    pub root: String,
}

pub fn packages(tree: &TrackedFiles) -> BTreeSet<OwnPackage> {
    let mut packages = BTreeSet::new();
    for project in tree.folders_with(&MANIFESTS) {
        let inner = ["src", "lib", "python"].map(|name| tracked::join(project, name));
        for root in
            inner.into_iter().filter(|root| !tree.has_file(&tracked::join(root, "__init__.py"))).chain([project.into()])
        {
            let sources =
                tree.below(&root).iter().filter_map(|path| path[tracked::join(&root, "").len()..].strip_suffix(".py"));
            let names: BTreeSet<_> = sources.filter_map(|source| source.split('/').next()).collect();
            let names = names.into_iter().filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'));
            packages.extend(names.map(|name| OwnPackage {
                name: name.into(),
                project: project.into(),
                root: root.clone(),
            }));
        }
    }
    packages
}

/// Puts the lane's sources first for the packages that come from elsewhere, and describes those that still do.
pub fn redirect(at: &Situation, layer: &LayerPlace, base: &BaseEnvironment) -> Result<Vec<String>> {
    let Some(site_packages) = layer.site_packages() else { return Ok(Vec::new()) };
    let mut dists = base.dists();
    dists.extend(Dist::all_in(&site_packages));
    let mut packages = packages(at.tree);
    let names: Vec<_> =
        at.tree.folders_with(&MANIFESTS).iter().filter_map(|it| project_name(&at.site.lane.join(it))).collect();
    if dists.iter().any(|dist| names.contains(&dist.name) && !dist.origin().is_some_and(|it| it.is_editable)) {
        // An installed copy also holds the packages that the job has deleted.
        packages
            .extend(self::packages(&TrackedFiles::of_checkout(at.site, |it| MANIFESTS.contains(&tracked::name(it)))?));
    }
    if packages.is_empty() {
        return Ok(Vec::new());
    }
    let hook = site_packages.join(FIRST_PTH);
    files::remove(&hook)?;
    let sites: Vec<_> = base.sites.iter().map(PathBuf::as_path).chain([site_packages.as_path()]).collect();
    let found = strays(at, layer, &sites, &dists, &packages)?;
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let root_of = |package: &OwnPackage| files::at(&at.site.lane, &package.root);
    let roots: BTreeSet<_> = found.iter().map(|(package, _)| root_of(package)).collect();
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (package, _) in &found {
        let folder = root_of(package).join(&package.name);
        places.entry(&package.name).or_default().extend([folder.with_extension("py"), folder]);
    }
    let (before, after) = HOOK.split_once("{places}").unwrap_or_default();
    fs::write(
        hook,
        before.replace("{roots}", &serde_json::to_string(&roots)?) + &serde_json::to_string(&places)? + after,
    )?;
    let remaining = strays(at, layer, &sites, &dists, &packages)?;
    Ok(remaining.iter().map(|(package, origin)| format!("{} from {}", package.name, origin.display())).collect())
}

/// The packages that Python would import from outside the lane, each with the place that it would come from.
fn strays<'a>(
    at: &Situation,
    layer: &LayerPlace,
    sites: &[&Path],
    dists: &[Dist],
    packages: &'a BTreeSet<OwnPackage>,
) -> Result<Vec<(&'a OwnPackage, PathBuf)>> {
    let site = at.site;
    let arguments: Vec<_> =
        ["-B", "-c", LOCATE].into_iter().chain(packages.iter().map(|it| it.name.as_str())).collect();
    let answer = at.setup.ask(&layer.interpreter(), &arguments, &site.private)?;
    let (library, origins): (PathBuf, BTreeMap<String, Option<PathBuf>>) =
        serde_json::from_str(&answer).context("Python gave no answer")?;

    let is_stray = |package: &OwnPackage, origin: &Path| {
        let name = project_name(&site.lane.join(&package.project));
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
