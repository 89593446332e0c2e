//! Tools keep their state under the home folder, and none of it reaches the user's or goes from the worker to the tests.

use serde_json::json;

use crate::support::*;

/// What a tool does that nobody has heard of.
const KEEP_STATE: &str = r#"for folder in ~/.unheard-of ~/.cache/unheard-of ~/.config/unheard-of ~/.local/bin \
    "$XDG_RUNTIME_DIR/unheard-of" "$XDG_STATE_HOME/unheard-of" "$UNHEARD_OF_HOME" ~/.local/share/pnpm/.tools/new
    do mkdir -p "$folder" && echo state >> "$folder/file" || exit 1; done; echo kept-$?"#;

fn users_files(project: &Project) -> String {
    project.shell("cd ~/..; grep -rlx state --exclude-dir=grok-delegate home run moved || true")
}

#[test]
fn an_unknown_tool_keeps_state_in_set_up_worker_tests_and_consults_and_the_user_gets_none_of_it() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.write("home/.unheard-of/file", "the user's own\n");
    world.write("home/.local/share/pnpm/.tools/old/file", "");
    world.write("home/.local/share/pnpm/global/file", "installed by the user\n");
    world.set_env("XDG_RUNTIME_DIR", world.folder("run").path());
    world.set_env("XDG_STATE_HOME", world.folder("moved").path());
    world.set_env("UNHEARD_OF_HOME", world.folder("home/.unheard-of/more").path());
    let tests = [KEEP_STATE, "grep installed ~/.local/share/pnpm/global/file", "git config user.name", "make check"];
    project.configure(json!({"setup_commands": [KEEP_STATE], "test_commands": tests}));
    world.model().script("Fix", [shell(KEEP_STATE), fixtures::fix("calc.sh")]);
    world.model().script("Look", [shell(KEEP_STATE)]);

    for command in [["run", "Fix"], ["ask", "Look"]] {
        let receipt = project.json(&command);
        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        let output = world.model().last_request().texts("tool").remove(0);
        assert!(output.contains("kept-0"), "{output}");
    }
    assert_eq!(users_files(&project), "");
    assert_eq!(project.shell("cat ~/.unheard-of/file"), "the user's own");
}

#[test]
fn what_set_up_leaves_in_its_home_serves_later_jobs_and_what_a_worker_leaves_serves_nobody() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.configure(json!({
        "setup_commands": ["echo once >> ~/.installed"],
        "test_commands": ["test $(cat ~/.installed) = once; test ! -e ~/.planted", "make check"],
    }));
    let plant = "ls -a ~; touch ~/.planted; for home in ../../*.lane/home; do touch $home/.planted; done";
    world.model().script("", [shell(plant), fixtures::fix("calc.sh")]);

    for _ in 0..2 {
        let receipt = project.run(json!({"objective": "Fix add"}));
        assert_eq!(receipt["status"], "ok", "{receipt:#}");
        let output = world.model().last_request().texts("tool").remove(0);
        assert!(output.contains(".gitconfig\n") && !output.contains("\n.planted"), "{output}");
        assert!(output.contains("1.lane/home/.planted"), "{output}");
    }
}

#[test]
fn a_link_that_a_test_leaves_in_its_home_does_not_lead_the_bridge_into_the_users_files() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let documents = world.folder("home/Documents");
    world.write("home/.config/ruff/ruff.toml", "");
    let swap =
        format!("test -f ~/.config/ruff/ruff.toml; rm -r ~/.config; ln -s {} ~/.config", documents.path().display());
    project.configure(json!({"test_commands": [swap, "make check"]}));
    world.model().script("", [fixtures::fix("calc.sh")]);

    for _ in 0..2 {
        let receipt = project.run(json!({"objective": "Fix add"}));
        assert_eq!(receipt["status"], "ok", "{receipt:#}");
    }
    assert_eq!(documents.shell("ls -A"), "");
    assert!(world.home().join(".config/ruff/ruff.toml").exists());
}
