//! `.worktreeinclude`, `setup_commands`, a job's variables and `init --check`.

use std::fs;

use serde_json::json;

use super::{assert_blocked, assert_mentions, assert_ok, job};
use crate::support::fixtures::{MAKE, fix};
use crate::support::{Gate, Project, World, codes, edit, hold, shell, write};

const CALC: &str = "calc.sh";

fn project_that_tests(world: &World, command: &str, setup: &[&str]) -> Project {
    let project = world.project(&[MAKE, &[(".gitignore", ".env*\nlocal/\ngenerated\n")]].concat());
    let commands = ["make check", command];
    project.configure(
        json!({"preset": "standard", "test_commands": commands, "setup_commands": setup, "repair_rounds": 0}),
    );
    project
}

#[test]
fn only_ignored_files_that_are_named_get_in_and_they_follow_the_checkout() {
    let world = World::new();
    let project = project_that_tests(&world, "grep -x A=1 .env; cat local/deep/data; test ! -e .env.production", &[]);
    for (path, text) in [(".env", "A=1\n"), (".env.production", "B=2\n"), ("local/deep/data", "data\n")] {
        project.write(path, text);
    }
    assert_eq!(job(&world, &project, "go without", [fix(CALC)])["status"], "blocked");

    project.write(".worktreeinclude", "\u{feff}.env*\r\n\r\n# Not this one.\r\n!.env.production\r\nlocal/\r\n");
    project.commit("Include");
    assert_ok(&job(&world, &project, "go with", [fix(CALC)]), &[CALC]);

    project.write(".env", "A=2\n");
    let receipt = job(&world, &project, "write it back", [fix(CALC), write(".env", "A=1\n")]);
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert_mentions(&receipt["warnings"], "put back before the tests: .env");
    assert_eq!(project.read(".env"), "A=2\n");

    project.write(".worktreeinclude", "local/\n");
    let receipt = job(&world, &project, "lose it", [fix(CALC)]);
    assert_mentions(&receipt["tests"], ".env: No such file");
}

#[test]
fn an_included_file_is_never_committed_even_if_the_job_stops_ignoring_it() {
    let world = World::new();
    let project = project_that_tests(&world, "test -e .env", &[]);
    project.write(".worktreeinclude", ".env\n");
    project.commit("Include");
    project.write(".env", "A=1\n");
    assert_ok(&job(&world, &project, "mend it", [fix(CALC), write(".gitignore", "")]), &[".gitignore", CALC]);
}

#[test]
fn set_up_runs_again_only_when_it_or_a_lock_file_changes_or_its_output_is_altered() {
    let world = World::new();
    let runs = world.write("home/.npm/runs", "");
    let command = format!("echo >> '{}'; echo made > generated", runs.display());
    let project = project_that_tests(&world, "grep -x made generated", &[&command]);
    let runs_after = |objective: &str| {
        assert_ok(&job(&world, &project, objective, [fix(CALC)]), &[CALC]);
        fs::read_to_string(&runs).unwrap().lines().count()
    };
    assert_eq!(runs_after("first job"), 1);
    project.write("README", "A source file changes.\n");
    assert_eq!(runs_after("second job"), 1);
    project.write("Gemfile.lock", "GEM\n");
    assert_eq!(runs_after("third job"), 2);
    project.write(".grok-mcp.json", project.read(".grok-mcp.json").replace("echo made", "true; echo made"));
    assert_eq!(runs_after("fourth job"), 3);
    job(&world, &project, "spoil it", [write("generated", "spoiled\n")]);
    assert_eq!(runs_after("fifth job"), 4);
}

#[test]
fn every_ecosystems_lock_file_makes_the_set_up_run_again() {
    let world = World::new();
    let runs = world.write("home/.npm/runs", "");
    let project = project_that_tests(&world, "true", &[&format!("echo >> '{}'", runs.display())]);
    for (count, lock) in ["README", "deno.lock", "gradle.lockfile", "flake.lock", "pylock.toml"].iter().enumerate() {
        project.write(lock, "\n");
        assert_ok(&job(&world, &project, &format!("with {lock}"), [fix(CALC)]), &[CALC]);
        assert_eq!(fs::read_to_string(&runs).unwrap().lines().count(), count + 1, "{lock}");
    }
}

#[test]
fn a_build_among_the_set_up_commands_follows_its_sources() {
    let world = World::new();
    let project = project_that_tests(&world, "test \"$(cat generated)\" = good", &["cat parts/*.in > generated"]);
    project.write("parts/one.in", "good\n");
    project.commit("Add a part");
    assert_ok(&job(&world, &project, "leave the parts", [fix(CALC)]), &[CALC]);
    assert_blocked(
        &job(&world, &project, "spoil one", [fix(CALC), edit("parts/one.in", "good", "bad")]),
        "TESTS_FAILED",
    );
    assert_blocked(&job(&world, &project, "add one", [fix(CALC), write("parts/two.in", "bad\n")]), "TESTS_FAILED");
    assert_ok(&job(&world, &project, "once more", [fix(CALC)]), &[CALC]);
}

#[test]
fn a_record_from_another_release_is_rebuilt_and_nothing_is_taken_for_a_persons() {
    let world = World::new();
    let project = project_that_tests(&world, "cat .env node_modules/five/index.js generated", &["touch generated"]);
    project.write(".gitignore", ".env\ngenerated\nnode_modules/\n");
    project.write(".worktreeinclude", ".env\n");
    project.write("package.json", "{}");
    project.commit("Include");
    project.write(".env", "A=1\n");
    project.write("node_modules/five/index.js", "");
    assert_ok(&job(&world, &project, "first job", [fix(CALC)]), &[CALC]);

    let record = format!("'{}'/lanes/*/1.lane/provided/record", world.state().display());
    project.shell(&format!("test -f {record}; echo 'grok-delegate 99.0.0' | tee {record}"));
    let receipt = job(&world, &project, "second job", [fix(CALC)]);
    assert_ok(&receipt, &[CALC]);
    assert!(!world.state().join("saved").exists() && !receipt.to_string().contains("LANE_EDITS"), "{receipt:#}");
}

