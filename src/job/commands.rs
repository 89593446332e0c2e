//! Pointing a set-up or test command at the lane. One that still named the checkout would test the checkout's code.

use std::path::{Path, PathBuf};

use crate::grok::brief::relocate;

const HOME_SPELLINGS: &[&str] = &["~", "$HOME", "${HOME}"];

/// A command may also reach the checkout from the home folder, or through a link.
pub(super) fn in_lane(command: &str, home: &Path, checkout: &Path, lane: &Path) -> String {
    let words = command.split(|letter: char| letter.is_whitespace() || "\"'`=:;&|()<>".contains(letter));
    let aliases = words.filter_map(|word| way_into_checkout(Path::new(word), home, checkout));
    aliases.fold(relocate(command, checkout, lane), |command, (alias, inner)| {
        relocate(&command, alias, &lane.iter().chain(&inner).collect::<PathBuf>())
    })
}

/// The shortest start of `word` that names a folder of the checkout, and that folder from the checkout's top.
fn way_into_checkout<'a>(word: &'a Path, home: &Path, checkout: &Path) -> Option<(&'a Path, PathBuf)> {
    let resolve = |start: &'a Path| {
        let from_home = HOME_SPELLINGS.iter().find_map(|spelling| start.strip_prefix(spelling).ok());
        let path = from_home.map_or_else(|| start.to_owned(), |rest| home.join(rest));
        let real = Some(path).filter(|path| path.is_absolute() && path != home && path.is_dir())?;
        Some((start, dunce::canonicalize(real).ok()?.strip_prefix(checkout).ok()?.to_owned()))
    };
    word.ancestors().filter(|_| !word.starts_with(checkout)).filter_map(resolve).last()
}
