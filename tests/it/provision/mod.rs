//! A lane has the project's dependencies and caches, and its tests run its own code. No test here needs the network.

mod builds;
mod cargo;
mod go;
mod node;
#[cfg(unix)]
mod paths;
mod python;
mod setup;
#[cfg(unix)]
mod toolchains;

use serde_json::{Value, json};

use crate::support::{Project, Step, World, codes};

/// Runs a job that has only an objective, which must differ from the test's other objectives.
fn job(world: &World, project: &Project, objective: &str, steps: impl IntoIterator<Item = Step>) -> Value {
    world.model().script(objective, steps);
    project.run(json!({ "objective": objective }))
}

#[track_caller]
fn assert_ok(receipt: &Value, changed_files: &[&str]) {
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert_eq!(receipt["changed_files"], json!(changed_files), "{receipt:#}");
}

#[track_caller]
fn assert_blocked(receipt: &Value, reason: &str) {
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert!(codes(&receipt["reasons"]).contains(&reason), "{receipt:#}");
}

#[track_caller]
fn assert_mentions(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value:#}");
}

/// What the last worker's commands printed.
fn last_output(world: &World) -> String {
    world.model().last_request().texts("tool").join("\n")
}

/// What the bridge's own run of the tests printed.
fn test_log(project: &Project, receipt: &Value) -> String {
    project.bridge(&["show", receipt["job_id"].as_str().unwrap(), "--part", "tests"]).output().success().stdout
}