#[test]
fn each_set_up_starts_without_the_output_of_the_one_before() {
    let world = World::new();
    let project = project_that_tests(&world, "cat generated local/tool", &["mkdir local; touch generated local/tool"]);
    assert_ok(&job(&world, &project, "first job", [fix(CALC)]), &[CALC]);
    project.write(".grok-mcp.json", project.read(".grok-mcp.json").replace("touch generated", "touch"));
    assert_mentions(&job(&world, &project, "second job", [fix(CALC)])["tests"], "generated: No such file");
    project.configure(json!({"preset": "standard", "test_commands": ["make check", "test ! -e local"]}));
    assert_ok(&job(&world, &project, "third job", [fix(CALC)]), &[CALC]);
}

#[test]
fn a_job_that_changes_a_lock_file_is_tested_after_a_set_up_of_its_own() {
    let world = World::new();
    let install = r#"mkdir -p local; for gem in $(cat Gemfile.lock); do touch "local/$gem"; done"#;
    let project = project_that_tests(&world, "ls local | diff - Gemfile.lock", &[install]);
    project.write("Gemfile.lock", "one\n");
    project.commit("Lock");
    let add = shell(&format!("echo two >> Gemfile.lock; {install}"));
    assert_ok(&job(&world, &project, "add a gem", [fix(CALC), add]), &["Gemfile.lock", CALC]);
    assert_ok(&job(&world, &project, "add none", [fix(CALC)]), &[CALC]);
}

#[test]
fn a_tracked_file_that_a_job_deleted_is_not_included_when_it_is_resumed() {
    let world = World::new();
    let project = project_that_tests(&world, "cat test.conf", &[]);
    project.write(".worktreeinclude", "*.conf\n");
    project.write("test.conf", "");
    project.commit("Include");
    let first = job(&world, &project, "tidy up", [fix(CALC), shell("rm test.conf")]);
    assert_blocked(&project.run(json!({"resume": first["job_id"]})), "TESTS_FAILED");
}

#[test]
fn a_failed_set_up_reports_its_output_before_any_spend_and_is_tried_again() {
    let world = World::new();
    let project = project_that_tests(&world, "true", &["echo fine", "cat ~/licence", "touch generated"]);
    let receipt = job(&world, &project, "mend it", [fix(CALC)]);
    assert_eq!((&receipt["status"], codes(&receipt["reasons"])), (&json!("failed"), vec!["SETUP_FAILED"]));
    assert_mentions(&receipt["reasons"], "`cat ~/licence` failed");
    assert_mentions(&receipt["reasons"], "licence: No such file");
    assert!(world.model().requests().is_empty() && project.branches().is_empty());

    world.write("home/licence", "");
    world.settings("readable_paths = ['~/licence']");
    assert_ok(&project.run(json!({"objective": "mend it"})), &[CALC]);
}

#[test]
fn set_up_is_confined() {
    let world = World::new();
    let project = project_that_tests(&world, "true", &["cd $USERS/..; touch project/written"]);
    assert_mentions(&job(&world, &project, "mend it", [fix(CALC)])["reasons"], "SETUP_FAILED");
    assert!(!project.path().join("written").exists());
}

#[test]
fn jobs_that_run_at_once_have_ports_and_names_of_their_own() {
    let world = World::new();
    world.set_env("PORT", "3000");
    world.set_env("COMPOSE_PROJECT_NAME", "mine");
    let project = project_that_tests(
        &world,
        r#"test "$CI" = 1; test "$COMPOSE_PROJECT_NAME" = "$GROK_DELEGATE_LANE"; grep -x "$PORT $GROK_DELEGATE_LANE" seen"#,
        &[],
    );
    let gate = Gate::new();
    world.model().script("note them", [fix(CALC), shell("echo $PORT $GROK_DELEGATE_LANE > seen"), hold(&gate)]);
    let running = [(); 2].map(|()| project.bridge(&["--json", "run", "note them"]).spawn());
    gate.wait_reached_by(2);
    gate.release();

    let [first, second] = running.map(|running| project.read_on_branch(&running.wait().success().json(), "seen"));
    let [first, second] = [&first, &second].map(|seen| seen.trim().split_once(' ').unwrap());
    assert!(first.0 != second.0 && first.1 != second.1 && first.0 != "3000", "{first:?} {second:?}");
    assert!(first.1.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'));
}

#[test]
fn init_check_names_what_a_lane_lacks_without_a_worker() {
    let world = World::new();
    let project = project_that_tests(&world, "test -e .env", &[]);
    project.write(CALC, project.read(CALC).replace("a - b", "a + b"));
    project.write("package.json", r#"{"dependencies": {"five": "1"}}"#);
    project.commit("Fix");
    project.write(".env", "A=1\n");
    let check = || project.bridge(&["--json", "init", "--check"]).output().json_lines().pop().unwrap();

    let receipt = check();
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert_mentions(&receipt["warnings"], "jobs do not have .env: name in .worktreeinclude");
    assert_mentions(&receipt["warnings"], "jobs do not have node_modules");

    project.write(".worktreeinclude", ".env\n");
    let receipt = check();
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert!(!receipt["warnings"].to_string().contains(".env:"), "{receipt:#}");
    assert!(world.model().requests().is_empty());
}
