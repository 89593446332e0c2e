//! SIGKILL of the server, the supervisor and the worker, in each phase in which they are alive.

use serde_json::{Value, json};

use super::{SUPERVISOR, WORKER, assert_nothing_is_left, id, kill};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Phase {
    Queued,
    SettingUp,
    Working,
    Committing,
    Testing,
    Baseline,
    Repairing,
}

const PHASES: [Phase; 7] = [
    Phase::Queued,
    Phase::SettingUp,
    Phase::Working,
    Phase::Committing,
    Phase::Testing,
    Phase::Baseline,
    Phase::Repairing,
];

/// A job that is held in one phase. Left alone it makes a wrong fix, is sent back, and ends `ok`.
struct Held {
    world: World,
    project: Project,
    server: Mcp,
    job: String,
    gate: Gate,
    checkout_before: String,
}

impl Held {
    fn at(phase: Phase) -> Self {
        let (world, gate) = (World::new(), Gate::new());
        let project = world.project(fixtures::MAKE);
        let release = world.root().join("release");
        let pause = world.program("pause", &format!("until [ -e {} ]; do sleep 0.02; done", release.display()));
        let pause_if = |when: Phase, condition: &str| match when == phase {
            true => format!("if {condition}; then {}; fi", pause.display()),
            false => "true".to_owned(),
        };
        let tests = [pause_if(Phase::Testing, "true"), pause_if(Phase::Baseline, "grep -q 'a - b' calc.sh")];
        project.write(".gitattributes", "edit.txt filter=slow\n");
        project.git(&["config", "filter.slow.clean", &format!("{}; cat", pause_if(Phase::Committing, "true"))]);
        project.configure(json!({
            "setup_commands": [pause_if(Phase::SettingUp, "true")],
            "test_commands": [format!("{}; make check", tests.join("; "))],
        }));
        let hold_if = |when: Phase| (when == phase).then(|| hold(&gate));
        let first =
            [write("edit.txt", "made"), fixtures::wrong_fix("calc.sh")].into_iter().chain(hold_if(Phase::Working));
        let repair = hold_if(Phase::Repairing).into_iter().chain([edit("calc.sh", "a * b", "a + b")]);
        world.model().script("Fix add", first.chain([say("Done.")]).chain(repair));
        world.model().script("Be first", [hold(&gate)]);
        world.settings("concurrency = 1");

        let (checkout_before, server) = (project.checkout_state(), project.mcp());
        let start =
            |objective: &str| server.call("execute", json!({"task": {"objective": objective}, "wait_seconds": 0}));
        if phase == Phase::Queued {
            start("Be first");
        }
        let job = id(&start("Fix add").json).to_owned();
        let is_paused = || {
            world.processes().iter().any(|(_, command)| command.contains("bash /") && command.ends_with("bin/pause "))
        };
        wait_until("the job is held", || gate.arrivals() > 0 || is_paused());
        Self { world, project, server, job, gate, checkout_before }
    }

    fn finish(self) -> (Value, bool) {
        let Self { world, project, server, job, gate, checkout_before } = self;
        server.kill();
        gate.release();
        world.write("release", "");
        let receipt = project.json(&["show", &job, "--wait"]);
        let has_edit = receipt["branch"].is_string() && project.read_on_branch(&receipt, "edit.txt") == "made";

        // The lane that it left must serve the next job.
        let next = project.run(json!({"objective": "Fix add"}));
        assert_eq!(next["status"], "ok", "{next:#}");
        assert_nothing_is_left(&world, &project);
        assert_eq!(project.checkout_state(), checkout_before);
        (receipt, has_edit)
    }
}

#[test]
fn a_killed_server_makes_no_difference() {
    for phase in PHASES {
        let (receipt, has_edit) = Held::at(phase).finish();
        assert!(receipt["status"] == "ok" && has_edit, "{phase:?}: {receipt:#}");
    }
}

#[test]
fn a_killed_supervisor_leaves_an_interrupted_job_and_its_work() {
    for phase in PHASES {
        let held = Held::at(phase);
        assert!(kill(&held.world, &held.job, SUPERVISOR));
        let (receipt, has_edit) = held.finish();
        assert!(
            receipt["status"] == "failed" && codes(&receipt["reasons"]) == ["INTERRUPTED"],
            "{phase:?}: {receipt:#}"
        );
        assert_eq!(has_edit, phase >= Phase::Working, "{phase:?}: {receipt:#}");
    }
}

#[test]
fn a_killed_worker_leaves_an_error_and_its_work() {
    for (phase, status) in [(Phase::SettingUp, "failed"), (Phase::Working, "blocked"), (Phase::Repairing, "blocked")] {
        let held = Held::at(phase);
        assert!(kill(&held.world, &held.job, WORKER));
        let (receipt, has_edit) = held.finish();
        assert!(
            receipt["status"] == status && codes(&receipt["reasons"]).contains(&"WORKER_ERROR"),
            "{phase:?}: {receipt:#}"
        );
        assert_eq!(has_edit, phase >= Phase::Working, "{phase:?}: {receipt:#}");
    }
}

#[test]
fn cancelling_in_any_phase_keeps_the_work() {
    for phase in PHASES.into_iter().filter(|phase| *phase != Phase::Committing) {
        let held = Held::at(phase);
        assert_eq!(held.server.call("cancel", json!({"job_id": held.job})).json["status"], "cancelled", "{phase:?}");
        let (receipt, has_edit) = held.finish();
        assert_eq!(has_edit, phase >= Phase::Working, "{phase:?}: {receipt:#}");
    }
}
