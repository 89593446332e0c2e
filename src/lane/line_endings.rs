//! Keeping mixed line endings through an edit.
//!
//! If a file has one CRLF, the worker's edit tool writes it back with CRLF on every line.

use bstr::ByteSlice;
use imara_diff::{Algorithm, Diff, InternedInput};

pub fn are_mixed(text: &[u8]) -> bool {
    text.contains_str("\r\n") && text.lines_with_terminator().any(ends_in_bare_lf)
}

fn ends_in_bare_lf(line: &[u8]) -> bool {
    line.ends_with(b"\n") && !line.ends_with(b"\r\n")
}

/// `edited`, with LF on the lines that had it in `before`. `None` unless it looks like the edit tool's work: no such
/// line has kept its LF, and more than the endings has changed.
pub fn restore(before: &[u8], edited: &[u8]) -> Option<Vec<u8>> {
    let [old, new] = [before, edited].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let mut input = InternedInput::default();
    // The same edit may have turned bytes into U+FFFD.
    input.update_before(before.lines().map(String::from_utf8_lossy));
    input.update_after(edited.lines().map(String::from_utf8_lossy));
    let diff = Diff::compute(Algorithm::Myers, &input);

    let (mut unchanged, mut rewritten, mut next) = (Vec::new(), Vec::new(), (0, 0));
    for hunk in diff.hunks() {
        let [from, to] = [hunk.before, hunk.after].map(|range| range.start as usize..range.end as usize);
        unchanged.extend((next.0..from.start).zip(next.1..));
        next = (from.end, to.end);
        rewritten.extend(from.zip(to));
    }
    unchanged.extend((next.0..old.len()).zip(next.1..new.len()));
    let has_kept_lf = unchanged.iter().any(|&(from, to)| ends_in_bare_lf(old[from]) && ends_in_bare_lf(new[to]));
    if has_kept_lf || unchanged.is_empty() || input.before == input.after {
        return None;
    }
    let mut lines: Vec<[&[u8]; 2]> = new.iter().map(|line| [*line, &[]]).collect();
    for (_, to) in unchanged.into_iter().chain(rewritten).filter(|(from, _)| ends_in_bare_lf(old[*from])) {
        if let Some(text) = new[to].strip_suffix(b"\r\n") {
            lines[to] = [text, b"\n"];
        }
    }
    Some(lines.as_flattened().concat())
}

/// Whether most lines of `before` are in `edited`, whatever their endings.
pub fn is_version_of(before: &[u8], edited: &[u8]) -> bool {
    let lines: std::collections::HashSet<_> = edited.lines().map(String::from_utf8_lossy).collect();
    2 * before.lines().filter(|line| lines.contains(&String::from_utf8_lossy(line))).count() >= before.lines().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endings_come_back_unless_their_change_was_meant() {
        let before = "a\r\nb\nsize=5\nc\n";
        for (edited, expected) in [
            ("a\r\nb\r\nsize=6\r\nc\r\n", Some("a\r\nb\nsize=6\nc\n")),
            ("new\r\na\r\nb\r\nc\r\nlast\n", Some("new\r\na\r\nb\nc\nlast\n")),
            ("a\r\nb\r\nsize=5\r\nc\r\n", None),
            ("a\r\nb\r\nsize=6\nc\n", None),
            ("all\r\nis\r\nnew\r\n", None),
        ] {
            assert_eq!(restore(before.as_bytes(), edited.as_bytes()), expected.map(Vec::from), "{edited:?}");
        }
    }
}
