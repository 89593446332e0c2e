//! Baselines, retries, known failures, and test commands that misbehave.

use serde_json::json;

use super::projects::*;
use super::{Job, job};
use crate::support::fixtures::{Files, fix, wrong_fix};
use crate::support::*;

const UNRELATED_RED: Files = &[("tests/test_other.py", "def test_red():\n    assert False\n")];

fn with_commands(commands: &[&str]) -> Job {
    Job::prepare(&[SCRIPT], json!({"test_commands": commands}))
}

#[test]
fn the_baseline_tells_new_from_old_and_is_run_once() {
    let first = job(&[PYTEST], [wrong_fix("calc.py")]).ends(&["TESTS_FAILED"]).costs(2);
    let second = first.run(json!({}), [edit("calc.py", "a - b", "b")]).ends(&["TESTS_FAILED"]).costs(1);
    let row = &second.receipt["tests"][0];
    assert_eq!(row["new_failures"], json!(["tests/test_calc.py::test_zero"]));
    assert_eq!(row["old_failures"], json!(["tests/test_calc.py::test_add"]));
    assert!(row["output"].as_str().unwrap().contains("assert 3 == 5"), "{row:#}");

    second.project.write("calc.py", "def add(a, b):\n    return a + b\n");
    let third = second.run(json!({}), [edit("calc.py", "a + b", "b")]).costs(2);
    assert_eq!(third.receipt["tests"][0]["old_failures"], json!([]));
}

#[test]
fn known_failures_do_not_block_and_excuse_nothing_else() {
    let job = Job::prepare(&[PYTEST, UNRELATED_RED], json!({"known_failures": ["test_red"]}));
    let job = job.run(json!({}), [fix("calc.py")]).ends(&[]).costs(2).says("warnings", "test_other.py::test_red");
    let job = job.run(json!({}), [wrong_fix("calc.py")]).ends(&["TESTS_FAILED"]);
    job.run(json!({}), [edit("tests/test_calc.py", "== 5", "== -1")]).ends(&["TESTS_WEAKENED"]);
}

#[test]
fn a_known_failure_in_one_cargo_target_does_not_hide_the_next() {
    let red: Files = &[(
        "src/lib.rs",
        "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[test]\nfn red() {\n    panic!()\n}\n",
    )];
    let job = Job::prepare(&[RUST_APART, red], json!({"known_failures": ["red"]}));
    let job = job.run(json!({}), [wrong_fix("src/lib.rs")]).ends(&["TESTS_FAILED"]).says("tests", "adds");
    job.run(json!({}), [fix("src/lib.rs")]).ends(&[]);
}

#[test]
fn a_pass_on_retry_warns_and_what_the_first_try_left_cannot_cause_it() {
    let mut job = Job::prepare(&[SCRIPT], json!({"test_retries": 2}));
    let outside = job.world.folder("outside");
    job.world.settings(&format!("writable_paths = [{:?}]", outside.path()));
    let second_time = |mark: &str| json!({"test_commands": [format!("test -e {mark} || {{ touch {mark}; exit 1; }}")]});
    job = job.run(second_time(&format!("{}/tried", outside.path().display())), [fix("calc.sh")]);
    job = job.ends(&[]).costs(2).says("warnings", "FLAKY");
    job.run(second_time("tried"), [fix("calc.sh")]).ends(&["TESTS_FAILED"]).costs(4);
}

#[test]
fn a_change_wholly_in_untested_paths_runs_nothing() {
    let job = Job::prepare(&[SCRIPT], json!({"untested_paths": ["docs", "*.md"]}));
    let job = job.run(json!({}), [write("docs/a.txt", "a"), write("README.md", "a")]).ends(&[]).costs(0);
    let job = job.says("warnings", "NOT_TESTED").says("tests", "not_run");
    job.run(json!({}), [write("README.md", "a"), wrong_fix("calc.sh")]).ends(&["TESTS_FAILED"]);
}

#[test]
fn the_shell_cannot_hide_a_failure() {
    for command in ["sh check.sh; true", "sh check.sh | tail -1"] {
        with_commands(&[command]).run(json!({}), [wrong_fix("calc.sh")]).ends(&["TESTS_FAILED"]);
    }
    let job = Job::prepare(&[UNITTEST], json!({"test_commands": ["python3 -m unittest && echo fine; echo done"]}));
    job.run(json!({}), [wrong_fix("calc.py")]).ends(&["TESTS_FAILED"]).says("reasons", "exited with 0");
}

