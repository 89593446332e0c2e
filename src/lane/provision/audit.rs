//! After a worker's turn: finds what it did to files that are not committed, and undoes what the tests must not see.

use std::fs;

use anyhow::Result;

use super::inventory::differences;
use super::mirror::Mirror;
use super::record::Record;
use super::tree::Tree;
use super::{Setup, Site, cargo, files, node, python, shared_sources, warning};
use crate::contract::{Reason, ReasonCode, Warning};

/// Exists from the start of a worker's turn until its audit, and is dated by the same clock as the worker's files.
const TURN: &str = "turn";

#[derive(Debug, Default)]
pub struct Audit {
    pub findings: Vec<Reason>,
    pub warnings: Vec<Warning>,
    /// The set-up must run again before the tests.
    pub needs_setup: bool,
}

pub struct Job<'a> {
    pub site: &'a Site,
    pub setup: &'a Setup<'a>,
    pub tree: &'a Tree,
    /// Whether the job has changed a manifest or a lock file.
    pub manifests_changed: bool,
}

#[derive(Default)]
pub struct Findings {
    /// Files of dependencies that were changed by hand.
    pub edited: Vec<String>,
    /// Packages that were installed without being declared.
    pub undeclared: Vec<String>,
    /// Whether a repair also undid what the set-up commands had done.
    pub undid_setup: bool,
}

pub fn before_worker(site: &Site) -> Result<()> {
    fs::create_dir_all(&site.records)?;
    Ok(fs::write(site.records.join(TURN), "\n")?)
}

/// The lane's index must hold the job's tree.
pub fn audit(site: &Site, setup: &Setup) -> Result<Audit> {
    let tree = Tree::load(site)?;
    let mut record = Record::load(site);
    let job = Job { site, setup, tree: &tree, manifests_changed: tree.manifests_digest(site) != record.manifests };
    let (mut audit, mut findings) = (Audit::default(), Findings::default());

    // The job may have added a package.
    Mirror::choose(site, &tree, &mut record.node_modules, node::roots(&tree))?;
    python::choose(site, &tree, &mut record.layers)?;
    record.targets = cargo::targets(site, &tree);

    check_shared_state(site, &tree, &mut findings)?;
    node::audit::audit(&job, &mut record.node_modules, &mut findings)?;
    record.layers.iter_mut().try_for_each(|layer| layer.audit(&job, &mut findings))?;
    let altered = restore_altered(site, &mut record.included, &mut findings)?;
    restore_altered(site, &mut record.carried, &mut findings)?;
    // What the worker installed for a new lock file may be ignored files, which the tests do not get.
    audit.needs_setup = findings.undid_setup || !setup.commands.is_empty() && !super::is_set_up_for(&job);
    if audit.needs_setup {
        super::forget(site);
    } else if let Err(error) = record.layers.iter_mut().try_for_each(|layer| layer.require_own_code(&job)) {
        audit.findings.push(Reason::new(ReasonCode::TestsCannotRun, error.downcast::<Reason>()?.detail));
    }
    record.save(site)?;
    audit.describe(&findings, &altered);
    Ok(audit)
}

/// Checks what outlives a job outside the mirrors: cargo's build cache, and the sources in shared package caches.
pub fn check_shared_state(site: &Site, tree: &Tree, findings: &mut Findings) -> Result<()> {
    let turn = site.records.join(TURN);
    let Some(started) = files::modified(&turn) else { return Ok(()) };
    shared_sources::audit_go_modules(site, tree, started, findings)?;
    let unpacked = shared_sources::audit_crates(site, tree, started, findings)?;
    cargo::distrust_builds(site, tree, started, &unpacked)?;
    files::remove(&turn)
}

fn restore_altered(site: &Site, mirrors: &mut [Mirror], findings: &mut Findings) -> Result<Vec<String>> {
    let mut altered = Vec::new();
    for mirror in mirrors {
        let Some((sealed, now)) = mirror.drift(site) else { continue };
        if differences(&sealed, &now).any(|change| !mirror.matches_checkout(site, change.path.as_os_str())) {
            findings.undid_setup |= mirror.restore(site)?;
            altered.push(mirror.root.clone());
        }
    }
    Ok(altered)
}

impl Audit {
    fn describe(&mut self, findings: &Findings, altered: &[String]) {
        if !findings.edited.is_empty() {
            let detail = format!(
                "dependencies were changed by hand, which no commit can carry, and have been restored: {}. Change the \
                 project's own code, or declare the dependency and install it with the package manager",
                Reason::list(&findings.edited)
            );
            self.findings.push(Reason::new(ReasonCode::DependenciesEdited, detail));
        }
        if !findings.undeclared.is_empty() {
            let names = Reason::list(&findings.undeclared);
            self.warnings
                .push(warning(format!("installs that no manifest asks for were undone before the tests: {names}")));
        }
        if !altered.is_empty() {
            let names = Reason::list(altered);
            self.warnings.push(warning(format!("files from .worktreeinclude were put back before the tests: {names}")));
        }
    }
}
