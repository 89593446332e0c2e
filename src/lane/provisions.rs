//! Gives a lane what git does not, by driving each ecosystem's [`Provider`].
//!
//! The *set-up* is the installs that a tree needs and then the project's `setup_commands`. It always starts from fresh
//! copies of the checkout's dependencies, so its result depends on the tree alone and not on what a worker installed.
//! All state is in files, so any process can take over a lane.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{included, neighbours, variables, version_files};
use crate::contract::{Reason, ReasonCode, RepoPath, Warning, WarningCode};
use crate::deps::{
    AuditFindings, FailedStep, Install, LoadProvider, Provider, ReadWatch, Settling, Setup, SetupStep, Site, Situation,
    SourcesRead, TrackedFiles,
};
use crate::ecosystem;
use crate::fs::{self as files, Clock, TreeState, record};
use crate::git::Oid;

const RECORD: &str = "record";
/// Exists from the start of a worker's turn until its audit. It is dated by the same clock as the worker's files.
const TURN: &str = "turn";

pub struct Provisions {
    site: Site,
    providers: Providers,
    state: ProvisionState,
    /// The commit or tree that the lane shows, and its files.
    shown: Option<(Oid, TrackedFiles)>,
    /// A digest of the record on the disk.
    stored: u64,
}

/// Each with the name under which its state is saved. The first looks after the included files.
type Providers = Vec<(String, Box<dyn Provider>)>;

#[derive(Default, Serialize, Deserialize)]
struct ProvisionState {
    providers: BTreeMap<String, Vec<u8>>,
    /// The paths, existing or not, that must be neither committed nor cleaned away.
    paths: Vec<String>,
    /// A digest of all that was taken from the checkout.
    sources: u64,
    commands: Vec<String>,
    /// What the set-up has read since the commands last changed.
    read: SourcesRead,
    setup: SetupState,
    /// Build output that the worker has on loan, with a digest of each path.
    lent: Vec<(String, u64)>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum SetupState {
    /// The lane holds plain copies of the checkout's dependencies.
    #[default]
    Unneeded,
    /// It has run for a tree with this digest.
    Done(u64),
    /// The same, but an install failed that the tests may not need. The next job tries again.
    Incomplete(u64),
    Spoiled,
}

/// Why a lane is not ready for tests.
pub enum SetupFailure {
    /// A worker may be able to mend this, by mending the manifest.
    Install(FailedStep),
    Command(FailedStep),
    /// The tests would run other code than the lane's, for this reason.
    ForeignCode(String),
}

impl Provisions {
    pub fn load(site: Site) -> Self {
        let state: ProvisionState = record::load(&site.records.join(RECORD));
        let own = [
            ("included", included::provider as LoadProvider),
            ("neighbours", neighbours::provider),
            ("version-files", version_files::provider),
        ];
        let loaders = own.map(|(name, load)| (name.to_owned(), load)).into_iter().chain(ecosystem::providers());
        let saved = |name: &str| state.providers.get(name).map(Vec::as_slice).unwrap_or_default();
        let providers = loaders.map(|(name, load)| (name.clone(), load(saved(&name)))).collect();
        let stored = files::digest(record::encode(&state));
        let mut provisions = Self { site, providers, state, shown: None, stored };
        if provisions.state.providers.is_empty() && !files::is_empty(&provisions.site.lane) {
            let _ = provisions.recover().inspect_err(|error| tracing::warn!("no record of dependencies: {error:#}"));
        }
        provisions
    }

    /// Starts a new record for a lane that has been used. The checkout tells which of its folders are dependencies, so
    /// that they are not taken for a person's files.
    fn recover(&mut self) -> Result<()> {
        self.state.setup = SetupState::Spoiled;
        let outdated = files::entries(&self.site.records).filter(|entry| entry.file_name() != TURN);
        outdated.map(|entry| entry.path()).try_for_each(|path| files::remove(&path))?;
        self.choose(&mut TrackedFiles::of_checkout(&self.site, ecosystem::is_declaration)?)
    }

    fn choose(&mut self, tree: &mut TrackedFiles) -> Result<()> {
        for (place, (_, provider)) in self.providers.iter_mut().enumerate() {
            provider.choose(&self.site, tree)?;
            if place == 0 {
                tree.included = provider.folders().iter().filter_map(|it| it.in_tree()).map(str::to_owned).collect();
            }
        }
        self.save()
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        variables::of_lane(&self.site, self.providers.iter().map(|(_, provider)| provider.as_ref()))
    }

