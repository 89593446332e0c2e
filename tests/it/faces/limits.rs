//! Input past a stated limit is refused, nothing is spent on it, and the server lives on.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::*;

const TEXT_BYTES: usize = 256 << 10;
const MEMORY_BYTES: usize = 64 << 20;
/// More than a bridge under the cap could hold.
const FLOOD_BYTES: usize = 2 * MEMORY_BYTES;

/// Installs a bridge whose heap is capped, as Linux enforces. No worker could start under the cap.
fn cap_memory(world: &World) {
    let script = format!("ulimit -d {}\nexec '{}' \"$@\"", MEMORY_BYTES >> 10, env!("CARGO_BIN_EXE_grok-delegate"));
    fs::create_dir_all(world.installed().parent().unwrap()).unwrap();
    fs::rename(world.program("capped", &script), world.installed()).unwrap();
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!({}), |inner, _| json!({"items": inner}))
}

#[test]
fn a_message_that_is_too_long_or_too_deep_is_answered_under_its_id() {
    let world = World::new();
    cap_memory(&world);
    let mcp = world.project(fixtures::MAKE).mcp();
    let answer = |task: Value| mcp.start("consult", json!({"task": task})).response()["error"].take();

    let long = answer(json!({"objective": "x".repeat(4 << 20)}));
    assert!(long["message"].as_str().unwrap().contains("4194304 bytes"), "{long}");
    let deep = answer(json!({"objective": "x", "schema": nested(128)}));
    assert!(deep["message"].as_str().unwrap().contains("recursion limit"), "{deep}");
    mcp.send_raw(br#"{"jsonrpc": "2.0", "id": "flood", "method": ""#);
    mcp.send_raw(&vec![b'x'; FLOOD_BYTES]);
    mcp.send_raw(b"\"}\n");

    assert_eq!(mcp.call("poll", json!({})).json["jobs"], json!([]));
    assert!(mcp.notifications().iter().any(|message| message["id"] == "flood" && message["error"] == long));
}

#[test]
fn a_field_past_its_limit_is_refused_by_name() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    cap_memory(&world);
    let (mcp, long) = (project.mcp(), "x".repeat(TEXT_BYTES + 1));
    let mut cases = vec![
        ("execute", "objective", json!(long)),
        ("execute", "rules", json!(long)),
        ("consult", "schema", json!({"description": long})),
        ("execute", "correlation_id", json!("x".repeat(4097))),
    ];
    for list in ["expected_artifacts", "allowed_paths", "test_commands", "tools", "deny_tools"] {
        cases.extend([("execute", list, json!(vec!["x"; 1001])), ("execute", list, json!(["x".repeat(4097)]))]);
    }

    for (tool, field, value) in cases {
        let mut task = json!({"objective": "x"});
        task[field] = value;
        let result = mcp.call(tool, json!({"task": task}));
        assert_eq!(result.refusal(), "TASK_INVALID", "{field}");
        assert!(result.json.to_string().contains(&format!("`{field}` is past the limit")), "{:#}", result.json);
    }
    assert_eq!(mcp.call("poll", json!({"job_ids": vec!["k3f9c2ad"; 257]})).refusal(), "TASK_INVALID");
    project.bridge(&["run", "-"]).stdin(long).output().exits(2);
    project.bridge(&["run", "-"]).stdin(vec![b'x'; FLOOD_BYTES]).output().exits(2);
    assert!(world.model().requests().is_empty());
}

#[test]
fn input_at_the_limit_is_taken_whole() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [hold(&gate), fixtures::fix("calc.sh")]);
    let (mcp, objective) = (project.mcp(), "x".repeat(TEXT_BYTES));
    let task = json!({"objective": objective, "allowed_paths": vec!["calc.sh"; 1000]});
    let job = mcp.call("execute", json!({"task": task, "wait_seconds": 0})).json["job_id"].take();
    gate.wait_reached();

    assert_eq!(mcp.call("steer", json!({"job_id": job, "message": format!("{objective}x")})).refusal(), "TASK_INVALID");
    gate.release();

    assert_eq!(mcp.call("poll", json!({"job_id": job, "wait_seconds": 1e300})).json["status"], "ok");
    assert!(world.model().last_request().mentions(&objective));
}

#[test]
fn a_settings_file_past_its_limit_is_refused() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    cap_memory(&world);
    let padding = "\n".repeat(1 << 20);
    let files = [
        ("project/.grok-mcp.json", "{}", "PROJECT_CONFIG_INVALID"),
        ("home/.config/grok-delegate/config.toml", "economy = true", "SETTINGS_INVALID"),
    ];

    for (path, text, code) in files {
        let path = world.write(path, format!("{text}{padding}"));
        assert_eq!(project.run(json!({"objective": "x"}))["error"]["code"], code);
        File::options().write(true).open(path).unwrap().set_len(FLOOD_BYTES as u64).unwrap();
        let error = project.run(json!({"objective": "x"}))["error"].take();
        assert!(error["code"] == code && error["message"].as_str().unwrap().contains("the limit"), "{error}");
    }
}

#[test]
fn a_full_queue_refuses_a_job_until_one_has_died() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [hold(&gate)]);
    let first = project.json(&["run", "--detach", "Fix add"])["job_id"].as_str().unwrap().to_owned();
    // Copies of it, with their locks held here, stand in for 255 more supervisors.
    let store = rusqlite::Connection::open(world.state().join("jobs.sqlite")).unwrap();
    let paths = ["last.lock", "others.lock"].map(|name| world.write(name, ""));
    let locks = paths.each_ref().map(|path| File::open(path).unwrap());
    locks.iter().for_each(|lock| lock.lock().unwrap());
    for number in 1..256 {
        let id = format!("{number:08}");
        let folder = world.folder(world.state().join("jobs").join(&id));
        fs::hard_link(&paths[usize::from(number < 255)], folder.path().join("lock")).unwrap();
        let row = "INSERT INTO jobs (id, root, kind, status, title, thread, created, active, takes_messages)
                   SELECT ?1, root, kind, 'queued', title, ?1, created, active, 0 FROM jobs WHERE id = ?2";
        let spec = "INSERT INTO documents SELECT ?1, name, replace(json, ?2, ?1) FROM documents
                    WHERE job = ?2 AND name = 'spec'";
        for sql in [row, spec] {
            store.execute(sql, [&id, &first]).unwrap();
        }
    }
    let ask = || project.json(&["ask", "--detach", "Why?"]);

    cap_memory(&world);
    assert_eq!(ask()["error"]["code"], "QUEUE_FULL");
    fs::remove_file(world.installed()).unwrap();
    locks[0].unlock().unwrap();
    assert!(ask()["job_id"].is_string());
}
