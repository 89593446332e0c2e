//! One virtual environment of a lane. Python is started only to build it; checking it takes file metadata alone.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::super::inventory::{self, Inventory, Scan, Side};
use super::super::{Findings, Job, Site, files, record};
use super::overlay::Base;
use super::{PYTHON, SCRIPTS, audit, own_code};
use crate::contract::{Reason, ReasonCode};

#[derive(Default, Serialize, Deserialize)]
pub struct Layer {
    /// Its path in the working tree. The layer of an environment outside the checkout lies outside the lane.
    pub in_tree: Option<String>,
    /// The user's interpreter. Without one nothing is built, and only what others make in this place is watched.
    python: Option<PathBuf>,
    pub(super) base: Base,
    /// A digest of what the layer was built from.
    pub built_from: u64,
    sealed: u64,
    /// Whether the set-up commands changed it, so that rebuilding it undoes their work.
    pub is_set_up: bool,
    /// The project's modules that come from outside the lane.
    strays: Vec<String>,
    /// A digest of the layer as it was when Python was asked for those.
    asked: Option<u64>,
}

impl Layer {
    pub(super) fn new(in_tree: Option<String>, python: Option<PathBuf>) -> Self {
        Self { in_tree, python, ..Self::default() }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        (&self.in_tree, &self.python) == (&other.in_tree, &other.python)
    }

    /// Then the set-up commands expect its place to be free: `uv venv` refuses to replace an environment.
    pub fn is_made_by_setup(&self) -> bool {
        self.is_set_up && self.python.is_none()
    }

    pub(super) fn place(&self, site: &Site) -> PathBuf {
        self.in_tree.as_ref().map_or_else(|| site.private.join("python"), |path| site.lane.join(path))
    }

    pub(super) fn interpreter(&self, site: &Site) -> PathBuf {
        self.place(site).join(SCRIPTS).join(PYTHON)
    }

    pub(super) fn site_packages(&self, site: &Site) -> Option<PathBuf> {
        let library = self.place(site).join(if cfg!(windows) { "Lib" } else { "lib" });
        let candidates = files::entries(&library).map(|entry| entry.path()).chain([library]);
        let found = candidates.map(|folder| folder.join("site-packages")).find(|folder| folder.is_dir())?;
        self.is_inside(site, &found.join("any")).then_some(found)
    }

    /// Whether a path is reached without a link that leaves the lane.
    pub(super) fn is_inside(&self, site: &Site, path: &Path) -> bool {
        !files::leaves(if self.in_tree.is_some() { &site.lane } else { &site.private }, path)
    }

    pub(super) fn remove(&self, site: &Site) -> Result<()> {
        let place = self.place(site);
        if self.is_inside(site, &place) { files::remove(&place) } else { Ok(()) }
    }

    /// Rebuilds the layer unless it suits this job as it is, and says whether that undid the set-up commands' work.
    /// Installs that the manifests ask for may stay: `uv run` fills a layer with all of them.
    pub fn refresh(&mut self, job: &Job) -> Result<bool> {
        let is_current = self.built_from == self.sources_digest(job);
        if is_current && self.drift(job.site).is_none_or(|drift| audit::Review::of(job, self, &drift).suits_next_job())
        {
            return Ok(false);
        }
        self.rebuild(job)
    }

    /// Says whether this undid the set-up commands' work.
    pub fn rebuild(&mut self, job: &Job) -> Result<bool> {
        self.remove(job.site)?;
        self.asked = None;
        if let Err(error) = self.build(job) {
            self.remove(job.site)?;
            // A `python3` that merely lies on `PATH` may be a stub, and the project may have no need of it.
            if self.python.as_ref().and_then(|it| it.ancestors().nth(2)).is_some_and(super::is_environment) {
                return Err(error);
            }
            tracing::debug!("no Python layer: {error:#}");
        }
        self.built_from = self.sources_digest(job);
        self.seal(job.site)?;
        Ok(std::mem::take(&mut self.is_set_up))
    }

    fn build(&mut self, job: &Job) -> Result<()> {
        let Some(python) = &self.python else { return Ok(()) };
        self.base = Base::create_layer(job, python, &self.place(job.site))?;
        self.overlay(job.site).context("could not fill the Python layer")
    }

