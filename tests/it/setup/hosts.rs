//! `setup`: what it writes into each host's files, and what it leaves alone.

use std::fs;

use serde_json::{Value, json};

use super::{BINARY, files_in, source_file};
use crate::support::{Host, World};

const CLAUDE: &str = "{\n  // mine\n  \"theme\": \"dark\",\n  \"mcpServers\": {\n    \"other\": { \"command\": \"x\" } // keep\n  }\n}\n";
const SETTINGS: &str = r#"{
  "permissions": {
    "allow": [
      "Bash(ls)"
    ]
  },
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say done" }] }
    ]
  }
}
"#;
const CODEX: &str = "# mine\nmodel = \"m\" # keep\n\n[mcp_servers.other]\ncommand = \"x\"\n\n[tui]\nmouse = true\n";

fn read(world: &World, path: &str) -> String {
    fs::read_to_string(world.home().join(path)).unwrap()
}

fn read_json(world: &World, path: &str) -> Value {
    jsonc_parser::parse_to_serde_value(&read(world, path), &Default::default()).unwrap()
}

fn codex_entry(world: &World) -> toml::Value {
    let config: toml::Table = read(world, ".codex/config.toml").trim_start_matches('\u{feff}').parse().unwrap();
    config["mcp_servers"]["grok-delegate"].clone()
}

