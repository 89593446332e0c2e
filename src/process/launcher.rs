//! Starting a job's processes: marked, confined, in a session of their own, and without the user's secrets.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use super::environment::{JOB_MARKER, Treatment, treatment};
use super::owned::owned_children;
use super::{Access, Cancel, Confinement, guard, platform, system};
use crate::contract::JobId;

#[derive(Clone)]
pub struct Launcher {
    job: JobId,
    variables: BTreeMap<OsString, OsString>,
    withheld: Vec<String>,
    confinement: Option<Confinement>,
    cancel: Cancel,
}

impl Launcher {
    /// Starts from this process's environment. Work outside any job passes a random id.
    ///
    /// A variable whose name `is_secret` is withheld, unless `pass_env` names it.
    pub fn new(
        job: &JobId,
        is_secret: fn(&str) -> bool,
        pass_env: &[String],
        confinement: Option<Confinement>,
        cancel: Cancel,
    ) -> Self {
        let (mut variables, mut withheld) = (BTreeMap::new(), Vec::new());
        for (name, value) in std::env::vars_os() {
            // Windows ignores the case of a name, and its `Path` must not outlive a `PATH` that is set later.
            let name = if cfg!(windows) { name.to_ascii_uppercase() } else { name };
            match treatment(&name.to_string_lossy(), is_secret, pass_env) {
                Treatment::Pass => drop(variables.insert(name, value)),
                Treatment::Withhold => withheld.push(name.to_string_lossy().into_owned()),
                Treatment::Drop => {}
            }
        }
        withheld.sort();
        variables.insert(JOB_MARKER.into(), job.as_str().into());
        Self { job: job.clone(), variables, withheld, confinement, cancel }
    }

    #[must_use]
    pub fn with_env<K: Into<OsString>, V: Into<OsString>>(mut self, set: impl IntoIterator<Item = (K, V)>) -> Self {
        self.variables.extend(set.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    #[must_use]
    pub fn withholding(mut self, names: Vec<String>) -> Self {
        self.variables.retain(|name, _| !names.iter().any(|withheld| *withheld == name.to_string_lossy()));
        self.withheld.extend(names);
        self
    }

    #[must_use]
    pub fn with_access(mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        if let Some(confinement) = &mut self.confinement {
            confinement.set(access, paths);
        }
        self
    }

    #[must_use]
    pub fn with_confinement(self, confinement: Option<Confinement>) -> Self {
        Self { confinement, ..self }
    }

    #[must_use]
    pub fn with_cancel(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    pub fn confinement(&self) -> Option<&Confinement> {
        self.confinement.as_ref()
    }

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    pub fn variables(&self) -> &BTreeMap<OsString, OsString> {
        &self.variables
    }

    /// The names of the variables that were kept back because they look like secrets.
    pub fn withheld(&self) -> &[String] {
        &self.withheld
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// A command to add arguments and streams to, and then give to [`Child::spawn`].
    pub fn command(&self, program: impl AsRef<OsStr>, directory: &Path) -> io::Result<Command> {
        let mut command = match &self.confinement {
            Some(confinement) => system::confined_command(program.as_ref(), directory, confinement)?,
            None => Command::new(program),
        };
        command.current_dir(directory).env_clear().envs(&self.variables).env("PWD", directory).stdin(Stdio::null());
        // Without a session of its own, a child that touches the terminal is stopped by SIGTTOU.
        platform::detach(&mut command);
        Ok(command)
    }

    /// Ends all of the job's processes, except a [`Child`] that is still owned and those beneath it.
    pub fn reap(&self) {
        system::reap(&self.job, &[]);
    }
}

/// A running process of a job. Dropping it kills it; what it started is left to [`Launcher::reap`].
#[derive(Debug)]
pub struct Child(std::process::Child);

impl Child {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::start(command, false)
    }

    /// For a tool that must be left to finish. It belongs to no job, and outlives a supervisor that is killed.
    pub fn spawn_independent(mut command: Command) -> io::Result<Self> {
        platform::detach(command.env_remove(JOB_MARKER));
        Self::start(command, true)
    }

    /// For the supervisor of another job, which answers for its own processes.
    pub fn spawn_supervisor(command: Command) -> io::Result<Self> {
        Self::start(command, true)
    }

    fn start(mut command: Command, is_independent: bool) -> io::Result<Self> {
        // Held across the spawn, so that a reaper never sees the child before it is listed.
        let mut owned = owned_children();
        let child = if is_independent { command.spawn()? } else { system::spawn(&mut command)? };
        owned.push(child.id());
        if is_independent {
            guard::spare(child.id());
        }
        guard::report_children(&owned);
        Ok(Self(child))
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.0.stdin.take(), self.0.stdout.take(), self.0.stderr.take())
    }

    /// Asks the process to exit, by SIGTERM where there is one.
    pub fn terminate(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            platform::terminate(&mut self.0);
        }
    }

    /// Returns a function that blocks until the process has exited, for a thread that does not own it.
    pub fn exit_watcher(&self) -> impl FnOnce() + Send + use<> {
        platform::exit_watcher(&self.0)
    }

    /// Kills the process if it still runs, and says how it ended.
    pub fn finish(&mut self) -> io::Result<ExitStatus> {
        self.0.kill()?;
        self.0.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.finish();
        let mut owned = owned_children();
        owned.retain(|id| *id != self.0.id());
        guard::report_children(&owned);
    }
}