    pub fn shared(&self) -> Vec<PathBuf> {
        self.providers.iter().flat_map(|(_, provider)| provider.shared(&self.site)).collect()
    }

    /// The paths, existing or not, that must be neither committed nor cleaned away.
    pub fn paths(&self) -> HashSet<RepoPath> {
        self.state.paths.iter().map(RepoPath::new).collect()
    }

    /// Changes with the checkout's dependencies, its included files and the set-up commands. What a tree declares is
    /// not part of it, so it stays the same whichever tree is shown.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", files::digest((self.state.sources, &self.state.commands)))
    }

    /// Must be called before any method below whenever the lane may show another tree.
    pub fn follow(&mut self, shown: Oid) -> Result<()> {
        if self.shown.as_ref().is_some_and(|(id, _)| *id == shown) {
            return Ok(());
        }
        let mut tree = TrackedFiles::of_lane(&self.site, ecosystem::is_declaration)?;
        self.choose(&mut tree)?;
        self.shown = Some((shown, tree));
        Ok(())
    }

    /// Brings the copies up to date with the checkout, and undoes what the last job did to them.
    pub fn begin_job(&mut self, setup: &Setup) -> Result<()> {
        // A job that was cancelled or killed has had no audit.
        self.end_turn(setup, &mut AuditFindings::default())?;
        let undone = self.each(setup, |provider, at| {
            provider.begin_job(at)?;
            provider.folders().into_iter().try_fold(false, |undone, folder| Ok(folder.refresh(at)? | undone))
        })?;
        if undone.contains(&true) || matches!(self.state.setup, SetupState::Incomplete(_)) {
            self.spoil_setup();
        }
        if self.state.commands != setup.commands {
            (self.state.commands, self.state.read) = (setup.commands.clone(), SourcesRead::default());
        }
        let folders = self.providers.iter_mut().flat_map(|(_, provider)| provider.folders());
        self.state.sources = folders.map(|folder| folder.source()).fold(0, u64::wrapping_add);
        self.save()
    }

    pub fn spoil_setup(&mut self) {
        self.state.setup = SetupState::Spoiled;
    }

    /// Whether the last set-up suits the tree that is shown.
    pub fn is_set_up(&mut self, setup: &Setup) -> Result<bool> {
        let installs = self.installs(setup)?;
        let wanted = self.setup_digest(setup, &installs)?;
        Ok(match self.state.setup {
            SetupState::Unneeded => wanted.is_none(),
            SetupState::Done(digest) | SetupState::Incomplete(digest) => wanted == Some(digest),
            SetupState::Spoiled => false,
        })
    }

    /// Runs the set-up and accepts what it does. It may write anywhere in the lane.
    pub fn set_up(&mut self, setup: &Setup, warnings: &mut Vec<Warning>) -> Result<Option<SetupFailure>> {
        self.spoil_setup();
        self.each(setup, |provider, at| provider.folders().into_iter().try_for_each(|folder| folder.reset(at)))?;
        let installs = self.installs(setup)?;
        if self.setup_digest(setup, &installs)?.is_none() {
            self.state.setup = SetupState::Unneeded;
            return self.settle(setup, Settling::Refreshed);
        }

        let watch = ReadWatch::start(&self.site.lane, tree_of(&self.shown)?);
        let mut failed_installs = Vec::new();
        // An install runs the scripts that the manifests name, so it gets logins only with the user's own manifests.
        let are_the_users = !tree_of(&self.shown)?.declarations().iter().any(|path| self.site.differs(path));
        for (index, Install { step, is_required }) in &installs {
            let step = step.clone().with_logins(are_the_users && !is_required);
            failed_installs.extend(setup.run(&self.site, &[step])?.map(|it| (*index, *is_required, it)));
        }
        if !failed_installs.is_empty() {
            self.seal(setup)?;
        }
        let commands: Vec<_> =
            setup.commands.iter().map(|it| SetupStep::new(&self.site.root(), it).with_logins(true)).collect();
        let failed_command = setup.run(&self.site, &commands)?;
        self.state.read.add(watch, tree_of(&self.shown)?);
        let is_changed = self.seal(setup)?;
        if let Some(failed) = failed_command {
            return Ok(Some(SetupFailure::Command(failed)));
        }

        // A project whose own commands install its dependencies may need them to be installed in just that way.
        failed_installs.retain(|(index, ..)| !is_changed[*index]);
        let digest = self.setup_digest(setup, &installs)?.unwrap_or_default();
        let mut outcome = SetupState::Done(digest);
        for (_, is_required, failed) in failed_installs {
            if is_required {
                return Ok(Some(SetupFailure::Install(failed)));
            }
            warnings.push(warning(failed.to_string()));
            outcome = SetupState::Incomplete(digest);
        }
        self.state.setup = outcome;
        self.settle(setup, Settling::SetUp)
    }

