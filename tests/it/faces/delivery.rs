//! Results that arrive by themselves: through hooks, and as MCP tasks.

use serde_json::{Value, json};

use crate::support::*;

fn slow_project(world: &World) -> (Project, Gate) {
    let gate = Gate::new();
    world.model().script("", [fixtures::fix("calc.sh"), hold(&gate), say("Fixed.")]);
    (world.project(fixtures::MAKE), gate)
}

fn start(mcp: &Mcp) -> String {
    let started = mcp.call("execute", json!({"task": {"objective": "Fix add"}, "wait_seconds": 0}));
    started.json["job_id"].as_str().unwrap().to_owned()
}

/// Waits as a person at a terminal would, which is no delivery to the conversation.
fn finish(project: &Project, job: &str) {
    assert_eq!(project.json(&["show", job, "--wait"])["status"], "ok");
}

fn hook(mcp: &Mcp, event: &str, session: &str) -> Value {
    mcp.call("collect", json!({"event": event, "session": session, "stop_hook_active": "false"})).json
}

fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

#[test]
fn a_hook_hands_a_result_over_once() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    let mcp = project.mcp();
    let job = start(&mcp);
    assert_eq!(hook(&mcp, "PostToolUse", "a"), json!({}));

    gate.release();
    finish(&project, &job);
    // The conversation has been resumed on a new server.
    let mcp = project.mcp();
    let answer = hook(&mcp, "UserPromptSubmit", "a");
    assert_eq!(answer["hookSpecificOutput"]["hookEventName"], "UserPromptSubmit");
    assert!(context(&answer).contains(&format!(r#""job_id":"{job}","status":"ok""#)), "{answer:#}");
    assert_eq!(hook(&mcp, "PostToolUse", "a"), json!({}));
}

#[test]
fn a_result_that_the_call_returned_is_not_handed_over_again() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    gate.release();
    let mcp = project.mcp();
    assert_eq!(mcp.execute(json!({"objective": "Fix add"})).json["status"], "ok");
    assert_eq!(hook(&mcp, "PostToolUse", "a"), json!({}));
}

#[test]
fn a_cancelled_wait_leaves_the_job_alone_and_its_result_for_the_hook() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    let mcp = project.mcp();
    hook(&mcp, "UserPromptSubmit", "before-clear");
    let pending = mcp.start("execute", json!({"task": {"objective": "Fix add"}}));
    gate.wait_reached();
    pending.cancel();
    assert_eq!(hook(&mcp, "UserPromptSubmit", "after-clear"), json!({}));

    gate.release();
    finish(&project, mcp.call("poll", json!({})).json["jobs"][0]["job_id"].as_str().unwrap());
    assert_eq!(hook(&mcp, "Stop", "after-clear"), json!({}));
    assert!(context(&hook(&mcp, "UserPromptSubmit", "before-clear")).contains(r#""status":"ok""#));
}

#[test]
fn two_conversations_on_one_server_never_get_each_others_results() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    let (codex, claude) = (world.mcp(Host::codex(project.path())), project.mcp());
    let on_thread = |thread: &str| codex.change_host(|host| host.meta["threadId"] = thread.into());
    let mut jobs = Vec::new();
    for name in ["a", "b"] {
        on_thread(&format!("thread-{name}"));
        jobs.extend([start(&codex), start(&claude)]);
        hook(&claude, "PostToolUse", name);
    }
    gate.release();
    jobs.iter().for_each(|job| finish(&project, job));

    let mut answers = Vec::new();
    for name in ["a", "b"] {
        on_thread(&format!("thread-{name}"));
        answers.extend([hook(&codex, "PostToolUse", "shared"), hook(&claude, "PostToolUse", name)]);
    }
    for (answer, own) in answers.iter().zip(&jobs) {
        assert_eq!(jobs.iter().filter(|job| context(answer).contains(*job)).collect::<Vec<_>>(), [own]);
    }
}

#[test]
fn stop_asks_once_to_wait_and_then_brings_the_result() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    let mcp = project.mcp();
    let job = start(&mcp);
    let stop = |active: Value| mcp.call("collect", json!({"event": "Stop", "stop_hook_active": active})).json;

    let answer = stop(json!(false));
    assert!(answer["decision"] == "block" && answer["reason"].as_str().unwrap().contains(&job), "{answer:#}");
    assert_eq!([stop(json!(true)), stop(json!("true"))], [json!({}), json!({})]);

    gate.release();
    finish(&project, &job);
    assert!(stop(json!(true))["reason"].as_str().unwrap().contains(r#""status":"ok""#));
    assert_eq!(stop(json!(false)), json!({}));
}

#[test]
fn many_large_results_come_over_several_hooks_each_within_the_bound() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [say(&"\"quoted\\\" ".repeat(3000))]);
    let mcp = project.mcp();
    let ask =
        |_| mcp.call("consult", json!({"task": {"objective": "Explain"}, "wait_seconds": 0})).json["job_id"].clone();
    let mut jobs: Vec<_> = (0..4).map(ask).map(|id| id.as_str().unwrap().to_owned()).collect();
    jobs.iter().for_each(|job| finish(&project, job));

    for _ in 0..2 {
        let answer = mcp.call("collect", json!({"event": "PostToolUse"}));
        assert!(answer.bytes <= 8192, "{}", answer.bytes);
        jobs.retain(|job| !context(&answer.json).contains(job));
    }
    assert_eq!(jobs, [""; 0]);
}

