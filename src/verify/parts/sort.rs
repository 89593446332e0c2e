//! Goes through a job's changes, and decides for each which part it belongs to.

use std::collections::HashSet;

use anyhow::Result;

use super::changed_file::{ChangedFile, text};
use super::compose::{Piece, Sides, TreePart};
use super::edits::Edits;
use super::reach::Reach;
use super::role::{Role, has_test_name, role};
use super::source::{InlineChange, InlineTests, with_tests_of};
use super::tree::{self, Replacements};
use super::{scripts, settings};
use crate::ecosystem::{self, FileKind, is_kind, recipe};
use crate::git::{Change, Oid, Repo};
use crate::syntax::{Item, Language, Mark, Outline, Rewrites, graft};
use crate::verify::rules::{Attempt, Rules};

pub struct Parts {
    pub edits: Edits,
    /// The job's tree.
    tree: Oid,
    pieces: Vec<Piece>,
}

impl Parts {
    /// With `suspects_exits`, new exits in the product count as meddling, since the runner would not show them.
    pub fn sort(repo: &Repo, rules: &Rules, reach: &Reach, attempt: &Attempt, suspects_exits: bool) -> Result<Self> {
        let parts = Self { edits: Edits::default(), tree: attempt.tree, pieces: Vec::new() };
        let mut sorter = PartSorter { repo, reach, base: attempt.base, skip_balance: 0, parts };
        let (mut sources, mut declared) = (Vec::new(), Vec::new());
        let source_stems = attempt.changes.iter().filter_map(source_stem).collect();
        for change in &attempt.changes {
            let path = change.path.relative_to(&rules.scope.prefix).unwrap_or_else(|| change.path.clone());
            let (role, language) = (role(change, &path, &rules.scope, reach), ecosystem::language_of(&path));
            if role == Role::Product && language.is_none() {
                sorter.parts.pieces.push(Piece::whole(change, TreePart::Product));
                continue;
            }
            let file = ChangedFile { change, path, old: text(repo, change.old)?, new: text(repo, change.new)? };
            match (role, language) {
                (Role::Product, Some(language)) => sources.push((file, language)),
                (Role::Test, _) if is_kind(FileKind::Declared, &file.path) && !file.is_edited() => declared.push(file),
                (Role::Product | Role::Test, _) => sorter.add_test(&file)?,
                (Role::Hooks, Some(language)) => sorter.add_hooks(&file, language)?,
                (Role::Runner | Role::Hooks, _) => sorter.add_runner(&file, Piece::whole(change, TreePart::Runner)),
                (Role::Script, _) if file.is_new() => sorter.add_invented(&file),
                (Role::Script | Role::Recipe, _) => sorter.add_script(&file, role, &source_stems)?,
                (Role::Settings(format), _) => sorter.add_settings(&file, format)?,
            }
        }
        sorter.add_declared_tests(&declared)?;
        sorter.add_sources(&sources, suspects_exits)?;
        Ok(sorter.finish())
    }

    pub fn compose(&self, repo: &Repo, sides: Sides) -> Result<Oid> {
        let differing = self.pieces.iter().filter(|piece| piece.entry(sides) != piece.new);
        let replacements: Replacements = differing.map(|piece| (piece.path.clone(), piece.entry(sides))).collect();
        tree::replace(repo, self.tree, &replacements)
    }
}

struct PartSorter<'a> {
    repo: &'a Repo,
    reach: &'a Reach,
    base: Oid,
    /// Skips added, less skips removed, so that a moved one is not new.
    skip_balance: isize,
    parts: Parts,
}

