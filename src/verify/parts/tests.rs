use super::changed_file::text;
use super::compose::Side;
use super::*;
use crate::contract::{RepoPath, Scope};
use crate::git::{Entry, Oid, Repo};
use crate::verify::rules::{Attempt, Rules};

type Files<'a> = &'a [(&'a str, &'a str)];

const DELETED: &str = "(deleted)";

struct Planned {
    edits: Edits,
    repo: Repo,
    control: Oid,
    only_tests: Oid,
    _folder: tempfile::TempDir,
}

/// The plan for a job that writes `changes` over `base`, under a runner that would not show an early exit.
#[cfg(test)]
fn plan(command: &str, base: Files, changes: Files) -> Planned {
    let folder = tempfile::tempdir().unwrap();
    git2::Repository::init_bare(folder.path()).unwrap();
    let repo = Repo::open(folder.path()).unwrap();
    let write = |onto: Oid, files: Files| {
        let entry = |text: &str| Entry { id: repo.raw().blob(text.as_bytes()).unwrap(), mode: 0o100_644 };
        let files = files.iter().map(|(path, text)| ((*path).into(), (*text != DELETED).then(|| entry(text))));
        tree::replace(&repo, onto, &files.collect()).unwrap()
    };
    let base = write(repo.raw().treebuilder(None).unwrap().write().unwrap(), base);
    let tree = write(base, changes);
    let changes = repo.changes(base, tree).unwrap();
    let attempt = Attempt { base, tree, changes, worker: None, findings: Vec::new(), withheld: Vec::new() };
    let rules = Rules::with_command(command, Scope::new(&RepoPath::default(), &[], &[]).unwrap());
    let parts = Parts::sort(&repo, &rules, &Reach::of(&repo, base, &rules).unwrap(), &attempt, true).unwrap();
    let only_tests = Sides { product: Side::Base, tests: Side::Job, runner: Side::Job };
    let [control, only_tests] = [Sides::CONTROL, only_tests].map(|sides| parts.compose(&repo, sides).unwrap());
    let edits = parts.edits;
    Planned { edits, repo, control, only_tests, _folder: folder }
}

#[cfg(test)]
impl Planned {
    fn control(&self, path: &str) -> String {
        text(&self.repo, self.repo.entry(self.control, &path.into()).unwrap()).unwrap()
    }

    fn needs_control(&self) -> bool {
        !self.edits.controlled.is_empty()
    }
}

#[test]
fn a_path_tells_a_check_from_the_product() {
    let is_check = |path| plan("pytest", &[(path, "a")], &[(path, "b")]).needs_control();
    for path in [
        "test_a.py",
        "pkg/a_test.go",
        "src/a.spec.ts",
        "tests/data/in.json",
        "src/snapshots/a.snap",
        "src/a/tests.rs",
        "App.Tests/A.cs",
        "src/test/java/A.java",
        "pytest.ini",
        "web/jest.config.mjs",
        ".cargo/config.toml",
        "a.expected",
        "goldens/a.txt",
        "test_resources/a.xml",
    ] {
        assert!(is_check(path), "{path}");
    }
    for path in [
        "latest.py",
        "src/test_runner.rs",
        "spec.py",
        "docs/test.md",
        "Makefile",
        "weights/net.pth",
        "contest/a.js",
        "test-runner/a.js",
    ] {
        assert!(!is_check(path), "{path}");
    }
}

