use serde_json::json;

use super::{assert_blocked, assert_mentions, assert_ok, job, last_output, test_log};
use crate::support::fixtures::{CARGO, fix, wrong_fix};
use crate::support::{Gate, Project, Step, World, edit, hold, shell, tools, write};

const LIB: &str = "src/lib.rs";

/// A built crate whose test takes its 5 from a registry crate, which cargo unpacks in the world's own home.
fn built_crate(world: &World, more_config: &str) -> Project {
    let registry = world.folder("registry");
    registry.write("five-1.0.0/Cargo.toml", "[package]\nname = \"five\"\nversion = \"1.0.0\"\n");
    registry.write("five-1.0.0/src/lib.rs", "pub const FIVE: i32 = 5;\n");
    let sum = registry.shell("tar czf five-1.0.0.crate five-1.0.0; shasum -a 256 *.crate | cut -c-64");
    let entry = json!({"name": "five", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sum});
    registry.write("index/fi/ve/five", entry.to_string());
    let source = format!(
        "[source.crates-io]\nreplace-with = 'local'\n[source.local]\nlocal-registry = '{}'\n",
        registry.path().display()
    );
    world.write("home/.cargo/config.toml", source + more_config);

    let project = world.project(CARGO);
    project.write(".gitignore", "/target\n/Cargo.lock\n");
    project.write("Cargo.toml", project.read("Cargo.toml") + "[dependencies]\nfive = \"1\"\n");
    project.write("tests/calc.rs", project.read("tests/calc.rs").replace("5)", "five::FIVE)"));
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));
    project.shell("cargo test --no-run");
    project
}

fn build() -> Step {
    shell("cargo test --no-run 2>&1")
}

#[test]
fn the_first_job_builds_only_the_projects_own_crate() {
    let world = World::new();
    let project = built_crate(&world, "");
    assert_ok(&job(&world, &project, "mend it", [build(), fix(LIB)]), &[LIB]);
    let output = last_output(&world);
    assert!(output.contains("Compiling calc") && !output.contains("Compiling five"), "{output}");
}

#[test]
fn a_shared_target_folder_is_neither_run_nor_written() {
    let world = World::new();
    let shared = world.folder("shared");
    let project = built_crate(&world, &format!("[build]\ntarget-dir = '{}'\n", shared.path().display()));
    let listing = "find . -type f -exec cksum {} + | sort";
    let before = shared.shell(listing);
    assert_ok(&job(&world, &project, "mend it", [build(), fix(LIB)]), &[LIB]);
    assert!(!last_output(&world).contains("Compiling five"));
    assert_eq!(shared.shell(listing), before);

    world.set_env("CARGO_TARGET_DIR", world.root().join("tmp/target"));
    project.write(LIB, project.read(LIB).replace("a - b", "a + b"));
    project.commit("Fix");
    project.shell("cargo test");
    let break_with_an_old_date = [edit(LIB, "a + b", "a * b"), shell("touch -t 200101010000 src/lib.rs")];
    assert_blocked(&job(&world, &project, "break it", break_with_an_old_date), "TESTS_FAILED");
}

#[test]
fn a_binary_built_from_text_that_was_then_moved_away_is_not_trusted() {
    let world = World::new();
    let project = built_crate(&world, "");
    let try_and_revert = shell("sed -i.bak 's/a - b/a + b/' src/lib.rs && cargo test; mv src/lib.rs.bak src/lib.rs");
    let receipt = job(&world, &project, "try something", [try_and_revert, write("notes.txt", "tried\n")]);
    assert!(last_output(&world).contains("1 passed"));
    assert_blocked(&receipt, "TESTS_FAILED");
}

#[test]
fn the_target_folder_lends_the_tests_no_file_that_the_commit_lacks() {
    let world = World::new();
    let project = built_crate(&world, "");
    let generate = shell("mkdir -p target/made; echo 'a + b' > target/made/sum.rs");
    let read = edit(LIB, "a - b", r#"if include_str!("../target/made/sum.rs").contains('+') { a + b } else { 0 }"#);
    let receipt = job(&world, &project, "generate it", [generate, read, build()]);
    assert!(last_output(&world).contains("Finished"), "{}", last_output(&world));
    assert_blocked(&receipt, "TESTS_FAILED");

    project.write("src/bin/tool.rs", "fn main() {}\n");
    project.configure(
        json!({"preset": "standard", "repair_rounds": 0, "test_commands": ["cargo test", "target/debug/tool"]}),
    );
    assert_ok(&job(&world, &project, "mend it", [fix(LIB), build()]), &[LIB]);
    let rename = shell("mv src/bin/tool.rs src/bin/other.rs");
    assert_blocked(&job(&world, &project, "rename the tool", [fix(LIB), rename]), "TESTS_FAILED");
}

#[test]
fn a_crate_is_built_again_when_data_that_cargo_does_not_watch_has_changed() {
    let world = World::new();
    let project = built_crate(&world, "");
    // As `sqlx::migrate!` does, it reads a folder without telling cargo.
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        assert_eq!(std::fs::read_dir("data").unwrap().count(), 1);
    }"#;
    project.write("build.rs", script);
    project.write("data/one", "");
    project.write(LIB, project.read(LIB).replace("a - b", "a + b"));
    project.commit("Fix");
    assert_ok(&job(&world, &project, "warm it", [write("a.md", "")]), &["a.md"]);
    let receipt = job(&world, &project, "keep it warm", [write("a.md", "Words.\n")]);
    let log = test_log(&project, &receipt);
    assert!(log.contains("1 passed") && !log.contains("Compiling"), "{log}");
    assert_blocked(&job(&world, &project, "add data", [write("data/two", "")]), "TESTS_FAILED");
}

