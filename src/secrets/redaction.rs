//! Replacing secrets in a text, a stream or a file.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

use super::{known, shapes};
use crate::contract::printable::without_controls;

pub const REDACTED: &str = "[REDACTED]";

/// A stream's line is held back until it is whole, or until it is this long.
const LONGEST_LINE: usize = 1 << 20;
/// How much of an overlong line is still held back, in case a secret starts there.
const OVERLAP: usize = 32 << 10;

/// Replaces known values and all that has the shape of a secret.
pub fn redact(text: &str) -> Cow<'_, str> {
    replaced(text, &find_secrets(text.as_bytes()))
}

/// Replaces known values only. It is for the user's own words, where a token may be an example that the job needs.
pub fn redact_known(text: &str) -> Cow<'_, str> {
    replaced(text, &known::find(text.as_bytes()))
}

pub fn redact_known_bytes(bytes: &[u8]) -> Vec<u8> {
    bytes_without(bytes, 0..bytes.len(), &known::find(bytes))
}

/// The known values that a file of any size holds.
pub fn known_values_in(file: &Path) -> io::Result<BTreeSet<Vec<u8>>> {
    let (mut file, mut window, mut values) = (File::open(file)?, Vec::new(), BTreeSet::new());
    while Read::take(&mut file, LONGEST_LINE as u64).read_to_end(&mut window)? > 0 {
        values.extend(known::find(&window).into_iter().map(|place| window[place].to_vec()));
        window.drain(..window.len().saturating_sub(OVERLAP));
    }
    Ok(values)
}

fn replaced<'a>(text: &'a str, secrets: &[Range<usize>]) -> Cow<'a, str> {
    if secrets.is_empty() { text.into() } else { without(text.as_bytes(), 0..text.len(), secrets).into() }
}

/// Where the secrets are, in order and apart.
pub fn find_secrets(text: &[u8]) -> Vec<Range<usize>> {
    let mut secrets = known::find(text);
    secrets.extend(shapes::find(text).into_iter().map(|shape| shape.place));
    secrets.sort_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    secrets
}

/// The part `range` of `text`, with whatever overlaps one of `secrets` replaced.
pub fn without(text: &[u8], range: Range<usize>, secrets: &[Range<usize>]) -> String {
    String::from_utf8_lossy(&bytes_without(text, range, secrets)).into_owned()
}

fn bytes_without(text: &[u8], range: Range<usize>, secrets: &[Range<usize>]) -> Vec<u8> {
    let (mut result, mut at) = (Vec::new(), range.start);
    for secret in secrets.iter().filter(|secret| secret.start < range.end && range.start < secret.end) {
        result.extend(&text[at..secret.start.max(at)]);
        result.extend(REDACTED.as_bytes());
        at = secret.end.min(range.end);
    }
    result.extend(&text[at..range.end]);
    result
}

/// A writer that replaces known values. Call `flush` only at the end, as it writes an unfinished line.
pub struct Redacting<W> {
    output: W,
    held: Vec<u8>,
    has_redacted: bool,
}

impl<W: Write> Redacting<W> {
    pub fn new(output: W) -> Self {
        Self { output, held: Vec::new(), has_redacted: false }
    }

    fn release(&mut self, length: usize) -> io::Result<()> {
        let lines = &self.held[..length];
        // A colour can stand in the middle of a secret. Such lines lose their colours.
        let plain = memchr::memchr(0x1b, lines).map(|_| without_controls(lines));
        if known::find(plain.as_deref().unwrap_or(lines)).is_empty() {
            self.output.write_all(lines)?;
        } else {
            self.has_redacted = true;
            for line in lines.split_inclusive(|&byte| byte == b'\n') {
                let plain = without_controls(line);
                let secrets = known::find(&plain);
                let redacted = (!secrets.is_empty()).then(|| bytes_without(&plain, 0..plain.len(), &secrets));
                self.output.write_all(redacted.as_deref().unwrap_or(line))?;
            }
        }
        self.held.drain(..length);
        Ok(())
    }
}

impl<W: Write> Write for Redacting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend(bytes);
        if let Some(last_break) = memchr::memrchr(b'\n', bytes) {
            self.release(self.held.len() - bytes.len() + last_break + 1)?;
        } else if self.held.len() > LONGEST_LINE {
            let cut = self.held.len() - OVERLAP;
            let across = known::find(&self.held).into_iter().find(|secret| secret.contains(&cut));
            self.release(across.map_or(cut, |secret| secret.end))?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.release(self.held.len())?;
        self.output.flush()
    }
}

/// Replaces the known values in a file. A log can have gigabytes, so one that holds none is only read.
pub fn scrub_file(path: &Path) -> io::Result<()> {
    fn copy(path: &Path, to: impl Write) -> io::Result<bool> {
        let mut redacting = Redacting::new(to);
        io::copy(&mut io::BufReader::with_capacity(256 << 10, File::open(path)?), &mut redacting)?;
        redacting.flush()?;
        Ok(redacting.has_redacted)
    }
    if copy(path, io::sink())? {
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        copy(path, io::BufWriter::new(draft.as_file()))?;
        draft.persist(path)?;
    }
    Ok(())
}
