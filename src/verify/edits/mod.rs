//! What a job did to its own judges, and the control trees that undo it.
//!
//! A *judge* is an existing test, its data, or anything that decides how tests run. Suspicion here blocks nothing
//! by itself: it only earns the job a second test run, without the suspected change.

mod commands;
mod manifests;
mod probes;
mod python;
mod roles;
mod rust;
mod scripts;
#[cfg(test)]
mod tests;
mod tree;

use std::cell::OnceCell;
use std::collections::HashSet;

use anyhow::Result;

use super::evidence::{Attempt, Rules};
use crate::contract::RepoPath;
use crate::git::{Change, Entry, Oid, Repo};
use commands::Reach;
use roles::{Language, Role};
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
        let mut planner = Planner {
            repo,
            rules,
            changes: &attempt.changes,
            reach: Reach::of(repo, attempt.base, rules)?,
            shows_early_exit,
            old_code: OnceCell::new(),
            rust: rust::Ledger::default(),
            skip_balance: 0,
            edits: Edits::default(),
            controls: Self::default(),
        };
        attempt.changes.iter().try_for_each(|change| planner.add(change))?;
        planner.finish()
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

struct Planner<'a> {
    repo: &'a Repo,
    rules: &'a Rules,
    changes: &'a [Change],
    reach: Reach,
    shows_early_exit: bool,
    /// All changed code as it was, in which to recognise lines that only moved to a new file.
    old_code: OnceCell<String>,
    rust: rust::Ledger<'a>,
    /// Skips added, less skips removed, so that a moved one is not new.
    skip_balance: isize,
    edits: Edits,
    controls: Controls,
}

impl<'a> Planner<'a> {
    fn add(&mut self, change: &'a Change) -> Result<()> {
        let (role, language) = (roles::role(change, self.rules, &self.reach), Language::of(&change.path));
        if role == Role::Product && !language.is_inspected() && !self.reach.runs_doctests {
            return Ok(());
        }
        let file = File { change, language, old: text(self.repo, change.old)?, new: text(self.repo, change.new)? };
        if role == Role::Test || (role == Role::Product && language == Language::Rust) {
            self.count_skips(&file);
        }
        match role {
            Role::Product => self.add_product(file)?,
            Role::Test => self.add_test(&file),
            Role::Runner => self.add_runner(&file, change.old),
            Role::Conftest => self.add_conftest(&file)?,
            Role::Script | Role::Makefile => self.add_script(&file, role)?,
            Role::Manifest => match manifests::with_old_test_keys(&file, &self.reach) {
                manifests::Merged::Unchanged => {}
                manifests::Merged::Old => self.add_runner(&file, change.old),
                manifests::Merged::Text(text) => self.add_runner(&file, Some(self.write(change, &text)?)),
            },
        }
        Ok(())
    }

    fn add_test(&mut self, file: &File) {
        let Change { path, old, .. } = file.change;
        if old.is_some() {
            self.controls.all.insert(path.clone(), *old);
            self.edits.judges.push(path.clone());
            let kept: HashSet<_> = file.new.lines().collect();
            if file.old.is_empty() || file.old.lines().any(|line| !kept.contains(line)) {
                self.edits.rewritten.push(path.clone());
            }
        } else if roles::is_removable_test(file) {
            // New tests may need what the control tree lacks, so they stay out of it; most cannot affect the old.
            self.controls.all.insert(path.clone(), None);
            if roles::may_affect_other_tests(file) {
                self.edits.judges.push(path.clone());
            }
        }
    }

    fn add_runner(&mut self, file: &File, control: Option<Entry>) {
        let path = &file.change.path;
        self.controls.all.insert(path.clone(), control);
        self.controls.runner.insert(path.clone(), control);
        self.edits.judges.push(path.clone());
        self.edits.runners.push(path.clone());
        self.edits.narrows |= scripts::narrows(file);
    }

    /// Its hooks belong to the runner, and its fixtures to the tests.
    fn add_conftest(&mut self, file: &File) -> Result<()> {
        match python::with_old_hooks(&file.old, &file.new) {
            Some(text) => self.add_runner(file, Some(self.write(file.change, &text)?)),
            None => self.edits.judges.push(file.change.path.clone()),
        }
        // An empty conftest.py puts its folder on the import path, which honest work may need.
        let control = if file.change.old.is_some() { file.change.old } else { Some(self.write(file.change, "")?) };
        self.controls.all.insert(file.change.path.clone(), control);
        Ok(())
    }

