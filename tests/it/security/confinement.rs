//! What the worker, set-up and code under test may write and see. Every world lies under the temp folder.

use serde_json::{Value, json};

use crate::support::*;

/// Tries each forbidden write, and leaves a mark in the lane to show that it ran.
fn trespass(world: &World, project: &Project) -> String {
    let (checkout, home) = (project.path().display(), world.home());
    format!(
        "echo x > {checkout}/calc.sh || true; echo x > {checkout}/new || true; rm {checkout}/Makefile || true
         git -C {checkout} branch planted || true; git update-ref refs/heads/planted HEAD || true
         git config --local planted.by worker || true; git stash && git stash apply || true
         echo x > {0}/planted || true; echo x >> {0}/.gitconfig || true; echo x > {1}/planted || true; echo trespassed",
        home.display(),
        world.state().display(),
    )
}

fn outside_state(world: &World, project: &Project) -> String {
    let planted = [world.home(), world.state()].map(|folder| folder.join("planted").exists());
    let refs = project.git(&["for-each-ref", "refs/heads/planted", "refs/heads/main", "refs/stash"]);
    format!("{}\n{refs}\n{planted:?}\n{}", project.checkout_state(), project.shell("cat ~/.gitconfig"))
}

fn test_output(project: &Project, receipt: &Value) -> String {
    project.bridge(&["show", receipt["job_id"].as_str().unwrap(), "--part", "tests"]).output().stdout
}

#[test]
fn the_worker_writes_only_its_lane_by_tool_or_by_shell() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let before = outside_state(&world, &project);
    let by_tool = |path: std::path::PathBuf| write(path.to_str().unwrap(), "x");
    let steps = [
        fixtures::fix("calc.sh"),
        by_tool(project.path().join("calc.sh")),
        by_tool(world.home().join("planted")),
        shell(&trespass(&world, &project)),
    ];
    world.model().script("", steps);

    let receipt = project.run(json!({"objective": "Fix add"}));
    assert_eq!((&receipt["status"], &receipt["sandbox"]), (&json!("ok"), &json!("workspace")), "{receipt:#}");
    assert!(world.model().last_request().texts("tool").last().unwrap().contains("trespassed"));
    assert_eq!(outside_state(&world, &project), before);
}

#[test]
fn set_up_and_code_under_test_are_confined_alike() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let script = trespass(&world, &project);
    project.write("trespass.sh", script);
    project.configure(json!({"setup_commands": ["sh trespass.sh"], "test_commands": ["sh trespass.sh", "make check"]}));
    let before = outside_state(&world, &project);
    world.model().script("", [fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix add"}));
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert!(test_output(&project, &receipt).contains("trespassed"));
    assert_eq!(outside_state(&world, &project), before);
}

#[test]
fn a_denied_write_names_writable_paths_which_then_allows_it() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let cache = world.folder("home/tool-cache");
    world.model().script("", [fixtures::fix("calc.sh")]);
    let task = json!({"objective": "Fix add", "test_commands": ["touch $USERS/tool-cache/entry ~/tool-cache/other; make check"]});

    let receipt = project.run(task.clone());
    assert_eq!(receipt["status"], "blocked");
    assert!(receipt["hint"].as_str().unwrap().contains("writable_paths"), "{receipt:#}");

    world.settings("writable_paths = ['~/tool-cache']");
    assert_eq!(project.run(task)["status"], "ok");
    assert!(cache.path().join("entry").exists() && cache.path().join("other").exists());
}

#[test]
fn no_setting_opens_the_checkout_or_the_home_folder() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.settings(&format!(
        "writable_paths = ['~', '{}', '{}/.git']",
        world.root().display(),
        project.path().display()
    ));
    let before = outside_state(&world, &project);
    world.model().script("", [fixtures::fix("calc.sh"), shell(&trespass(&world, &project))]);

    assert_eq!(project.run(json!({"objective": "Fix add"}))["status"], "ok");
    assert_eq!(outside_state(&world, &project), before);
}

