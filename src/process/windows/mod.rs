//! Windows: the twin of `unix.rs`, with job objects for reaping and no confinement.
#![allow(unsafe_code)]

mod doorbell;
mod handles;
mod reap;

pub(super) use std::env::current_exe as own_executable;
use std::ffi::OsStr;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

pub use doorbell::Doorbell;
use handles::{OWN_CONSOLE, wait_for};
pub use reap::{adopt_orphans, contain_own_tools, reap};
pub(super) use reap::{spawn, terminate};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, TerminateProcess};

use super::confinement::{Confinement, Enforcement};

/// Puts the process out of reach of what ends a host: its console closing, and its job object.
pub fn detach(command: &mut Command) {
    // A child inherits every inheritable handle, and one that held our pipes would keep the host waiting on them.
    for stream in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the call checks the handle, and only changes a flag on it.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(OWN_CONSOLE | if reap::may_leave_own_job() { CREATE_BREAKAWAY_FROM_JOB } else { 0 });
}

/// A folder in the user's profile inherits its access list, which admits no other user.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Git's own bash. The one on `PATH` is usually the launcher of WSL, which is another system.
pub(super) fn bash() -> io::Result<PathBuf> {
    let helpers = super::tool("git").arg("--exec-path").output()?.stdout;
    let helpers = PathBuf::from(String::from_utf8_lossy(&helpers).trim_end());
    let found = helpers.ancestors().map(|folder| folder.join("bin").join("bash.exe")).find(|bash| bash.is_file());
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "Git's bash is missing; install Git for Windows"))
}

pub(super) fn killer(child: &Child) -> impl FnOnce() + use<> {
    let process = child.as_handle().try_clone_to_owned();
    // SAFETY: the handle is open until the call has returned.
    move || drop(process.map(|process| unsafe { TerminateProcess(process.as_raw_handle(), 1) }))
}

pub(super) fn exit_watcher(child: &Child) -> impl FnOnce() + Send + use<> {
    let process = child.as_handle().try_clone_to_owned();
    move || drop(process.and_then(|process| wait_for(&process)))
}

pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

pub(super) const SYSTEM_FOLDERS: &[&str] = &[];
pub(super) const PRIVATE_SYSTEM_FOLDERS: &[&str] = &[];

pub(super) fn shared_temp_folders() -> Vec<PathBuf> {
    Vec::new()
}

pub(super) fn enforcement() -> Result<Enforcement, String> {
    Err("there is no confinement on Windows".to_owned())
}

pub(super) fn confined_command(_: &OsStr, _: &Path, _: &Confinement) -> io::Result<Command> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "there is no confinement on Windows"))
}

/// Nothing is left to do: a supervisor's tools are in its job object, and end when it does.
pub fn exit_with_own_tools() {}
