//! Commands that run in a lane before the worker or the tests, confined like them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use anyhow::{Result, ensure};

use super::site::Site;
use crate::process::{CappedLog, Exit, Launcher};
use crate::secrets::Redacting;

/// How much of a failed command's output is reported. The log has all of it.
const TAIL_BYTES: u64 = 2000;

/// How a job runs commands in its lane.
#[derive(Clone)]
pub struct Setup {
    /// The project's `setup_commands`.
    pub commands: Vec<String>,
    /// The job's test commands.
    pub tests: Vec<String>,
    /// It can read the user's logins to package registries.
    pub launcher: Launcher,
    /// For the steps that a job can have written, such as a package's build or install script.
    pub without_logins: Launcher,
    /// The job's file that the output of steps is added to.
    pub log: PathBuf,
    /// For each command.
    pub timeout: Duration,
}

#[derive(Clone, Hash, PartialEq)]
pub struct SetupStep {
    folder: String,
    command: String,
    variables: Vec<(&'static str, OsString)>,
    programs: Option<PathBuf>,
    has_logins: bool,
}

#[derive(Debug)]
pub struct FailedStep {
    pub command: String,
    /// The end of its output, then how it ended.
    pub output: String,
}

impl SetupStep {
    pub fn new(folder: &str, command: impl Into<String>) -> Self {
        Self {
            folder: folder.to_owned(),
            command: command.into(),
            variables: Vec::new(),
            programs: None,
            has_logins: false,
        }
    }

    #[must_use]
    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    #[must_use]
    pub fn with_logins(self, has_logins: bool) -> Self {
        Self { has_logins, ..self }
    }

    #[must_use]
    pub fn first_on_path(self, programs: PathBuf) -> Self {
        Self { programs: Some(programs), ..self }
    }
}

impl Setup {
    /// Stops at the first step that fails.
    pub fn run(&self, site: &Site, steps: &[SetupStep]) -> Result<Option<FailedStep>> {
        for SetupStep { folder, command, variables, programs, has_logins } in steps {
            let launcher = if *has_logins { &self.launcher } else { &self.without_logins };
            let mut launcher = launcher.clone().with_env(variables.iter().cloned());
            if let Some((first, path)) = programs.as_ref().zip(self.launcher.variables().get(OsStr::new("PATH"))) {
                launcher = launcher
                    .with_env([("PATH", env::join_paths([first.clone()].into_iter().chain(env::split_paths(path)))?)]);
            }
            let shown = if *folder == site.root() { command.clone() } else { format!("{command} (in {folder}/)") };
            let mut log = File::options().create(true).read(true).append(true).open(&self.log)?;
            writeln!(log, "$ {shown}")?;
            let start = log.metadata()?.len();
            let mut capped = CappedLog::new(&log);
            let mut output = Redacting::new(&mut capped);
            let exit = launcher.run_shell(command, &site.lane.join(folder), self.timeout, &mut output)?.exit;
            output.flush()?;
            drop(output);
            capped.finish()?;
            let ending = match exit {
                Exit::Code(0) => continue,
                Exit::Code(code) => format!("exit code {code}"),
                Exit::TimedOut => format!("stopped after {} seconds", self.timeout.as_secs()),
                Exit::Cancelled => "cancelled".to_owned(),
            };
            let mut tail = Vec::new();
            log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(TAIL_BYTES).max(start)))?;
            log.read_to_end(&mut tail)?;
            let output = format!("{}\n({ending})", String::from_utf8_lossy(&tail).trim());
            return Ok(Some(FailedStep { command: shown, output }));
        }
        Ok(None)
    }

    /// Runs a program that provisioning cannot do without, and returns the last line that it printed.
    pub fn ask(&self, program: &Path, arguments: &[&str], directory: &Path) -> Result<String> {
        let program = program.to_string_lossy();
        let command = shlex::try_join([program.as_ref()].into_iter().chain(arguments.iter().copied()))?;
        let mut output = Vec::new();
        let exit = self.without_logins.run_shell(&command, directory, self.timeout, &mut output)?.exit;
        let output = String::from_utf8_lossy(&output);
        ensure!(exit == Exit::Code(0), "{program} does not work: {}", output.trim());
        Ok(output.lines().last().unwrap_or_default().to_owned())
    }
}

impl fmt::Display for FailedStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` failed:\n{}", self.command, self.output.trim_start())
    }
}
