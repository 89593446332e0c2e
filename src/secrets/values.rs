//! What a value looks like, whatever it is called.

use super::names::is_among;

/// What people write where no real password is needed. These words are all over ordinary code.
const STOCK_WORDS: &str = "administrator changeit changeme development disabled localhost minioadmin password postgres \
    postgresql production rabbitmq";
/// What stands where there is no value.
const NO_VALUE: &str = "false none null placeholder redacted required string true undefined";

/// Whether it seems made by a machine: letters and digits change far more often than in any name.
///
/// `Ed25519PrivateKey` has 4 runs (`Ed`, `25519`, `Private`, `Key`) in 17 characters, and `9f8e7d6c` has 8 in 8.
pub(super) fn is_random(value: &str) -> bool {
    let continues = |a: &u8, b: &u8| match b {
        b'0'..=b'9' => a.is_ascii_digit(),
        b'a'..=b'z' => a.is_ascii_alphabetic(),
        _ => a.is_ascii_uppercase(),
    };
    let parts = || value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    let (runs, length) = (parts().flat_map(|part| part.chunk_by(continues)).count(), parts().flatten().count());
    let is_mixed = value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic());
    length >= 8 && runs * 3 > length && (is_mixed || length >= 24)
}

/// Whether it only stands for a secret: `$TOKEN`, `{password}`, `<key>`, `your-key-here`, `null` or a path.
pub(super) fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_reference = ["$", "%", "{", "#{", "<", "[", "(", "*", "/", "~/", "./", "../"];
    value.is_empty()
        || is_among(&lower, NO_VALUE)
        || ["your-", "your_", "xxxx", "...", "${", "{{"].iter().any(|sign| lower.contains(sign))
        || is_reference.iter().any(|start| value.starts_with(start)) && !is_random(value)
}

/// Whether a password can be looked for in any text without many false finds.
pub(super) fn is_distinct_password(value: &str) -> bool {
    let is_long_word = value.len() >= 8 && !is_among(&value.to_ascii_lowercase(), STOCK_WORDS);
    !is_stand_in(value) && (!is_plain(value) || is_long_word)
}

/// Whether it could turn up in ordinary text by chance: a short word or two, or a short number.
pub(super) fn is_plain(value: &str) -> bool {
    let is_words = value.chars().skip(1).all(|c| c.is_lowercase() || "-_. ".contains(c)) && value.len() < 16;
    let is_number = value.chars().all(|c| c.is_ascii_digit() || c == '.') && value.len() < 12;
    is_words || is_number || value.len() < 6
}
