//! What a tree or an index holds at one path.

use git2::{Oid, TreeEntry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub id: Oid,
    /// Git's mode, such as `0o100644`.
    pub mode: i32,
}

impl Entry {
    pub fn is_tree(self) -> bool {
        self.mode == 0o040_000
    }

    pub fn is_symlink(self) -> bool {
        self.mode == 0o120_000
    }

    pub fn is_submodule(self) -> bool {
        self.mode == 0o160_000
    }
}

impl From<&TreeEntry<'_>> for Entry {
    fn from(entry: &TreeEntry<'_>) -> Self {
        Self { id: entry.id(), mode: entry.filemode() }
    }
}
