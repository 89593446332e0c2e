//! `session_begin`, `session_next` and `session_end`.

use serde_json::{Value, json};

use crate::support::*;

/// The next step. Its card must be valid under its tool's published schema.
fn next(mcp: &Mcp, arguments: &Value) -> Value {
    let step = mcp.call("session_next", arguments.clone()).json;
    if step["card"]["kind"] == "mcp_tool" {
        let tools = mcp.request("tools/list", json!({}))["result"]["tools"].take();
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == step["card"]["tool"]).unwrap();
        jsonschema::validate(&tool["inputSchema"], &step["card"]["args"]).unwrap();
    }
    step
}

fn follow(mcp: &Mcp, step: &Value, wait_seconds: Option<u64>) -> ToolResult {
    let mut arguments = step["card"]["args"].clone();
    if let Some(seconds) = wait_seconds {
        arguments["wait_seconds"] = seconds.into();
    }
    mcp.call(step["card"]["tool"].as_str().unwrap().strip_prefix("grok_agent_").unwrap(), arguments)
}

#[test]
fn on_a_tiny_budget_a_slow_job_still_arrives_even_across_a_restart() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [fixtures::fix("calc.sh"), shell("seq 5000 > numbers.txt"), hold(&gate)]);
    let mcp = project.mcp();
    let begin =
        json!({"goal": "Review add and fix it", "host_budget": "TINY", "expected_artifacts": ["calc.sh", "*.txt"]});
    let session = json!({"session_id": mcp.call("session_begin", begin).json["session_id"]});

    let step = next(&mcp, &json!({}));
    assert_eq!((&step["done"], &step["card"]["tool"]), (&json!(false), &json!("grok_agent_execute")), "{step:#}");
    assert_eq!(step["card"]["args"]["task"]["expected_artifacts"], json!(["calc.sh", "*.txt"]));
    let job = follow(&mcp, &step, Some(0)).json["job_id"].clone();
    gate.wait_reached();
    mcp.kill();

    let mcp = project.mcp();
    for _ in 0..20 {
        let step = next(&mcp, &session);
        assert_eq!((&step["done"], &step["card"]["args"]), (&json!(false), &json!({"job_id": job})));
    }
    let step = next(&mcp, &session);
    gate.release();
    let polled = follow(&mcp, &step, None);
    let step = next(&mcp, &session);
    assert_eq!((&step["done"], &step["card"]), (&json!(true), &json!({"kind": "end"})));
    for result in [polled, mcp.call("session_end", session)] {
        assert!(result.json["status"] == "ok" && result.bytes <= 1536, "{result:#?}");
    }
}

#[test]
fn what_is_missing_becomes_the_card_that_mends_it() {
    let world = World::new();
    let project = world.repository("project", fixtures::MAKE);
    world.log_out();
    let mcp = project.mcp();
    let session = json!({"session_id": mcp.call("session_begin", json!({"goal": "Fix add"})).json["session_id"]});

    let step = next(&mcp, &session);
    assert!(step["card"]["tool"] == "grok_agent_project" && step["why"].as_str().unwrap().starts_with("Ask the user"));
    assert_eq!(follow(&mcp, &step, None).json["enabled"], true);
    assert_eq!(next(&mcp, &session)["card"], json!({"kind": "host_cmd", "cmd": "grok login"}));
    assert_eq!(mcp.call("session_end", session.clone()).refusal(), "JOB_UNKNOWN");

    world.uninstall_grok();
    assert_eq!(next(&project.mcp(), &session)["card"]["cmd"], "npm install -g @xai-official/grok");
}

#[test]
fn each_conversation_has_its_own_latest_session() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [say("It subtracts.")]);
    let mcp = world.mcp(Host::codex(project.path()));
    mcp.call("session_begin", json!({"goal": "Fix add", "intent": "consult"}));

    mcp.change_host(|host| host.meta["threadId"] = "another".into());
    assert_eq!(mcp.call("session_next", json!({})).refusal(), "SESSION_UNKNOWN");

    let mcp = world.mcp(Host::codex(project.path()));
    let step = next(&mcp, &json!({}));
    assert_eq!(step["card"]["tool"], "grok_agent_consult");
    follow(&mcp, &step, None);
    assert_eq!(mcp.call("session_end", json!({})).json["answer"], "It subtracts.");
}

#[test]
fn a_task_that_no_card_could_carry_is_refused_at_the_start() {
    let world = World::new();
    let mcp = world.project(fixtures::MAKE).mcp();
    for begin in [json!({"goal": "x".repeat(9000)}), json!({"goal": "Fix", "tset_commands": []}), json!({"goal": " "})]
    {
        assert_eq!(mcp.call("session_begin", begin).refusal(), "TASK_INVALID");
    }
}

#[test]
fn a_task_that_a_card_would_redact_is_refused() {
    let world = World::new();
    let mcp = world.project(fixtures::MAKE).mcp();

    let begun = mcp.call("session_begin", json!({"goal": "Use postgres://app:hunter2@db/app in the tests"}));

    assert_eq!(begun.refusal(), "TASK_INVALID");
    assert!(begun.json["error"]["hint"].as_str().unwrap().contains("grok_agent_execute"), "{:#}", begun.json);
    assert!(!mcp.call("session_begin", json!({"goal": "Print [REDACTED]\r\nfor secrets"})).is_error);
}
