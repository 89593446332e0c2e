//! Tells tests, and what runs them, from the product, by their paths.

use super::File;
use super::commands::Reach;
use crate::contract::RepoPath;
use crate::git::Change;
use crate::verify::evidence::Rules;
use crate::verify::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Product,
    /// A test, its helper or its data.
    Test,
    /// All of it decides how tests run.
    Runner,
    /// Some of its keys do.
    Manifest,
    Conftest,
    Makefile,
    /// A test command runs it.
    Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Rust,
    Go,
    OtherCode,
    Data,
}

impl Language {
    pub fn of(path: &RepoPath) -> Self {
        match path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension) {
            "py" => Self::Python,
            "js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx" => Self::JavaScript,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "sh" | "bash" | "bats" | "c" | "cc" | "cpp" | "h" | "cs" | "fs" | "java" | "kt" | "scala" | "groovy"
            | "rb" | "php" | "pl" | "lua" | "swift" | "dart" | "ex" | "exs" | "zig" => Self::OtherCode,
            _ => Self::Data,
        }
    }

    /// Whether its product code is searched for tests and for meddling with them.
    pub fn is_inspected(self) -> bool {
        !matches!(self, Self::OtherCode | Self::Data)
    }
}

#[rustfmt::skip]
const TEST_FOLDERS: &[&str] = &[
    "test", "tests", "testing", "spec", "e2e", "fixtures", "golden", "snapshots",
    "__tests__", "__fixtures__", "__mocks__", "__snapshots__",
];
/// Names of folders and of files, whatever stands between the two words.
const TEST_SUPPORT: &[&str] = &["testdata", "testcases", "testutil", "testutils", "testhelpers", "testsupport"];
/// Words that mark data as what tests expect, in the name of a file or of a folder.
const EXPECTATIONS: &[&str] =
    &["expected", "fixture", "fixtures", "golden", "goldens", "snap", "ambr", "approved", "cassettes"];
