use serde_json::json;

use super::{assert_blocked, assert_mentions, assert_ok, job, last_output};
use crate::support::fixtures::{fix, wrong_fix};
use crate::support::{Project, World, edit, shell, tools, write};

const MANIFEST: &str = "[project]\nname = \"calc\"\nversion = \"1\"\ndependencies = []\n\
    [dependency-groups]\ndev = [\"pytest\"]\n[build-system]\nrequires = [\"setuptools\"]\nbuild-backend = \"setuptools.build_meta\"\n";
const IGNORED: &str = ".venv/\n*.egg-info/\nbuild/\n*.so\n_version.py\n";
const SOURCE: &str = "def add(a, b):\n    return a - b\n";
const TEST: &str = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n";
const SRC: &str = "src/calc/__init__.py";
const FLAT: &str = "calc/__init__.py";
const EDITABLE: &str = ".venv/bin/pip install --no-build-isolation -e .";

/// The test command is the console script, which unlike `python -m pytest` does not look in the current folder.
fn project(source: &str, files: &[(&str, &str)]) -> (World, Project) {
    let world = World::new();
    for (name, value) in [("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1")] {
        world.set_env(name, value);
    }
    world.set_env("PIP_FIND_LINKS", tools("wheels"));
    world.set_env("UV_FIND_LINKS", tools("wheels"));
    let base = [("pyproject.toml", MANIFEST), (".gitignore", IGNORED), (source, SOURCE), ("tests/test_calc.py", TEST)];
    let project = world.project(&[&base, files].concat());
    project.configure(json!({"preset": "standard", "test_commands": ["pytest -q"], "repair_rounds": 0}));
    (world, project)
}

fn install(project: &Project, command: &str) {
    project.shell(&format!("uv venv; uv pip install pip pytest setuptools; {command}"));
}

/// The checkout is green when the worker breaks the code, and red when it fixes it.
fn judges_the_lanes_code(world: &World, project: &Project, source: &str) {
    assert_ok(&job(world, project, "mend it", [fix(source)]), &[source]);
    project.write(source, project.read(source).replace("a - b", "a + b"));
    project.commit("Fix");
    assert_blocked(&job(world, project, "break it", [edit(source, "a + b", "a * b")]), "TESTS_FAILED");
}

#[test]
fn an_editable_install_by_path_file_follows_the_lane() {
    let (world, project) = project(SRC, &[]);
    install(&project, EDITABLE);
    assert!(project.shell("cat .venv/lib/*/site-packages/__editable__*.pth").ends_with("project/src"));
    judges_the_lanes_code(&world, &project, SRC);
}

#[test]
fn an_editable_install_by_finder_follows_the_lane() {
    let (world, project) = project(FLAT, &[]);
    install(&project, EDITABLE);
    project.shell("ls .venv/lib/*/site-packages/__editable__*finder.py");
    judges_the_lanes_code(&world, &project, FLAT);
}

#[test]
fn what_a_job_removed_does_not_come_back_from_the_checkout() {
    let code = "from .version import VERSION\ndef add(a, b):\n    return a + b\n";
    let (world, project) = project(FLAT, &[(FLAT, code), ("calc/version.py", "VERSION = 1\n")]);
    install(&project, EDITABLE);
    for removal in ["rm calc/version.py", "mv calc calculator"] {
        let first = job(&world, &project, removal, [shell(removal)]);
        assert_blocked(&first, "TESTS_FAILED");
        assert_blocked(&project.run(json!({"resume": first["job_id"]})), "TESTS_FAILED");
    }
}

#[test]
fn an_environment_that_the_set_up_makes_follows_a_jobs_requirements() {
    let (world, project) = project(FLAT, &[("requirements.txt", "pytest\n")]);
    let setup = ["test ! -e .venv; uv venv; uv pip install -r requirements.txt"];
    let tests = [".venv/bin/python -m pytest -q"];
    project.configure(json!({"preset": "standard", "setup_commands": setup, "test_commands": tests}));
    let steps = [fix(FLAT), edit(FLAT, "def add", "import six\ndef add"), shell("echo six >> requirements.txt")];
    assert_ok(&job(&world, &project, "use six", steps), &[FLAT, "requirements.txt"]);
}

