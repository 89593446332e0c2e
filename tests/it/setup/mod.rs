//! Installing, registering with hosts, the self-test, upgrading, and the transports as the official SDK sees them.

mod doctor;
mod hosts;
mod http;
mod install;
mod skill;
mod update;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::support::{Project, Run, World, fixtures, say};

const BINARY: &str = env!("CARGO_BIN_EXE_grok-delegate");

fn source_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file below a folder, with the time that it was last written.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().to_owned(), file.metadata().unwrap().modified().unwrap())).collect()
}

/// The installer as it runs when piped from a URL: on stdin, with no checkout around it.
fn installer(world: &World) -> Run {
    world.command("sh").args(["-s", "--"]).stdin(fs::read(source_file("scripts/install.sh")).unwrap())
}

/// Packs `binary` with the release script, always to the same place.
fn package(world: &World, binary: impl AsRef<Path>) -> PathBuf {
    let script = world.command(source_file("scripts/package.sh")).args(["--out", "releases", "--binary"]);
    script.arg(binary.as_ref()).output().success().stdout.trim_end().into()
}

/// A crate named like this one that builds in a second, and hands all but `--version` over to the real binary.
fn origin(world: &World) -> Project {
    let package = "name = \"grok-delegate\"\nversion = \"0.1.0\"\n";
    let files = [
        ("Cargo.toml", &*format!("[package]\n{package}edition = \"2021\"\n")),
        ("Cargo.lock", &format!("version = 4\n\n[[package]]\n{package}")),
        ("src/main.rs", &stand_in_main("1.0.0")),
        ("scripts/install.sh", include_str!("../../../scripts/install.sh")),
        (".gitignore", "target\n"),
    ];
    world.repository("origin", &files)
}

fn stand_in_main(version: &str) -> String {
    format!(
        r#"fn main() {{
            if std::env::args().any(|it| it == "--version") {{ return println!("grok-delegate {version}"); }}
            let status = std::process::Command::new({BINARY:?}).args(std::env::args_os().skip(1)).status();
            std::process::exit(status.unwrap().code().unwrap());
        }}"#
    )
}

/// A repository with one bug and no opt-in, and a model that mends it when told "Fix add".
fn buggy_repository(world: &World) -> Project {
    world.model().script("Fix add", [fixtures::fix("calc.sh"), say("Fixed.")]);
    world.repository("project", fixtures::MAKE)
}
