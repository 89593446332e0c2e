//! A store that is damaged, locked or on a full disk.

use serde_json::{Value, json};

use super::released::*;
use super::{edit_document, store};
use crate::support::*;

#[test]
fn a_damaged_job_fails_only_itself() {
    let world = World::new();
    let project = unpack(&world);
    world.model().script("", [fixtures::fix("calc.sh")]);
    for (job, name) in [(DEAD, "spec"), (OK, "receipt"), (LAST, "trail")] {
        edit_document(&world, job, name, "substr(json, 1, 20)");
    }
    store(&world).execute("UPDATE jobs SET progress = '{', status = '?' WHERE id = ?", [CONSULT]).unwrap();

    assert_eq!(project.json(&["jobs"])["jobs"].as_array().unwrap().len(), 6);
    assert_eq!(codes(&project.json(&["show", DEAD])["reasons"]), ["INTERRUPTED"]);
    let error = project.json(&["show", OK])["error"].take();
    assert!(error["code"] == "STORE_UNAVAILABLE" && error["message"].as_str().unwrap().contains(OK), "{error}");
    assert_eq!(project.json(&["clean"])["staying"]["unreadable"], 1);
    assert_eq!(project.mcp().call("economy", json!({})).json["ok"], 3);
    assert_eq!(project.run(json!({"objective": "Fix add"}))["status"], "ok");
    // The dead job's work was in the lane that this job took.
    assert_eq!(project.git(&["show", &format!("grok/saved-{DEAD}:notes.txt")]), "half done");

    let token = project.json(&["clean", LAST])["token"].take();
    project.bridge(&["clean", LAST, "--confirm", token.as_str().unwrap()]).output().success();
    assert_eq!(project.json(&["show", LAST])["error"]["code"], "JOB_UNKNOWN");
}

#[test]
fn doctor_tells_a_damaged_store_and_its_advice_works() {
    // The header, and a page that opening the store does not read.
    for damaged in [0..100, 4096..8192] {
        let world = World::new();
        let project = unpack(&world);
        let file = world.state().join("jobs.sqlite");
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[damaged].fill(7);
        std::fs::write(&file, bytes).unwrap();

        let report = project.bridge(&["--json", "doctor"]).output().exits(1).json();
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "state").unwrap();
        assert!(check["fix"].as_str().unwrap().starts_with("Move jobs.sqlite"), "{check}");
        assert_eq!(project.json(&["jobs"])["error"]["hint"], check["fix"]);

        world.folder(world.state()).shell("mv jobs.sqlite* ~");
        project.bridge(&["doctor"]).output().success();
    }
}

#[test]
fn a_locked_store_holds_up_no_reader_and_no_cancelling() {
    let world = World::new();
    let project = unpack(&world);
    world.model().script("", [fixtures::fix("calc.sh")]);
    let job = project.json(&["run", "--detach", "Fix add", "--test", "exec sleep 605"])["job_id"].take();
    let is_testing = || world.processes().iter().any(|(_, line)| line.starts_with("sleep 605"));
    wait_until("the tests run", is_testing);
    let (mcp, locker) = (project.mcp(), store(&world));
    locker.execute_batch("BEGIN IMMEDIATE").unwrap();

    // A call that waits for the lock is refused in the end. A poll that began after it must have answered by then.
    let waiting = project.bridge(&["--json", "keep", OK]).spawn();
    assert_eq!(mcp.call("poll", json!({"job_id": OK, "wait_seconds": 0})).json["status"], "ok");
    assert!(!waiting.wait_for("").contains("STORE_UNAVAILABLE"));
    let cancelling = mcp.start("cancel", json!({"job_id": job}));
    wait_until("the tests end", || !is_testing());
    assert_eq!(waiting.wait().json()["error"]["code"], "STORE_UNAVAILABLE");

    drop(locker);
    assert_eq!(cancelling.wait().json["status"], "cancelled");
}

/// Runs a job with everything on one small disk, and cleans while something else keeps that disk full.
const CLEAN_A_FULL_DISK: &str = r#"
cp -a project "$DISK/project"; cd "$DISK/project"
mkdir "$DISK/tmp"; export GROK_DELEGATE_HOME="$DISK/state" TMPDIR="$DISK/tmp"
field() { grep -o "\"$1\": *\"[a-z0-9]*\"" | head -1 | cut -d '"' -f 4; }
fill() { ! cat /dev/zero >> "$DISK/zeros" 2> /dev/null; }
job=$("$BRIDGE" --json run "Fix add" | field job_id)
"$BRIDGE" apply "$job" > /dev/null
fill; "$BRIDGE" --json jobs
fill; token=$("$BRIDGE" --json clean --older-than 0 | field token)
fill; "$BRIDGE" --json clean --older-than 0 --confirm "$token"
"$BRIDGE" --json jobs
"#;

#[test]
#[cfg(target_os = "linux")]
fn clean_works_on_a_full_disk() {
    let world = World::new();
    world.project(fixtures::MAKE);
    let disk = world.folder("disk");
    world.model().script("", [fixtures::fix("calc.sh")]);

    let sandbox = world.command("bwrap").args(["--dev-bind", "/", "/", "--size", "16777216", "--tmpfs"]);
    let script = sandbox.arg(disk.path()).args(["bash", "-eu", "-c", CLEAN_A_FULL_DISK]).env("DISK", disk.path());
    let output = script.env("BRIDGE", env!("CARGO_BIN_EXE_grok-delegate")).output().success();

    let [before, removed, after]: [Value; 3] = output.json_lines().try_into().unwrap();
    assert_eq!((&before["jobs"][0]["status"], &after["jobs"]), (&json!("ok"), &json!([])));
    assert!(["jobs", "branches", "lanes"].iter().all(|kind| removed[kind][0].is_object()), "{removed:#}");
}