fn host_with_tasks(project: &Project) -> Host {
    let capabilities = json!({"roots": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}});
    Host { capabilities, ..Host::claude(&[project.path()]) }
}

fn start_task(mcp: &Mcp) -> Value {
    let created = mcp.start("execute", json!({"task": {"objective": "Fix add"}})).response()["result"].take();
    assert_eq!((&created["resultType"], &created["status"]), (&json!("task"), &json!("working")), "{created:#}");
    json!({"taskId": created["taskId"]})
}

fn receipt_of_task(mcp: &Mcp, task: &Value) -> Value {
    let get = || mcp.request("tasks/get", task.clone())["result"].take();
    wait_until("the task completes", || get()["status"] == "completed");
    serde_json::from_str(get()["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

#[test]
fn a_task_outlives_its_server_and_no_hook_repeats_it() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    let mcp = world.mcp(host_with_tasks(&project));
    let task = start_task(&mcp);
    assert_eq!(hook(&mcp, "Stop", "a"), json!({}));
    mcp.kill();

    let mcp = world.mcp(host_with_tasks(&project));
    assert_eq!(mcp.request("tasks/get", task.clone())["result"]["status"], "working");
    gate.release();
    let receipt = receipt_of_task(&mcp, &task);
    assert_eq!(receipt["status"], "ok");
    assert_eq!(hook(&mcp, "Stop", "a"), json!({}));
    // A job id alone is no task id, or it would work outside the granted roots.
    assert_eq!(mcp.request("tasks/get", json!({"taskId": receipt["job_id"]}))["error"]["code"], -32602);
}

#[test]
fn cancelling_a_task_keeps_the_work() {
    let world = World::new();
    let (project, gate) = slow_project(&world);
    let mcp = world.mcp(host_with_tasks(&project));
    let task = start_task(&mcp);
    gate.wait_reached();
    mcp.request("tasks/cancel", task.clone());

    let receipt = receipt_of_task(&mcp, &task);
    assert_eq!(receipt["status"], "cancelled");
    assert!(project.read_on_branch(&receipt, "calc.sh").contains("a + b"));
}

#[test]
fn a_task_and_its_result_together_stay_within_the_bound() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh"), shell("seq 5000 > numbers.txt")]);
    let mcp = world.mcp(host_with_tasks(&project));
    let task = start_task(&mcp);

    assert_eq!(receipt_of_task(&mcp, &task)["status"], "ok");
    let bytes = mcp.request("tasks/get", task)["result"].to_string().len();
    assert!((7000..=8192).contains(&bytes), "{bytes}");
}
