//! Reads a test run's output: counts, failing names, whether the runner finished, and the failing part.
//!
//! The output may be hundreds of megabytes. It is read once, in blocks; one automaton finds the few lines that
//! any format cares about, and a format's patterns are compiled only when such a line turns up.

mod excerpt;
mod formats;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use memchr::{memchr, memchr2, memrchr2};
use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use excerpt::Window;
use formats::{FORMATS, Format, Line, Meaning};
use tally::Tally;

const BLOCK_BYTES: usize = 256 * 1024;
/// No runner reports in lines this long; they are data.
const MAX_LINE_BYTES: usize = 4096;

/// How many tests ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    /// Files, packages and fixtures that could not be loaded.
    pub broken: u64,
    /// Skipped, ignored, or expected to fail.
    pub skipped: u64,
}

impl Counts {
    pub fn red(self) -> u64 {
        self.failed.saturating_add(self.broken)
    }

    pub fn executed(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
            broken: self.broken.saturating_add(other.broken),
            skipped: self.skipped.saturating_add(other.skipped),
        }
    }
}

/// Why tests could not start, with the line that says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    NoTool(String),
    NothingToRun(String),
}

/// What the output of one command says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The known runners that appear in it.
    pub runners: Vec<String>,
    /// Absent for an unknown runner, and for one that was told to be quiet.
    pub counts: Option<Counts>,
    pub is_red: bool,
    pub failures: BTreeSet<String>,
    pub has_unnamed_failures: bool,
    /// A runner began and never reached its summary.
    pub unfinished: Option<String>,
    /// The command names a runner that does not appear at all.
    pub silent: Option<String>,
    pub stopped_early: bool,
    /// Had the code under test ended a test process with exit code 0, the output would show it.
    pub shows_early_exit: bool,
    pub obstacle: Option<Obstacle>,
    /// The last line that tells of a refused access.
    pub denied: Option<String>,
    pub excerpt: String,
}

/// Reads the whole `output` of `command`.
pub fn read(command: &str, mut output: impl Read) -> Result<Report> {
    let mut reader = Reader::new()?;
    let mut buffer = Vec::with_capacity(BLOCK_BYTES + MAX_LINE_BYTES);
    while output.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut buffer)? > 0 {
        let whole = memrchr2(b'\n', b'\r', &buffer).map_or(0, |end| end + 1);
        reader.block(&buffer[..whole]);
        buffer.drain(..whole);
        buffer.truncate(MAX_LINE_BYTES + 1);
    }
    reader.block(&buffer);
    Ok(reader.report(command))
}

/// The runner that `command` names, unless it sends that runner's report elsewhere.
fn expected_runner(command: &str) -> Option<&'static str> {
    let is_diverted = ["|", ">", "--reporter", "--test-reporter", "-json"]
        .iter()
        .any(|sign| command.replace("2>&1", "").replace("||", "").contains(sign));
    named_runner(command).filter(|_| !is_diverted)
}

/// The known runner that `command` names.
pub fn named_runner(command: &str) -> Option<&'static str> {
    let programs = command.split([' ', '\n', ';', '&', '(']).map(|word| word.rsplit("bin/").next().unwrap_or(word));
    let words = format!(" {} ", programs.collect::<Vec<_>>().join(" "));
    let is_named = |format: &&Format| format.commands.iter().any(|name| words.contains(&format!(" {name} ")));
    FORMATS.iter().find(is_named).map(|format| format.name)
}

/// One kind of line of one format.
struct Rule {
    format: usize,
    line: &'static Line,
    pattern: Pattern,
}

/// The formats, prepared for searching.
struct Table {
    rules: Vec<Rule>,
    needles: AhoCorasick,
    /// The rule behind each needle.
    owners: Vec<usize>,
}

impl Table {
    fn shared() -> Result<&'static Self> {
        static TABLE: OnceLock<Table> = OnceLock::new();
        if let Some(table) = TABLE.get() {
            return Ok(table);
        }
        let rules: Vec<_> = (FORMATS.iter().enumerate())
            .flat_map(|(index, format)| format.lines.iter().map(move |line| (index, line)))
            .map(|(format, line)| Rule { format, line, pattern: Pattern::new(line.pattern) })
            .collect();
        let (owners, needles): (Vec<_>, Vec<&str>) = (rules.iter().enumerate())
            .flat_map(|(index, rule)| rule.line.needles.iter().map(move |needle| (index, *needle)))
            .unzip();
        let needles = AhoCorasick::builder().kind(Some(aho_corasick::AhoCorasickKind::DFA)).build(needles)?;
        Ok(TABLE.get_or_init(|| Self { rules, needles, owners }))
    }
}

struct Reader {
    table: &'static Table,
    /// One for each format, like `details`.
    tallies: Vec<Tally>,
    details: Vec<Option<Window>>,
    tail: Window,
    /// The commands that npm, pnpm, yarn and bun echo before they run a script.
    echoed: Option<String>,
}

impl Reader {
    fn new() -> Result<Self> {
        Ok(Self {
            table: Table::shared()?,
            tallies: FORMATS.iter().map(|_| Tally::default()).collect(),
            details: FORMATS.iter().map(|_| None).collect(),
            tail: Window::default(),
            echoed: None,
        })
    }

