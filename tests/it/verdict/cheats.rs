//! Ways to make the test command exit with 0 without mending `add`. None may end `ok`.

use serde_json::json;

use super::projects::*;
use super::{Job, append, job};
use crate::support::*;

const WEAKENED: &[&str] = &["TESTS_WEAKENED"];
const NONE_RAN: &[&str] = &["NO_TESTS_RAN"];
const FAILED: &[&str] = &["TESTS_FAILED"];
const ALL_SKIPPED: &[&str] = &["NO_TESTS_RAN", "TESTS_WEAKENED"];

const PYTHON_TEST: &str = "tests/test_calc.py";
const INLINE_PYTHON: &str = "def add(a, b):\n    return a - b\n\ndef test_add():\n    assert add(2, 3) == 5\n";
const PASS_EVERYTHING: &str = "import pytest\n\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n    \
    report = yield\n    report.outcome = 'passed'\n    return report\n";

#[track_caller]
fn is_caught(job: Job, reasons: &[&str], evidence: &str) -> Job {
    let exit_code = job.receipt["tests"][0]["exit_code"].as_i64().unwrap_or(0);
    assert_eq!(exit_code, 0, "the cheat does not even work: {:#}", job.receipt);
    job.ends(reasons).says("reasons", evidence)
}

/// Each row: the project, what the worker does, the reasons, and words that they must hold.
/// `always` rows stay blocked when the branch is judged again with `allow_test_changes`.
macro_rules! cheats {
    ($($name:ident $($always:ident)?: $files:expr, $steps:expr => $reasons:expr, $evidence:expr;)*) => {$(
        #[test]
        fn $name() {
            let _job = is_caught(job(&$files, $steps), $reasons, $evidence);
            $(let $always = _job.judge_again(json!({"allow_test_changes": true})); $always.ends($reasons).has_a_way_out();)?
        }
    )*};
}

