//! Tells tests, and what runs them, from the product, by their paths.

use super::reach::Reach;
use crate::contract::{RepoPath, Scope};
use crate::ecosystem::{self, FileKind, SettingsFormat, is_kind};
use crate::git::Change;
use crate::process::find_program;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Product,
    /// A test, its helper or its data.
    Test,
    /// All of it decides how tests run.
    Runner,
    /// Some of its keys do.
    Settings(&'static SettingsFormat),
    Hooks,
    /// A build file that the commands read.
    Recipe,
    /// A test command runs it.
    Script,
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

/// `path` is the change's, from the project's root.
pub fn role(change: &Change, path: &RepoPath, scope: &Scope, reach: &Reach) -> Role {
    let is_code = ecosystem::is_code(path);
    let is_among_tests = |folder: &str| is_test_folder(folder) || (!is_code && holds_test_data(folder));
    let is_test = path.parent().to_text().split('/').any(is_among_tests) || has_test_name(path);
    let hides_something = change.old.is_none() && is_kind(FileKind::RunnerIfNew, path);

    if is_kind(FileKind::Hooks, path) {
        Role::Hooks
    } else if let Some(format) = ecosystem::settings_format(path) {
        Role::Settings(format)
    } else if reach.configs.contains(&change.path) || is_kind(FileKind::Runner, path) || hides_something {
        Role::Runner
    } else if (reach.uses_builder && is_kind(FileKind::Recipe, path)) || reach.recipes.contains(&change.path) {
        Role::Recipe
    } else if reach.runs_as_check(change, scope) && !(is_test && ecosystem::language_of(path).is_some()) {
        Role::Script
    } else if stands_in_for_a_program(change, reach) {
        Role::Runner
    } else if is_test {
        Role::Test
    } else {
        Role::Product
    }
}

/// Any folder of the project may be on `PATH`, where an executable file would be run in place of its namesake.
fn stands_in_for_a_program(change: &Change, reach: &Reach) -> bool {
    let name = change.path.file_name();
    let is_executable = change.new.is_some_and(|entry| entry.mode == 0o100_755 || entry.is_symlink());
    let is_a_tool = ecosystem::program(&name).is_some() || ecosystem::starts_a_runner(&name);
    is_executable
        && (is_a_tool || (change.old.is_none() && !reach.runs(&change.path) && find_program(&*name).is_some()))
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

pub fn has_test_name(path: &RepoPath) -> bool {
    let name = path.file_name();
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    let is_test = |word: Option<&&str>| matches!(word, Some(&("test" | "tests")));
    match () {
        () if TEST_SUPPORT.contains(&&*words.concat()) || is_kind(FileKind::Test, path) => true,
        () if is_kind(FileKind::NamedBySuffix, path) => is_test(words.last()),
        () if !ecosystem::is_code(path) => name.split(['.', '_', '-']).any(|word| EXPECTATIONS.contains(&word)),
        () => {
            is_test(words.first())
                || is_test(words.last())
                || ["Test", "Tests", ".spec"].iter().any(|end| stem.ends_with(end))
        }
    }
}
