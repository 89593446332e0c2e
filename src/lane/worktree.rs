//! The git side of a lane, or of one submodule in it.
//!
//! The bridge runs the user's own repository with the lane as its working tree and with an index from the lane's slot.
//! So the user's filters, attributes and sparse patterns apply, new objects go straight to their repository, and
//! nothing has to be registered there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::own_repo::OwnRepo;
use super::slot::Slot;
use crate::contract::RepoPath;
use crate::fs;
use crate::git::{Change, Checkout, Git, Hex, Index, IndexRow, Oid, Repo, nul_separated, parse_index};

/// `git restore` takes a third of the time of `git read-tree` on a large tree, but it matches each path against all.
const FEW_CHANGES: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
pub struct Worktree {
    path: PathBuf,
    slot: Slot,
    /// From the top of the lane.
    at: RepoPath,
    /// The user's working tree, whose objects and settings this one shares.
    source: Checkout,
    /// The source's sparse patterns and its config for itself, when this worktree was made.
    settings: [Option<Vec<u8>>; 2],
    /// It may have been filled under other sparse patterns than those in `settings`.
    has_unknown_patterns: bool,
    /// The commit or tree that the index and the files hold.
    #[serde(with = "As::<Hex>")]
    pub shown: Oid,
    /// The `HEAD` of the own repository.
    #[serde(with = "As::<Option<Hex>>")]
    pub head: Option<Oid>,
    /// The full name of the branch that it is on.
    pub branch: Option<String>,
}

impl Worktree {
    /// A worktree that holds nothing yet, at `at` in the lane whose top is `top`.
    pub fn new(source: &Checkout, slot: &Slot, top: &Path, at: &RepoPath) -> Result<Self> {
        let worktree = Self {
            path: at.under(top),
            slot: slot.clone(),
            at: at.clone(),
            source: source.clone(),
            settings: settings_of(source),
            has_unknown_patterns: false,
            head: None,
            branch: None,
            shown: source.repo()?.raw().treebuilder(None)?.write()?,
        };
        std::fs::create_dir_all(slot.git_folder())?;
        fs::remove(&worktree.index().file)?;
        worktree.drop_stale_lock()?;
        Ok(worktree)
    }

    fn git(&self) -> Git {
        Git::new(&self.source.git_dir, &self.path)
    }

