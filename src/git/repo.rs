//! Objects, through libgit2.

use std::path::Path;

use anyhow::{Context, Result};
use git2::{ErrorCode, Index, Oid, Repository, Signature};

use super::command::Git;
use super::entry::Entry;
use crate::contract::RepoPath;

pub struct Repo(Repository);

impl Repo {
    pub fn open(git_dir: &Path) -> Result<Self> {
        let repository = Repository::open(git_dir).with_context(|| format!("cannot open {}", git_dir.display()))?;
        // libgit2 would otherwise load the real index, and fail if that is sparse or split.
        repository.set_index(&mut Index::new_ext(repository.object_format())?)?;
        Ok(Self(repository))
    }

    /// The repository around a folder, found without running git.
    pub fn discover(folder: &Path) -> Result<Self> {
        Self::open(Repository::discover(folder)?.path())
    }

    pub fn raw(&self) -> &Repository {
        &self.0
    }

    /// Git for commands that read no working tree.
    pub fn git(&self) -> Git {
        Git::new(self.0.path(), self.0.workdir().unwrap_or(self.0.path()))
    }

    pub fn has_commit(&self, id: Oid) -> bool {
        self.0.find_commit(id).is_ok()
    }

    /// The full names of the refs that match a glob.
    pub(super) fn names_of(&self, glob: &str) -> Result<Vec<String>> {
        Ok(self.0.references_glob(glob)?.names().flatten().map(String::from).collect())
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<Oid>> {
        match self.0.head() {
            Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
            head => Ok(Some(head?.peel_to_commit()?.id())),
        }
    }

    /// The commit that a branch, tag or other revision names.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        Some(self.0.revparse_single(revision).ok()?.peel_to_commit().ok()?.id())
    }

    /// The tree of a commit; a tree is its own.
    pub fn tree_of(&self, object: Oid) -> Result<Oid> {
        Ok(self.0.find_object(object, None)?.peel_to_tree()?.id())
    }

    /// What a commit or tree holds at `path`.
    pub fn entry(&self, tree: Oid, path: &RepoPath) -> Result<Option<Entry>> {
        match self.0.find_tree(self.tree_of(tree)?)?.get_path(&path.to_path()) {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            entry => Ok(Some(Entry::from(&entry?))),
        }
    }

    pub fn blob(&self, id: Oid) -> Result<git2::Blob<'_>> {
        Ok(self.0.find_blob(id)?)
    }

    /// Writes an unsigned commit in the bridge's name, and moves no ref.
    pub fn commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        self.commit_at(tree, parents, message, Signature::now(AUTHOR, ADDRESS)?.when())
    }

    /// The same arguments give the same commit.
    pub fn commit_at(&self, tree: Oid, parents: &[Oid], message: &str, time: git2::Time) -> Result<Oid> {
        let author = Signature::new(AUTHOR, ADDRESS, &time)?;
        let parents = parents.iter().map(|id| self.0.find_commit(*id)).collect::<Result<Vec<_>, _>>()?;
        let (message, tree) = (message.replace('\0', ""), self.0.find_tree(tree)?);
        Ok(self.0.commit(None, &author, &author, &message, &tree, &parents.iter().collect::<Vec<_>>())?)
    }
}

const AUTHOR: &str = "grok-delegate";
const ADDRESS: &str = "grok-delegate@localhost";
