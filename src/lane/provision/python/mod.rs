//! Python: a thin virtual environment in the lane, layered over the user's.
//!
//! The layer sees all of the user's packages without copying them, takes every install itself, and resolves the
//! project's own packages to the lane. A project without a virtual environment gets one over the `python3` on `PATH`.

mod audit;
pub mod compiled;
mod dist;
mod layer;
mod managed;
mod overlay;
mod own_code;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use layer::Layer;

use super::tree::{self, Tree};
use super::{Site, files, words};
use crate::contract::RepoPath;

pub const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
const PYTHON: &str = if cfg!(windows) { "python.exe" } else { "python" };
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const OTHER_MARKERS: [&str; 5] = ["requirements.txt", "requirements-dev.txt", "Pipfile", "tox.ini", "pytest.ini"];
const USUAL_NAMES: [&str; 4] = [".venv", "venv", "env", ".env"];

/// What a job's variables say about Python.
pub struct Paths {
    /// The layer that comes first on `PATH`. It is built only if the lane turns out to hold Python.
    pub layer: Option<PathBuf>,
    pub virtual_env: Option<PathBuf>,
    /// For `PYTHONPATH`.
    pub sources: Vec<PathBuf>,
}

impl Paths {
    pub fn of(site: &Site) -> Self {
        match users_environment(site) {
            Some(base) => {
                let layer = Layer::new(in_tree(site, &base), None).place(site);
                Self { layer: Some(layer.clone()), virtual_env: Some(layer), sources: Vec::new() }
            }
            // The tests may name an environment that is unknown here, and that has the checkout installed.
            None => {
                Self { layer: Some(Layer::new(None, None).place(site)), virtual_env: None, sources: source_root(site) }
            }
        }
    }
}

/// The activated environment, else the project's own.
fn users_environment(site: &Site) -> Option<PathBuf> {
    let project = site.checkout.join(&site.prefix);
    let named =
        ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(env::var_os).map(|it| project.join(it));
    let usual = site.folders_upward().flat_map(|folder| USUAL_NAMES.map(|name| folder.join(name)));
    let managed = site.folders_upward().filter_map(|folder| managed::environment(&folder));
    named.chain(usual).chain(managed).find(|folder| is_environment(folder))
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// An environment inside the checkout has its layer at the same place in the lane, where commands look for it.
fn in_tree(site: &Site, base: &Path) -> Option<String> {
    let relative = site.in_lane(base)?.strip_prefix(&site.lane).map(RepoPath::from_relative).ok()?;
    (!relative.is_top()).then(|| relative.to_string())
}

/// The folder that holds the project's package, if that is plain from the checkout.
fn source_root(site: &Site) -> Vec<PathBuf> {
    let project = site.checkout.join(&site.prefix);
    let Some(name) = project_name(&project).map(|name| name.replace('-', "_")) else { return Vec::new() };
    let has_package = |root: &Path| files::entries(root).any(|entry| entry.path().join("__init__.py").is_file());
    let lane = site.lane.join(&site.prefix).components().collect::<PathBuf>();
    if has_package(&project.join("src")) {
        return vec![lane.join("src")];
    }
    Vec::from_iter(project.join(name).join("__init__.py").is_file().then_some(lane))
}

/// The normalized name that a project's manifest gives, without running it.
fn project_name(folder: &Path) -> Option<String> {
    let pyproject = toml::Value::Table(files::toml(&folder.join("pyproject.toml")));
    let tables = [pyproject.get("project"), pyproject.get("tool").and_then(|tool| tool.get("poetry"))];
    let declared = tables.into_iter().flatten().find_map(|table| Some(table.get("name")?.as_str()?.to_owned()));
    let assigned = |file: &&str| {
        let text = files::text(&folder.join(file));
        let value = |part: &str| Some(part.trim().strip_prefix("name")?.trim_start().strip_prefix('=')?.to_owned());
        Some(text.split(['\n', '(', ',', ')']).find_map(value)?.trim_matches([' ', '"', '\'']).to_owned())
    };
    declared.or_else(|| ["setup.cfg", "setup.py"].iter().find_map(assigned)).map(|name| words::normal_name(&name))
}

/// Makes `layers` the ones that the lane should have, and removes the others.
pub fn choose(site: &Site, tree: &Tree, layers: &mut Vec<Layer>) -> Result<()> {
    let mut wanted = Vec::from_iter(main_layer(site, tree));
    let root = site.root();
    let markers: Vec<_> = MANIFESTS.into_iter().chain(OTHER_MARKERS).collect();
    for folder in tree.folders_with(&markers).into_iter().chain((!wanted.is_empty()).then_some(root.as_str())) {
        for path in USUAL_NAMES.map(|name| tree::join(folder, name)) {
            let base = Some(site.checkout.join(&path)).filter(|base| is_environment(base));
            // Without a base it is only watched: `uv run` or a set-up command may make an environment there.
            if base.is_some() || tree::name(&path) == ".venv" || is_environment(&site.lane.join(&path)) {
                wanted.push(Layer::new(Some(path), base.map(|base| base.join(SCRIPTS).join(PYTHON))));
            }
        }
    }
    let mut old = std::mem::take(layers);
    for layer in wanted.into_iter().filter(|layer| !layer.in_tree.as_ref().is_some_and(|path| tree.has(path))) {
        if layers.iter().all(|other| other.in_tree != layer.in_tree) {
            let kept = old.iter().position(|other| other.is_same(&layer)).map(|index| old.swap_remove(index));
            layers.push(kept.unwrap_or(layer));
        }
    }
    old.iter().filter(|it| !it.in_tree.as_ref().is_some_and(|path| tree.has(path))).try_for_each(|it| it.remove(site))
}

fn main_layer(site: &Site, tree: &Tree) -> Option<Layer> {
    if let Some(base) = users_environment(site) {
        return Some(Layer::new(in_tree(site, &base), Some(base.join(SCRIPTS).join(PYTHON))));
    }
    tree.below(&site.root()).iter().find(|path| path.ends_with(".py"))?;
    let python = ["python3", "python"].into_iter().find_map(crate::process::find_program)?;
    Some(Layer::new(None, Some(python)))
}
