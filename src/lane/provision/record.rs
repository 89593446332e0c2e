//! What provisioning remembers about a lane from job to job, in a folder that no job can write.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mirror::Mirror;
use super::python::Layer;
use super::{Site, files};

const FILE: &str = "record";

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// One `node_modules` for each `package.json`, whether or not it exists.
    pub node_modules: Vec<Mirror>,
    /// What `.worktreeinclude` names.
    pub included: Vec<Mirror>,
    /// Ignored files that belong with the sources: compiled modules, generated versions, lock files.
    pub carried: Vec<Mirror>,
    pub layers: Vec<Layer>,
    /// The lane's cargo target folders.
    pub targets: Vec<String>,
    /// For each Python project with compiled modules, a digest of the sources that they were built from.
    pub compiled_from: BTreeMap<String, u64>,
    /// A digest of the manifests and lock files that the job started with.
    pub manifests: u64,
}

impl Record {
    pub fn load(site: &Site) -> Self {
        load(site, FILE)
    }

    pub fn save(&self, site: &Site) -> Result<()> {
        save(site, FILE, self)
    }

    pub fn mirrors(&mut self) -> impl Iterator<Item = &mut Mirror> {
        self.node_modules.iter_mut().chain(&mut self.included).chain(&mut self.carried)
    }
}

/// A record that is lost or damaged reads as an empty one, which makes the work be done again.
pub fn load<T: DeserializeOwned + Default>(site: &Site, name: &str) -> T {
    fs::read(site.records.join(name)).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()
}

pub fn save(site: &Site, name: &str, value: &impl Serialize) -> Result<()> {
    files::replace(&site.records.join(name), postcard::to_stdvec(value)?)
}
