//! What every job may read in the user's folders: toolchains, and the settings and caches of known tools.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::ecosystem::{self, Toolchains, UserFolders};
use crate::secrets;

pub(super) struct ToolFiles {
    pub readable: Vec<PathBuf>,
    /// Files among them that are named like credentials.
    pub hidden: Vec<PathBuf>,
}

pub(super) fn of_tools(home: &Path, search_path: &OsStr) -> ToolFiles {
    let mut toolchains = Toolchains::new(home);
    env::split_paths(search_path).for_each(|folder| toolchains.add_folder(&folder));
    let places = ecosystem::tool_places(&UserFolders::new(home));
    places.iter().for_each(|place| toolchains.add_installation(place));

    let mut files = ToolFiles { readable: toolchains.into_paths(), hidden: Vec::new() };
    for entry in places.iter().filter(|place| place.starts_with(home)).flat_map(fs::read_dir).flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        // Certificates are named like keys, and tools cannot do without them.
        let is_certificate = entry.path().extension().is_some_and(|extension| extension == "pem");
        if !kind.is_dir() && !is_certificate && secrets::has_credential_name(entry.file_name().as_ref()) {
            files.hidden.push(entry.path());
        } else if kind.is_symlink() && entry.path().is_file() {
            // People keep their settings in a repository, and link to them.
            files.readable.push(entry.path());
        }
    }
    files
}

/// What tools look for in the folders above `directory`. Most of them fail on a file that they find and cannot read.
pub(super) fn inherited(directory: &Path, state: &Path) -> Vec<PathBuf> {
    let names = ecosystem::user_files().flat_map(|files| files.inherited.iter().chain(files.version_files)).copied();
    in_each(directory.ancestors().skip(1).filter(|folder| !folder.starts_with(state)), names)
}

/// The files by which version managers choose the project's toolchains.
pub(super) fn version_files(root: &Path) -> Vec<PathBuf> {
    in_each(root.ancestors(), ecosystem::version_files())
}

fn in_each<'a>(folders: impl Iterator<Item = &'a Path>, names: impl Iterator<Item = &'static str>) -> Vec<PathBuf> {
    let names: Vec<_> = names.collect();
    let paths = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.filter(|path| path.exists() && !secrets::is_credential(Path::new(""), path)).collect()
}
