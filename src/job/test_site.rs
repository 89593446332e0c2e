//! Running a project's tests in a job's lane.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::context::Run;
use crate::contract::{Part, Scope, Written};
use crate::git::Oid;
use crate::lane::{FailedStep, Lane, Setup};
use crate::process::{self, CappedLog, Exit, FileLock, Finished, JOB_MARKER};
use crate::verify::{Ran, TestSite};

/// They differ from job to job and from lane to lane, and say nothing about whether tests pass.
const INCIDENTAL_VARIABLES: &[&str] =
    &[JOB_MARKER, "TMPDIR", "TMP", "TEMP", "PORT", "GROK_DELEGATE_LANE", "SHLVL", "_"];

pub(super) struct LaneTests<'a> {
    run: &'a Run,
    lane: &'a mut Lane,
    setup: &'a Setup,
    scope: &'a Scope,
    /// A build that the tests need and that failed; it stands in for their output.
    failed_build: Option<FailedStep>,
    /// Held for one pass over the commands.
    turn: Option<FileLock>,
    /// Of the latest pass.
    logs: Vec<(String, PathBuf)>,
    runs: usize,
}

impl<'a> LaneTests<'a> {
    pub fn new(run: &'a Run, lane: &'a mut Lane, setup: &'a Setup, scope: &'a Scope) -> Self {
        Self { run, lane, setup, scope, failed_build: None, turn: None, logs: Vec::new(), runs: 0 }
    }

    /// Makes these logs the job's `tests` part, and deletes the others.
    pub fn keep_logs<'l>(&self, logs: impl Iterator<Item = (&'l str, &'l Path)>) -> Result<()> {
        let part = self.run.files.part(Part::Tests);
        for (index, (command, log)) in logs.enumerate() {
            if index == 0 {
                fs::rename(log, &part)?;
            } else {
                let mut all = File::options().write(true).open(&part)?;
                all.seek(io::SeekFrom::End(0))?;
                writeln!(all, "\n$ {command}")?;
                io::copy(&mut File::open(log)?, &mut all)?;
            }
        }
        let _ = fs::remove_dir_all(self.log_folder());
        Ok(())
    }

    pub fn keep_last_logs(&self) -> Result<()> {
        self.keep_logs(self.logs.iter().map(|(command, log)| (command.as_str(), log.as_path())))
    }

    fn log_folder(&self) -> PathBuf {
        self.run.files.folder.join("runs")
    }

    /// Suites commonly share a port or a database, so a project's runs take turns unless it says otherwise.
    fn take_turn(&self) -> Result<FileLock> {
        let folder = self.run.home.state.join("locks");
        process::create_private_dir(&folder)?;
        let lock = folder.join(hex::encode(&Sha256::digest(self.run.spec.root.as_os_str().as_encoded_bytes())[..8]));
        if let Some(turn) = FileLock::try_acquire(&lock)? {
            return Ok(turn);
        }
        self.run.journal.waiting("waiting for another job's tests to end".to_owned());
        Ok(self.run.cancel.meanwhile(move || FileLock::acquire(&lock)).wait()??)
    }

    fn baseline_key(&self, key: &str) -> String {
        let variables = self.setup.launcher.variables().iter();
        let variables: Vec<_> =
            variables.filter(|(name, _)| !INCIDENTAL_VARIABLES.iter().any(|it| name == it)).collect();
        let (root, settings) = (&self.run.spec.root, &self.run.settings);
        let environment = format!("{:?}", (root, variables, &settings.sandbox, &settings.writable_paths));
        let slot = self.lane.root().to_string_lossy();
        hex::encode(Sha256::digest([key, &environment.replace(&*slot, ""), &self.lane.fingerprint()].join("\0")))
    }
}

impl TestSite for LaneTests<'_> {
    fn show(&mut self, tree: Oid) -> Result<()> {
        self.logs.clear();
        self.lane.show(tree)?;
        self.failed_build = self.lane.before_tests(&self.setup)?;
        if self.turn.is_none() && !self.run.spec.project.parallel_tests {
            self.turn = Some(self.take_turn()?);
        }
        self.run.require_not_cancelled()
    }

    fn run(&mut self, command: &str) -> Result<Ran> {
        self.runs += 1;
        fs::create_dir_all(self.log_folder())?;
        let log = self.log_folder().join(format!("{}.log", self.runs));
        let mut output = File::create(&log)?;
        self.logs.push((command.to_owned(), log.clone()));
        if let Some(failed) = &self.failed_build {
            write!(output, "{failed}")?;
            return Ok(Ran { finished: Finished { exit: Exit::Code(1), elapsed: Duration::ZERO }, log });
        }
        self.run.journal.activity(format!("$ {command}"));
        let script = self.lane.relocation().command(command, &self.run.home.user);
        let launcher = self.setup.launcher.clone().with_env([("CI", "1")]);
        let mut output = CappedLog::new(output);
        let finished = launcher.run_shell(&script, &self.lane.directory(), self.setup.timeout, &mut output)?;
        output.finish()?;
        self.run.journal.log(&format!("ended: {:?}", finished.exit));
        self.run.require_not_cancelled()?;
        Ok(Ran { finished, log })
    }

    fn restore(&mut self) -> Result<Vec<Written>> {
        self.turn = None;
        self.lane.restore(self.scope)
    }

    fn cached_baseline(&self, key: &str) -> Option<String> {
        self.run.store.baseline(&self.baseline_key(key)).ok().flatten()
    }

    fn cache_baseline(&mut self, key: &str, value: &str) {
        let _ = self.run.store.save_baseline(&self.baseline_key(key), value);
    }
}
