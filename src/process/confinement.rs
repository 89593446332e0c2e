//! What a job's processes may read and write.
//!
//! A confinement is a set of rules, each for one path and all beneath it. The deepest rule decides, and a file that no
//! rule covers is hidden. The names in a folder are not protected, since many tools list every folder above their own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::real_paths::RealPaths;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    /// A writable folder is granted whole: nothing beneath it can be hidden, or new files in it could not be read.
    Write,
}

/// Paths are kept as `OsString`, which can be stored whatever bytes it holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Confinement {
    protected: Vec<OsString>,
    rules: Vec<(OsString, Access)>,
    /// No socket can be opened. Only Linux enforces this.
    pub is_offline: bool,
    /// This narrows a confinement that is in force already. It then sets no new bounds on signals, so that one command
    /// of a job can stop what an earlier one started.
    pub is_nested: bool,
}

/// How this machine confines a process.
#[derive(Clone, Debug)]
pub struct Enforcement {
    pub mechanism: String,
    pub stops_signals: bool,
    /// Whether a confinement can be narrowed for some of its processes, and keep them off the network.
    pub nests: bool,
}

impl Confinement {
    /// No folder that contains one of these will be writable.
    pub fn protect(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.protected.extend(paths.into_iter().map(Into::into));
    }

    /// Of two rules for one path the later holds, unless the earlier made it writable.
    pub fn set(&mut self, access: Access, paths: impl IntoIterator<Item = PathBuf>) {
        self.rules.extend(paths.into_iter().map(|path| (path.into(), access)));
    }

    /// Takes back the rules for exactly this path.
    pub fn withdraw(&mut self, path: &Path) {
        self.rules.retain(|(named, _)| named != path);
    }

    /// The paths of the rules as they were given, before links are resolved.
    pub fn named_paths(&self) -> impl Iterator<Item = &Path> {
        self.rules.iter().map(|(path, _)| Path::new(path))
    }

    /// The rules that hold now. It is asked at each start, as a path must exist to be granted.
    pub fn resolve(&self) -> PathRules {
        self.resolve_with(&mut RealPaths::default())
    }

    pub fn resolve_with(&self, real: &mut RealPaths) -> PathRules {
        let protected: Vec<_> = self.protected.iter().map(|path| real.of(path.as_ref())).collect();
        let mut all = BTreeMap::new();
        for (path, access) in &self.rules {
            let Some(path) = real.of_existing(path.as_ref()) else { continue };
            let is_void = *access == Access::Write && protected.iter().any(|folder| folder.starts_with(&path));
            if !is_void && all.get(&path) != Some(&Access::Write) {
                all.insert(path, *access);
            }
        }
        let mut rules = PathRules::default();
        // A folder sorts before all that is beneath it.
        for (path, access) in all {
            if ![access, Access::Write].contains(&rules.access(&path)) {
                rules.0.insert(path, access);
            }
        }
        rules
    }
}

/// Rules for real paths, each of which differs from the one above it.
#[derive(Default)]
pub struct PathRules(BTreeMap<PathBuf, Access>);

impl PathRules {
    /// `path` has no links in it.
    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|folder| self.0.get(folder)).copied().unwrap_or(Access::Hidden)
    }

    /// Each folder comes before what is beneath it.
    #[cfg_attr(windows, allow(dead_code))]
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (path.as_path(), *access))
    }

    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(super) fn hides_something_in(&self, folder: &Path) -> bool {
        let later = self.0.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later.take_while(|(path, _)| path.starts_with(folder)).any(|(_, access)| *access == Access::Hidden)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_rule_decides_and_a_writable_folder_is_whole() {
        let scratch = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(scratch.path()).unwrap();
        ["home/tool/login", "cache/inner"].iter().for_each(|path| std::fs::create_dir_all(top.join(path)).unwrap());
        let mut confinement = Confinement::default();
        confinement.protect([top.join("home/not-made-yet")]);
        confinement.set(Access::Write, ["home", "cache"].map(|path| top.join(path)));
        confinement.set(Access::Read, ["home/tool", "cache"].map(|path| top.join(path)));
        confinement.set(Access::Hidden, ["home/tool/login", "cache/inner"].map(|path| top.join(path)));

        let rules = confinement.resolve();

        let found =
            ["home/a", "home/tool/a", "home/tool/login/a", "cache/inner/a"].map(|it| rules.access(&top.join(it)));
        assert_eq!(found, [Access::Hidden, Access::Read, Access::Hidden, Access::Write]);
    }
}
