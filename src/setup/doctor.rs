//! The self-test. Each check tries the real thing, spends nothing, and names its fix.

use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::Serialize;
use tempfile::TempDir;

use super::hosts::{Host, HostStanding, Registration};
use crate::contract::{JobId, PROJECT_FILE, Preset, ProjectFile, Receipt, Refusal, RefusalCode, Status, Task};
use crate::ecosystem::Toolchains;
use crate::git::Repo;
use crate::process::{Access, Cancel, Confinement, Enforcement, Launcher, find_program, tool};
use crate::secrets::is_withheld_from_tests;
use crate::settings::{Home, Sandbox, Settings, project};
use crate::store::Store;
use crate::{grok, job, lane};

const OLDEST_GIT: [u32; 2] = [2, 36];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    Passed,
    /// Something that the user may not want yet, such as an opt-in.
    Advice,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub name: &'static str,
    pub outcome: Health,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Diagnosis {
    fn passed(name: &'static str, detail: impl ToString) -> Self {
        Self { name, outcome: Health::Passed, detail: detail.to_string(), fix: None }
    }

    fn advice(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { outcome: Health::Advice, ..Self::failed(name, detail, fix) }
    }

    fn failed(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { name, outcome: Health::Failed, detail: detail.to_string(), fix: Some(fix.to_string()) }
    }

    fn refused(name: &'static str, refusal: impl Into<Refusal>) -> Self {
        let refusal = refusal.into();
        Self::failed(name, refusal.message, refusal.hint)
    }
}

/// Checks the machine, and the project at `root`.
pub fn examine(root: &Path) -> Vec<Diagnosis> {
    let (home, settings) = match Home::locate().and_then(|home| Settings::load(&home).map(|read| (home, read))) {
        Ok(found) => found,
        Err(refusal) => return vec![Diagnosis::refused("settings", refusal)],
    };
    let mut checks = vec![user_settings(&home), state(&home), git()];
    checks.extend(grok(&settings));
    checks.push(confinement(&settings));
    checks.extend(unused_profile(&settings));
    checks.extend(repository(&home, root));
    checks.extend(opt_in(root));
    checks.extend(hosts(&home, &settings).unwrap_or_else(|error| vec![Diagnosis::refused("hosts", error)]));
    checks
}

fn user_settings(home: &Home) -> Diagnosis {
    let file = home.settings_file();
    Diagnosis::passed("settings", if file.exists() { file.display().to_string() } else { "the defaults".to_owned() })
}

fn state(home: &Home) -> Diagnosis {
    let fix = "Make the folder writable and free space on its disk, or set GROK_DELEGATE_HOME to another.";
    let usable = Store::open(&home.state).and_then(|store| {
        store.check()?;
        Ok(io::Write::write_all(&mut tempfile::tempfile_in(&home.state)?, b"a trial")?)
    });
    match usable.map_err(Refusal::from) {
        Ok(_) => Diagnosis::passed("state", home.state.display()),
        Err(fault) if fault.code == RefusalCode::Internal => {
            Diagnosis::failed("state", format!("{}: {fault}", home.state.display()), fix)
        }
        Err(refusal) => Diagnosis::refused("state", refusal),
    }
}

fn git() -> Diagnosis {
    let fix = format!("Install git {}.{} or later: https://git-scm.com/downloads", OLDEST_GIT[0], OLDEST_GIT[1]);
    let output = tool("git").arg("--version").output().ok().filter(|output| output.status.success());
    let Some(output) = output else { return Diagnosis::failed("git", "git does not run", fix) };
    let version = output.stdout.trim().to_str_lossy();
    let numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    if numbers.ge(OLDEST_GIT) { Diagnosis::passed("git", version) } else { Diagnosis::failed("git", version, fix) }
}