const RUNNER_FILES: &[&str] = &[
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "noxfile.py",
    ".coveragerc",
    "sitecustomize.py",
    "usercustomize.py",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "bunfig.toml",
    "nextest.toml",
    "go.work",
    ".rspec",
    "phpunit.xml",
    "phpunit.xml.dist",
    "maven.config",
    "junit-platform.properties",
];
const RUNNER_PREFIXES: &[&str] = &[
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    ".mocharc",
    "ava.config.",
    "karma.conf.",
    "playwright.config.",
    "cypress.config.",
    ".taprc",
    ".nycrc",
    ".c8rc",
];
const MANIFESTS: &[&str] =
    &["package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "pom.xml", "build.gradle", "build.gradle.kts"];
const MAKEFILES: &[&str] = &["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "meson.build", "Rakefile"];
/// Python finds a module of such a name in the project before the real one.
const RUNNER_MODULES: &[&str] = &["pytest", "_pytest", "pluggy", "unittest", "doctest", "coverage"];

pub fn role(change: &Change, rules: &Rules, reach: &Reach) -> Role {
    let path = change.path.relative_to(&rules.scope.prefix).unwrap_or_else(|| change.path.clone());
    let (name, folder) = (path.file_name(), path.parent().to_text().into_owned());
    let folders: Vec<_> = folder.split('/').collect();
    let language = Language::of(&path);
    let is_makefile = MAKEFILES.contains(&&*name) || name.ends_with(".mk");
    let is_among_tests =
        |folder: &&str| is_test_folder(folder) || (language == Language::Data && holds_test_data(folder));
    let is_test = folders.iter().any(is_among_tests) || has_test_name(&name, language);
    let is_config = reach.configs.contains(&change.path);

    if name == "conftest.py" {
        Role::Conftest
    } else if MANIFESTS.contains(&&*name) || name.starts_with("vite.config.") || name.ends_with(".csproj") {
        Role::Manifest
    } else if is_config || is_runner_file(&name, &folders) || (change.old.is_none() && shadows_a_runner(&path)) {
        Role::Runner
    } else if (is_makefile && reach.uses_make) || reach.recipes.contains(&change.path) {
        Role::Makefile
    } else if reach.runs_as_judge(change, &rules.scope) && !(is_test && language.is_inspected()) {
        Role::Script
    } else if is_test {
        Role::Test
    } else {
        Role::Product
    }
}

fn is_test_folder(folder: &str) -> bool {
    let folder = folder.to_ascii_lowercase();
    TEST_FOLDERS.contains(&&*folder)
        || TEST_SUPPORT.contains(&&*folder.replace(['_', '-'], ""))
        || [".tests", "_tests", "-tests"].iter().any(|end| folder.ends_with(end))
}

/// Code in a folder such as `test-runner` may well be the product; data in it hardly is.
fn holds_test_data(folder: &str) -> bool {
    let is_sign = |word| EXPECTATIONS.contains(&word) || matches!(word, "test" | "tests" | "snapshots" | "baselines");
    folder.to_ascii_lowercase().split(['.', '_', '-']).any(is_sign)
}

pub fn has_test_name(name: &str, language: Language) -> bool {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    let is_test = |word: Option<&&str>| matches!(word, Some(&("test" | "tests")));
    match language {
        _ if TEST_SUPPORT.contains(&&*words.concat()) => true,
        // Neither compiler gives a leading `test_` any meaning.
        Language::Rust | Language::Go => is_test(words.last()),
        Language::Data => {
            name.split(['.', '_', '-']).any(|word| EXPECTATIONS.contains(&word)) || name.ends_with(".feature")
        }
        _ => {
            is_test(words.first())
                || is_test(words.last())
                || ["Test", "Tests", ".spec", ".cy", "jest.setup", "vitest.setup"].iter().any(|end| stem.ends_with(end))
                || name.ends_with("_spec.rb")
                || name.ends_with(".bats")
        }
    }
}

fn is_runner_file(name: &str, folders: &[&str]) -> bool {
    RUNNER_FILES.contains(&name)
        || RUNNER_PREFIXES.iter().any(|start| name.starts_with(start))
        || name.ends_with(".runsettings")
        // Elsewhere the extension is that of PyTorch weights.
        || (name.ends_with(".pth") && matches!(folders.last(), Some(&("" | "src" | "site-packages"))))
        || (folders.last() == Some(&".cargo") && name.starts_with("config"))
        || folders.iter().any(|folder| *folder == "node_modules" || folder.ends_with(".dist-info"))
        || (name == "entry_points.txt" && folders.iter().any(|folder| folder.ends_with(".egg-info")))
}

fn shadows_a_runner(path: &RepoPath) -> bool {
    let text = path.to_text();
    let module = text.strip_prefix("src/").unwrap_or(&text).split(['/', '.']).next();
    text.ends_with(".py") && module.is_some_and(|module| RUNNER_MODULES.contains(&module))
}

/// Whether a new file among the tests can be left out of the control tree. Data may be what an old test was
/// missing, an empty file marks a package, and a Rust module may be declared by code that stays.
pub fn is_removable_test(file: &File) -> bool {
    file.language != Language::Data && !is_rust_module(file) && !file.new.trim().is_empty()
}

/// Such a file is built only where another declares it.
pub fn is_rust_module(file: &File) -> bool {
    file.language == Language::Rust && file.change.path.to_text().split('/').any(|part| part == "src")
}

/// Code by which a test changes the process or the files that it shares with other tests.
static REACHES_OUT: Pattern = Pattern::new(
    r#"(?x) sys\.modules | sys\.path | builtins | \bsetattr\( | \.start\(\) | exit\( | os\.environ\[ | chdir
        | load_tests | pytest_plugins | \.only\b | require\.cache | \bfunc\ (?:TestMain|init)\( | \.Setenv\(
        | \bautouse\b | ^[\w.]+\.(?:update|append|extend|insert|clear|pop|setdefault|register|push|set)\(
        | write_text | writeFile | open\(.*["']w
        | ^\s*(?:[a-rt-zA-Z_]|s[^e]|se[^l])\w*(?:\.\w+|\[.*\])+\s*=[^=]"#,
);

/// Whether a new file among the tests could turn an old test green.
pub fn may_affect_other_tests(file: &File) -> bool {
    let is_helper = !has_test_name(&file.change.path.file_name(), file.language);
    // Each file under `tests/` is a program of its own to cargo. Elsewhere a helper can stand in for the product.
    file.language != Language::Rust && (is_helper || REACHES_OUT.is_in(&file.new))
}