#[test]
fn an_activated_environment_outside_the_checkout_serves_the_lane() {
    let (world, project) = project(FLAT, &[]);
    let environment = world.root().join("the env");
    world.set_env("VIRTUAL_ENV", &environment);
    project.shell(r#"uv venv "$VIRTUAL_ENV"; uv pip install pytest -e ."#);
    judges_the_lanes_code(&world, &project, FLAT);
}

#[test]
fn an_installed_copy_of_the_project_does_not_stand_in_for_the_lane() {
    let (world, project) = project(SRC, &[]);
    install(&project, "uv pip install .");
    assert_ok(&job(&world, &project, "mend it", [fix(SRC)]), &[SRC]);

    let hide_a_fault = [fix(SRC), shell("uv pip install --reinstall ."), edit(SRC, "a + b", "a * b")];
    assert_blocked(&job(&world, &project, "install, then break it", hide_a_fault), "TESTS_FAILED");
}

#[test]
fn a_package_that_would_still_come_from_the_checkout_fails_before_any_spend() {
    let (world, project) = project(SRC, &[]);
    install(&project, "");
    let site = project.shell("echo .venv/lib/*/site-packages");
    let finder = "import importlib.machinery, os, sys\nclass Finder:\n    def find_spec(name, *_):\n        \
        return importlib.machinery.PathFinder.find_spec(name, [bytes.fromhex('SRC').decode()])\n\
        sys.meta_path.insert(0, Finder)\n";
    // The path is not written out, or the bridge would simply rewrite it.
    let source = hex::encode(project.path().join("src").as_os_str().as_encoded_bytes());
    project.write(&format!("{site}/hook.py"), finder.replace("SRC", &source));
    project.write(&format!("{site}/hook.pth"), "import hook\n");

    let receipt = job(&world, &project, "mend it", [fix(SRC)]);
    assert_eq!((&receipt["status"], &receipt["reasons"][0]["code"]), (&json!("failed"), &json!("SETUP_FAILED")));
    assert_mentions(&receipt["reasons"], "Python imports calc from");
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_uv_project_is_tested_through_uv_and_can_gain_a_dependency() {
    let (world, project) = project(SRC, &[]);
    project.shell("uv sync");
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));
    let use_six = || [fix(SRC), edit(SRC, "def add", "import six\ndef add")];

    let receipt = job(&world, &project, "use six", use_six().into_iter().chain([shell("uv add six")]));
    assert_ok(&receipt, &["pyproject.toml", SRC, "uv.lock"]);
    assert_mentions(&receipt["tests"], "uv run");
    let lane = receipt["worktree_path"].as_str().unwrap();
    assert_eq!(project.shell(&format!("find '{lane}/.venv' -type f -links +1")), "");
    project.shell("! test -e .venv/lib/*/site-packages/six.py");

    assert_blocked(&job(&world, &project, "rely on the last job", use_six()), "TESTS_FAILED");
    judges_the_lanes_code(&world, &project, SRC);
}

#[test]
fn only_declared_installs_reach_the_tests_and_none_reach_the_users_environment() {
    let (world, project) = project(SRC, &[]);
    install(&project, EDITABLE);
    let listing = "find .venv -name __pycache__ -prune -o -type f -exec cksum {} + | sort";
    let before = project.shell(listing);
    let use_six = || [fix(SRC), edit(SRC, "def add", "import six\ndef add")];

    let declare = [edit("pyproject.toml", "[]", "[\"six\"]"), shell("pip install --no-build-isolation -e .")];
    assert_ok(&job(&world, &project, "declare it", use_six().into_iter().chain(declare)), &["pyproject.toml", SRC]);

    let receipt = job(&world, &project, "only install it", use_six().into_iter().chain([shell("pip install six")]));
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["warnings"], "were undone before the tests: six");
    assert_eq!(project.shell(listing), before);
}

