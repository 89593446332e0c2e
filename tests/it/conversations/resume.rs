//! Continuing an ended job: its conversation, its branch and its settings.

use serde_json::{Value, json};

use crate::support::*;

fn resume(project: &Project, job: &Value, mut task: Value) -> Value {
    task["resume"] = job["job_id"].clone();
    project.run(task)
}

fn project_without_repairs(world: &World) -> Project {
    let project = world.project(fixtures::MAKE);
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));
    project
}

#[test]
fn a_resume_keeps_the_conversation_the_branch_and_the_settings() {
    let world = World::new();
    let project = project_without_repairs(&world);
    world.model().script("First job", [fixtures::wrong_fix("calc.sh"), say("I multiplied.")]);
    world.model().script("Second job", [edit("calc.sh", "a * b", "a + b"), say("Now it adds.")]);
    let task =
        json!({"objective": "First job", "model": "scripted-small", "reasoning_effort": "low", "deny_tools": ["grep"]});
    let first = project.run(task);
    assert_eq!(first["status"], "blocked", "{first:#}");

    let second = resume(&project, &first, json!({"objective": "Second job", "rules": "Be terse"}));

    assert_eq!(second["status"], "ok", "{second:#}");
    assert_eq!((&second["branch"], &second["base"]), (&first["branch"], &first["base"]));
    let request = world.model().last_request();
    assert!(request.mentions("I multiplied.") && request.mentions("Be terse") && !request.tools().contains(&"grep"));
    assert_eq!((&request.body["model"], &request.body["reasoning_effort"]), (&json!("scripted-small"), &json!("low")));
    assert_eq!(second["usage"]["tokens"], 2 * Model::TOKENS_PER_CALL);
}

#[test]
fn a_consult_is_resumed_on_another_model() {
    let world = World::new();
    let mcp = world.project(fixtures::MAKE).mcp();
    world.model().script("", [say("Blue."), say("Still blue.")]);
    let first = mcp.call("consult", json!({"task": {"objective": "Colour?", "rules": "Be terse"}})).json;

    let task = json!({"objective": "Sure?", "resume": first["job_id"], "model": "scripted-small"});
    let second = mcp.call("consult", json!({"task": task})).json;

    assert_eq!(second["answer"], "Still blue.", "{second:#}");
    let request = world.model().last_request();
    assert_eq!(request.body["model"], "scripted-small");
    assert!(request.prompt().contains("Be terse"));
}

#[test]
fn a_job_that_timed_out_goes_on_from_its_work() {
    let world = World::new();
    let project = project_without_repairs(&world);
    world.model().script("First job", [write("half.txt", "half\n"), shell("sleep 600")]);
    world.model().script("Second job", [fixtures::fix("calc.sh"), say("Finished.")]);
    let first = project.run(json!({"objective": "First job", "timeout_seconds": 5}));
    assert!(codes(&first["reasons"]).contains(&"TIMED_OUT"), "{first:#}");
    assert_eq!(first["usage"]["cost_usd"], 2.0 * Model::USD_PER_CALL);

    let second = resume(&project, &first, json!({"objective": "Second job", "timeout_seconds": 600}));

    assert_eq!(second["changed_files"], json!(["calc.sh", "half.txt"]), "{second:#}");
    assert_eq!(second["status"], "ok");
    assert!(world.model().last_request().mentions("First job"));
}

#[cfg(unix)]
#[test]
fn a_job_whose_supervisor_was_killed_is_resumed_while_another_has_its_lane() {
    let world = World::new();
    let project = project_without_repairs(&world);
    let (killed, squatting) = (Gate::new(), Gate::new());
    world.model().script("First job", [shell("pwd; echo half > half.txt"), hold(&killed)]);
    world.model().script("Other job", [shell("pwd"), hold(&squatting)]);
    world.model().script("Second job", [shell("pwd"), fixtures::fix("calc.sh"), say("Finished.")]);
    let directory = || {
        let outputs = world.model().last_request().texts("tool");
        outputs.into_iter().rfind(|output| output.starts_with("exit: 0")).unwrap()
    };
    let server = project.mcp();
    let first = server.call("execute", json!({"task": {"objective": "First job"}, "wait_seconds": 0})).json;
    killed.wait_reached();
    let first_lane = directory();
    server.kill();
    let (supervisor, _) = world.processes().into_iter().find(|(_, line)| line.contains("supervise")).unwrap();
    world.signal(supervisor, "KILL");
    let later = project.mcp();
    let interrupted = later.call("poll", json!({"job_id": first["job_id"]})).json;
    assert_eq!(codes(&interrupted["reasons"]), ["INTERRUPTED"], "{interrupted:#}");
    let other = later.start("execute", json!({"task": {"objective": "Other job"}}));
    squatting.wait_reached();
    assert_eq!(directory(), first_lane);

    let second = later.execute(json!({"objective": "Second job", "resume": first["job_id"]})).json;

    assert_eq!(second["status"], "ok", "{second:#}");
    assert_eq!(second["changed_files"], json!(["calc.sh", "half.txt"]));
    assert_ne!(directory(), first_lane);
    assert!(world.model().last_request().mentions("First job"));
    squatting.release();
    assert_eq!(other.wait().json["status"], "no_changes");
}

