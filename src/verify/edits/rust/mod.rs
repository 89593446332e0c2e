//! Tests that live inside Rust source files: `#[cfg(test)]` items, `#[test]` functions and doctests.

mod doctests;
mod outline;

use std::collections::HashSet;

use super::File;
use crate::git::Change;
use outline::{Leaf, Outline};

/// What became of one file's tests.
#[derive(Default)]
pub struct Settled {
    /// The new file with the old tests, where those might judge it differently.
    pub restored: Option<String>,
    /// The same, where the job only added tests.
    pub without_new_tests: Option<String>,
    pub is_rewritten: bool,
    pub lost: Vec<String>,
    pub needs_recount: bool,
}

/// All changed Rust files are settled together, because a test may move from one to another.
#[derive(Default)]
pub struct Ledger<'a> {
    files: Vec<File<'a>>,
}

/// Spares most files the parser.
pub fn is_of_interest(file: &File) -> bool {
    let has_tests = |text: &str| ["test]", "test)", "test(", "test,", "```"].iter().any(|sign| text.contains(sign));
    let gates = |text: &'_ str| -> Vec<String> {
        text.lines().filter(|line| line.contains("mod ") || line.contains("[cfg")).map(str::to_owned).collect()
    };
    has_tests(&file.old) || has_tests(&file.new) || gates(&file.old) != gates(&file.new)
}

/// Pairs each deleted file with the new one that has most of its lines. A module's tests are built only where the
/// module now is, so that is where the old ones must go back.
pub fn moves<'a>(files: &[File<'a>]) -> Vec<(&'a Change, &'a Change)> {
    fn lines(text: &str) -> HashSet<&str> {
        text.lines().map(str::trim).filter(|line| line.len() > 2).collect()
    }
    let (deleted, added): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.change.new.is_none());
    let added: Vec<_> = added.into_iter().map(|file| (file.change, lines(&file.new))).collect();
    let successor = |file: &&File<'a>| {
        let old = lines(&file.old);
        let shared = added.iter().map(|(change, new)| (*change, old.intersection(new).count()));
        let (change, count) = shared.max_by_key(|(_, count)| *count)?;
        (count * 2 > old.len()).then_some((file.change, change))
    };
    let is_edited = |file: &&&File| added.iter().all(|(change, _)| change.new != file.change.old);
    deleted.iter().filter(is_edited).filter_map(successor).collect()
}

impl<'a> Ledger<'a> {
    pub fn add(&mut self, file: File<'a>) {
        self.files.push(file);
    }

    pub fn settle(self) -> Vec<(File<'a>, Settled)> {
        let outlines: Vec<_> =
            self.files.iter().map(|file| [&file.old, &file.new].map(|text| Outline::of(text))).collect();
        let new_leaves = outlines.iter().filter_map(|[_, new]| new.as_ref()).flat_map(|outline| &outline.leaves);
        let old_leaves = outlines.iter().filter_map(|[old, _]| old.as_ref()).flat_map(|outline| &outline.leaves);
        let elsewhere = Elsewhere {
            old_tests: old_leaves.filter(|leaf| leaf.test_name.is_some()).map(|leaf| leaf.code.as_str()).collect(),
            leaves: new_leaves.map(|leaf| leaf.code.as_str()).collect(),
            doctests: self
                .files
                .iter()
                .flat_map(|file| doctests::find(&file.new))
                .map(|doctest| doctest.code)
                .collect(),
        };
        let settle = |(file, outlines): (File<'a>, &[Option<Outline>; 2])| {
            let mut settled = match outlines {
                [Some(old), Some(new)] => elsewhere.settle_items(&file, old, new),
                _ => settle_unparsed(&file),
            };
            elsewhere.settle_doctests(&file, &mut settled);
            (file, settled)
        };
        self.files.into_iter().zip(&outlines).map(settle).collect()
    }
}

/// `syn` refuses some code that older editions accept. By convention the tests are then the end of the file.
fn settle_unparsed(file: &File) -> Settled {
    let marker = if file.old.contains("#[cfg(test)]") { "#[cfg(test)]" } else { "#[test]" };
    let needs_recount = file.new.matches("mod ").count() < file.old.matches("mod ").count();
    Settled { restored: file.with_old_end(marker), needs_recount, ..Settled::default() }
}

/// The tests in all changed files, as they are now.
struct Elsewhere<'a> {
    leaves: HashSet<&'a str>,
    doctests: HashSet<String>,
    /// The test functions that those files had.
    old_tests: HashSet<&'a str>,
}

impl Elsewhere<'_> {
    fn settle_items(&self, file: &File, old: &Outline, new: &Outline) -> Settled {
        let [before, now] = [old, new].map(|outline| outline.leaves.iter().collect::<HashSet<_>>());
        let missing: Vec<_> = old.leaves.iter().filter(|leaf| !now.contains(leaf)).collect();
        let is_gone = |leaf: &&Leaf| !self.leaves.contains(leaf.code.as_str());
        // A new test, or a new module of them, changes no old one. A new helper beside old tests can.
        let old_modules: HashSet<_> = old.leaves.iter().map(|leaf| &leaf.module).collect();
        let is_new_helper = |leaf: &&Leaf| {
            !before.contains(*leaf)
                && leaf.test_name.is_none()
                && (leaf.stands_alone || old_modules.contains(&leaf.module))
        };
        let has_moved = missing.iter().any(|leaf| leaf.test_name.is_some())
            && missing.iter().all(|leaf| leaf.is_import || !is_gone(leaf));
        let differs =
            !missing.is_empty() || (file.change.old.is_some() && new.leaves.iter().any(|leaf| is_new_helper(&leaf)));

        let added: Vec<_> = new.leaves.iter().filter(|leaf| !before.contains(leaf)).collect();
        let only_adds_tests = missing.is_empty()
            && added.iter().any(|leaf| leaf.test_name.is_some())
            && added.iter().all(|leaf| {
                !self.old_tests.contains(leaf.code.as_str()) && (leaf.test_name.is_some() || !leaf.stands_alone)
            });

        let is_homeless = |leaf: &&Leaf| file.change.new.is_none() || !new.ends.contains_key(&leaf.container);
        let lost =
            missing.iter().copied().filter(is_homeless).filter(is_gone).filter_map(|leaf| leaf.test_name.as_ref());
        Settled {
            restored: (differs && !has_moved && file.change.new.is_some())
                .then(|| new.with_tests_of(&file.new, old, &file.old)),
            without_new_tests: only_adds_tests.then(|| new.with_tests_of(&file.new, old, &file.old)),
            is_rewritten: !has_moved && missing.iter().any(|leaf| !leaf.is_import),
            lost: lost.map(|name| format!("{name} in {}", file.change.path)).collect(),
            needs_recount: has_moved || !old.gates.is_subset(&new.gates),
        }
    }

    fn settle_doctests(&self, file: &File, settled: &mut Settled) {
        let old = doctests::find(&file.old);
        let missing: Vec<_> = old.iter().filter(|doctest| !self.doctests.contains(&doctest.code)).collect();
        if missing.is_empty() {
            return;
        }
        settled.is_rewritten = true;
        if file.change.new.is_none() {
            settled.lost.push(format!("doctests in {}", file.change.path));
        } else {
            settled.restored =
                Some(doctests::restore(settled.restored.as_deref().unwrap_or(&file.new), &old, &missing));
        }
    }
}