    pub fn settle(&mut self, setup: &Setup, cause: Settling) -> Result<Option<SetupFailure>> {
        let problems = self.each(setup, |provider, at| provider.settle(at, cause))?;
        Ok(problems.into_iter().flatten().next().map(SetupFailure::ForeignCode))
    }

    /// Builds or copies what the worker needs to run the tests. Returns the paths of that, and whether a command ran.
    pub fn lend(&mut self, setup: &Setup) -> Result<(Vec<RepoPath>, bool)> {
        let (mut paths, mut has_run) = (Vec::new(), false);
        for loan in self.each(setup, |provider, at| provider.before_worker(at))? {
            // If a build fails, mending it may be the very task.
            setup.run(&self.site, &loan.steps)?;
            has_run |= !loan.steps.is_empty();
            paths.extend(loan.paths);
        }
        self.state.lent = paths.iter().map(|path| (path.clone(), self.digest_of(path))).collect();
        self.save()?;
        Ok((paths.iter().map(RepoPath::new).collect(), has_run))
    }

    pub fn lent(&self) -> impl Iterator<Item = RepoPath> {
        self.state.lent.iter().map(|(path, _)| RepoPath::new(path))
    }

    pub fn begin_turn(&self) -> Result<()> {
        Ok(std::fs::write(self.site.records.join(TURN), "\n")?)
    }

    /// Removes what was lent. What the worker has changed is left to be sorted like anything else that it made.
    pub fn take_back(&mut self) -> Result<()> {
        for (path, digest) in std::mem::take(&mut self.state.lent) {
            if self.digest_of(&path) == digest {
                self.site.remove(&path)?;
            }
        }
        self.save()
    }

    /// Finds what the worker did to files that are not committed, and undoes what the tests must not see.
    pub fn audit(&mut self, setup: &Setup) -> Result<(Vec<Reason>, Vec<Warning>)> {
        let mut findings = AuditFindings { is_setup_outdated: !self.is_set_up(setup)?, ..AuditFindings::default() };
        self.end_turn(setup, &mut findings)?;
        self.each(setup, |provider, at| provider.audit(at, &mut findings))?;
        let mut reasons = Vec::new();
        if findings.is_setup_outdated || findings.undid_setup {
            // Even the tree that the set-up last ran for must not get what the worker installed for another.
            self.spoil_setup();
            self.save()?;
        } else if let Some(SetupFailure::ForeignCode(detail)) = self.settle(setup, Settling::Audited)? {
            reasons.push(Reason::new(ReasonCode::TestsCannotRun, detail));
        }
        if !findings.edited.is_empty() {
            let detail = format!(
                "dependencies were changed by hand, which no commit can carry, and have been restored: {}. Change the \
                 project's own code, or declare the dependency and install it with the package manager",
                Reason::list(&findings.edited)
            );
            reasons.insert(0, Reason::new(ReasonCode::DependenciesEdited, detail));
        }
        let undone = [
            (findings.undeclared, "installs that no manifest asks for were undone"),
            (findings.put_back, "the checkout's ignored files were put back"),
        ];
        let undone = undone.into_iter().filter(|(names, _)| !names.is_empty());
        Ok((
            reasons,
            undone.map(|(names, what)| warning(format!("{what} before the tests: {}", Reason::list(names)))).collect(),
        ))
    }

    /// Builds what the tests need.
    pub fn before_tests(&mut self, setup: &Setup) -> Result<Option<FailedStep>> {
        let steps = self.each(setup, |provider, at| provider.before_tests(at))?.concat();
        setup.run(&self.site, &steps)
    }

    pub fn after_tests(&mut self) -> Result<()> {
        let tree = tree_of(&self.shown)?;
        self.providers.iter_mut().try_for_each(|(_, provider)| provider.after_tests(&self.site, tree))?;
        self.save()
    }

