//! A lane in the hands of one job.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};

use super::left_out::Exclusion;
use super::provisions::{self, Provisions, SetupFailure};
use super::slot::{LaneRecord, LaneStage, Slot};
use super::status::SortRules;
use super::working_copy::WorkingCopy;
use super::{leaks, linked, push_guard, rebuild, rescue};
use crate::contract::{JobId, Reason, ReasonCode, RepoPath, Scope, Warning, WarningCode, Written};
use crate::deps::{FailedStep, Settling, Setup, Site};
use crate::fs::{self, Relocation};
use crate::git::{Git, Oid, Pin, Repo};
use crate::process::FileLock;

/// The name of the folder, among a job's files, for what its worker made and its commit cannot hold.
pub const KEPT: &str = "kept";

pub struct Lane {
    slot: Slot,
    record: LaneRecord,
    provisions: Provisions,
    /// `None` before `clear`, and after a step has failed halfway.
    copy: Option<WorkingCopy>,
    /// Tests may have run since the lane was last put back.
    is_under_test: bool,
    /// One of them was stopped, and may have left a file of its build half written.
    was_stopped: bool,
    _lock: FileLock,
}

pub struct Prepared {
    pub warnings: Vec<Warning>,
    /// `SETUP_FAILED`.
    pub failure: Option<Reason>,
}

pub struct CommitRequest<'a> {
    pub message: &'a str,
    pub scope: &'a Scope,
    /// The job's folder. What a commit cannot hold is moved to [`KEPT`] inside it.
    pub keep_in: &'a Path,
    /// `None` in recovery, where no tests follow and so the dependencies need no audit.
    pub setup: Option<&'a Setup>,
}

/// What one turn of the worker came to.
pub struct CommittedTurn {
    /// The same as before the round if nothing changed, and otherwise a child of that.
    pub commit: Oid,
    pub findings: Vec<Reason>,
    pub warnings: Vec<Warning>,
}

impl Lane {
    pub(super) fn new(slot: Slot, lock: FileLock, record: LaneRecord) -> Self {
        let site = Site {
            checkout: record.checkout.top.clone(),
            lane: record.path.clone(),
            prefix: record.checkout.prefix.to_path().into_owned(),
            private: slot.private(),
            records: slot.provision_records(),
            git: Git::new(&record.checkout.git_dir, &record.path).with_index(slot.index_file(&RepoPath::default())),
            checkout_git: record.checkout.git(),
        };
        Self {
            slot,
            record,
            provisions: Provisions::load(site),
            copy: None,
            is_under_test: false,
            was_stopped: false,
            _lock: lock,
        }
    }

    /// Takes over the lane of a job that died. `None` if the slot is gone or no longer that job's.
    pub fn reopen(root: &Path, job: &JobId) -> Result<Option<Self>> {
        let slot = Slot(root.to_owned());
        let is_its_own = |record: &LaneRecord| record.job == *job && !record.is_released;
        if slot.read().filter(is_its_own).is_none() {
            return Ok(None);
        }
        let lock = FileLock::acquire(&slot.lock_file())?;
        let Some(record) = slot.read().filter(is_its_own) else { return Ok(None) };
        let mut lane = Self::new(slot, lock, record);
        if lane.is_with_worker() {
            lane.copy = rebuild::load_or_rebuild(&lane.slot, &lane.record, &lane.provided()).ok();
        }
        Ok(Some(lane))
    }

    /// The slot, for [`Self::reopen`] and [`super::shows`].
    pub fn root(&self) -> &Path {
        &self.slot.0
    }

    /// The top of the worktree.
    pub fn path(&self) -> &Path {
        &self.record.path
    }

    /// The project root in the worktree.
    pub fn directory(&self) -> PathBuf {
        self.record.checkout.prefix.under(self.path())
    }

    /// The folder of the lane's own, outside its working tree, that a job may write.
    pub fn private(&self) -> PathBuf {
        self.slot.private()
    }

    pub fn writable(&self) -> Vec<PathBuf> {
        vec![self.record.path.clone(), self.slot.private(), self.slot.git_dir(&RepoPath::default())]
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        self.provisions.environment()
    }

    /// The folders outside the lane that a job reads in place, such as the user's installed packages.
    pub fn shared(&self) -> Vec<PathBuf> {
        self.provisions.shared()
    }

    pub fn relocation(&self) -> Relocation {
        self.provisions.site().relocation()
    }

    /// Whether the lane may hold work of this job's that is not on its branch.
    pub fn is_with_worker(&self) -> bool {
        self.record.stage == LaneStage::Worker
            && self.record.shows.as_ref().is_some_and(|(job, _)| *job == self.record.job)
    }