impl PartSorter<'_> {
    fn add_test(&mut self, file: &ChangedFile<'_>) -> Result<()> {
        if let Some(language) = ecosystem::language_of(&file.path) {
            self.count_skips(file, &Outline::of(language, &file.old), &Outline::of(language, &file.new));
        }
        let mut piece = Piece::whole(file.change, TreePart::Tests);
        let kept: HashSet<_> = file.new.lines().collect();
        let is_rewritten = !file.is_new() && (file.old.is_empty() || file.old.lines().any(|line| !kept.contains(line)));
        let stays = file.is_new() && self.stays_in_the_control(file)?;
        let edits = &mut self.parts.edits;
        edits.changes_tests = true;
        edits.rewritten.extend(is_rewritten.then(|| piece.path.clone()));
        if stays {
            piece.old = piece.new;
        } else if !(file.is_new() && is_kind(FileKind::Isolated, &file.path)) {
            edits.controlled.push(piece.path.clone());
        }
        self.parts.pieces.push(piece);
        Ok(())
    }

    /// New data may be what an old test was missing, an empty file marks a package, a module may be declared by code
    /// that stays, and a command cannot start without the test that it names.
    fn stays_in_the_control(&mut self, file: &ChangedFile<'_>) -> Result<bool> {
        if !ecosystem::is_code(&file.path) || file.new.trim().is_empty() || is_kind(FileKind::Declared, &file.path) {
            return Ok(true);
        }
        let folder = file.change.path.parent();
        let is_in_new_folder = !folder.is_top() && self.repo.entry(self.base, &folder)?.is_none();
        let is_named = (self.reach.names(&file.path) || (is_in_new_folder && self.reach.names(&file.path.parent())))
            && (has_test_name(&file.path) || is_kind(FileKind::Isolated, &file.path));
        self.parts.edits.named_tests.extend(is_named.then(|| file.path.to_string()));
        Ok(is_named)
    }

    /// A module's tests are built only where the module now is. So where the job moved such a file and changed it, the
    /// old text goes to the new place.
    fn add_declared_tests(&mut self, files: &[ChangedFile<'_>]) -> Result<()> {
        fn lines(text: &str) -> HashSet<&str> {
            text.lines().map(str::trim).filter(|line| line.len() > 2).collect()
        }
        let deleted: Vec<_> = files.iter().filter(|file| !file.is_new()).map(|file| (file, lines(&file.old))).collect();
        for file in files {
            self.add_test(file)?;
            let new = lines(&file.new);
            let shared = deleted.iter().map(|(file, old)| (file.change.old, old.intersection(&new).count(), old.len()));
            let origin = shared.filter(|(_, shared, all)| shared * 2 > *all).max_by_key(|(_, shared, _)| *shared);
            let is_copy = deleted.iter().any(|(deleted, _)| deleted.change.old == file.change.new);
            if let Some(((old, ..), piece)) = origin.filter(|_| !is_copy).zip(self.parts.pieces.last_mut()) {
                piece.old = old;
            }
        }
        Ok(())
    }

    fn add_runner(&mut self, file: &ChangedFile<'_>, piece: Piece) {
        let edits = &mut self.parts.edits;
        edits.controlled.push(piece.path.clone());
        edits.runners.push(piece.path.clone());
        self.parts.pieces.push(piece);
        edits.muffled.extend(scripts::muffles(file).then(|| file.change.path.clone()));
    }

    /// Its hooks belong to the runner, and its fixtures to the tests.
    fn add_hooks(&mut self, file: &ChangedFile<'_>, language: &Language) -> Result<()> {
        let [old, new] = [&file.old, &file.new].map(|text| Outline::of(language, text));
        let hooks =
            |outline: &Outline<'_>| outline.marked(Mark::Hook).map(|it| outline.code(it, None)).collect::<Vec<_>>();
        // Even an empty one puts its folder on the import path, which honest work may need.
        let old_entry = if file.is_new() { file.write(self.repo, "")? } else { file.change.old };
        let mut piece = Piece { old: old_entry, old_body: old_entry, ..Piece::whole(file.change, TreePart::Tests) };
        let is_same = hooks(&old) == hooks(&new);
        self.parts.edits.changes_tests |= is_same;
        if is_same {
            self.parts.edits.controlled.push(piece.path.clone());
            self.parts.pieces.push(piece);
        } else {
            piece.inner = TreePart::Runner;
            piece.new_body = file.write(self.repo, &graft(&new, &old, Mark::Hook))?;
            piece.old_body = file.write(self.repo, &graft(&old, &new, Mark::Hook))?;
            self.add_runner(file, piece);
        }
        Ok(())
    }

    /// No other side has the script, so every tree keeps it.
    fn add_invented(&mut self, file: &ChangedFile<'_>) {
        self.parts.edits.invented.push(file.change.path.clone());
    }

    /// The lines that follow the product's source files belong to the product, and the rest to the runner.
    fn add_script(&mut self, file: &ChangedFile<'_>, role: Role, sources: &HashSet<String>) -> Result<()> {
        self.parts.edits.shortened.extend(scripts::is_shortened(file).then(|| file.change.path.clone()));
        let control = recipe::with_build_of(&file.old, &file.new, sources);
        if file.is_edited() && role == Role::Recipe && recipe::has_only_grown(&control, &file.new) {
            self.parts.edits.grown.push(file.change.path.clone());
        }
        if !file.is_edited() {
            self.add_runner(file, Piece::whole(file.change, TreePart::Runner));
        } else if control == file.old && role == Role::Script && scripts::is_plain_test(file) {
            self.add_test(file)?;
        } else {
            self.add_with_runner_lines(file, &control, &recipe::with_build_of(&file.new, &file.old, sources))?;
        }
        Ok(())
    }

    fn add_settings(&mut self, file: &ChangedFile<'_>, format: &ecosystem::SettingsFormat) -> Result<()> {
        match settings::split(file, format, self.reach) {
            settings::Split::Product => self.parts.pieces.push(Piece::whole(file.change, TreePart::Product)),
            settings::Split::Runner => self.add_runner(file, Piece::whole(file.change, TreePart::Runner)),
            settings::Split::Both { new_body, old_body } => self.add_with_runner_lines(file, &new_body, &old_body)?,
        }
        Ok(())
    }

    fn add_with_runner_lines(&mut self, file: &ChangedFile<'_>, new_body: &str, old_body: &str) -> Result<()> {
        let mut piece = Piece { inner: TreePart::Runner, ..Piece::whole(file.change, TreePart::Product) };
        piece.new_body = file.write(self.repo, new_body)?;
        if !file.is_new() {
            piece.old_body = file.write(self.repo, old_body)?;
        }
        if new_body == file.new {
            self.parts.pieces.push(piece)
        } else {
            self.add_runner(file, piece)
        }
        Ok(())
    }

    /// All source files are sorted together, because a test or a suspect line may only have moved between two.
    fn add_sources(&mut self, sources: &[(ChangedFile<'_>, &Language)], suspects_exits: bool) -> Result<()> {
        let marks: &[Mark] = if suspects_exits { &[Mark::Meddles, Mark::Exit] } else { &[Mark::Meddles] };
        let (mut everywhere, mut checks) = ([HashSet::new(), HashSet::new()], HashSet::new());
        let (mut rewrites, mut of_interest) = (Rewrites::default(), Vec::new());
        for (file, language) in sources {
            let [old, new] = [&file.old, &file.new].map(|text| Outline::of(language, text));
            let tests = [&old, &new].map(InlineTests::of);
            rewrites.pardon(&old, marks);
            everywhere
                .iter_mut()
                .zip(&tests)
                .for_each(|(all, tests)| all.extend(tests.cases.iter().chain(&tests.frames).cloned()));
            checks.extend(tests[1].checks().cloned());
            let has_tests = tests.iter().any(|tests| tests.has_items() || !tests.examples.is_empty());
            // A syntax tree is many times larger than its text, so only those that are needed again are kept.
            if old.has(Mark::Suite) {
                self.add_test(file)?;
            } else if has_tests || marks.iter().any(|mark| new.has(*mark)) {
                of_interest.push(SourceFile { file, language, old, new, tests });
            } else {
                self.parts.pieces.push(Piece::whole(file.change, TreePart::Product));
            }
        }
        for source in &of_interest {
            let (mut piece, new_body) = self.split_off_tests(source, &everywhere, &checks)?;
            let Some(harmless) = rewrites.apply(&source.new, marks) else {
                self.parts.pieces.push(piece);
                continue;
            };
            let harmless_body = rewrites.apply(&Outline::of(source.language, &new_body), marks).unwrap_or(new_body);
            piece.harmless =
                Some([source.file.write(self.repo, &harmless)?, source.file.write(self.repo, &harmless_body)?]);
            self.parts.edits.meddlers.push(piece.path.clone());
            self.add_runner(source.file, piece);
        }
        Ok(())
    }

    /// Returns the piece, and the text of the new code under the old tests.
    fn split_off_tests(
        &mut self,
        source: &SourceFile<'_>,
        everywhere: &[HashSet<String>; 2],
        checks: &HashSet<String>,
    ) -> Result<(Piece, String)> {
        let SourceFile { file, language, old, new, tests: [old_tests, new_tests] } = source;
        self.count_skips(file, old, new);
        // Without a compiler to say so, a helper counts as a test's only in a file that has tests.
        let is_certain =
            old_tests.has_items() || !new_tests.cases.is_empty() || is_kind(FileKind::Compiled, &file.path);
        let change =
            if is_certain { InlineChange::between(old_tests, new_tests, everywhere) } else { InlineChange::None };
        let with_items = !matches!(change, InlineChange::None | InlineChange::Moved);
        let old_checks: HashSet<_> = old_tests.checks().collect();
        let lost: Vec<_> =
            old_tests.examples.iter().filter(|it| it.checks.iter().any(|it| !checks.contains(it))).collect();
        let gained: Vec<_> =
            new_tests.examples.iter().filter(|it| it.checks.iter().any(|it| !old_checks.contains(it))).collect();

        let mut piece = Piece { inner: TreePart::Tests, ..Piece::whole(file.change, TreePart::Product) };
        let new_body = with_tests_of(language, new, old, with_items, &lost);
        if file.change.new.is_some() {
            piece.new_body = file.write(self.repo, &new_body)?;
        }
        if file.is_edited() {
            piece.old_body = file.write(self.repo, &with_tests_of(language, old, new, with_items, &gained))?;
        }
        let edits = &mut self.parts.edits;
        let is_rewritten = change == InlineChange::Rewritten || !lost.is_empty();
        edits.changes_tests |= change != InlineChange::None || !lost.is_empty();
        edits.rewritten.extend(is_rewritten.then(|| piece.path.clone()));
        if file.is_edited() && (is_rewritten || change == InlineChange::Reframed) {
            edits.controlled.push(piece.path.clone());
        }
        let is_homeless = |item: &Item| !file.is_edited() || new.end_of(&item.container).is_none();
        let loses_examples = !lost.is_empty() && !file.is_edited() && is_kind(FileKind::Compiled, &file.path);
        if loses_examples || (change == InlineChange::Rewritten && old.marked(Mark::Test).any(is_homeless)) {
            edits.lost.push(piece.path.clone());
        }
        Ok((piece, new_body))
    }

    fn count_skips(&mut self, file: &ChangedFile<'_>, old: &Outline<'_>, new: &Outline<'_>) {
        let added = new.marked(Mark::Skip).count().cast_signed() - old.marked(Mark::Skip).count().cast_signed();
        self.skip_balance += added;
        self.parts.edits.skips.extend((added > 0).then(|| file.change.path.clone()));
    }

    fn finish(mut self) -> Parts {
        let edits = &mut self.parts.edits;
        if self.skip_balance <= 0 {
            edits.skips.clear();
        }
        edits.controlled.sort();
        edits.controlled.dedup();
        self.parts
    }
}

struct SourceFile<'a> {
    file: &'a ChangedFile<'a>,
    language: &'a Language,
    old: Outline<'a>,
    new: Outline<'a>,
    /// Before and after.
    tests: [InlineTests; 2],
}

/// The name by which a build file would list a source file that the job added or deleted.
fn source_stem(change: &Change) -> Option<String> {
    let is_added_or_deleted = change.old.is_none() || change.new.is_none();
    let is_source = is_added_or_deleted && is_kind(FileKind::Compiled, &change.path) && !has_test_name(&change.path);
    is_source.then(|| change.path.file_name().split('.').next().unwrap_or_default().to_owned())
}
