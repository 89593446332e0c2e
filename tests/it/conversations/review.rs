//! Findings on a job's change, or on the checkout's.

use serde_json::{Value, json};

use crate::support::*;

fn findings() -> Value {
    let finding = json!({"file": "calc.sh", "line": 2, "severity": "high", "title": "Multiplies", "failure_scenario": "2 3 gives 6"});
    json!({"summary": "One defect.", "findings": [finding]})
}

fn project_with_reviewer(world: &World) -> Project {
    world.model().script("Review the change", [shell("touch reviewed.txt"), say(&findings().to_string())]);
    world.project(fixtures::MAKE)
}

#[test]
fn a_review_is_given_the_uncommitted_changes_and_returns_findings() {
    let world = World::new();
    let project = project_with_reviewer(&world);
    project.write("calc.sh", "a=$1 b=$2\necho $((a * b))\n");
    project.write("new.txt", "untracked line\n");
    let before = project.checkout_state();

    let receipt = project.json(&["review"]);

    assert_eq!((&receipt["status"], &receipt["structured"]), (&json!("ok"), &findings()), "{receipt:#}");
    let request = world.model().last_request();
    assert!(request.mentions("-echo $((a - b))\n+echo $((a * b))") && request.mentions("+untracked line"));
    assert_eq!(project.checkout_state(), before);
}

#[test]
fn a_review_since_a_ref_leaves_out_what_only_that_ref_has_gained() {
    let world = World::new();
    let project = project_with_reviewer(&world);
    project.git(&["branch", "topic"]);
    project.write("later.txt", "on main only\n");
    project.commit("Move main on");
    project.git(&["switch", "--quiet", "topic"]);
    project.write("topic.txt", "on the topic\n");
    project.commit("Start the topic");

    let task = json!({"base_ref": "main", "objective": "Mind the edge cases"});
    let receipt = project.mcp().call("review", json!({"task": task})).json;

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    let request = world.model().last_request();
    assert!(request.mentions("+on the topic") && request.mentions("Mind the edge cases"));
    assert!(!request.mentions("on main only"));
}

#[test]
fn a_review_of_a_job_is_given_that_jobs_change_alone() {
    let world = World::new();
    let project = project_with_reviewer(&world);
    world.model().script("Fix add", [fixtures::fix("calc.sh"), say("Fixed.")]);
    let job = project.run(json!({"objective": "Fix add"}));
    project.write("mine.txt", "the user's own edit\n");

    let receipt = project.mcp().call("review", json!({"job_id": job["job_id"]})).json;

    assert_eq!(receipt["structured"], findings(), "{receipt:#}");
    let request = world.model().last_request();
    assert!(request.mentions("+echo $((a + b))") && !request.mentions("the user's own edit"));
}

#[test]
fn with_nothing_to_review_nothing_is_spent() {
    let world = World::new();
    let project = project_with_reviewer(&world);

    let result = project.mcp().call("review", json!({}));

    assert_eq!(result.json["status"], "no_changes", "{:#}", result.json);
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_resumed_review_is_of_the_same_job() {
    let world = World::new();
    let project = project_with_reviewer(&world);
    world.model().script("Fix add", [fixtures::fix("calc.sh"), say("Fixed.")]);
    world.model().script("And overflow?", [say(&findings().to_string())]);
    let (job, mcp) = (project.run(json!({"objective": "Fix add"})), project.mcp());
    let first = mcp.call("review", json!({"job_id": job["job_id"]})).json;

    let second = mcp.call("review", json!({"task": {"objective": "And overflow?", "resume": first["job_id"]}})).json;

    assert_eq!(second["structured"], findings(), "{second:#}");
    assert!(world.model().last_request().prompt().contains("+echo $((a + b))"));
}