    /// The job's last commit.
    fn head(&self) -> Result<Oid> {
        self.record.shows.as_ref().map(|(_, commit)| *commit).context("the lane is not prepared")
    }

    /// Changes with the lane's dependencies and set-up, but not with the tree that is shown.
    pub fn fingerprint(&self) -> String {
        self.provisions.fingerprint()
    }

    /// Saves what a person left in the lane, and says where. It needs no base, so it can overlap the snapshot.
    pub fn clear(&mut self) -> Result<Vec<Warning>> {
        let (copy, warnings) = rescue::save(&self.slot, &self.record, &self.provided())?;
        self.copy = copy;
        self.enter(LaneStage::Busy)?;
        linked::unregister(&self.record)?;
        Ok(warnings)
    }

    /// Shows the commit `start` in a lane that has been cleared. `committed` is the user's own commit on which it
    /// builds. From here on [`Self::shared`] is complete.
    pub fn fill(&mut self, committed: Oid, start: Oid) -> Result<Vec<Warning>> {
        ensure!(self.record.stage == LaneStage::Busy, "the lane has not been cleared");
        self.record.shows = Some((self.record.job.clone(), start));
        let mut warnings = Vec::new();

        let usable = self.copy.take().filter(|old| !old.worktrees().any(|worktree| worktree.is_outdated()));
        let warm = usable.and_then(|old| {
            reset(old, committed, start).inspect_err(|error| tracing::warn!("rebuilding the lane: {error:#}")).ok()
        });
        let (copy, unfilled) = match warm {
            Some(warm) => warm,
            None => reset(self.start_afresh()?, committed, start)?,
        };
        if !unfilled.is_empty() {
            let detail =
                format!("Submodules left empty, as the checkout lacks their commits: {}", Reason::list(unfilled));
            warnings.push(Warning::new(WarningCode::Provisioning, detail));
        }
        push_guard::write_config(&self.slot.guard_file(), &copy, &self.slot.private())?;
        self.copy = Some(copy);

        self.follow_tree()?;
        Ok(warnings)
    }

    /// Gives a lane that has been filled its dependencies, and runs the set-up.
    pub fn provide(&mut self, setup: &Setup) -> Result<Prepared> {
        let mut warnings = Vec::new();
        self.provisions.begin_job(setup)?;
        leaks::learn_secrets(self.path(), &self.provided());
        let failure = match self.set_up(setup, &mut warnings)? {
            None => self.provisions.settle(setup, Settling::Refreshed)?,
            failure => failure,
        };
        let detail = match failure {
            Some(SetupFailure::Install(failed)) => {
                warnings.push(provisions::warning(failed.to_string()));
                None
            }
            Some(SetupFailure::Command(failed)) => Some(failed.to_string()),
            Some(SetupFailure::ForeignCode(detail)) => Some(detail),
            None => None,
        };
        Ok(Prepared { warnings, failure: detail.map(|detail| Reason::new(ReasonCode::SetupFailed, detail)) })
    }

    fn start_afresh(&mut self) -> Result<WorkingCopy> {
        for folder in [self.path(), &self.slot.private(), &self.slot.provision_records()] {
            fs::empty(folder, &self.directory())?;
        }
        fs::empty(&self.slot.git_folder(), &self.slot.git_dir(&RepoPath::default()))?;
        self.provisions = Provisions::load(self.provisions.site().clone());
        let mut copy = WorkingCopy::new(&self.slot, &self.record)?;
        copy.write_pointers()?;
        Ok(copy)
    }

    /// Tells provisioning which tree is shown, and whether the output of its set-up has been spoiled.
    fn follow_tree(&mut self) -> Result<()> {
        let (tree, is_spoiled) =
            self.step(|copy, _| Ok((copy.top.repo()?.tree_of(copy.top.shown)?, copy.needs_setup)))?;
        if is_spoiled {
            self.provisions.spoil_setup();
        }
        self.provisions.follow(tree)
    }

    /// Gives the tree that is shown the dependencies that it declares, unless it has them.
    fn set_up(&mut self, setup: &Setup, warnings: &mut Vec<Warning>) -> Result<Option<SetupFailure>> {
        self.follow_tree()?;
        if self.provisions.is_set_up(setup)? {
            return Ok(None);
        }
        self.step(|copy, provided| copy.remove_setup_output(provided))?;
        let failure = self.provisions.set_up(setup, warnings)?;
        self.step(|copy, provided| copy.adopt(SortRules { provided, scope: None }))?;
        Ok(failure)
    }

