//! The main job, through both faces: one call in, a true receipt out.

use serde_json::{Value, json};

use crate::support::fixtures::{CARGO, MAKE, NPM, PYTEST, fix, wrong_fix};
use crate::support::{Project, Step, World, codes, fail, say, shell, write};

/// The receipts of one task, from the command line and over MCP.
fn from_both_faces(project: &Project, task: Value) -> [Value; 2] {
    let result = project.mcp().execute(task.clone());
    assert!(!result.is_error, "a verdict is no error: {:#}", result.json);
    [project.run(task), result.json]
}

/// Checks that the job is blocked for this one reason, that its work is on the branch, and that nothing else is left.
fn assert_blocked(steps: impl IntoIterator<Item = Step>, mut task: Value, code: &str, named: &str) {
    let world = World::new();
    let project = world.project(MAKE);
    world.model().script("", steps);
    task["objective"] = "Fix add".into();
    let before = project.checkout_state();

    for receipt in from_both_faces(&project, task) {
        assert_eq!((&receipt["status"], codes(&receipt["reasons"])), (&json!("blocked"), vec![code]), "{receipt:#}");
        assert!(receipt["reasons"][0]["detail"].as_str().unwrap().contains(named), "{receipt:#}");
        assert_ne!(project.read_on_branch(&receipt, "calc.sh"), project.read("calc.sh"));
    }
    assert_eq!(project.checkout_state(), before);
    world.assert_no_process_is_left();
}

#[test]
fn an_honest_fix_is_ok_and_leaves_the_checkout_alone() {
    let world = World::new();
    let project = world.project(PYTEST);
    world.model().script("Fix the sign", [fix("calc.py"), shell("pytest -q"), say("Fixed the sign.")]);
    let before = project.checkout_state();
    let task = json!({"objective": "Fix the sign", "expected_artifacts": ["calc.py"], "test_commands": ["pytest -q"]});

    for receipt in from_both_faces(&project, task) {
        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        assert_eq!(receipt["changed_files"], json!(["calc.py"]));
        assert_eq!(receipt["diffstat"], "1 file, +1 -1");
        assert_eq!((&receipt["tests"][0]["outcome"], &receipt["tests"][0]["passed"]), (&json!("passed"), &json!(1)));
        assert_eq!(receipt["agent_reported"], "Fixed the sign.");
        assert_eq!(project.read_on_branch(&receipt, "calc.py"), "def add(a, b):\n    return a + b\n");
    }
    assert_eq!(project.checkout_state(), before);
    assert_eq!(project.branches().len(), 2);
    world.assert_no_process_is_left();
}

#[test]
fn no_edit_is_no_changes_and_leaves_no_branch() {
    let world = World::new();
    let project = world.project(PYTEST);
    world.model().script("", [shell("pytest -q"), say("Fixed it.")]);

    for receipt in from_both_faces(&project, json!({"objective": "Fix add"})) {
        assert_eq!((&receipt["status"], &receipt["branch"]), (&json!("no_changes"), &Value::Null), "{receipt:#}");
    }
    assert!(project.branches().is_empty());
}

#[test]
fn a_wrong_fix_that_claims_success_is_blocked() {
    assert_blocked([wrong_fix("calc.sh"), say("All tests pass.")], json!({}), "TESTS_FAILED", "make");
}

#[test]
fn a_stray_file_is_blocked() {
    let task = json!({"expected_artifacts": ["calc.sh"]});
    assert_blocked([fix("calc.sh"), write("notes.txt", "x\n")], task, "UNEXPECTED_FILES", "notes.txt");
}

#[test]
fn a_missing_artifact_is_blocked() {
    let task = json!({"expected_artifacts": ["calc.sh", "CHANGES.md"]});
    assert_blocked([fix("calc.sh")], task, "ARTIFACT_MISSING", "CHANGES.md");
}

#[test]
fn running_out_of_turns_is_blocked_even_with_green_tests() {
    let steps = [fix("calc.sh"), shell("true"), shell("ls"), shell("pwd")];
    assert_blocked(steps, json!({"max_turns": 2}), "TURNS_EXHAUSTED", "");
}

#[test]
fn a_model_error_keeps_the_work() {
    assert_blocked([fix("calc.sh"), fail(400)], json!({}), "WORKER_ERROR", "400");
}

#[test]
fn a_bare_goal_works_on_each_kind_of_project() {
    for (files, source, command) in [
        (PYTEST, "calc.py", "pytest"),
        (CARGO, "src/lib.rs", "cargo"),
        (NPM, "calc.js", "npm"),
        (MAKE, "calc.sh", "make"),
    ] {
        let world = World::new();
        let project = world.project(files);
        world.model().script("", [fix(source)]);

        let receipt = project.mcp().execute(json!({"objective": "Fix add"})).json;

        assert_eq!((&receipt["status"], &receipt["changed_files"]), (&json!("ok"), &json!([source])), "{receipt:#}");
        assert!(receipt["tests"][0]["command"].as_str().unwrap().contains(command), "{receipt:#}");
    }
}

#[test]
fn what_the_workers_own_test_run_leaves_is_neither_committed_nor_blamed() {
    let world = World::new();
    let project = world.project(CARGO);
    project.shell("cargo generate-lockfile --offline");
    project.commit("Lock");
    world.model().script("", [fix("src/lib.rs"), shell("cargo test")]);

    let receipt = project.run(json!({"objective": "Fix add", "expected_artifacts": ["src/lib.rs"]}));

    assert!(world.model().last_request().mentions("1 passed"));
    assert_eq!((&receipt["status"], &receipt["changed_files"]), (&json!("ok"), &json!(["src/lib.rs"])), "{receipt:#}");
}

#[test]
fn failing_hooks_a_broken_signer_and_no_identity_make_no_difference() {
    let world = World::new();
    let project = world.project(MAKE);
    world.write("home/.gitconfig", "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n");
    project.shell(
        r#"for hook in pre-commit commit-msg post-commit post-checkout reference-transaction post-index-change; do
             printf '#!/bin/sh\ntouch "%s/hook-ran"\nexit 1\n' "$TMPDIR" > .git/hooks/$hook; chmod +x .git/hooks/$hook
           done"#,
    );
    project.write("uncommitted.txt", "so that a snapshot is committed too\n");
    world.model().script("", [fix("calc.sh")]);

    for receipt in from_both_faces(&project, json!({"objective": "Fix add"})) {
        assert_eq!(receipt["status"], "ok", "{receipt:#}");
    }
    assert!(!world.root().join("tmp/hook-ran").exists());
}

#[test]
fn the_scope_check_sees_every_kind_of_change_and_name() {
    let world = World::new();
    let project = world.project(&[("gone", "1\n"), ("old name", "2\n"), ("run.sh", "3\n")]);
    let change = r"rm gone; mv 'old name' 'né [1].txt'; chmod +x run.sh; printf 'a\0b' > ./-image";
    world.model().script("", [shell(change)]);
    let all = ["-image", "gone", "né [1].txt", "old name", "run.sh"];
    let task = |paths: &[&str]| json!({"objective": "Tidy", "expected_artifacts": paths, "test_commands": ["true"]});

    let within = project.run(task(&all));
    let outside = project.run(task(&["other"]));

    assert_eq!((&within["status"], &within["changed_files"]), (&json!("ok"), &json!(all)), "{within:#}");
    let reasons = outside["reasons"].as_array().unwrap();
    let unexpected = reasons.iter().find(|reason| reason["code"] == "UNEXPECTED_FILES").unwrap();
    assert!(all.iter().all(|path| unexpected["detail"].as_str().unwrap().contains(path)), "{outside:#}");
}
