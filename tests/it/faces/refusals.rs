//! Each thing that can be missing gets its own answer, nothing is spent on it, and the server lives on.

use serde_json::{Value, json};

use crate::support::fixtures::{MAKE, fix};
use crate::support::{Host, Mcp, Project, World, codes};

fn task() -> Value {
    json!({"objective": "Fix add"})
}

/// Checks the code and a word of the text, and that the server still answers.
#[track_caller]
fn assert_refused(mcp: &Mcp, task: Value, code: &str, word: &str) {
    let result = mcp.execute(task);
    assert_eq!(result.refusal(), code, "{:#}", result.json);
    assert!(result.json.to_string().contains(word) && result.json["error"]["hint"] != "", "{:#}", result.json);
    assert_alive(mcp);
}

#[track_caller]
fn assert_refused_by_both(project: &Project, task: Value, code: &str, word: &str) {
    assert_refused(&project.mcp(), task.clone(), code, word);
    let error = project.bridge(&["run", "--task", &task.to_string()]).output().exits(2);
    assert!(error.stdout.is_empty() && error.stderr.contains(code) && error.stderr.contains(word), "{error}");
    assert_eq!(project.run(task)["error"]["code"], code);
    assert!(project.branches().is_empty());
}

#[track_caller]
fn assert_alive(mcp: &Mcp) {
    assert!(mcp.request("tools/list", json!({}))["result"]["tools"].is_array());
}

#[test]
fn each_host_reaches_its_root_with_no_configuration() {
    let world = World::new();
    let project = world.project_named("my pröject #1", MAKE);
    world.model().script("", [fix("calc.sh")]);

    for host in [Host::claude(&[project.path()]), Host::cursor(&[project.path()]), Host::codex(project.path())] {
        let name = host.name;
        let result = world.mcp(host).execute(task());
        assert_eq!(result.json["status"], "ok", "{name}: {result:?}");
    }
}

#[test]
fn having_no_root_says_which_cause_it_is() {
    let world = World::new();
    let project = world.project(MAKE);
    let message = |host| {
        let mcp = world.mcp(host);
        assert_refused(&mcp, task(), "NO_ROOTS", "allowed_roots");
        mcp.execute(task()).json["error"]["message"].take()
    };

    let (unable, empty) = (message(Host::rootless()), message(Host::claude(&[])));
    world.settings("mcp_roots = false");
    let turned_off = message(Host::claude(&[project.path()]));

    assert!(unable != empty && empty != turned_off && turned_off != unable, "{unable} {empty} {turned_off}");
}

#[test]
#[cfg(unix)]
fn a_child_a_sibling_and_a_link_out_of_a_root_are_not_granted() {
    let world = World::new();
    let project = world.project(MAKE);
    let (child, sibling) = (world.project_named("project/child", MAKE), world.project_named("project2", MAKE));
    let link = project.path().join("link");
    std::os::unix::fs::symlink(sibling.path(), &link).unwrap();
    let mcp = project.mcp();

    for root in [child.path(), sibling.path(), &link, &project.path().join("../project2")] {
        assert_refused(&mcp, json!({"objective": "Fix add", "project_root": root}), "ROOT_NOT_GRANTED", "project");
        assert_eq!(mcp.call("project", json!({"project_root": root, "preset": "max"})).refusal(), "ROOT_NOT_GRANTED");
    }
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_project_must_opt_in() {
    let world = World::new();
    let project = world.repository("project", MAKE);

    assert_refused_by_both(&project, task(), "PROJECT_NOT_ENABLED", "standard");
    project.bridge(&["init", "--preset", "off"]).output().success();
    assert_refused_by_both(&project, task(), "PROJECT_NOT_ENABLED", "off");

    project.mcp().call("project", json!({"preset": "cheap"}));
    assert_eq!(project.run(task())["status"], "no_changes");
}

#[test]
fn a_malformed_project_file_is_named_with_its_line() {
    let world = World::new();
    let project = world.project(MAKE);

    for text in ["{\n\"preset\": \"max\",,\n}", "{\n\"presett\": \"max\"}"] {
        project.write(".grok-mcp.json", text);
        assert_refused_by_both(&project, task(), "PROJECT_CONFIG_INVALID", "line 2 column");
        project.bridge(&["init", "--preset", "cheap"]).output().exits(2);
        assert_eq!(project.read(".grok-mcp.json"), text);
    }
}

#[test]
fn a_bad_task_is_refused_by_its_field() {
    let world = World::new();
    let project = world.project(&[("README", "No tests here.\n")]);

    assert_refused_by_both(&project, task(), "NO_TEST_COMMAND", "test_commands");
    assert_refused_by_both(&project, json!({}), "TASK_INVALID", "objective");
    assert_refused_by_both(&project, json!({"objective": "x", "max_turn": 1}), "TASK_INVALID", "max_turn");
    let effort = json!({"objective": "x", "reasoning_effort": "lots"});
    assert_refused_by_both(&project, effort, "REASONING_EFFORT_INVALID", "xhigh");
    assert!(world.model().requests().is_empty());
}

#[test]
fn without_grok_the_hint_says_how_to_get_it() {
    let world = World::new();
    world.uninstall_grok();

    assert_refused_by_both(&world.project(MAKE), task(), "GROK_NOT_FOUND", "nstall");
}

#[test]
fn without_a_login_the_job_fails_and_says_how_to_log_in() {
    let world = World::new();
    world.log_out();
    let project = world.project(MAKE);
    let mcp = project.mcp();

    for receipt in [mcp.execute(task()).json, project.bridge(&["run", "--json", "Fix add"]).output().exits(1).json()] {
        assert_eq!((&receipt["status"], codes(&receipt["reasons"])), (&json!("failed"), vec!["NOT_LOGGED_IN"]));
        assert!(receipt.to_string().contains("grok login"), "{receipt:#}");
    }
    assert_alive(&mcp);
    world.assert_no_process_is_left();
}

#[test]
fn garbage_on_stdin_is_answered_and_the_server_lives_on() {
    let world = World::new();
    let nested = "[".repeat(100_000);

    for host in [Host::claude(&[]), Host::cursor(&[])] {
        let mcp = world.mcp(host);
        for garbage in [b"not json".as_slice(), b"\xff\xfe\0", b"", b"{\"jsonrpc\":", b"[]", b"42", nested.as_bytes()] {
            mcp.send_raw(&[garbage, b"\n"].concat());
            assert_alive(&mcp);
        }
        assert!(mcp.notifications().iter().any(|message| message["error"]["code"] == -32700));
        assert_eq!(mcp.request("no/such", json!({}))["error"]["code"], -32601);
        assert_eq!(mcp.close(), Some(0));
    }
}
