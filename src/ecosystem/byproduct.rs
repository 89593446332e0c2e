//! What tools leave in a project. It is known by evidence and never by name alone: `src/target/mod.rs` is source.

use std::path::Path;

use crate::fs::{entries, is_named, names, opening};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Byproduct {
    /// It notices changed sources, so it may stay from job to job.
    Cache,
    /// Build output or a report. A stale one can pass broken code, so it is made again.
    Scratch,
    /// The same, in a folder whose name people also give to source, such as `build`. Unless git ignores it, it may
    /// hold someone's work.
    Doubtful,
    /// Installed packages, or the cache of a tool that is not in the table. Tests could load code from it.
    Foreign,
}

/// In the names of a sign or a rule, `*` stands for any text.
pub enum Sign {
    /// It is a folder that holds one of these.
    Holds(&'static [&'static str]),
    /// Each file directly in the folder is one of these.
    HoldsOnly(&'static [&'static str]),
    /// One of these lies beside it.
    Beside(&'static [&'static str]),
    /// It is a file that starts with these bytes.
    Starts(&'static [u8]),
}

/// A file or folder with one of these names, which shows all of these signs, is such a by-product.
pub enum ByproductRule {
    Folder(&'static [&'static str], &'static [Sign], Byproduct),
    File(&'static [&'static str], &'static [Sign], Byproduct),
}

/// The file by which many tools mark their caches.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";

impl ByproductRule {
    pub fn of_folder(&self, path: &Path) -> Option<Byproduct> {
        matches!(self, Self::Folder(..)).then(|| self.applied(path))?
    }

    pub fn of_file(&self, path: &Path) -> Option<Byproduct> {
        matches!(self, Self::File(..)).then(|| self.applied(path))?
    }

    fn applied(&self, path: &Path) -> Option<Byproduct> {
        let (Self::Folder(names, signs, byproduct) | Self::File(names, signs, byproduct)) = self;
        let is_shown = |sign: &Sign| match sign {
            Sign::Holds(names) => holds(path, names),
            Sign::HoldsOnly(names) => {
                entries(path).all(|it| it.path().is_dir() || is_named(&it.file_name().to_string_lossy(), names))
            }
            Sign::Beside(names) => path.parent().is_some_and(|folder| holds(folder, names)),
            Sign::Starts(magic) => opening(path).starts_with(magic),
        };
        (is_named(&path.file_name()?.to_string_lossy(), names) && signs.iter().all(is_shown)).then_some(*byproduct)
    }
}

fn holds(folder: &Path, wanted: &[&str]) -> bool {
    if wanted.iter().any(|name| name.contains('*')) {
        return names(folder).any(|name| is_named(&name, wanted));
    }
    wanted.iter().any(|name| folder.join(name).exists())
}
