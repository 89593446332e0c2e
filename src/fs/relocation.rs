//! Making a path into the checkout mean the same place in a lane. Whatever still named the checkout would edit or test
//! the user's files.

use std::path::{Path, PathBuf};

use super::paths::at;

const HOME_SPELLINGS: &[&str] = &["~", "$HOME", "${HOME}"];

/// Both paths are canonical.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub checkout: PathBuf,
    pub lane: PathBuf,
}

impl Relocation {
    /// The lane's counterpart of a path in the checkout, which may have been written through a link.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let is_top = |folder: &&Path| {
            *folder == self.checkout || dunce::canonicalize(folder).is_ok_and(|it| it == self.checkout)
        };
        let top = path.ancestors().find(is_top).filter(|_| path.is_absolute() && !path.starts_with(&self.lane))?;
        Some(at(&self.lane, path.strip_prefix(top).ok()?))
    }

    /// The lane's counterpart of as much of `folder` as lies in the checkout.
    pub fn part_of(&self, folder: &Path) -> Option<PathBuf> {
        let holds_checkout = dunce::canonicalize(folder).is_ok_and(|folder| self.checkout.starts_with(folder));
        if holds_checkout { Some(self.lane.clone()) } else { self.path(folder) }
    }

    /// Rewrites the checkout's own path wherever it stands in a text.
    pub fn text(&self, text: &str) -> String {
        replace_folder(text, &self.checkout, &self.lane)
    }

    /// Like [`Self::text`], for a command or a setting, which may also reach the checkout from `home` or through a link.
    pub fn command(&self, command: &str, home: &Path) -> String {
        let words = command.split(|letter: char| letter.is_whitespace() || "\"'`=:;&|()<>".contains(letter));
        let aliases = words.filter_map(|word| self.alias(Path::new(word), home));
        aliases.fold(self.text(command), |command, (alias, moved)| replace_folder(&command, alias, &moved))
    }

    /// The shortest start of `word` that names a folder of the checkout, and that folder in the lane.
    fn alias<'a>(&self, word: &'a Path, home: &Path) -> Option<(&'a Path, PathBuf)> {
        let resolve = |start: &'a Path| {
            let from_home = HOME_SPELLINGS.iter().find_map(|spelling| start.strip_prefix(spelling).ok());
            let path = from_home.map_or_else(|| start.to_owned(), |rest| home.join(rest));
            let folder = Some(path).filter(|path| path.is_absolute() && path != home && path.is_dir())?;
            Some((start, self.path(&dunce::canonicalize(folder).ok()?)?))
        };
        word.ancestors().filter(|_| !word.starts_with(&self.checkout)).filter_map(resolve).last()
    }
}

fn replace_folder(text: &str, from: &Path, to: &Path) -> String {
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    let (mut result, mut copied) = (String::new(), 0);
    for (start, found) in text.match_indices(&*from) {
        let (before, after) = (&text[..start], &text[start + found.len()..]);
        // A full stop ends a sentence, unless more of a name follows it.
        let is_longer = after.strip_prefix('.').unwrap_or(after).starts_with(is_in_a_name);
        // An option of one letter, such as `-I`, may have its path right behind it.
        let is_option = before
            .strip_suffix(char::is_alphabetic)
            .and_then(|rest| rest.strip_suffix('-'))
            .is_some_and(|rest| !rest.ends_with(is_in_a_name));
        let is_nested = !is_option && before.ends_with(|letter| is_in_a_name(letter) || letter == '.');
        if !is_longer && !is_nested && !text[start..].starts_with(&*to) {
            result.extend([&text[copied..start], &to]);
            copied = start + found.len();
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_in_the_checkout_move_to_the_lane() {
        let moved = |text| Relocation { checkout: "/app".into(), lane: "/app/.grok/lanes/1".into() }.text(text);
        assert_eq!(moved("Fix `/app/a.py` in /app."), "Fix `/app/.grok/lanes/1/a.py` in /app/.grok/lanes/1.");
        assert_eq!(moved("-I/app/include"), "-I/app/.grok/lanes/1/include");
        for other in
            ["my-x/app", "/app-old/a.py", "/app.git", "/apple", "src/app/a.py", "./app", "/app/.grok/lanes/1/a.py"]
        {
            assert_eq!(moved(other), other);
        }
    }
}
