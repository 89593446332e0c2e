//! The command that a project gets from its files.

use std::path::Path;

use crate::ecosystem::lookup::detect_with;

#[cfg(test)]
fn detect(files: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let pytest_apart = |name: &str| Some(Path::new(if name == "pytest" { "pipx" } else { "bin" }).join(name));
    detect_with(folder.path(), pytest_apart).join(" + ")
}

const PACKAGE: (&str, &str) = ("package.json", "\u{feff}{\r\n\"scripts\": {\"test\": \"jest\"}}");
const MAKEFILE: (&str, &str) = ("Makefile", "test := 1\r\nall check: a\r\n\t./a\r\n");

#[test]
fn each_ecosystem_gets_its_command() {
    let cases: &[(&[_], _)] = &[
        (&[("Cargo.toml", "[package]"), MAKEFILE], "cargo test"),
        (&[("Cargo.toml", "[package]\n[workspace]\nmembers = ['a']"), PACKAGE], "cargo test --workspace + npm test"),
        (&[PACKAGE, ("pnpm-lock.yaml", "")], "pnpm test"),
        (&[PACKAGE, ("yarn.lock", "")], "yarn test"),
        (&[PACKAGE, ("bun.lock", "")], "bun run test"),
        (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], ""),
        (&[("pyproject.toml", ""), ("uv.lock", ""), ("test_a.py", "")], "uv run python -m pytest -q"),
        (&[("pyproject.toml", ""), ("uv.lock", ""), ("manage.py", "")], "uv run python manage.py test"),
        (&[("pyproject.toml", ""), ("test_a.py", "")], "pytest -q"),
        (&[("go.mod", "")], "go test -v ./..."),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "./gradlew test"),
        (&[("pom.xml", "")], "mvn -B test"),
        (&[("App.sln", "")], "dotnet test"),
        (&[("package.json", r#"{"workspaces": ["a"]}"#)], "npm test --workspaces --if-present"),
        (&[("Gemfile", "gem 'rspec'"), ("spec/a_spec.rb", "")], "bundle exec rspec"),
        (&[("phpunit.xml.dist", ""), ("composer.json", r#"{"phpunit/phpunit": "^11"}"#)], "vendor/bin/phpunit"),
        (&[("CMakeLists.txt", "project(a)"), MAKEFILE], "make check"),
        (&[("CMakeLists.txt", "enable_testing()"), ("go.mod", "")], "go test -v ./..."),
        (&[MAKEFILE], "make check"),
        (&[("pyproject.toml", "[tool.ruff]"), ("README.md", "")], ""),
    ];
    for (files, command) in cases {
        assert_eq!(detect(files), *command);
    }
}

#[test]
fn python_tests_say_which_runner_they_are_for() {
    let case = "class A(unittest.TestCase): pass";
    let cases: &[(&[_], _)] = &[
        (&[("test_a.py", "def test_a(): pass")], "pytest -q"),
        (&[("pyproject.toml", ""), ("src/a/tests/test_a.py", "def test_a(): pass")], "pytest -q"),
        (&[("test_a.py", case)], " -m unittest"),
        (&[("tests/test_a.py", case)], " -m unittest discover -s tests"),
        (&[("tests/test_a.py", case), ("pytest.ini", "")], "pytest -q"),
        (&[("tests/test_a.py", case), ("tests/unit/test_b.py", case)], "pytest -q"),
        (&[("test_a.py", case), ("b_test.py", case)], "pytest -q"),
        (&[("tests/__init__.py", ""), ("tests/test_a.py", case)], " -m unittest"),
        (&[("tests/a/__init__.py", ""), ("tests/a/test_a.py", case)], " -m unittest discover -s tests/a"),
        (&[("test_a.py", ""), (".venv/pyvenv.cfg", "")], " -m pytest -q"),
        (&[("test.py", "class A(TestCase):\n    def test_a(self): pass")], " -m unittest"),
        (&[("tests.py", "\ndef test_a(): pass")], " -m pytest -q tests.py"),
        (&[("manage.py", "")], " manage.py test"),
    ];
    for (files, end) in cases {
        assert!(detect(files).ends_with(end), "{files:?}: {}", detect(files));
    }
}