    pub fn own_repo(&self) -> OwnRepo<'_> {
        let (git_dir, push_guard) = (self.slot.git_dir(&self.at), self.slot.guard_file());
        OwnRepo { git_dir, work_tree: &self.path, source: &self.source, push_guard }
    }

    pub fn repo(&self) -> Result<Repo> {
        Repo::open(&self.source.common_dir)
    }

    pub fn is_sparse(&self) -> bool {
        self.settings[0].is_some()
    }

    /// Whether the user has since changed what a checkout holds, such as its sparse patterns.
    pub fn is_outdated(&self) -> bool {
        self.has_unknown_patterns || self.settings != settings_of(&self.source)
    }

    fn index(&self) -> Index {
        Index::new(self.git(), self.slot.index_file(&self.at))
    }

    fn drop_stale_lock(&self) -> Result<()> {
        fs::remove(&self.index().file.with_extension("index.lock"))
    }

    /// Takes the files on the disk to come from `commit`, and lists those that it should have there. An older index,
    /// if there is one, tells which of them sparse patterns have left out.
    pub fn assume_shown(&mut self, commit: Oid, old_index: Option<&Path>) -> Result<Vec<IndexRow>> {
        let index = self.index();
        let read_tree = || index.command(&["read-tree", "--reset", &commit.to_string()]).run();
        let knows_patterns =
            old_index.is_some_and(|old| fs::copy_index(old, &index.file).is_ok() && read_tree().is_ok());
        if !knows_patterns {
            fs::remove(&index.file)?;
            read_tree()?;
        }
        // Its exit code only says whether a file differs.
        index.command(&["update-index", "-q", "--refresh"]).output()?;
        (self.shown, self.head) = (commit, Some(commit));
        let mut rows = parse_index(&index.command(&["ls-files", "-z", "--stage", "-t"]).run()?)?;
        self.has_unknown_patterns = self.is_sparse() || rows.iter().any(|row| row.is_sparse);
        let may_be_left_out = |row: &IndexRow| row.is_sparse || self.is_sparse() && !knows_patterns;
        rows.retain(|row| !may_be_left_out(row) || fs::exists(&self.path, &row.path));
        Ok(rows)
    }

    /// Mends the index after a crash.
    pub fn repair(&self) -> Result<()> {
        self.drop_stale_lock()?;
        if !self.index().file.is_file() {
            self.index().command(&["read-tree", &self.shown.to_string()]).run()?;
        }
        Ok(())
    }

    /// Gives the own repository the source's refs as they are now, and the name of the branch that the source is on.
    pub fn follow_refs(&mut self) -> Result<()> {
        let source = self.source.repo()?;
        let head = source.raw().find_reference("HEAD")?;
        let branch = head.symbolic_target_bytes().and_then(|name| name.to_str().ok());
        self.branch = branch.filter(|_| self.at.is_top()).map(String::from);
        self.own_repo().copy_refs(self.branch.as_deref())
    }

    /// Makes the own repository show `head` and the bridge's index, and nothing else.
    pub fn reset_own_repo(&self) -> Result<()> {
        self.head.map_or(Ok(()), |head| self.own_repo().reset(head, self.branch.as_deref(), &self.index().file))
    }

    /// What showing `target` would change.
    pub fn changes_to(&self, target: Oid) -> Result<Vec<Change>> {
        let repo = self.repo()?;
        repo.changes(self.shown, target).or_else(|_| {
            // A clone without trees fetches them when git reads them.
            self.git().command(["ls-tree", "-r", "-d", &target.to_string()]).run()?;
            repo.changes(self.shown, target)
        })
    }

    /// Writes the files in which `target` differs from what is shown. Unless `obey_patterns`, it also writes those
    /// outside a sparse checkout.
    pub fn switch(&mut self, target: Oid, changes: &[Change], obey_patterns: bool) -> Result<()> {
        let (from, to) = (self.shown.to_string(), target.to_string());
        if !self.is_sparse() && changes.len() <= FEW_CHANGES && changes.iter().all(stands_alone) {
            let restore =
                ["restore", "-SW", "--no-recurse-submodules", "--pathspec-file-nul", "--pathspec-from-file=-"];
            let command = self.index().command(&restore).arg("--source").arg(to).env("GIT_LITERAL_PATHSPECS", "1");
            command.input_records(changes.iter().map(|change| &change.path)).run()?;
        } else {
            let command = self.index().command(&["read-tree", "--reset", "-u", "--no-recurse-submodules"]);
            if obey_patterns { command } else { command.arg("--no-sparse-checkout") }.arg(from).arg(to).run()?;
        }
        self.shown = target;
        Ok(())
    }

    /// Takes these changes of the working tree into what is shown, which becomes a tree.
    pub fn stage(&mut self, present: &[&RepoPath], absent: &[&RepoPath]) -> Result<()> {
        let index = self.index();
        // A new `.gitattributes` may ask for the impossible, and the work must still reach the branch.
        let as_before = Index { attributes: Some(self.shown), ..self.index() };
        index.stage(present, absent).or_else(|_| as_before.stage(present, absent))?;
        self.shown = index.write_tree()?;
        Ok(())
    }

    /// Writes files afresh from the index.
    pub fn rewrite(&self, paths: &[&RepoPath]) -> Result<()> {
        self.index().for_paths(&["checkout-index", "--force", "--index", "--ignore-skip-worktree-bits"], paths)
    }

    pub fn assume_unchanged(&self, paths: &[&RepoPath]) -> Result<()> {
        self.index().for_paths(&["update-index", "--assume-unchanged"], paths)
    }

    /// A file of the shown tree, as git would write it to the disk.
    pub fn read_shown(&self, path: &RepoPath) -> Result<Vec<u8>> {
        let mut name = std::ffi::OsString::from(format!("{}:", self.shown));
        name.push(path.as_bytes().to_os_str_lossy());
        self.index().command(&["cat-file", "--filters"]).arg(name).run()
    }

    /// Those of `paths` that an ignore rule matches.
    pub fn ignored(&self, paths: &[&RepoPath]) -> Result<HashSet<RepoPath>> {
        // These are pathspecs, in which a leading colon has a meaning.
        let records = paths.iter().map(|path| [b"./", path.as_bytes()].concat());
        let command = self.git().command(["check-ignore", "--no-index", "-z", "--stdin"]);
        let output = command.input_records(records).output()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "git check-ignore failed: {}", output.stderr.as_bstr());
        Ok(nul_separated(&output.stdout).filter_map(|record| record.strip_prefix(b"./")).map(RepoPath::new).collect())
    }
}

/// Whether a change can be made without regard to the others. A new path may collide with one that goes, and
/// attributes decide how other files are written.
fn stands_alone(change: &Change) -> bool {
    let is_submodule = change.old.iter().chain(&change.new).any(|entry| entry.is_submodule());
    change.old.is_some() && !is_submodule && change.path.file_name() != ".gitattributes"
}

fn settings_of(source: &Checkout) -> [Option<Vec<u8>>; 2] {
    ["info/sparse-checkout", "config.worktree"].map(|name| std::fs::read(source.git_dir.join(name)).ok())
}
