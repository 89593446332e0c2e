//! A model or a worker that misbehaves. Only what the real Grok cannot be made to do is played by a script.

use serde_json::{Value, json};

use crate::support::*;

/// Bash that answers the handshake as Grok does, up to the prompt. `answer RESULT` replies to the request in `$line`.
const HANDSHAKE: &str = r#"
answer() { [[ $line =~ \"id\":(\"[^\"]*\"|[0-9]+) ]]; echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},\"result\":$1}"; }
chunk() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"'$1'","content":{"text":"'$2'"}}}}'; }
read -r line; answer '{"protocolVersion":1}'
read -r line; [[ $line =~ grok-delegate-[0-9a-f]{8}\" ]]; profile=${profile:-\"${BASH_REMATCH[0]}}
answer '{"sessionId":"s","models":{"currentModelId":"m","availableModels":[{"modelId":"m"}]},"configOptions":[{"id":"model","currentValue":"m"}]}'
read -r line; answer '{"result":{"agentName":'$profile'}}'
read -r line
"#;

/// Consults a worker that is this script.
fn consult_script(script: &str, seconds: u64) -> Value {
    let world = World::new();
    world.program("grok", script);
    let mcp = world.project(fixtures::MAKE).mcp();
    let receipt = mcp.call("consult", json!({"task": {"objective": "Look", "timeout_seconds": seconds}})).json;
    mcp.close();
    world.assert_no_process_is_left();
    receipt
}

#[track_caller]
fn assert_reason(receipt: &Value, code: &str, words: &str) {
    let mut reasons = receipt["reasons"].as_array().into_iter().flatten();
    let fits = |reason: &Value| reason["code"] == code && reason["detail"].as_str().unwrap().contains(words);
    assert!(reasons.any(fits), "no {code} with {words:?} in {receipt:#}");
}

#[test]
fn a_worker_that_hangs_before_the_handshake_is_ended() {
    let receipt = consult_script("trap '' TERM; sleep 600", 1);
    assert_reason(&receipt, "TIMED_OUT", "had not answered the handshake");
}

#[test]
fn a_worker_that_dies_is_quoted() {
    let receipt =
        consult_script(r"yes noise | head -c 6000000 >&2; printf '\e[31mno such flag\e[0m\n' >&2; exit 7", 600);
    assert_reason(&receipt, "WORKER_ERROR", "noise no such flag");
    assert_reason(&receipt, "WORKER_ERROR", "7)");
}

#[test]
fn broken_and_endless_frames_end_the_job() {
    for (script, words) in [
        ("yes '{\"jsonrpc\":'", "not JSON"),
        ("cat /dev/urandom", "not JSON"),
        ("cat /dev/zero", "limit of 16 MiB"),
        ("yes \"$(chunk agent_message_chunk $(printf %060000d 0))\"", "said more than the limit"),
    ] {
        assert_reason(&consult_script(&format!("{HANDSHAKE}{script}"), 600), "WORKER_ERROR", words);
    }
}

#[test]
fn a_flood_does_not_hold_off_the_deadline() {
    for frame in ["$(chunk agent_thought_chunk x)", r#"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"x\"}"#] {
        assert_reason(&consult_script(&format!("{HANDSHAKE}yes \"{frame}\""), 1), "TIMED_OUT", "after 1 s");
    }
}

#[test]
fn an_unknown_request_is_answered_and_a_stray_line_is_passed_over() {
    let script = r#"
        echo 'a stray line'; echo '{"jsonrpc":"2.0","id":9,"method":"_x.ai/new_thing","params":{"sessionId":"s"}}'
        read -r reply; [[ $reply == *-32601* ]] && chunk agent_message_chunk answered
        answer '{"stopReason":"end_turn"}'"#;
    let receipt = consult_script(&format!("{HANDSHAKE}{script}"), 600);
    assert_eq!((&receipt["status"], &receipt["answer"]), (&json!("ok"), &json!("answered")), "{receipt:#}");
}

#[test]
fn a_grok_that_drops_the_profile_gets_no_prompt() {
    let receipt = consult_script(&format!("profile='\"default\"'{HANDSHAKE}echo prompted >&2"), 600);
    assert_reason(&receipt, "WORKER_ERROR", "did not apply the job's turn limit");
}

#[test]
fn without_a_login_the_job_says_how_to_get_one() {
    for transport in ["acp", "print"] {
        let world = World::new();
        world.settings(&format!("transport = {transport:?}"));
        world.log_out();
        let receipt = world.project(fixtures::MAKE).run(json!({"objective": "Fix"}));
        assert_eq!(receipt["status"], "failed");
        assert_reason(&receipt, "NOT_LOGGED_IN", "grok login");
    }
}

#[test]
fn a_model_that_keeps_failing_ends_the_job_with_its_work_and_its_bill() {
    for (status, code) in [(401, "NOT_LOGGED_IN"), (500, "WORKER_ERROR")] {
        let world = World::new();
        world.set_env("GROK_MAX_RETRIES", "2");
        let project = world.project(fixtures::MAKE);
        world.model().script("", [fixtures::fix("calc.sh"), fail(status)]);

        let receipt = project.run(json!({"objective": "Fix"}));

        assert_reason(&receipt, code, &status.to_string());
        assert_ne!(receipt["status"], "ok");
        assert!(project.read_on_branch(&receipt, "calc.sh").contains("a + b"));
        assert_eq!(receipt["usage"]["cost_usd"], Model::USD_PER_CALL);
        assert!(world.model().requests().len() <= 3, "the retries started over");
    }
}

#[test]
fn a_retry_is_given_as_the_reason_for_silence_and_can_succeed() {
    let world = World::new();
    let mcp = world.project(fixtures::MAKE).mcp();
    let gate = Gate::new();
    world.model().script("", [fail_once(500), hold(&gate), say("Recovered.")]);
    let job = mcp.call("consult", json!({"task": {"objective": "Look"}, "wait_seconds": 0})).json;
    let poll = |seconds| mcp.call("poll", json!({"job_id": job["job_id"], "wait_seconds": seconds})).json;

    gate.wait_reached();
    let running = poll(0);
    gate.release();

    assert!(running.to_string().contains("retrying the model call: API error (status 500"), "{running:#}");
    assert_eq!(poll(180)["answer"], "Recovered.");
}

#[cfg(unix)]
#[test]
fn a_killed_worker_leaves_its_work_and_can_be_resumed() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let gate = Gate::new();
    world.model().script("First job", [fixtures::fix("calc.sh"), shell("setsid sleep 600 >&- 2>&- &"), hold(&gate)]);
    world.model().script("Second job", [say("It was done.")]);
    let running = project.bridge(&["--json", "run", "First job"]).spawn();
    gate.wait_reached();

    let (worker, _) = world.processes().into_iter().find(|(_, line)| line.contains("--no-leader")).unwrap();
    world.signal(worker, "KILL");

    let receipt = running.wait().json();
    assert_eq!(receipt["status"], "blocked");
    assert_reason(&receipt, "WORKER_ERROR", "SIGKILL");
    assert_eq!(receipt["usage"]["tokens"], 2 * Model::TOKENS_PER_CALL);
    world.assert_no_process_is_left();
    assert_eq!(project.run(json!({"objective": "Second job", "resume": receipt["job_id"]}))["status"], "ok");
    assert!(world.model().last_request().mentions("First job"));
}
