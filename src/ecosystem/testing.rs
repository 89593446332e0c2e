//! What an ecosystem declares about its tests: how they are started, how they report, and which files are theirs.

use super::project_root::ProjectRoot;
use crate::contract::RepoPath;
use crate::report::Runner;
use crate::syntax::Language;

pub struct Testing {
    /// The test command of a project, if it is of this ecosystem and has tests.
    pub detect: fn(&ProjectRoot<'_>) -> Option<String>,
    pub precedence: Precedence,
    pub runners: &'static [Runner],
    pub shims: &'static [Shim],
    pub languages: &'static [&'static Language],
    /// Patterns of paths, as [`path_matches`] reads them, by what such a file is.
    pub files: &'static [(FileKind, &'static [&'static str])],
    /// Files in which a few keys decide how tests run.
    pub settings: &'static [TestSettings],
    /// Programs that lead from a test command to other files.
    pub programs: &'static [(Program, &'static [&'static str])],
}

/// Commands are detected at the first of these levels that has any, since a later one usually runs the same tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Language,
    BuildSystem,
    TaskRunner,
}

/// One piece of what makes runners report each test, with the user's command left as it is.
///
/// In a variable's value, `{shims}` stands for the folder that the files are written to. Reports go to its `results`.
pub enum Shim {
    /// A file's name and text.
    File(&'static str, &'static str),
    /// A program's name, and shell code that may change `"$@"` before the real program is started.
    Interposer(&'static str, &'static str),
    /// The folder goes first in a variable that lists folders.
    SearchPath(&'static str),
    /// Words that follow the user's own in a variable.
    Options(&'static str, &'static str),
    /// A variable's value, unless the user has set one.
    Default(&'static str, &'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Source code, as opposed to data. The files of an ecosystem's `languages` need no such entry.
    Code,
    /// Source code that a build file lists, and in which a compiler decides what is a test.
    Compiled,
    /// A test, beyond those that have a usual name or folder.
    Test,
    /// Code for which a name that starts with `test` means nothing.
    NamedBySuffix,
    /// A test file that is a program of its own, and so cannot affect other tests.
    Isolated,
    /// A file that is built only where another declares it.
    Declared,
    /// All of it decides how tests run.
    Runner,
    /// By merely existing, it hides a runner or takes tests out of its reach.
    RunnerIfNew,
    /// Test support with hooks for the runner. An empty one may still have an effect.
    Hooks,
    /// It both builds the product and runs the tests, where a command starts a [`Program::Builder`].
    Recipe,
}

pub struct TestSettings {
    pub path: &'static str,
    pub format: SettingsFormat,
}

/// Keys are paths with `/` between their parts, where `*` stands for every key or element.
#[derive(PartialEq, Eq)]
pub enum SettingsFormat {
    /// With the key of the scripts that a [`Program::Scripts`] runs.
    Json { keys: &'static [&'static str], member_lists: &'static [&'static str], scripts: &'static str },
    /// A list of members may grow, and takes tests with it when it shrinks.
    Toml { keys: &'static [&'static str], member_lists: &'static [&'static str] },
    /// The sections whose heads start like this.
    Ini(&'static [&'static str]),
    /// A program, which cannot be taken apart. All of it counts if it holds this word.
    Program(&'static str),
}

#[derive(Clone, Copy)]
pub enum Program {
    /// It runs the rest of its command line.
    Wrapper,
    /// It runs the file that is its first operand. A flag may name a module instead, whose file has this extension.
    Interpreter { module: Option<(&'static str, &'static str)> },
    /// It reads one of these files, from the folder that a flag may name, and runs the shell text in it.
    Builder { files: &'static [&'static str], folder_flags: &'static [&'static str], shell_text: fn(&str) -> String },
    /// It runs the scripts that its arguments name, from this JSON file.
    Scripts { file: &'static str, folder_flags: &'static [&'static str] },
}

/// Whether the last parts of `path` are those of `pattern`, each of which may hold one `*`.
///
/// A pattern that starts with `/` must match from the first part on, and one that ends with `/` matches all that lies
/// in such a folder.
pub fn path_matches(pattern: &str, path: &RepoPath) -> bool {
    let text = path.to_text();
    let parts: Vec<_> = text.split('/').collect();
    let wanted: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
    parts.windows(wanted.len().max(1)).enumerate().any(|(start, window)| {
        let is_last = start + window.len() == parts.len();
        (start == 0 || !pattern.starts_with('/'))
            && is_last != pattern.ends_with('/')
            && window.iter().zip(&wanted).all(|(part, wanted)| crate::fs::is_named(part, &[wanted]))
    })
}
