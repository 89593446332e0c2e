//! The operations that the MCP server and the CLI both offer, behind the one gate: a granted root that has opted in.

mod apply;
mod clean;
mod collect;
mod guide;
mod jobs;
mod project;
mod roots;
mod status;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
pub use apply::Applied;
pub use clean::{CleanOptions, CleanPlan};
pub use collect::Collected;
pub use jobs::{JobRow, Wait};
pub use project::ProjectState;
pub use roots::DeclaredRoots;
use roots::Roots;

use crate::contract::{Refusal, RefusalCode};
use crate::settings::{Home, Settings};
use crate::store::Store;

/// What one caller may do. It is made for each call, so that changed settings and roots count at once.
pub struct Bridge {
    home: Home,
    settings: Settings,
    roots: Roots,
    store: Store,
    /// The host conversation that is calling.
    owner: Option<String>,
}

impl Bridge {
    /// For a person at a terminal, whose project is the one around `directory`.
    pub fn at_terminal(directory: &Path) -> Result<Self> {
        Self::new(None, |_| Roots::around(directory))
    }

    /// For a person at a terminal, in the current directory.
    pub fn here() -> Result<Self> {
        Self::at_terminal(&std::env::current_dir().context("cannot read the current directory")?)
    }

    pub fn for_host(declared: DeclaredRoots, owner: String) -> Result<Self> {
        Self::new(Some(owner), |settings| Ok(Roots::granted(declared, settings)))
    }

    fn new(owner: Option<String>, roots: impl FnOnce(&Settings) -> Result<Roots>) -> Result<Self> {
        if let Some(job) = crate::process::enclosing_job() {
            let message = format!("this runs under job {job}, and a job cannot use the bridge");
            bail!(Refusal::new(RefusalCode::InsideJob, message, "Do the work directly."));
        }
        let home = Home::locate()?;
        let settings = Settings::load(&home)?;
        Ok(Self { roots: roots(&settings)?, store: Store::open(&home.state)?, home, settings, owner })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The granted root that `requested` names; by default the first.
    pub fn root(&self, requested: Option<&Path>) -> Result<PathBuf> {
        Ok(self.roots.require(requested)?)
    }
}
