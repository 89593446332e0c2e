//! One virtual environment of a lane. Python is started only to build it; checking it takes file metadata alone.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::audit::LayerReview;
use super::environments::is_environment;
use super::overlay::BaseEnvironment;
use super::place::LayerPlace;
use super::{bytecode, own_code};
use crate::contract::Reason;
use crate::deps::{AuditFindings, Seal, SealedFolder, Site, Situation};
use crate::fs::{self as files, Clock, TreeState};

#[derive(Default, Serialize, Deserialize)]
pub struct Layer {
    /// Its path in the working tree. The layer of an environment outside the checkout lies outside the lane.
    pub in_tree: Option<String>,
    /// The user's interpreter. Without one nothing is built, and only what others make in this place is watched.
    pub python: Option<PathBuf>,
    pub base: BaseEnvironment,
    /// A digest of the user's environment, when the layer was built.
    built_from: u64,
    /// A digest of the project's packages at that time.
    built_for: u64,
    sealed: Seal,
    /// Whether the set-up changed it, so that rebuilding it undoes that work.
    is_set_up: bool,
    /// Why the user's environment could not be layered over.
    failure: Option<String>,
    /// The project's modules that come from outside the lane.
    strays: Vec<String>,
    /// A digest of the layer as it was when Python was asked for those.
    asked: Option<u64>,
}

impl Layer {
    pub fn new(in_tree: Option<String>, python: Option<PathBuf>) -> Self {
        Self { in_tree, python, ..Self::default() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.in_tree, &self.python) == (&other.in_tree, &other.python)
    }

    pub fn place(&self, site: &Site) -> LayerPlace {
        LayerPlace::of(site, self.in_tree.as_deref())
    }

    pub fn remove(&self, site: &Site) -> Result<()> {
        let place = self.place(site);
        if place.holds(&place.folder) { files::remove(&place.folder) } else { Ok(()) }
    }

    /// Returns whether this undid the work of the set-up.
    fn rebuild(&mut self, at: &Situation) -> Result<bool> {
        self.remove(at.site)?;
        (self.asked, self.failure) = (None, None);
        if let Err(error) = self.build(at) {
            self.remove(at.site)?;
            tracing::debug!("no Python layer: {error:#}");
            // A `python3` that merely lies on `PATH` may be a stub, and the project may have no need of it.
            let is_needed = self.python.as_ref().and_then(|it| it.ancestors().nth(2)).is_some_and(is_environment);
            self.failure = is_needed.then(|| format!("{error:#}"));
        }
        (self.built_from, self.built_for) = (self.base_digest(at.site), files::digest(own_code::packages(at.tree)));
        self.sealed.set(at.site, &self.scan(at.site))?;
        Ok(std::mem::take(&mut self.is_set_up))
    }

    fn build(&mut self, at: &Situation) -> Result<()> {
        let Some(python) = &self.python else { return Ok(()) };
        self.base = BaseEnvironment::create_layer(at, python, &self.place(at.site).folder)?;
        self.overlay(at.site).context("could not fill the Python layer")
    }

    /// Adds whichever of the layer's own files are absent.
    fn overlay(&self, site: &Site) -> Result<()> {
        let place = self.place(site);
        match place.site_packages().filter(|_| self.python.is_some() && place.holds(&place.interpreter())) {
            Some(site_packages) => self.base.overlay(site, &site_packages, &place.interpreter()),
            None => Ok(()),
        }
    }

    pub fn audit(&mut self, at: &Situation, findings: &mut AuditFindings) -> Result<()> {
        let Some(review) = self.review(at, findings.is_setup_outdated) else { return Ok(()) };
        let place = self.place(at.site);
        if review.edited.is_empty() && place.interpreter().exists() {
            review.remove_unwanted(&place, findings)?;
            return self.amend(at.site, |layer| layer.overlay(at.site));
        }
        findings.edited.extend(review.edited);
        findings.undid_setup |= self.rebuild(at)?;
        Ok(())
    }

