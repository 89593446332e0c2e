//! The installers, from nothing to a first receipt in a scratch home.

use std::fs;

use super::{BINARY, buggy_repository, files_in, installer, origin, package, source_file};
use crate::support::{Project, Run, World};

/// Installs twice, then runs a job. Grok's own files are left out of the comparison, since the self-test starts it.
fn assert_installs_once_and_works(world: &World, project: &Project, install: impl Fn() -> Run) {
    world.folder("home/.codex");
    let written = || {
        let folders = [".local/bin", ".local/state/grok-delegate/update", ".config", ".codex"];
        let opt_in = fs::metadata(project.path().join(".grok-mcp.json")).unwrap().modified().unwrap();
        (folders.map(|folder| files_in(&world.home().join(folder))), opt_in)
    };

    let output = install().output().success();
    assert!(!output.to_string().contains("Mend what failed"), "{output}");
    let first = written();
    install().output().success();
    assert_eq!(written(), first);

    let config = fs::read_to_string(world.home().join(".codex/config.toml")).unwrap();
    assert!(config.contains(world.installed().to_str().unwrap()));
    let receipt = world.bridge(&["--json", "run", "Fix add"]).dir(project.path()).output().json();
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

#[test]
fn from_an_archive() {
    let world = World::new();
    let (project, archive) = (buggy_repository(&world), package(&world, BINARY));
    let install = || installer(&world).args(["--project", "project", "--from"]).arg(&archive);
    assert_installs_once_and_works(&world, &project, install);
}

#[test]
fn from_a_git_url() {
    let world = World::new();
    let (project, url) = (buggy_repository(&world), format!("file://{}", origin(&world).path().display()));
    let install = || installer(&world).args(["--project=project", "--preset", "cheap", "--repo", &url]);
    assert_installs_once_and_works(&world, &project, install);
    assert!(project.read(".grok-mcp.json").contains("cheap"));
}

#[test]
#[ignore = "needs PowerShell: set PWSH to its path"]
fn from_an_archive_under_powershell() {
    let world = World::new();
    let (project, archive) = (buggy_repository(&world), package(&world, BINARY));
    let script = || {
        let shell = world.command(std::env::var_os("PWSH").unwrap()).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
        let script = shell.args(["-NoProfile", "-File"]).arg(source_file("scripts/install.ps1"));
        script.args(["-Project", "project", "-From"]).arg(&archive)
    };
    let settings = world.home().join(".config/grok-delegate/config.toml");

    script().args(["-Sha256", &"0".repeat(64)]).output().exits(1);
    assert!(!world.installed().exists());
    script().stdin("\n").output().success();
    assert!(!settings.exists());

    assert_installs_once_and_works(&world, &project, || script().stdin("y\n"));
    assert_eq!(fs::read_to_string(settings).unwrap(), "sandbox = \"off\"\n");
    assert!(!script().output().success().stdout.contains("Windows has no confinement"));
}

#[test]
fn a_wrong_checksum_installs_nothing() {
    let world = World::new();
    let archive = package(&world, world.program("release", "exit 0"));

    let output = installer(&world).arg("--from").arg(archive).args(["--sha256", &"0".repeat(64)]).output().exits(1);

    assert!(output.stderr.contains("nothing was installed"), "{output}");
    assert_eq!(fs::read_dir(world.home().join(".local/bin")).unwrap().count(), 0);
}

#[test]
fn bad_arguments_are_named_before_anything_is_written() {
    let world = World::new();
    let cases: [(&[&str], &str); 5] = [
        (&[], "nothing to install from"),
        (&["--from"], "--from needs a value"),
        (&["--form", "x"], "unknown option --form"),
        (&["--from", "a", "--repo", "b"], "two sources"),
        (&["--from", "a", "--project", "absent"], "absent is not a directory"),
    ];
    for (arguments, message) in cases {
        let output = installer(&world).args(arguments).output().exits(1);
        assert!(output.stderr.contains(message), "{output}");
    }
    assert!(!world.home().join(".local").exists());
}

#[test]
fn a_missing_prerequisite_comes_with_the_command_that_gets_it() {
    let world = World::new();
    let script = world.command("/bin/sh").arg(source_file("scripts/install.sh")).args(["--repo", "anywhere"]);

    let output = script.env("PATH", world.root().join("bin")).output().exits(1);

    assert!(output.stderr.contains("error: git is not installed\nnext: sudo apt-get install git"), "{output}");
}
