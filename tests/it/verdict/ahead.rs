//! The base is tried while the worker thinks, and test runs take turns.

use serde_json::{Value, json};

use super::Job;
use super::projects::*;
use crate::support::fixtures::fix;
use crate::support::*;

fn eager(settings: Value) -> Job {
    let job = Job::prepare(&[PYTEST], settings);
    job.world.set_env("GROK_DELEGATE_BASE_TRIAL_AFTER_SECONDS", "0");
    job
}

/// A folder that tests may write, for the files by which they and this test signal to each other.
fn signals(job: &Job) -> Project {
    let folder = job.world.folder("signals");
    job.world.settings(&format!("writable_paths = [{:?}]", folder.path()));
    folder
}

#[test]
fn the_base_is_tried_while_the_worker_thinks_and_leaves_no_job_behind() {
    let job = eager(json!({}));
    let mark = signals(&job).path().join("ran");
    job.project.write("tests/test_mark.py", format!("def test_mark():\n    open({mark:?}, 'a').write('.')\n"));
    let thinking = Gate::new();
    let job = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("the base has run", || mark.exists());
            thinking.release();
        });
        job.run(
            json!({}),
            [hold(&thinking), edit("tests/test_calc.py", "def test_zero", "def old_zero"), fix("calc.py")],
        )
    });
    // The job itself ran its own tests, the control, and the base once more to confirm the loss.
    let job = job.ends(&["TESTS_WEAKENED"]).says("reasons", "test_zero").costs(3);
    assert_eq!(std::fs::read_to_string(&mark).unwrap(), "....");
    assert!(!job.project.json(&["jobs"]).to_string().contains("Check that"));
    job.world.assert_no_process_is_left();
}

#[test]
fn a_base_that_was_tried_ahead_is_not_waited_for_again() {
    let job = eager(json!({}));
    let mark = signals(&job).path().join("ran");
    job.project.write("tests/test_mark.py", format!("def test_mark():\n    open({mark:?}, 'a').write('.')\n"));
    let waits = shell(&format!("until [ -e {} ]; do sleep 0.05; done", mark.display()));
    job.run(json!({}), [waits, fix("calc.py")]).ends(&[]).costs(1);
}

#[test]
fn a_first_job_whose_tests_lack_a_program_stops_its_worker() {
    let job = eager(json!({"test_commands": ["absent-runner"]}));
    let never = Gate::new();
    let job = job.run(json!({}), [hold(&never), fix("calc.py")]).says("reasons", "absent-runner: command not found");
    assert_eq!((&job.receipt["status"], codes(&job.receipt["reasons"])), (&json!("failed"), vec!["TESTS_CANNOT_RUN"]));
    never.release();
    job.world.assert_no_process_is_left();
}

#[test]
fn a_workers_tests_wait_while_another_job_is_judged() {
    let job = Job::prepare(&[SCRIPT], json!({}));
    let signals = signals(&job);
    let folder = signals.path().display();
    // A run in the first job's tree holds the database until it is told to let go.
    let check = format!(
        "if [ -e {folder}/judged ]; then echo collided > {folder}/collided; fi\n\
         if [ -e hold ]; then touch {folder}/judged; until [ -e {folder}/go ]; do sleep 0.05; done; rm {folder}/judged; fi\n"
    );
    job.project.write("check.sh", check);
    job.world.model().script("First", [write("hold", "")]);
    let first = job.project.bridge(&["run", "First"]).spawn();
    wait_until("the first job is being judged", || signals.path().join("judged").exists());
    let sessions = job.world.home().join(".grok/sessions");
    let is_waiting = || {
        let logs = walkdir::WalkDir::new(&sessions).into_iter().flatten();
        logs.filter_map(|log| std::fs::read_to_string(log.path()).ok())
            .any(|log| log.contains("Waiting for another run"))
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("the worker waits or has collided", || is_waiting() || signals.path().join("collided").exists());
            signals.write("go", "");
        });
        job.run(json!({}), [shell("make check"), write("notes.txt", "a")]).ends(&[])
    });
    first.wait().success();
    assert!(!signals.path().join("collided").exists());
}
