//! A job can always be stopped, whatever hangs or floods, and it cannot wedge the tool.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::*;

/// A project whose git hangs, deaf to SIGTERM, when it reads the file that the worker writes.
fn project_with_hanging_filter(world: &World) -> Project {
    let project = world.project(fixtures::MAKE);
    project.git(&["config", "filter.odd.clean", "trap '' TERM; sleep 604"]);
    project.write(".git/info/attributes", "*.odd filter=odd\n");
    world.model().script("Write", [write("new.odd", "the work")]);
    project
}

fn detach(project: &Project, arguments: &[&str]) -> String {
    let started = project.json(&[&["run", "--detach"], arguments].concat());
    started["job_id"].as_str().unwrap_or_else(|| panic!("{started:#}")).to_owned()
}

fn wait_for_process(world: &World, start: &str) {
    wait_until(start, || world.processes().iter().any(|(_, line)| line.starts_with(start)));
}

#[track_caller]
fn assert_work_is_in_the_lane(receipt: &Value) {
    let lane = receipt["worktree_path"].as_str().unwrap_or_else(|| panic!("{receipt:#}"));
    assert_eq!(std::fs::read_to_string(format!("{lane}/new.odd")).unwrap(), "the work");
    assert!(receipt["reasons"].to_string().contains("filter"), "{receipt:#}");
}

#[test]
fn a_job_is_cancelled_while_a_filter_hangs_and_the_next_job_saves_its_work() {
    let world = World::new();
    let project = project_with_hanging_filter(&world);
    let job = detach(&project, &["Write"]);
    wait_for_process(&world, "sleep 604");

    let receipt = project.json(&["cancel", &job]);

    assert_eq!(receipt["status"], "cancelled", "{receipt:#}");
    assert_work_is_in_the_lane(&receipt);
    world.assert_no_process_is_left();
    project.git(&["config", "filter.odd.clean", "cat"]);
    world.model().script("Fix add", [fixtures::fix("calc.sh")]);
    assert_eq!(project.run(json!({"objective": "Fix add"}))["status"], "ok");
    assert_eq!(project.git(&["show", &format!("grok/saved-{job}:new.odd")]), "the work");
}

#[test]
fn the_deadline_holds_for_a_filter() {
    let world = World::new();
    let project = project_with_hanging_filter(&world);

    let receipt = project.json(&["run", "Write", "--timeout", "15"]);

    assert_eq!((&receipt["status"], codes(&receipt["reasons"])[0]), (&json!("failed"), "TIMED_OUT"), "{receipt:#}");
    assert_work_is_in_the_lane(&receipt);
    world.assert_no_process_is_left();
}

#[test]
fn a_flood_of_output_is_read_to_its_end_and_capped() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh")]);
    let flood = "echo first; head -c 80000000 < <(yes \"$(seq 300 | xargs)\"); echo; echo last";

    let receipt = project.run(json!({"objective": "Fix add", "test_commands": [flood]}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    let folder = world.state().join("jobs").join(receipt["job_id"].as_str().unwrap());
    let log = std::fs::read_to_string(folder.join("tests.txt")).unwrap();
    assert!(log.len() <= 64 << 20 && log.starts_with("first\n") && log.ends_with("\nlast\n"), "{}", log.len());
}

fn supervisor(world: &World) -> u32 {
    world.processes().into_iter().find(|(_, line)| line.ends_with(" supervise ")).unwrap().0
}

#[test]
fn tests_end_with_their_supervisor_though_nobody_reads_the_job() {
    // A daemon that has the job's marker, a child that has only a parent, and an orphan that has only a session.
    let bare = r#"env -i HOME="$HOME""#;
    let tests = format!(
        "(setsid sleep 606 &); {bare} setsid sleep 607 & ({bare} sleep 608 &); trap '' TERM; exec {bare} sleep 609"
    );
    for signal in ["KILL", "TERM"] {
        let world = World::new();
        let project = world.project(fixtures::MAKE);
        world.model().script("", [fixtures::fix("calc.sh")]);
        let job = detach(&project, &["Fix add", "--test", &tests]);
        (606..=609).for_each(|seconds| wait_for_process(&world, &format!("sleep {seconds}")));

        world.signal(supervisor(&world), signal);

        world.assert_no_process_is_left();
        let receipt = project.json(&["show", &job]);
        assert_eq!(codes(&receipt["reasons"]), ["INTERRUPTED"], "{receipt:#}");
        assert!(project.read_on_branch(&receipt, "calc.sh").contains("a + b"));
    }
}

#[test]
fn only_a_job_that_runs_has_a_guard() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.settings("concurrency = 1");
    world.model().script("", [hold(&gate)]);
    let [running, queued] = ["First", "Second"].map(|objective| detach(&project, &[objective]));
    gate.wait_reached();
    wait_until("the second is queued", || project.json(&["show", &queued])["quiet_because"].is_string());

    let guards =
        |job: &str| world.processes().iter().filter(|(_, line)| line.contains(&format!("recover {job}"))).count();
    assert_eq!([guards(&running), guards(&queued)], [1, 0]);
}

#[test]
fn a_dead_job_with_a_hanging_filter_holds_up_no_other_project_and_ends_in_its_own() {
    let world = World::new();
    let (project, other) = (project_with_hanging_filter(&world), world.project_named("other", fixtures::MAKE));
    world.model().script("Fix add", [fixtures::fix("calc.sh")]);
    let job = detach(&project, &["Write"]);
    wait_for_process(&world, "sleep 604");
    // As in a power cut: the guard goes first, so nothing is left to wind the job up.
    let mut processes = world.processes();
    processes.sort_by_key(|(_, line)| (!line.contains(" recover "), !line.ends_with(" supervise ")));
    processes.iter().for_each(|(pid, _)| world.signal(*pid, "KILL"));
    world.assert_no_process_is_left();
    project.git(&["config", "filter.odd.clean", "touch ~/filter-ran; sleep 604"]);

    assert_eq!(other.run(json!({"objective": "Fix add"}))["status"], "ok");
    other.bridge(&["jobs"]).output().success();
    other.bridge(&["clean"]).output().success();
    assert!(!world.home().join("filter-ran").exists());

    let receipt = project.json(&["show", &job]);
    assert!(receipt["status"] == "failed" && world.home().join("filter-ran").exists(), "{receipt:#}");
    assert_work_is_in_the_lane(&receipt);
    world.assert_no_process_is_left();
}

#[test]
fn a_snapshot_that_hangs_does_not_keep_the_id_from_its_caller() {
    let world = World::new();
    let project = project_with_hanging_filter(&world);
    project.write("draft.odd", "text");

    let job = detach(&project, &["Write"]);

    assert_eq!(project.json(&["cancel", &job])["status"], "cancelled");
    world.assert_no_process_is_left();
}

#[test]
#[cfg(target_os = "linux")]
fn polls_that_time_out_leave_no_thread_or_descriptor_behind() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [hold(&gate)]);
    let (job, mcp) = (detach(&project, &["Wait"]), project.mcp());
    let counts_after = |polls: usize| {
        (0..polls).for_each(|_| drop(mcp.call("poll", json!({"job_id": job, "wait_seconds": 0.05}))));
        ["task", "fd"].map(|kind| std::fs::read_dir(format!("/proc/{}/{kind}", mcp.pid())).unwrap().count())
    };

    let (before, after) = (counts_after(3), counts_after(40));

    // The runtime keeps a few idle threads.
    assert!(after[0] <= before[0] + 4 && after[1] <= before[1] + 1, "{before:?} grew to {after:?}");
}
