//! Tells from a red run's output that the confinement kept a file from it, and what the user can do about that.
//!
//! Programs word this in many ways. What counts is a complaint about a file that exists and that the rules hide.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::context::Run;
use crate::contract::printable::printable;
use crate::process::{Access, Confinement, Launcher, real_path};
use crate::secrets;

/// Under bubblewrap a hidden file is missing, and some programs report an unreadable one so too.
const COMPLAINTS: &[&str] =
    &["denied", "eacces", "not permitted", "no such file", "enoent", "not found", "cannot", "can't", "unable to"];
/// So much of the start of a log is searched, and so much of its end.
const SEARCHED_BYTES: u64 = 256 << 10;

impl Run {
    /// `directory` is where the command ran.
    pub(super) fn explain_denied_read(&self, launcher: &Launcher, directory: &Path, log: &Path) -> Option<String> {
        let rules = launcher.confinement().map(Confinement::resolve);
        let output = ends_of(log)?;
        let is_complaint = |line: &&str| {
            let line = line.to_ascii_lowercase();
            COMPLAINTS.iter().any(|words| line.contains(words))
        };
        let named = output
            .lines()
            .filter(is_complaint)
            .flat_map(paths_in)
            .map(|path| self.in_users_home(launcher, directory.join(path)));
        let named: Vec<_> = named.collect();
        let mut files = named.iter().filter(|path| path.is_file()).map(|path| real_path(path));
        let hidden = rules.and_then(|rules| files.find(|file| rules.access(file) == Access::Hidden));
        hidden.map(|file| self.advice(&file)).or_else(|| named.iter().find_map(|it| self.explain_lack(directory, it)))
    }

    /// For a path in the lane that only the checkout has, because git ignores it.
    fn explain_lack(&self, directory: &Path, path: &Path) -> Option<String> {
        let inner = path.strip_prefix(directory).ok().filter(|_| !path.exists())?;
        let original = Some(self.spec.root.join(inner)).filter(|it| it.is_file())?;
        self.spec.checkout.as_ref()?.git().command(["check-ignore", "--quiet", "--"]).arg(original).run().ok()?;
        Some(format!(
            "{} is in the checkout and not in the job's lane, as git ignores it. Build it in `setup_commands`, or, if \
             Grok may see it, name it in .worktreeinclude.",
            inner.display()
        ))
    }

    fn advice(&self, file: &Path) -> String {
        let home = real_path(&self.home.user);
        let is_in_checkout = self.spec.checkout.as_ref().is_some_and(|checkout| file.starts_with(&checkout.top));
        // A tool needs more than one of its files. But a folder is offered only where it is unlikely to hold more.
        let is_private = |folder: &Path| folder.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        let is_safe = |folder: &&Path| {
            !is_in_checkout && !home.starts_with(folder) && !is_private(folder) && !secrets::has_credential_name(file)
        };
        let wanted = file.parent().filter(is_safe).unwrap_or(file);
        let short = |path: &Path| path.strip_prefix(&home).map_or_else(|_| path.into(), |it| Path::new("~").join(it));
        let paths = self.settings.readable_paths.iter().map(PathBuf::as_path).chain([wanted]);
        let line = toml::Value::from(paths.map(|path| short(path).to_string_lossy().into_owned()).collect::<Vec<_>>());
        let (what, condition) = if is_in_checkout {
            (
                ", which is in the checkout and not in the job's lane",
                "Use a relative path. If it is neither code nor secret",
            )
        } else {
            ("", "If Grok may see it")
        };
        format!(
            "A job cannot read {}{what}. {condition}, the user puts this in {}: readable_paths = {line}",
            file.display(),
            short(&real_path(&self.home.settings_file())).display(),
        )
    }
}

/// Every part of a line that might be a path: between quotes, between colons, or a word.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let words =
        line.split_whitespace().map(|word| word.trim_matches([':', ',', ';', '(', ')']).trim_start_matches("file://"));
    line.split(['\'', '"', '`', '‘', '’']).chain(line.split(": ")).chain(words).filter(|part| !part.is_empty())
}

fn ends_of(log: &Path) -> Option<String> {
    let (mut file, mut bytes) = (File::open(log).ok()?, Vec::new());
    let length = file.metadata().ok()?.len();
    file.by_ref().take(SEARCHED_BYTES).read_to_end(&mut bytes).ok()?;
    file.seek(SeekFrom::Start(length.saturating_sub(SEARCHED_BYTES).max(SEARCHED_BYTES))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    Some(printable(&String::from_utf8_lossy(&bytes)).into_owned())
}
