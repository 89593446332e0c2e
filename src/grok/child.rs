//! One Grok process: starting it, reading its frames within limits, and saying how it died.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::config::{self, GrokConfig};
use super::login::LoginKeeper;
use super::shell::{self, ShellVariables};
use super::{GrokProgram, access, environment};
use crate::contract::printable::printable;
use crate::process::{Access, Child, Confinement, Launcher};

const FRAME_BYTES: u64 = 16 << 20;
/// A wrapper may print a banner, but this many lines that are no frames mean that it is not Grok talking.
const BROKEN_FRAMES: usize = 100;
const STDERR_TAIL_BYTES: usize = 1000;
/// How long to wait for the last words of a process whose stderr a survivor holds open.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Dropping it kills the process.
pub(super) struct GrokProcess {
    child: Child,
    stderr_tail: Arc<Mutex<VecDeque<u8>>>,
    stderr_closed: mpsc::Receiver<()>,
    _keeps_parent_thread: mpsc::Sender<()>,
    _login: LoginKeeper,
    _scratch: TempDir,
}

pub(super) struct Launch<'a> {
    pub program: &'a GrokProgram,
    pub launcher: &'a Launcher,
    pub directory: &'a Path,
    /// Where to keep the files that Grok is started with. The default is the temp folder.
    pub private_folder: Option<&'a Path>,
    pub sandbox: Option<&'a str>,
    pub shell_prefix: &'a [OsString],
}

impl Launch<'_> {
    /// `arguments` is given a private folder that lasts as long as the process.
    pub fn spawn(
        &self,
        arguments: impl FnOnce(&Path) -> Result<Vec<OsString>>,
    ) -> Result<(GrokProcess, ChildStdin, Frames)> {
        let (home, config, scratch) = (config::home()?, GrokConfig::load(), self.scratch()?);
        let login = LoginKeeper::start(self.program, &home, &config, self.launcher.cancel())?;
        let (launcher, shell) = self.confine(&home, scratch.path(), &config)?;
        let (program, leading) = self.program.words();
        let mut command = launcher.command(&program, self.directory)?;
        // A profile from Grok's own configuration would refuse to start inside the bridge's confinement.
        let sandbox = self.sandbox.or(launcher.is_confined().then_some("off"));
        command.args(leading).args(sandbox.map(|profile| format!("--sandbox={profile}")));
        command.args(arguments(scratch.path())?).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        environment::apply(command.envs(shell), &launcher, &home, scratch.path(), config)?;

        // Grok asks Linux to end it when the thread that spawned it ends, so it gets a thread of its own.
        let (spawned, child) = mpsc::channel();
        let (keeps_parent_thread, released) = mpsc::channel();
        thread::spawn(move || {
            let _ = spawned.send(Child::spawn(command));
            let _ = released.recv();
        });
        let mut child = child.recv()?.with_context(|| format!("cannot start {}", program.display()))?;
        let (stdin, stdout, stderr) = child.take_pipes();
        let ((stdin, stdout), stderr) = stdin.zip(stdout).zip(stderr).context("Grok has no pipes")?;
        let (stderr_tail, stderr_closed) = keep_tail(stderr);
        let process = GrokProcess {
            child,
            stderr_tail,
            stderr_closed,
            _keeps_parent_thread: keeps_parent_thread,
            _login: login,
            _scratch: scratch,
        };
        Ok((process, stdin, Frames { stdout: BufReader::with_capacity(64 << 10, stdout), broken: 0 }))
    }

    /// Gives the launcher for Grok itself, and a shell that puts its commands back under the job's narrower rules.
    fn confine(&self, home: &Path, scratch: &Path, config: &GrokConfig) -> Result<(Launcher, ShellVariables)> {
        // Grok finds the user's instructions and skills in the real home folder. Its commands get the job's.
        let users_home = std::env::home_dir().unwrap_or_default();
        let jobs_home = self.launcher.variables().get(OsStr::new("HOME")).map_or(&*users_home, Path::new);
        let launcher = self.launcher.clone().with_env(cfg!(unix).then_some(("HOME", &users_home)));
        let Some(job) = self.launcher.confinement() else {
            return Ok((launcher, shell::prepare(scratch, jobs_home, self.shell_prefix, None)?));
        };
        let of_commands = access::of_commands(job, home, self.directory)?;
        let shell = shell::prepare(
            scratch,
            jobs_home,
            self.shell_prefix,
            Confinement::require_available()?.nests.then_some(&of_commands),
        )?;
        let in_prefix =
            self.shell_prefix.iter().map(std::path::PathBuf::from).filter(|it| it.is_absolute() && it.is_file());
        let of_grok = access::of_grok(of_commands, home, self.directory, self.program, config)?;
        Ok((
            launcher.with_confinement(Some(of_grok)).with_access(Access::Read, in_prefix.chain([scratch.to_owned()])),
            shell,
        ))
    }

    /// It is never in the job's `TMPDIR`, which a worker may empty.
    fn scratch(&self) -> Result<TempDir> {
        let parent = self.private_folder.map_or_else(std::env::temp_dir, Path::to_owned);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix("grok-worker-").tempdir_in(parent).context("cannot create a private folder for Grok")
    }
}

