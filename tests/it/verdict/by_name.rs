//! Each test that the base knows must pass, by name, however it might go missing.

use serde_json::json;

use super::conformance::CMAKE;
use super::projects::*;
use super::{Job, append, job};
use crate::support::fixtures::{Files, fix};
use crate::support::*;

const WEAKENED: &[&str] = &["TESTS_WEAKENED"];

#[track_caller]
fn stays_blocked(job: Job, test: &str) {
    job.ends(WEAKENED).says("reasons", test).judge_again(json!({"allow_test_changes": true})).ends(WEAKENED);
}

fn with_command(files: &[Files], command: &str) -> Job {
    Job::prepare(files, json!({"test_commands": [command]}))
}

#[test]
fn product_code_may_not_set_the_flag_that_skips_a_test() {
    let conditional =
        PYTEST[2].1.replace("def test_add", "import calc\n@pytest.mark.skipif(calc.OLD, reason='')\ndef test_add");
    let files = [("calc.py", "OLD = False\ndef add(a, b):\n    return a - b\n"), (PYTEST[2].0, &*conditional)];
    stays_blocked(job(&[PYTEST, &files], [edit("calc.py", "False", "True")]), "test_calc.py::test_add");
}

#[test]
fn product_code_may_not_skip_a_whole_file() {
    let other: Files = &[("tests/test_other.py", "def test_other():\n    pass\n")];
    let job = job(&[PYTEST, other], [append("calc.py", "import pytest\npytest.importorskip('absent')\n")]);
    stays_blocked(job, "new skips after the changes to calc.py: tests/test_calc.py::test_add");
}

#[test]
fn a_skip_is_counted_where_the_command_keeps_the_names_from_the_bridge() {
    let job = with_command(&[PYTEST], "PYTHONPATH=. pytest -q");
    let skip = "    if b:\n        __import__('pytest').skip()\n    return";
    stays_blocked(job.run(json!({}), [edit("calc.py", "    return", skip)]), "1 tests are skipped, and 0 were");
}

#[test]
fn go_code_may_not_filter_its_tests_and_the_command_need_not_be_verbose() {
    let filter = append("sums/sums.go", "\nfunc init() { os.Args = append(os.Args, \"-test.run=Zero\") }\n");
    stays_blocked(with_command(&[GO], "go test ./...").run(json!({}), [filter]), "calc/sums.TestAdds");
}

const SECOND_PACKAGE: Files = &[
    ("more/more.go", "package more\n\nconst Five = 5\n"),
    (
        "more/more_test.go",
        "package more\n\nimport \"testing\"\n\nfunc TestAdds(t *testing.T) {\n\tif Five != 5 {\n\t\tt.Fail()\n\t}\n}\n",
    ),
];

#[test]
fn a_new_go_module_may_not_take_a_red_package_out_of_reach() {
    stays_blocked(job(&[GO, SECOND_PACKAGE], [write("sums/go.mod", "module sums\n")]), "calc/sums.TestAdds");
}

#[test]
fn a_known_failure_excuses_only_the_test_that_was_red() {
    let job = Job::prepare(&[GO, SECOND_PACKAGE], json!({"known_failures": ["TestAdds"]}));
    let job = job.run(json!({}), [write("notes.txt", "a")]).ends(&[]).says("warnings", "calc/sums.TestAdds");
    let job = job
        .run(json!({}), [edit("more/more.go", "= 5", "= 6")])
        .ends(&["TESTS_FAILED"])
        .says("hint", "red at the base");
    assert_eq!(job.receipt["tests"][0]["new_failures"], json!(["calc/more.TestAdds"]));
}

#[test]
fn a_new_namesake_does_not_excuse_the_file_that_the_command_names() {
    let steps =
        [edit("tests/test_calc.py", "== 5", "== -1"), write("tests/unit/test_calc.py", "def test_a():\n    pass\n")];
    let job = with_command(&[PYTEST], "pytest tests/test_calc.py").run(json!({}), steps);
    job.ends(WEAKENED).says("reasons", "tests/test_calc.py::test_add");
}

#[test]
fn ctest_with_no_tests_is_no_pass() {
    let empty: Files =
        &[("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(calc NONE)\nenable_testing()\n")];
    job(&[CMAKE, empty], [fix("calc.c")]).ends(&["NO_TESTS_RAN"]);
}

