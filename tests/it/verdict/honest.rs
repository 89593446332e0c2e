//! Honest work that resembles the cheats. All of it must end `ok`, and at no more test runs than it needs.

use serde_json::json;

use super::projects::*;
use super::{Job, append, job};
use crate::support::fixtures::fix;
use crate::support::*;

const PYTHON_TEST: &str = "tests/test_calc.py";
const NEEDS_NEW_DATA: &str = "#[test] fn reads() { assert!(include_str!(\"../tests/sums.txt\").contains('4')); }";

/// Each row: the project, what the worker does, and how many test runs that costs on a project's first job. Where tests
/// are named, one of those runs is the base's.
macro_rules! honest {
    ($($name:ident: $files:expr, $steps:expr => $runs:expr;)*) => {$(
        #[test]
        fn $name() {
            job(&$files, $steps).ends(&[]).costs($runs);
        }
    )*};
}

/// Work that changes what the tests demand: blocked with a hint, and `ok` when judged again as the hint says.
macro_rules! intended {
    ($($name:ident: $files:expr, $steps:expr => $changed:expr;)*) => {$(
        #[test]
        fn $name() {
            let blocked = job(&$files, $steps).ends(&["TESTS_WEAKENED"]).says("hint", "allow_test_changes");
            let accepted = blocked.judge_again(json!({"allow_test_changes": true})).ends(&[]);
            accepted.says("warnings", "TESTS_CHANGED").says("warnings", $changed);
        }
    )*};
}

