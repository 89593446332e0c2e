//! The one policy under which a job's worker, set-up and tests run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::context::Run;
use crate::contract::JobId;
use crate::grok::{self, Probe, Session};
use crate::process::{Cancel, Confinement, Launcher};
use crate::settings::{Sandbox, Settings};

/// Asks Grok for its version, login and models.
pub fn probe(settings: &Settings) -> Result<Probe> {
    grok::probe(&grok::locate(settings)?, &outside_any_job(settings))
}

/// Has Grok delete its transcripts of these conversations.
pub fn delete_sessions(settings: &Settings, sessions: &[Session]) -> Result<()> {
    grok::delete_sessions(&grok::locate(settings)?, &outside_any_job(settings), sessions)
}

/// Unconfined, since Grok is given no prompt.
fn outside_any_job(settings: &Settings) -> Launcher {
    Launcher::new(&JobId::random(), &settings.pass_env, None, Cancel::default())
}

impl Run {
    /// It may write temp folders, package caches and `writable_paths`; a write job adds its lane.
    pub(super) fn launcher(&self) -> Result<Launcher> {
        let mut off_limits = vec![self.spec.root.clone(), self.home.state.clone()];
        off_limits
            .extend(self.spec.checkout.iter().flat_map(|checkout| [checkout.top.clone(), checkout.common_dir.clone()]));
        let off_limits: Vec<_> = off_limits.iter().map(|path| real(path)).collect();
        let is_outside = |path: &PathBuf| !off_limits.iter().any(|folder| real(path).starts_with(folder));

        let temp = self.make_temp_folder(is_outside)?;
        let confinement = (self.settings.sandbox != Sandbox::Off).then(|| {
            let mut confinement = Confinement::new(off_limits.iter().chain([&self.home.user]).cloned());
            let shared = [
                Confinement::temp_folders(),
                crate::ecosystem::package_caches(&self.home.user),
                self.settings.writable_paths.clone(),
            ];
            confinement.grant(shared.into_iter().flatten().filter(is_outside).chain([temp.clone()]));
            confinement
        });
        let launcher = Launcher::new(&self.spec.id, &self.settings.pass_env, confinement, self.cancel.clone());
        Ok(launcher.with_env(["TMPDIR", "TMP", "TEMP"].map(|name| (name, &temp))))
    }

    /// Not in the job's own folder: sockets are made in it, and their paths may have only about 100 bytes.
    fn make_temp_folder(&self, is_outside: impl Fn(&PathBuf) -> bool) -> Result<PathBuf> {
        let parent = Confinement::temp_folders().into_iter().find(|folder| folder.is_dir() && is_outside(folder));
        let temp =
            parent.context("there is no temp folder outside the project")?.join(format!("grok-{}", self.spec.id));
        self.record(|trail| trail.temp = Some(temp.clone()))?;
        crate::process::create_private_dir(&temp).with_context(|| format!("cannot create {}", temp.display()))?;
        Ok(temp)
    }

    /// The profile of Grok's own that the worker runs under. A read job never takes one, as it might allow writes.
    pub(super) fn grok_sandbox(&self) -> Option<String> {
        grok::own_sandbox(&self.settings).filter(|_| self.spec.kind.writes() && self.spec.has_worker())
    }

    /// What the receipt says was in force.
    pub(super) fn sandbox_name(&self) -> String {
        match self.grok_sandbox() {
            Some(profile) => format!("grok:{profile}"),
            None if self.settings.sandbox == Sandbox::Off => "off".to_owned(),
            None if self.spec.kind.writes() => "workspace".to_owned(),
            None => "read-only".to_owned(),
        }
    }
}

fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}