    /// Returns why the tests would not import the project's modules from the lane, if so.
    pub fn check_own_code(&mut self, at: &Situation) -> Result<Option<String>> {
        if self.failure.is_some() {
            return Ok(self.failure.clone());
        }
        if self.asked != Some(self.scan(at.site).digest()) {
            match self.amend(at.site, |layer| own_code::redirect(at, &layer.place(at.site), &layer.base)) {
                Ok(strays) => (self.strays, self.asked) = (strays, Some(self.scan(at.site).digest())),
                Err(error) => return Ok(Some(format!("{error:#}"))),
            }
        }
        Ok((!self.strays.is_empty()).then(|| {
            format!(
                "the tests would not run the job's code, because Python imports {}. Add a command that installs the \
                 project, such as `pip install -e .`, to `setup_commands`",
                Reason::list(&self.strays)
            )
        }))
    }

    fn scan(&self, site: &Site) -> TreeState {
        TreeState::scan(&self.place(site).folder, Clock::Changed, |_, name| name == bytecode::FOLDER)
    }

    /// Adds to the seal what `write` writes, and nothing that a job did.
    fn amend<T>(&mut self, site: &Site, write: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let before = self.scan(site);
        let result = write(self);
        let (mut sealed, after) = (self.sealed.state(site), self.scan(site));
        let written = after.entries().filter(|(path, state)| before.get(path) != Some(*state));
        written.for_each(|(path, state)| sealed.insert(&path, state));
        self.sealed.set(site, &sealed)?;
        result
    }

    /// `None` if the layer is as it was sealed.
    fn review(&self, at: &Situation, manifests_changed: bool) -> Option<LayerReview> {
        let now = Some(self.scan(at.site)).filter(|now| !self.sealed.is_of(now))?;
        Some(LayerReview::of(
            at,
            &self.place(at.site),
            &self.base,
            &(self.sealed.state(at.site), now),
            manifests_changed,
        ))
    }

    /// Changes when the user installs something or switches Python.
    fn base_digest(&self, site: &Site) -> u64 {
        let Some(python) = &self.python else { return 0 };
        let choices = site.folders_upward().chain(env::home_dir()).flat_map(|folder| {
            [".python-version", ".tool-versions", "mise.toml", ".pyenv/version"].map(|name| folder.join(name))
        });
        let watched = choices.chain([python.clone()]).chain(self.base.watched());
        let times: Vec<_> = watched.map(|path| fs::metadata(path).and_then(|it| it.modified()).ok()).collect();
        files::digest((times, ["PYENV_VERSION", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONNOUSERSITE"].map(env::var_os)))
    }
}

impl SealedFolder for Layer {
    fn in_tree(&self) -> Option<&str> {
        self.in_tree.as_deref()
    }

    fn source(&self) -> u64 {
        self.built_from
    }

    /// Installs that the manifests ask for may stay: `uv run` fills a layer with all of them.
    fn refresh(&mut self, at: &Situation) -> Result<bool> {
        let is_current = self.failure.is_none()
            && self.built_from == self.base_digest(at.site)
            && (self.python.is_none() || self.built_for == files::digest(own_code::packages(at.tree)));
        if is_current && self.review(at, false).is_none_or(|review| review.suits_next_job()) {
            return Ok(false);
        }
        self.rebuild(at)
    }

    /// A layer with no base is removed, as `uv venv` among the set-up commands refuses to replace an environment.
    fn reset(&mut self, at: &Situation) -> Result<()> {
        let is_unbuilt = self.built_from != self.base_digest(at.site);
        if is_unbuilt || self.is_set_up || !self.sealed.is_of(&self.scan(at.site)) {
            self.rebuild(at)?;
        }
        Ok(())
    }

    fn seal(&mut self, site: &Site) -> Result<bool> {
        let has_changed = self.sealed.set(site, &self.scan(site))?;
        self.is_set_up |= has_changed;
        Ok(has_changed)
    }
}
