//! Commands that run in a lane before the worker or the tests, confined like them.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::tree::Tree;
use super::{Site, node};
use crate::contract::{Reason, ReasonCode};
use crate::process::{CappedLog, Exit, Launcher};

/// How much of a failed command's output is reported. The log has all of it.
const TAIL_BYTES: u64 = 2000;

pub struct Setup<'a> {
    /// The project's `setup_commands`.
    pub commands: &'a [String],
    pub launcher: &'a Launcher,
    /// The job's file that their output is added to.
    pub log: &'a Path,
    /// For each command.
    pub timeout: Duration,
}

#[derive(Clone, Hash)]
pub struct Step {
    folder: String,
    command: String,
}

#[derive(Debug)]
pub struct FailedStep {
    pub command: String,
    /// The end of its output, then how it ended.
    pub output: String,
}

impl Step {
    pub fn new(folder: &str, command: impl Into<String>) -> Self {
        Self { folder: folder.to_owned(), command: command.into() }
    }
}

/// The project's own commands; without any, the installs that the lane lacks.
pub fn for_setup(site: &Site, setup: &Setup, tree: &Tree) -> Vec<Step> {
    if setup.commands.is_empty() {
        return node::installs(site, tree);
    }
    setup.commands.iter().map(|command| Step::new(&site.root(), command)).collect()
}

impl Setup<'_> {
    /// Stops at the first step that fails.
    pub(super) fn run(&self, site: &Site, steps: &[Step]) -> Result<Option<FailedStep>> {
        for Step { folder, command } in steps {
            let shown = if *folder == site.root() { command.clone() } else { format!("{command} (in {folder}/)") };
            let mut log = File::options().create(true).read(true).append(true).open(self.log)?;
            writeln!(log, "$ {shown}")?;
            let start = log.metadata()?.len();
            let mut capped = CappedLog::new(&log);
            let exit = self.launcher.run_shell(command, &site.lane.join(folder), self.timeout, &mut capped)?.exit;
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
    pub(super) fn ask(&self, program: &Path, arguments: &[&str], directory: &Path) -> Result<String> {
        let program = program.to_string_lossy();
        let command = shlex::try_join([program.as_ref()].into_iter().chain(arguments.iter().copied()))?;
        let mut output = Vec::new();
        let exit = self.launcher.run_shell(&command, directory, self.timeout, &mut output)?.exit;
        let output = String::from_utf8_lossy(&output);
        if exit != Exit::Code(0) {
            bail!(Reason::new(ReasonCode::SetupFailed, format!("{program} does not work: {}", output.trim())));
        }
        Ok(output.lines().last().unwrap_or_default().to_owned())
    }
}

impl fmt::Display for FailedStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` failed:\n{}", self.command, self.output.trim_start())
    }
}
