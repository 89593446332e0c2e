//! Running a project's tests in a job's lane.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::context::Run;
use crate::contract::{Part, Scope, Written};
use crate::ecosystem::is_lane_identity;
use crate::git::Oid;
use crate::lane::{FailedStep, Lane, Setup};
use crate::process::{CappedLog, Exit, FileLock, Finished, JOB_MARKER};
use crate::verify::{Invocation, Ran, TestSite};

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
            crate::secrets::scrub_file(log)?;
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

    fn trial_key(&self, key: &str) -> String {
        let variables = self.setup.launcher.variables().iter();
        let variables: Vec<_> = variables
            .filter(|(name, _)| !INCIDENTAL_VARIABLES.iter().any(|it| name == it) && !is_lane_identity(name))
            .filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GROK_"))
            .collect();
        let (root, settings) = (&self.run.spec.root, &self.run.settings);
        let environment =
            format!("{:?}", (root, variables, &settings.sandbox, &settings.writable_paths, &settings.readable_paths));
        // These folders differ from lane to lane, and from job to job.
        let own = [Some(self.lane.path().to_owned()), Some(self.lane.root().to_owned()), self.run.trail().temp.clone()];
        let environment = own.iter().flatten().fold(environment, |text, it| text.replace(&*it.to_string_lossy(), ""));
        hex::encode(Sha256::digest([key, &environment, &self.lane.fingerprint()].join("\0")))
    }
}

impl TestSite for LaneTests<'_> {
    fn show(&mut self, tree: Oid) -> Result<()> {
        self.logs.clear();
        self.lane.show(tree)?;
        self.failed_build = self.lane.before_tests(self.setup)?;
        if self.turn.is_none() {
            self.turn = self.run.take_test_turn()?;
        }
        self.run.require_not_cancelled()
    }

    fn run(&mut self, invocation: &Invocation<'_>, watcher: &mut dyn Write) -> Result<Ran> {
        let command = invocation.script;
        self.runs += 1;
        fs::create_dir_all(self.log_folder())?;
        let log = self.log_folder().join(format!("{}.log", self.runs));
        let mut output = File::create(&log)?;
        self.logs.push((command.to_owned(), log.clone()));
        if let Some(failed) = &self.failed_build {
            write!(Both(&mut output, watcher), "{failed}")?;
            return Ok(Ran { finished: Finished { exit: Exit::Code(1), elapsed: Duration::ZERO }, log });
        }
        self.run.journal.activity(format!("$ {command}"));
        let script = self.lane.relocation().command(command, &self.run.home.user);
        let launcher = self.setup.without_logins.clone().with_env([("CI", "1")]).with_env(invocation.variables);
        let mut output = CappedLog::new(output);
        let time_limit = self.setup.timeout.min(invocation.time_limit);
        let finished = launcher.run_shell(&script, &self.directory(), time_limit, &mut Both(&mut output, watcher))?;
        output.finish()?;
        if !matches!(finished.exit, Exit::Code(_)) {
            self.lane.note_stopped_run();
        }
        self.run.journal.log(&format!("ended: {:?}", finished.exit));
        self.run.require_not_cancelled()?;
        Ok(Ran { finished, log })
    }

    fn restore(&mut self) -> Result<Vec<Written>> {
        self.turn = None;
        self.lane.restore(self.scope)
    }

    fn directory(&self) -> PathBuf {
        self.lane.directory()
    }

    fn scratch(&self) -> PathBuf {
        self.lane.private()
    }

    fn environment(&self) -> &BTreeMap<OsString, OsString> {
        self.setup.launcher.variables()
    }

    fn recall(&self, key: &str) -> Option<String> {
        self.run.store.baseline(&self.trial_key(key)).ok().flatten()
    }

    fn remember(&mut self, key: &str, value: &str) {
        // An install can fail for want of a network, which says nothing of the tree.
        if self.failed_build.is_none() {
            let _ = self.run.store.save_baseline(&self.trial_key(key), value);
        }
    }
}

struct Both<'a>(&'a mut dyn Write, &'a mut dyn Write);

impl Write for Both<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes).and(self.1.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().and(self.1.flush())
    }
}
