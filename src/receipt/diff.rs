//! Writes a job's unified diff in git's format, ordered so that any beginning of it is the part best worth reading.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use imara_diff::sources::byte_lines;
use imara_diff::{Algorithm, Diff, InternedInput};

use super::renames::{self, FileVersion};
use crate::contract::RepoPath;
use crate::git::{Change, Entry, Repo};
use crate::secrets::Redacting;

const CONTEXT_LINES: u32 = 3;
/// A larger file is named and not shown.
const MOST_FILE_BYTES: usize = 16 << 20;
/// More of the diff than this waits on disk to be put in order.
const MOST_MEMORY_BYTES: usize = 4 << 20;

/// Displays as a diffstat, such as `1 file, +1 -1`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiffSummary {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

impl fmt::Display for DiffSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.files == 1 { "file" } else { "files" };
        write!(f, "{} {noun}, +{} -{}", self.files, self.added, self.removed)
    }
}

/// The paths in `first` lead, generated files come last, and within each group short sections go before long ones.
pub fn write_diff(repo: &Repo, changes: &[Change], first: &[RepoPath], to: &Path) -> Result<DiffSummary> {
    let first: HashSet<_> = first.iter().collect();
    let sources = renames::find(repo, changes);
    let moved: HashSet<_> = sources.values().map(|(path, _)| *path).collect();
    let mut renderer = Renderer { repo, summary: DiffSummary::default() };
    let mut spool = tempfile::spooled_tempfile_in(MOST_MEMORY_BYTES, to.parent().unwrap_or(to));
    let mut sections = Vec::new();
    for Change { path, old, new } in changes.iter().filter(|change| !moved.contains(&change.path)) {
        let old = sources.get(path).copied().or(old.map(|entry| (path, entry)));
        let (start, mut out) = (spool.stream_position()?, BufWriter::new(&mut spool));
        renderer.section(&mut out, old, new.map(|entry| (path, entry)))?;
        let length = out.stream_position()? - start;
        let leads = first.contains(path) || old.is_some_and(|(path, _)| first.contains(path));
        let is_generated = crate::ecosystem::is_generated(path);
        sections.push((!leads, is_generated, length, start));
    }
    sections.sort_unstable();

    let file = File::create(to).with_context(|| format!("cannot write {}", to.display()))?;
    let mut file = Redacting::new(BufWriter::new(file));
    for (.., length, start) in sections {
        spool.seek(SeekFrom::Start(start))?;
        io::copy(&mut Read::by_ref(&mut spool).take(length), &mut file)?;
    }
    file.flush()?;
    Ok(renderer.summary)
}

struct Renderer<'a> {
    repo: &'a Repo,
    summary: DiffSummary,
}