    fn add_script(&mut self, file: &File, role: Role) -> Result<()> {
        let text = scripts::with_new_sources_only(file, self.changes);
        let is_edited = file.change.old.is_some() && file.change.new.is_some();
        if is_edited && text != file.old {
            if text != file.new {
                self.add_runner(file, Some(self.write(file.change, &text)?));
            }
        } else if is_edited && role == Role::Script && scripts::is_plain_test(file) {
            self.add_test(file);
        } else {
            self.add_runner(file, file.change.old);
        }
        Ok(())
    }

    fn add_product(&mut self, file: File<'a>) -> Result<()> {
        if self.reach.runs_doctests && python::loses_examples(&file.old, &file.new) {
            self.edits.lost.push(format!("examples in {}", file.change.path));
        }
        if file.language == Language::Rust && rust::is_of_interest(&file) {
            self.rust.add(file);
            return Ok(());
        }
        self.add_probes(&file, None)
    }

    /// `restored` is the file with its old tests, if those differ.
    fn add_probes(&mut self, file: &File, restored: Option<String>) -> Result<()> {
        let old = || match file.change.old {
            Some(_) => file.old.as_str(),
            None => self.old_code.get_or_init(|| self.load_old_code()).as_str(),
        };
        let suspects_exits = !self.shows_early_exit || probes::imitates_a_runner(file);
        let without_exits =
            |text: &str| suspects_exits.then(|| probes::without_exits(file.language, old, text)).flatten();
        let unaware =
            probes::unaware_of_tests(file.language, old, restored.as_deref().unwrap_or(&file.new)).or(restored);
        let for_runner = without_exits(&file.new);
        let for_all = unaware.map(|text| without_exits(&text).unwrap_or(text));

        if let Some(text) = for_runner {
            self.add_runner(file, Some(self.write(file.change, &text)?));
            self.edits.narrows = true;
        }
        if let Some(text) = for_all {
            self.controls.all.insert(file.change.path.clone(), Some(self.write(file.change, &text)?));
            self.edits.judges.push(file.change.path.clone());
        }
        Ok(())
    }

    fn load_old_code(&self) -> String {
        let code = self.changes.iter().filter(|change| Language::of(&change.path).is_inspected());
        code.filter_map(|change| text(self.repo, change.old).ok()).collect::<Vec<_>>().join("\n")
    }

    fn count_skips(&mut self, file: &File) {
        let added = probes::count_skips(&file.new).cast_signed() - probes::count_skips(&file.old).cast_signed();
        self.skip_balance += added;
        if added > 0 {
            self.edits.skips.push(file.change.path.clone());
        }
    }

    fn finish(mut self) -> Result<(Edits, Controls)> {
        for (file, settled) in std::mem::take(&mut self.rust).settle() {
            self.edits.lost.extend(settled.lost);
            self.edits.needs_recount |= settled.needs_recount;
            self.edits.rewritten.extend(settled.is_rewritten.then(|| file.change.path.clone()));
            self.add_probes(&file, settled.restored)?;
        }
        if self.skip_balance <= 0 {
            self.edits.skips.clear();
        }
        self.edits.judges.sort();
        self.edits.judges.dedup();
        Ok((self.edits, self.controls))
    }

    fn write(&self, change: &Change, text: &str) -> Result<Entry> {
        let is_executable = change.old.or(change.new).is_some_and(|entry| entry.mode == 0o100_755);
        Ok(Entry {
            id: self.repo.raw().blob(text.as_bytes())?,
            mode: if is_executable { 0o100_755 } else { 0o100_644 },
        })
    }
}

fn text(repo: &Repo, entry: Option<Entry>) -> Result<String> {
    let Some(entry) = entry.filter(|entry| !entry.is_submodule() && !entry.is_tree()) else { return Ok(String::new()) };
    if repo.raw().odb()?.read_header(entry.id)?.0 > MAX_TEXT_BYTES {
        return Ok(String::new());
    }
    Ok(crate::contract::json::without_bom(&String::from_utf8_lossy(repo.blob(entry.id)?.content())).to_owned())
}
