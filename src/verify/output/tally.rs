//! What the lines of one format add up to.

use std::collections::BTreeSet;

use super::excerpt::cut;
use super::formats::Meaning;
use super::{Counts, Obstacle};

/// More names than this help nobody, and a flood of them must not fill memory.
pub const MAX_NAMES: usize = 2000;
/// For all names together. Each is kept whole: cut short, two could look alike, or a secret go unrecognised.
const MAX_NAME_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Tally {
    starts: u64,
    ends: u64,
    counts: Counts,
    is_summarised: bool,
    total: Option<u64>,
    ran: bool,
    names: BTreeSet<String>,
    name_bytes: usize,
    last_name: Option<String>,
    /// Lines that named a failure, repeated names included.
    named: u64,
    named_in_package: bool,
    has_too_many_names: bool,
    file: Option<String>,
    pub stopped_early: bool,
    pub obstacle: Option<Obstacle>,
    pub denied: Option<String>,
}

impl Tally {
    /// Takes in one line; `text` is what its pattern captured.
    pub fn add(&mut self, meaning: Meaning, text: Option<&str>, line: &str) {
        match (meaning, text) {
            (Meaning::Start, _) => self.starts += 1,
            (Meaning::End, _) => self.end(),
            (Meaning::Summary, Some(text)) => {
                self.end();
                self.count(text);
            }
            (Meaning::Total, Some(text)) => {
                self.end();
                self.is_summarised = true;
                self.total = Some(self.total.unwrap_or(0).saturating_add(text.parse().unwrap_or(0)));
            }
            (Meaning::Counts, Some(text)) => self.count(text),
            (Meaning::Passed, _) => self.counts.passed += 1,
            (Meaning::Skipped, _) => self.counts.skipped += 1,
            (Meaning::Ran, _) => self.ran = true,
            (Meaning::Failure, Some(name)) => match &self.file {
                Some(file) => self.name(&format!("{file} › {name}")),
                None => self.name(name),
            },
            (Meaning::CountedFailure, Some(name)) => {
                self.counts.failed += 1;
                // A test fails with its subtests, whose names say more.
                if let Some((parent, _)) = name.rsplit_once('/') {
                    self.names.remove(parent);
                }
                self.name(name);
            }
            (Meaning::Broken, name) => {
                let name = name.map(str::to_owned).or_else(|| self.file.clone());
                self.broken(&name.unwrap_or_default());
            }
            (Meaning::File, Some(file)) => self.file = Some(cut(file)),
            (Meaning::PackageFailed, Some(package)) => {
                if !self.named_in_package {
                    self.broken(package);
                }
                self.end();
            }
            (Meaning::WasGroup, _) => {
                if let Some(group) = self.last_name.take() {
                    self.names.remove(&group);
                }
            }
            (Meaning::FinalList, _) => {
                self.names.clear();
                self.name_bytes = 0;
                self.named = 0;
            }
            (Meaning::StoppedEarly, _) => self.stopped_early = true,
            (Meaning::KeptGoing, _) => self.stopped_early = false,
            (Meaning::NoTool, _) => _ = self.obstacle.get_or_insert_with(|| Obstacle::NoTool(cut(line))),
            (Meaning::NothingToRun, _) => _ = self.obstacle.get_or_insert_with(|| Obstacle::NothingToRun(cut(line))),
            (Meaning::Denied, _) => self.denied = Some(cut(line.trim())),
            _ => {}
        }
    }

    /// Whether this runner ran at all. Names alone prove nothing: any program may log `FAILED`.
    pub fn is_recognised(&self) -> bool {
        self.starts > 0 || self.ends > 0 || self.ran
    }

    pub fn is_finished(&self) -> bool {
        self.ends >= self.starts.max(1)
    }

    /// The counts, unless tests ran that the runner did not count.
    pub fn counts(&self) -> Option<Counts> {
        let mut counts = self.counts;
        if let Some(total) = self.total {
            counts.passed = total.saturating_sub(counts.red()).saturating_sub(counts.skipped);
        }
        let is_listed = counts.passed > 0 || counts.skipped > 0;
        (self.is_summarised || is_listed || !(self.ran || counts.red() > 0)).then_some(counts)
    }

    /// The failures' names. A summary without failures outranks lines that only look like one.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let is_green = self.is_summarised && self.counts.red() == 0 && self.is_finished();
        self.names.iter().filter(move |_| !is_green)
    }

    pub fn is_red(&self) -> bool {
        self.counts.red() > 0 || self.names().next().is_some()
    }

    pub fn has_unnamed_failures(&self) -> bool {
        self.has_too_many_names || self.named < self.counts.red()
    }

    fn end(&mut self) {
        self.ends += 1;
        self.named_in_package = false;
    }

    fn broken(&mut self, name: &str) {
        if !self.names.contains(name) {
            self.counts.broken = self.counts.broken.saturating_add(1);
            self.name(name);
        }
    }

    fn name(&mut self, name: &str) {
        self.named += 1;
        self.named_in_package = true;
        self.last_name = None;
        if self.names.len() >= MAX_NAMES || self.name_bytes >= MAX_NAME_BYTES {
            self.has_too_many_names = true;
        } else if self.names.insert(name.to_owned()) {
            self.name_bytes += name.len();
            self.last_name = Some(name.to_owned());
        }
    }

    /// Reads a list such as `3 passed, 1 failed`, `failures=1, skipped=2` or `pass 3`.
    fn count(&mut self, list: &str) {
        self.is_summarised = true;
        // Parentheses hold totals and asides: `3 passed (1 slow, 2 flaky)`.
        let outside: String = list.split(['(', ')']).step_by(2).collect();
        for entry in outside.split([',', ';', '|']) {
            let Some(number) = entry.split([' ', '=']).find_map(|word| word.parse::<u64>().ok()) else { continue };
            let count = match entry.trim_matches(|letter: char| !letter.is_ascii_alphabetic()) {
                "passed" | "passing" | "pass" | "xpassed" => &mut self.counts.passed,
                "failed"
                | "failing"
                | "fail"
                | "failures"
                | "subtests failed"
                | "cancelled"
                | "timed out"
                | "exec failed"
                | "unexpected successes" => &mut self.counts.failed,
                // unittest calls a test that raised an error; the others mean a file or a fixture.
                "errors" if entry.contains('=') => &mut self.counts.failed,
                "error" | "errors" => &mut self.counts.broken,
                "skipped" | "ignored" | "pending" | "todo" | "xfailed" | "expected failures" | "expected fail" => {
                    &mut self.counts.skipped
                }
                _ => continue,
            };
            *count = count.saturating_add(number);
        }
    }
}
