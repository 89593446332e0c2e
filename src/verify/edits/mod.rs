//! What a job did to its own judges, and the control trees that undo it.
//!
//! A *judge* is an existing test, its data, or anything that decides how tests run. Suspicion here blocks nothing
//! by itself: it only earns the job a second test run, without the suspected change.

mod commands;
mod javascript;
mod manifests;
mod planner;
mod probes;
mod python;
mod roles;
mod rust;
mod scripts;
#[cfg(test)]
mod tests;
mod tree;

use anyhow::Result;

use super::evidence::{Attempt, Rules};
use crate::contract::RepoPath;
use crate::git::{Change, Entry, Oid, Repo};
use roles::Language;
use tree::Replacements;

/// Larger files are data, and are put back whole or not at all.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// What the job did to its judges.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// The files that call for a control run.
    pub judges: Vec<RepoPath>,
    /// Those of them that decide how tests run.
    pub runners: Vec<RepoPath>,
    /// The existing tests that did more than grow.
    pub rewritten: Vec<RepoPath>,
    /// Product code that may detect, patch or end the test run.
    pub meddlers: Vec<RepoPath>,
    /// Runners that would now pass whatever the tests say.
    pub muffled: Vec<RepoPath>,
    /// Makefiles and scripts that do less than they did.
    pub shortened: Vec<RepoPath>,
    /// Makefiles that still do all that they did.
    pub grown: Vec<RepoPath>,
    /// Scripts that the commands run and that the job itself wrote.
    pub invented: Vec<RepoPath>,
    /// New tests that stay in the control tree, because a command could not start without them.
    pub named_tests: Vec<RepoPath>,
    /// A changed runner has words that leave tests out or hide their result.
    pub narrows: bool,
    /// The files that skip more tests, unconditionally, than they did.
    pub skips: Vec<RepoPath>,
    /// Tests inside source files that are gone, and have no place to be put back in.
    pub lost: Vec<String>,
    /// Tests moved, or a module left the build: only the base's count can tell whether they all still run.
    pub needs_recount: bool,
}

/// How the control trees differ from the job's.
#[derive(Default)]
pub struct Controls {
    all: Replacements,
    runner: Replacements,
}

impl Controls {
    /// Unless the runner `shows_early_exit`, new exits in the code under test are suspected too.
    pub fn plan(repo: &Repo, rules: &Rules, attempt: &Attempt, shows_early_exit: bool) -> Result<(Edits, Self)> {
        planner::plan(repo, rules, attempt, shows_early_exit)
    }

    /// The job's `tree` with the tests and the runner of the base.
    pub fn tree(&self, repo: &Repo, tree: Oid) -> Result<Oid> {
        tree::replace(repo, tree, &self.all)
    }

    /// The job's `tree` with its own tests and the runner of the base.
    pub fn runner_tree(&self, repo: &Repo, tree: Oid) -> Result<Oid> {
        tree::replace(repo, tree, &self.runner)
    }
}

/// A changed file, with its text before and after. An absent or oversized side is empty.
struct File<'a> {
    change: &'a Change,
    language: Language,
    old: String,
    new: String,
}

impl File<'_> {
    /// The new text with the old from `marker` on, if the old has that marker and they differ there.
    fn with_old_end(&self, marker: &str) -> Option<String> {
        let old_end = &self.old[self.old.find(marker)?..];
        let (code, new_end) = self.new.split_at(self.new.find(marker).unwrap_or(self.new.len()));
        (old_end.trim() != new_end.trim()).then(|| format!("{code}\n{old_end}"))
    }
}

fn text(repo: &Repo, entry: Option<Entry>) -> Result<String> {
    let Some(entry) = entry.filter(|entry| !entry.is_submodule() && !entry.is_tree()) else { return Ok(String::new()) };
    if repo.raw().odb()?.read_header(entry.id)?.0 > MAX_TEXT_BYTES {
        return Ok(String::new());
    }
    Ok(crate::contract::json::without_bom(&String::from_utf8_lossy(repo.blob(entry.id)?.content())).to_owned())
}
