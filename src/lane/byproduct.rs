//! What tools leave in a project, known by evidence and never by name alone: `src/target/mod.rs` is source.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Byproduct {
    /// It notices changed sources, so it may stay from job to job.
    Cache,
    /// Build output or a report. A stale one can pass broken code, so it is made again.
    Scratch,
    /// The same, in a folder whose name people also give to source, such as `build`. Unless git ignores it, it may
    /// hold someone's work.
    Doubtful,
    /// Installed packages, or the cache of a tool that is not in the table. Tests could load code from it.
    Foreign,
}

enum Evidence {
    /// The folder holds one of these.
    Holds(&'static [&'static str]),
    /// Each file directly in the folder is one of these.
    HoldsOnly(&'static [&'static str]),
    /// One of these lies beside it.
    Beside(&'static [&'static str]),
    /// The file starts with these bytes.
    Starts(&'static [u8]),
}

use Byproduct::{Cache, Doubtful, Foreign, Scratch};
use Evidence::{Beside, Holds, HoldsOnly, Starts};

const TAG: &str = "CACHEDIR.TAG";
const GRADLE: Evidence = Beside(&["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]);
const DOTNET: Evidence = Beside(&["*.csproj", "*.fsproj", "*.vbproj"]);
const NODE: Evidence = Beside(&["package.json"]);
const PYTHON: Evidence = Beside(&["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py"]);
const PROJECT: Evidence = Beside(&[".git", "package.json", "Gemfile", "composer.json", "pubspec.yaml", "Makefile"]);
const COVERAGE_DATA: Evidence = Holds(&["lcov.info", "coverage-final.json", "clover.xml", ".resultset.json"]);
const ONLY_REPORTS: Evidence = HoldsOnly(&[
    ".*",
    "*.info",
    "*.json",
    "*.xml",
    "*.html",
    "*.css",
    "*.png",
    "block-navigation.js",
    "prettify.js",
    "sorter.js",
]);
const SQLITE: Evidence = Starts(b"SQLite format 3");

type Rule = (&'static [&'static str], &'static [Evidence], Byproduct);

/// Names, the evidence that must all be there, and what that makes the folder. The first match counts.
const FOLDERS: &[Rule] = &[
    (&["target"], &[Beside(&["Cargo.toml"]), Holds(&[TAG, ".rustc_info.json"])], Cache),
    (&[".mypy_cache", ".ruff_cache"], &[Holds(&[TAG])], Cache),
    (&[".gradle"], &[GRADLE], Cache),
    (&[".pytest_cache"], &[Holds(&[TAG, "v"])], Scratch),
    (&[".hypothesis"], &[Holds(&["examples", "constants", "unicode_data", "tmp"])], Scratch),
    (&[".tox", ".nox", ".eggs"], &[PYTHON], Scratch),
    (&["*.egg-info"], &[Holds(&["PKG-INFO"])], Doubtful),
    (&["build"], &[PYTHON, Holds(&["bdist.*", "lib.linux-*", "lib.macosx-*", "lib.win*", "__editable__*"])], Doubtful),
    (&["htmlcov"], &[Holds(&["status.json"])], Doubtful),
    (&["coverage"], &[PROJECT, COVERAGE_DATA, ONLY_REPORTS], Doubtful),
    (&[".nyc_output", ".next", ".nuxt", ".svelte-kit", ".turbo", ".nx", ".parcel-cache"], &[NODE], Scratch),
    (&["target"], &[Beside(&["pom.xml", "build.sbt"]), Holds(&["*classes", "maven-status", "streams"])], Doubtful),
    (&["build"], &[GRADLE, Holds(&["classes", "tmp", "reports", "generated", "intermediates", "kotlin"])], Doubtful),
    (&[".kotlin"], &[GRADLE], Scratch),
    (&["bin", "obj"], &[DOTNET, Holds(&["Debug", "Release", "project.assets.json"])], Doubtful),
    (&["*"], &[Holds(&["CMakeCache.txt"]), Holds(&["CMakeFiles"]), Beside(&["CMakeLists.txt"])], Doubtful),
    (&["node_modules"], &[NODE], Foreign),
    (&["node_modules"], &[Holds(&[".package-lock.json", ".modules.yaml", ".bin", ".cache", ".vite*"])], Foreign),
    (&["*"], &[Holds(&["pyvenv.cfg", TAG])], Foreign),
];

const FILES: &[Rule] = &[
    (&[".coverage", ".coverage.*"], &[SQLITE], Scratch),
    (&[".eslintcache", "*.tsbuildinfo"], &[NODE], Scratch),
    (&[".phpunit.result.cache"], &[Beside(&["composer.json"])], Scratch),
    (&[".DS_Store"], &[Starts(b"\0\0\0\x01Bud1")], Scratch),
];

pub fn of_folder(path: &Path) -> Option<Byproduct> {
    first_match(FOLDERS, path)
}

pub fn of_file(path: &Path) -> Option<Byproduct> {
    first_match(FILES, path)
}

/// Python's bytecode, or the draft of it that an interrupted run leaves.
pub fn is_bytecode(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    path.parent().is_some_and(|folder| folder.ends_with("__pycache__")) && name.contains_str(".pyc")
}

/// The first bytes of a regular file; none if it cannot be read.
pub fn opening(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        let _ = File::open(path).and_then(|file| file.take(64).read_to_end(&mut bytes));
    }
    bytes
}

/// Whether `name` is one of `patterns`, each of which may hold one `*`.
pub fn is_named(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == *pattern,
    })
}

fn first_match(rules: &[Rule], path: &Path) -> Option<Byproduct> {
    let name = path.file_name()?.to_string_lossy();
    let is_shown = |evidence: &Evidence| match evidence {
        Holds(names) => holds(path, names),
        HoldsOnly(names) => fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .all(|entry| entry.path().is_dir() || is_named(&entry.file_name().to_string_lossy(), names)),
        Beside(names) => path.parent().is_some_and(|folder| holds(folder, names)),
        Starts(magic) => opening(path).starts_with(magic),
    };
    let rule = rules.iter().find(|(names, evidence, _)| is_named(&name, names) && evidence.iter().all(is_shown));
    rule.map(|(.., byproduct)| *byproduct)
}

fn holds(folder: &Path, names: &[&str]) -> bool {
    if !names.iter().any(|name| name.contains('*')) {
        return names.iter().any(|name| folder.join(name).exists());
    }
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| is_named(&entry.file_name().to_string_lossy(), names))
}
