//! Taking turns at a project's tests, since suites commonly share a port or a database.
//!
//! The bridge's own runs hold the project's lock alone. A worker's runs share it, so they wait for the bridge's and
//! not for each other.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::context::Run;
use crate::ecosystem::{self, Program};
use crate::process::{FileLock, installed_self};
use crate::syntax::shell::{self, ShellCommand};

const COMMAND: &str = "take-turn";

impl Run {
    /// `None` in a project whose tests may run at once.
    pub(super) fn take_test_turn(&self) -> Result<Option<FileLock>> {
        if self.spec.project.parallel_tests {
            return Ok(None);
        }
        let lock = self.store.project_file(&self.spec.root)?;
        if let Some(turn) = FileLock::try_acquire(&lock)? {
            return Ok(Some(turn));
        }
        self.journal.waiting("waiting for another job's tests to end".to_owned());
        Ok(Some(self.cancel.meanwhile(move || FileLock::acquire(&lock)).wait()??))
    }

    /// The words that go before each of the worker's shell commands. Those that name files must be readable.
    pub(super) fn worker_shell_prefix(&self) -> Result<Vec<OsString>> {
        if self.spec.project.parallel_tests || self.spec.test_commands.is_empty() {
            return Ok(Vec::new());
        }
        let lock = self.store.project_file(&self.spec.root)?;
        File::options().create(true).append(true).open(&lock)?;
        let tests = self.spec.test_commands.join("\n");
        Ok(vec![installed_self()?.into(), COMMAND.into(), "--".into(), lock.into(), tests.into()])
    }
}

/// Runs one of the worker's commands, whose last word is its script. If that runs tests, it waits for its turn first.
/// Returns the exit code.
pub fn run_in_turn(lock: &Path, tests: &str, words: &[OsString]) -> Result<i32> {
    let (program, arguments) = words.split_first().context("there is no command")?;
    let mut command = Command::new(program);
    command.args(arguments);
    if !runs_tests(&words.last().unwrap_or(program).to_string_lossy(), tests) {
        #[cfg(unix)]
        return Err(std::os::unix::process::CommandExt::exec(&mut command).into());
    }
    if FileLock::is_held(lock)? {
        eprintln!("Waiting for another run of this project's tests to end.");
    }
    // The command does not inherit the lock, so a server that it leaves running does not keep it.
    let _turn = FileLock::share(lock)?;
    Ok(command.status()?.code().unwrap_or(1))
}

fn runs_tests(script: &str, tests: &str) -> bool {
    let known = shell::commands(tests);
    let is_known = |step: &ShellCommand| known.iter().any(|it| it.words.iter().take(2).eq(step.words.iter().take(2)));
    shell::commands(script).iter().any(|step| {
        let Some(program) = step.words.first().filter(|program| *program != "cd") else { return false };
        let runs_tasks = matches!(ecosystem::program(program), Some(Program::Builder { .. } | Program::Scripts { .. }));
        is_known(step)
            || ecosystem::runner_in(step).is_some()
            || (runs_tasks && step.words.iter().any(|word| word.starts_with("test")))
    })
}