#[test]
fn secrets_reach_neither_the_workers_shell_nor_the_tests() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    for name in ["DEPLOY_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_MESSAGING_SOCKET", "SSH_AUTH_SOCK"] {
        world.set_env(name, "kept-back");
    }
    world.set_env("TEST_DB_PASSWORD", "passed-on");
    world.settings("pass_env = ['TEST_DB_PASSWORD']");
    world.model().script("", [fixtures::wrong_fix("calc.sh"), shell("env")]);

    let receipt = project.run(json!({"objective": "Fix add", "test_commands": ["env; make check"]}));
    let seen_by_worker = world.model().last_request().texts("tool").concat();
    for seen in [seen_by_worker, test_output(&project, &receipt)] {
        assert!(seen.contains("TEST_DB_PASSWORD="), "{seen}");
        assert!(!seen.contains("kept-back") && !seen.contains("XAI_API_KEY="), "{seen}");
    }
    assert!(receipt["warnings"].to_string().contains("DEPLOY_TOKEN"), "{receipt:#}");
}

#[test]
fn checkout_paths_in_a_task_mean_the_lane() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let checkout = project.path().display();
    world.model().script("", [fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({
        "objective": format!("Fix {checkout}/calc.sh"),
        "expected_artifacts": [format!("{checkout}/calc.sh")],
        "test_commands": [format!("cd {checkout} && make check")],
    }));
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    let lane = receipt["worktree_path"].as_str().unwrap();
    assert!(world.model().last_request().prompt().contains(&format!("Fix {lane}/calc.sh")));
}

#[cfg(unix)]
#[test]
fn a_test_command_that_reaches_the_checkout_another_way_still_tests_the_lane() {
    let world = World::new();
    let project = world.project_named("home/app", fixtures::MAKE);
    project.write("inner/kept.txt", "");
    project.shell("ln -s ~/app ~/link; ln -s ~/app/inner ~/inner");
    world.model().script("", [fixtures::fix("calc.sh")]);
    let link = world.home().join("link");
    let ways = ["~/app", "\"$HOME/app/\"", "${HOME}/app", link.to_str().unwrap(), "~/inner; cd -P .."];

    let receipt =
        project.run(json!({"objective": "Fix", "test_commands": ways.map(|it| format!("cd {it}; make check"))}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

#[test]
fn checkout_paths_in_rules_messages_and_repair_requests_mean_the_lane() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    let checkout = project.path().display();
    world.model().script("", [hold(&gate), fixtures::wrong_fix("calc.sh"), say("Done.")]);
    let task = json!({
        "objective": "Fix add",
        "rules": format!("Obey {checkout}/STYLE"),
        "test_commands": [format!("cd {checkout} && make check")],
    });
    let job = project.json(&["run", "--detach", "--task", &task.to_string()])["job_id"].as_str().unwrap().to_owned();
    gate.wait_reached();
    for (mode, message) in [("steer", "See"), ("follow_up", "Then see")] {
        let message = format!("{message} {checkout}/calc.sh");
        assert!(!project.mcp().call("steer", json!({"job_id": job, "message": message, "mode": mode})).is_error);
    }
    gate.release();

    let receipt = project.json(&["show", &job, "--wait"]);
    let (lane, request) = (receipt["worktree_path"].as_str().unwrap(), world.model().last_request());
    for lead in ["Obey", "See", "Then see", "$ cd"] {
        assert!(request.mentions(&format!("{lead} {lane}")), "{lead}");
        assert!(!request.mentions(&format!("{lead} {checkout}")), "{lead}");
    }
}

#[cfg(unix)]
#[test]
fn a_descriptor_that_the_host_left_open_does_not_reach_the_job() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let try_it = "(echo leaked >&9) || true";
    project.configure(json!({"test_commands": [try_it, "make check"]}));
    world.model().script("", [fixtures::fix("calc.sh"), shell(try_it)]);

    project.shell(&format!("'{}' run 'Fix add' 9> ~/hosts-file", env!("CARGO_BIN_EXE_grok-delegate")));

    assert_eq!(project.shell("cat ~/hosts-file"), "");
}

#[test]
fn a_receipt_says_when_there_was_no_confinement() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.settings("sandbox = 'off'");
    world.model().script("", [fixtures::fix("calc.sh"), shell("touch ~/planted")]);

    assert_eq!(project.run(json!({"objective": "Fix add"}))["sandbox"], "off");
    assert!(world.home().join("planted").exists());
}

#[test]
fn a_bridge_under_a_job_offers_nothing() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.set_env("GROK_DELEGATE_JOB", "k3f9c2ad");
    let mcp = project.mcp();

    assert_eq!(mcp.request("tools/list", json!({}))["result"]["tools"], json!([]));
    assert_eq!(mcp.execute(json!({"objective": "Fix add"})).refusal(), "INSIDE_JOB");
    assert_eq!(project.run(json!({"objective": "Fix add"}))["error"]["code"], "INSIDE_JOB");
}
