//! Writes a tree that differs from another in a few files.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;

use crate::contract::RepoPath;
use crate::git::{Entry, Oid, Repo};

/// What each path holds instead; `None` removes it.
pub type Replacements = BTreeMap<RepoPath, Option<Entry>>;

pub fn replace(repo: &Repo, tree: Oid, replacements: &Replacements) -> Result<Oid> {
    let replacements = replacements.iter().map(|(path, entry)| (path.as_bytes(), *entry)).collect();
    Ok(replace_in(repo, Some(tree), replacements)?.0)
}

/// Gives the new tree, and whether it is empty. libgit2's own updater refuses a file where a folder was.
fn replace_in(repo: &Repo, tree: Option<Oid>, replacements: Vec<(&[u8], Option<Entry>)>) -> Result<(Oid, bool)> {
    let tree = tree.map(|tree| repo.raw().find_tree(tree)).transpose()?;
    let mut builder = repo.raw().treebuilder(tree.as_ref())?;
    let (mut folders, mut files) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (path, entry) in replacements {
        match path.split_once_str("/") {
            Some((folder, rest)) => folders.entry(folder).or_default().push((rest, entry)),
            None => files.push((path, entry)),
        }
    }
    for (name, inside) in folders {
        let folder = builder.get(name)?.map(|entry| Entry::from(&entry)).filter(|entry| entry.is_tree());
        match replace_in(repo, folder.map(|entry| entry.id), inside)? {
            (_, true) if folder.is_some() => builder.remove(name)?,
            (_, true) => {}
            (id, false) => drop(builder.insert(name, id, 0o040_000)?),
        }
    }
    for (name, entry) in files {
        let is_file = builder.get(name)?.is_some_and(|entry| !Entry::from(&entry).is_tree());
        match entry {
            Some(entry) => drop(builder.insert(name, entry.id, entry.mode)?),
            None if is_file => builder.remove(name)?,
            None => {}
        }
    }
    Ok((builder.write()?, builder.is_empty()))
}
