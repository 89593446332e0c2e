//! Resolving the links in paths.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The path with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    RealPaths::default().of(path)
}

/// Resolves many paths at one moment, and looks at each folder on their way only once.
#[derive(Default)]
pub struct RealPaths(HashMap<OsString, Option<PathBuf>>);

impl RealPaths {
    /// The path with its links resolved, as far as it exists.
    pub fn of(&mut self, path: &Path) -> PathBuf {
        match (self.of_existing(path), path.parent().zip(path.file_name())) {
            (Some(real), _) => real,
            (None, Some((parent, name))) => self.of(parent).join(name),
            (None, None) => path.to_owned(),
        }
    }

    pub fn of_existing(&mut self, path: &Path) -> Option<PathBuf> {
        if let Some(known) = self.0.get(path.as_os_str()) {
            return known.clone();
        }
        // Links that lead in a circle come back to this entry.
        self.0.insert(path.into(), None);
        // On macOS and Windows only the system knows a name's true letter case.
        let real =
            if cfg!(target_os = "linux") && path.has_root() { self.step(path) } else { dunce::canonicalize(path).ok() };
        self.0.insert(path.into(), real.clone());
        real
    }

    fn step(&mut self, path: &Path) -> Option<PathBuf> {
        let Some(parent) = path.parent() else { return Some(path.to_owned()) };
        let folder = self.of_existing(parent)?;
        let Some(name) = path.file_name() else { return Some(folder.parent().unwrap_or(&folder).to_owned()) };
        match fs::read_link(folder.join(name)) {
            Ok(target) => self.of_existing(&folder.join(target)),
            // This is the answer for something that exists and is no link.
            Err(error) => (error.kind() == ErrorKind::InvalidInput).then(|| folder.join(name)),
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_system() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path();
        fs::create_dir_all(top.join("a/b")).unwrap();
        let links = [("deep", "a/b"), ("a/up", "../deep/.."), ("round", "round"), ("grows", "grows/x"), ("gone", "no")];
        links.iter().for_each(|(link, target)| std::os::unix::fs::symlink(target, top.join(link)).unwrap());
        let mut real = RealPaths::default();
        for path in ["deep", "deep/..", "a/up/b/", "a/./up/up", "round", "grows", "gone", "a/no/..", "/.."] {
            assert_eq!(real.of_existing(&top.join(path)), top.join(path).canonicalize().ok(), "{path}");
        }
        assert_eq!(real.of(&top.join("deep/not/yet")), top.canonicalize().unwrap().join("a/b/not/yet"));
    }
}
