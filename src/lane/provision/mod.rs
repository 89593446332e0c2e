//! Gives a lane what git does not: dependencies, build caches, and the ignored files that the project asks for.
//!
//! Nothing writable is shared with the checkout, and nothing that was built from other sources may be tested. All state
//! is in files, so any process can take over a lane. For each job the calls come in this order:
//!
//! ```text
//! environment, provide, then for each round: before_worker, audit, and before_tests for each run
//! ```
//!
//! `provide` and `audit` say when `set_up` must follow.

mod audit;
mod cargo;
mod environment;
mod files;
mod include;
mod installs;
mod inventory;
mod mirror;
mod missing;
mod node;
mod python;
mod record;
mod shared_sources;
mod steps;
mod tree;
mod words;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use audit::{Findings, Job};
pub use audit::{audit, before_worker};
pub use environment::environment;
use mirror::Mirror;
pub use missing::missing;
use record::Record;
pub use steps::{FailedStep, Setup};
use tree::Tree;

use crate::contract::{Reason, ReasonCode, RepoPath, Warning, WarningCode};
use crate::git::Git;

/// Holds a digest of the set-up that last succeeded in the lane.
const SET_UP: &str = "set-up";

/// A lane and the checkout that it serves. All paths are canonical.
#[derive(Clone, Debug)]
pub struct Site {
    pub checkout: PathBuf,
    pub lane: PathBuf,
    /// The project root, below both.
    pub prefix: PathBuf,
    /// The lane's own folder outside its working tree, which jobs may write.
    pub private: PathBuf,
    /// The lane's own folder that jobs may not write.
    pub records: PathBuf,
    /// For the lane's working tree.
    pub git: Git,
    pub checkout_git: Git,
}

impl Site {
    /// The project root as git names it.
    fn root(&self) -> String {
        RepoPath::from_relative(&self.prefix).to_string()
    }

    /// The checkout's folders from the project root up to the top.
    fn folders_upward(&self) -> impl Iterator<Item = PathBuf> {
        self.prefix.ancestors().map(|folder| inventory::at(&self.checkout, folder.as_os_str()))
    }

    /// The lane's counterpart of a path in the checkout, which may have been written through a link.
    fn in_lane(&self, path: &Path) -> Option<PathBuf> {
        let is_top = |folder: &&Path| {
            *folder == self.checkout || dunce::canonicalize(folder).is_ok_and(|it| it == self.checkout)
        };
        let top = path.ancestors().find(is_top).filter(|_| path.is_absolute() && !path.starts_with(&self.lane))?;
        Some(inventory::at(&self.lane, path.strip_prefix(top).ok()?.as_os_str()))
    }
}

#[derive(Debug, Default)]
pub struct Provided {
    /// The lane is not ready until [`set_up`] has run.
    pub needs_setup: bool,
    pub warnings: Vec<Warning>,
    pub failure: Option<Reason>,
}

/// Makes the lane ready for a job, once it shows the commit that the job starts from.
pub fn provide(site: &Site, setup: &Setup) -> Result<Provided> {
    fs::create_dir_all(&site.private)?;
    fs::create_dir_all(&site.records)?;
    with_record(site, setup, fill)
}

/// Runs the set-up steps and accepts what they do. They may write anywhere in the lane.
pub fn set_up(site: &Site, setup: &Setup) -> Result<Provided> {
    with_record(site, setup, run_steps)
}

/// Saves the record however `work` ends. An error that is a reason becomes the job's failure.
fn with_record(
    site: &Site,
    setup: &Setup,
    work: fn(&Job, &mut Record, &mut Provided) -> Result<()>,
) -> Result<Provided> {
    let (tree, mut record, mut provided) = (Tree::load(site)?, Record::load(site), Provided::default());
    let outcome = work(&Job { site, setup, tree: &tree, manifests_changed: false }, &mut record, &mut provided);
    record.save(site)?;
    provided.failure = outcome.err().map(anyhow::Error::downcast).transpose()?;
    Ok(provided)
}

/// Decides which paths are provided, and removes what no longer is.
fn choose(site: &Site, tree: &Tree, record: &mut Record) -> Result<()> {
    let mut included = include::roots(site, tree);
    let mut carried = [tree.ignored_locks(site), python::compiled::in_checkout(site, tree)].concat();
    carried.retain(|path| !included.iter().any(|root| Path::new(path).starts_with(root)));
    // A file that the checkout tracks and the lane lacks was deleted, perhaps by the job that this one resumes.
    let known: HashSet<_> = record.included.iter().chain(&record.carried).map(|mirror| &mirror.root).collect();
    if included.iter().chain(&carried).any(|root| !known.contains(root)) {
        let theirs = Tree::of_checkout(site)?;
        [&mut included, &mut carried].into_iter().for_each(|roots| roots.retain(|root| !theirs.has_file(root)));
    }
    Mirror::choose(site, tree, &mut record.node_modules, node::roots(tree))?;
    Mirror::choose(site, tree, &mut record.included, included)?;
    Mirror::choose(site, tree, &mut record.carried, carried)?;
    python::choose(site, tree, &mut record.layers)?;
    record.targets = cargo::targets(site, tree);
    Ok(())
}

