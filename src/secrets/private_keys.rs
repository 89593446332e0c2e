//! Finds the body of a private key in PEM form, however a diff, a string literal or a log has framed it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::contract::printable::pattern;

/// The edges of a private key, and the long base64 lines that it is made of.
static KEY_EDGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-----"));
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/=]{48,}"));

/// What may stand between two lines of one key: PEM headers, quotes and indentation, a log's prefix.
const KEY_GAP: usize = 160;

/// The base64 words of each key. Its edges and line breaks are left, so that a redacted diff keeps its shape.
pub(super) fn find(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    key_bodies(text).into_iter().flat_map(|body| base64_words(text, body))
}

/// Chains of long base64 lines that touch a key's edge. One edge is enough, as a hunk or an excerpt may lack the other.
fn key_bodies(text: &[u8]) -> Vec<Range<usize>> {
    let edges: Vec<_> = KEY_EDGE.find_iter(text).collect();
    let is_begin = |edge: &regex::bytes::Match| edge.as_bytes().starts_with(b"-----BEGIN");
    let mut bodies = Vec::new();
    for index in 0..=edges.len() {
        let (before, after) = (index.checked_sub(1).map(|index| &edges[index]), edges.get(index));
        let between = before.map_or(0, |edge| edge.end())..after.map_or(text.len(), |edge| edge.start());
        let (follows_begin, precedes_end) = (before.is_some_and(is_begin), after.is_some_and(|edge| !is_begin(edge)));
        if !follows_begin && !precedes_end {
            continue;
        }
        for chain in chains(text, between.clone()) {
            if precedes_end && between.end - chain.end <= KEY_GAP {
                // The last line is a short one.
                bodies.push(chain.start..between.end);
            } else if follows_begin && chain.start - between.start <= KEY_GAP {
                bodies.push(chain);
            }
        }
    }
    bodies
}

fn chains(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let mut chains: Vec<Range<usize>> = Vec::new();
    for line in KEY_LINE.find_iter(&text[within.clone()]) {
        let line = within.start + line.start()..within.start + line.end();
        match chains.last_mut() {
            Some(chain) if line.start - chain.end <= KEY_GAP => chain.end = line.end,
            _ => chains.push(line),
        }
    }
    chains
}

fn base64_words(text: &[u8], body: Range<usize>) -> Vec<Range<usize>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9+/=]{4,}"));
    let words = WORD.find_iter(&text[body.clone()]).map(|word| {
        let start = body.start + word.start();
        // Keep a diff's `+` and the `n` of an escaped line break.
        let is_framing = matches!(text[..=start], [.., b'\n', b'+'] | [.., b'\\', b'n']);
        start + usize::from(is_framing)..body.start + word.end()
    });
    words.collect()
}
