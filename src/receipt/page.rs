//! Reads a job's long texts a page at a time. Offsets count the real bytes, so a page costs the same anywhere.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::Result;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::clean::cleaned_text;
use super::wire::{ENVELOPE_BYTES, wire_bytes};
use crate::contract::Part;
use crate::contract::printable::{controls, without_controls};
use crate::secrets::{find_secrets, without};

/// Read on both sides of a page, so that a secret which crosses its edge is still known. No private key is this long.
const MARGIN: u64 = 32 << 10;
/// Kept free for the line of JSON that goes before a page.
const HEADING_BYTES: usize = 200;
/// A page holds at least this much of its source, so that the next offset is always further on.
const LEAST: usize = 4;

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct Page {
    #[serde(skip)]
    pub text: String,
    /// Absent on the last page.
    pub next_offset: Option<u64>,
    pub total_bytes: u64,
}

/// The page at `offset`, for an MCP result of at most `budget` bytes. It ends at a line's end where it can.
pub fn page(source: impl Read + Seek, part: Part, offset: u64, budget: usize) -> Result<Page> {
    let room = budget.saturating_sub(ENVELOPE_BYTES + HEADING_BYTES);
    Ok(PageWindow::read(source, part, offset, room)?.fill(room))
}

/// The stretch of a source from which one page is cut.
pub(super) struct PageWindow {
    part: Part,
    bytes: Vec<u8>,
    /// The stretches of `bytes` that are never shown.
    unprinted: Vec<Range<usize>>,
    /// `bytes` without those stretches. Secrets are looked for here, since a colour can stand in the middle of one.
    shown: Vec<u8>,
    /// Places in `shown`.
    secrets: Vec<Range<usize>>,
    /// Where the page starts, in `bytes` and in the source.
    start: usize,
    offset: u64,
    total_bytes: u64,
}

impl PageWindow {
    pub fn read(mut source: impl Read + Seek, part: Part, offset: u64, length: usize) -> Result<Self> {
        let total_bytes = source.seek(SeekFrom::End(0))?;
        let offset = offset.min(total_bytes);
        let from = source.seek(SeekFrom::Start(offset.saturating_sub(MARGIN)))?;
        let end = (offset + MARGIN).saturating_add(length as u64).min(total_bytes);
        let mut bytes = Vec::new();
        source.take(end - from).read_to_end(&mut bytes)?;
        let start = bytes.len().min((offset - from) as usize);
        // Control characters in a diff are part of the change.
        let (unprinted, shown) = if part == Part::Diff {
            (Vec::new(), bytes.clone())
        } else {
            (controls(&bytes).collect(), without_controls(&bytes).into_owned())
        };
        Ok(Self { part, secrets: find_secrets(&shown), bytes, unprinted, shown, start, offset, total_bytes })
    }

    /// The longest page that takes at most `room` bytes in a response.
    pub fn fill(&self, room: usize) -> Page {
        let mut length = room.min(self.bytes.len() - self.start);
        loop {
            let page = self.take(length);
            let size = wire_bytes(&page.text);
            if size <= room || length <= LEAST {
                return page;
            }
            length = (length as u64 * room as u64 / size as u64) as usize;
        }
    }

    /// Up to `length` bytes of the source.
    pub fn take(&self, length: usize) -> Page {
        let end = self.start + edge(&self.bytes[self.start..], length.max(LEAST));
        let text = without(&self.shown, self.shown_before(self.start)..self.shown_before(end), &self.secrets);
        let next = self.offset + (end - self.start) as u64;
        Page {
            text: if self.part == Part::Diff { text } else { cleaned_text(&text) },
            next_offset: (next < self.total_bytes).then_some(next),
            total_bytes: self.total_bytes,
        }
    }

    /// How many of the bytes before `place` are shown.
    fn shown_before(&self, place: usize) -> usize {
        let earlier = self.unprinted.iter().take_while(|stretch| stretch.start < place);
        place - earlier.map(|stretch| stretch.end.min(place) - stretch.start).sum::<usize>()
    }
}

/// Where to cut `bytes`, at or before `limit`: after a line, else after a word, else between characters.
fn edge(bytes: &[u8], limit: usize) -> usize {
    if limit >= bytes.len() {
        return bytes.len();
    }
    let after = |separator| (limit / 2..limit).rfind(|&index| bytes[index] == separator).map(|index| index + 1);
    let between_characters = || (limit - 3..=limit).rfind(|&index| bytes[index] & 0xc0 != 0x80);
    after(b'\n').or_else(|| after(b' ')).or_else(between_characters).unwrap_or(limit)
}
