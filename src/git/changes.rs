//! What differs between two trees.
//!
//! libgit2's own diff walks every file of both. This one skips equal subtrees, so its cost follows the change.

use std::collections::BTreeMap;

use anyhow::Result;
use git2::Oid;

use super::entry::Entry;
use super::repo::Repo;
use crate::contract::RepoPath;

/// One file, link or submodule that differs. A rename is a deletion and an addition, as both ends must be in scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Repo {
    /// The changes from one commit or tree to another, in path order.
    pub fn changes(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let mut folders = vec![(RepoPath::default(), [Some(self.tree_of(old)?), Some(self.tree_of(new)?)])];
        while let Some((folder, trees)) = folders.pop() {
            for (name, sides) in self.pair_entries(trees)?.into_iter().filter(|(_, [old, new])| old != new) {
                let path = folder.join(name);
                let subtrees = sides.map(|side| side.filter(|entry| entry.is_tree()).map(|entry| entry.id));
                let [old, new] = sides.map(|side| side.filter(|entry| !entry.is_tree()));
                if subtrees != [None, None] {
                    folders.push((path.clone(), subtrees));
                }
                if old != new {
                    changes.push(Change { path, old, new });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    fn pair_entries(&self, trees: [Option<Oid>; 2]) -> Result<BTreeMap<Vec<u8>, [Option<Entry>; 2]>> {
        let mut pairs = BTreeMap::<_, [_; 2]>::new();
        for (side, tree) in trees.into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            for entry in &self.raw().find_tree(tree)? {
                pairs.entry(entry.name_bytes().to_vec()).or_default()[side] = Some(Entry::from(&entry));
            }
        }
        Ok(pairs)
    }
}
