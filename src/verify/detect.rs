//! Finds a project's test commands from the files at its root.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::pattern::Pattern;
use crate::process::find_program;
use crate::settings::read_text;

const MANIFEST_BYTES: u64 = 4 << 20;

static MAKE_TEST: Pattern = Pattern::new(r"^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *::?(?:[^=:]|$)");
static MAKE_CHECK: Pattern = Pattern::new(r"^(?:[\w.-]+ +)*check(?: +[\w.-]+)* *::?(?:[^=:]|$)");

/// One command for each ecosystem that has tests here. A Makefile counts only where none has, since its targets
/// usually run the same tests again.
pub fn detect_test_commands(directory: &Path) -> Vec<String> {
    detect_with(directory, |name| find_program(name))
}

fn detect_with(directory: &Path, find_program: FindProgram) -> Vec<String> {
    let root = Root::at(directory, find_program);
    let finders = [Root::cargo, Root::python, Root::node, Root::go, Root::jvm, Root::dotnet];
    let commands: Vec<_> = finders.iter().filter_map(|find| find(&root)).collect();
    if commands.is_empty() { root.make().into_iter().collect() } else { commands }
}

type FindProgram = fn(&str) -> Option<PathBuf>;

struct Root<'a> {
    find_program: FindProgram,
    directory: &'a Path,
    names: Vec<String>,
}

impl<'a> Root<'a> {
    fn at(directory: &'a Path, find_program: FindProgram) -> Self {
        let entries = directory.read_dir().into_iter().flatten().flatten();
        Self {
            find_program,
            directory,
            names: entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect(),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|present| present == name)
    }

    /// A workspace keeps its lock file at the top of the repository, which may lie above the project.
    fn has_here_or_above(&self, name: &str) -> bool {
        let top = self.directory.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        self.directory.ancestors().take(top + 1).any(|folder| folder.join(name).exists())
    }

    fn text(&self, name: impl AsRef<Path>) -> String {
        read_text(&self.directory.join(name), MANIFEST_BYTES).ok().flatten().unwrap_or_default()
    }

    fn cargo(&self) -> Option<String> {
        let manifest: toml::Table =
            self.has("Cargo.toml").then(|| self.text("Cargo.toml").parse().unwrap_or_default())?;
        // With a package at its root, plain `cargo test` leaves out the members of a workspace.
        let leaves_members_out = manifest.contains_key("package")
            && manifest
                .get("workspace")
                .is_some_and(|w| w.get("members").is_some() && w.get("default-members").is_none());
        Some(if leaves_members_out { "cargo test --workspace" } else { "cargo test" }.to_owned())
    }

