//! Keeps control sequences, which could rewrite a screen or a clipboard, away from terminals.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// An ANSI sequence, or any other unsafe character except the carriage return. A sequence never reaches past its line,
/// so one that is left open cannot hide the lines after it.
static UNPRINTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) \x1b (?: \[[0-?]*[\x20-/]*[@-~] | [\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\) | [\x20-/]*[0-~] )
        | (?u:[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069])",
    )
});

/// Compiles a constant pattern for bytes that need not be UTF-8.
#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them all")]
pub(crate) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}

/// Strips ANSI sequences and control characters. Tabs, line feeds and carriage returns stay.
pub fn without_controls(bytes: &[u8]) -> Cow<'_, [u8]> {
    UNPRINTED.replace_all(bytes, b"")
}

/// The stretches that [`without_controls`] strips.
pub fn controls(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    UNPRINTED.find_iter(bytes).map(|found| found.range())
}

/// Output of a test or the worker, without its colours and other control sequences.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let plain = without_controls(text.as_bytes());
    // A progress bar redraws itself after a carriage return; its states read best as lines.
    String::from_utf8_lossy(&plain).replace("\r\n", "\n").replace('\r', "\n").into()
}

/// Source text with each control character spelled out: in a diff, dropping one would hide part of the change.
pub fn spelled_out(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let ends_line = character == '\r' && characters.peek() == Some(&'\n');
        if is_unsafe(character) && !ends_line {
            result.extend(character.escape_unicode());
        } else {
            result.push(character);
        }
    }
    result
}

/// Control characters, and the overrides that make text display in another order than it is read.
pub fn is_unsafe(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sequences_go_and_text_stays() {
        for (raw, plain) in [
            ("\x1b[1;31mFAILED\x1b(B\x1b[0m\té\r\n", "FAILED\té\n"),
            ("\x1b]52;c;ZXZpbA==\x07ok", "ok"),
            ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"),
            ("\x1b]0;left open\nnext line", "0;left open\nnext line"),
            ("10%\r100%\x08\0\u{9b}\u{202e}", "10%\n100%"),
        ] {
            assert_eq!(printable(raw), plain);
        }
    }

    #[test]
    fn exactly_the_unsafe_characters_go() {
        for character in '\0'..'\u{3000}' {
            assert_eq!(printable(&format!("\0{character}")).contains(character), !is_unsafe(character));
        }
    }

    #[test]
    fn a_diff_hides_nothing() {
        assert_eq!(spelled_out("+a\x1b]evil()\x07\rb\r\n"), "+a\\u{1b}]evil()\\u{7}\\u{d}b\r\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_control_character_survives(text in "[\x00-\x20\\[\\]m;0é\u{80}-\u{9f}\\\\]{0,40}") {
            prop_assert!(!printable(&text).contains(is_unsafe));
            prop_assert!(!spelled_out(&text).replace("\r\n", "").contains(is_unsafe));
        }
    }
}
