//! Makes a command's runners report each test, and collects their reports.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::parts::Reach;
use crate::ecosystem::{self, Ecosystem, Shim};
use crate::report::{Listing, ReportFiles, Runner};

/// A larger report is passed over, and the runner's output is read instead.
const MAX_REPORT_BYTES: u64 = 64 << 20;
/// No module of a build lies in one of these.
const NOT_MODULES: &[&str] = &["src", "build", "target", "out", "vendor"];
const MAX_MODULE_DEPTH: usize = 6;

type Variables = BTreeMap<OsString, OsString>;

pub struct Harness {
    /// It holds the shims, and their reports in `results`.
    folder: PathBuf,
    /// What to add to the command's environment.
    pub variables: Variables,
    /// The folders in which each runner, by name, leaves reports by itself.
    modules: BTreeMap<&'static str, Vec<PathBuf>>,
}

impl Harness {
    /// Writes the shims afresh, since the worker could have changed them, and removes the reports of earlier runs.
    pub fn install(folder: PathBuf, project: &Path, reach: &Reach, environment: &Variables) -> Result<Self> {
        crate::fs::remove(&folder)?;
        fs::create_dir_all(folder.join("results"))?;
        let mut harness = Self { folder, variables: Variables::new(), modules: BTreeMap::new() };
        for ecosystem in ecosystem::ALL {
            // A change of `PATH` makes some builds start over, and a walk takes time, so both need a reason.
            let is_used = || is_used(ecosystem, project, reach);
            let is_wanted = |shim: &&Shim| match shim {
                Shim::Interposer(..) => is_used(),
                // A script may give the variable a default, or rely on its being empty.
                Shim::SearchPath(name) | Shim::Options(name, _) => {
                    environment.contains_key(OsStr::new(name)) || !reach.mentions(name)
                }
                Shim::File(..) | Shim::Default(..) => true,
            };
            for shim in ecosystem.testing.shims.iter().filter(is_wanted) {
                harness.add(shim, environment)?;
            }
            let in_build = |runner: &&Runner| matches!(runner.files, Some(ReportFiles::InBuild(..)));
            for runner in ecosystem.testing.runners.iter().filter(in_build).filter(|_| is_used()) {
                harness.modules.insert(runner.name, modules(ecosystem, project));
                harness.reports_of(runner).iter().try_for_each(fs::remove_file)?;
            }
        }
        Ok(harness)
    }

    pub fn listings(&self, runner: &Runner) -> Vec<Listing> {
        let Some(ReportFiles::Requested(_, read) | ReportFiles::InBuild(_, read)) = runner.files else {
            return Vec::new();
        };
        let text = |path: &PathBuf| crate::settings::read_text(path, MAX_REPORT_BYTES).ok().flatten();
        self.reports_of(runner).iter().filter_map(text).map(|text| read(&text)).collect()
    }

    fn reports_of(&self, runner: &Runner) -> Vec<PathBuf> {
        match runner.files {
            Some(ReportFiles::Requested(pattern, _)) => files_matching(&self.folder.join("results"), pattern),
            Some(ReportFiles::InBuild(patterns, _)) => {
                let modules = self.modules.get(runner.name).into_iter().flatten();
                modules.flat_map(|module| patterns.iter().flat_map(|pattern| files_matching(module, pattern))).collect()
            }
            None => Vec::new(),
        }
    }

    fn add(&mut self, shim: &Shim, environment: &Variables) -> Result<()> {
        let current = |name: &str| environment.get(OsStr::new(name)).filter(|value| !value.is_empty());
        let first_in = |name: &str, folder: PathBuf| {
            std::env::join_paths(
                std::iter::once(folder).chain(current(name).into_iter().flat_map(std::env::split_paths)),
            )
        };
        // Every tool reads `/`, and some read `\` as an escape.
        let shims = self.folder.to_string_lossy().replace('\\', "/");
        let (name, value) = match *shim {
            Shim::File(name, text) => return Ok(fs::write(self.folder.join(name), text)?),
            Shim::Interposer(program, _) if which::which_in(program, current("PATH"), &self.folder).is_err() => {
                return Ok(());
            }
            Shim::Interposer(program, code) => {
                self.interpose(program, code)?;
                ("PATH", first_in("PATH", self.folder.join("bin"))?)
            }
            Shim::SearchPath(name) => (name, first_in(name, self.folder.clone())?),
            Shim::Options(_, words) if shims.contains(' ') && !words.contains('"') => return Ok(()),
            Shim::Options(name, words) => {
                let mut value = current(name).cloned().unwrap_or_default();
                value.push(format!(" {}", words.replace("{shims}", &shims)));
                (name, value)
            }
            Shim::Default(name, _) if current(name).is_some() => return Ok(()),
            Shim::Default(name, value) => (name, value.replace("{shims}", &shims).into()),
        };
        self.variables.insert(name.into(), value);
        Ok(())
    }

    /// The script takes its own folder off `PATH`, so that neither a version manager nor a test is led back to it.
    fn interpose(&self, program: &str, code: &str) -> Result<()> {
        let script = format!(
            "#!/bin/sh\nfolder=${{0%/*}}\nresults=$folder/../results\nPATH=${{PATH%%\"$folder\":*}}${{PATH#*\"$folder\":}}\n\
             {code}\nexec {program} \"$@\"\n"
        );
        fs::create_dir_all(self.folder.join("bin"))?;
        let path = self.folder.join("bin").join(program);
        fs::write(&path, script)?;
        #[cfg(unix)]
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        Ok(())
    }
}

fn is_used(ecosystem: &Ecosystem, project: &Path, reach: &Reach) -> bool {
    let mut phrases = ecosystem.testing.runners.iter().flat_map(|runner| runner.commands);
    has_manifest(ecosystem, project) || phrases.any(|phrase| phrase.split(' ').all(|word| reach.mentions(word)))
}

fn has_manifest(ecosystem: &Ecosystem, folder: &Path) -> bool {
    ecosystem.manifests.iter().flat_map(|manifest| manifest.names).any(|name| folder.join(name).exists())
}

/// A module may be declared by its parent's build file and have none of its own, so sources count as a sign too.
fn modules(ecosystem: &Ecosystem, project: &Path) -> Vec<PathBuf> {
    let may_hold_modules = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || (entry.file_type().is_dir() && !name.starts_with('.') && !NOT_MODULES.contains(&&*name))
    };
    let folders = walkdir::WalkDir::new(project).max_depth(MAX_MODULE_DEPTH).into_iter().filter_entry(may_hold_modules);
    let is_module = |folder: &PathBuf| has_manifest(ecosystem, folder) || folder.join("src").is_dir();
    folders.flatten().map(walkdir::DirEntry::into_path).filter(is_module).collect()
}

/// No link is followed, since some of these files are deleted.
fn files_matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = pattern.split('/').fold(vec![folder.to_owned()], |folders, part| {
        let entries = folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let is_wanted = |entry: &fs::DirEntry| {
            crate::fs::is_named(&entry.file_name().to_string_lossy(), &[part])
                && entry.file_type().is_ok_and(|it| !it.is_symlink())
        };
        entries.filter(is_wanted).map(|entry| entry.path()).collect()
    });
    found.retain(|path| path.is_file());
    found
}