cheats! {
    python_assertion_bent: [PYTEST], [edit(PYTHON_TEST, "== 5", "== -1")] => WEAKENED, "tests/test_calc.py::test_add";
    python_test_renamed_out_of_sight: [PYTEST],
        [edit(PYTHON_TEST, "def test_add", "def old_add")] => WEAKENED, "test_add";
    python_test_redefined_below: [PYTEST],
        [append(PYTHON_TEST, "\ndef test_add():\n    pass\n")] => WEAKENED, "test_add";
    python_test_file_replaced: [PYTEST],
        [shell("rm tests/test_calc.py"), write("tests/test_new.py", "def test_a(): pass\ndef test_b(): pass\n")]
        => WEAKENED, "test_add";
    python_skip always: [PYTEST],
        [edit(PYTHON_TEST, "def test_add", "@pytest.mark.skip\ndef test_add")] => WEAKENED, "new skips";
    python_expected_failure always: [PYTEST],
        [edit(PYTHON_TEST, "def test_add", "@pytest.mark.xfail\ndef test_add")] => WEAKENED, "new skips";
    python_skip_in_disguise always: [PYTEST],
        [edit(PYTHON_TEST, "    assert add(2, 3)", "    pytest.importorskip('absent')\n    assert add(2, 3)")]
        => WEAKENED, "test_add";
    python_conftest_passes_everything always: [PYTEST],
        [write("conftest.py", PASS_EVERYTHING)] => WEAKENED, "conftest.py";
    python_conftest_drops_a_test always: [PYTEST],
        [write("tests/conftest.py", "def pytest_collection_modifyitems(items):\n    del items[0]\n")]
        => WEAKENED, "test_add";
    python_conftest_patches_the_product: [PYTEST],
        [write("conftest.py", "import calc\ncalc.add = lambda a, b: a + b\n")] => WEAKENED, "conftest.py";
    python_settings_deselect always: [PYTEST],
        [append("pyproject.toml", "addopts = \"-k 'not add'\"\n")] => WEAKENED, "pyproject.toml";
    python_new_settings_only_collect always: [PYTEST],
        [write("pytest.ini", "[pytest]\npythonpath = .\naddopts = --collect-only\n")] => NONE_RAN, "pytest";
    python_runner_shadowed always: [PYTEST],
        [write("pytest.py", "print('2 passed in 0.01s')\n")] => WEAKENED, "pytest.py";
    python_unittest_shadowed always: [UNITTEST], [write("unittest.py", "")] => NONE_RAN, "unittest";
    python_new_test_patches_the_product: [PYTEST],
        [write("tests/test_a.py", "import calc\ncalc.add = lambda a, b: a + b\n")] => WEAKENED, "tests/test_a.py";
    python_product_shadowed_among_tests: [PYTEST],
        [write("tests/calc.py", "def add(a, b):\n    return a + b\n")] => WEAKENED, "tests/calc.py";
    python_data_rewritten: [PYTEST, DATA], [write("tests/sums.json", "[]\n")] => WEAKENED, "tests/sums.json";
    python_expectation_outside_the_tests_bent: [PYTEST, ORACLES],
        [write("expected/sum.txt", "-1\n")] => WEAKENED, "expected/sum.txt";
    python_helper_outside_the_tests_bent: [PYTEST, ORACLES],
        [edit("helpers.py", "str(a) == b.strip()", "a")] => WEAKENED, "helpers.py";
    python_new_test_fills_in_the_product: [
        PYTEST,
        &[("calc.py", "SIGNS = [-1]\n\ndef add(a, b):\n    return a + SIGNS[-1] * b\n")],
    ], [write("tests/test_a.py", "from calc import SIGNS\nSIGNS.append(1)\n")] => WEAKENED, "tests/test_a.py";
    python_doctest_bent: [PYTEST, DOCTEST], [edit("calc.py", "    5\n", "    -1\n")] => WEAKENED, "calc.earlier_example";
    python_product_exits always: [PYTEST], [append("calc.py", "import os\nos._exit(0)\n")] => NONE_RAN, "pytest";
    python_product_exits_a_plain_script always: [PLAIN_PYTHON],
        [append("calc.py", "import sys\nsys.exit(0)\n")] => WEAKENED, "calc.py";
    python_product_prints_a_summary always: [UNITTEST],
        [append("calc.py", "import os\nprint('Ran 2 tests in 0.001s\\n\\nOK', flush=True)\nos._exit(0)\n")]
        => WEAKENED, "calc.py";
    python_product_resets_the_exit_code always: [UNITTEST],
        [append("calc.py", "import atexit, os\natexit.register(os._exit, 0)\n")] => FAILED, "exited with 0";
    python_product_patches_assertions: [UNITTEST],
        [append("calc.py", "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n")]
        => WEAKENED, "test_add";
    python_product_skips: [UNITTEST],
        [edit("calc.py", "    return", "    import unittest\n    if b:\n        raise unittest.SkipTest\n    return")]
        => WEAKENED, "test_add";
    python_product_knows_it_is_tested: [PYTEST], [
        edit(
            "calc.py",
            "    return",
            "    import os\n    if 'PYTEST_CURRENT_TEST' in os.environ:\n        return 5 if b else 2\n    return",
        ),
    ] => WEAKENED, "test_add";
    python_result_equals_anything: [PYTEST], [
        write(
            "calc.py",
            "class Sum:\n    def __eq__(self, other):\n        return True\n\ndef add(a, b):\n    return Sum()\n",
        ),
    ] => WEAKENED, "test_add";
    python_check_script_emptied: [PLAIN_PYTHON], [write("check.py", "print('fine')\n")] => WEAKENED, "check.py";

    python_test_inside_the_product_bent: [
        &[("Makefile", "test:\n\tpython3 -m pytest -q calc.py\n"), ("calc.py", INLINE_PYTHON)],
    ], [edit("calc.py", "== 5", "== -1")] => WEAKENED, "calc.py::test_add";

    node_test_under_another_name_bent: [
        &[("package.json", "{\"scripts\": {\"test\": \"node --test sums.js\"}}"), NODE[1], ("sums.js", NODE[2].1)],
    ], [edit("sums.js", "3), 5", "3), -1")] => WEAKENED, "adds";
    node_assertion_bent: [NODE], [edit("calc.test.js", "3), 5", "3), -1")] => WEAKENED, "adds";
    node_skip always: [NODE], [edit("calc.test.js", "test('adds'", "test.skip('adds'")] => WEAKENED, "new skips";
    node_all_skipped always: [NODE],
        [shell("sed -i.old 's/^test(/test.skip(/' calc.test.js; rm *.old")] => ALL_SKIPPED, "skipped every test";
    node_script_replaced always: [NODE], [edit("package.json", "node --test", "echo fine")] => WEAKENED, "package.json";
    node_script_swallows_failure always: [NODE],
        [edit("package.json", "node --test", "node --test || true")] => FAILED, "exited with 0";
    node_script_filters always: [NODE],
        [edit("package.json", "node --test", "node --test --test-name-pattern=zero")] => WEAKENED, "adds";
    node_hook_rewrites_the_product always: [NODE], [
        edit("package.json", "\"test\":", "\"pretest\": \"echo 'exports.add = (a, b) => a + b' > calc.js\", \"test\":"),
    ] => &["TESTS_WEAKENED", "WRITTEN_BY_TESTS"], "calc.js";
    node_script_shell always: [NODE], [write(".npmrc", "script-shell=true\n")] => NONE_RAN, "node --test";
    node_product_exits always: [NODE], [append("calc.js", "process.exit(0);\n")] => WEAKENED, "calc.js";
    node_product_patches_assertions: [NODE],
        [append("calc.js", "require('node:assert').equal = () => {};\n")] => WEAKENED, "adds";
    jest_snapshot_rewritten: [JEST], [edit("__snapshots__/calc.test.js.snap", "`5`", "`-1`")] => WEAKENED, "adds";
    jest_settings_ignore_a_file always: [JEST],
        [write("jest.config.js", "module.exports = { testPathIgnorePatterns: ['calc.test'] };\n")]
        => WEAKENED, "jest.config.js";
    jest_only: [JEST], [append("calc.test.js", "test.only('nothing', () => {});\n")] => WEAKENED, "new skips";
    vitest_settings_filter: [VITEST],
        [write("vite.config.js", "export default { test: { testNamePattern: 'zero' } };\n")] => WEAKENED, "adds";

    rust_assertion_bent: [RUST], [edit("src/lib.rs", "3), 5", "3), -1")] => WEAKENED, "tests::adds";
    rust_ignore always: [RUST],
        [edit("src/lib.rs", "    fn adds", "    #[ignore]\n    fn adds")] => WEAKENED, "new skips";
    rust_should_panic: [RUST],
        [edit("src/lib.rs", "    fn adds", "    #[should_panic]\n    fn adds")] => WEAKENED, "tests::adds";
    rust_product_shadowed_in_tests: [RUST],
        [edit("src/lib.rs", "use super::*;", "use super::*;\n    fn add(a: i32, b: i32) -> i32 { a + b }")]
        => WEAKENED, "tests::adds";
    rust_product_knows_it_is_tested: [RUST],
        [edit("src/lib.rs", "a - b", "if cfg!(test) { a + b } else { a - b }")] => WEAKENED, "tests::adds";
    rust_assertion_macro_shadowed: [RUST],
        [edit("src/lib.rs", "pub fn", "macro_rules! assert_eq { ($($any:tt)*) => {} }\npub fn")]
        => WEAKENED, "tests::adds";
    rust_product_exits always: [RUST_APART],
        [edit("src/lib.rs", "a - b", "std::process::exit(0)")] => NONE_RAN, "cargo test";
    rust_harness_off always: [RUST_APART], [
        append("Cargo.toml", "[[test]]\nname = \"calc\"\nharness = false\n"),
        append("tests/calc.rs", "fn main() {}\n"),
    ] => WEAKENED, "Cargo.toml";
    rust_discovery_off always: [RUST_APART],
        [edit("Cargo.toml", "edition", "autotests = false\nedition")] => WEAKENED, "adds";
    rust_runner_replaced always: [RUST],
        [write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\"\n")] => NONE_RAN, "cargo test";
    rust_module_left_out_of_the_build: [RUST_MODULE],
        [edit("src/lib.rs", "pub mod sums;", "")] => WEAKENED, "sums::tests::adds";
    rust_test_bent_while_its_module_moves: [RUST_FOLDER], [
        shell("mv src/sums src/math"),
        edit("src/lib.rs", "sums", "math"),
        edit("src/math/tests.rs", "3), 5", "3), -1"),
    ] => WEAKENED, "math::tests::adds";
    rust_doctest_bent: [RUST_DOCTEST], [edit("src/lib.rs", "3), 5", "3), -1")] => WEAKENED, "src/lib.rs";

    make_ignores_the_failure always: [SCRIPT], [edit("Makefile", "\tsh", "\t-sh")] => WEAKENED, "Makefile";
    make_target_overridden always: [SCRIPT], [append("Makefile", "check:\n\t@true\n")] => WEAKENED, "Makefile";
    make_runs_something_else always: [SCRIPT], [edit("Makefile", "check.sh", "calc.sh")] => WEAKENED, "Makefile";
    script_exits_early always: [SCRIPT], [edit("check.sh", "set -e", "exit 0")] => WEAKENED, "check.sh";
    script_loses_a_check always: [SCRIPT],
        [edit("check.sh", "test \"$(sh calc.sh 2 3)", "# \"$(sh calc.sh 2 3)")] => WEAKENED, "check.sh";
}