#[test]
fn every_command_runs_and_sees_what_the_one_before_built() {
    let job = with_commands(&["cp check.sh built.sh", "false", "sh built.sh"]).run(json!({}), [fix("calc.sh")]);
    let job = job.ends(&["TESTS_FAILED"]).says("reasons", "at the base too");
    let outcomes: Vec<_> = job.receipt["tests"].as_array().unwrap().iter().map(|row| &row["outcome"]).collect();
    assert_eq!(outcomes, ["passed", "failed", "passed"]);
}

#[test]
fn a_project_without_tests_is_not_green() {
    let job = Job::prepare(
        &[&[PYTEST[0], PYTEST[1]]],
        json!({"test_commands": ["python3 -m pytest -q"], "repair_rounds": 2}),
    );
    let job = job.run(json!({}), [fix("calc.py")]).ends(&["NO_TESTS_RAN"]).says("hint", "no tests before");
    assert_eq!(job.receipt["repair_rounds"], json!(null));
}

#[test]
fn a_test_that_never_ends_is_stopped_with_its_output_kept() {
    let settings =
        json!({"test_commands": ["echo started; sleep 600", "true"], "test_timeout_seconds": 1, "repair_rounds": 2});
    let job = Job::prepare(&[SCRIPT], settings).run(json!({}), [fix("calc.sh")]).ends(&["TESTS_TIMED_OUT"]).costs(1);
    assert_eq!(job.receipt["tests"][0]["output"], "started");
    assert_eq!(job.receipt["tests"][1]["outcome"], "not_run");
    job.world.assert_no_process_is_left();
}

#[test]
fn a_test_that_leaves_its_pipes_open_ends_all_the_same() {
    let job = with_commands(&["sleep 600 & sh check.sh"]).run(json!({}), [fix("calc.sh")]).ends(&[]);
    job.world.assert_no_process_is_left();
}

#[test]
fn megabytes_of_output_neither_fail_a_green_run_nor_bury_a_red_one() {
    let job = Job::prepare(
        &[UNITTEST],
        json!({"test_commands": ["trap 'seq 300000' EXIT; seq 300000; python3 -m unittest"]}),
    );
    let job = job.run(json!({}), [fix("calc.py")]).ends(&[]);
    assert_eq!(job.receipt["tests"][0]["passed"], 2);
    job.run(json!({}), [wrong_fix("calc.py")]).ends(&["TESTS_FAILED"]).says("tests", "6 != 5");
}

#[test]
fn a_red_run_names_a_denied_write_and_the_withheld_variables() {
    let job = with_commands(&["touch $USERS/note"]);
    job.world.set_env("SERVICE_TOKEN", "not-a-real-one");
    job.run(json!({}), [fix("calc.sh")])
        .ends(&["TESTS_FAILED"])
        .says("hint", "writable_paths")
        .says("warnings", "did not get SERVICE_TOKEN;");
}

#[test]
fn a_run_that_writes_a_tracked_file_is_blocked_unless_the_base_does_too() {
    let job = with_commands(&["sh calc.sh 2 3"]).run(json!({}), [write("calc.sh", "echo >> Makefile\n")]);
    job.ends(&["WRITTEN_BY_TESTS"]).says("reasons", "Makefile").says("hint", "up to date");
    let job = with_commands(&["echo >> Makefile"]).run(json!({}), [fix("calc.sh")]);
    job.ends(&[]).says("warnings", "WRITTEN_BY_TESTS");
}

#[test]
fn an_artifact_that_only_the_tests_make_was_not_delivered() {
    let job = with_commands(&["sh check.sh && echo 5 > report.txt"]);
    let job = job.run(json!({"expected_artifacts": ["calc.sh", "report.txt"]}), [fix("calc.sh")]);
    job.ends(&["ARTIFACT_MISSING", "WRITTEN_BY_TESTS"]).says("hint", "allowed_paths");
}

#[test]
fn a_trial_of_a_red_checkout_speaks_of_no_base() {
    let mut job = Job::prepare(&[SCRIPT], json!({"test_commands": ["make check", "absent-runner"]}));
    job.receipt = job.project.json(&["init", "--check"]);
    let job = job.ends(&["TESTS_FAILED", "TESTS_CANNOT_RUN"]).costs(2);
    assert!(!job.receipt["reasons"].to_string().contains("base"), "{:#}", job.receipt);
}

#[test]
fn only_a_standing_command_may_be_empty_beside_another() {
    let job = Job::prepare(&[RUST], json!({"test_commands": ["cargo test", "cargo test slow_"]}));
    let job = job.run(json!({}), [fix("src/lib.rs")]).ends(&[]);
    let job = job.run(json!({"test_commands": ["cargo test negative"]}), [fix("src/lib.rs")]);
    job.ends(&["NO_TESTS_RAN"]).says("reasons", "`cargo test negative` found no tests");
}
