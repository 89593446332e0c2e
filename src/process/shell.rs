//! Running a test or set-up command to its end.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use super::{Child, Launcher, platform};

/// How long a stopped command has to clean up, and how long a pipe may stay open once the job's processes are gone.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Death by a signal reads as 128 plus its number, as in a shell.
    Code(i32),
    /// It ran past its deadline.
    TimedOut,
    Cancelled,
}

#[derive(Clone, Copy, Debug)]
pub struct Finished {
    pub exit: Exit,
    pub elapsed: Duration,
}

enum ShellEvent {
    Output(Vec<u8>),
    OutputClosed,
    Exited,
    Cancelled,
}

impl Launcher {
    /// Runs `script` in bash, streaming stdout and stderr together to `output`. Nothing that it started survives.
    ///
    /// `output` gets every byte, however many. To keep them, pass a [`super::CappedLog`].
    pub fn run_shell(
        &self,
        script: &str,
        directory: &Path,
        timeout: Duration,
        output: &mut dyn Write,
    ) -> io::Result<Finished> {
        let started = Instant::now();
        // A pipe, not the log file itself: a confined `echo > /dev/stderr` could not reopen the file.
        let (reader, writer) = io::pipe()?;
        let mut command = self.command(platform::bash()?, directory)?;
        // With errexit and pipefail, neither `a; b` nor `a | tail` hides a failure of `a`.
        command.args(["-e", "-o", "pipefail", "-c", "--", script]).stdout(writer.try_clone()?).stderr(writer);
        let mut child = Child::spawn(command)?;
        let mut run = ShellRun { events: self.watch(&child, reader), output, is_open: true };

        let stopped = run.until_exit(timeout);
        if !matches!(stopped, Ok(None)) {
            child.terminate();
            let _ = run.until_exit(GRACE);
        }
        let status = child.finish();
        let elapsed = started.elapsed();
        drop(child);
        self.reap();
        let exit = stopped?.unwrap_or(Exit::Code(platform::exit_code(status?)));
        run.drain()?;
        Ok(Finished { exit, elapsed })
    }

    fn watch(&self, child: &Child, pipe: io::PipeReader) -> Receiver<ShellEvent> {
        let (sender, events) = mpsc::sync_channel(16);
        let (exited, cancelled, wait) = (sender.clone(), sender.clone(), child.exit_watcher());
        std::thread::spawn(move || forward(pipe, &sender));
        std::thread::spawn(move || {
            wait();
            let _ = exited.send(ShellEvent::Exited);
        });
        // The channel may be full, and whoever cancels must not block on it.
        self.cancel().on_cancel(move || drop(std::thread::spawn(move || drop(cancelled.send(ShellEvent::Cancelled)))));
        events
    }
}

fn forward(mut pipe: io::PipeReader, sender: &SyncSender<ShellEvent>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        if sender.send(ShellEvent::Output(buffer[..count].to_vec())).is_err() {
            return;
        }
    }
    let _ = sender.send(ShellEvent::OutputClosed);
}

struct ShellRun<'a> {
    events: Receiver<ShellEvent>,
    output: &'a mut dyn Write,
    is_open: bool,
}

impl ShellRun<'_> {
    /// `None` if the command exited by itself, else why it must be stopped.
    fn until_exit(&mut self, timeout: Duration) -> io::Result<Option<Exit>> {
        let started = Instant::now();
        loop {
            match self.next(timeout.saturating_sub(started.elapsed()))? {
                Some(ShellEvent::Exited) => return Ok(None),
                Some(ShellEvent::Cancelled) => return Ok(Some(Exit::Cancelled)),
                Some(_) => {}
                None => return Ok(Some(Exit::TimedOut)),
            }
        }
    }

    fn drain(&mut self) -> io::Result<()> {
        let started = Instant::now();
        while self.is_open && self.next(GRACE.saturating_sub(started.elapsed()))?.is_some() {}
        self.output.flush()
    }

    fn next(&mut self, timeout: Duration) -> io::Result<Option<ShellEvent>> {
        // A flood always has an event ready, so the channel alone would never report the deadline.
        let event = if timeout.is_zero() { None } else { self.events.recv_timeout(timeout).ok() };
        match &event {
            Some(ShellEvent::Output(bytes)) => self.output.write_all(bytes)?,
            Some(ShellEvent::OutputClosed) => self.is_open = false,
            _ => {}
        }
        Ok(event)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::contract::JobId;
    use crate::process::{Access, Cancel, Confinement};

    fn run(launcher: &Launcher, script: &str, directory: &Path, seconds: u64) -> (Exit, String) {
        let mut output = Vec::new();
        let finished = launcher.run_shell(script, directory, Duration::from_secs(seconds), &mut output).unwrap();
        (finished.exit, String::from_utf8(output).unwrap())
    }

    fn launcher(confinement: Option<Confinement>) -> Launcher {
        Launcher::new(&JobId::random(), |_| false, &[], confinement, Cancel::default())
    }

    #[test]
    fn neither_a_sequence_nor_a_pipe_hides_a_failure() {
        for script in ["false; true", "false | cat"] {
            assert_eq!(run(&launcher(None), script, Path::new("/"), 60).0, Exit::Code(1), "{script}");
        }
    }

    #[test]
    fn a_stray_that_holds_the_pipe_does_not_hold_the_run() {
        let ended = run(&launcher(None), "sleep 600 & echo done", Path::new("/"), 60);
        assert_eq!(ended, (Exit::Code(0), "done\n".to_owned()));
    }

    #[test]
    fn a_command_is_stopped_by_its_deadline_or_by_cancelling() {
        let launcher = launcher(None);
        assert_eq!(run(&launcher, "sleep 600", Path::new("/"), 0).0, Exit::TimedOut);
        launcher.cancel().cancel();
        assert_eq!(run(&launcher, "sleep 600", Path::new("/"), 60).0, Exit::Cancelled);
    }

    #[test]
    fn a_grant_that_contains_a_protected_folder_is_void() {
        let scratch = tempfile::tempdir().unwrap();
        let [lane, checkout] = ["lane", "checkout"].map(|name| scratch.path().join(name));
        [&lane, &checkout].map(std::fs::create_dir).into_iter().for_each(Result::unwrap);
        let mut confinement = Confinement::of_system();
        confinement.protect([checkout.clone()]);
        let launcher =
            launcher(Some(confinement)).with_access(Access::Write, [lane.clone(), scratch.path().to_owned()]);
        assert_eq!(run(&launcher, "echo a > a; echo b > /dev/stderr", &lane, 60), (Exit::Code(0), "b\n".to_owned()));
        assert_eq!(run(&launcher, "echo a > ../checkout/a", &lane, 60).0, Exit::Code(1));
        assert!(!checkout.join("a").exists());
    }
}
