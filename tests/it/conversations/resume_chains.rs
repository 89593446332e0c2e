//! Chains of resumes that mix kinds of job, hold a job that came to nothing, or whose branch a person has moved.

use serde_json::{Value, json};

use crate::support::*;

fn resume(project: &Project, job: &Value, mut task: Value) -> Value {
    task["resume"] = job["job_id"].clone();
    project.run(task)
}

/// A project and its first job, which is `ok`.
fn fixed(world: &World, mut task: Value) -> (Project, Value) {
    let project = world.project(fixtures::MAKE);
    project.configure(json!({"repair_rounds": 0}));
    world.model().script("Fix add", [fixtures::fix("calc.sh"), say("Fixed.")]);
    task["objective"] = "Fix add".into();
    let first = project.run(task);
    assert_eq!(first["status"], "ok", "{first:#}");
    (project, first)
}

#[test]
fn a_consult_in_between_is_shown_the_work_and_drops_no_setting() {
    let world = World::new();
    let (project, first) = fixed(&world, json!({"test_commands": ["! test -e forbidden"], "deny_tools": ["grep"]}));
    world.model().script("Why so", [say("Because.")]);
    world.model().script("Go on", [write("forbidden", "x\n"), say("Done.")]);

    let asked = project.json(&["ask", "Why so?", "--resume", first["job_id"].as_str().unwrap()]);
    let request = world.model().last_request();
    assert!(request.prompt().contains(first["commit"].as_str().unwrap()) && !request.tools().contains(&"grep"));
    let third = resume(&project, &asked, json!({"objective": "Go on"}));

    assert_eq!(codes(&third["reasons"]), ["TESTS_FAILED"], "{third:#}");
    assert_eq!(third["branch"], first["branch"]);
}

#[test]
fn a_resume_that_never_got_to_work_is_not_ok_and_does_not_spoil_the_branch() {
    let world = World::new();
    let (project, first) = fixed(&world, json!({}));
    let task = json!({"objective": "Add notes", "expected_artifacts": ["notes.txt"], "model": "no-such-model"});
    let failed = resume(&project, &first, task);
    assert_eq!(failed["status"], "failed", "{failed:#}");

    let gate = Gate::new();
    world.settings("concurrency = 1");
    world.model().script("Ahead", [hold(&gate)]);
    project.json(&["run", "--detach", "Ahead"]);
    let queued = project.json(&["run", "--detach", "Add docs", "--resume", first["job_id"].as_str().unwrap()]);
    project.bridge(&["cancel", queued["job_id"].as_str().unwrap()]).output();
    gate.release();

    for idle in [&failed, &queued] {
        let refused = resume(&project, idle, json!({}));
        assert_eq!(refused["error"]["code"], "TASK_INVALID", "{refused:#}");
    }
    let judged = resume(&project, &first, json!({}));
    assert_eq!(judged["status"], "ok", "{judged:#}");
}

#[test]
fn a_resume_whose_worker_adds_nothing_to_an_ok_branch_is_no_changes() {
    let world = World::new();
    let (project, first) = fixed(&world, json!({}));
    world.model().script("Add notes", [say("I added them.")]);

    let second = resume(&project, &first, json!({"objective": "Add notes"}));

    assert_eq!(second["status"], "no_changes", "{second:#}");
    assert_eq!((&second["commit"], &second["next"]), (&first["commit"], &first["next"]));
    assert_eq!(project.branches().len(), 1);
}

#[test]
fn what_a_rebase_or_a_merge_brought_in_is_not_the_jobs_change() {
    let world = World::new();
    let (project, mut job) = fixed(&world, json!({"expected_artifacts": ["calc.sh"]}));
    let branch = job["branch"].as_str().unwrap().to_owned();

    for (file, update) in [("one.txt", "rebase"), ("two.txt", "merge"), ("three.txt", "rebase")] {
        project.write(file, "the user's own\n");
        project.commit("Move main on");
        project.shell(&format!("git switch -q {branch}; GIT_EDITOR=true git {update} -q main; git switch -q main"));

        job = resume(&project, &job, json!({}));

        assert_eq!((&job["status"], &job["changed_files"]), (&json!("ok"), &json!(["calc.sh"])), "{update}: {job:#}");
        assert!(project.git(&["rev-parse", "main"]).starts_with(job["base"].as_str().unwrap()));
    }
}

#[test]
fn a_deleted_branch_is_made_again() {
    let world = World::new();
    let (project, first) = fixed(&world, json!({}));
    project.git(&["branch", "-D", first["branch"].as_str().unwrap()]);
    world.model().script("Add notes", [write("notes.txt", "notes\n"), say("Added.")]);

    let second = resume(&project, &first, json!({"objective": "Add notes"}));

    assert_eq!(second["changed_files"], json!(["calc.sh", "notes.txt"]), "{second:#}");
    assert_eq!(project.branches(), [first["branch"].as_str().unwrap()]);
}