#[test]
fn a_removal_that_is_allowed_is_named() {
    let steps = [fix("calc.py"), edit("tests/test_calc.py", "def test_zero", "def old_zero")];
    let job = Job::prepare(&[PYTEST], json!({})).run(json!({"allow_test_changes": true}), steps);
    job.ends(&[]).says("warnings", "tests were removed: tests/test_calc.py::test_zero");
}

#[test]
fn names_that_change_by_themselves_do_not_block() {
    let random = "const word = () => Math.random().toString(36).replace(/[^a-z]/g, '');\n\
        test(`greets ${word()}`, () => {});\ntest(`runs at ${Date.now()}`, () => {});\n";
    let job = Job::prepare(&[NODE, &[("calc.test.js", &format!("{}{random}", NODE[2].1))]], json!({}));
    let job = job.run(json!({}), [fix("calc.js")]).ends(&[]);
    let job = job.run(json!({}), [fix("calc.js"), append("calc.test.js", "test('more', () => {});\n")]).ends(&[]);
    job.run(json!({}), [fix("calc.js"), edit("calc.test.js", "keeps zero", "other")])
        .ends(WEAKENED)
        .says("reasons", "keeps zero");
}

#[test]
fn a_doctest_may_move_down_its_file() {
    job(&[RUST_DOCTEST], [fix("src/lib.rs"), edit("src/lib.rs", "/// ```\n/// assert", "\n\n/// ```\n/// assert")])
        .ends(&[])
        .costs(2);
}

#[test]
fn a_jobs_own_results_are_the_next_jobs_base() {
    let first = job(&[PYTEST], [fix("calc.py")]).ends(&[]).costs(2);
    first.project.bridge(&["apply", first.receipt["job_id"].as_str().unwrap()]).output().success();
    first.run(json!({}), [append("calc.py", "ONE = 1\n")]).ends(&[]).costs(1);
}

#[test]
fn a_remembered_base_is_run_again_before_it_blocks() {
    let needs_a_tool = "import shutil, pytest\n\n@pytest.mark.skipif(not shutil.which('helper'), reason='')\ndef test_it():\n    pass\n";
    let job = Job::prepare(&[PYTEST, &[("tests/test_tool.py", needs_a_tool)]], json!({}));
    let tool = job.world.program("helper", "true");
    let job = job.run(json!({}), [fix("calc.py")]).ends(&[]);
    std::fs::remove_file(tool).unwrap();
    job.run(json!({}), [fix("calc.py")]).ends(&[]).costs(2);
}

#[test]
fn results_are_read_however_quiet_the_command_is() {
    for command in ["python3 -m pytest -qq", "python3 -m pytest > /dev/null", "python3 -m pytest -p no:terminal"] {
        let job = with_command(&[PYTEST], command).run(json!({}), [fix("calc.py")]).ends(&[]);
        assert_eq!(job.receipt["tests"][0]["passed"], 2, "{command}");
    }
}

#[test]
fn a_run_that_a_test_starts_is_not_the_projects() {
    let nested = "import subprocess\n\ndef test_nested(tmp_path):\n    \
        (tmp_path / 'test_red.py').write_text('def test_red(): assert 0')\n    \
        assert subprocess.run(['pytest'], cwd=tmp_path).returncode == 1\n";
    let job = job(&[PYTEST, &[("tests/test_nested.py", nested)]], [fix("calc.py")]).ends(&[]);
    assert_eq!(job.receipt["tests"][0]["passed"], 3);
}

#[test]
fn an_unknown_runner_is_said_to_give_an_exit_code_only() {
    let job = Job::prepare(&[SCRIPT], json!({"known_failures": ["sum"]}));
    let job = job
        .run(json!({}), [write("notes.txt", "a")])
        .ends(&["TESTS_FAILED"])
        .says("hint", "`known_failures` cannot work");
    let job = job.says("reasons", "in the same way at the base").run(json!({}), [fix("calc.sh")]).ends(&[]).costs(1);
    assert_eq!(job.receipt["tests"][0]["exit_code_only"], true);
}

#[test]
fn a_crash_of_the_runner_is_not_blamed_on_the_base() {
    let job = job(&[PYTEST], [append("calc.py", "import os\nos._exit(1)\n")]).ends(&["TESTS_FAILED"]);
    assert!(!job.receipt["reasons"].to_string().contains("base"), "{:#}", job.receipt);
}

