//! Running the user's git.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

const CONFIG: &[&str] = &[
    "core.hooksPath=/dev/null",
    // Its daemon would outlive the job.
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// A working tree and its git directory. Both are always passed: the worker can delete a lane's `.git` file, and
/// discovery might then find the checkout.
#[derive(Clone, Debug)]
pub struct Git {
    pub git_dir: PathBuf,
    pub work_tree: PathBuf,
    index: Option<PathBuf>,
}

impl Git {
    pub fn new(git_dir: &Path, work_tree: &Path) -> Self {
        Self { git_dir: git_dir.to_owned(), work_tree: work_tree.to_owned(), index: None }
    }

    /// Uses this index file instead of the git directory's own.
    pub fn with_index(self, file: PathBuf) -> Self {
        Self { index: Some(file), ..self }
    }

    /// `arguments` may open with further `-c` options.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> GitCommand {
        let mut command = crate::process::tool("git");
        command
            .current_dir(&self.work_tree)
            .arg("--git-dir")
            .arg(&self.git_dir)
            .arg("--work-tree")
            .arg(&self.work_tree);
        command.args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
        // Without optional locks, `git status` leaves the checkout's index as it is.
        command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0"), ("LC_ALL", "C")]);
        command.envs(self.index.iter().map(|file| ("GIT_INDEX_FILE", file)));
        let own_arguments = command.get_args().len();
        command.args(arguments);
        GitCommand { command, own_arguments, input: None }
    }
}

#[must_use]
pub struct GitCommand {
    command: Command,
    own_arguments: usize,
    input: Option<Vec<u8>>,
}

impl GitCommand {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, bytes: Vec<u8>) -> Self {
        Self { input: Some(bytes), ..self }
    }

    /// Feeds records to a `-z --stdin` option, which unlike argv has no length limit and no leading dashes.
    pub fn input_records(self, records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.input(records.into_iter().flat_map(|record| [record.as_ref(), b"\0"].concat()).collect())
    }

    /// Returns stdout; a failure is an error in git's own words.
    pub fn run(self) -> Result<Vec<u8>> {
        let description = self.describe();
        let output = self.output()?;
        ensure!(
            output.status.success(),
            "{description} failed ({}): {}",
            output.status,
            output.stderr.trim().as_bstr()
        );
        Ok(output.stdout)
    }

    /// Returns the one line that the command prints.
    pub fn line(self) -> Result<String> {
        Ok(self.run()?.trim_end().to_str_lossy().into_owned())
    }

    /// For commands whose exit code is an answer.
    pub fn output(mut self) -> Result<Output> {
        let (description, started) = (self.describe(), Instant::now());
        if self.input.is_some() {
            self.command.stdin(Stdio::piped());
        }
        let start = || {
            let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            if let Some((mut stdin, input)) = child.stdin.take().zip(self.input) {
                // A write fails only if git has gone, and its exit status says why.
                std::thread::spawn(move || drop(stdin.write_all(&input)));
            }
            Ok(child)
        };
        let output = crate::process::run_tool(&description, start).context("cannot run git")?;
        tracing::debug!("{description}: {:.1?}", started.elapsed());
        Ok(output)
    }

    fn describe(&self) -> String {
        let arguments = self.command.get_args().skip(self.own_arguments).take(8).map(OsStr::to_string_lossy);
        format!("git {}", arguments.collect::<Vec<_>>().join(" "))
    }
}

/// The records of `-z` output.
pub fn nul_separated(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}
