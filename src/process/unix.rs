//! What Linux and macOS share.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

/// Gives the process a session of its own, out of reach of the signals that end a host.
#[allow(unsafe_code)]
pub fn detach(command: &mut Command) {
    keep_descriptors_back();
    // SAFETY: `setsid` is async-signal-safe, and nothing is allocated.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// A descriptor that the host left open would let a job write past its confinement, and would keep a pipe or a lock of
/// the host's open for as long as the job runs.
#[allow(unsafe_code)]
fn keep_descriptors_back() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for descriptor in entries.filter_map(|entry| entry.file_name().to_str()?.parse::<libc::c_int>().ok()) {
        if descriptor > libc::STDERR_FILENO {
            // SAFETY: this only sets a flag, and fails harmlessly on a descriptor that has been closed meanwhile.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

/// Makes this process lead a process group, which the tools that it starts will share.
pub fn contain_own_tools() -> io::Result<()> {
    // This fails only for a process that leads a group already.
    let _ = rustix::process::setsid();
    Ok(())
}

/// Ends this process and its group, in which an abandoned git or its filter may still run.
pub fn exit_with_own_tools() {
    let _ = rustix::process::kill_process_group(rustix::process::getpid(), Signal::KILL);
}

/// Creates a folder, and any above it, that only this user can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(super) fn bash() -> io::Result<PathBuf> {
    super::find_program("bash").ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "bash is not on PATH"))
}

/// The child leads its own process group, so this reaches a shell's commands too.
pub(super) fn terminate(child: &mut Child) {
    let _ = rustix::process::kill_process_group(Pid::from_child(child), Signal::TERM);
}

/// Returns a function that kills the child, for a thread that does not own it.
pub(super) fn killer(child: &Child) -> impl FnOnce() + use<> {
    let pid = Pid::from_child(child);
    move || {
        let _ = rustix::process::kill_process(pid, Signal::KILL);
    }
}

pub(super) fn exit_watcher(child: &Child) -> impl FnOnce() + Send + use<> {
    let pid = Pid::from_child(child);
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    move || {
        let _ = rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options));
    }
}

pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// Lets any process wake a job's supervisor. A FIFO, since a socket's path may be at most about 100 bytes.
pub struct Doorbell(File);

impl Doorbell {
    #[allow(unsafe_code)]
    pub fn install(path: &Path) -> io::Result<Self> {
        let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
        // SAFETY: `name` is a valid C string that outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // Open for writing too, so that a read waits for a ring and never sees the end of the file.
        File::options().read(true).write(true).open(path).map(Self)
    }

    pub fn wait(&mut self) -> io::Result<()> {
        self.0.read(&mut [0; 64]).map(drop)
    }

    /// Returns whether anybody is listening.
    pub fn ring(path: &Path) -> bool {
        let bell = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path);
        bell.and_then(|mut bell| bell.write(b"!")).is_ok()
    }
}