    /// What the checkout has and the lane lacks, such as `.env`.
    pub fn missing(&self) -> Result<Vec<Warning>> {
        self.provisions.missing()
    }

    /// Shows the job's commit with all that its tests need. From here on the lane holds work to be saved.
    pub fn hand_to_worker(&mut self, setup: &Setup) -> Result<()> {
        if self.record.stage != LaneStage::Worker {
            self.equip_worker(setup)?;
        }
        self.save_as(LaneStage::Worker)?;
        self.provisions.begin_turn()
    }

    fn equip_worker(&mut self, setup: &Setup) -> Result<()> {
        self.show(self.head()?)?;
        // If this fails, the tests fail too, and the worker is told of that.
        self.set_up(setup, &mut Vec::new())?;
        let (lent, has_built) = self.provisions.lend(setup)?;
        if has_built {
            // Whatever else the builds wrote is not the worker's.
            self.step(|copy, provided| {
                copy.put_back(SortRules { provided: &provided.iter().cloned().chain(lent).collect(), scope: None })
            })?;
        }
        Ok(())
    }

    /// Call this before the worker is prompted. The new files that the lane has by then stay out of the commit.
    pub fn note_bystanders(&mut self) {
        let provided = self.provided().into_iter().chain(self.provisions.lent()).collect();
        let noted = self.copy.as_mut().map(|copy| copy.note_bystanders(SortRules { provided: &provided, scope: None }));
        // A server may remove a file while the lane is looked through. The worker's turn is worth more than this list.
        if let Some(Err(error)) = noted {
            tracing::warn!("cannot list the files of Grok's servers: {error:#}");
        }
    }

    /// Commits the worker's changes. Repeating it after a crash does no harm.
    pub fn commit(&mut self, request: &CommitRequest) -> Result<CommittedTurn> {
        ensure!(!fs::is_empty(self.path()), "the lane {} was deleted during the job", self.path().display());
        self.provisions.take_back()?;
        let (parent, kept) = (self.head()?, request.keep_in.join(KEPT));
        if request.setup.is_none() {
            // This process did not prepare the lane, and the worker may have changed the lane's copies.
            leaks::learn_secrets(&self.record.checkout.top, &self.provided());
        }
        let index = self.slot.index_file(&RepoPath::default());
        let (commit, mut left_out) = self.step(|copy, provided| {
            copy.repair()?;
            let mut left_out = copy.take_in(SortRules { provided, scope: Some(request.scope) }, &kept)?;
            left_out.add(Exclusion::Stashed, copy.keep_stashes(&kept)?);
            left_out.add(Exclusion::StrayCommit, copy.keep_stray_commits(&index, &kept)?);
            let repo = copy.top.repo()?;
            let tree = repo.tree_of(copy.top.shown)?;
            let is_new = tree != repo.tree_of(parent)?;
            let commit = if is_new { repo.commit(tree, &[parent], request.message)? } else { parent };
            copy.set_head(commit)?;
            Ok((commit, left_out))
        })?;
        self.record.shows = Some((self.record.job.clone(), commit));
        self.slot.write(&self.record)?;
        linked::unregister(&self.record)?;

        let (mut findings, mut warnings) = Default::default();
        if let Some(setup) = request.setup {
            self.follow_tree()?;
            (findings, warnings) = self.provisions.audit(setup)?;
        }
        let mut foreign = std::mem::take(&mut left_out.foreign);
        self.step(|copy, provided| {
            foreign.retain(|path| !provided.contains(path) && fs::is_folder(&path.under(&copy.path)));
            copy.move_out(&foreign, &kept)
        })?;
        left_out.add(Exclusion::NotSource, foreign);
        let (reasons, notes) = left_out.report(&kept);
        Ok(CommittedTurn { commit, findings: [findings, reasons].concat(), warnings: [warnings, notes].concat() })
    }

    /// Shows any tree or commit, until the lane goes back to the worker or is released.
    pub fn show(&mut self, target: Oid) -> Result<()> {
        self.enter(LaneStage::Busy)?;
        if self.is_under_test {
            self.put_back(None)?;
        }
        let head = self.head()?;
        self.step(|copy, _| {
            copy.show(target)?;
            // Tests that ask git see a clean worktree, whatever is shown.
            let repo = copy.top.repo()?;
            let tree = repo.tree_of(target)?;
            let is_own = tree == repo.tree_of(head)?;
            copy.set_head(if is_own { head } else { repo.commit(tree, &[head], "Tree under test\n")? })
        })
    }

