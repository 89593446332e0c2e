//! Confinement by Seatbelt, through the `sandbox-exec` that ships with macOS.

use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::process::confinement::{Access, Confinement, Enforcement};

/// Not looked up on `PATH`, where a project could put its own.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub const SYSTEM_FOLDERS: &[&str] = &[
    "/Applications",
    "/Library",
    "/System",
    "/bin",
    "/dev",
    "/nix",
    "/opt",
    "/private/etc",
    "/private/var/db",
    "/private/var/run",
    "/private/var/select",
    "/sbin",
    "/usr",
];
/// This is a second way to every file on the disk.
pub const PRIVATE_SYSTEM_FOLDERS: &[&str] = &["/System/Volumes/Data"];

/// The last rule that matches decides. `ps` is set-user-id, and no such program starts inside a sandbox.
const FIRST_RULES: &str = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(allow process-exec (literal "/bin/ps") (with no-sandbox))
(deny file-read-data)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|tty[a-z0-9]*|fd/[0-9]+)$"))
"#;
const LAST_RULE: &str = "(allow file-read-data (vnode-type DIRECTORY))\n";

/// The system's libraries write both temp files and caches in the user's folder under `/private/var/folders`.
#[allow(unsafe_code)]
pub fn shared_temp_folders() -> Vec<PathBuf> {
    let mut buffer = [0_u8; libc::PATH_MAX as usize];
    // SAFETY: the call writes at most as many bytes as it is told that the buffer has.
    unsafe { libc::confstr(libc::_CS_DARWIN_USER_TEMP_DIR, buffer.as_mut_ptr().cast(), buffer.len()) };
    let temp = CStr::from_bytes_until_nul(&buffer).ok().map(|path| Path::new(OsStr::from_bytes(path.to_bytes())));
    let own = temp.and_then(Path::parent).map(Path::to_owned);
    ["/tmp", "/var/tmp"].map(PathBuf::from).into_iter().chain(own).collect()
}

/// Sandboxes do not nest, so only running one shows whether this process is inside another.
pub fn enforcement() -> Result<Enforcement, String> {
    let mut trial = Command::new(SANDBOX_EXEC);
    trial.args(["-p", &format!("{FIRST_RULES}(allow file-read-data)"), "/usr/bin/true"]).stdin(Stdio::null());
    match trial.output() {
        Ok(output) if output.status.success() => {
            Ok(Enforcement { mechanism: "sandbox-exec".into(), stops_signals: true, nests: false })
        }
        Ok(output) => Err(format!("{SANDBOX_EXEC} does not work: {}", output.stderr.trim().as_bstr())),
        Err(error) => Err(format!("{SANDBOX_EXEC} does not start: {error}")),
    }
}

/// `sandbox-exec` replaces itself with the program, so the child's id is the program's.
pub fn confined_command(program: &OsStr, _directory: &Path, confinement: &Confinement) -> io::Result<Command> {
    let mut command = Command::new(SANDBOX_EXEC);
    let mut profile = FIRST_RULES.to_owned();
    for (number, (path, access)) in confinement.resolve().iter().enumerate() {
        let verdict = match access {
            Access::Hidden => "deny file-read-data",
            Access::Read => "allow file-read-data",
            Access::Write => "allow file-read-data file-write*",
        };
        // Paths go in as parameters, so that none is ever read as part of the profile.
        profile += &format!("({verdict} (subpath (param \"PATH_{number}\")))\n");
        let mut parameter = OsString::from(format!("PATH_{number}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.args(["-p", &(profile + LAST_RULE), "--"]).arg(program);
    Ok(command)
}