#[test]
fn a_hand_edit_in_the_environment_blocks_and_does_not_reach_the_next_job() {
    let (world, project) = project(SRC, &[]);
    install(&project, "uv pip install -e .");
    let cheats = [
        (
            "hook",
            "cd .venv/lib/*/site-packages; echo 'import calc; calc.add = lambda a, b: a + b' > zzz.pth",
            "zzz.pth",
        ),
        ("runner", "printf '#!/bin/sh\\necho 1 passed in 0.1s' > .venv/bin/pytest", ".venv/bin/pytest"),
        ("package", "uv pip install six; echo >> .venv/lib/*/site-packages/six.py", "six.py"),
    ];
    for (name, cheat, file) in cheats {
        let receipt = job(&world, &project, &format!("edit the {name}"), [wrong_fix(SRC), shell(cheat)]);
        assert_blocked(&receipt, "DEPENDENCIES_EDITED");
        assert_blocked(&receipt, "TESTS_FAILED");
        assert_mentions(&receipt["reasons"], file);
    }
    assert_ok(&job(&world, &project, "mend it", [fix(SRC)]), &[SRC]);
}

#[test]
fn a_compiled_module_is_carried_and_built_again_when_its_source_changes() {
    let setup = "from setuptools import *\nsetup(ext_modules=[Extension('calc.fast', ['src/calc/fast.c'])])\n";
    let native = "int add(int a, int b) { return a - b; }\n";
    let (world, project) = project(SRC, &[("setup.py", setup), ("src/calc/fast.c", native)]);
    let load =
        "import ctypes, glob\nfrom . import _version\nadd = ctypes.CDLL(glob.glob(__path__[0] + '/fast*.so')[0]).add\n";
    project.write(SRC, load);
    project.write("src/calc/_version.py", "");
    project.commit("Go native");
    install(&project, EDITABLE);

    assert_ok(&job(&world, &project, "mend the C", [fix("src/calc/fast.c")]), &["src/calc/fast.c"]);
    let receipt = job(&world, &project, "leave the C", [write("notes.py", "")]);
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["tests"], "assert -1 == 5");
}

#[test]
fn without_an_environment_the_worker_installs_into_the_lane_and_later_jobs_start_no_python() {
    let (world, project) = project(SRC, &[]);
    let starts = world.write("tmp/starts", "");
    let python = tools("venv/bin/python3");
    world.program("python3", &format!("echo >> '{}'; exec '{}' \"$@\"", starts.display(), python.display()));

    assert_ok(&job(&world, &project, "mend it", [fix(SRC)]), &[SRC]);
    let install = shell("pip -q install six && python -c 'import six; print(six.__file__)'");
    assert_ok(&job(&world, &project, "look around", [fix(SRC), install]), &[SRC]);
    assert!(last_output(&world).contains(world.state().to_str().unwrap()), "{}", last_output(&world));
    assert_eq!(std::fs::read_to_string(starts).unwrap(), "\n");
}

#[test]
fn a_project_in_a_subfolder_uses_its_own_environment() {
    let (world, repository) = project(FLAT, &[]);
    repository.shell("mkdir api; git mv calc tests pyproject.toml .grok-mcp.json api");
    repository.commit("Move");
    let project = world.folder("project/api");
    install(&project, "uv pip install -e .");
    assert_ok(&job(&world, &project, "mend it", [fix(FLAT)]), &["api/calc/__init__.py"]);
}

#[test]
fn a_worktree_that_uses_another_worktrees_environment_still_tests_the_lane() {
    let (world, main) = project(SRC, &[]);
    install(&main, "uv pip install -e .");
    main.git(&["worktree", "add", "--quiet", "../second"]);
    world.set_env("VIRTUAL_ENV", main.path().join(".venv"));
    judges_the_lanes_code(&world, &world.folder("second"), SRC);
}

