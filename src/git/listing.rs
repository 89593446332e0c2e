//! Parsers for the `-z` listings that git prints.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::command::nul_separated;
use super::entry::Entry;
use super::id::parse_id;
use crate::contract::RepoPath;

/// One record of `git status --porcelain=v2 --no-renames`.
#[derive(Debug, PartialEq)]
pub struct StatusRow {
    pub path: RepoPath,
    pub state: WorkingState,
    /// It is a submodule with uncommitted changes of its own.
    pub has_inner_changes: bool,
}

/// How the working tree differs from the index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkingState {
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
        (b"?", _) if path.ends_with(b"/") => WorkingState::Nested,
        (b"?", _) => WorkingState::Untracked,
        (b"u", _) => WorkingState::Conflicted,
        (_, [_, b'.']) => WorkingState::Staged,
        (_, [_, b'D']) => WorkingState::Deleted,
        _ => WorkingState::Edited,
    };
    let has_inner_changes = matches!(fields.get(2), Some([b'S', _, b'M', _] | [b'S', _, _, b'U']));
    Some(StatusRow { path: RepoPath::new(path), state, has_inner_changes })
}

/// Why `git status` does not look at a tracked file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HiddenBy {
    AssumeUnchanged,
    SkipWorktree,
}

/// The hidden files in the output of `git ls-files -v`.
pub fn parse_hidden(output: &[u8]) -> impl Iterator<Item = (RepoPath, HiddenBy)> {
    nul_separated(output).filter_map(|record| match record {
        [b'S' | b's', b' ', path @ ..] => Some((RepoPath::new(path), HiddenBy::SkipWorktree)),
        [b'h', b' ', path @ ..] => Some((RepoPath::new(path), HiddenBy::AssumeUnchanged)),
        _ => None,
    })
}

/// One record of `git ls-files --stage -t`.
#[derive(Debug, PartialEq)]
pub struct IndexRow {
    pub path: RepoPath,
    pub entry: Entry,
    /// It lies outside a sparse checkout.
    pub is_sparse: bool,
}

/// Leaves out the sides of an unresolved conflict.
pub fn parse_index(output: &[u8]) -> Result<Vec<IndexRow>> {
    let mut rows = Vec::new();
    for record in nul_separated(output) {
        let (facts, path) = record.split_once_str("\t").with_context(|| unreadable(record))?;
        let facts: Vec<_> = facts.to_str()?.split(' ').collect();
        let [tag, mode, id, stage] = facts[..] else { bail!(unreadable(record)) };
        if stage == "0" {
            let entry = Entry { id: parse_id(id.as_bytes())?, mode: i32::from_str_radix(mode, 8)? };
            rows.push(IndexRow { path: RepoPath::new(path), entry, is_sparse: tag == "S" });
        }
    }
    Ok(rows)
}

/// A record for `git update-index --index-info`.
pub fn index_record(path: &RepoPath, entry: Entry) -> Vec<u8> {
    [format!("{:o} {}\t", entry.mode, entry.id).as_bytes(), path.as_bytes()].concat()
}

fn unreadable(record: &[u8]) -> String {
    format!("git printed {:?}, which the bridge cannot read", record.as_bstr())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const ID: &str = "0123456789abcdef0123456789abcdef01234567";

    /// Any name, and often one that looks like the fields before it.
    fn path() -> impl Strategy<Value = RepoPath> {
        let tricky = r"([ \t\n?#u1S.]|SCMU |é){1,12}".prop_map(String::into_bytes);
        prop_oneof![tricky, vec(1..=u8::MAX, 0..40)].prop_map(|name| RepoPath::new([&name[..], b"x"].concat()))
    }

    fn records(rows: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
        rows.into_iter().flat_map(|(facts, path)| [facts.as_bytes(), &path, b"\0"].concat()).collect()
    }

    /// The fields before the path, what follows it, and their meaning.
    fn status_facts() -> impl Strategy<Value = (String, &'static str, WorkingState, bool)> {
        let changed = |codes| format!("1 {codes} 100644 100644 100644 {ID} {ID} ");
        proptest::sample::select(vec![
            ("? ".into(), "", WorkingState::Untracked, false),
            ("? ".into(), "/", WorkingState::Nested, false),
            (changed("M. N..."), "", WorkingState::Staged, false),
            (changed("AM N..."), "", WorkingState::Edited, false),
            (changed(".D N..."), "", WorkingState::Deleted, false),
            (changed(".M SC.."), "", WorkingState::Edited, false),
            (changed(".M S.M."), "", WorkingState::Edited, true),
            (changed(".M S..U"), "", WorkingState::Edited, true),
            (format!("u UD N... 100644 100644 000000 100644 {ID} {ID} {ID} "), "", WorkingState::Conflicted, false),
        ])
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_status_keeps_any_name(rows in vec((status_facts(), path()), 0..8)) {
            let printed = rows.iter().map(|((facts, end, ..), path)| (facts.clone(), [path.as_bytes(), end.as_bytes()].concat()));
            let output = [b"# stash 1\0".to_vec(), records(printed)].concat();
            let expected = rows.into_iter().map(|((.., state, has_inner_changes), path)| StatusRow { path, state, has_inner_changes });
            prop_assert_eq!(parse_status(&output).unwrap(), expected.collect::<Vec<_>>());
        }

        #[test]
        fn an_index_keeps_any_name(path in path(), tag in "[HSh]", stage in 0..4) {
            let output = records([(format!("{tag} 100755 {ID} {stage}\t"), path.as_bytes().to_vec())]);
            let entry = Entry { id: parse_id(ID.as_bytes()).unwrap(), mode: 0o100_755 };
            let expected = (stage == 0).then(|| IndexRow { path: path.clone(), entry, is_sparse: tag == "S" });
            prop_assert_eq!(parse_index(&output).unwrap(), Vec::from_iter(expected));

            let hidden: Vec<_> = parse_hidden(&records([(format!("{tag} "), path.as_bytes().to_vec())])).collect();
            let why = [("S", HiddenBy::SkipWorktree), ("h", HiddenBy::AssumeUnchanged)].into_iter().find(|it| it.0 == tag);
            prop_assert_eq!(hidden, Vec::from_iter(why.map(|(_, why)| (path, why))));
        }

        #[test]
        fn damaged_output_yields_no_more_rows_than_records(
            (facts, ..) in status_facts(), cut in 0..160_usize, noise in vec(any::<u8>(), 0..60),
        ) {
            let output = [&facts.as_bytes()[..cut.min(facts.len())], &noise].concat();
            let most = nul_separated(&output).count();
            prop_assert!(parse_status(&output).map_or(0, |rows| rows.len()) <= most);
            prop_assert!(parse_index(&output).map_or(0, |rows| rows.len()) <= most);
            prop_assert!(parse_hidden(&output).count() <= most);
        }
    }

    #[test]
    fn a_record_of_an_unknown_shape_is_an_error() {
        assert!(parse_status(b"2 R. N... 100644\0").is_err());
        assert!(parse_status(b"1 .M N...\0").is_err());
        assert!(parse_index(b"H 100644 0\ta\0").is_err());
    }
}
