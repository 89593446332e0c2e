//! Runs one process of a test, and shows all that it printed when an assertion about it fails.

use std::ffi::OsStr;
use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use serde_json::Value;

use super::{PATIENCE, processes, wait_until};

#[must_use]
pub struct Run {
    command: Command,
    stdin: Vec<u8>,
}

impl Run {
    pub(super) fn new(command: Command) -> Self {
        Self { command, stdin: vec![] }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn dir(mut self, path: impl AsRef<Path>) -> Self {
        self.command.current_dir(path);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    pub fn into_command(self) -> Command {
        self.command
    }

    pub fn output(self) -> Output {
        self.spawn().wait()
    }

    pub fn spawn(mut self) -> Running {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            self.command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.command.get_program()));
        let mut stdin = child.stdin.take().unwrap();
        thread::spawn(move || stdin.write_all(&self.stdin));
        let (stdout, stderr) = (Stream::read(child.stdout.take().unwrap()), Stream::read(child.stderr.take().unwrap()));
        Running { child, stdout, stderr }
    }
}

/// A process that is killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: Stream,
    stderr: Stream,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal such as `INT`.
    pub fn signal(&self, signal: &str) {
        processes::signal(self.pid(), signal);
    }

    /// Waits until stdout or stderr contains `text`, and gives all of that stream so far.
    pub fn wait_for(&self, text: &str) -> String {
        let find = || [self.stdout.text(), self.stderr.text()].into_iter().find(|it| it.contains(text));
        wait_until(&format!("{text:?} is printed"), || find().is_some());
        find().unwrap()
    }

    pub fn wait(mut self) -> Output {
        let is_closed = self.stdout.wait_closed() && self.stderr.wait_closed();
        let (stdout, stderr) = (self.stdout.text(), self.stderr.text());
        assert!(is_closed, "the process never closed its output\n{stdout}\n{stderr}");
        Output { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub(super) struct Stream {
    bytes: Arc<Mutex<Vec<u8>>>,
    closed: Mutex<mpsc::Receiver<()>>,
}

impl Stream {
    pub(super) fn read(mut pipe: impl Read + Send + 'static) -> Self {
        let (close, closed) = mpsc::channel();
        let stream = Self { bytes: Arc::default(), closed: Mutex::new(closed) };
        let bytes = stream.bytes.clone();
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                bytes.lock().unwrap().extend(&buffer[..count]);
            }
            close.send(()).ok();
        });
        stream
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into()
    }

    fn wait_closed(&self) -> bool {
        self.closed.lock().unwrap().recv_timeout(PATIENCE).is_ok()
    }
}

pub struct Output {
    /// `None` if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit {code}, got {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}): {self}"),
        }
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("not JSON ({error}): {self}"));
        self.stdout.lines().map(parse).collect()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let code = self.code.map_or("by signal".into(), |code| code.to_string());
        write!(out, "exit {code}\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}

/// The codes in a receipt's `reasons` or `warnings`; none if the list is absent.
pub fn codes(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(|entry| entry["code"].as_str()).collect()
}