#[test]
fn the_users_text_survives_registering_twice_and_removing() {
    let saved_ways: [fn(&str) -> String; 2] = [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for saved in saved_ways {
        let world = World::new();
        let files = [
            (".claude.json", CLAUDE),
            (".claude/settings.json", SETTINGS),
            (".codex/config.toml", CODEX),
            (".cursor/mcp.json", CLAUDE),
        ];
        for (path, text) in files {
            world.write(format!("home/{path}"), saved(text));
        }

        world.bridge(&["setup"]).output().success();
        for path in [".claude.json", ".cursor/mcp.json"] {
            assert_eq!(read_json(&world, path)["mcpServers"]["grok-delegate"]["command"], BINARY);
        }
        assert_eq!(codex_entry(&world)["command"].as_str(), Some(BINARY));
        for host in [".claude", ".codex", ".cursor"] {
            assert!(read(&world, &format!("{host}/skills/grok-mcp/SKILL.md")).contains("name: grok-mcp"));
        }

        let registered = files_in(&world.home());
        world.bridge(&["setup"]).output().success();
        assert_eq!(files_in(&world.home()), registered);

        world.bridge(&["setup", "--remove"]).output().success();
        for (path, text) in files {
            assert_eq!(read(&world, path), saved(text));
            assert_eq!(read(&world, &format!("{path}.grok-delegate-1.bak")), saved(text));
        }
        assert!(!world.home().join(".codex/hooks.json").exists());
        assert!(!world.home().join(".claude/skills/grok-mcp/SKILL.md").exists());
    }
}

#[test]
fn one_unreadable_file_leaves_its_host_untouched_and_the_others_registered() {
    for broken in ["{\"hooks\": ", "[]", "{\"hooks\": 3}", "{\"a\": 1 \"b\": 2}", "{\"hooks\": {}, \"hooks\": {}}"] {
        let world = World::new();
        world.write("home/.claude/settings.json", broken);
        world.folder("home/.cursor");

        let output = world.bridge(&["setup"]).output().exits(1);

        assert!(output.to_string().contains("settings.json was left alone"), "{output}");
        assert_eq!(read(&world, ".claude/settings.json"), broken);
        assert!(!world.home().join(".claude.json").exists());
        assert!(world.home().join(".cursor/mcp.json").exists());
    }
}

#[test]
fn a_broken_line_is_named_and_not_quoted() {
    let world = World::new();
    world.write("home/.codex/config.toml", "[mcp_servers.other]\nenv = { PIN = hunter2 }\n");

    for command in ["setup", "doctor"] {
        let output = world.bridge(&["--json", command]).output().to_string();
        assert!(output.contains("left alone: line 2") && !output.contains("hunter2"), "{output}");
    }
}

#[test]
fn a_remote_server_of_the_same_name_is_neither_replaced_nor_removed() {
    let world = World::new();
    world.write("home/.cursor/mcp.json", r#"{"mcpServers": {"grok-delegate": {"url": "http://builder.example"}}}"#);
    world.write("home/.codex/config.toml", "[mcp_servers.grok-delegate]\nurl = \"http://builder.example\"\n");
    let before = files_in(&world.home());

    world.bridge(&["setup"]).output().exits(1);
    world.bridge(&["setup", "--remove"]).output().success();

    assert_eq!(files_in(&world.home()), before);
}

#[test]
fn codex_is_told_the_names_of_variables_and_never_their_values() {
    let world = World::new();
    world.set_env("XAI_API_KEY", "xai-secret-value");
    world.set_env("GROK_DELEGATE_PASS_ENV", "DATABASE_PASSWORD");

    world.bridge(&["setup", "codex"]).output().success();

    let entry = codex_entry(&world);
    let of_grok = ["XAI_API_KEY", "GROK_AUTH_PROVIDER_COMMAND", "GROK_OIDC_ISSUER", "GROK_EXTRA_CA_BUNDLE"];
    for name in of_grok.into_iter().chain(["GROK_DELEGATE_HOME", "GROK_DELEGATE_ALLOWED_ROOTS", "DATABASE_PASSWORD"]) {
        assert!(entry["env_vars"].as_array().unwrap().contains(&name.into()), "{name} is not in {entry}");
    }
    assert_eq!(entry["tool_timeout_sec"].as_integer(), Some(3600));
    assert!(!read(&world, ".codex/config.toml").contains("xai-secret-value"));
}

#[test]
fn an_older_entry_is_repointed_and_keeps_what_the_user_tuned() {
    let keys = [r#"command = "python""#, r#"args = ["-m", "old"]"#, "tool_timeout_sec = 9", r#"env = { A = "b" }"#];
    let table = format!("[mcp_servers.grok-delegate]\n{}\n", keys.join("\n"));
    for config in [table, format!("mcp_servers = {{ grok-delegate = {{ {} }} }}\n", keys.join(", "))] {
        let world = World::new();
        world.write("home/.codex/config.toml", config);

        world.bridge(&["setup", "codex"]).output().success();

        let entry = codex_entry(&world);
        assert_eq!((entry["command"].as_str(), &entry["args"]), (Some(BINARY), &vec!["serve"].into()));
        assert_eq!((entry["tool_timeout_sec"].as_integer(), entry["env"]["A"].as_str()), (Some(9), Some("b")));
    }
}

#[test]
fn every_tool_is_approved_except_those_that_need_the_users_consent() {
    let world = World::new();
    world.bridge(&["setup", "claude"]).output().success();
    world.bridge(&["setup", "codex"]).output().success();
    let tools = world.mcp(Host::rootless()).request("tools/list", json!({}));
    let allowed = &read_json(&world, ".claude/settings.json")["permissions"]["allow"];

    let names = tools["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    let is_allowed = |name: &&str| allowed.as_array().unwrap().contains(&json!(format!("mcp__grok-delegate__{name}")));
    let asked: Vec<&str> = names.filter(|name| !is_allowed(name)).collect();

    assert_eq!(asked, ["grok_agent_project", "grok_agent_update"]);
    assert_eq!(codex_entry(&world)["tools"].as_table().unwrap().keys().collect::<Vec<_>>(), asked);
}

#[cfg(unix)]
#[test]
fn a_linked_private_file_stays_linked_and_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let world = World::new();
    let real = world.write("dotfiles/claude.json", CLAUDE);
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, world.home().join(".claude.json")).unwrap();

    world.bridge(&["setup", "claude"]).output().success();

    assert!(fs::read_to_string(&real).unwrap().contains("grok-delegate"));
    for path in [real, world.home().join(".claude.json.grok-delegate-1.bak")] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn the_hosts_own_variables_move_their_files() {
    let world = World::new();
    world.set_env("CLAUDE_CONFIG_DIR", world.folder("home/a").path());
    world.set_env("CODEX_HOME", world.folder("home/b").path());

    world.bridge(&["setup"]).output().success();

    for path in ["a/.claude.json", "a/settings.json", "b/config.toml", "b/hooks.json"] {
        assert!(read(&world, path).contains("grok-delegate"));
    }
}

#[test]
fn print_changes_nothing_and_serves_other_clients() {
    let world = World::new();
    let before = files_in(&world.home());

    let generic = world.bridge(&["setup", "--print"]).output().success().json();
    let codex = world.bridge(&["setup", "codex", "--print"]).output().success();

    assert_eq!(generic, json!({"mcpServers": {"grok-delegate": {"command": BINARY, "args": ["serve"]}}}));
    assert!(codex.stdout.contains("[mcp_servers.grok-delegate]") && codex.stdout.contains("grok_agent_collect"));
    assert_eq!(files_in(&world.home()), before);
}

#[test]
fn the_plugin_has_the_same_hooks_and_is_not_doubled() {
    let world = World::new();
    world.bridge(&["setup", "codex"]).output().success();
    let manifest = fs::read_to_string(source_file("skills/.claude-plugin/plugin.json")).unwrap();
    let plugin: Value = serde_json::from_str(&manifest.replace("plugin:grok-delegate:", "")).unwrap();
    assert_eq!(plugin["hooks"], read_json(&world, ".codex/hooks.json")["hooks"]);
    assert_eq!(plugin["version"], env!("CARGO_PKG_VERSION"));

    world.write("home/.claude/settings.json", r#"{"enabledPlugins": {"grok-delegate@grok-delegate": true}}"#);
    world.bridge(&["setup", "claude"]).output().success();
    assert!(!world.home().join(".claude.json").exists());
}
