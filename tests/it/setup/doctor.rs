//! The self-test: what fails it, what is only advice, and that it spends nothing.

use serde_json::{Value, json};

use crate::support::{Project, World, fixtures, say, write};

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    found.unwrap_or_else(|| panic!("no check named {name} in {report:#}"))
}

#[track_caller]
fn assert_fails(project: &Project, name: &str, fix: &str) {
    let report = project.bridge(&["--json", "doctor"]).output().exits(1).json();
    assert_eq!(check(&report, name)["outcome"], "failed", "{report:#}");
    assert!(check(&report, name)["fix"].as_str().unwrap().contains(fix), "{report:#}");
}

#[test]
fn a_ready_machine_passes_every_check_and_spends_nothing() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.bridge(&["setup", "codex"]).output().success();

    let report = project.bridge(&["--json", "--self-test"]).output().success().json();

    for name in ["settings", "git", "grok", "login", "confinement", "project", "tests", "codex"] {
        assert_eq!(check(&report, name)["outcome"], "passed", "{report:#}");
    }
    assert!(world.model().requests().is_empty());
}

#[test]
fn what_the_user_may_not_want_yet_is_advice() {
    let world = World::new();
    world.folder("home/.cursor");
    world.settings("sandbox = \"off\"");

    let report = world.repository("bare", &[]).bridge(&["--json", "doctor"]).output().success().json();

    for (name, fix) in
        [("project", "init"), ("tests", "test_commands"), ("cursor", "setup cursor"), ("confinement", "sandbox")]
    {
        assert_eq!(check(&report, name)["outcome"], "advice", "{report:#}");
        assert!(check(&report, name)["fix"].as_str().unwrap().contains(fix), "{report:#}");
    }
}

#[test]
fn a_registration_beside_the_plugin_is_pointed_out() {
    let world = World::new();
    let claude = || check(&world.bridge(&["--json", "doctor"]).output().success().json(), "claude").clone();
    world.bridge(&["setup", "claude"]).output().success();
    world.write("home/.claude/settings.json", r#"{"enabledPlugins": {"grok-delegate@grok-delegate": true}}"#);
    assert!(claude()["fix"].as_str().unwrap().contains("setup claude --remove"));

    world.bridge(&["setup", "claude", "--remove"]).output().success();
    assert_eq!(claude()["outcome"], "passed");
}

#[test]
fn each_failure_comes_with_its_fix() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.write(".grok-mcp.json", "{\"presett\": \"max\"}");
    assert_fails(&project, "project", "");
    world.log_out();
    assert_fails(&project, "login", "grok login");
    world.uninstall_grok();
    assert_fails(&project, "grok", "nstall");
    world.program("git", "exit 127");
    assert_fails(&project, "git", "nstall");
    world.settings("sandbox = ");
    assert_fails(&project, "settings", "");
}

#[test]
fn live_runs_a_real_job_and_believes_only_its_tests() {
    for (content, outcome, code) in [("ready\n", "passed", 0), ("wrong\n", "failed", 1)] {
        let world = World::new();
        world.model().script("ready.txt", [write("ready.txt", content), say("Done."), say("Done.")]);

        let report = world.bridge(&["--json", "doctor", "--live"]).output().exits(code).json();

        assert_eq!(check(&report, "live")["outcome"], json!(outcome), "{report:#}");
    }
}
