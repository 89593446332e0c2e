//! What a task and the settings ask of Grok, checked against what the model really received.

use serde_json::{Value, json};

use crate::support::*;

const TRANSPORTS: [&str; 2] = ["acp", "print"];

fn world_with(settings: &str) -> (World, Project) {
    let world = World::new();
    world.settings(settings);
    let project = world.project(fixtures::MAKE);
    (world, project)
}

fn world_over(transport: &str) -> (World, Project) {
    world_with(&format!("transport = {transport:?}"))
}

#[test]
fn usage_is_what_was_applied_and_spent_over_all_rounds() {
    for (world, project) in TRANSPORTS.map(world_over) {
        let steps = [fixtures::wrong_fix("calc.sh"), say("Done."), edit("calc.sh", "a * b", "a + b"), say("Repaired.")];
        world.model().script("", steps);

        let task =
            json!({"objective": "Fix", "model": "Scripted-Small", "reasoning_effort": "LOW", "rules": "Be terse"});
        let mut receipt = project.run(task);

        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        receipt["usage"].as_object_mut().unwrap().remove("seconds");
        let usage = json!({"model": "scripted-small", "effort": "low", "turns": 4, "tool_calls": 2, "tokens": 440, "cost_usd": 0.004});
        assert_eq!(receipt["usage"], usage);
        for request in world.model().requests() {
            assert_eq!(
                (&request.body["model"], &request.body["reasoning_effort"]),
                (&usage["model"], &usage["effort"])
            );
            assert!(request.mentions("Be terse"));
        }
    }
}

#[test]
fn a_cost_that_is_not_reported_is_absent() {
    for (world, project) in TRANSPORTS.map(world_over) {
        world.model().hide_cost();
        let usage = project.json(&["ask", "Anything"])["usage"].clone();
        assert_eq!((&usage["tokens"], usage.get("cost_usd")), (&json!(Model::TOKENS_PER_CALL), None));
    }
}

#[test]
fn a_model_or_effort_that_grok_lacks_fails_before_any_spend() {
    for (world, project) in TRANSPORTS.map(world_over) {
        world.model().offer(&[("scripted", &["low", "high"]), ("plain", &[])]);
        for (model, effort, offered) in
            [("scriptd", "low", "scripted, plain"), ("scripted", "xhigh", "low, high"), ("plain", "low", "no choice")]
        {
            let receipt = project.run(json!({"objective": "Fix", "model": model, "reasoning_effort": effort}));

            assert_eq!(receipt["status"], "failed");
            assert_eq!(codes(&receipt["reasons"]), ["MODEL_UNKNOWN"]);
            assert!(receipt["reasons"][0]["detail"].as_str().unwrap().contains(offered), "{receipt:#}");
        }
        assert!(world.model().requests().is_empty());
    }
}

#[test]
fn a_presets_effort_falls_to_the_nearest() {
    let (world, project) = world_with("");
    world.model().offer(&[("scripted", &["low", "medium"])]);
    project.configure(json!({"preset": "max"}));

    let receipt = project.json(&["ask", "Anything"]);

    assert_eq!(codes(&receipt["warnings"]), ["EFFORT_ADJUSTED"], "{receipt:#}");
    assert_eq!(receipt["usage"]["effort"], "medium");
    assert_eq!(world.model().last_request().body["reasoning_effort"], "medium");
}

#[test]
fn the_turn_limit_holds() {
    for (world, project) in TRANSPORTS.map(world_over) {
        world.model().script("", std::iter::repeat_n(read("calc.sh"), 9));

        let receipt = project.run(json!({"objective": "Fix", "max_turns": 2}));

        assert_eq!(codes(&receipt["reasons"]), ["TURNS_EXHAUSTED"], "{receipt:#}");
        assert_eq!(world.model().requests().len(), 2);
    }
}

#[test]
fn the_model_is_offered_exactly_the_tools_that_the_task_leaves() {
    for (world, project) in TRANSPORTS.map(world_over) {
        for (mut task, offered) in [
            (
                json!({}),
                "grep list_dir read_file run_terminal_command search_replace search_tool todo_write use_tool write",
            ),
            (
                json!({"tools": ["Read", "run_terminal_command", "web_search"]}),
                "read_file run_terminal_command web_search",
            ),
            (json!({"tools": ["bash", "grep"], "deny_tools": ["run_terminal_command"]}), "grep"),
            (json!({"tools": []}), ""),
        ] {
            task["objective"] = json!("Look");
            assert_eq!(project.run(task)["status"], "no_changes");
            let request = world.model().last_request();
            let mut tools = request.tools();
            tools.sort_unstable();
            assert_eq!(tools.join(" "), offered);
        }
    }
}