fn fill(job: &Job, record: &mut Record, provided: &mut Provided) -> Result<()> {
    let Job { site, tree, .. } = *job;
    // A job that was cancelled or killed has had no audit.
    audit::check_shared_state(site, tree, &mut Findings::default())?;
    choose(site, tree, record)?;
    record.manifests = tree.manifests_digest(site);
    cargo::seed(site, tree);
    let mut undid_setup = false;
    for mirror in record.mirrors() {
        undid_setup |= mirror.refresh(site)?;
    }
    for layer in &mut record.layers {
        undid_setup |= layer.refresh(job)?;
    }
    if !undid_setup && is_set_up_for(job) {
        return finish(job, record, false);
    }

    // A job's first set-up runs on fresh copies. A later one must leave what the worker has installed.
    forget(site);
    for mirror in record.mirrors().filter(|mirror| mirror.is_set_up) {
        mirror.restore(site)?;
    }
    for layer in record.layers.iter_mut().filter(|layer| layer.is_set_up) {
        layer.rebuild(job)?;
    }
    provided.needs_setup = true;
    Ok(())
}

fn run_steps(job: &Job, record: &mut Record, provided: &mut Provided) -> Result<()> {
    let Job { site, setup, tree, .. } = *job;
    forget(site);
    for layer in record.layers.iter_mut().filter(|layer| layer.is_made_by_setup()) {
        layer.rebuild(job)?;
    }
    // Before the steps, which may rewrite a lock file.
    let (steps, digest) = (steps::for_setup(site, setup, tree), setup_digest(job));
    let failed = setup.run(site, &steps)?;
    python::choose(site, tree, &mut record.layers)?;
    record.mirrors().try_for_each(|mirror| mirror.seal(site))?;
    record.layers.iter_mut().try_for_each(|layer| layer.seal_setup(site))?;
    match failed {
        None => record::save(site, SET_UP, &digest)?,
        // The worker can still install by itself, and the tests will show whether it had to.
        Some(failed) if setup.commands.is_empty() => provided.warnings.push(warning(failed.to_string())),
        Some(failed) => return Err(Reason::new(ReasonCode::SetupFailed, failed.to_string()).into()),
    }
    finish(job, record, !steps.is_empty())
}

fn finish(job: &Job, record: &mut Record, has_run_setup: bool) -> Result<()> {
    python::compiled::note_sources(job.site, job.tree, record, has_run_setup);
    record.layers.iter_mut().try_for_each(|layer| layer.require_own_code(job))
}

fn setup_digest(job: &Job) -> u64 {
    let steps = steps::for_setup(job.site, job.setup, job.tree);
    if steps.is_empty() { 0 } else { files::digest((steps, job.tree.locks_digest(job.site))) }
}

fn is_set_up_for(job: &Job) -> bool {
    setup_digest(job) == record::load::<u64>(job.site, SET_UP)
}

/// Makes the next job run the set-up commands again.
pub fn forget(site: &Site) {
    // Any digest but the right one does; none would read as "there is nothing to set up".
    let _ = record::save(site, SET_UP, &u64::MAX);
}

/// The paths, existing or not, that must be neither committed nor cleaned away.
pub fn provided(site: &Site) -> Vec<RepoPath> {
    let mut record = Record::load(site);
    let mut paths: Vec<_> = record.mirrors().map(|mirror| RepoPath::new(&mirror.root)).collect();
    paths.extend(record.layers.iter().filter_map(|layer| layer.in_tree.as_ref()).map(RepoPath::new));
    paths.extend(record.targets.iter().map(RepoPath::new));
    paths
}

/// Changes with the dependencies, the included files and the set-up, so that a stored test result can be told stale.
pub fn fingerprint(site: &Site) -> String {
    let mut record = Record::load(site);
    let mut digests: Vec<_> = record.mirrors().map(|mirror| mirror.source).collect();
    digests.extend(record.layers.iter().map(|layer| layer.built_from));
    format!("{:016x}", files::digest((digests, record::load::<u64>(site, SET_UP))))
}

/// Builds what the tests need from the tree that the lane shows. A failure counts as a red run.
pub fn before_tests(site: &Site, setup: &Setup) -> Result<Option<FailedStep>> {
    let mut record = Record::load(site);
    cargo::before_tests(site, &record.targets)?;
    if record.node_modules.is_empty() && record.compiled_from.is_empty() {
        return Ok(None);
    }
    let tree = Tree::load(site)?;
    let steps = [python::compiled::steps(site, &tree, &mut record)?, node::builds::steps(site, &tree)?].concat();
    if node::copies::update(site, &tree)? {
        // The next audit must not blame the worker for this, and the next job must not inherit it.
        forget(site);
        record.node_modules.iter_mut().try_for_each(|mirror| mirror.seal(site))?;
    }
    record.save(site)?;
    setup.run(site, &steps)
}

fn warning(detail: impl Into<String>) -> Warning {
    Warning::new(WarningCode::Provisioning, detail)
}
