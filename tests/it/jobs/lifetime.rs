//! Jobs outlive their host, processes never outlive their job, and work survives every ending.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::fixtures::{MAKE, fix};
use crate::support::{Gate, Project, Step, World, codes, fail, hold, shell};

/// Leaves a process in a session of its own, whose parent has gone.
const STRAY: &str = "python3 -c 'import os, time; os.fork() or (os.setsid(), time.sleep(600))' >/dev/null 2>&1";

/// A job that makes the fix, leaves a stray process, waits at the gate, and then takes the step `last`.
fn held_job(last: impl IntoIterator<Item = Step>) -> (World, Project, Gate) {
    let (world, gate) = (World::new(), Gate::new());
    let project = world.project(MAKE);
    world.model().script("", [fix("calc.sh"), shell(STRAY), hold(&gate)].into_iter().chain(last));
    (world, project, gate)
}

fn wait_for_stray(world: &World, gate: &Gate) {
    gate.wait_reached();
    assert!(world.processes().iter().any(|(_, command)| command.contains("os.setsid")), "{:?}", world.processes());
}

#[track_caller]
fn assert_ended(world: &World, project: &Project, receipt: &Value, status: &str, reasons: &[&str]) {
    assert_eq!((&receipt["status"], codes(&receipt["reasons"])), (&json!(status), reasons.to_vec()), "{receipt:#}");
    assert!(project.read_on_branch(receipt, "calc.sh").contains("a + b"));
    world.assert_no_process_is_left();
}

#[test]
fn a_new_server_returns_the_receipt_of_a_job_whose_server_was_killed() {
    let (world, project, gate) = held_job([]);
    let first = project.mcp();
    let _ = first.start("execute", json!({"task": {"objective": "Fix add", "test_commands": [STRAY, "make check"]}}));
    wait_for_stray(&world, &gate);
    first.kill();

    let second = project.mcp();
    let listed = second.call("poll", json!({"wait_seconds": 0})).json["jobs"][0].take();
    gate.release();
    let receipt = second.call("poll", json!({"job_id": listed["job_id"]})).json;

    assert_eq!(listed["status"], "running");
    assert_ended(&world, &project, &receipt, "ok", &[]);
}

#[test]
fn a_wait_that_runs_out_or_is_cancelled_leaves_the_job_alone_and_holds_up_no_call() {
    let (world, project, gate) = held_job([]);
    let mcp = project.mcp();
    let started = mcp.call("execute", json!({"task": {"objective": "Fix add"}, "wait_seconds": 0})).json;
    let job = json!({"job_id": started["job_id"]});
    let (abandoned, waiting) = (mcp.start("poll", job.clone()), mcp.start("poll", job));
    wait_for_stray(&world, &gate);

    let running = mcp.call("poll", json!({"job_id": started["job_id"], "wait_seconds": 0})).json;
    abandoned.cancel();
    gate.release();

    assert_eq!((&running["status"], &running["phase"]), (&json!("running"), &json!("working")), "{running:#}");
    assert_ended(&world, &project, &waiting.wait().json, "ok", &[]);
}

#[test]
fn cancelling_over_mcp_keeps_the_work() {
    let (world, project, gate) = held_job([]);
    let mcp = project.mcp();
    let id = mcp.call("execute", json!({"task": {"objective": "Fix add"}, "wait_seconds": 0})).json["job_id"].take();
    wait_for_stray(&world, &gate);

    mcp.call("cancel", json!({"job_id": id}));

    assert_ended(&world, &project, &mcp.call("poll", json!({"job_id": id})).json, "cancelled", &[]);
}

#[test]
fn ctrl_c_cancels_and_keeps_the_work() {
    let (world, project, gate) = held_job([]);
    let run = project.bridge(&["run", "--json", "Fix add"]).spawn();
    wait_for_stray(&world, &gate);

    run.signal("INT");

    assert_ended(&world, &project, &run.wait().exits(130).json(), "cancelled", &[]);
}

#[test]
fn a_job_outlives_its_terminal_and_an_onlooker() {
    let (world, project, gate) = held_job([]);
    let run = project.bridge(&["run", "Fix add"]).spawn();
    wait_for_stray(&world, &gate);
    let onlooker = project.bridge(&["show", "--wait"]).spawn();
    onlooker.wait_for("working");

    for (process, signal) in [(run, "KILL"), (onlooker, "TERM")] {
        process.signal(signal);
        assert_eq!(process.wait().code, None);
    }
    gate.release();

    assert_ended(&world, &project, &project.json(&["show", "--wait"]), "ok", &[]);
}

#[test]
fn a_worker_error_leaves_no_process() {
    let (world, project, gate) = held_job([fail(400)]);
    let run = project.bridge(&["run", "--json", "Fix add"]).spawn();
    wait_for_stray(&world, &gate);

    gate.release();

    assert_ended(&world, &project, &run.wait().exits(4).json(), "blocked", &["WORKER_ERROR"]);
}

#[test]
fn the_deadline_keeps_the_work() {
    let (world, project, _gate) = held_job([]);

    let receipt = project.json(&["run", "Fix add", "--timeout", "8"]);

    assert_ended(&world, &project, &receipt, "blocked", &["TIMED_OUT"]);
}

#[test]
fn a_killed_supervisor_is_noticed_and_cleaned_up_after() {
    let (world, project, gate) = held_job([]);
    let run = project.bridge(&["run", "--json", "Fix add"]).spawn();
    wait_for_stray(&world, &gate);

    let (supervisor, _) = world.processes().into_iter().find(|(_, command)| command.contains(" supervise")).unwrap();
    world.signal(supervisor, "KILL");

    assert_ended(&world, &project, &run.wait().exits(1).json(), "failed", &["INTERRUPTED"]);
}
