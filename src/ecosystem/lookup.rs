//! Questions about tests that are put to all ecosystems at once.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use super::list::ALL;
use super::project_root::ProjectRoot;
use super::testing::{FileKind, Program, SettingsFormat, Testing, path_matches};
use crate::contract::RepoPath;
use crate::report::{Runner, RunnerTable};
use crate::syntax::Language;
use crate::syntax::shell::{self, ShellCommand};

fn testings() -> impl Iterator<Item = &'static Testing> {
    ALL.iter().map(|ecosystem| &ecosystem.testing)
}

/// One command for each ecosystem that has tests in `directory`.
pub fn detect_test_commands(directory: &Path) -> Vec<String> {
    detect_with(directory, |name| crate::process::find_program(name))
}

pub(super) fn detect_with(directory: &Path, find_program: fn(&str) -> Option<PathBuf>) -> Vec<String> {
    let root = ProjectRoot::at(directory, find_program);
    let found: Vec<_> = testings().filter_map(|it| Some((it.precedence, (it.detect)(&root)?))).collect();
    let first = found.iter().map(|(precedence, _)| *precedence).min();
    found.into_iter().filter(|(precedence, _)| Some(*precedence) == first).map(|(_, command)| command).collect()
}

pub fn runners() -> impl Iterator<Item = &'static Runner> {
    testings().flat_map(|testing| testing.runners)
}

pub fn starts_a_runner(program: &str) -> bool {
    runners().flat_map(|runner| runner.commands).any(|phrase| phrase.split(' ').next() == Some(program))
}

/// The runner that a shell command starts, and how many of the command's words lead up to its arguments.
pub fn runner_in(command: &ShellCommand) -> Option<(&'static Runner, usize)> {
    runners().find_map(|runner| Some((runner, runner.commands.iter().find_map(|it| command.position_after(it))?)))
}

/// The runner that `script` names, unless the script sends that runner's output elsewhere.
fn expected_runner(script: &str) -> Option<&'static str> {
    let asks_for_a_format =
        |word: &String| word.starts_with('-') && (word.contains("reporter") || word.contains("json"));
    let commands = shell::commands(script);
    let mut plain = commands.iter().filter(|it| !it.is_diverted && !it.words.iter().any(asks_for_a_format));
    plain.find_map(runner_in).map(|(runner, _)| runner.name)
}

pub fn runner_table() -> Result<&'static RunnerTable> {
    static TABLE: OnceLock<RunnerTable> = OnceLock::new();
    match TABLE.get() {
        Some(table) => Ok(table),
        None => RunnerTable::new(runners(), expected_runner).map(|table| TABLE.get_or_init(|| table)),
    }
}

pub fn language_of(path: &RepoPath) -> Option<&'static Language> {
    let name = path.file_name();
    let (_, extension) = name.rsplit_once('.')?;
    testings().flat_map(|testing| testing.languages).copied().find(|language| language.extensions.contains(&extension))
}

/// `path` is from the project's root.
pub fn is_kind(kind: FileKind, path: &RepoPath) -> bool {
    let entries = testings().flat_map(|testing| testing.files).filter(|(declared, _)| *declared == kind);
    entries.flat_map(|(_, patterns)| *patterns).any(|pattern| path_matches(pattern, path))
}

pub fn is_code(path: &RepoPath) -> bool {
    language_of(path).is_some() || is_kind(FileKind::Code, path) || is_kind(FileKind::Compiled, path)
}

pub fn settings_format(path: &RepoPath) -> Option<&'static SettingsFormat> {
    let mut all = testings().flat_map(|testing| testing.settings);
    all.find(|settings| path_matches(settings.path, path)).map(|settings| &settings.format)
}

/// `word` may be a path, and may end in a version.
pub fn program(word: &str) -> Option<Program> {
    let name = word.rsplit('/').next().unwrap_or(word);
    let plain = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let mut all = testings().flat_map(|testing| testing.programs);
    all.find(|(_, names)| names.contains(&name) || names.contains(&plain)).map(|(program, _)| *program)
}