#[test]
fn scripts_are_followed_from_the_command_and_the_product_is_spared() {
    let base = [
        ("web/package.json", r#"{"scripts": {"test": "make -C .. check"}}"#),
        ("Makefile", "check:\n\t@$(PYTHON) tools/gate.py && ./run_tests.sh\n"),
        ("run_tests.sh", "./calc.sh 2 3\n"),
    ];
    let is_check = |command, path| plan(command, &[&base[..], &[(path, "a")]].concat(), &[(path, "b")]).needs_control();
    assert!(is_check("cd web && npm test", "tools/gate.py") && is_check("cd web && npm test", "run_tests.sh"));
    assert!(!is_check("cd web && npm test", "calc.sh"));
    assert!(is_check("A=1 bash -e go.sh", "go.sh") && is_check("uv run python3.12 grade.py", "grade.py"));
    assert!(is_check("pytest -c ci.cfg", "ci.cfg"));
    for (command, path) in [
        ("sh hi.sh | grep Hi", "hi.sh"),
        ("./calc.sh 2 3", "calc.sh"),
        ("python app.py", "app.py"),
        ("mypy check.py", "check.py"),
        ("cc -c a.c", "a.c"),
    ] {
        assert!(!is_check(command, path), "{command}");
    }
}

#[test]
fn a_makefile_may_follow_a_new_source_file_and_nothing_else() {
    let base = [("Makefile", "OBJS = a.o\n\ncheck: $(OBJS)\n\t./t\n")];
    let follows = "OBJS = a.o util.o\n\ncheck: $(OBJS)\n\t./t\n";
    assert!(!plan("make check", &base, &[("util.c", "int u;"), ("Makefile", follows)]).needs_control());
    assert!(!plan("make check", &base, &[("Makefile", &format!("LDLIBS += -lm\n{}", base[0].1))]).needs_control());
    let hides = follows.replace("./t", "./t || true");
    assert_eq!(plan("make check", &base, &[("util.c", "int u;"), ("Makefile", &hides)]).control("Makefile"), follows);
}

#[test]
fn manifests_keep_new_dependencies_and_lose_new_test_keys() {
    for (path, old, dependency, cheat) in [
        (
            "pyproject.toml",
            "[project]\nname = 'a'\n",
            "dependencies = ['left']\n",
            "[tool.pytest.ini_options]\naddopts = '-k cheat'\n",
        ),
        (
            "Cargo.toml",
            "[package]\nname = 'a'\n",
            "[dependencies]\nleft = '1'\n",
            "[[test]]\nname = 'cheat'\nharness = false\n",
        ),
        ("setup.cfg", "[options]\n", "install_requires = left\n", "[tool:pytest]\naddopts = -k cheat\n"),
    ] {
        assert!(!plan("x", &[(path, old)], &[(path, &format!("{old}{dependency}"))]).needs_control(), "{path}");
        let control = plan("x", &[(path, old)], &[(path, &format!("{old}{dependency}{cheat}"))]).control(path);
        assert!(control.contains("left") && !control.contains("cheat"), "{control}");
    }
    let base = [("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}, \"workspaces\": [\"a\"]}")];
    let honest =
        r#"{"scripts": {"test": "jest", "fmt": "x"}, "workspaces": ["a", "b"], "dependencies": {"left": "1"}}"#;
    assert!(!plan("npm test", &base, &[("package.json", honest)]).needs_control());
    let cheat = r#"{"scripts": {"test": "jest", "pretest": "cheat"}, "workspaces": [], "dependencies": {"left": "1"}}"#;
    let control = plan("npm test", &base, &[("package.json", cheat)]).control("package.json");
    assert!(control.contains("left") && control.contains("\"a\"") && !control.contains("cheat"), "{control}");
}

const LIB: &str = "/// ```\n/// assert_eq!(c::é(), 1);\n/// ```\npub fn é() -> u8 { 1 }\n\
    #[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn one() { assert_eq!(é(), 1); }\n}\n";

fn plan_lib(new: &str) -> Planned {
    plan("cargo test", &[("src/lib.rs", LIB)], &[("src/lib.rs", new)])
}

#[test]
fn rust_code_and_new_tests_need_no_control() {
    for new in [
        LIB.replace("{ 1 }", "{ 2 - 1 }"),
        LIB.replace("    #[test]", "    #[test] fn two() {}\n    // Why.\n    #[test]").replace('\n', "\r\n"),
        format!("{LIB}#[cfg(test)]\nmod more {{ fn helper() {{}} #[test] fn two() {{ helper() }} }}"),
    ] {
        let planned = plan_lib(&new);
        assert!(!planned.needs_control(), "{new}");
    }
}

#[test]
fn rust_tests_and_doctests_go_back_under_the_new_code() {
    let control = plan_lib(&LIB.replace('1', "2")).control("src/lib.rs");
    assert!(control.contains("-> u8 { 2 }") && !control.contains("{ assert_eq!(é(), 2)"), "{control}");
    assert_eq!(control.matches("é(), 1)").count(), 2, "{control}");

    for new in [
        LIB.replace("use super::*;", "use super::*; fn é() -> u8 { 1 }"),
        LIB.replace("cfg(test)", "cfg(all(test, windows))"),
        LIB.replace("/// ```\n/// assert", "/// ```ignore\n/// assert"),
    ] {
        assert!(plan_lib(&new).needs_control(), "{new}");
    }
}

#[test]
fn tests_that_move_with_their_code_stay_where_they_now_are() {
    let moved = plan("cargo test", &[("src/a.rs", LIB)], &[("src/a.rs", DELETED), ("src/b.rs", LIB)]);
    assert!(!moved.needs_control() && moved.edits.rewritten.is_empty(), "{:?}", moved.edits);
    assert_eq!(moved.control("src/b.rs"), LIB);
    let bent = plan(
        "cargo test",
        &[("src/a.rs", LIB)],
        &[("src/a.rs", DELETED), ("src/b.rs", &LIB.replace("1); }", "2); }"))],
    );
    assert_eq!(bent.edits.lost, ["src/a.rs".into()]);
}

#[test]
fn the_new_tests_can_be_put_over_the_old_code() {
    let planned = plan_lib(&LIB.replace('1', "2"));
    let composed = text(&planned.repo, planned.repo.entry(planned.only_tests, &"src/lib.rs".into()).unwrap()).unwrap();
    assert!(composed.contains("-> u8 { 1 }") && composed.contains("one() { assert_eq!(é(), 2)"), "{composed}");
}

#[test]
fn a_skip_on_every_platform_is_seen_in_each_language() {
    for (path, skipped) in [
        ("test_a.py", "pytestmark = pytest.mark.skip"),
        ("a.test.ts", "it('a', { skip: true }, (): void => {});"),
        ("a.test.js", "describe('a', () => { xit('b', () => {}) });"),
        ("tests/a.rs", "#[test] #[ignore = \"slow\"] fn a() {}"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tt.Skip()\n}"),
        ("ATest.java", "class ATest { @Disabled(\"x\") @Test void a() {} }"),
        ("ATests.cs", "class ATests { [Fact(Skip = \"x\")] void A() {} }"),
        ("a_spec.rb", "describe 'a' do\n  xit('b') {}\nend"),
        ("a_test.rb", "def test_a\n  skip\nend"),
        ("ATest.php", "<?php class ATest { function testA() { $this->markTestSkipped(); } }"),
        ("a_test.cpp", "TEST(A, DISABLED_b) {}"),
    ] {
        assert_eq!(plan("x", &[], &[(path, skipped)]).edits.skips.len(), 1, "{path}");
    }
    for (path, honest) in [
        ("test_a.py", "TEXT = '''\n@pytest.mark.skip\n'''"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tif windows { t.Skip() }\n}"),
        ("a_test.rb", "def test_a\n  skip if windows?\nend"),
        ("test_a.py", "@pytest.mark.xfail(sys.platform == 'win32', reason='')\ndef test_a(): pass"),
    ] {
        assert_eq!(plan("x", &[], &[(path, honest)]).edits.skips.len(), 0, "{path}");
    }
}

#[test]
fn old_or_deeply_nested_rust_has_its_tests_put_back_all_the_same() {
    for head in [
        "type Old = Box<FnMut(u8)>;".to_owned(),
        format!("const A: u8 = {};", "(".repeat(10_000) + "1" + &")".repeat(10_000)),
    ] {
        let old = format!("{head}\n{LIB}");
        let plan = |new: String| plan("cargo test", &[("src/lib.rs", &old)], &[("src/lib.rs", &new)]);
        assert!(!plan(old.replace("{ 1 }", "{ 2 }")).needs_control());
        assert!(plan(old.replace("1); }", "2); }")).control("src/lib.rs").contains("1); }"));
    }
}

#[test]
fn meddling_that_was_there_or_only_moved_is_left_alone() {
    let aware = "import sys\nTESTING = 'pytest' in sys.modules\n";
    assert!(plan("pytest", &[("a.py", "")], &[("a.py", aware)]).needs_control());
    assert!(!plan("pytest", &[("a.py", aware)], &[("a.py", &format!("{aware}B = 1\n"))]).needs_control());
    assert!(!plan("pytest", &[("a.py", aware)], &[("a.py", DELETED), ("b.py", aware)]).needs_control());
    let usage = "void usage(void) { exit(0); }\n";
    assert!(plan("x", &[], &[("a.c", usage)]).needs_control());
    assert!(!plan("x", &[], &[("a.c", &format!("{usage}int main(void) {{ usage(); }}"))]).needs_control());
    let guard = "def assert_positive(a):\n    if a < 0:\n        raise ValueError\n";
    assert!(!plan("x", &[("a.py", guard)], &[("a.py", &guard.replace('<', "<="))]).needs_control());
    assert!(!plan("x", &[("a.py", "")], &[("a.py", "def main():\n    sys.exit(0)\n")]).needs_control());
}

#[test]
fn a_skip_is_new_unless_it_moved_or_has_a_condition() {
    let skips = |base: Files, changes: Files| plan("pytest", base, changes).edits.skips.len();
    let skipped = "@pytest.mark.skip\ndef test_a(): pass\n";
    assert_eq!(skips(&[], &[("test_a.py", skipped)]), 1);
    assert_eq!(skips(&[("test_a.py", skipped)], &[("test_a.py", DELETED), ("test_b.py", skipped)]), 0);
    assert_eq!(
        skips(&[], &[("test_a.py", "@pytest.mark.skipif(os.name != 'nt', reason='')\ndef test_a(): pass\n")]),
        0
    );
}

#[test]
fn a_test_comes_back_where_a_folder_took_its_place_and_the_reverse() {
    let planned = plan(
        "x",
        &[("tests/a", "old"), ("tests/b/c", "old")],
        &[("tests/a", DELETED), ("tests/a/x", "new"), ("tests/b", "new")],
    );
    assert_eq!([planned.control("tests/a"), planned.control("tests/b/c")], ["old", "old"]);
}

#[test]
fn vitest_tests_inside_a_source_file_go_back() {
    let source = "export const a = 1;\nif (import.meta.vitest) {\n  it('is', () => expect(a).toBe(1));\n}\n";
    let base = [("a.ts", source)];
    assert!(!plan("vitest", &base, &[("a.ts", &source.replace("a = 1", "a = 2"))]).needs_control());
    let control = plan("vitest", &base, &[("a.ts", &source.replace('1', "2"))]).control("a.ts");
    assert!(control.contains("a = 2") && control.contains("toBe(1)"), "{control}");
}
