//! Confinement by Landlock, which needs no privileges and no helper program.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

pub fn check_confinement() -> Result<(), String> {
    ruleset(&[]).map(drop).map_err(|_| "this kernel has no usable Landlock (Linux 5.19 or later has)".to_owned())
}

#[allow(unsafe_code)]
pub fn confined_command(program: &OsStr, writable: &[PathBuf]) -> io::Result<Command> {
    let ruleset = ruleset(writable).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
    let mut command = Command::new(program);
    let restrict = move || {
        // SAFETY: both are plain system calls on a descriptor that this closure owns.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the ruleset was built before the fork, so the closure allocates nothing and takes no lock.
    unsafe { command.pre_exec(restrict) };
    Ok(command)
}

fn ruleset(writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    let paths = DEVICES.iter().map(Path::new).chain(writable.iter().map(PathBuf::as_path));
    let ruleset = Ruleset::default()
        // Version 1 forbids every rename between folders, which compilers need. Version 3 adds `truncate`.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .create()?
        .add_rules(landlock::path_beneath_rules(paths, writes))?;
    Ok(ruleset.into())
}
