//! What a lane asks of each ecosystem.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use super::site::Site;
use super::steps::{Setup, SetupStep};
use super::tracked::TrackedFiles;

/// Makes a provider from what [`Provider::saved`] returned, or from no bytes in a new lane.
pub type LoadProvider = fn(&[u8]) -> Box<dyn Provider>;

/// Looks after one kind of dependency or build folder in a lane. In a job the calls come in this order:
///
/// ```text
/// environment, shared, choose, begin_job, settle
/// for each turn of the worker:   before_worker, choose, after_turn, audit, settle
/// for each test run:             choose, before_tests, after_tests
/// ```
///
/// When the tree that the lane shows declares other dependencies than the last one, the folders are reset and
/// `installs` and `settle` come before `before_worker` or `before_tests`.
#[allow(unused_variables)]
pub trait Provider {
    /// What it remembers from job to job.
    fn saved(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Sets the job's variables. They must follow from the checkout, as the worker starts before the lane is ready.
    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {}

    /// The folders outside the lane that a job reads in place. This too is asked before the lane is ready.
    fn shared(&self, site: &Site) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Decides which folders this tree needs, and removes those that it no longer does.
    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        Ok(())
    }

    fn folders(&mut self) -> Vec<&mut dyn SealedFolder> {
        Vec::new()
    }

    /// Other paths of the working tree that must be neither committed nor cleaned away.
    fn unsealed_paths(&self) -> Vec<String> {
        Vec::new()
    }

    fn begin_job(&mut self, at: &Situation) -> Result<()> {
        Ok(())
    }

    /// The commands that turn a copy of the checkout's dependencies into those that this tree declares.
    fn installs(&self, at: &Situation) -> Vec<Install> {
        Vec::new()
    }

    /// Takes stock of the folders once they are ready. Returns why the tests would not run the lane's code, if so.
    fn settle(&mut self, at: &Situation, cause: Settling) -> Result<Option<String>> {
        Ok(None)
    }

    /// The builds that let the worker run the tests itself. Their outputs are lent to it for one turn.
    fn before_worker(&mut self, at: &Situation) -> Result<Loan> {
        Ok(Loan::default())
    }

    /// Undoes what a worker did outside the sealed folders. If its job was killed, the next job makes this call.
    fn after_turn(&mut self, at: &Situation, started: SystemTime, findings: &mut AuditFindings) -> Result<()> {
        Ok(())
    }

    /// Undoes what the worker did to the sealed folders, where the tests must not see it.
    fn audit(&mut self, at: &Situation, findings: &mut AuditFindings) -> Result<()> {
        Ok(())
    }

    /// Returns the builds that the tests need.
    fn before_tests(&mut self, at: &Situation) -> Result<Vec<SetupStep>> {
        Ok(Vec::new())
    }

    /// Called after a test run that came to its end, before the lane is cleaned.
    fn after_tests(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        Ok(())
    }

    /// What the project needs and a lane lacks, as names with advice.
    fn missing(&self, site: &Site, tree: &TrackedFiles) -> Option<(Vec<String>, &'static str)> {
        None
    }
}

/// A folder that is filled from the checkout, and *sealed* once it is ready. Whatever differs from the seal later was
/// done by a job.
pub trait SealedFolder {
    /// Its path in the working tree, if it lies there.
    fn in_tree(&self) -> Option<&str>;

    /// A digest of what it was filled from.
    fn source(&self) -> u64;

    /// Makes it fit for a new job. Returns whether that undid the work of the set-up.
    fn refresh(&mut self, at: &Situation) -> Result<bool>;

    /// Undoes all that the set-up or a job has done to it.
    fn reset(&mut self, at: &Situation) -> Result<()>;

    /// Accepts what the set-up did to it. Returns whether it did anything.
    fn seal(&mut self, site: &Site) -> Result<bool>;
}

pub struct Situation<'a> {
    pub site: &'a Site,
    pub setup: &'a Setup,
    /// The tree that the lane shows.
    pub tree: &'a TrackedFiles,
    /// A digest of all that the lane has taken from the checkout.
    pub sources: u64,
}

/// What has just happened to the folders.
#[derive(Clone, Copy, PartialEq)]
pub enum Settling {
    Refreshed,
    SetUp,
    Audited,
}

pub struct Install {
    pub step: SetupStep,
    /// The tree declares other dependencies than the checkout, so its tests say nothing without this install.
    /// Otherwise the checkout was never installed, and the tests will show whether that matters.
    pub is_required: bool,
}

/// Build output that the worker has during its turn. It is taken away before the commit.
#[derive(Default)]
pub struct Loan {
    pub steps: Vec<SetupStep>,
    pub paths: Vec<String>,
}

#[derive(Default)]
pub struct AuditFindings {
    /// Whether the job has changed what the set-up depends on, such as a manifest.
    pub is_setup_outdated: bool,
    /// Files of dependencies that were changed by hand.
    pub edited: Vec<String>,
    /// Packages that were installed without being declared.
    pub undeclared: Vec<String>,
    /// Copies of the checkout's ignored files that were changed.
    pub put_back: Vec<String>,
    /// Whether a repair also undid the work of the set-up.
    pub undid_setup: bool,
}

#[derive(Default)]
pub struct LaneEnvironment {
    pub values: BTreeMap<String, OsString>,
    /// For each list of folders such as `PATH`, those that go in front of the user's.
    pub search_paths: BTreeMap<&'static str, Vec<PathBuf>>,
    /// Folders on the user's `PATH` that hold programs built from the checkout's code.
    pub built_programs: Vec<PathBuf>,
}

impl LaneEnvironment {
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<OsString>) {
        self.values.insert(name.into(), value.into());
    }

    pub fn search_first(&mut self, name: &'static str, folders: impl IntoIterator<Item = PathBuf>) {
        self.search_paths.entry(name).or_default().extend(folders);
    }
}
