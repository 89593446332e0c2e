//! The part of a test run's output that explains its failure: the first details, and the end.

const DETAILS_WINDOW: usize = 16 * 1024;
const TAIL_WINDOW: usize = 16 * 1024;
const DETAILS_BYTES: usize = 3000;
const TAIL_BYTES: usize = 1000;
const LINE_BYTES: usize = 400;

/// A stretch of the output, and where in the output it begins.
#[derive(Default)]
pub struct Window {
    pub start: u64,
    bytes: Vec<u8>,
}

impl Window {
    pub fn starting_at(start: u64) -> Self {
        Self { start, bytes: Vec::new() }
    }

    /// Grows over `block`, which begins at `offset`, until it is full.
    pub fn grow(&mut self, offset: u64, block: &[u8]) {
        let block = block.get(self.start.saturating_sub(offset) as usize..).unwrap_or_default();
        self.bytes.extend_from_slice(&block[..block.len().min(DETAILS_WINDOW - self.bytes.len())]);
    }

    /// Moves on to the end of `block`.
    pub fn slide(&mut self, block: &[u8]) {
        let end = self.end() + block.len() as u64;
        self.bytes.extend_from_slice(&block[block.len().saturating_sub(TAIL_WINDOW)..]);
        self.bytes.drain(..self.bytes.len().saturating_sub(TAIL_WINDOW));
        self.start = end - self.bytes.len() as u64;
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Its lines that are worth reading, each with its place in the output.
    fn lines(&self, noise: &[&str]) -> Vec<(u64, String)> {
        let mut next = self.start;
        let placed = self.bytes.split(|byte| matches!(byte, b'\n' | b'\r')).map(|line| {
            let place = next;
            next += line.len() as u64 + 1;
            (place, String::from_utf8_lossy(line))
        });
        placed
            .filter(|(_, line)| !line.trim().is_empty() && !noise.iter().any(|noise| line.contains(noise)))
            .map(|(place, line)| (place, cut(line.trim_end())))
            .collect()
    }
}

/// Joins the start of `details` and the end of `tail`, marking what lies between.
pub fn excerpt(details: Option<&Window>, tail: &Window, noise: &[&str]) -> String {
    let mut room = DETAILS_BYTES;
    let mut fits = |(_, line): &(u64, String)| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
    let first: Vec<_> =
        details.map(|it| it.lines(noise)).unwrap_or_default().into_iter().take_while(&mut fits).collect();

    let shown = first.last().map(|(place, _)| *place);
    let mut rest = tail.lines(noise);
    // A window that has slid begins in the middle of a line.
    rest.retain(|(place, _)| Some(*place) > shown && (*place > tail.start || tail.start == 0));
    room += TAIL_BYTES;
    let fits = |(_, line): &&(u64, String)| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
    let skipped = rest.len() - rest.iter().rev().take_while(fits).count();

    let has_gap = skipped > 0 || tail.start > shown.unwrap_or(0);
    let text = |(_, line): (u64, String)| line;
    let gap = has_gap.then(|| "[...]".to_owned());
    first
        .into_iter()
        .map(text)
        .chain(gap)
        .chain(rest.into_iter().skip(skipped).map(text))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Cuts a long line between words, since redaction would not know half a token.
pub fn cut(line: &str) -> String {
    if line.len() <= LINE_BYTES {
        return line.to_owned();
    }
    let head = &line[..line.floor_char_boundary(LINE_BYTES)];
    format!("{} [...]", head.rsplit_once([' ', ',', '"', '\'']).map_or("", |(words, _)| words))
}
