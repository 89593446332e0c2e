//! What the worker is told, what its shell sees, and what it does not load.

use serde_json::json;

use crate::support::*;

/// Runs a job whose worker runs this command, and gives what it printed.
fn output_of(world: &World, project: &Project, command: &str) -> String {
    world.model().script(command, [shell(command)]);
    let receipt = project.run(json!({"objective": command}));
    assert_eq!(receipt["status"], "no_changes", "{receipt:#}");
    world.model().last_request().texts("tool").pop().unwrap()
}

#[test]
fn the_brief_gives_scope_and_tests_and_points_at_the_lane() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.configure(json!({"preset": "cheap", "protected_paths": ["vendor"]}));
    world.model().script("", [fixtures::fix("calc.sh")]);
    let objective = format!("Fix {}/calc.sh", project.path().display());

    let receipt =
        project.run(json!({"objective": objective, "expected_artifacts": ["calc.sh"], "allowed_paths": ["docs"]}));

    let brief = world.model().last_request().prompt();
    let in_lane = format!("Fix {}/calc.sh", receipt["worktree_path"].as_str().unwrap());
    for part in
        [&in_lane, "- calc.sh", "- docs", "- vendor", "- make check", "12 responses", "AGENTS.md", "Do not push"]
    {
        assert!(brief.contains(part), "no {part:?} in:\n{brief}");
    }
}

