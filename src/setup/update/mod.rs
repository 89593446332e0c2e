//! Checking for a newer version, and upgrading to it.
//!
//! A check asks the recorded source and caches the answer; the state is read from that cache alone. An upgrade works in
//! a scratch folder, and touches the installed binary only after the new one has been seen to work.

mod binary;
mod installation;
mod records;
mod source;

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use anyhow::Result;
pub use installation::{Installation, turn_sandbox_off};
use records::Records;
use serde::{Deserialize, Serialize};
pub use source::UpdateSource;
use strum::VariantArray;

use super::hosts::{Host, HostStanding, Registration};
use crate::contract::{Refusal, RefusalCode};
use crate::process::{FileLock, detached_self, tool};
use crate::settings::{Home, Settings};

const CHECK: &str = "check.json";
const CHECK_LOCK: &str = "check.lock";
const FAILURE: &str = "failure.json";
const UPGRADE_LOCK: &str = "upgrade.lock";
/// How long a remote source's answer is believed. A local one costs nothing to ask again.
const CHECK_LIFETIME: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UpdateStage {
    #[default]
    Unknown,
    UpToDate,
    Available,
    Upgrading,
    RestartNeeded,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub struct UpdateState {
    pub state: UpdateStage,
    /// Why the state is unknown, unless no check has finished yet.
    pub reason: Option<RefusalCode>,
    pub detail: Option<String>,
    pub installed: Option<String>,
    pub latest: Option<String>,
    pub steps: Option<Vec<String>>,
    pub last_failure: Option<String>,
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct UpdateCheck {
    of: Installation,
    at: SystemTime,
    /// The newer revision, if there is one.
    answer: Result<Option<String>, Refusal>,
}

#[derive(Serialize, Deserialize)]
struct UpgradeFailure {
    of: Installation,
    cause: String,
}

/// Made when the process starts, since by the time that it is asked, its own binary may have been replaced.
#[derive(Clone)]
pub struct Updater {
    home: Home,
    records: Records,
    binary: PathBuf,
    binary_written: Option<SystemTime>,
}

impl Updater {
    pub fn new(home: &Home) -> Self {
        let binary = std::env::current_exe().and_then(dunce::canonicalize).unwrap_or_default();
        Self { home: home.clone(), records: Records::new(home), binary_written: written(&binary), binary }
    }

    /// Returns at once. If the cached answer is stale, a thread renews it.
    pub fn check_in_background(&self) {
        let Ok(installation) = self.installation() else { return };
        let is_fresh = |check: UpdateCheck| check.at.elapsed().is_ok_and(|age| age < CHECK_LIFETIME);
        if installation.source.is_local() || !self.last_check(&installation).is_some_and(is_fresh) {
            let updater = self.clone();
            std::thread::spawn(move || -> Result<()> {
                let lock = FileLock::try_acquire(&updater.records.prepare(CHECK_LOCK)?)?;
                lock.map_or(Ok(()), |_lock| updater.check(&installation).map(drop))
            });
        }
    }

    /// What is known without asking the source.
    pub fn state(&self) -> UpdateState {
        if FileLock::is_held(&self.records.path(UPGRADE_LOCK)).unwrap_or(false) {
            return UpdateState::upgrading();
        }
        if written(&self.binary) != self.binary_written {
            return UpdateState::with_next(UpdateStage::RestartNeeded, "Restart the host to use the new version.");
        }
        let installation = match self.installation() {
            Ok(installation) => installation,
            Err(refusal) => return UpdateState { reason: Some(refusal.code), ..UpdateState::default() },
        };
        let known = match self.last_check(&installation).map(|check| check.answer) {
            None => UpdateState::default(),
            Some(Err(refusal)) => UpdateState::unknown(refusal),
            Some(Ok(None)) => UpdateState { state: UpdateStage::UpToDate, ..UpdateState::default() },
            Some(Ok(Some(latest))) => {
                let next =
                    "To upgrade, call grok_agent_update with `confirm`, or run `grok-delegate update --confirm`.";
                UpdateState { latest: Some(short(&latest)), ..UpdateState::with_next(UpdateStage::Available, next) }
            }
        };
        let failure = self.records.load::<UpgradeFailure>(FAILURE).filter(|failure| failure.of == installation);
        UpdateState {
            installed: Some(short(&installation.revision)),
            last_failure: failure.map(|it| it.cause),
            ..known
        }
    }

    /// Asks the source, and says what an upgrade would do.
    pub fn preview(&self) -> Result<UpdateState> {
        let installation = match self.installation() {
            Ok(installation) => installation,
            Err(refusal) => return Ok(UpdateState::unknown(refusal)),
        };
        self.check(&installation)?;
        let state = self.state();
        let finish = ["try the new binary".to_owned(), format!("swap it in at {}", self.binary.display())];
        let steps = (state.state == UpdateStage::Available).then(|| [installation.source.steps(), finish].concat());
        Ok(UpdateState { steps, ..state })
    }

    /// Starts the upgrade in a process that outlives this one. What would refuse it is refused here.
    pub fn start(&self) -> Result<UpdateState> {
        let state = self.state();
        if matches!(state.state, UpdateStage::Upgrading | UpdateStage::RestartNeeded) {
            return Ok(state);
        }
        if self.due()?.is_none() {
            return Ok(self.state());
        }
        let mut command = detached_self()?;
        command.args(["update", "--confirm"]).current_dir(&self.home.user).stdout(Stdio::null()).stderr(Stdio::null());
        let mut upgrade = command.spawn()?;
        std::thread::spawn(move || upgrade.wait());
        Ok(UpdateState::upgrading())
    }

    /// Upgrades, and returns when that is done.
    pub fn upgrade(&self) -> Result<UpdateState> {
        let lock = FileLock::acquire(&self.records.prepare(UPGRADE_LOCK)?)?;
        if let Some(old) = self.due()? {
            let _ = fs::remove_file(self.records.path(FAILURE));
            if let Err(error) = self.replace(&old) {
                self.records.save(FAILURE, &UpgradeFailure { of: old, cause: format!("{error:#}") })?;
                let message = format!("the upgrade failed: {error:#}");
                let hint = "The installed version still works. Try again once the cause is mended.";
                return Err(Refusal::new(RefusalCode::Internal, message, hint).into());
            }
        }
        drop(lock);
        Ok(self.state())
    }

    /// The installation, if there is something to upgrade it to.
    fn due(&self) -> Result<Option<Installation>> {
        let installation = self.installation()?;
        if self.check(&installation)?.answer?.is_none() {
            return Ok(None);
        }
        installation.source.require_clean()?;
        Ok(Some(installation))
    }

    fn replace(&self, old: &Installation) -> Result<()> {
        // The folder has a fixed name, so that the next upgrade clears what a killed one left.
        let _ = fs::remove_dir_all(self.records.path("scratch"));
        let scratch = tempfile::Builder::new().prefix("scratch").rand_bytes(0).tempdir_in(self.records.path(""))?;
        let fetched = old.source.fetch(&old.revision, scratch.path())?;
        binary::require_working(&fetched.binary)?;
        let hosts = self.hosts_as_registered()?;
        Installation { revision: fetched.revision, ..old.clone() }.put_in_place(&fetched.binary, &self.records)?;
        for host in hosts {
            // The upgrade is done either way, and `doctor` names a host that was left behind.
            let _ = tool(&self.binary).args(["setup", host.into_str()]).output();
        }
        Ok(())
    }

    /// The hosts whose skill and hooks the user has not changed, and so can be renewed.
    fn hosts_as_registered(&self) -> Result<Vec<Host>> {
        let server = Registration::new(&self.binary, &self.home, &Settings::load(&self.home)?)?;
        let is_current = |host: &Host| matches!(host.standing(&server), Ok(HostStanding::Current));
        Ok(Host::VARIANTS.iter().copied().filter(is_current).collect())
    }

    fn check(&self, installation: &Installation) -> Result<UpdateCheck> {
        let Installation { source, revision, .. } = installation;
        let newer = source.latest().map(|latest| (!source.includes(revision, &latest)).then_some(latest));
        let check =
            UpdateCheck { of: installation.clone(), at: SystemTime::now(), answer: newer.map_err(Refusal::from) };
        self.records.save(CHECK, &check)?;
        Ok(check)
    }

    fn last_check(&self, installation: &Installation) -> Option<UpdateCheck> {
        self.records.load::<UpdateCheck>(CHECK).filter(|check| check.of == *installation)
    }

    fn installation(&self) -> Result<Installation, Refusal> {
        Installation::of(&self.binary, &self.records).ok_or_else(|| {
            Refusal::new(
                RefusalCode::NoUpdateSource,
                format!("nothing records where {} came from", self.binary.display()),
                "Upgrade it the way that it was installed, or install it with install.sh or install.ps1.",
            )
        })
    }
}

impl UpdateState {
    fn with_next(state: UpdateStage, next: &str) -> Self {
        Self { state, next: Some(next.to_owned()), ..Self::default() }
    }

    fn upgrading() -> Self {
        let next = "It may take minutes. When grok_agent_status says `restart_needed`, the user restarts the host.";
        Self::with_next(UpdateStage::Upgrading, next)
    }

    fn unknown(refusal: Refusal) -> Self {
        let known = Self::with_next(UpdateStage::Unknown, &refusal.hint);
        Self { reason: Some(refusal.code), detail: Some(refusal.message), ..known }
    }
}

fn written(file: &std::path::Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn short(revision: &str) -> String {
    format!("{revision:.12}")
}
