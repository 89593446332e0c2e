//! Goes through a job's changes, and decides for each what the control trees hold instead.

use std::cell::OnceCell;
use std::collections::HashSet;

use anyhow::Result;

use super::commands::Reach;
use super::roles::{self, Language, Role};
use super::{Controls, Edits, File, javascript, manifests, probes, python, rust, scripts, text};
use crate::git::{Change, Entry, Oid, Repo};
use crate::verify::evidence::{Attempt, Rules};

pub fn plan(repo: &Repo, rules: &Rules, attempt: &Attempt, shows_early_exit: bool) -> Result<(Edits, Controls)> {
    let mut planner = Planner {
        repo,
        rules,
        base: attempt.base,
        changes: &attempt.changes,
        reach: Reach::of(repo, attempt.base, rules)?,
        shows_early_exit,
        old_code: OnceCell::new(),
        rust: rust::Ledger::default(),
        test_modules: Vec::new(),
        skip_balance: 0,
        edits: Edits::default(),
        controls: Controls::default(),
    };
    attempt.changes.iter().try_for_each(|change| planner.add(change))?;
    planner.finish()
}

struct Planner<'a> {
    repo: &'a Repo,
    rules: &'a Rules,
    base: Oid,
    changes: &'a [Change],
    reach: Reach,
    shows_early_exit: bool,
    /// All changed code as it was, in which to recognise lines that only moved to a new file.
    old_code: OnceCell<String>,
    rust: rust::Ledger<'a>,
    /// Rust modules of tests that were added or deleted.
    test_modules: Vec<File<'a>>,
    /// Skips added, less skips removed, so that a moved one is not new.
    skip_balance: isize,
    edits: Edits,
    controls: Controls,
}

impl<'a> Planner<'a> {
    fn add(&mut self, change: &'a Change) -> Result<()> {
        let (mut role, language) = (roles::role(change, self.rules, &self.reach), Language::of(&change.path));
        if role == Role::Product && !language.is_inspected() && !self.reach.runs_doctests {
            return Ok(());
        }
        let file = File { change, language, old: text(self.repo, change.old)?, new: text(self.repo, change.new)? };
        if role == Role::Product && javascript::is_test(&file) {
            role = Role::Test;
        }
        if role == Role::Test || (role == Role::Product && language == Language::Rust) {
            self.count_skips(&file);
        }
        match role {
            Role::Product => self.add_product(file)?,
            Role::Test => {
                if change.old.is_none() {
                    self.add_new_test(&file)?
                } else {
                    self.add_test(&file)
                }
                if roles::is_rust_module(&file) && (change.old.is_none() || change.new.is_none()) {
                    self.test_modules.push(file);
                }
            }
            Role::Script if change.old.is_none() => self.edits.invented.push(change.path.clone()),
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
        self.controls.all.insert(path.clone(), *old);
        self.edits.judges.push(path.clone());
        let kept: HashSet<_> = file.new.lines().collect();
        if file.old.is_empty() || file.old.lines().any(|line| !kept.contains(line)) {
            self.edits.rewritten.push(path.clone());
        }
    }

    /// New tests may need what the control tree lacks, so they stay out of it. Most cannot affect the old ones.
    fn add_new_test(&mut self, file: &File) -> Result<()> {
        let (path, folder) = (&file.change.path, file.change.path.parent());
        if !roles::is_removable_test(file) {
            return Ok(());
        }
        let name = path.file_name();
        let stem = name.split('.').next().filter(|stem| !matches!(*stem, "test" | "tests"));
        let is_in_new_folder = !folder.is_top() && self.repo.entry(self.base, &folder)?.is_none();
        let is_named = self.reach.mentions(&name)
            || (file.language != Language::JavaScript && stem.is_some_and(|stem| self.reach.mentions(stem)))
            || (is_in_new_folder && self.reach.mentions(&folder.file_name()));
        if is_named && (roles::has_test_name(&name, file.language) || file.language == Language::Rust) {
            self.edits.named_tests.push(path.clone());
        } else {
            self.controls.all.insert(path.clone(), None);
            self.edits.judges.extend(roles::may_affect_other_tests(file).then(|| path.clone()));
        }
        Ok(())
    }

    fn add_runner(&mut self, file: &File, control: Option<Entry>) {
        let path = &file.change.path;
        self.controls.all.insert(path.clone(), control);
        self.controls.runner.insert(path.clone(), control);
        self.edits.judges.push(path.clone());
        self.edits.runners.push(path.clone());
        self.edits.narrows |= scripts::narrows(file);
        self.edits.muffled.extend(scripts::muffles(file).then(|| path.clone()));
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
        self.edits.shortened.extend(scripts::is_shortened(file).then(|| file.change.path.clone()));
        let text = scripts::with_build_changes_only(file, self.changes);
        let is_edited = file.change.old.is_some() && file.change.new.is_some();
        if is_edited && role == Role::Makefile && scripts::has_only_grown(&text, &file.new) {
            self.edits.grown.push(file.change.path.clone());
        }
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
        let restored = match file.language {
            Language::Python => python::with_old_tests(&file.old, &file.new),
            Language::JavaScript => file.with_old_end(javascript::IN_SOURCE),
            _ => None,
        };
        if restored.is_some() && file.change.new.is_none() {
            self.edits.lost.push(format!("tests in {}", file.change.path));
            return Ok(());
        }
        self.add_probes(&file, restored)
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
        let unaware = probes::unaware_of_tests(file.language, old, restored.as_deref().unwrap_or(&file.new));
        let for_runner = without_exits(&file.new);
        let meddles = unaware.is_some() || for_runner.is_some();
        let for_all = unaware.or(restored).map(|text| without_exits(&text).unwrap_or(text));

        self.edits.meddlers.extend(meddles.then(|| file.change.path.clone()));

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
        for (old, new) in rust::moves(&self.test_modules) {
            self.controls.all.insert(new.path.clone(), old.old);
        }
        let mut with_new_tests = Vec::new();
        for (file, settled) in std::mem::take(&mut self.rust).settle() {
            self.edits.lost.extend(settled.lost);
            self.edits.needs_recount |= settled.needs_recount;
            self.edits.rewritten.extend(settled.is_rewritten.then(|| file.change.path.clone()));
            self.add_probes(&file, settled.restored)?;
            with_new_tests.extend(settled.without_new_tests.map(|text| (file.change, text)));
        }
        // These call for no control run, but stay out of one: they may need the helpers or data that it puts back.
        for (change, text) in with_new_tests {
            if !self.edits.judges.is_empty() && !self.controls.all.contains_key(&change.path) {
                self.controls.all.insert(change.path.clone(), Some(self.write(change, &text)?));
            }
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
