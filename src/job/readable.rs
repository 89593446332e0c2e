//! What every job may read in the user's folders: toolchains, and the settings and caches of known tools.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::ecosystem::{self, Toolchains, UserFolders};
use crate::secrets;

pub(super) fn of_tools(home: &Path, search_path: &OsStr) -> Vec<PathBuf> {
    let mut toolchains = Toolchains::new(home);
    env::split_paths(search_path).for_each(|folder| toolchains.add_folder(&folder));
    let places = ecosystem::tool_places(&UserFolders::new(home));
    places.iter().for_each(|place| toolchains.add_installation(place));

    // People keep their settings in a repository, and link to them.
    let entries = places.iter().filter(|place| place.starts_with(home)).flat_map(fs::read_dir).flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|it| it.path());
    toolchains.into_paths().into_iter().chain(links.filter(|link| link.is_file())).collect()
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
    let files = folders.flat_map(|folder| names.iter().map(move |name| (folder, Path::new(name))));
    let files = files.filter(|(folder, name)| folder.join(name).exists() && !secrets::is_credential(folder, name));
    files.map(|(folder, name)| folder.join(name)).collect()
}
