//! How many bytes a text takes in an MCP response.

/// What a response adds around its text blocks.
pub(super) const ENVELOPE_BYTES: usize = 256;

/// The size of a text block's content once it is escaped in the response.
pub(super) fn wire_bytes(text: &str) -> usize {
    let escaped = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(escaped).sum()
}
