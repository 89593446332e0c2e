//! Parsers for the `-z` listings that git prints.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::contract::RepoPath;
use crate::git::nul_separated;

/// One record of `git status --porcelain=v2 --no-renames`.
#[derive(Debug, PartialEq)]
pub struct StatusRow {
    pub path: RepoPath,
    pub state: State,
    /// It is a submodule with uncommitted changes of its own.
    pub has_inner_changes: bool,
}

/// How the working tree differs from the index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Only the index differs from `HEAD`.
    Staged,
    Edited,
    Deleted,
    Conflicted,
    Untracked,
    /// An untracked repository.
    Nested,
}

pub fn parse_status(output: &[u8]) -> Result<Vec<StatusRow>> {
    let records = nul_separated(output).filter(|record| !record.starts_with(b"# "));
    records.map(|record| status_row(record).with_context(|| unreadable(record))).collect()
}

fn status_row(record: &[u8]) -> Option<StatusRow> {
    let count = match record.first()? {
        b'?' => 2,
        b'1' => 9,
        b'u' => 11,
        _ => return None,
    };
    let fields: Vec<_> = record.splitn_str(count, " ").collect();
    let path = *fields.get(count - 1)?;
    let state = match (fields[0], fields[1]) {
        (b"?", _) if path.ends_with(b"/") => State::Nested,
        (b"?", _) => State::Untracked,
        (b"u", _) => State::Conflicted,
        (_, [_, b'.']) => State::Staged,
        (_, [_, b'D']) => State::Deleted,
        _ => State::Edited,
    };
    let has_inner_changes = matches!(fields.get(2), Some([b'S', _, b'M', _] | [b'S', _, _, b'U']));
    Some(StatusRow { path: RepoPath::new(path), state, has_inner_changes })
}

/// Why `git status` does not look at a tracked file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hidden {
    AssumeUnchanged,
    SkipWorktree,
}

/// The hidden files in the output of `git ls-files -v`.
pub fn parse_hidden(output: &[u8]) -> impl Iterator<Item = (RepoPath, Hidden)> {
    nul_separated(output).filter_map(|record| match record {
        [b'S' | b's', b' ', path @ ..] => Some((RepoPath::new(path), Hidden::SkipWorktree)),
        [b'h', b' ', path @ ..] => Some((RepoPath::new(path), Hidden::AssumeUnchanged)),
        _ => None,
    })
}

fn unreadable(record: &[u8]) -> String {
    format!("git printed {:?}, which the bridge cannot read", record.as_bstr())
}