    /// What the checkout has, or the project needs, and the lane lacks.
    pub fn missing(&self) -> Result<Vec<Warning>> {
        let tree = tree_of(&self.shown)?;
        let missing = self.providers.iter().filter_map(|(_, provider)| provider.missing(&self.site, tree));
        let missing = missing.filter(|(names, _)| !names.is_empty());
        Ok(missing
            .map(|(names, advice)| warning(format!("jobs do not have {}: {advice}", Reason::list(names))))
            .collect())
    }

    fn end_turn(&mut self, setup: &Setup, findings: &mut AuditFindings) -> Result<()> {
        let turn = self.site.records.join(TURN);
        let Some(started) = files::modified(&turn) else { return Ok(()) };
        self.each(setup, |provider, at| provider.after_turn(at, started, findings))?;
        files::remove(&turn)
    }

    /// Each with the place of its provider. The project's own commands stand in for those that are not required.
    fn installs(&mut self, setup: &Setup) -> Result<Vec<(usize, Install)>> {
        let by_provider = self.each(setup, |provider, at| Ok(provider.installs(at)))?.into_iter().enumerate();
        let installs = by_provider.flat_map(|(index, installs)| installs.into_iter().map(move |it| (index, it)));
        Ok(installs.filter(|(_, install)| install.is_required || setup.commands.is_empty()).collect())
    }

    /// `None` if there is nothing to run.
    fn setup_digest(&self, setup: &Setup, installs: &[(usize, Install)]) -> Result<Option<u64>> {
        let (tree, steps) = (tree_of(&self.shown)?, Vec::from_iter(installs.iter().map(|(_, install)| &install.step)));
        let has_steps = !steps.is_empty() || !setup.commands.is_empty();
        Ok(has_steps.then(|| files::digest((steps, &setup.commands, self.state.read.digest(tree)))))
    }

    /// Returns for each provider whether its folders have changed.
    fn seal(&mut self, setup: &Setup) -> Result<Vec<bool>> {
        // The set-up may have made a folder that was not there to be chosen.
        let (shown, mut tree) = self.shown.take().context("the lane is not prepared")?;
        tree.included.clear();
        self.choose(&mut tree)?;
        self.shown = Some((shown, tree));
        self.each(setup, |provider, at| {
            provider.folders().into_iter().try_fold(false, |changed, folder| Ok(folder.seal(at.site)? | changed))
        })
    }

    fn digest_of(&self, path: &str) -> u64 {
        TreeState::scan(&self.site.lane.join(path), Clock::Changed, |_, _| false).digest()
    }

    /// Saves the record however the calls end, as they may have changed the lane.
    fn each<T>(
        &mut self,
        setup: &Setup,
        mut call: impl FnMut(&mut dyn Provider, &Situation) -> Result<T>,
    ) -> Result<Vec<T>> {
        let at = Situation { site: &self.site, setup, tree: tree_of(&self.shown)?, sources: self.state.sources };
        let results = self.providers.iter_mut().map(|(_, provider)| call(provider.as_mut(), &at)).collect();
        self.save()?;
        results
    }

    fn save(&mut self) -> Result<()> {
        self.state.paths.clear();
        for (name, provider) in &mut self.providers {
            self.state.paths.extend(provider.folders().iter().filter_map(|it| it.in_tree()).map(str::to_owned));
            self.state.paths.extend(provider.unsealed_paths());
            self.state.providers.insert(name.clone(), provider.saved());
        }
        if std::mem::replace(&mut self.stored, files::digest(record::encode(&self.state))) == self.stored {
            return Ok(());
        }
        record::save(&self.site.records.join(RECORD), &self.state)
    }
}

impl SetupFailure {
    /// For the output of a red run.
    pub fn into_step(self) -> FailedStep {
        match self {
            Self::Install(failed) | Self::Command(failed) => failed,
            Self::ForeignCode(output) => FailedStep { command: "setup_commands".into(), output },
        }
    }
}

fn tree_of(shown: &Option<(Oid, TrackedFiles)>) -> Result<&TrackedFiles> {
    shown.as_ref().map(|(_, tree)| tree).context("the lane is not prepared")
}

pub fn warning(detail: impl Into<String>) -> Warning {
    Warning::new(WarningCode::Provisioning, detail)
}
