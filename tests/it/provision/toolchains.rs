//! Toolchains, trust and instructions that the user has tied to the checkout's path hold in a lane too.

use std::path::Path;

use serde_json::json;

use super::paths::project_that_tests;
use super::{assert_mentions, assert_ok, job, last_output};
use crate::support::fixtures::fix;
use crate::support::{World, read, shell};

const CALC: &str = "calc.sh";

#[test]
fn ignored_version_files_and_instructions_reach_the_lane() {
    let world = World::new();
    let ignored = ".python-version\n.tool-versions\nAGENTS.md\nCLAUDE.md\nmise.local.toml\n";
    let command = "grep -x 3.11 .python-version && cat .tool-versions && test ! -e mise.local.toml && make check";
    let project = project_that_tests(&world, ignored, &[command]);
    project.write(".python-version", "3.11\n");
    project.write(".tool-versions", "nodejs 22\n");
    project.write("mise.local.toml", format!("[env]\nGH = 'ghp_{}'\n", "a1B2c3D4e5F6".repeat(3)));
    project.write("AGENTS.md", "Indent with three spaces.\n");
    project.shell("echo 'Write short lines.' > ~/notes.md; ln -s ~/notes.md CLAUDE.md");

    assert_ok(&job(&world, &project, "mend it", [read("AGENTS.md"), read("CLAUDE.md"), fix(CALC)]), &[CALC]);

    assert!(world.model().last_request().mentions("AGENTS.md or CLAUDE.md that you have not been shown"));
    let seen = last_output(&world);
    assert!(seen.contains("three spaces") && seen.contains("short lines"), "{seen}");
}

#[test]
fn a_version_file_above_the_checkout_is_found_above_the_lane_while_it_exists() {
    let world = World::new();
    let project = project_that_tests(&world, "", &["mise ls --current --offline | grep 'node .*22.1.0'", "make check"]);
    let file = world.write("home/code/.tool-versions", "node 22.1.0\n");
    world.set_env("MISE_OFFLINE", "1");
    assert_ok(&job(&world, &project, "with it", [fix(CALC)]), &[CALC]);
    std::fs::remove_file(file).unwrap();
    assert_eq!(job(&world, &project, "without it", [fix(CALC)])["status"], "blocked");
}

/// `refusal` is what the tool says of a file that is not trusted.
fn assert_trust_follows(world: &World, (file, text): (&str, &str), tool: &str, trust: &str, refusal: &str) {
    let command = format!("{tool} sh -c 'test \"$TOP\" = \"$PWD\" && make check'");
    let project = project_that_tests(world, "", &[&command]);
    project.write(file, text);
    project.commit("Add settings");
    assert_mentions(&job(world, &project, "before trust", [fix(CALC)])["tests"], refusal);

    project.shell(trust);
    let users_files =
        || project.shell("cd; find .config .local -path '*/grok-delegate' -prune -o ! -type d -print 2>&- || true");
    let before = users_files();
    let receipt = job(world, &project, "after trust", [fix(CALC), shell(&format!("{command} && echo ran-$?"))]);

    assert_ok(&receipt, &[CALC]);
    assert!(last_output(world).contains("ran-0"), "{}", last_output(world));
    assert_eq!(users_files(), before);
    let lane = receipt["worktree_path"].as_str().unwrap();
    let by_user = world.command("bash").args(["-c", &command]).dir(lane).output();
    assert!(by_user.stderr.contains(refusal), "{by_user}");
}

const ENVRC: (&str, &str) = (".envrc", "export_top\n");
const MISE: (&str, &str) = ("mise.toml", "[env]\nTOP = '{{config_root}}'\n");

fn world_with_direnv() -> World {
    let world = World::new();
    world.write("home/.config/direnv/direnvrc", "export_top() { export TOP=$PWD; }\n");
    world
}

#[test]
fn direnv_allows_in_a_job_what_the_user_has_allowed_and_not_changed_since() {
    let world = world_with_direnv();
    assert_trust_follows(&world, ENVRC, "direnv exec .", "direnv allow", "is blocked");
    let project = world.folder("home/code/app");
    project.write(".envrc", "export_top\ntrue\n");
    assert_mentions(&job(&world, &project, "changed since", [fix(CALC)])["tests"], "is blocked");
}

#[test]
fn direnvs_whitelist_holds_in_a_job() {
    let trust = r#"printf '[whitelist]\nprefix = ["%s"]\n' "$HOME/code" > ~/.config/direnv/direnv.toml"#;
    assert_trust_follows(&world_with_direnv(), ENVRC, "direnv exec .", trust, "is blocked");
}

#[test]
fn mise_trusts_in_a_job_what_the_user_has_trusted() {
    let by_setting = r#"mise settings add trusted_config_paths "$HOME/code""#;
    for trust in ["mise trust", by_setting] {
        let world = World::new();
        world.set_env("MISE_OFFLINE", "1");
        // Where `CI` is set, mise asks for no trust.
        assert_trust_follows(&world, MISE, "env -u CI mise exec --", trust, "not trusted");
    }
}

#[test]
fn mise_reads_the_users_own_settings_and_trusted_ones_above_the_checkout_during_set_up() {
    let world = World::new();
    world.set_env("MISE_OFFLINE", "1");
    let project = project_that_tests(&world, "", &[]);
    let set_up = "mise exec -- sh -c 'test $OWN$ABOVE = 12'";
    project.configure(json!({"setup_commands": [set_up], "test_commands": ["make check"]}));
    world.write("home/.config/mise/config.toml", "[env]\nOWN = '1'\n");
    world.write("home/code/mise.toml", "[env]\nABOVE = '2'\n");
    assert_mentions(&job(&world, &project, "before trust", [fix(CALC)])["reasons"], "not trusted");
    world.folder("home/code").shell("mise trust");
    assert_ok(&job(&world, &project, "after trust", [fix(CALC)]), &[CALC]);
}

#[test]
fn a_rustup_override_holds_unless_a_nearer_toolchain_file_does() {
    let world = World::new();
    let project =
        project_that_tests(&world, "", &["test \"${RUSTUP_TOOLCHAIN-none}\" = \"$(cat wanted)\"", "make check"]);
    let settings = |folder: &Path| format!("version = \"12\"\n[overrides]\n{folder:?} = \"beta\"\n");
    world.write("home/.rustup/settings.toml", settings(project.path()));
    project.write("rust-toolchain", "stable\n");
    project.write("wanted", "beta");
    assert_ok(&job(&world, &project, "with the override", [fix(CALC)]), &[CALC]);

    world.write("home/.rustup/settings.toml", settings(&world.home().join("code")));
    project.write("wanted", "none");
    assert_ok(&job(&world, &project, "with the file", [fix(CALC)]), &[CALC]);
}
