//! A whole job, beside the same job by hand in the same run.

use std::time::Duration;

use serde_json::json;

use crate::measure::*;
use crate::support::*;

const BY_HAND: &str = r#"
git worktree add --quiet -b "hand-$1" "../hand-$1"
cd "../hand-$1"
grok -p "Fix the sign in add" --always-approve
eval "$2"
git add --all
git commit --quiet --message "Fix the sign in add"
git diff HEAD~1
"#;

const CRATE: fixtures::Files = &[
    (".gitignore", "/target\n"),
    (
        "Cargo.toml",
        "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[dependencies]\nregex = \"1\"\n\
         serde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"\n",
    ),
    (
        "src/lib.rs",
        "#[derive(serde::Deserialize)]\npub struct Pair(i32, i32);\n\n\
         pub fn add(text: &str) -> Option<i32> {\n    \
         let list = regex::Regex::new(r\"\\[.*\\]\").ok()?.find(text)?;\n    \
         let Pair(a, b) = serde_json::from_str(list.as_str()).ok()?;\n    Some(a - b)\n}\n\n\
         #[test]\nfn adds() {\n    assert_eq!(add(\"sum of [2, 3]\"), Some(5));\n}\n",
    ),
];

const CMAKE_TESTS: &str =
    "cmake -S . -B build && cmake --build build --parallel && ctest --test-dir build --output-on-failure";
const CMAKE: fixtures::Files = &[
    (".gitignore", "/build\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nfile(GLOB sources src/*.c)\nadd_library(calc ${sources})\n\
         add_executable(check tests/check.c)\ntarget_link_libraries(check calc)\n\
         enable_testing()\nadd_test(NAME adds COMMAND check)\n",
    ),
    ("src/calc.c", "int add(int a, int b) { return a - b; }\n"),
    ("tests/check.c", "int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n"),
];

pub fn table() {
    heading(&["Case", "By hand", "By hand, quick start", "MCP", "CLI", "First job", "By hand ÷ MCP"]);
    case("Two files, pytest", 15, "calc.py", |world| (python_project(world), "pytest -q"));
    case("50,000 files", 5, "calc.py", |world| {
        let project = python_project(world);
        write_files(&project, 50_000, |folder, file| format!("src/{}/{folder}/{file}.js", folder / 25));
        // Otherwise pytest's own search of the tree would be most of both times.
        project.configure(json!({"test_commands": ["pytest -q test_calc.py"]}));
        project.git(&["gc", "--quiet"]);
        (project, "pytest -q test_calc.py")
    });
    case("Rust crate with serde, serde_json and regex", 5, "src/lib.rs", |world| {
        let default = || std::env::home_dir().unwrap().join(".cargo").into();
        world.set_env("CARGO_HOME", std::env::var_os("CARGO_HOME").unwrap_or_else(default));
        let project = world.project(CRATE);
        // This crate has the same dependencies, so they are on the disk already.
        project.write("Cargo.lock", include_str!("../../Cargo.lock"));
        project.shell("cargo test --offline --no-run");
        project.commit("Lock");
        (project, "cargo test")
    });
    case("CMake, 200 sources", 5, "src/calc.c", |world| (cmake_project(world), CMAKE_TESTS));
}

fn cmake_project(world: &World) -> Project {
    let project = world.project(CMAKE);
    for number in 1..200 {
        let function =
            format!("int print_{number}(const char *text) {{ return puts(text) + atoi(text) + strlen(text); }}");
        let source = format!("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n{function}\n");
        project.write(&format!("src/part_{number}.c"), source);
    }
    project.commit("Add the parts");
    project
}

fn python_project(world: &World) -> Project {
    world.project(&[fixtures::PYTEST, &[(".gitignore", "__pycache__\n")]].concat())
}

fn case(name: &str, runs: usize, file: &str, make: impl FnOnce(&World) -> (Project, &'static str)) {
    let world = World::new();
    world.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[gc]\nauto = 0\n");
    let (project, tests) = make(&world);
    world.model().script("", [fixtures::fix(file), say("Fixed the sign.")]);
    // Grok's first start unpacks its manual.
    project.bridge(&["models"]).output().success();
    let no_login = world.write("no-login.json", "{}");
    let by_hand = |id: String, quick_start: bool| {
        let script = project.command("bash").args(["-euo", "pipefail", "-c", BY_HAND, "by-hand", &id, tests]);
        let script = if quick_start { script.env("GROK_AUTH_PATH", &no_login) } else { script };
        let elapsed = time(|| assert!(script.output().success().stdout.contains("a + b")));
        settle(&project);
        elapsed
    };
    let mcp = project.mcp();
    settle(&project);
    let first = job_by_mcp(&mcp);
    settle(&project);

    // The four take turns, so that a slow moment of the machine falls on all of them.
    let mut times: [Vec<Duration>; 4] = Default::default();
    for run in 0..runs {
        let hand = [false, true].map(|quick_start| by_hand(format!("{run}-{quick_start}"), quick_start));
        let round = hand.into_iter().chain([job_by_mcp(&mcp), job_by_cli(&project)]);
        times.iter_mut().zip(round).for_each(|(times, time)| times.push(time));
    }
    let medians = times.map(median);
    let ratio = format!("{:.1}", medians[0].as_secs_f64() / medians[2].as_secs_f64());
    row(name, medians.into_iter().chain([first]).map(shown).chain([ratio]));
}
