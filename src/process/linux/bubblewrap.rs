//! Confinement by bubblewrap, for a kernel without Landlock. The process gets a file system that holds only what it may
//! read, so a hidden file is missing here, where Landlock would deny it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use bstr::ByteSlice;

use crate::process::confinement::{Access, Confinement};
use crate::process::real_paths::real_path;

/// Being installed is not enough: many systems deny it the namespaces that it needs.
pub fn try_out() -> Result<(), String> {
    let mut trial = Command::new(program().map_err(|_| "is not installed")?);
    trial.args(["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--proc", "/proc", "/bin/sh", "-c", ":"]);
    match trial.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!("does not work: {}", output.stderr.trim().as_bstr())),
        Err(error) => Err(format!("does not start: {error}")),
    }
}

fn program() -> io::Result<PathBuf> {
    which::which("bwrap")
        .map_err(|_| io::Error::new(io::ErrorKind::NotFound, "there is neither Landlock nor bubblewrap"))
}

pub fn command(program_inside: &OsStr, directory: &Path, confinement: &Confinement) -> io::Result<Command> {
    let rules = confinement.resolve();
    let mut command = Command::new(program()?);
    command.args(["--dev", "/dev"]);
    // Processes outside a namespace of ids cannot be named in it, and so cannot be signalled.
    command.args(if confinement.is_nested {
        ["--bind", "/proc", "/proc"]
    } else {
        ["--unshare-pid", "--proc", "/proc"]
    });

    let mut covers = vec![Path::new("/")];
    for (path, access) in rules.iter().filter(|(path, _)| !["/dev", "/proc"].map(Path::new).contains(path)) {
        match access {
            Access::Read => command.arg("--ro-bind-try").args([path, path]),
            Access::Write => command.arg("--bind-try").args([path, path]),
            Access::Hidden if path.is_dir() => {
                covers.push(path);
                command.arg("--tmpfs").arg(path)
            }
            Access::Hidden => command.args(["--ro-bind", "/dev/null"]).arg(path),
        };
    }
    let (home, mut links) = (env::home_dir(), BTreeMap::new());
    let must_exist = || home.as_deref().into_iter().chain([directory]);
    for folder in must_exist().map(real_path).filter(|it| it.is_dir() && rules.access(it) == Access::Hidden) {
        command.arg("--dir").arg(folder);
    }
    confinement.named_paths().chain(must_exist()).for_each(|path| find_links(path, &mut links));
    for (link, target) in links.iter().filter(|(link, _)| rules.access(link) == Access::Hidden) {
        command.arg("--symlink").args([target, link]);
    }
    for cover in covers {
        command.arg("--remount-ro").arg(cover);
    }
    command.arg("--chdir").arg(directory).arg("--").arg(program_inside);
    Ok(command)
}

/// Adds each link on the way to `path`, with its target. Only real paths are mounted, so the links must be made anew.
fn find_links(path: &Path, links: &mut BTreeMap<PathBuf, PathBuf>) {
    for step in path.ancestors() {
        let (Ok(target), Some(parent), Some(name)) = (fs::read_link(step), step.parent(), step.file_name()) else {
            continue;
        };
        let parent = real_path(parent);
        if links.insert(parent.join(name), target.clone()).is_none() {
            find_links(&parent.join(target), links);
        }
    }
}