impl Renderer<'_> {
    fn section(&mut self, out: &mut dyn Write, old: Option<FileVersion>, new: Option<FileVersion>) -> Result<()> {
        self.summary.files += 1;
        let kind = |(_, entry): FileVersion| (entry.is_symlink(), entry.is_submodule());
        if old.zip(new).is_some_and(|(old, new)| kind(old) != kind(new)) {
            self.write_file(out, old, None)?;
            self.write_file(out, None, new)?;
        } else {
            self.write_file(out, old, new)?;
        }
        Ok(())
    }

    fn write_file(&mut self, out: &mut dyn Write, old: Option<FileVersion>, new: Option<FileVersion>) -> Result<()> {
        write_heading(out, old, new)?;
        let [old_entry, new_entry] = [old, new].map(|side| side.map(|(_, entry)| entry));
        if old_entry.map(|entry| entry.id) == new_entry.map(|entry| entry.id) {
            return Ok(());
        }
        let name =
            |prefix, side: Option<FileVersion>| side.map_or("/dev/null".into(), |(path, _)| quoted(prefix, path));
        let (old_name, new_name) = (name("a/", old), name("b/", new));
        match (self.content(old_entry)?, self.content(new_entry)?) {
            (Some(old), Some(new)) if is_binary(&old) || is_binary(&new) => {
                writeln!(out, "Binary files {old_name} and {new_name} differ")?;
            }
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) => {
                // The tab tells `patch` where a name with spaces ends.
                let ended = |name: String| if name.contains(' ') { name + "\t" } else { name };
                writeln!(out, "--- {}\n+++ {}", ended(old_name), ended(new_name))?;
                self.write_hunks(out, &old, &new)?;
            }
            _ => writeln!(out, "Files {old_name} and {new_name} differ, and are too large to show")?,
        }
        Ok(())
    }

    /// `None` if it is too large to show.
    fn content(&self, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
        Ok(match entry {
            None => Some(Vec::new()),
            Some(entry) if entry.is_submodule() => Some(format!("Subproject commit {}\n", entry.id).into()),
            Some(entry) if self.repo.raw().odb()?.read_header(entry.id)?.0 > MOST_FILE_BYTES => None,
            Some(entry) => Some(self.repo.blob(entry.id)?.content().to_vec()),
        })
    }

    fn write_hunks(&mut self, out: &mut dyn Write, old: &[u8], new: &[u8]) -> io::Result<()> {
        let (diff, old_length) = compare(old, new);
        let (mut old_lines, mut new_lines) = (byte_lines(old).zip(0..), byte_lines(new).zip(0..));
        self.summary.added += diff.count_additions() as usize;
        self.summary.removed += diff.count_removals() as usize;

        let mut changes = diff.hunks().peekable();
        while let Some(first) = changes.next() {
            // Changes whose context would touch share one hunk.
            let mut last = first.clone();
            while let Some(next) = changes.next_if(|next| next.before.start - last.before.end <= 2 * CONTEXT_LINES) {
                last = next;
            }
            let above = first.before.start.min(CONTEXT_LINES);
            let below = (old_length - last.before.end).min(CONTEXT_LINES);
            let mut before = first.before.start - above..last.before.end + below;
            let mut after = first.after.start - above..last.after.end + below;
            writeln!(out, "@@ -{} +{} @@", span(&before), span(&after))?;
            while !before.is_empty() || !after.is_empty() {
                let (sign, lines, number) = if !before.is_empty() && diff.is_removed(before.start) {
                    (b'-', &mut old_lines, before.start)
                } else {
                    (if diff.is_added(after.start) { b'+' } else { b' ' }, &mut new_lines, after.start)
                };
                before.start += u32::from(sign != b'+');
                after.start += u32::from(sign != b'-');
                let (line, _) = lines.find(|(_, at)| *at == number).unwrap_or_default();
                let ending: &[u8] = if line.ends_with(b"\n") { b"" } else { b"\n\\ No newline at end of file\n" };
                [&[sign], line, ending].into_iter().try_for_each(|part| out.write_all(part))?;
            }
        }
        Ok(())
    }
}

/// Which lines differ, and how many `old` has.
fn compare(old: &[u8], new: &[u8]) -> (Diff, u32) {
    // Not `InternedInput::new`, which guesses the size of its table from the first lines and can take far too much.
    let mut lines = InternedInput::default();
    lines.update_before(byte_lines(old));
    lines.update_after(byte_lines(new));
    // The search needs only each line's number, and the table of their texts is the largest thing in memory.
    let distinct = std::mem::take(&mut lines.interner).num_tokens();
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &lines.before, &lines.after, distinct);
    diff.postprocess_no_heuristic(&lines);
    (diff, lines.before.len() as u32)
}

/// A hunk's lines on one side, as its heading gives them. An empty side names the line before it.
fn span(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn write_heading(out: &mut dyn Write, old: Option<FileVersion>, new: Option<FileVersion>) -> io::Result<()> {
    let Some(((from, before), (to, after))) = old.or(new).zip(new.or(old)) else { return Ok(()) };
    writeln!(out, "diff --git {} {}", quoted("a/", from), quoted("b/", to))?;
    if old.is_none() {
        writeln!(out, "new file mode {:o}", after.mode)?;
    } else if new.is_none() {
        writeln!(out, "deleted file mode {:o}", before.mode)?;
    } else if before.mode != after.mode {
        writeln!(out, "old mode {:o}\nnew mode {:o}", before.mode, after.mode)?;
    }
    if from != to {
        writeln!(out, "rename from {}\nrename to {}", quoted("", from), quoted("", to))?;
    }
    Ok(())
}

/// A name as git writes it with `core.quotePath` off: accents stay, and nothing can pass for the end of the line.
fn quoted(prefix: &str, path: &RepoPath) -> String {
    let needs_escape = |character: char| character.is_control() || matches!(character, '"' | '\\');
    if let Ok(name) = str::from_utf8(path.as_bytes())
        && !name.contains(needs_escape)
    {
        return format!("{prefix}{name}");
    }
    let escaped = path.as_bytes().iter().map(|&byte| match char::from(byte) {
        plain if plain.is_ascii() && !needs_escape(plain) => plain.to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}

/// Git's own test.
fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}