    fn python(&self) -> Option<String> {
        let settings =
            ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "Pipfile"];
        let names_pytest =
            ["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"].iter().any(|name| self.has(name))
                || settings.iter().any(|name| self.has(name) && self.text(name).contains("pytest"));
        let find_program = self.find_program;
        let uses_uv = self.has("pyproject.toml") && self.has_here_or_above("uv.lock") && find_program("uv").is_some();
        let python = match () {
            () if uses_uv => "uv run python",
            () if cfg!(windows) => "python",
            () => "python3",
        };
        if self.has("manage.py") && !names_pytest {
            return Some(format!("{python} manage.py test"));
        }
        let is_python = names_pytest || self.has("pyproject.toml") || self.has("setup.py");
        let tests = self.python_tests(if is_python { 4 } else { 2 }, if names_pytest { 1 } else { usize::MAX });
        let first = tests.first()?;
        let is_unittest = |path: &PathBuf| {
            let text = self.text(path);
            // unittest would pass over `a_test.py` without a word.
            let is_discovered = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"test"));
            is_discovered && text.contains("TestCase") && !text.contains("pytest") && !text.contains("\ndef test")
        };
        if !names_pytest && tests.iter().all(is_unittest) && tests.iter().all(|path| path.parent() == first.parent()) {
            let folder = first.parent().and_then(|folder| folder.strip_prefix(self.directory).ok())?.to_str()?;
            let is_package = |folder: &Path| self.directory.join(folder).join("__init__.py").exists();
            let is_found = Path::new(folder).ancestors().all(|folder| folder == Path::new("") || is_package(folder));
            let start =
                if is_found { String::new() } else { format!(" discover -s {}", shlex::try_quote(folder).ok()?) };
            return Some(format!("{python} -m unittest{start}"));
        }
        // As a module, pytest sees the project's own files and its environment; one from pipx exists only as a program.
        let has_environment = uses_uv || self.has(".venv") || self.has("venv");
        let is_alone =
            |pytest: PathBuf| find_program("python3").is_none_or(|python| python.parent() != pytest.parent());
        let is_apart = !has_environment && find_program("pytest").is_some_and(is_alone);
        Some(if is_apart { "pytest -q".to_owned() } else { format!("{python} -m pytest -q") })
    }

    /// At most `limit` test files, from the usual places or else from down to `depth`.
    fn python_tests(&self, depth: usize, limit: usize) -> Vec<PathBuf> {
        let is_searched = |entry: &walkdir::DirEntry, depth: usize| {
            let name = entry.file_name().to_string_lossy();
            let is_foreign =
                name.starts_with('.') || ["node_modules", "target", "venv", "vendor", "build"].contains(&&*name);
            let is_likely = depth > 2 || entry.depth() > 1 || !entry.file_type().is_dir() || name.starts_with("test");
            !is_foreign && is_likely
        };
        let is_test = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
        };
        let in_folder = |folder: PathBuf, depth: usize| {
            let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter();
            entries
                .filter_entry(move |entry| is_searched(entry, depth))
                .flatten()
                .take(5000)
                .map(walkdir::DirEntry::into_path)
                .filter(is_test)
        };
        let usual = ["tests", "test"].into_iter().flat_map(|name| in_folder(self.directory.join(name), 4));
        let mut tests: Vec<_> = in_folder(self.directory.to_owned(), 1).chain(usual).take(limit).collect();
        if tests.is_empty() {
            tests.extend(in_folder(self.directory.to_owned(), depth).take(limit));
        }
        tests
    }

    fn node(&self) -> Option<String> {
        let package: Value =
            serde_json::from_str(&self.has("package.json").then(|| self.text("package.json"))?).ok()?;
        let script = package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"));
        let declared = package["packageManager"].as_str().and_then(|value| value.split('@').next());
        let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
        let locked = || locks.iter().find(|(lock, _)| self.has_here_or_above(lock)).map(|(_, manager)| *manager);
        let command = match (declared.or_else(locked), script) {
            // `bun test` is Bun's own runner, and ignores the script.
            (Some("bun"), Some(_)) => "bun run test",
            (Some("bun"), None) => "bun test",
            (_, None) => return None,
            (Some("pnpm"), _) => "pnpm test",
            (Some("yarn"), _) => "yarn test",
            _ => "npm test",
        };
        Some(command.to_owned())
    }

    /// Without `-v`, Go counts neither tests nor skips.
    fn go(&self) -> Option<String> {
        self.has("go.mod").then(|| "go test -v ./...".to_owned())
    }

    fn jvm(&self) -> Option<String> {
        let gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
        let (tool, wrapper, goal) = match () {
            () if gradle.iter().any(|name| self.has(name)) => ("gradle", "gradlew", "test"),
            () if self.has("pom.xml") => ("mvn", "mvnw", "-B test"),
            () => return None,
        };
        Some(if self.has(wrapper) { format!("./{wrapper} {goal}") } else { format!("{tool} {goal}") })
    }

    fn dotnet(&self) -> Option<String> {
        let is_project = |name: &String| [".sln", ".slnx", ".csproj", ".fsproj"].iter().any(|end| name.ends_with(end));
        self.names.iter().any(is_project).then(|| "dotnet test".to_owned())
    }

    fn make(&self) -> Option<String> {
        let makefile = self.text(["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| self.has(name))?);
        let targets = [(&MAKE_TEST, "make test"), (&MAKE_CHECK, "make check")];
        targets.into_iter().find(|(target, _)| target.is_in(&makefile)).map(|(_, command)| command.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            (
                &[("Cargo.toml", "[package]\n[workspace]\nmembers = ['a']"), PACKAGE],
                "cargo test --workspace + npm test",
            ),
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
            (&[("manage.py", "")], " manage.py test"),
        ];
        for (files, end) in cases {
            assert!(detect(files).ends_with(end), "{files:?}: {}", detect(files));
        }
    }
}