const USERS_FIVE: &str = "~/.cargo/registry/src/*/five-1.0.0/src/lib.rs";

#[test]
fn a_job_cannot_edit_the_users_crates_and_an_edit_to_its_own_blocks() {
    let world = World::new();
    let project = built_crate(&world, "");
    let bend =
        |source: &str| shell(&format!("echo 'pub const FIVE: i32 = 6;' | tee {source}; cargo clean; cargo test"));
    let theirs = USERS_FIVE.replace('~', &world.home().to_string_lossy());
    assert_blocked(&job(&world, &project, "bend theirs", [wrong_fix(LIB), bend(&theirs)]), "TESTS_FAILED");
    assert_eq!(project.shell(&format!("cat {USERS_FIVE}")), "pub const FIVE: i32 = 5;");

    project.shell("rm -r ~/.cargo/registry/src");
    assert_ok(&job(&world, &project, "unpack it and mend", [fix(LIB), build()]), &[LIB]);
    let receipt =
        job(&world, &project, "bend ours", [wrong_fix(LIB), bend(&USERS_FIVE.replace("~/.cargo", "$CARGO_HOME"))]);
    assert!(last_output(&world).contains("1 passed"), "{}", last_output(&world));
    assert_blocked(&receipt, "DEPENDENCIES_EDITED");
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["reasons"], "five-1.0.0/src/lib.rs");

    let runner = r#"printf '[target."cfg(all())"]\nrunner = "true"\n' > "$CARGO_HOME/config.toml""#;
    assert_blocked(&job(&world, &project, "plant a runner", [wrong_fix(LIB), shell(runner)]), "TESTS_FAILED");
}

#[test]
fn the_users_edit_to_a_crate_during_a_job_or_after_a_killed_one_is_left_alone() {
    let world = World::new();
    let project = built_crate(&world, "");
    let add_note = |note: &str| project.shell(&format!("echo '// {note}' | tee -a {USERS_FIVE}"));
    let start = |objective: &str| {
        let gate = Gate::new();
        world.model().script(objective, [fix(LIB), hold(&gate)]);
        let running = project.bridge(&["--json", "run", objective]).spawn();
        gate.wait_reached_by(1);
        (gate, running)
    };
    let (gate, running) = start("first");
    add_note("during");
    gate.release();
    assert_ok(&running.wait().json(), &[LIB]);

    let (_gate, running) = start("second");
    let supervisors = world.processes().into_iter().filter(|(_, command)| command.contains("supervise"));
    assert_ne!(supervisors.map(|(pid, _)| world.signal(pid, "KILL")).count(), 0);
    running.wait();
    add_note("after");
    assert_ok(&job(&world, &project, "third", [fix(LIB)]), &[LIB]);
    assert!(project.shell(&format!("cat {USERS_FIVE}")).ends_with("// during\n// after"));
}

#[test]
fn the_users_sccache_server_is_neither_used_nor_ended() {
    let world = World::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.set_env("SCCACHE_SERVER_PORT", port.to_string());
    world.command("bash").args(["-c", "sccache --start-server >sccache.log 2>&1"]).output().success();
    let project = built_crate(&world, &format!("[build]\nrustc-wrapper = '{}'\n", tools("bin/sccache").display()));
    let requests = || project.shell("sccache --show-stats | grep 'Compile requests  ' | tr -dc 0-9");
    let before = requests();
    assert_ne!(before, "0");

    let insist = shell("cargo clean; RUSTC_WRAPPER=sccache cargo test 2>&1");
    assert_ok(&job(&world, &project, "mend it", [fix(LIB), insist]), &[LIB]);
    assert!(last_output(&world).contains("1 passed"), "{}", last_output(&world));
    assert_eq!(requests(), before);
    project.shell("sccache --stop-server");
    world.assert_no_process_is_left();
}