    /// Adds whichever of the layer's own files are absent.
    fn overlay(&self, site: &Site) -> Result<()> {
        match self
            .site_packages(site)
            .filter(|_| self.python.is_some() && self.is_inside(site, &self.interpreter(site)))
        {
            Some(site_packages) => self.base.overlay(site, &site_packages, &self.interpreter(site)),
            None => Ok(()),
        }
    }

    pub fn audit(&mut self, job: &Job, findings: &mut Findings) -> Result<()> {
        let Some(drift) = self.drift(job.site) else { return Ok(()) };
        let review = audit::Review::of(job, self, &drift);
        if review.edited.is_empty() && self.interpreter(job.site).exists() {
            review.remove_unwanted(job.site, self, findings)?;
            return self.amend(job.site, |layer| layer.overlay(job.site));
        }
        findings.edited.extend(review.edited);
        findings.undid_setup |= self.rebuild(job)?;
        Ok(())
    }

    /// Accepts what the set-up commands did.
    pub fn seal_setup(&mut self, site: &Site) -> Result<()> {
        if self.drift(site).is_some() {
            self.is_set_up = true;
            self.seal(site)?;
        }
        Ok(())
    }

    /// Fails where tests would import one of the project's modules from anywhere but the lane.
    pub fn require_own_code(&mut self, job: &Job) -> Result<()> {
        if self.asked != Some(self.scan(job.site).digest()) {
            self.strays = self.amend(job.site, |layer| own_code::redirect(job, layer))?;
            self.asked = Some(self.scan(job.site).digest());
        }
        if self.strays.is_empty() {
            return Ok(());
        }
        let detail = format!(
            "the tests would not run the job's code, because Python imports {}. Add a command that installs the \
             project, such as `pip install -e .`, to `setup_commands`",
            Reason::list(&self.strays)
        );
        Err(Reason::new(ReasonCode::SetupFailed, detail).into())
    }

    fn scan(&self, site: &Site) -> Scan {
        Scan::of(&self.place(site), Side::Lane)
    }

    fn seal(&mut self, site: &Site) -> Result<()> {
        self.seal_as(site, &self.scan(site).sorted())
    }

    fn seal_as(&mut self, site: &Site, inventory: &Inventory) -> Result<()> {
        if std::mem::replace(&mut self.sealed, inventory::digest_of(inventory)) == self.sealed {
            return Ok(());
        }
        record::save(site, &self.listing_name(), inventory)
    }

    /// Adds to the seal what `write` writes, and nothing that a job did.
    fn amend<T>(&mut self, site: &Site, write: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let before = self.scan(site).sorted();
        let result = write(self);
        let mut sealed = self.listing(site);
        sealed.extend(self.scan(site).sorted().into_iter().filter(|(path, entry)| before.get(path) != Some(entry)));
        self.seal_as(site, &sealed)?;
        result
    }

    fn listing(&self, site: &Site) -> Inventory {
        if self.sealed == 0 { Inventory::new() } else { record::load(site, &self.listing_name()) }
    }

    fn drift(&self, site: &Site) -> Option<(Inventory, Inventory)> {
        let now = Some(self.scan(site)).filter(|now| now.digest() != self.sealed)?;
        Some((self.listing(site), now.sorted()))
    }

    fn listing_name(&self) -> String {
        format!("layer-{:016x}", files::digest(&self.in_tree))
    }

    /// Changes when the user installs something or switches Python, and when the project gains a package.
    fn sources_digest(&self, job: &Job) -> u64 {
        let Some(python) = &self.python else { return 0 };
        let choices = job.site.folders_upward().chain(env::home_dir()).flat_map(|folder| {
            [".python-version", ".tool-versions", "mise.toml", ".pyenv/version"].map(|name| folder.join(name))
        });
        let watched = choices.chain([python.clone()]).chain(self.base.watched());
        let times: Vec<_> = watched.map(|path| fs::metadata(path).and_then(|it| it.modified()).ok()).collect();
        let variables = ["PYENV_VERSION", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONNOUSERSITE"].map(env::var_os);
        files::digest((times, variables, own_code::packages(job.tree)))
    }
}
