//! Confinement on Linux: Landlock where the kernel has it, else bubblewrap.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{bubblewrap, landlock};
use crate::process::confinement::{Confinement, Enforcement};

pub const SYSTEM_FOLDERS: &[&str] = &[
    "/bin",
    "/dev",
    "/etc",
    // It is often a link, which under WSL leads out of these folders.
    "/etc/resolv.conf",
    "/gnu",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix",
    "/opt",
    "/proc",
    "/run",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache",
    "/var/db",
    "/var/lib",
];
/// Logins, keyrings, volumes and removable disks.
pub const PRIVATE_SYSTEM_FOLDERS: &[&str] = &["/run/credentials", "/run/media", "/run/secrets", "/run/user"];

pub fn shared_temp_folders() -> Vec<PathBuf> {
    ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from).into()
}

pub fn enforcement() -> Result<Enforcement, String> {
    if landlock::is_usable() {
        return Ok(Enforcement { mechanism: "Landlock".into(), stops_signals: landlock::stops_signals(), nests: true });
    }
    bubblewrap::try_out().map_err(|cause| {
        format!("this kernel has no usable Landlock (Linux 5.19 or later has), and bubblewrap {cause}")
    })?;
    Ok(Enforcement { mechanism: "bubblewrap".into(), stops_signals: true, nests: true })
}

pub fn confined_command(program: &OsStr, directory: &Path, confinement: &Confinement) -> io::Result<Command> {
    let confine = if landlock::is_usable() { landlock::command } else { bubblewrap::command };
    let mut command = confine(program, directory, confinement)?;
    if confinement.is_offline {
        forbid_sockets(&mut command).map_err(io::Error::other)?;
    }
    Ok(command)
}

/// Landlock's own network rules cover neither UDP nor kernels before 6.7.
#[allow(unsafe_code)]
fn forbid_sockets(command: &mut Command) -> Result<(), seccompiler::BackendError> {
    // A ring of `io_uring` can open sockets too.
    let calls = BTreeMap::from([libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| (call, Vec::new())));
    let refuse = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let filter: BpfProgram =
        SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()?;
    // SAFETY: the filter was built before the fork, and applying it takes two system calls and allocates nothing.
    unsafe { command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())) };
    Ok(())
}
