//! A thin virtual environment in the lane, layered over the user's.
//!
//! The layer sees all of the user's packages without copying them, takes every install itself, and resolves the
//! project's own packages to the lane. A project without a virtual environment gets one over the `python3` on `PATH`.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::compiled::CompiledModules;
use super::environments::{MANIFESTS, PYTHON, SCRIPTS, USUAL_NAMES, is_environment, project_name, users_environment};
use super::installs::{self, UsersPackages};
use super::layer::Layer;
use super::place::LayerPlace;
use crate::deps::{
    AuditFindings, Install, LaneEnvironment, Mirror, Provider, SealedFolder, Settling, SetupStep, Site, Situation,
    TrackedFiles, tracked,
};
use crate::fs::{self as files, record};

const OTHER_MARKERS: [&str; 3] = ["requirements.txt", "requirements-dev.txt", "Pipfile"];

#[derive(Default, Serialize, Deserialize)]
pub struct PythonLayers {
    /// The first is the one on the job's `PATH`.
    layers: Vec<Layer>,
    compiled: CompiledModules,
}

impl Provider for PythonLayers {
    fn saved(&self) -> Vec<u8> {
        record::encode(self)
    }

    /// The layer on `PATH` is built only if the lane turns out to hold Python.
    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {
        let base = users_environment(site);
        let layer = LayerPlace::of(site, base.as_ref().and_then(|base| in_tree(site, base)).as_deref()).folder;
        environment.search_first("PATH", [layer.join(SCRIPTS)]);
        // The tests may name an environment that is unknown here, and that has the checkout installed.
        environment.search_first("PYTHONPATH", if base.is_none() { source_root(site) } else { Vec::new() });
        if base.is_some() {
            environment.set("VIRTUAL_ENV", &layer);
        }
        if env::var_os("UV_PROJECT_ENVIRONMENT").is_some() {
            environment.set("UV_PROJECT_ENVIRONMENT", &layer);
        }
    }

    fn shared(&self, site: &Site) -> Vec<PathBuf> {
        let bases = self.layers.iter().filter_map(|layer| layer.python.as_ref()?.ancestors().nth(2));
        bases.filter(|base| is_environment(base)).map(Path::to_owned).chain(users_environment(site)).collect()
    }

    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        choose_layers(site, tree, &mut self.layers)?;
        self.compiled.choose(site, tree)
    }

    fn folders(&mut self) -> Vec<&mut dyn SealedFolder> {
        let mut folders = Mirror::as_folders(&mut self.compiled.mirrors);
        folders.extend(self.layers.iter_mut().map(|layer| layer as &mut dyn SealedFolder));
        folders
    }

    fn installs(&self, &Situation { site, tree, .. }: &Situation) -> Vec<Install> {
        let is_changed = |file: &&String| installs::is_declaration(file) && site.differs(file);
        let mut steps = Vec::new();
        for file in tree.declarations().iter().filter(is_changed) {
            let Some(layer) = self.layer_for(file) else { continue };
            let Some((folder, command)) = installs::command(site, file, &packages_of(layer)) else { continue };
            let place = layer.place(site).folder;
            let step =
                SetupStep::new(&folder, command).with("VIRTUAL_ENV", &place).with("UV_PROJECT_ENVIRONMENT", &place);
            steps.extend(Some(step.first_on_path(place.join(SCRIPTS))).filter(|step| !steps.contains(step)));
        }
        steps.into_iter().map(|step| Install { step, is_required: true }).collect()
    }

    fn settle(&mut self, at: &Situation, cause: Settling) -> Result<Option<String>> {
        if cause != Settling::Audited {
            self.compiled.note_sources(at.site, at.tree, cause == Settling::SetUp);
        }
        self.layers.iter_mut().find_map(|layer| layer.check_own_code(at).transpose()).transpose()
    }

    fn audit(&mut self, at: &Situation, findings: &mut AuditFindings) -> Result<()> {
        self.layers.iter_mut().try_for_each(|layer| layer.audit(at, findings))?;
        // The worker may well have rebuilt these, so putting them back is worth no warning.
        Mirror::put_back(at.site, &mut self.compiled.mirrors, findings).map(drop)
    }

    fn before_tests(&mut self, at: &Situation) -> Result<Vec<SetupStep>> {
        self.compiled.builds(at, || self.layers.iter().any(|layer| packages_of(layer).0.contains("pip")))
    }
}

impl PythonLayers {
    /// The layer over the nearest environment above a file, or else the one on `PATH`.
    fn layer_for(&self, file: &str) -> Option<&Layer> {
        let mut built = self.layers.iter().filter(|layer| layer.python.is_some());
        let own_of =
            |folder| built.clone().find(|it| it.in_tree.as_deref().is_some_and(|it| tracked::folder(it) == folder));
        // At the top, an environment that the user has activated comes before one that merely lies there.
        tracked::upward(file).filter(|folder| !folder.is_empty()).find_map(own_of).or_else(|| built.next())
    }
}

fn packages_of(layer: &Layer) -> UsersPackages {
    UsersPackages(layer.base.dists().into_iter().map(|dist| dist.name).collect())
}

/// An environment inside the checkout has its layer at the same place in the lane, where commands look for it.
fn in_tree(site: &Site, base: &Path) -> Option<String> {
    site.name_of(&site.relocation().path(base)?).filter(|path| !path.is_empty())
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

/// Makes `layers` the ones that the lane should have, and removes the others.
fn choose_layers(site: &Site, tree: &TrackedFiles, layers: &mut Vec<Layer>) -> Result<()> {
    let mut wanted = Vec::from_iter(main_layer(site, tree));
    let root = site.root();
    let markers: Vec<_> = MANIFESTS.into_iter().chain(OTHER_MARKERS).collect();
    for folder in tree.folders_with(&markers).into_iter().chain((!wanted.is_empty()).then_some(root.as_str())) {
        for path in USUAL_NAMES.map(|name| tracked::join(folder, name)) {
            let base = Some(site.checkout.join(&path)).filter(|base| is_environment(base));
            // Without a base it is only watched: `uv run` or a set-up command may make an environment there.
            if base.is_some() || tracked::name(&path) == ".venv" || is_environment(&site.lane.join(&path)) {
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

fn main_layer(site: &Site, tree: &TrackedFiles) -> Option<Layer> {
    if let Some(base) = users_environment(site) {
        return Some(Layer::new(in_tree(site, &base), Some(base.join(SCRIPTS).join(PYTHON))));
    }
    tree.below(&site.root()).iter().find(|path| path.ends_with(".py"))?;
    let python = ["python3", "python"].into_iter().find_map(crate::process::find_program)?;
    Some(Layer::new(None, Some(python)))
}
