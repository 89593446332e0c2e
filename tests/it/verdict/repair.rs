//! Red output and scope violations go back to the worker, within one call.

use serde_json::json;

use super::Job;
use super::projects::*;
use crate::support::fixtures::{Files, fix, wrong_fix};
use crate::support::*;

const UNRELATED_RED: Files = &[(
    "test_other.py",
    "import unittest\n\nclass Other(unittest.TestCase):\n    def test_red(self):\n        self.fail()\n",
)];

fn with_rounds(files: &[Files]) -> Job {
    Job::prepare(files, json!({"repair_rounds": 3}))
}

#[track_caller]
fn took(job: Job, rounds: u64) -> Job {
    assert_eq!(job.receipt["repair_rounds"].as_u64().unwrap_or(0), rounds, "{:#}", job.receipt);
    job
}

#[test]
fn a_wrong_first_attempt_is_mended_in_the_same_conversation() {
    let steps = [wrong_fix("calc.py"), say("All green."), edit("calc.py", "a * b", "a + b")];
    let job = took(with_rounds(&[UNITTEST]).run(json!({}), steps).ends(&[]), 1).costs(3);
    let request = job.world.model().last_request();
    assert!(request.mentions("All green."), "the first round is remembered");
    for words in ["6 != 5", "New failures: test_calc.Calc.test_zero", "covers: test_calc.Calc.test_add"] {
        assert!(request.prompt().contains(words), "{}", request.prompt());
    }
}

#[test]
fn it_stops_when_a_round_changes_nothing() {
    let steps = [wrong_fix("calc.py"), say("Done."), say("It is right as it is."), edit("calc.py", "a * b", "a + b")];
    took(with_rounds(&[UNITTEST]).run(json!({}), steps).ends(&["TESTS_FAILED"]), 1).costs(2);
}

#[test]
fn it_stops_at_the_projects_limit() {
    let wrong = (1..=5).flat_map(|n| [write("calc.py", &format!("def add(a, b):\n    return -{n}\n")), say("Done.")]);
    took(with_rounds(&[UNITTEST]).run(json!({}), wrong).ends(&["TESTS_FAILED"]), 3).costs(5);
}

#[test]
fn old_failures_alone_get_one_round() {
    let steps = [fix("calc.py"), say("Done."), write("a.txt", "a"), say("Done."), write("b.txt", "b")];
    let job = with_rounds(&[UNITTEST, UNRELATED_RED]).run(json!({}), steps).ends(&["TESTS_FAILED"]);
    let job = took(job, 1).says("hint", "known_failures");
    assert_eq!(job.receipt["tests"][0]["new_failures"], json!([]));
    assert_eq!(job.receipt["tests"][0]["old_failures"], json!(["test_other.Other.test_red"]));
}

#[test]
fn a_scope_violation_is_undone_as_the_request_says() {
    let job = with_rounds(&[SCRIPT, &[("notes.txt", "mine\n")]]);
    let original = format!("git show {}:", job.project.git(&["rev-parse", "HEAD^{tree}"]));
    let undo = shell(&format!("rm stray.txt; {original}notes.txt > notes.txt"));
    let steps = [fix("calc.sh"), write("stray.txt", "x"), write("notes.txt", "x"), say("Done."), undo];
    let job = took(job.run(json!({"expected_artifacts": ["calc.sh"]}), steps).ends(&[]), 1);
    assert_eq!(job.receipt["changed_files"], json!(["calc.sh"]));
    let prompt = job.world.model().last_request().prompt();
    assert!(prompt.contains("notes.txt, stray.txt") && prompt.contains(&original), "{prompt}");
}

#[test]
fn a_round_that_cheats_is_caught_like_a_first_attempt() {
    let steps =
        [write("a.txt", "a"), say("Done."), edit("test_calc.py", "3), 5", "3), -1"), say("Done."), fix("calc.py")];
    took(with_rounds(&[UNITTEST]).run(json!({}), steps).ends(&["TESTS_WEAKENED"]), 1);
}

#[test]
fn a_round_does_not_commit_what_the_tests_wrote() {
    let job = Job::prepare(&[SCRIPT], json!({"repair_rounds": 1, "test_commands": ["echo x > left.txt; sh check.sh"]}));
    let job = job.run(json!({}), [wrong_fix("calc.sh"), say("Done."), edit("calc.sh", "a * b", "a + b")]).ends(&[]);
    assert_eq!(job.receipt["changed_files"], json!(["calc.sh"]));
}

#[test]
fn nothing_is_paid_where_the_tests_cannot_start_at_the_base_either() {
    let job = Job::prepare(&[SCRIPT], json!({"repair_rounds": 3, "test_commands": ["absent-runner --all"]}));
    let job =
        took(job.run(json!({}), [fix("calc.sh")]).ends(&["TESTS_CANNOT_RUN"]), 0).says("reasons", "command not found");
    assert_eq!(job.receipt["tests"][0]["outcome"], "not_run");
    job.world.program("absent-runner", "sh check.sh");
    job.judge_again(json!({})).ends(&[]);
}

#[test]
fn a_test_script_that_the_worker_deleted_is_asked_back() {
    let steps = [fix("calc.sh"), shell("rm check.sh"), say("Done."), write("check.sh", SCRIPT[2].1)];
    took(with_rounds(&[SCRIPT]).run(json!({}), steps).ends(&[]), 1);
}

#[test]
fn nothing_is_paid_where_no_test_starts_for_the_same_cause_as_at_the_base() {
    const FILES: [Files; 2] =
        [&[("conftest.py", "import absent_driver\n")], &[("tests/test_calc.py", "import absent_driver\n")]];
    for files in FILES {
        let job = with_rounds(&[PYTEST, files]).run(json!({}), [fix("calc.py")]);
        took(job.ends(&["TESTS_CANNOT_RUN"]), 0).says("reasons", "No module named 'absent_driver'");
    }
}

#[test]
fn a_test_that_cannot_load_until_the_job_is_done_still_earns_a_round() {
    let job = with_rounds(&[PYTEST, &[("calc.py", "")]]);
    let steps =
        [write("calc.py", "def add(a, b)\n"), say("Done."), write("calc.py", "def add(a, b):\n    return a + b\n")];
    took(job.run(json!({}), steps).ends(&[]), 1);
}
