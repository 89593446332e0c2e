//! Confinement by Landlock, which needs no privileges and no helper program.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use crate::process::confinement::{Access, Confinement, PathRules};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// Version 1 forbids every rename between folders, which compilers need.
pub fn is_usable() -> bool {
    strict().handle_access(AccessFs::from_write(ABI::V2)).is_ok()
}

pub fn stops_signals() -> bool {
    strict().scope(Scope::Signal).is_ok()
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

#[allow(unsafe_code)]
pub fn command(program: &OsStr, _directory: &Path, confinement: &Confinement) -> io::Result<Command> {
    let ruleset = ruleset(confinement).map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported)?;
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

/// What an older kernel lacks is left out: `truncate` came with Linux 6.2, and signals with 6.12.
fn ruleset(confinement: &Confinement) -> Result<Option<OwnedFd>, RulesetError> {
    let rules = confinement.resolve();
    let (mut readable, mut writable) = (Vec::new(), Vec::from_iter(DEVICES.iter().map(Path::new)));
    for (path, access) in rules.iter() {
        match access {
            Access::Hidden => {}
            Access::Read => grant_around_hidden(path, &rules, &mut readable),
            Access::Write => writable.push(path),
        }
    }
    let everything = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile;
    let mut ruleset = Ruleset::default().handle_access(everything)?;
    if !confinement.is_nested {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    let ruleset = ruleset.create()?.add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?;
    Ok(ruleset.add_rules(path_beneath_rules(writable, everything))?.into())
}

/// Landlock has no rule that denies. So a folder with something hidden in it is granted entry by entry.
fn grant_around_hidden(path: &Path, rules: &PathRules, readable: &mut Vec<PathBuf>) {
    if !rules.hides_something_in(path) {
        return readable.push(path.to_owned());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        // A rule for a link would apply to its target.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) && rules.access(&entry.path()) == Access::Read {
            grant_around_hidden(&entry.path(), rules, readable);
        }
    }
}
