//! The git side of a lane, or of one submodule in it: a linked worktree on a detached `HEAD`.
//!
//! Its git directory is written by hand, as gitrepository-layout(5) describes it. `git worktree add` picks its own
//! name, races with others of its kind, and may write the repository's config.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use serde_with::As;

use super::files;
use super::index::Index;
use crate::contract::RepoPath;
use crate::git::{Change, Checkout, Git, Hex, Oid, Repo, nul_separated};

/// The bridge trusts only this index. The one that other programs see is a link to it, until they replace it.
const OWN_INDEX: &str = "bridge-index";
pub const SUBMODULES: &str = "submodules";
const SPARSE_PATTERNS: &str = "info/sparse-checkout";
const OWN_CONFIG: &str = "config.worktree";
/// `git restore` takes a third of the time of `git read-tree` on a large tree, but it matches each path against all.
const FEW_CHANGES: usize = 32;
/// Anything else in the git directory is someone's unfinished merge, or a stale lock.
const LASTING: &[&str] = &[
    "HEAD",
    "commondir",
    "gitdir",
    "index",
    "info",
    "refs",
    "reftable",
    "git-crypt",
    OWN_CONFIG,
    OWN_INDEX,
    SUBMODULES,
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Worktree {
    path: PathBuf,
    git_dir: PathBuf,
    /// The user's working tree, whose objects and settings this one shares.
    source: Checkout,
    /// The source's settings for itself, when this worktree was made.
    settings: [Option<Vec<u8>>; 2],
    /// The commit or tree that the index and the files hold.
    #[serde(with = "As::<Hex>")]
    pub shown: Oid,
}

impl Worktree {
    /// Makes a worktree that holds nothing yet.
    pub fn create(source: &Checkout, path: &Path, git_dir: &Path) -> Result<Self> {
        let shown = source.repo()?.raw().treebuilder(None)?.write()?;
        files::remove(git_dir)?;
        let (path, git_dir, settings) = (path.to_owned(), git_dir.to_owned(), settings_of(source));
        Ok(Self { path, git_dir, source: source.clone(), settings, shown })
    }

    pub fn git(&self) -> Git {
        Git::new(&self.git_dir, &self.path)
    }

    pub fn repo(&self) -> Result<Repo> {
        Repo::open(&self.source.common_dir)
    }

    pub fn is_sparse(&self) -> bool {
        self.settings[0].is_some()
    }

    /// Whether the user has since changed what a checkout holds, such as its sparse patterns.
    pub fn is_outdated(&self) -> bool {
        self.settings != settings_of(&self.source)
    }

    fn index(&self) -> Index {
        Index::new(self.git(), self.git_dir.join(OWN_INDEX))
    }

    /// Writes the git directory, with `HEAD` at `head`. A `git gc` never finds it half made.
    pub fn register(&self, head: Oid) -> Result<()> {
        files::remove(&self.git_dir)?;
        let draft = tempfile::Builder::new().prefix("grok-draft-").tempdir_in(&self.source.common_dir)?;
        let write = |name: &str, bytes: &[u8]| {
            let file = draft.path().join(name);
            file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, bytes))
        };
        write("commondir", &line("", &self.source.common_dir))?;
        write("gitdir", &line("", &self.path.join(".git")))?;
        write("HEAD", b"ref: refs/heads/.invalid\n")?;
        if let Some(patterns) = &self.settings[0] {
            write(SPARSE_PATTERNS, patterns)?;
        }
        if self.settings[1].is_some() {
            // A copy would bring `core.worktree` along, which git does not take from an included file.
            let original = super::guard::quoted(&self.source.git_dir.join(OWN_CONFIG).to_string_lossy());
            write(OWN_CONFIG, format!("[include]\npath = {original}\n").as_bytes())?;
        }
        // git-crypt looks for its keys in the git directory of each worktree.
        let keys = self.source.git_dir.join("git-crypt");
        if keys.exists() {
            files::symlink(&keys, &draft.path().join("git-crypt"))?;
        }
        if self.uses_reftable() {
            fs::create_dir(draft.path().join("reftable"))?;
        }
        self.write_head(draft.path(), head)?;
        self.git_dir.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(draft.path(), &self.git_dir)?;
        Ok(())
    }

    /// Mends a git directory that was pruned, damaged or left in the middle of something.
    pub fn repair(&self, head: Oid) -> Result<()> {
        if ["HEAD", "commondir", "gitdir", OWN_INDEX].iter().all(|name| self.git_dir.join(name).is_file()) {
            let entries = fs::read_dir(&self.git_dir)?.flatten();
            let mut strays = entries.filter(|entry| !LASTING.iter().any(|name| entry.file_name() == *name));
            return strays.try_for_each(|entry| files::remove(&entry.path()));
        }
        self.register(head)?;
        self.index().command(&["read-tree", &self.shown.to_string()]).run()?;
        self.publish_index()
    }

    pub fn write_pointer(&self) -> Result<()> {
        Ok(fs::write(self.path.join(".git"), line("gitdir: ", &self.git_dir))?)
    }

    /// Where someone may have moved `HEAD`, and whether that is on a branch.
    pub fn read_head(&self) -> Option<(Oid, bool)> {
        let repo = Repo::open(&self.git_dir).ok()?;
        Some((repo.head().ok()??, !repo.raw().head_detached().ok()?))
    }

    pub fn set_head(&self, commit: Oid) -> Result<()> {
        self.write_head(&self.git_dir, commit)?;
        self.publish_index()
    }

    fn write_head(&self, git_dir: &Path, commit: Oid) -> Result<()> {
        if self.uses_reftable() {
            let git = Git::new(git_dir, &self.path);
            return git.command(["update-ref", "--no-deref", "HEAD", &commit.to_string()]).run().map(drop);
        }
        files::replace(&git_dir.join("HEAD"), format!("{commit}\n"))
    }

    fn uses_reftable(&self) -> bool {
        self.source.common_dir.join("reftable").is_dir()
    }

    fn publish_index(&self) -> Result<()> {
        let (own, public) = (self.index().file, self.git_dir.join("index"));
        files::remove(&public)?;
        if own.exists() {
            fs::hard_link(&own, &public).or_else(|_| files::copy_index(&own, &public))?;
        }
        Ok(())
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
        self.index().for_paths(&["checkout-index", "--force", "--index", "--ignore-skip-worktree-bits"], paths)?;
        self.publish_index()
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
    [SPARSE_PATTERNS, OWN_CONFIG].map(|name| fs::read(source.git_dir.join(name)).ok())
}

fn line(label: &str, path: &Path) -> Vec<u8> {
    let path = path.as_os_str().as_encoded_bytes();
    let path = if cfg!(windows) { path.replace("\\", "/") } else { path.to_vec() };
    [label.as_bytes(), &path, b"\n"].concat()
}