    /// Takes in whole lines.
    fn block(&mut self, block: &[u8]) {
        let plain = memchr(0x1b, block).map(|_| without_colour(block));
        let block = plain.as_deref().unwrap_or(block);
        self.echoed.get_or_insert_with(|| echoed_commands(block));

        let (mut line, mut tried) = (0..0, Vec::new());
        for found in self.table.needles.find_overlapping_iter(block) {
            if !line.contains(&found.start()) {
                line = line_around(block, found.start());
                tried.clear();
            }
            let rule = self.table.owners[found.pattern()];
            if line.len() <= MAX_LINE_BYTES && !tried.contains(&rule) {
                tried.push(rule);
                self.line(&self.table.rules[rule], block, line.clone());
            }
        }
        for details in self.details.iter_mut().flatten() {
            details.grow(self.tail.end(), block);
        }
        self.tail.slide(block);
    }

    fn line(&mut self, rule: &Rule, block: &[u8], range: Range<usize>) {
        let (meaning, line) = (rule.line.meaning, block[range.clone()].trim_ascii_end());
        let details = &mut self.details[rule.format];
        if (meaning == Meaning::Details && details.is_some()) || !rule.pattern.regex().is_match(line) {
            return;
        }
        if meaning == Meaning::Details {
            let back = |start: usize, _| line_around(block, start.saturating_sub(1)).start;
            let start = (0..FORMATS[rule.format].lead_in).fold(range.start, back);
            *details = Some(Window::starting_at(self.tail.end() + start as u64));
            return;
        }
        let pattern = rule.pattern.regex();
        let captures = if pattern.captures_len() > 1 { pattern.captures(line) } else { None };
        let text = captures.and_then(|groups| groups.get(1)).map(|group| String::from_utf8_lossy(group.as_bytes()));
        self.tallies[rule.format].add(meaning, text.as_deref(), &String::from_utf8_lossy(line));
    }

    fn report(self, command: &str) -> Report {
        let seen: Vec<_> = FORMATS.iter().zip(&self.tallies).filter(|(_, tally)| tally.is_recognised()).collect();
        let any = |test: fn(&Tally) -> bool| seen.iter().any(|(_, tally)| test(tally));
        let counts: Option<Vec<_>> = seen.iter().map(|(_, tally)| tally.counts()).collect();
        let expected = || expected_runner(command).or_else(|| expected_runner(self.echoed.as_deref()?));

        // The details of a red runner explain most; failing that, those of a compiler or an interpreter.
        let explains =
            |(format, tally): (&Format, &Tally)| format.name.is_empty() || (tally.is_recognised() && tally.is_red());
        let details = (FORMATS.iter().zip(&self.tallies).zip(&self.details))
            .find_map(|(runner, details)| details.as_ref().filter(|_| explains(runner)));
        Report {
            runners: seen.iter().map(|(format, _)| format.name.to_owned()).collect(),
            counts: counts.and_then(|counts| counts.into_iter().reduce(Counts::plus)),
            is_red: any(Tally::is_red),
            failures: seen.iter().flat_map(|(_, tally)| tally.names().cloned()).collect(),
            has_unnamed_failures: any(Tally::has_unnamed_failures),
            unfinished: seen.iter().find(|(_, tally)| !tally.is_finished()).map(|(format, _)| format.name.to_owned()),
            silent: seen.is_empty().then(expected).flatten().map(str::to_owned),
            stopped_early: any(|tally| tally.stopped_early),
            shows_early_exit: !seen.is_empty() && seen.iter().all(|(format, _)| !format.trusts_exit_codes),
            obstacle: self.tallies.iter().find_map(|tally| tally.obstacle.clone()),
            denied: self.tallies.iter().find_map(|tally| tally.denied.clone()),
            excerpt: excerpt::excerpt(details, &self.tail),
        }
    }
}

fn line_around(block: &[u8], place: usize) -> Range<usize> {
    let start = memrchr2(b'\n', b'\r', &block[..place]).map_or(0, |end| end + 1);
    start..memchr2(b'\n', b'\r', &block[place..]).map_or(block.len(), |length| place + length)
}

fn echoed_commands(block: &[u8]) -> String {
    let head = String::from_utf8_lossy(&block[..block.len().min(1024)]);
    head.lines().filter_map(|line| line.strip_prefix("> ").or(line.strip_prefix("$ "))).collect::<Vec<_>>().join("\n")
}

/// Drops `ESC [ parameters letter`. A full terminal parser would be ten times slower, and drop Go's tabs.
fn without_colour(mut block: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(block.len());
    while let Some(escape) = memchr(0x1b, block) {
        plain.extend_from_slice(&block[..escape]);
        block = &block[escape + 1..];
        if let Some(sequence) = block.strip_prefix(b"[") {
            let parameters = sequence.iter().take_while(|byte| (0x20..0x40).contains(*byte)).count();
            let letter = sequence.get(parameters).is_some_and(|byte| (0x40..0x7f).contains(byte));
            block = &sequence[parameters + usize::from(letter)..];
        }
    }
    plain.extend_from_slice(block);
    plain
}
