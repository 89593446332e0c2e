//! The shell in which the worker's commands run: the bash of the tests, with their `PATH` and their confinement.
//!
//! Grok holds its first prompt back until a login shell has run the user's profile, and then puts that shell's `PATH`
//! before its own, which hides the lane's tools behind the system's. So it is given a wrapper that declines to log in.
//! The wrapper also takes away what only Grok itself needs: its login, its sessions and, in a read job, the network.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{Confinement, run_nested};

const CANNOT_CONFINE: &str = "the worker's shell could not be confined";

/// Whether this result of a tool call says, in Grok's words or the wrapper's, that the shell never ran the command.
pub(super) fn did_not_start(result: &str, has_failed: bool) -> bool {
    has_failed && result.contains("spawn shell") || result.lines().next().is_some_and(|it| it.contains(CANNOT_CONFINE))
}

/// What the wrapper runs. It returns only if that fails.
pub fn run_command(rules: &Path, command: &[OsString]) -> Result<()> {
    run_nested(rules, command).context(CANNOT_CONFINE)
}

/// The variables that make Grok use the shell.
pub(super) type ShellVariables = Vec<(&'static str, PathBuf)>;

/// `scratch` is a folder that the worker cannot write. `home` and `confinement` are those of the commands.
#[cfg(unix)]
pub(super) fn prepare(
    scratch: &Path,
    home: &Path,
    prefix: &[OsString],
    confinement: Option<&Confinement>,
) -> Result<ShellVariables> {
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::PermissionsExt;

    use anyhow::ensure;

    use crate::process::{find_program, nested_command};

    let bash = find_program("bash").context("bash is not on PATH")?;
    let confine = confinement.map(|it| nested_command(it, &scratch.join("confinement"))).transpose()?;
    let quoted = |words: &[&Path]| shlex::bytes::try_join(words.iter().map(|word| word.as_os_str().as_bytes()));
    let words: Vec<&Path> =
        prefix.iter().map(Path::new).chain(confine.iter().flatten().chain([&bash]).map(PathBuf::as_path)).collect();
    let script: [&[u8]; 7] = [
        b"#!/bin/sh\n[ \"$1\" = -lc ] && exit 1\nunset GROK_SHELL\nexport SHELL=",
        &quoted(&[&bash])?,
        b" HOME=",
        &quoted(&[home])?,
        b"\nexec ",
        &quoted(&words)?,
        b" \"$@\"\n",
    ];
    let wrapper = scratch.join("bash");
    fs::write(&wrapper, script.concat())?;
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o700))?;

    let can_run = find_program(&wrapper).is_some();
    ensure!(
        can_run || confine.is_none(),
        "the worker's shell cannot start from {}; set GROK_DELEGATE_HOME to a folder that is not mounted noexec",
        scratch.display()
    );
    // Grok takes any `SHELL` with the letters `zsh` in it for zsh, so this one has no path.
    Ok(vec![("SHELL", "bash".into()), ("GROK_SHELL", if can_run { wrapper } else { bash })])
}

/// Grok would choose PowerShell. Given this word, it finds the bash of Git for Windows.
#[cfg(windows)]
pub(super) fn prepare(
    _scratch: &Path,
    _home: &Path,
    _prefix: &[OsString],
    _confinement: Option<&Confinement>,
) -> Result<ShellVariables> {
    Ok(vec![("GROK_SHELL", "bash".into())])
}