#[test]
fn an_unknown_tool_is_refused() {
    let (world, project) = world_with("");
    for field in ["tools", "deny_tools"] {
        let refusal = project.run(json!({"objective": "Look", field: ["read_file", "shel"]}));
        assert_eq!(refusal["error"]["code"], "TASK_INVALID", "{refusal:#}");
    }
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_subagent_that_outlasts_its_parents_answer_is_waited_for_and_paid_for() {
    let (world, project) = world_with("subagents = true");
    let gate = Gate::new();
    let helper = json!({"prompt": "Helper's part", "description": "Help"});
    world.model().script("Whole job", [tool("spawn_subagent", helper), say("Delegated."), say("The helper is done.")]);
    world.model().script("Helper's part", [hold(&gate), fixtures::fix("calc.sh"), say("Fixed.")]);
    let mcp = project.mcp();
    let job = mcp.call("execute", json!({"task": {"objective": "Whole job"}, "wait_seconds": 0})).json;
    let poll = |seconds| mcp.call("poll", json!({"job_id": job["job_id"], "wait_seconds": seconds})).json;
    wait_until("only the subagent runs", || poll(0).to_string().contains("waiting for subagents"));
    gate.release();

    let receipt = poll(180);

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert_eq!(receipt["agent_reported"], "Delegated.\n\nThe helper is done.");
    assert_eq!(receipt["usage"]["tokens"], world.model().requests().len() as u64 * Model::TOKENS_PER_CALL);
    assert_eq!(receipt["usage"]["cost_usd"], 0.005);
}

#[test]
fn a_call_that_needs_approval_is_named_and_the_turn_goes_on() {
    for transport in TRANSPORTS {
        let (world, project) = world_with(&format!("approval_mode = \"ask\"\ntransport = {transport:?}"));
        world.model().script("", [shell("python3 -c 'open(\"ran\", \"w\")'"), say("I could not.")]);

        let receipt = project.run(json!({"objective": "Run it"}));

        assert_eq!(receipt["status"], "no_changes", "{receipt:#}");
        assert_eq!(receipt["agent_reported"], "I could not.");
        assert_eq!(codes(&receipt["warnings"]), ["TOOL_REFUSED"]);
        assert!(receipt["warnings"][0]["detail"].as_str().unwrap().contains("python3 -c"));
    }
}

#[test]
fn a_model_that_only_tries_refused_calls_runs_out_of_turns() {
    let (world, project) = world_with("approval_mode = \"ask\"");
    world.model().script("", std::iter::repeat_n(write("new.txt", "x"), 9));

    let receipt = project.run(json!({"objective": "Write", "max_turns": 3}));

    assert_eq!(codes(&receipt["reasons"]), ["TURNS_EXHAUSTED"], "{receipt:#}");
    assert_eq!(world.model().requests().len(), 3);
}

#[test]
fn groks_own_deny_rules_hold_and_are_named() {
    let (world, project) = world_with("");
    world.write("home/.grok/config.toml", "[permission]\ndeny = [\"Bash(touch*)\"]\n");
    world.model().script("", [shell("touch ran")]);

    let receipt = project.run(json!({"objective": "Run it"}));

    assert_eq!(receipt["status"], "no_changes", "{receipt:#}");
    assert_eq!(codes(&receipt["warnings"]), ["TOOL_REFUSED"]);
}

#[test]
fn wrap_starts_grok_and_no_prompt_travels_in_its_arguments() {
    for transport in TRANSPORTS {
        let (world, project) = world_with(&format!("wrap = \"wrapper 'two words'\"\ntransport = {transport:?}"));
        world.program("wrapper", r#"echo "$*" >> ~/../tmp/calls; echo A banner; shift; "$@""#);
        world.model().script("", [fixtures::fix("calc.sh")]);

        let receipt = project.run(json!({"objective": "--model=private words", "rules": "private rules"}));

        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        let calls = std::fs::read_to_string(world.root().join("tmp/calls")).unwrap();
        assert!(calls.starts_with("two words ") && !calls.contains("private"), "{calls}");
        assert_eq!(calls.contains("--prompt-file"), transport == "print");
        world.assert_no_process_is_left();
    }
}

#[test]
fn print_mode_refuses_steering_and_still_checks_a_schema() {
    let (world, project) = world_over("print");
    let gate = Gate::new();
    world.model().script("", [hold(&gate), say("Two."), say("[2]")]);
    let mcp = project.mcp();
    let task = json!({"objective": "How many?", "schema": {"type": "array"}});
    let job = mcp.call("consult", json!({"task": task, "wait_seconds": 0})).json["job_id"].clone();
    gate.wait_reached();

    assert_eq!(mcp.call("steer", json!({"job_id": job, "message": "Hurry"})).refusal(), "STEER_REFUSED");
    gate.release();

    assert_eq!(mcp.call("poll", json!({"job_id": job})).json["structured"], json!([2]));
}

#[test]
fn models_and_the_login_are_read_without_spending() {
    let (world, project) = world_with("");

    let listed = project.json(&["models"]);
    world.log_out();
    let status = project.mcp().call("status", json!({})).json;

    let small: Option<&Value> =
        listed["models"].as_array().unwrap().iter().find(|model| model["id"] == "scripted-small");
    assert_eq!(small.unwrap()["efforts"], json!(["low", "high"]));
    assert_eq!(status["grok"]["logged_in"], false, "{status:#}");
    assert!(world.model().requests().is_empty());
}