    /// Installs what the shown tree declares, and builds what its tests need. A failed step counts as a red run.
    pub fn before_tests(&mut self, setup: &Setup) -> Result<Option<FailedStep>> {
        self.enter(LaneStage::Busy)?;
        if let Some(failure) = self.set_up(setup, &mut Vec::new())? {
            return Ok(Some(failure.into_step()));
        }
        self.is_under_test = true;
        self.provisions.before_tests(setup)
    }

    pub fn note_stopped_run(&mut self) {
        self.was_stopped = true;
    }

    /// Goes back to what was shown before a test run, and returns the tracked and requested files that it wrote.
    pub fn restore(&mut self, scope: &Scope) -> Result<Vec<Written>> {
        if !std::mem::take(&mut self.was_stopped) {
            self.provisions.after_tests()?;
        }
        self.put_back(Some(scope))
    }

    fn put_back(&mut self, scope: Option<&Scope>) -> Result<Vec<Written>> {
        ensure!(!fs::is_empty(self.path()), "the lane {} was deleted during the job", self.path().display());
        self.is_under_test = false;
        self.step(|copy, provided| {
            copy.repair()?;
            copy.put_back(SortRules { provided, scope })
        })
    }

    /// Leaves the job's commit on show and frees the lane.
    pub fn release(mut self) -> Result<()> {
        self.tidy();
        // A person may push from an idle lane.
        fs::remove(&self.slot.guard_file())?;
        self.record.is_released = true;
        self.record.used_at = SystemTime::now();
        self.slot.write(&self.record)
    }

    /// Saves what a person left, then deletes the lane and all trace of it in the repository.
    pub(super) fn demolish(mut self) -> Result<Vec<Warning>> {
        let saved = self.clear()?;
        self.copy = None;
        if let Ok(repo) = Repo::open(&self.record.checkout.common_dir) {
            repo.unpin([Pin::Lane(&self.record.name)])?;
        }
        fs::remove(self.path().parent().unwrap_or(self.path()))?;
        fs::remove(&self.slot.0)?;
        // The pool's folder goes with its last lane, unless it is the one in the state folder, which holds the locks.
        self.path().ancestors().skip(2).take(1).for_each(|pool| drop(std::fs::remove_dir(pool)));
        Ok(saved)
    }

    /// A lane that cannot be put in order is rebuilt by its next job.
    fn tidy(&mut self) {
        if self.copy.is_some()
            && let Err(error) = self.save_as(LaneStage::Idle)
        {
            tracing::warn!("cannot tidy the lane {}: {error:#}", self.path().display());
        }
        self.copy = None;
    }

    fn save_as(&mut self, stage: LaneStage) -> Result<()> {
        // In the worker's stage the commit is on show already. `show` would mark the lane as busy, and after a crash
        // nothing in a busy lane is saved.
        if self.record.stage != LaneStage::Worker && stage != LaneStage::Worker {
            self.show(self.head()?)?;
        }
        if stage == LaneStage::Idle {
            let head = self.head()?;
            self.step(|copy, _| copy.leave_to_people(head))?;
        }
        self.step(|copy, _| copy.save())?;
        (self.record.stage, self.record.settled_at) = (stage, Some(SystemTime::now()));
        self.slot.write(&self.record)
    }

    fn enter(&mut self, stage: LaneStage) -> Result<()> {
        if std::mem::replace(&mut self.record.stage, stage) == stage { Ok(()) } else { self.slot.write(&self.record) }
    }

    fn provided(&self) -> HashSet<RepoPath> {
        self.provisions.paths()
    }

    /// Runs a step on the working copy. If the step fails the copy is dropped, as it may no longer describe the files.
    fn step<T>(&mut self, step: impl FnOnce(&mut WorkingCopy, &HashSet<RepoPath>) -> Result<T>) -> Result<T> {
        let mut copy = self.copy.take().context("the lane is damaged or not prepared")?;
        let result = step(&mut copy, &self.provided())?;
        self.copy = Some(copy);
        Ok(result)
    }
}

/// A job that is cancelled or fails leaves its lane warm. The worker's uncommitted work stays for recovery.
impl Drop for Lane {
    fn drop(&mut self) {
        if self.record.stage == LaneStage::Busy && !std::thread::panicking() {
            self.tidy();
        }
    }
}

/// Returns the working copy at `start`, and the submodules that could not be filled.
fn reset(mut copy: WorkingCopy, committed: Oid, start: Oid) -> Result<(WorkingCopy, Vec<RepoPath>)> {
    copy.top.follow_refs()?;
    // Sparse patterns apply to what is committed. A second step adds the files written outside them since.
    let unfilled = copy.check_out(if copy.top.is_sparse() { committed } else { start })?;
    copy.show(start)?;
    copy.set_head(start)?;
    Ok((copy, unfilled))
}
