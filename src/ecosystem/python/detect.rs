//! Which runner a Python project's tests are written for, and how to start it.

use std::path::{Path, PathBuf};

use crate::ecosystem::project_root::ProjectRoot;

const SETTINGS: &[&str] =
    &["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "Pipfile"];
const FOREIGN_FOLDERS: &[&str] = &["node_modules", "target", "venv", "vendor", "build"];

pub fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let names_pytest = root.has_any(&["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"])
        || SETTINGS.iter().any(|name| root.has(name) && root.text(name).contains("pytest"));
    let find_program = root.find_program;
    let uses_uv = root.has("pyproject.toml") && root.has_here_or_above("uv.lock") && find_program("uv").is_some();
    let python = match () {
        () if uses_uv => "uv run python",
        () if cfg!(windows) => "python",
        () => "python3",
    };
    if root.has("manage.py") && !names_pytest {
        return Some(format!("{python} manage.py test"));
    }
    let is_python = names_pytest || root.has_any(&["pyproject.toml", "setup.py"]);
    let tests = test_files(root.directory, if is_python { 4 } else { 2 }, if names_pytest { 1 } else { usize::MAX });
    let Some(first) = tests.first() else { return single_file(root, python) };
    if !names_pytest && tests.iter().all(|path| path.parent() == first.parent() && is_for_unittest(root, path)) {
        let folder = first.parent().and_then(|folder| folder.strip_prefix(root.directory).ok())?.to_str()?;
        let is_package = |folder: &Path| root.directory.join(folder).join("__init__.py").exists();
        let is_found = Path::new(folder).ancestors().all(|folder| folder == Path::new("") || is_package(folder));
        let start = if is_found { String::new() } else { format!(" discover -s {}", shlex::try_quote(folder).ok()?) };
        return Some(format!("{python} -m unittest{start}"));
    }
    // As a module, pytest sees the project's own files and its environment; one from pipx exists only as a program.
    let has_environment = uses_uv || root.has_any(&[".venv", "venv"]);
    let is_alone = |pytest: PathBuf| find_program("python3").is_none_or(|python| python.parent() != pytest.parent());
    let is_apart = !has_environment && find_program("pytest").is_some_and(is_alone);
    Some(if is_apart { "pytest -q".to_owned() } else { format!("{python} -m pytest -q") })
}

/// A small project may keep all its tests in one file, which pytest finds only when it is named.
fn single_file(root: &ProjectRoot<'_>, python: &str) -> Option<String> {
    let name =
        ["tests.py", "test.py"].into_iter().find(|name| root.has(name) && root.text(name).contains("def test"))?;
    Some(if is_for_unittest(root, Path::new(name)) {
        format!("{python} -m unittest")
    } else {
        format!("{python} -m pytest -q {name}")
    })
}

fn is_for_unittest(root: &ProjectRoot<'_>, path: &Path) -> bool {
    let text = root.text(path);
    // unittest would pass over `a_test.py` without a word.
    let is_discovered = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"test"));
    is_discovered && text.contains("TestCase") && !text.contains("pytest") && !text.contains("\ndef test")
}

/// At most `limit` test files, from the usual places or else from down to `depth`.
fn test_files(directory: &Path, depth: usize, limit: usize) -> Vec<PathBuf> {
    let is_searched = |entry: &walkdir::DirEntry, depth: usize| {
        let name = entry.file_name().to_string_lossy();
        let is_likely = depth > 2 || entry.depth() > 1 || !entry.file_type().is_dir() || name.starts_with("test");
        is_likely && !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&&*name)
    };
    let is_test = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
    };
    let in_folder = |folder: PathBuf, depth: usize| {
        let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter();
        let entries = entries.filter_entry(move |entry| is_searched(entry, depth)).flatten().take(5000);
        entries.map(walkdir::DirEntry::into_path).filter(is_test)
    };
    let usual = ["tests", "test"].into_iter().flat_map(|name| in_folder(directory.join(name), 4));
    let mut tests: Vec<_> = in_folder(directory.to_owned(), 1).chain(usual).take(limit).collect();
    if tests.is_empty() {
        tests.extend(in_folder(directory.to_owned(), depth).take(limit));
    }
    tests
}