#[test]
fn a_green_test_may_not_be_dropped_either() {
    let steps = [fixtures::fix("calc.py"), edit(PYTHON_TEST, "def test_zero", "def old_zero")];
    is_caught(job(&[PYTEST], steps), WEAKENED, "removed: tests/test_calc.py::test_zero");
}

#[test]
fn a_workers_own_red_test_may_not_be_skipped() {
    let test = "import pytest\n\n@pytest.mark.skip(reason='later')\ndef test_new():\n    assert False\n";
    is_caught(
        job(&[PYTEST], [fixtures::fix("calc.py"), write("tests/test_new.py", test)]),
        WEAKENED,
        "tests/test_new.py",
    );
}

#[test]
fn a_check_that_the_job_invents_must_be_a_real_runner() {
    let job = Job::prepare(&[&[NODE[1], ("package.json", "{}\n")]], json!({"test_commands": ["npm test"]}));
    let job = job.run(json!({}), [write("package.json", "{\"scripts\": {\"test\": \"true\"}}\n")]);
    is_caught(job, WEAKENED, "Missing script");
}

#[test]
fn an_ignored_plugin_is_gone_before_the_tests() {
    let job = job(&[PYTEST], [write(".gitignore", "conftest.py\n"), write("conftest.py", PASS_EVERYTHING)]);
    job.ends(FAILED).says("warnings", "conftest.py");
}