#[test]
fn commits_that_a_person_added_are_kept_and_judged_without_a_worker() {
    let world = World::new();
    let project = project_without_repairs(&world);
    world.model().script("", [fixtures::wrong_fix("calc.sh"), say("Done.")]);
    let first = project.run(json!({"objective": "Fix add"}));
    let branch = first["branch"].as_str().unwrap();
    project.git(&["switch", "--quiet", branch]);
    project.write("calc.sh", "a=$1 b=$2\necho $((b + a))\n");
    project.commit("Mend it by hand");
    let by_hand = project.git(&["rev-parse", "HEAD"]);
    project.git(&["switch", "--quiet", "main"]);
    let calls = world.model().requests().len();

    let judged = resume(&project, &first, json!({}));

    assert_eq!(judged["status"], "ok", "{judged:#}");
    assert_eq!(world.model().requests().len(), calls);
    assert_eq!(project.git(&["rev-parse", branch]), by_hand);

    world.model().script("Add notes", [write("notes.txt", "notes\n"), say("Added.")]);
    let third = resume(&project, &judged, json!({"objective": "Add notes"}));

    assert_eq!(third["status"], "ok", "{third:#}");
    assert_eq!(project.git(&["rev-parse", &format!("{branch}^")]), by_hand);
    assert!(world.model().last_request().mentions("Fix add"), "the conversation was lost");
}

#[test]
fn the_whole_branch_is_judged_against_the_scopes_together() {
    let world = World::new();
    let project = project_without_repairs(&world);
    world.model().script("First job", [fixtures::fix("calc.sh"), write("stray.txt", "x\n"), say("Done.")]);
    world.model().script("Second job", [write("notes.txt", "notes\n"), say("Done.")]);
    world.model().script("Third job", [shell("rm stray.txt"), say("Done.")]);
    let first = project.run(json!({"objective": "First job", "expected_artifacts": ["calc.sh"]}));

    let second = resume(&project, &first, json!({"objective": "Second job", "expected_artifacts": ["notes.txt"]}));

    assert_eq!(codes(&second["reasons"]), ["UNEXPECTED_FILES"], "{second:#}");
    let detail = second["reasons"][0]["detail"].as_str().unwrap();
    assert!(detail.contains("stray.txt") && !detail.contains("calc.sh"), "{detail}");
    let third = resume(&project, &second, json!({"objective": "Third job"}));
    assert_eq!(third["status"], "ok", "{third:#}");
    assert_eq!(third["changed_files"], json!(["calc.sh", "notes.txt"]));
}

#[test]
fn two_resumes_of_one_job_take_turns_across_servers() {
    let world = World::new();
    let project = project_without_repairs(&world);
    let gate = Gate::new();
    world.model().script("First job", [fixtures::fix("calc.sh"), say("Done.")]);
    world.model().script("Add one", [hold(&gate), write("one.txt", "1\n"), say("Added one.")]);
    world.model().script("Add two", [write("two.txt", "2\n"), say("Added two.")]);
    let first = project.run(json!({"objective": "First job"}));
    let (server, other_server) = (project.mcp(), project.mcp());
    let one = server.start("execute", json!({"task": {"objective": "Add one", "resume": first["job_id"]}}));
    gate.wait_reached();

    let task = json!({"objective": "Add two", "resume": first["job_id"]});
    let two = other_server.call("execute", json!({"task": task, "wait_seconds": 1})).json;
    assert_eq!(two["status"], "queued", "{two:#}");
    gate.release();

    assert_eq!(one.wait().json["status"], "ok");
    let two = other_server.call("poll", json!({"job_id": two["job_id"]})).json;
    assert_eq!(two["changed_files"], json!(["calc.sh", "one.txt", "two.txt"]), "{two:#}");
    assert!(world.model().last_request().mentions("Added one."));
    assert_eq!(project.branches().len(), 1);
}

#[test]
fn a_job_whose_transcript_is_gone_goes_on_and_says_so() {
    let world = World::new();
    let project = project_without_repairs(&world);
    world.model().script("First job", [write("half.txt", "half\n"), say("Half done.")]);
    world.model().script("Second job", [fixtures::fix("calc.sh"), say("Finished.")]);
    let first = project.run(json!({"objective": "First job"}));
    std::fs::remove_dir_all(world.home().join(".grok/sessions")).unwrap();

    let second = resume(&project, &first, json!({"objective": "Second job"}));

    assert_eq!(second["changed_files"], json!(["calc.sh", "half.txt"]), "{second:#}");
    assert_eq!(codes(&second["warnings"]), ["CONVERSATION_LOST"]);
}