fn grok(settings: &Settings) -> Vec<Diagnosis> {
    let probe = match job::probe(settings).map_err(Refusal::from) {
        Ok(probe) => probe,
        Err(refusal) if refusal.code == RefusalCode::Internal => {
            return vec![Diagnosis::failed(
                "grok",
                refusal,
                "Run `grok` by itself to see what it needs, or reinstall it.",
            )];
        }
        Err(refusal) => return vec![Diagnosis::refused("grok", refusal)],
    };
    let login = if probe.logged_in {
        Diagnosis::passed("login", "Grok has a login or a key")
    } else {
        Diagnosis::failed("login", "Grok is not logged in", "Run `grok login`, or set XAI_API_KEY.")
    };
    vec![Diagnosis::passed("grok", format!("Grok {}", probe.version)), login]
}

fn confinement(settings: &Settings) -> Diagnosis {
    const NAME: &str = "confinement";
    match (&settings.sandbox, Confinement::require_available()) {
        (Sandbox::Off, available) => {
            let fix =
                if available.is_ok() { "Remove the setting `sandbox = \"off\"`." } else { "This system has none." };
            Diagnosis::advice(NAME, "it is off: a job may read and write wherever you can", fix)
        }
        (_, Err(refusal)) => Diagnosis::refused(NAME, refusal),
        (_, Ok(enforcement)) => match try_to_escape(&enforcement) {
            Ok(()) => Diagnosis::passed(NAME, enforced(&enforcement)),
            Err(error) => {
                let fix =
                    "Install bash if it is missing. If a sandbox around this process is in the way, run outside it.";
                Diagnosis::failed(NAME, format!("{error:#}"), fix)
            }
        },
    }
}

fn enforced(enforcement: &Enforcement) -> String {
    let optional = [(enforcement.stops_signals, "signals"), (enforcement.nests, "a read job's network")];
    let those = |are_held| optional.iter().filter(move |it| it.0 == are_held).map(|it| it.1);
    let held: Vec<_> = ["reads", "writes"].into_iter().chain(those(true)).collect();
    let lacking: String = those(false).map(|what| format!("; not {what}")).collect();
    format!("{} confines {}{lacking}", enforcement.mechanism, held.join(", "))
}

/// What must succeed shows that the rest failed for the right reason. Signal 0 only asks whether one could be sent.
fn try_to_escape(enforcement: &Enforcement) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let granted = scratch.path().join("granted");
    fs::create_dir(&granted)?;
    fs::write(scratch.path().join("private"), "private\n")?;
    let mut toolchains = Toolchains::new(&std::env::home_dir().unwrap_or_default());
    find_program("bash").iter().for_each(|bash| toolchains.add_program(bash));
    let launcher =
        Launcher::new(&JobId::random(), is_withheld_from_tests, &[], Some(Confinement::of_system()), Cancel::default());
    let launcher =
        launcher.with_access(Access::Read, toolchains.into_paths()).with_access(Access::Write, [granted.clone()]);
    let script = format!(
        "set +e; echo > inside; echo > ../outside; read < ../private && echo > read; kill -0 {} && echo > signalled",
        std::process::id()
    );
    launcher.run_shell(&script, &granted, Duration::from_secs(30), &mut io::sink())?;
    ensure!(granted.join("inside").exists(), "a confined process could not write its own folder");
    ensure!(!scratch.path().join("outside").exists(), "a confined process wrote outside its folder");
    ensure!(!granted.join("read").exists(), "a confined process read outside its folder");
    ensure!(!enforcement.stops_signals || !granted.join("signalled").exists(), "a confined process can signal others");
    Ok(())
}

fn unused_profile(settings: &Settings) -> Option<Diagnosis> {
    let profile = grok::unused_sandbox(settings)?;
    let detail =
        format!("Grok's own profile {profile:?} is not used in jobs: the bridge's confinement takes its place");
    Some(Diagnosis::advice(
        "profile",
        detail,
        format!("To use it instead, put `sandbox = {profile:?}` in the user settings."),
    ))
}

/// Mends what the lanes of version 0.1.0 did to this repository, and to any other that still has one.
fn repository(home: &Home, root: &Path) -> Option<Diagnosis> {
    const NAME: &str = "repository";
    let mended = Repo::discover(root).map(|repo| lane::mend_linked(repo.raw().commondir()));
    lane::mend_all_linked(&home.state);
    Some(match mended.ok()? {
        Ok(0) => Diagnosis::passed(NAME, "git does not depend on any lane"),
        Ok(_) => {
            Diagnosis::passed(NAME, "mended: a lane of version 0.1.0 broke git wherever this repository was moved")
        }
        Err(error) => {
            Diagnosis::failed(NAME, format!("{error:#}"), "Make the repository writable, and run this again.")
        }
    })
}

