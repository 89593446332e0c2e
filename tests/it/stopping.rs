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