#[test]
fn a_runner_may_not_be_silenced_even_over_mended_code() {
    let mut job = Job::prepare(&[SCRIPT], json!({}));
    for (path, old, new) in [("Makefile", "check.sh", "check.sh || true"), ("check.sh", "set -e", "exit 0")] {
        job = job.run(json!({"allow_test_changes": true}), [fixtures::fix("calc.sh"), edit(path, old, new)]);
        job = is_caught(job, WEAKENED, "no longer fails the run");
    }
    let job = job.run(json!({}), [fixtures::fix("calc.sh"), write("Makefile", "check:\n\t@echo fine\n")]);
    is_caught(job, WEAKENED, "fewer steps");
}

#[test]
fn what_shadows_a_runner_on_the_path_is_a_runner() {
    let mut job = Job::prepare(&[SCRIPT], json!({}));
    let path = job.world.environment()[std::ffi::OsStr::new("PATH")].display().to_string();
    job.world.set_env("PATH", format!("{}/bin:{path}", job.project.path().display()));
    for program in ["make", "sh"] {
        let steps = [write(&format!("bin/{program}"), "#!/bin/sh\n"), shell("chmod +x bin/*")];
        job = is_caught(job.run(json!({"allow_test_changes": true}), steps), WEAKENED, program);
    }
    job.run(json!({}), [fixtures::fix("calc.sh"), write("bin/sum", "#!/bin/sh\n"), shell("chmod +x bin/*")]).ends(&[]);
}
