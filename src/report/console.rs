//! Reads a test run's output as it streams by.
//!
//! The output may be gigabytes. One automaton finds the few lines that any runner's description cares about, and a
//! pattern is compiled only when such a line turns up.

use std::io::{self, Write};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::Result;
use memchr::{memchr, memchr2, memrchr2};

use super::excerpt::{Window, excerpt};
use super::pattern::Pattern;
use super::results::Listing;
use super::runner::{ANY, Line, Meaning, Runner};
use super::summary::Report;
use super::tally::Tally;
use crate::contract::printable::without_controls;

const BLOCK_BYTES: usize = 256 * 1024;
/// No runner reports in lines this long; they are data.
const MAX_LINE_BYTES: usize = 4096;

/// The runners, prepared for searching.
pub struct RunnerTable {
    runners: Vec<&'static Runner>,
    rules: Vec<LineRule>,
    needles: AhoCorasick,
    /// The rule behind each needle.
    owners: Vec<usize>,
    expected_in: ExpectedRunner,
}

/// The name of the runner whose output a script should show.
type ExpectedRunner = fn(script: &str) -> Option<&'static str>;

struct LineRule {
    runner: usize,
    line: &'static Line,
    pattern: Pattern,
}

impl RunnerTable {
    pub fn new(runners: impl Iterator<Item = &'static Runner>, expected_in: ExpectedRunner) -> Result<Self> {
        let runners: Vec<_> = runners.chain([&ANY]).collect();
        let rules: Vec<_> = (runners.iter().enumerate())
            .flat_map(|(index, runner)| runner.lines.iter().map(move |line| (index, line)))
            .map(|(runner, line)| LineRule { runner, line, pattern: Pattern::new(line.pattern) })
            .collect();
        let (owners, needles): (Vec<_>, Vec<&str>) = (rules.iter().enumerate())
            .flat_map(|(index, rule)| rule.line.needles.iter().map(move |needle| (index, *needle)))
            .unzip();
        let needles = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(needles)?;
        Ok(Self { runners, rules, needles, owners, expected_in })
    }
}

/// Takes the output of one command.
pub struct Console<'a> {
    table: &'a RunnerTable,
    /// One for each runner, like `details`.
    tallies: Vec<Tally>,
    details: Vec<Option<Window>>,
    tail: Window,
    unread: Vec<u8>,
    /// The commands that a package manager echoes before it runs a script.
    echoed: Option<String>,
}

impl Write for Console<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = &bytes[..bytes.len().min(BLOCK_BYTES)];
        self.unread.extend_from_slice(taken);
        if self.unread.len() >= BLOCK_BYTES {
            let mut unread = std::mem::take(&mut self.unread);
            let whole = memrchr2(b'\n', b'\r', &unread).map_or(0, |end| end + 1);
            self.block(&unread[..whole]);
            unread.drain(..whole);
            unread.truncate(MAX_LINE_BYTES + 1);
            self.unread = unread;
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Console<'a> {
    pub fn new(table: &'a RunnerTable) -> Self {
        Self {
            table,
            tallies: table.runners.iter().map(|_| Tally::default()).collect(),
            details: table.runners.iter().map(|_| None).collect(),
            tail: Window::default(),
            unread: Vec::new(),
            echoed: None,
        }
    }

    /// `listings` gives the reports that a runner wrote. `folder` is taken out of every test's id, since it differs from
    /// lane to lane.
    pub fn finish(mut self, command: &str, folder: &str, mut listings: impl FnMut(&Runner) -> Vec<Listing>) -> Report {
        let unread = std::mem::take(&mut self.unread);
        self.block(&unread);
        let runners = &self.table.runners;
        // The details of a red runner explain most; failing that, those of a compiler or an interpreter.
        let red = (0..runners.len()).filter(|at| self.tallies[*at].is_recognised() && self.tallies[*at].is_red());
        let tools = (0..runners.len()).filter(|at| runners[*at].name.is_empty());
        let details = red.filter_map(|at| self.details[at].as_ref()).next();
        let details = details.or_else(|| tools.filter_map(|at| self.details[at].as_ref()).min_by_key(|it| it.start));
        let noise: Vec<_> = runners.iter().flat_map(|runner| runner.noise).copied().collect();
        let excerpt = excerpt(details, &self.tail, &noise);

        let sources = runners.iter().zip(self.tallies).map(|(runner, tally)| (*runner, tally, listings(runner)));
        let mut report = Report::of(sources.collect(), excerpt);
        if report.runners.is_empty() && report.silent.is_none() {
            let mut scripts = [Some(command), self.echoed.as_deref()].into_iter().flatten();
            report.silent = scripts.find_map(self.table.expected_in).map(str::to_owned);
        }
        for text in report.tests.iter_mut().flat_map(|test| [&mut test.id.place, &mut test.id.name]) {
            *text = text.replace(folder, "");
        }
        report.tests.sort();
        report
    }

    /// Takes in whole lines.
    fn block(&mut self, block: &[u8]) {
        let plain = memchr(0x1b, block).map(|_| without_controls(block));
        let block = plain.as_deref().unwrap_or(block);
        self.echoed.get_or_insert_with(|| echoed_commands(block));

        let (mut line, mut hits) = (0..0, Vec::new());
        for found in self.table.needles.find_overlapping_iter(block) {
            if !line.contains(&found.start()) {
                self.line(&mut hits, block, line);
                line = line_around(block, found.start());
            }
            let rule = self.table.owners[found.pattern()];
            if line.len() <= MAX_LINE_BYTES && !hits.contains(&rule) {
                hits.push(rule);
            }
        }
        self.line(&mut hits, block, line);
        for details in self.details.iter_mut().flatten() {
            details.grow(self.tail.end(), block);
        }
        self.tail.slide(block);
    }

    /// Tries the rules whose needles the line holds, in the order in which they were declared.
    fn line(&mut self, hits: &mut Vec<usize>, block: &[u8], range: Range<usize>) {
        hits.sort_unstable();
        let line = block[range.clone()].trim_ascii_end();
        for rule in hits.drain(..).map(|rule| &self.table.rules[rule]) {
            let (meaning, details) = (rule.line.meaning, &mut self.details[rule.runner]);
            if (meaning == Meaning::Details && details.is_some()) || !rule.pattern.regex().is_match(line) {
                continue;
            }
            if meaning == Meaning::Details {
                let back = |start: usize, _| line_around(block, start.saturating_sub(1)).start;
                let start = (0..self.table.runners[rule.runner].lead_in).fold(range.start, back);
                *details = Some(Window::starting_at(self.tail.end() + start as u64));
                continue;
            }
            let pattern = rule.pattern.regex();
            let captures = if pattern.captures_len() > 1 { pattern.captures(line) } else { None };
            let text = captures.and_then(|groups| groups.get(1)).map(|it| String::from_utf8_lossy(it.as_bytes()));
            self.tallies[rule.runner].add(meaning, text.as_deref(), &String::from_utf8_lossy(line));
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