fn opt_in(root: &Path) -> Vec<Diagnosis> {
    let file = match project::load(root) {
        Ok(file) => file,
        Err(refusal) => return vec![Diagnosis::refused("project", refusal)],
    };
    let opt_in = match file.as_ref().map(|file| file.preset).filter(|preset| *preset != Preset::Off) {
        Some(preset) => Diagnosis::passed("project", format!("{}, preset {preset}", root.display())),
        None => {
            let fix = "In your project, run `grok-delegate init --preset standard`.";
            Diagnosis::advice("project", format!("{} has not opted in", root.display()), fix)
        }
    };
    vec![opt_in, tests(root, &file.unwrap_or_default())]
}

fn tests(root: &Path, file: &ProjectFile) -> Diagnosis {
    let commands = job::test_commands(root, file, &Task::default());
    if commands.is_empty() {
        return Diagnosis::advice(
            "tests",
            "no test command was found",
            format!("Add `test_commands` to {PROJECT_FILE}."),
        );
    }
    Diagnosis::passed("tests", commands.join("; "))
}

fn hosts(home: &Home, settings: &Settings) -> Result<Vec<Diagnosis>> {
    let server = Registration::this_binary(home, settings)?;
    let check = |host: Host| {
        let (name, fix) = (host.into_str(), format!("Run `grok-delegate setup {host}`."));
        match host.standing(&server).map_err(Refusal::from) {
            Ok(HostStanding::Current) => Diagnosis::passed(name, "registered"),
            Ok(HostStanding::Outdated) => {
                Diagnosis::advice(name, "registered, but not as `setup` would do it now", fix)
            }
            Ok(HostStanding::Doubled) => {
                let fix = format!("Run `grok-delegate setup {host} --remove`, or disable the plugin.");
                Diagnosis::advice(name, "registered twice: by `setup` and by the plugin", fix)
            }
            Ok(HostStanding::Absent) => Diagnosis::advice(name, "not registered", fix),
            Err(refusal) => Diagnosis::advice(name, refusal.message, refusal.hint),
        }
    };
    let checks: Vec<Diagnosis> = Host::find_all(&server).into_iter().map(check).collect();
    let none =
        || Diagnosis::advice("hosts", "no host was found", "For any MCP client, see `grok-delegate setup --print`.");
    Ok(if checks.is_empty() { vec![none()] } else { checks })
}

/// A scratch project, and the smallest task that takes a job through the worker, the tests and the verdict.
pub fn live_trial() -> Result<(TempDir, Task)> {
    let root = tempfile::tempdir()?;
    let created = tool("git").args(["init", "--quiet"]).arg(root.path()).output()?;
    ensure!(created.status.success(), "git init failed: {}", created.stderr.trim().as_bstr());
    project::write_preset(root.path(), Preset::Cheap)?;
    let task = serde_json::from_value(serde_json::json!({
        "objective": "Create the file ready.txt, holding the one word: ready",
        "expected_artifacts": ["ready.txt"],
        "test_commands": ["grep -i ready ready.txt"],
    }))?;
    Ok((root, task))
}

/// The check that the [`live_trial`]'s ending makes.
pub fn live(ending: Result<Receipt>) -> Diagnosis {
    match ending {
        Ok(receipt) if receipt.status == Status::Ok => Diagnosis::passed("live", "a real job ended ok"),
        Ok(receipt) => {
            let reasons: String = receipt.reasons.iter().map(|it| format!("; {}: {}", it.code, it.detail)).collect();
            let detail = format!("a real job ended {}{reasons}", receipt.status);
            Diagnosis::failed("live", detail, "Mend that cause, and check that `grok -p hello` answers.")
        }
        Err(error) => Diagnosis::refused("live", error),
    }
}
