//! Writes a job's unified diff in git's format, ordered so that any beginning of it is the part best worth reading.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag};

use super::renames::{self, Side};
use crate::contract::RepoPath;
use crate::git::{Change, Entry, Repo};

const CONTEXT_LINES: usize = 3;
/// A larger file is named and not shown.
const MOST_FILE_BYTES: usize = 16 << 20;
/// For all files together. After it a hunk is still right, but may be longer than it need be.
const SEARCH_TIME: Duration = Duration::from_secs(2);
/// More of the diff than this waits on disk to be put in order.
const MOST_MEMORY_BYTES: usize = 4 << 20;
const GENERATED_ENDINGS: [&str; 10] = [
    ".lock",
    ".lockb",
    ".lockfile",
    "-lock.json",
    ".lock.json",
    "-lock.yaml",
    "go.sum",
    ".min.js",
    ".min.css",
    ".js.map",
];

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
    let mut renderer = Renderer { repo, deadline: Instant::now() + SEARCH_TIME, summary: DiffSummary::default() };
    let mut spool = tempfile::spooled_tempfile_in(MOST_MEMORY_BYTES, to.parent().unwrap_or(to));
    let mut sections = Vec::new();
    for Change { path, old, new } in changes.iter().filter(|change| !moved.contains(&change.path)) {
        let old = sources.get(path).copied().or(old.map(|entry| (path, entry)));
        let text = renderer.section(old, new.map(|entry| (path, entry)))?;
        let leads = first.contains(path) || old.is_some_and(|(path, _)| first.contains(path));
        let is_generated = GENERATED_ENDINGS.iter().any(|ending| path.as_bytes().ends_with(ending.as_bytes()));
        sections.push((!leads, is_generated, text.len() as u64, spool.stream_position()?));
        spool.write_all(&text)?;
    }
    sections.sort_unstable();

    let mut file = BufWriter::new(File::create(to).with_context(|| format!("cannot write {}", to.display()))?);
    for (.., length, start) in sections {
        spool.seek(SeekFrom::Start(start))?;
        io::copy(&mut Read::by_ref(&mut spool).take(length), &mut file)?;
    }
    file.flush()?;
    Ok(renderer.summary)
}

struct Renderer<'a> {
    repo: &'a Repo,
    deadline: Instant,
    summary: DiffSummary,
}

impl Renderer<'_> {
    fn section(&mut self, old: Option<Side>, new: Option<Side>) -> Result<Vec<u8>> {
        self.summary.files += 1;
        let mut out = Vec::new();
        let kind = |(_, entry): Side| (entry.is_symlink(), entry.is_submodule());
        if old.zip(new).is_some_and(|(old, new)| kind(old) != kind(new)) {
            self.write_file(&mut out, old, None)?;
            self.write_file(&mut out, None, new)?;
        } else {
            self.write_file(&mut out, old, new)?;
        }
        Ok(out)
    }

    fn write_file(&mut self, out: &mut Vec<u8>, old: Option<Side>, new: Option<Side>) -> Result<()> {
        write_heading(out, old, new)?;
        let [old_entry, new_entry] = [old, new].map(|side| side.map(|(_, entry)| entry));
        if old_entry.map(|entry| entry.id) == new_entry.map(|entry| entry.id) {
            return Ok(());
        }
        let name = |prefix, side: Option<Side>| side.map_or("/dev/null".into(), |(path, _)| quoted(prefix, path));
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

    fn write_hunks(&mut self, out: &mut Vec<u8>, old: &[u8], new: &[u8]) -> io::Result<()> {
        // Not `TextDiff`, which also ends a line at a lone carriage return, as git does not.
        let [old, new] = [old, new].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(self.deadline));
        for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
            writeln!(out, "{}", UnifiedHunkHeader::new(&hunk))?;
            for line in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
                self.summary.added += usize::from(line.tag() == ChangeTag::Insert);
                self.summary.removed += usize::from(line.tag() == ChangeTag::Delete);
                write!(out, "{}", line.tag())?;
                out.extend(line.value());
                if !line.value().ends_with(b"\n") {
                    out.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
        Ok(())
    }
}

fn write_heading(out: &mut Vec<u8>, old: Option<Side>, new: Option<Side>) -> io::Result<()> {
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