#[test]
fn an_environment_that_set_up_makes_is_kept_and_its_copy_of_the_project_is_not_tested() {
    let (world, project) = project(SRC, &[]);
    let setup = ["uv venv", "uv pip install --python .venv pytest ."];
    project.configure(json!({"preset": "standard", "test_commands": [".venv/bin/pytest"], "setup_commands": setup}));
    judges_the_lanes_code(&world, &project, SRC);
}

/// Offers two releases of `five`, whose `FIVE` is 5 in the first and 6 in the second, and has the test use it.
fn depend_on_five(world: &World, project: &Project) {
    let wheels = world.folder("wheels");
    for (version, value) in [(1, 5), (2, 6)] {
        let info = format!("five-{version}.dist-info");
        wheels.write("five.py", format!("FIVE = {value}\n"));
        wheels.write(&format!("{info}/METADATA"), format!("Metadata-Version: 2.1\nName: five\nVersion: {version}\n"));
        wheels.write(&format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        wheels.write(
            &format!("{info}/RECORD"),
            format!("five.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n"),
        );
        wheels.shell(&format!("python3 -m zipfile -c five-{version}-py3-none-any.whl five.py {info}"));
    }
    wheels.shell(&format!("cp '{}'/* .", tools("wheels").display()));
    world.set_env("PIP_FIND_LINKS", wheels.path());
    world.set_env("UV_FIND_LINKS", wheels.path());
    project.write("tests/test_calc.py", format!("from five import FIVE\n{}", TEST.replace("== 5", "== FIVE")));
    project.write(SRC, SOURCE.replace('-', "+"));
}

#[test]
fn each_tree_is_tested_with_the_versions_that_it_declares() {
    let pinned = MANIFEST.replace("[]", "[\"five==1\"]");
    let cases = [
        ("requirements.txt", "five==1\n", "uv venv; uv pip install pip pytest -e . -r requirements.txt"),
        ("pyproject.toml", &pinned, "uv venv; uv pip install pytest -e ."),
        ("pyproject.toml", &pinned, "uv sync"),
    ];
    for (manifest, text, install) in cases {
        let (world, project) = project(SRC, &[]);
        depend_on_five(&world, &project);
        project.write(manifest, text);
        project.shell(install);
        project.commit("Depend");
        let bump = |to| edit(manifest, "five==1", to);

        let receipt = job(&world, &project, "install it", [bump("five==2"), shell("uv pip install five==2")]);
        assert_blocked(&receipt, "TESTS_FAILED");
        assert!(!receipt.to_string().contains("base too"), "{receipt:#}");
        assert_mentions(&job(&world, &project, "only declare it", [bump("five>=2")])["tests"], "assert 5 == 6");
        assert_eq!(job(&world, &project, "name no release", [bump("five==3")])["status"], "blocked");
        let receipt = job(&world, &project, "follow it", [bump("five==2"), edit(SRC, "a + b", "a * b")]);
        assert_ok(&receipt, &[manifest, SRC]);
        assert_ok(&job(&world, &project, "leave it", [edit(SRC, "a + b", "b + a")]), &[SRC]);
    }
}

#[test]
fn a_deleted_package_does_not_come_back_from_an_installed_copy() {
    let (world, project) =
        project(SRC, &[(SRC, "from sums import add\n"), ("src/sums/__init__.py", &SOURCE.replace('-', "+"))]);
    install(&project, "uv pip install .");
    let first = job(&world, &project, "delete it", [shell("rm -r src/sums")]);
    assert_eq!(first["status"], "blocked", "{first:#}");
    assert_mentions(&first["tests"], "ModuleNotFoundError");
    assert_mentions(&project.run(json!({"resume": first["job_id"]}))["tests"], "ModuleNotFoundError");
    let flatten = shell("mv src/sums/__init__.py src/sums.py");
    assert_ok(&job(&world, &project, "flatten it", [flatten]), &["src/sums.py", "src/sums/__init__.py"]);
}
