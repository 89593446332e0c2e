//! Narrowing a confinement from inside it, for commands that another program starts. This binary is put before each.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::{Confinement, system};

/// Stores `confinement` in `file`, and gives the words that put a command under it. The first is this binary.
pub fn nested_command(confinement: &Confinement, file: &Path) -> Result<[PathBuf; 4]> {
    let mut confinement = confinement.clone();
    confinement.is_nested = true;
    fs::write(file, postcard::to_stdvec(&confinement)?)?;
    Ok([super::installed_self()?, "confine".into(), file.to_owned(), "--".into()])
}

/// Becomes `command`, under the confinement in `file`. It returns only if that fails.
pub fn run_nested(file: &Path, command: &[OsString]) -> Result<()> {
    let confinement = postcard::from_bytes(&fs::read(file)?)?;
    let (program, arguments) = command.split_first().context("there is no command")?;
    let mut command = system::confined_command(program, &env::current_dir()?, &confinement)?;
    command.args(arguments);
    #[cfg(unix)]
    let outcome = Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(windows)]
    let outcome = command.status().map(drop);
    outcome.with_context(|| format!("cannot start {}", program.display()))
}
