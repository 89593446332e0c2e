//! Confinement by Seatbelt, through the `sandbox-exec` that ships with macOS.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Not looked up on `PATH`, where a project could put its own.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The last rule that matches decides.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|tty[a-z0-9]*|fd/[0-9]+)$"))
"#;

pub fn check_confinement() -> Result<(), String> {
    if Path::new(SANDBOX_EXEC).is_file() { Ok(()) } else { Err(format!("{SANDBOX_EXEC} is missing")) }
}

/// `sandbox-exec` replaces itself with the program, so the child's id is the program's.
pub fn confined_command(program: &OsStr, writable: &[PathBuf]) -> io::Result<Command> {
    let mut command = Command::new(SANDBOX_EXEC);
    let mut profile = PROFILE.to_owned();
    // Paths go in as parameters, so that none is ever read as part of the profile.
    for (number, path) in writable.iter().enumerate() {
        profile += &format!("(allow file-write* (subpath (param \"WRITABLE_{number}\")))\n");
        let mut parameter = OsString::from(format!("WRITABLE_{number}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.args(["-p", &profile, "--"]).arg(program);
    Ok(command)
}
