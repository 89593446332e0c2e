//! The credentials that lie in the folders which a job reads for their tools or packages.
//!
//! Every job waits for this search and a toolchain can have a million files, so it goes only as far as people put their
//! own files.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use crate::process::{Access, Confinement, real_path};
use crate::{ecosystem, fs, secrets};

/// How many entries of a folder are judged by name, the nearest first: in one of the user's projects, and elsewhere.
const PROJECT_ENTRIES: usize = 20_000;
const OTHER_ENTRIES: usize = 1000;
/// A larger file is not one of settings.
const SETTINGS_BYTES: u64 = 32 << 10;

/// `home` is the user's home folder.
pub(super) fn in_places(places: &[PathBuf], home: &Path) -> Vec<PathBuf> {
    let (system, home) = (Confinement::of_system().resolve(), real_path(home));
    let mut places: Vec<_> =
        places.iter().filter_map(|place| Some((dunce::canonicalize(place).ok()?, place))).collect();
    places.sort();
    places.dedup_by(|next, kept| next.0 == kept.0);
    let mut found = Vec::new();
    for (real, place) in places.iter().filter(|(real, _)| system.access(real) != Access::Read) {
        if real.is_dir() {
            found.extend(in_folder(real, &home));
        } else if is_credential(real, place.file_name().unwrap_or_default().as_ref(), true) {
            found.push(real.clone());
        }
    }
    found
}

fn in_folder(top: &Path, home: &Path) -> Vec<PathBuf> {
    let is_tools_own = top
        .strip_prefix(home)
        .is_ok_and(|below| below.starts_with("Library") || below.as_os_str().as_encoded_bytes().starts_with(b"."));
    let is_installed = || ecosystem::is_surely_installed(top) && !top.join(".git").exists();
    if is_tools_own || is_installed() || ecosystem::folder_byproduct(top).is_some() {
        return search(top, 0);
    }
    let Some(project) = ecosystem::project_around(top, home) else { return search(top, OTHER_ENTRIES) };
    let mut found = search(top, PROJECT_ENTRIES);
    // What a project has committed, such as a key for its tests, is part of it.
    if !found.is_empty()
        && let Ok(index) = git2::Repository::open(&project).and_then(|repository| repository.index())
    {
        found.retain(|file| !file.strip_prefix(&project).is_ok_and(|path| index.get_path(path, 0).is_some()));
    }
    found
}

/// Judges all that lies directly in `top`, and goes deeper until it has seen `most` entries.
fn search(top: &Path, most: usize) -> Vec<PathBuf> {
    let (mut found, mut folders, mut seen) = (Vec::new(), VecDeque::from([top.to_owned()]), 0);
    while let Some(folder) = folders.pop_front().filter(|folder| folder == top || seen < most) {
        let is_top = folder == top;
        if !is_top && (folder.ends_with(".git") || ecosystem::folder_byproduct(&folder).is_some()) {
            continue;
        }
        for entry in fs::entries(&folder).take(if is_top { usize::MAX } else { most - seen }) {
            seen += 1;
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push_back(path);
            } else if path.strip_prefix(top).is_ok_and(|name| is_credential(&path, name, is_top)) && path.is_file() {
                found.push(real_path(&path));
            }
        }
    }
    found
}

/// Some tools that log in to a registry are configured in the language of their builds.
fn is_script_of_a_registry_client(name: &Path) -> bool {
    let mut endings = ecosystem::user_files().flat_map(|files| files.registries).flat_map(|it| it.needed_by_tests_with);
    endings.any(|ending| name.to_string_lossy().ends_with(ending))
}

/// `name` starts at the folder that is searched.
fn is_credential(file: &Path, name: &Path, is_read: bool) -> bool {
    let is_small = || file.metadata().is_ok_and(|it| it.is_file() && it.len() <= SETTINGS_BYTES);
    match name.extension().and_then(|extension| extension.to_str()) {
        // Certificates and a toolchain's defaults are named like credentials, and tools cannot do without them.
        Some("pem") => is_small() && fs::text(file).contains("PRIVATE KEY"),
        Some("env") => secrets::file_holds_login(file),
        _ if secrets::has_credential_name(name) => true,
        _ => {
            is_read
                && (secrets::has_settings_name(name) || is_script_of_a_registry_client(name))
                && is_small()
                && crate::process::find_program(file).is_none()
                && !ecosystem::is_declaration(&name.to_string_lossy())
                && secrets::file_holds_login(file)
        }
    }
}