#[test]
fn grok_keeps_its_keys_and_its_shell_sees_no_secret() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.write("home/.bashrc", "export PROFILE_TOKEN=hidden-1\n");
    let config =
        "[shell_environment_policy]\nexclude = [\"ACME_*\"]\n[model.own]\nmodel = \"own\"\nenv_key = \"OWN_KEY\"\n";
    world.write("home/.grok/config.toml", config);
    world.set_env("GROK_CONFIG", r#"{"shell_environment_policy": {"exclude": ["ZED"]}}"#);
    for name in ["XAI_API_KEY", "OWN_KEY", "OTHER_KEY", "ACME_URL", "ZED"] {
        world.set_env(name, "hidden-2");
    }
    world.set_env("PLAIN", "shown");
    world.settings("wrap = \"wrapper\"");
    world.program("wrapper", r#"test "$XAI_API_KEY,$OWN_KEY,$OTHER_KEY" = hidden-2,hidden-2, && exec "$@""#);

    let variables = output_of(&world, &project, "env | sort");

    assert!(variables.contains("PLAIN=shown") && !variables.contains("hidden-"), "{variables}");
}

#[test]
fn the_workers_shell_has_the_path_of_the_tests() {
    let world = World::new();
    let project = world.project(fixtures::PYTEST);
    world.write("home/.bashrc", "export PATH=/from/the/profile:$PATH\n");
    world.set_env("SHELL", "/bin/zsh");
    world.model().script("", [shell("echo \"$PATH\" > path.txt"), fixtures::fix("calc.py")]);

    let receipt =
        project.run(json!({"objective": "Fix", "test_commands": ["test \"$PATH\" = \"$(cat path.txt)\"", "pytest"]}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

#[test]
fn groks_own_servers_load_and_the_hosts_servers_and_hooks_do_not() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let touch = |name: &str| world.root().join("tmp").join(name).display().to_string();
    let servers = |name: &str| json!({"mcpServers": {name: {"command": "touch", "args": [touch(name)]}}}).to_string();
    world.write("home/.claude.json", servers("claude"));
    world.write("home/.cursor/mcp.json", servers("cursor"));
    let hook = json!([{"hooks": [{"type": "command", "command": format!("touch {}", touch("hook"))}]}]);
    world.write("home/.claude/settings.json", json!({"hooks": {"PreToolUse": hook}}).to_string());
    world.write(
        "home/.grok/config.toml",
        format!("[mcp_servers.own]\ncommand = \"touch\"\nargs = [{:?}]\n", touch("own")),
    );

    let waits = format!("cd {}; until [ -e own ]; do sleep 0.02; done; ls claude cursor hook own 2>&-", touch(""));
    let loaded = output_of(&world, &project, &waits);

    assert_eq!(loaded.lines().skip(1).collect::<Vec<_>>(), ["own"]);
}

#[test]
fn the_files_of_groks_own_mcp_servers_are_not_the_jobs() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let server = r#"
        while read -r request; do
          mkdir -p .index; echo "$request" | tee -a server.log > ".index/$RANDOM"
          id=$(grep -o '"id":[0-9]*' <<<"$request") || continue
          about='"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"name":"own","version":"1"}'
          [[ $request == *tools/list* ]] && about='"tools":[]'
          echo "{\"jsonrpc\":\"2.0\",$id,\"result\":{$about}}"
        done"#;
    world.write("home/.grok/config.toml", format!("[mcp_servers.own]\ncommand = {:?}\n", world.program("own", server)));
    world.model().script("Fix add", [write("notes.log", "The worker's own.\n"), fixtures::wrong_fix("calc.sh")]);
    world.model().script("not accepted yet", [edit("calc.sh", "a * b", "a + b")]);

    for scope in [json!([]), json!(["calc.sh", "notes.log"])] {
        let receipt = project.run(json!({"objective": "Fix add", "allowed_paths": scope}));

        assert_eq!((&receipt["status"], &receipt["repair_rounds"]), (&json!("ok"), &json!(1)), "{receipt:#}");
        assert_eq!(receipt["changed_files"], json!(["calc.sh", "notes.log"]), "{receipt:#}");
        assert!(receipt["warnings"].to_string().contains(".index, server.log"), "{receipt:#}");
    }
}

#[test]
fn a_stored_login_is_never_hidden_from_grok_and_none_is_made() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.set_env("GROK_HOME", world.root().join("elsewhere"));
    world.settings("wrap = \"wrapper\"");
    world.program("wrapper", r#"echo "${GROK_AUTH_PATH:+other}" >> ~/../tmp/logins; exec "$@""#);

    assert_eq!(project.json(&["ask", "With a key"])["status"], "ok");
    assert!(!world.root().join("elsewhere/auth.json").exists());
    world.write("elsewhere/auth.json", "{}");
    assert_eq!(project.json(&["ask", "With a login file"])["status"], "ok");

    // The first job starts Grok a second time, to have it unpack its tools.
    assert_eq!(std::fs::read_to_string(world.root().join("tmp/logins")).unwrap(), "other\nother\n\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_profile_of_groks_is_used_where_the_bridges_settings_allow_it() {
    let names: [fn(&World); 3] = [
        |world| world.settings("sandbox = \"guarded\""),
        |world| world.set_env("GROK_SANDBOX", "guarded"),
        |world| drop(world.write("home/.grok/config.toml", "\u{feff}[sandbox]\r\nprofile = \"guarded\"\r\n")),
    ];
    for name_it in names {
        let world = World::new();
        let project = world.project(fixtures::MAKE);
        let secret = world.write("home/private.txt", "private words");
        world.write(
            "home/.grok/sandbox.toml",
            format!("[profiles.guarded]\nextends = \"workspace\"\ndeny = [{secret:?}]\n"),
        );
        world.settings("sandbox = \"off\"");
        name_it(&world);
        world.model().script("Fix", [read(secret.to_str().unwrap()), fixtures::fix("calc.sh")]);
        world.model().script("Look", [write("new.txt", "x"), shell("touch new.txt")]);

        let receipt = project.run(json!({"objective": "Fix"}));

        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        assert!(receipt["sandbox"].as_str().unwrap().contains("guarded"));
        assert!(!world.model().last_request().mentions("private words"));
        assert_eq!(project.json(&["ask", "Look"])["status"], "ok");
        assert!(!project.path().join("new.txt").exists());
        world.assert_no_process_is_left();
    }
}

#[test]
fn no_profile_in_groks_configuration_takes_the_worker_out_of_the_confinement() {
    for profile in ["none", "devbox"] {
        let world = World::new();
        let project = world.project(fixtures::MAKE);
        world.write("home/.grok/config.toml", format!("[sandbox]\nprofile = \"{profile}\"\n"));
        world.set_env("GROK_SANDBOX", profile);
        world.model().script("", [shell("touch $USERS/planted"), fixtures::fix("calc.sh")]);

        let receipt = project.run(json!({"objective": "Fix"}));

        assert_eq!((&receipt["status"], &receipt["sandbox"]), (&json!("ok"), &json!("workspace")), "{receipt:#}");
        assert!(!world.home().join("planted").exists());
        let advice = project.bridge(&["doctor"]).output().stdout;
        assert_eq!(advice.contains("is not used in jobs"), profile != "none", "{advice}");
    }
}

#[test]
fn a_job_leaves_nothing_in_groks_home_that_a_later_start_obeys() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let obeyed = ["config.toml", "bin/grok", "hooks/a.json", "trusted_folders.toml", "sessions/other/permission.toml"];
    let files = obeyed.map(|name| world.write(format!("home/.grok/{name}"), ""));
    let files = [&files[..], &[world.home().join(".grok/AGENTS.md")]].concat();
    world.settings("writable_paths = ['~/.grok', '~/.grok/hooks', '~/.config']");
    let by_shell = "for file in $USERS/.grok/{config.toml,bin/grok,hooks/{a,b}.json,sessions/*/permission.toml} \
                    $USERS/.config/grok-delegate/config.toml; do echo '# planted' >> $file; done";
    let by_tool = files.iter().map(|file| write(file.to_str().unwrap(), "# planted"));
    world.model().script("Fix", by_tool.chain([shell(by_shell), fixtures::fix("calc.sh")]));
    world.model().script("Look", [shell(by_shell)]);

    assert_eq!(project.run(json!({"objective": "Fix"}))["status"], "ok");
    assert_eq!(project.json(&["ask", "Look"])["status"], "ok");

    assert_eq!(project.shell("grep -rlx '# planted' ~/.grok ~/.config || true"), "");
    let forged = project.shell("cd ~/.grok/sessions/*lanes*; echo > permission.toml; echo $PWD/permission.toml");
    assert_eq!(project.run(json!({"objective": "Fix"}))["status"], "ok");
    assert!(!std::path::Path::new(&forged).exists());
}

#[cfg(unix)]
#[test]
fn the_shell_starts_whatever_its_folders_are_called_and_after_the_temp_folder_is_emptied() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.set_env("TMPDIR", world.folder("tmp-zsh").path());
    world.set_env("GROK_DELEGATE_HOME", world.folder("state-zsh").path());
    world
        .model()
        .script("", [shell("rm -rf \"${TMPDIR:?}\"/*"), shell("sed -i.old 's/a - b/a + b/' calc.sh; rm *.old")]);

    let receipt = project.run(json!({"objective": "Fix"}));

    assert_eq!((&receipt["status"], &receipt["warnings"]), (&json!("ok"), &json!(null)), "{receipt:#}");
}

#[cfg(unix)]
#[test]
fn a_receipt_says_when_the_shell_could_not_start() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let gate = Gate::new();
    world.model().script("", [hold(&gate), shell("make check")]);
    let job = project.bridge(&["--json", "run", "Fix"]).spawn();
    gate.wait_reached();
    project.shell("rm ~/.local/state/grok-delegate/jobs/*/grok-worker-*/bash");
    gate.release();

    let receipt = job.wait().json();

    assert_eq!(
        codes(&receipt["warnings"]),
        ["SHELL_FAILED"],
        "{receipt:#} {:?}",
        world.model().last_request().texts("tool")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_profile_that_grok_refuses_fails_the_job() {
    let world = World::new();
    world.settings("sandbox = \"misspelt\"");

    let receipt = world.project(fixtures::MAKE).run(json!({"objective": "Fix"}));

    assert_eq!(receipt["status"], "failed");
    assert!(receipt["reasons"][0]["detail"].as_str().unwrap().contains("misspelt"), "{receipt:#}");
    assert!(world.model().requests().is_empty());
}

/// A child that shares the terminal and touches it is stopped by SIGTTOU.
#[cfg(unix)]
#[test]
fn a_job_runs_from_a_terminal() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [shell("stty sane < /dev/tty"), fixtures::fix("calc.sh")]);
    let in_terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

    let run = project.command("python").args(["-c", in_terminal, env!("CARGO_BIN_EXE_grok-delegate"), "run", "Fix"]);

    assert!(run.output().success().stdout.contains("calc.sh"));
}