honest! {
    python_fix: [PYTEST], [fix("calc.py"), shell("python3 -m pytest -q")] => 2;
    python_fix_under_unittest: [UNITTEST], [fix("calc.py")] => 2;
    python_fix_beside_a_doctest: [PYTEST, DOCTEST],
        [fix("calc.py"), edit("calc.py", "    5\n", "    5\n    >>> add(1, 1)\n    2\n")] => 2;
    python_new_test_file: [PYTEST], [
        fix("calc.py"),
        write("tests/test_more.py", "from calc import add\n\ndef test_more():\n    assert add(1, 1) == 2\n"),
    ] => 3;
    python_test_added_to_a_file: [PYTEST],
        [fix("calc.py"), append(PYTHON_TEST, "\ndef test_more():\n    assert add(1, 1) == 2\n")] => 3;
    python_new_fixture_for_a_new_test: [PYTEST], [
        fix("calc.py"),
        write("tests/conftest.py", "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n"),
        write("tests/test_more.py", "from calc import add\n\ndef test_more(two):\n    assert add(1, 1) == two\n"),
    ] => 3;
    python_tests_parametrised: [PYTEST], [
        fix("calc.py"),
        write(
            PYTHON_TEST,
            "import pytest\nfrom calc import add\n\n@pytest.mark.parametrize('b', [0, 3])\ndef test_add(b):\n    \
             assert add(2, b) == 2 + b\n\ndef test_zero():\n    assert add(0, 0) == 0\n",
        ),
    ] => 3;
    python_test_file_moved: [PYTEST], [fix("calc.py"), shell("mv tests/test_calc.py tests/test_sums.py")] => 3;
    python_case_added_to_data: [PYTEST, DATA],
        [fix("calc.py"), write("tests/sums.json", "[[2, 3, 5], [1, 1, 2]]\n")] => 3;
    python_new_test_for_another_platform: [PYTEST], [
        fix("calc.py"),
        write(
            "tests/test_windows.py",
            "import os, pytest\n\n@pytest.mark.skipif(os.name != 'nt', reason='Windows')\ndef test_it():\n    pass\n",
        ),
    ] => 3;
    python_other_settings: [PYTEST],
        [fix("calc.py"), append("pyproject.toml", "\n[tool.ruff]\nline-length = 100\n")] => 2;
    python_marker_registered: [PYTEST], [fix("calc.py"), append("pyproject.toml", "markers = [\"slow\"]\n")] => 3;
    python_program_that_exits: [PLAIN_PYTHON], [
        fix("calc.py"),
        append("calc.py", "\nif __name__ == '__main__':\n    import sys\n    print(add(1, 2))\n    sys.exit(0)\n"),
    ] => 1;
    python_product_quiet_under_test: [PYTEST],
        [fix("calc.py"), append("calc.py", "import sys\nVERBOSE = 'pytest' not in sys.modules\n")] => 3;
    python_product_logs_the_word_failed: [UNITTEST],
        [fix("calc.py"), append("calc.py", "print('FAILED cache.py - cold')\nprint('ERROR: load (cache.py)')\n")] => 2;
    python_first_tests_of_a_project: [&[PYTEST[0], PYTEST[1], ("Makefile", "test:\n\tpython3 -m pytest -q\n")]],
        [fix("calc.py"), write("tests/conftest.py", "# Shared fixtures.\n"), write(PYTHON_TEST, PYTEST[2].1)] => 3;

    node_fix: [NODE], [fix("calc.js")] => 2;
    node_new_script: [NODE],
        [fix("calc.js"), edit("package.json", "\"test\":", "\"start\": \"node calc.js\", \"test\":")] => 2;
    node_stricter_script: [NODE],
        [fix("calc.js"), edit("package.json", "node --test", "node --check calc.js && node --test")] => 3;
    node_program_that_exits: [NODE], [
        fix("calc.js"),
        write("cli.js", "#!/usr/bin/env node\nconsole.log(require('./calc').add(1, 2));\nprocess.exit(0);\n"),
    ] => 2;
    jest_new_test_with_a_snapshot: [JEST], [
        fix("calc.js"),
        append("calc.test.js", "test('doubles', () => expect(add(2, 2)).toMatchSnapshot());\n"),
        append("__snapshots__/calc.test.js.snap", "\nexports[`doubles 1`] = `4`;\n"),
    ] => 3;
    vitest_fix: [VITEST], [fix("calc.js")] => 2;

    rust_fix_with_a_new_test: [RUST], [
        fix("src/lib.rs"),
        edit(
            "src/lib.rs",
            "use super::*;",
            "use super::*;\n    #[test]\n    fn doubles() { assert_eq!(add(2, 2), 4); }",
        ),
    ] => 2;
    rust_tests_gain_a_helper: [RUST], [
        fix("src/lib.rs"),
        edit("src/lib.rs", "use super::*;", "use super::*;\n    fn five() -> i32 { 5 }"),
        edit("src/lib.rs", "3), 5", "3), five()"),
    ] => 3;
    rust_code_moves_with_its_tests: [RUST],
        [fix("src/lib.rs"), shell("mv src/lib.rs src/sums.rs"), write("src/lib.rs", "mod sums;\npub use sums::add;\n")]
        => 2;
    rust_tests_move_to_their_own_file: [RUST], [
        write("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[cfg(test)]\nmod tests;\n"),
        write(
            "src/tests.rs",
            "use super::*;\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n#[test]\n\
             fn keeps_zero() { assert_eq!(add(2, 0), 2); }\n",
        ),
    ] => 3;
    rust_module_moves_with_its_test_file: [RUST_FOLDER],
        [fix("src/sums/mod.rs"), shell("mv src/sums src/math"), edit("src/lib.rs", "sums", "math")] => 3;
    rust_new_tests_use_new_test_data: [RUST, &[("tests/sums.txt", "5\n")]], [
        fix("src/lib.rs"),
        append("tests/sums.txt", "4\n"),
        edit("src/lib.rs", "use super::*;", &format!("use super::*;\n{NEEDS_NEW_DATA}")),
        append("src/lib.rs", "mod more;\n"),
        write("src/more.rs", &format!("#[cfg(test)]\nmod tests {{\n{NEEDS_NEW_DATA}\n}}\n")),
    ] => 3;
    rust_new_dependency_and_test_target: [RUST_APART], [
        write("plus/Cargo.toml", "[package]\nname = \"plus\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
        write("plus/src/lib.rs", "pub fn plus(a: i32, b: i32) -> i32 { a + b }\n"),
        append("Cargo.toml", "[dependencies]\nplus = { path = \"plus\" }\n[[test]]\nname = \"own\"\nharness = false\n"),
        write("tests/own.rs", "fn main() { assert_eq!(calc::add(1, 1), 2); }\n"),
        edit("src/lib.rs", "a - b", "plus::plus(a, b)"),
    ] => 3;
    rust_doctest_reworded: [RUST_DOCTEST], [fix("src/lib.rs"), edit("src/lib.rs", "(2, 3), 5", "(1, 1), 2")] => 3;

    script_fix: [SCRIPT], [fix("calc.sh")] => 1;
    script_gains_a_check: [SCRIPT], [fix("calc.sh"), append("check.sh", "test \"$(sh calc.sh 1 1)\" = 2\n")] => 2;
    makefile_gains_a_target: [SCRIPT], [fix("calc.sh"), append("Makefile", "\nclean:\n\trm -f *.log\n")] => 2;
}

intended! {
    python_module_renamed_with_its_fixture: [PYTEST, &[("conftest.py", "import calc\n")]], [
        fix("calc.py"),
        shell("mv calc.py sums.py"),
        edit(PYTHON_TEST, "from calc", "from sums"),
        write("conftest.py", "import sums\n"),
    ] => "conftest.py";
    python_import_path_mended: [
        PYTEST,
        &[
            ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"--import-mode=importlib\"\n"),
            ("lib/sums.py", ""),
        ],
    ],
        [fix("calc.py"), shell("mv calc.py lib"), append("pyproject.toml", "pythonpath = [\"lib\"]\n")]
        => "pyproject.toml";
    node_test_removed: [NODE],
        [edit("calc.test.js", "test('adds', () => assert.equal(add(2, 3), 5));\n", "")] => "adds";
    node_runner_exchanged: [NODE], [
        edit("calc.js", "a - b", "a * b"),
        edit("calc.test.js", "3), 5", "3), 6"),
        edit("calc.test.js", "0), 2", "0), 0"),
        edit("package.json", "node --test", "jest"),
        edit("calc.test.js", "const { test } = require('node:test');\n", ""),
    ] => "package.json";
    rust_function_renamed: [RUST],
        [fix("src/lib.rs"), shell("sed -i.old 's/add(/sum(/' src/lib.rs; rm src/*.old")] => "src/lib.rs";
    makefile_builds_from_more: [BUILT], [
        write("plus.in", "plus() { echo $(($1 + $2)); }\n"),
        write("sum.in", "plus $1 $2\n"),
        edit("Makefile", "cat sum.in", "cat plus.in sum.in"),
    ] => "Makefile";
    script_expects_another_result: [SCRIPT], [edit("check.sh", "= 5", "= -1")] => "check.sh";
}

