//! Messages and cancellation from another process than the one that started the job.

use serde_json::{Value, json};

use crate::support::*;

/// Starts a job from a server of its own, which then goes away, and gives the job's id.
fn start(project: &Project, tool: &str, task: Value) -> Value {
    project.mcp().call(tool, json!({"task": task, "wait_seconds": 0})).json["job_id"].clone()
}

fn steer(mcp: &Mcp, job: &Value, message: &str, mode: &str) -> ToolResult {
    mcp.call("steer", json!({"job_id": job, "message": message, "mode": mode}))
}

fn outcome(mcp: &Mcp, job: &Value) -> Value {
    mcp.call("poll", json!({"job_id": job})).json
}

/// A command that says when it has started, and runs until the test lets it go.
fn waiting_command(world: &World) -> String {
    format!("cd '{}/tmp' && touch started && until [ -e go ]; do sleep 0.02; done", world.root().display())
}

fn wait_until_started(world: &World) {
    wait_until("the command runs", || world.root().join("tmp/started").exists());
}

#[test]
fn steering_turns_a_running_job() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let gate = Gate::new();
    world.model().script("First idea", [hold(&gate), read("calc.sh"), say("Nothing to do.")]);
    world.model().script("Mend the sign", [fixtures::fix("calc.sh"), say("Mended.")]);
    let job = start(&project, "execute", json!({"objective": "First idea"}));
    gate.wait_reached();

    let mcp = project.mcp();
    assert!(!steer(&mcp, &job, "Mend the sign", "steer").is_error);
    let events = || mcp.call("poll", json!({"job_id": job, "part": "events"})).text;
    wait_until("Grok has the message", || events().contains("steered: Mend the sign"));
    gate.release();

    let receipt = outcome(&mcp, &job);
    assert_eq!((&receipt["status"], &receipt["warnings"]), (&json!("ok"), &Value::Null), "{receipt:#}");
    assert!(world.model().last_request().mentions("while you were working"));
}

#[test]
fn a_follow_up_waits_for_the_turn_and_both_answers_are_kept() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let gate = Gate::new();
    world.model().script("First question", [hold(&gate), read("calc.sh"), say("First answer.")]);
    world.model().script("second question", [read("Makefile"), say("Second answer.")]);
    let job = start(&project, "consult", json!({"objective": "First question"}));
    gate.wait_reached();

    let mcp = project.mcp();
    assert!(!steer(&mcp, &job, "/context is my second question", "follow_up").is_error);
    gate.release();

    assert_eq!(outcome(&mcp, &job)["answer"], "First answer.\n\nSecond answer.");
}

#[test]
fn messages_that_race_the_end_of_the_turn_are_delivered_or_refused() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let mcp = project.mcp();
    for round in 0..12 {
        let (gate, cue, message) = (Gate::new(), format!("Question {round}."), format!("Message {round}."));
        world.model().script(&cue, [hold(&gate), say("Answered.")]);
        let job = start(&project, "consult", json!({"objective": cue}));
        gate.wait_reached();

        gate.release();
        // This spreads the messages over the turn's last moments; any timing must pass.
        std::thread::sleep(std::time::Duration::from_millis(round * 2));
        let sent = steer(&mcp, &job, &message, if round % 3 == 2 { "follow_up" } else { "steer" });

        let receipt = outcome(&mcp, &job);
        assert_eq!(receipt["answer"], if sent.is_error { "Answered." } else { "Answered.\n\nDone." }, "{receipt:#}");
        assert_eq!(world.model().last_request().mentions(&message), !sent.is_error, "{:#}", sent.json);
    }
}

#[test]
fn a_message_for_a_queued_job_goes_out_with_its_prompt() {
    let world = World::new();
    world.settings("concurrency = 1");
    let project = world.project(fixtures::MAKE);
    let gate = Gate::new();
    world.model().script("Ahead", [hold(&gate)]);
    start(&project, "execute", json!({"objective": "Ahead"}));
    gate.wait_reached();
    let job = start(&project, "execute", json!({"objective": "Behind"}));

    let mcp = project.mcp();
    assert!(!steer(&mcp, &job, "One more thing", "steer").is_error);
    gate.release();

    outcome(&mcp, &job);
    let prompt = world.model().last_request().prompt();
    assert!(prompt.contains("Behind") && prompt.contains("One more thing"), "{prompt}");
}

#[test]
fn a_message_is_refused_during_the_tests_and_after_the_end() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh")]);
    let job = start(&project, "execute", json!({"objective": "Fix", "test_commands": [waiting_command(&world)]}));
    wait_until_started(&world);

    let mcp = project.mcp();
    assert_eq!(steer(&mcp, &job, "Too late", "follow_up").refusal(), "STEER_REFUSED");
    world.write("tmp/go", "");
    outcome(&mcp, &job);
    assert_eq!(steer(&mcp, &job, "Too late", "steer").refusal(), "STEER_REFUSED");
}

#[test]
fn cancel_keeps_the_work_and_the_bill_and_names_messages_that_never_arrived() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh"), shell(&waiting_command(&world))]);
    let job = start(&project, "execute", json!({"objective": "Fix"}));
    wait_until_started(&world);
    let mcp = project.mcp();
    let running = mcp.call("poll", json!({"job_id": job, "wait_seconds": 0})).json;
    assert!(running.to_string().contains("touch started"), "{running:#}");
    steer(&mcp, &job, "Into the turn", "steer");
    steer(&mcp, &job, "After the turn", "follow_up");

    let receipt = mcp.call("cancel", json!({"job_id": job})).json;

    assert_eq!(receipt["status"], "cancelled", "{receipt:#}");
    assert!(project.read_on_branch(&receipt, "calc.sh").contains("a + b"));
    assert_eq!(receipt["usage"]["cost_usd"], 2.0 * Model::USD_PER_CALL);
    assert_eq!(codes(&receipt["warnings"]), ["MESSAGE_UNDELIVERED"; 2]);
    mcp.close();
    world.assert_no_process_is_left();
}

#[test]
fn cancel_ends_subagents_and_background_commands() {
    let world = World::new();
    world.settings("subagents = true");
    let project = world.project(fixtures::MAKE);
    let background = json!({"command": "setsid sleep 601 & sleep 602", "description": "Wait", "background": true});
    let helper = json!({"prompt": "Helper's part", "description": "Help"});
    world.model().script("Whole job", [tool("run_terminal_command", background), tool("spawn_subagent", helper)]);
    world.model().script("Helper's part", [shell(&waiting_command(&world))]);
    let job = start(&project, "execute", json!({"objective": "Whole job"}));
    wait_until_started(&world);
    wait_until("the stray runs", || world.processes().iter().any(|(_, line)| line.starts_with("sleep 601")));

    project.bridge(&["cancel", job.as_str().unwrap()]).output();

    assert_eq!(project.json(&["show", job.as_str().unwrap(), "--wait"])["status"], "cancelled");
    world.assert_no_process_is_left();
}
