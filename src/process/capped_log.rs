//! Keeping the start and the end of a command's output, so that one that prints for ever cannot fill the disk.

use std::collections::VecDeque;
use std::io::{self, Write};

const MOST_BYTES: usize = 64 << 20;
/// This much of the end waits in memory, once the start is full.
const END_BYTES: usize = 4 << 20;
/// A cut moves this far at most to fall between two lines. A secret that was cut in half could not be redacted.
const LINE_BYTES: usize = 64 << 10;
const START_BYTES: usize = MOST_BYTES - END_BYTES - 2 * LINE_BYTES;

/// Takes any amount of output and passes at most 64 MiB on. Call [`Self::finish`] to add the end.
pub struct CappedLog<W> {
    log: W,
    written: usize,
    is_start_full: bool,
    end: VecDeque<u8>,
    left_out: u64,
}

impl<W: Write> CappedLog<W> {
    pub fn new(log: W) -> Self {
        Self { log, written: 0, is_start_full: false, end: VecDeque::new(), left_out: 0 }
    }

    /// Writes the end of the output, after a line that says how much was left out, if any was.
    pub fn finish(mut self) -> io::Result<()> {
        let mut end = &*self.end.make_contiguous();
        if self.left_out > 0 {
            let partial_line = memchr::memchr(b'\n', &end[..LINE_BYTES.min(end.len())]).map_or(0, |at| at + 1);
            writeln!(self.log, "\n[{} bytes of output are left out here]", self.left_out + partial_line as u64)?;
            end = &end[partial_line..];
        }
        self.log.write_all(end)?;
        self.log.flush()
    }

    /// Passes on as much of `bytes` as belongs to the start, and returns the rest.
    fn write_start<'a>(&mut self, bytes: &'a [u8]) -> io::Result<&'a [u8]> {
        let room_until = |limit: usize| limit.saturating_sub(self.written).min(bytes.len());
        let (earliest, latest) = (room_until(START_BYTES), room_until(START_BYTES + LINE_BYTES));
        let line_end = memchr::memchr(b'\n', &bytes[earliest..latest]).map(|at| earliest + at + 1);
        let (start, rest) = bytes.split_at(line_end.unwrap_or(latest));
        self.log.write_all(start)?;
        self.written += start.len();
        self.is_start_full = line_end.is_some() || !rest.is_empty();
        Ok(rest)
    }
}

impl<W: Write> Write for CappedLog<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let rest = if self.is_start_full { bytes } else { self.write_start(bytes)? };
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(END_BYTES);
        self.end.drain(..excess);
        self.left_out += excess as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.log.flush()
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    /// What is kept of `middle` repeated to `bytes`, between a first and a last line.
    fn kept(middle: &str, bytes: usize) -> (Vec<u8>, Vec<u8>) {
        let output = format!("first\n{}last\n", middle.repeat(bytes / middle.len())).into_bytes();
        let mut kept = Vec::new();
        let mut log = CappedLog::new(&mut kept);
        output.chunks(50_001).for_each(|chunk| log.write_all(chunk).unwrap());
        log.finish().unwrap();
        (output, kept)
    }

    #[test]
    fn output_below_the_cap_is_kept_whole() {
        let (output, kept) = kept("a line\n", 63 << 20);
        assert!(output == kept);
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end_in_whole_lines() {
        let (output, kept) = kept("a line\n", 70 << 20);
        let (start, rest) = kept.split_once_str("\n[").unwrap();
        let (count, end) = rest.split_once_str(" bytes of output are left out here]\n").unwrap();
        assert!(kept.len() <= MOST_BYTES && output.starts_with(start) && output.ends_with(end));
        assert!(start.ends_with(b"\na line\n") && end.starts_with(b"a line\n"));
        assert_eq!(count.to_str().unwrap().parse(), Ok(output.len() - start.len() - end.len()));
    }

    #[test]
    fn one_endless_line_is_capped_too() {
        let (_, kept) = kept("dots....", 70 << 20);
        assert!(kept.len() <= MOST_BYTES && kept.starts_with(b"first\n") && kept.ends_with(b"last\n"));
    }
}