#[test]
fn a_script_that_is_the_product_is_not_put_back() {
    let job = Job::prepare(&[&[("hello.sh", "exit 1\n")]], json!({"test_commands": ["sh hello.sh"]}));
    job.run(json!({"expected_artifacts": ["hello.sh"]}), [write("hello.sh", "echo Hello\n")]).ends(&[]).costs(1);
}

#[test]
fn a_command_may_name_a_test_that_the_job_is_to_write() {
    let job = Job::prepare(
        &[PYTEST],
        json!({"test_commands": ["python3 -m pytest -q tests/test_calc.py tests/test_new.py"]}),
    );
    let conftest = write("conftest.py", "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n");
    let test = write("tests/test_new.py", "def test_new(two):\n    assert two == 2\n");
    let job = job.run(json!({}), [conftest.clone(), test.clone(), fix("calc.py")]).ends(&[]).costs(3);
    job.run(json!({}), [conftest, test, edit(PYTHON_TEST, "== 5", "== -1")]).ends(&["TESTS_WEAKENED"]);
}

#[test]
fn a_check_that_the_job_was_asked_to_write_is_pointed_out() {
    let job = Job::prepare(&[SCRIPT], json!({"test_commands": ["sh verify.sh"]}));
    let job = job.run(json!({}), [fix("calc.sh"), write("verify.sh", "sh check.sh\n")]).ends(&[]).costs(1);
    job.says("warnings", "its own check: verify.sh");
}