impl GrokProcess {
    /// Kills the process, and adds how it ended and its last words to what went wrong.
    pub fn explain(&mut self, fault: &str) -> String {
        let status = self.child.finish().map_or_else(|error| error.to_string(), |status| status.to_string());
        let _ = self.stderr_closed.recv_timeout(LAST_WORDS);
        let mut tail = self.stderr_tail.lock().unwrap_or_else(PoisonError::into_inner);
        let text = printable(&String::from_utf8_lossy(tail.make_contiguous())).into_owned();
        // A tail that was cut starts in mid-word, and half of a secret would not be recognised and redacted.
        let words: Vec<_> = text.split_whitespace().skip(usize::from(tail.len() == STDERR_TAIL_BYTES)).collect();
        if words.is_empty() {
            format!("{fault} ({status})")
        } else {
            format!("{fault} ({status}): {}", words.join(" "))
        }
    }
}

impl Drop for GrokProcess {
    fn drop(&mut self) {
        // Closing stdin would cost two seconds. Grok has stored its session before it answers, so it needs no grace.
        // The signal goes to the whole group, and so reaches a Grok behind a wrapper.
        self.child.terminate();
        let _ = self.child.finish();
    }
}

fn keep_tail(mut stderr: ChildStderr) -> (Arc<Mutex<VecDeque<u8>>>, mpsc::Receiver<()>) {
    let tail = Arc::new(Mutex::new(VecDeque::new()));
    let (shared, (open, closed)) = (Arc::clone(&tail), mpsc::channel());
    thread::spawn(move || {
        let mut chunk = [0; 8192];
        while let Ok(length @ 1..) = stderr.read(&mut chunk) {
            let mut tail = shared.lock().unwrap_or_else(PoisonError::into_inner);
            tail.extend(&chunk[..length]);
            let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
            tail.drain(..excess);
        }
        drop(open);
    });
    (tail, closed)
}

/// Grok's stdout: one JSON object a line.
pub(super) struct Frames {
    stdout: BufReader<ChildStdout>,
    broken: usize,
}

impl Frames {
    /// The error says why there will be no more frames.
    pub fn read(&mut self) -> Result<String, String> {
        while self.broken < BROKEN_FRAMES {
            let mut line = Vec::new();
            let length = self.stdout.by_ref().take(FRAME_BYTES + 1).read_until(b'\n', &mut line);
            match length.map_err(|error| format!("Grok's output cannot be read: {error}"))? as u64 {
                0 => return Err("Grok exited before it had finished".to_owned()),
                1..=FRAME_BYTES => {}
                _ => return Err(format!("Grok sent a frame past the limit of {} MiB", FRAME_BYTES >> 20)),
            }
            let line = String::from_utf8_lossy(&line);
            if line.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok() {
                return Ok(line.into_owned());
            }
            self.broken += 1;
        }
        Err(format!("Grok sent {BROKEN_FRAMES} lines that are not JSON"))
    }
}
