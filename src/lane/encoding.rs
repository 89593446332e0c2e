//! Keeping bytes that are not UTF-8 through an edit.
//!
//! The worker's edit tool reads a file as UTF-8 and writes it back with U+FFFD for every other byte, even far from the
//! edit. The file as it was before tells what each of those stood for:
//!
//! ```text
//! before          edited          restored
//! title=caf\xe9   title=caf�      title=caf\xe9   the line is known
//! th\xe9=5        th�=6           th\xe9=6        the line is new, but the word is known
//! ```

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

pub const REPLACEMENT: &str = "\u{fffd}";

/// `edited`, with the bytes of `before` in the place of U+FFFD. `None` if one of them cannot be told.
pub fn restore(before: &[u8], edited: &[u8]) -> Option<Vec<u8>> {
    // A file that still has such bytes, and no more U+FFFD than it had, was edited by a tool that keeps them.
    let count = |text: &[u8]| text.find_iter(REPLACEMENT).count();
    if before.is_utf8() || !edited.is_utf8() && count(edited) <= count(before) {
        return Some(edited.into());
    }
    let old_lines = || before.lines_with_terminator();
    let new_lines: Vec<_> = edited.lines_with_terminator().collect();
    let (lines, all_words) = (Spellings::of(old_lines()), Spellings::of(words(before)));
    let surviving: HashSet<_> = new_lines.iter().copied().collect();
    let replaced = old_lines().filter(|line| !surviving.contains(String::from_utf8_lossy(line).as_bytes()));
    let replaced_words = Spellings::of(replaced.flat_map(words));

    // Lines that differ only in the lost bytes are told apart by their order, as long as none came or went.
    let mut places = HashMap::<_, Vec<_>>::new();
    for (number, line) in new_lines.iter().enumerate().filter(|(_, line)| line.contains_str(REPLACEMENT)) {
        places.entry(*line).or_default().push(number);
    }
    let mut restored: Vec<Vec<u8>> = new_lines.iter().map(|line| line.to_vec()).collect();
    for (line, numbers) in places {
        if let Some(originals) = lines.0.get(line).filter(|originals| originals.len() == numbers.len()) {
            numbers.iter().zip(originals).for_each(|(number, original)| restored[*number] = original.to_vec());
            continue;
        }
        let original_of = |word| replaced_words.original(word).or_else(|| all_words.original(word));
        let by_words = || words(line).map(original_of).collect::<Option<Vec<_>>>().map(|it| it.concat());
        let original = lines.original(line).map(Vec::from).or_else(by_words)?;
        numbers.iter().for_each(|number| restored[*number].clone_from(&original));
    }
    Some(restored.concat())
}

/// Cuts text into words and what lies between them. Bytes outside ASCII count as letters.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_letter = |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphabetic();
    text.chunk_by(move |left, right| is_letter(left) == is_letter(right))
}

/// Pieces of a file that read with U+FFFD, by how they read.
struct Spellings<'a>(HashMap<Vec<u8>, Vec<&'a [u8]>>);

impl<'a> Spellings<'a> {
    fn of(pieces: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut spellings = HashMap::<_, Vec<_>>::new();
        for piece in pieces {
            let text = String::from_utf8_lossy(piece);
            if text.contains(REPLACEMENT) {
                spellings.entry(text.into_owned().into_bytes()).or_default().push(piece);
            }
        }
        // Where all are the same, one stands for them.
        for originals in spellings.values_mut().filter(|all| all.iter().all(|piece| *piece == all[0])) {
            originals.truncate(1);
        }
        Self(spellings)
    }

    /// The only thing that `piece` can have been.
    fn original(&self, piece: &'a [u8]) -> Option<&'a [u8]> {
        match self.0.get(piece).map(Vec::as_slice) {
            Some([only]) => Some(only),
            _ => (!piece.contains_str(REPLACEMENT)).then_some(piece),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_bytes_come_back_where_that_is_certain() {
        type Case = (&'static [u8], &'static str, Option<&'static [u8]>);
        let cases: [Case; 8] = [
            (b"caf\xe9\r\nsize=5\r\n", "caf�\r\nsize=6\r\n", Some(b"caf\xe9\r\nsize=6\r\n")),
            (b"caf\xe9=5", "new\ncaf�=6\ncaf�=7", Some(b"new\ncaf\xe9=6\ncaf\xe9=7")),
            (b"\xe0\n\xe9\n1\n", "�\n�\n2\n", Some(b"\xe0\n\xe9\n2\n")),
            (b"a \xe0 1\nb \xa4 1\n", "a � 2\nb � 1\n", Some(b"a \xe0 2\nb \xa4 1\n")),
            (b"real \xef\xbf\xbd\n\xe9t\xe9\n", "�t�\nreal �\n", Some(b"\xe9t\xe9\nreal \xef\xbf\xbd\n")),
            (b"plain\n", "meant �\n", Some("meant �\n".as_bytes())),
            (b"\xe0\n\xe9\n", "�\n", None),
            (b"caf\xe9\n", "th�\n", None),
        ];
        for (before, edited, expected) in cases {
            assert_eq!(restore(before, edited.as_bytes()).as_deref(), expected, "{edited}");
        }
        let untouched = b"\xef\xbf\xbd\n\xe9\n2\n";
        assert_eq!(restore(b"\xef\xbf\xbd\n\xe9\n1\n", untouched).unwrap(), untouched);
    }
}
