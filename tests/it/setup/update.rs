//! Upgrading from the recorded source, and the ways in which that must leave the old binary alone.

use std::fs;

use serde_json::{Value, json};

use super::{BINARY, buggy_repository, installer, origin, package, stand_in_main};
use crate::support::{Gate, Host, Mcp, Project, World, fixtures, hold, say, wait_until};

fn install_from(world: &World, origin: &Project) {
    installer(world).args(["--no-hosts", "--repo"]).arg(origin.path()).output().success();
}

fn publish(origin: &Project, main: &str) {
    origin.write("src/main.rs", main);
    origin.commit("Change");
}

fn check(world: &World) -> Value {
    world.bridge(&["--json", "update"]).output().json()
}

fn version(world: &World) -> String {
    world.bridge(&["--version"]).output().success().stdout
}

#[track_caller]
fn assert_upgrade_fails(world: &World, cause: &str) {
    let before = fs::read(world.installed()).unwrap();
    let output = world.bridge(&["update", "--confirm"]).output();
    assert!(output.code != Some(0) && output.stderr.contains(cause), "{output}");
    assert!(fs::read(world.installed()).unwrap() == before, "the binary changed");
}

fn wait_for_state(server: &Mcp, state: &str) -> Value {
    let update = || server.call("status", json!({})).json["update"].take();
    wait_until(&format!("status says {state}"), || update()["state"] == state);
    update()
}

#[test]
fn a_host_sees_a_new_commit_and_installs_it_while_jobs_go_on() {
    let world = World::new();
    let (origin, project, gate) = (origin(&world), buggy_repository(&world), Gate::new());
    project.configure(json!({"preset": "standard"}));
    world.model().script("Take your time", [hold(&gate), fixtures::fix("calc.sh"), say("Fixed.")]);
    install_from(&world, &origin);
    let server = world.mcp(Host::claude(&[project.path()]));
    wait_for_state(&server, "up_to_date");
    let running = server.start("execute", json!({"task": {"objective": "Take your time"}}));
    gate.wait_reached();

    publish(&origin, &stand_in_main("2.0.0"));
    wait_for_state(&server, "available");
    let preview = server.call("update", json!({})).json;
    assert!(preview["steps"].to_string().contains("cargo"), "{preview:#}");
    assert_ne!(version(&world), "grok-delegate 2.0.0\n");

    assert_eq!(server.call("update", json!({"confirm": true})).json["state"], "upgrading");
    let update = wait_for_state(&server, "restart_needed");
    assert!(update["next"].as_str().unwrap().contains("Restart"));
    assert_eq!(version(&world), "grok-delegate 2.0.0\n");

    gate.release();
    assert_eq!(running.wait().json["status"], "ok");
    assert_eq!(server.execute(json!({"objective": "Fix add"})).json["status"], "ok");
}

#[test]
fn a_broken_commit_or_a_lost_origin_leaves_the_old_binary() {
    let world = World::new();
    let origin = origin(&world);
    install_from(&world, &origin);

    publish(&origin, "fn main() { missing() }");
    assert_upgrade_fails(&world, "cannot find function `missing`");
    assert!(check(&world)["last_failure"].as_str().unwrap().contains("missing"));

    publish(&origin, "fn main() {}");
    assert_upgrade_fails(&world, "does not work");

    fs::rename(origin.path(), world.root().join("moved")).unwrap();
    let state = check(&world);
    assert_eq!((&state["state"], &state["reason"]), (&json!("unknown"), &json!("REMOTE_UNREACHABLE")));
    assert_upgrade_fails(&world, "could not be reached");
}

#[test]
fn a_checkouts_own_changes_are_never_upgraded_away() {
    let world = World::new();
    let (origin, checkout) = (origin(&world), world.folder("checkout"));
    checkout.git(&["clone", "--quiet", "../origin", "."]);
    checkout.write("mine", "committed");
    checkout.commit("Mine");
    checkout.command("sh").args(["scripts/install.sh", "--no-hosts"]).output().success();
    assert_eq!(check(&world)["state"], "up_to_date", "being ahead of the origin is no update");
    publish(&origin, &stand_in_main("2.0.0"));

    checkout.write("mine", "edited");
    assert_upgrade_fails(&world, "uncommitted changes");
    checkout.git(&["restore", "mine"]);
    assert_upgrade_fails(&world, "not in the history");

    origin.git(&["pull", "--quiet", "--no-rebase", "--no-edit", "../checkout"]);
    let before = checkout.checkout_state();
    world.bridge(&["update", "--confirm"]).output().success();
    assert_eq!(version(&world), "grok-delegate 2.0.0\n");
    assert_eq!(checkout.checkout_state(), before);
}

#[test]
fn an_archive_is_installed_only_when_its_checksum_holds() {
    let world = World::new();
    let archive = package(&world, BINARY);
    installer(&world).args(["--no-hosts", "--from", &format!("file://{}", archive.display())]).output().success();
    assert_eq!(check(&world)["state"], "up_to_date");
    let script = format!("[[ $1 == --version ]] && echo grok-delegate 2.0.0 || exec '{BINARY}' \"$@\"");
    let release = world.program("release", &script);

    package(&world, &release);
    fs::write(archive.with_added_extension("sha256"), "0".repeat(64)).unwrap();
    assert_eq!(check(&world)["state"], "available");
    assert_upgrade_fails(&world, "SHA-256");

    package(&world, &release);
    world.bridge(&["update", "--confirm"]).output().success();
    assert_eq!(version(&world), "grok-delegate 2.0.0\n");
}

#[test]
fn what_cargo_recorded_is_a_source_and_a_bare_binary_has_none() {
    let world = World::new();
    let (origin, binary) = (origin(&world), world.home().join(".cargo/bin/grok-delegate"));
    let check = || world.command(&binary).args(["--json", "update"]).output().json();
    let url = format!("file://{}", origin.path().display());
    world.command("cargo").args(["install", "--locked", "--git", &url]).output().success();
    world.command("cp").arg(BINARY).arg(&binary).output().success();

    assert_eq!(check()["state"], "up_to_date");
    publish(&origin, &stand_in_main("2.0.0"));
    assert_eq!(check()["state"], "available");
    assert_eq!(world.bridge(&["--json", "update"]).output().json()["reason"], "NO_UPDATE_SOURCE");
}

#[test]
fn status_does_not_wait_for_a_source_that_never_answers() {
    let world = World::new();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:hunter2@{}/x.git", silent.local_addr().unwrap());
    let install = world.bridge(&["install", "--revision", "abc", "--repo", &url, "--bin-dir"]);
    install.arg(world.home().join(".local/bin")).output().success();
    let server = world.mcp(Host::rootless());

    let update = server.call("status", json!({})).json["update"].take();
    assert_eq!((&update["state"], &update["reason"]), (&json!("unknown"), &Value::Null));

    drop(silent.accept().unwrap());
    drop(silent);
    let update = || server.call("status", json!({})).json["update"].take();
    wait_until("the check fails", || update()["reason"] == "REMOTE_UNREACHABLE");
    assert!(!update().to_string().contains("hunter2"));
}
