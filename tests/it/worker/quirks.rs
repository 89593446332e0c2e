//! Settings, models and limits under which the real Grok acts in ways that one would not expect.

use serde_json::json;

use crate::support::*;

const TRANSPORTS: [&str; 2] = ["acp", "print"];
const SPENT: &str = "subscription:free-usage-exhausted";

fn world_with(transport: &str) -> (World, Project) {
    let world = World::new();
    world.settings(&format!("transport = {transport:?}"));
    let project = world.project(fixtures::MAKE);
    (world, project)
}

#[test]
fn a_turn_that_grok_ends_for_repeated_calls_is_judged_by_its_work() {
    let (world, project) = world_with("acp");
    world.model().script("", [vec![fixtures::fix("calc.sh")], vec![shell("true"); 20]].concat());

    let receipt = project.run(json!({"objective": "Fix"}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert!(world.model().requests().len() < 20, "Grok did not end the turn itself");
}

#[test]
fn the_hashline_tools_are_offered_and_denied_like_their_twins() {
    for transport in TRANSPORTS {
        let (world, project) = world_with(transport);
        world.write("home/.grok/config.toml", "[toolset]\nfile_toolset = \"hashline\"\n");
        let hashline_tools = |arguments: &[&str]| {
            project.json(arguments);
            let request = world.model().last_request();
            let mut tools: Vec<_> = request.tools().iter().filter_map(|it| it.strip_prefix("hashline_")).collect();
            tools.sort_unstable();
            tools.join(" ")
        };

        assert_eq!(hashline_tools(&["run", "Fix"]), "edit grep read");
        assert_eq!(hashline_tools(&["ask", "Look"]), "grep read");
    }
}

#[test]
fn a_model_that_insists_on_an_agent_of_its_own_is_named_and_another_model_works() {
    for transport in TRANSPORTS {
        let (world, project) = world_with(transport);
        world.model().require_agent("codex");
        world.model().script("", [fixtures::fix("calc.sh")]);

        let receipt = project.run(json!({"objective": "Fix"}));

        assert_eq!(codes(&receipt["reasons"]), ["MODEL_UNKNOWN"], "{receipt:#}");
        let detail = receipt["reasons"][0]["detail"].as_str().unwrap();
        assert!(detail.contains("its own agent, codex") && detail.ends_with("one of scripted-small"), "{detail}");
        assert!(world.model().requests().is_empty());
        let receipt = project.run(json!({"objective": "Fix", "model": "scripted-small"}));
        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        assert!(!world.model().last_request().tools().contains(&"ask_user_question"));
    }
}

#[test]
fn passing_rate_limits_are_waited_out() {
    // With one try, Grok gives up at once and it is the bridge that waits.
    for (transport, tries) in [("acp", "1"), ("print", "8")] {
        let (world, project) = world_with(transport);
        world.set_env("GROK_MAX_RETRIES", tries);
        world.model().script("", [fail_times(429, 2), fixtures::fix("calc.sh")]);

        let receipt = project.run(json!({"objective": "Fix"}));

        assert_eq!(receipt["status"], "ok", "{receipt:#}");
    }
}

#[test]
fn a_rate_limit_that_stays_ends_at_the_deadline() {
    let (world, project) = world_with("acp");
    world.set_env("GROK_MAX_RETRIES", "1");
    world.model().script("", [fail(429)]);

    let receipt = project.run(json!({"objective": "Fix", "timeout_seconds": 6}));

    assert_eq!(codes(&receipt["reasons"]), ["TIMED_OUT"], "{receipt:#}");
    assert!(world.model().requests().len() <= 6, "the bridge did not wait between its prompts");
}

#[test]
fn a_spent_quota_ends_the_job_with_its_work_and_no_repair_round() {
    let errors = [(429, SPENT), (402, "personal-team-blocked:spending-limit"), (403, "used all available credits")];
    for (transport, (status, words)) in errors.map(|it| ("acp", it)).into_iter().chain([("print", errors[0])]) {
        let (world, project) = world_with(transport);
        if transport == "print" {
            world.set_env("GROK_MAX_RETRIES", "1");
        }
        world.model().script("", [write("notes.txt", "half done"), fail_with(status, words)]);

        let receipt = project.run(json!({"objective": "Fix"}));

        assert_eq!(codes(&receipt["reasons"])[0], "QUOTA_EXHAUSTED", "{receipt:#}");
        assert_eq!((&receipt["repair_rounds"], world.model().requests().len()), (&json!(null), 2));
        assert!(!receipt["hint"].to_string().contains("resume"), "{receipt:#}");
        assert_eq!(project.read_on_branch(&receipt, "notes.txt"), "half done");
    }
}

#[test]
fn a_spent_quota_stops_a_fan_out() {
    let (world, project) = world_with("acp");
    world.model().script("", [fail_with(429, SPENT)]);

    let output =
        project.bridge(&["fanout", "-", "-p", "1"]).stdin("{\"prompt\": \"Look\"}\n".repeat(4)).output().exits(1);

    assert!(output.stderr.contains("1 failed, 3 not started") && output.stderr.contains("quota"), "{output}");
    assert_eq!(world.model().requests().len(), 1);
}

#[test]
fn git_works_for_the_worker_when_grok_filters_variables_by_name() {
    let (world, project) = world_with("acp");
    world.write("home/.grok/config.toml", "[shell_environment_policy]\nignore_default_excludes = false\n");
    let settings =
        [("alias.hello", "!echo it's $((1 + 1))"), ("http.extraHeader", "Authorization: Basic bWFkZTp1cA==")];
    for (index, (key, value)) in settings.into_iter().enumerate() {
        world.set_env(&format!("GIT_CONFIG_KEY_{index}"), key);
        world.set_env(&format!("GIT_CONFIG_VALUE_{index}"), value);
    }
    world.set_env("GIT_CONFIG_COUNT", "2");
    world.model().script("", [shell("git config alias.hello; env | grep -c bWFkZ; git push ../nowhere HEAD:x")]);

    project.run(json!({"objective": "Look"}));

    let seen = &world.model().last_request().texts("tool")[0];
    assert!(seen.contains("it's $((1 + 1))\n0\n") && seen.contains("no-push-from-a-lane"), "{seen}");
}

#[test]
fn a_command_that_floods_its_log_stops_the_turn_and_leaves_no_log() {
    flood_the_log("acp");
}

#[test]
fn a_command_that_floods_its_log_stops_print_mode_too() {
    flood_the_log("print");
}

fn flood_the_log(transport: &str) {
    let (world, project) = world_with(transport);
    // The flood has an end, so that a fault here cannot fill the disk.
    let command = "yes $(seq -s - 200) | head -c 100000000; sleep 100";
    let flood = tool("run_terminal_command", json!({"command": command, "description": "Flood", "timeout": 300_000}));
    world.model().script("", [write("notes.txt", "half done"), flood]);

    let receipt = project.run(json!({"objective": "Fix"}));

    assert_eq!(codes(&receipt["reasons"])[0], "WORKER_ERROR", "{receipt:#}");
    let detail = receipt["reasons"][0]["detail"].as_str().unwrap();
    assert!(detail.contains("64 MiB") && detail.contains("yes $(seq"), "{detail}");
    assert_eq!(project.read_on_branch(&receipt, "notes.txt"), "half done");
    assert_eq!(world.folder("home/.grok/sessions").shell("find . -name '*.log' -size +1M"), "");
    world.assert_no_process_is_left();
}