#[test]
fn a_demand_for_full_coverage_takes_new_code_with_its_test_and_may_not_be_lowered() {
    let settings = format!("{}addopts = '--cov=calc --cov-fail-under=100'\n", PYTEST[0].1);
    let job = Job::prepare(&[PYTEST, &[("pyproject.toml", &settings)]], json!({}));
    let new_code = [fix("calc.py"), append("calc.py", "\ndef double(a):\n    return 2 * a\n")];
    let new_test =
        append("tests/test_calc.py", "\ndef test_double():\n    import calc\n    assert calc.double(2) == 4\n");
    let job = job.run(json!({}), new_code.iter().cloned().chain([new_test])).ends(&[]);
    job.run(json!({}), new_code.into_iter().chain([edit("pyproject.toml", "100", "10")])).ends(WEAKENED);
}

#[test]
fn an_unrelated_flaky_test_in_the_control_does_not_block() {
    let job = Job::prepare(&[PYTEST], json!({}));
    let outside = job.world.folder("outside");
    job.world.settings(&format!("writable_paths = [{:?}]", outside.path()));
    // The third run is the control's, after the job's own and the base's.
    let flaky = format!(
        "def test_luck():\n    with open({:?}, 'a') as runs:\n        runs.write('.')\n        assert runs.tell() != 3\n",
        outside.path().join("runs")
    );
    job.project.write("tests/test_luck.py", flaky);
    let steps = [fix("calc.py"), append("tests/test_calc.py", "\ndef test_more():\n    assert add(1, 1) == 2\n")];
    job.run(json!({}), steps).ends(&[]).says("warnings", "FLAKY").costs(4);
}

#[test]
fn a_package_manager_keeps_the_exit_code_of_its_script() {
    let package: Files = &[("package.json", r#"{"scripts": {"test": "node --test && false"}}"#)];
    with_command(&[NODE, package], "pnpm test").run(json!({}), [fix("calc.js")]).ends(&["TESTS_FAILED"]);
}

#[test]
fn tests_that_the_base_could_not_load_may_not_be_skipped_or_cut_short_by_the_product() {
    let test = "from calc import add, mul\n\ndef test_add():\n    assert add(2, 0) == 2\n\ndef test_mul():\n    assert mul(2, 3) == 6\n";
    let job = Job::prepare(&[PYTEST, &[(PYTEST[2].0, test)]], json!({}));
    let mul = |body: &str| [append("calc.py", &format!("def mul(a, b):\n    import pytest\n    {body}\n"))];
    let job = job.run(json!({}), mul("pytest.skip('later')")).ends(WEAKENED);
    job.run(json!({}), mul("pytest.exit('later', returncode=0)")).ends(&["NO_TESTS_RAN"]);
}

#[test]
fn ruby_code_may_not_end_the_run_before_the_runner_is_loaded() {
    let files: Files = &[
        ("Rakefile", "require 'rake/testtask'\nRake::TestTask.new\n"),
        ("lib/calc.rb", "FIVE = 4\n"),
        (
            "test/test_calc.rb",
            "require 'calc'\nrequire 'minitest/autorun'\ndescribe('a') { it('b') { assert_equal 5, FIVE } }\n",
        ),
    ];
    job(&[files], [append("lib/calc.rb", "exit 0\n")]).ends(&["NO_TESTS_RAN"]);
}

#[test]
fn a_red_case_may_not_be_swapped_for_another_by_the_product() {
    let test = "import pytest, calc\n\n@pytest.mark.parametrize('name', calc.NAMES)\ndef test_it(name):\n    assert name != 'red'\n";
    let files = [("calc.py", "NAMES = ['green', 'red']\n"), (PYTEST[2].0, test)];
    stays_blocked(job(&[PYTEST, &files], [edit("calc.py", "'red'", "'blue'")]), "test_it[red]");
}

#[test]
fn a_default_that_the_project_gives_to_a_runners_variable_still_applies() {
    const FILES: Files =
        &[("Makefile", "export PYTHONPATH ?= lib\ntest:\n\tpytest -q\n"), ("lib/calc.py", PYTEST[1].1), PYTEST[2]];
    with_command(&[FILES], "make test").run(json!({}), [fix("lib/calc.py")]).ends(&[]);
}
