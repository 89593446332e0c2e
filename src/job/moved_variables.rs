//! Makes the paths into the checkout that the user's variables hold mean the lane, whatever the variables are called.

use std::path::{Path, PathBuf};

use crate::fs::Relocation;
use crate::process::{Launcher, real_path};

const LIST_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

/// `in_place` is what a job uses where it lies, such as an ignored toolchain in the checkout. Paths to that stay.
pub(super) fn to_lane(launcher: Launcher, relocation: &Relocation, home: &Path, in_place: &[PathBuf]) -> Launcher {
    // In a repository around the home folder, nothing tells the project's paths from those of the user's tools.
    if real_path(home).starts_with(&relocation.checkout) {
        return launcher;
    }
    let mut in_place: Vec<_> = in_place.iter().map(|path| real_path(path)).collect();
    in_place.retain(|path| path.starts_with(&relocation.checkout) && *path != relocation.checkout);
    let move_entry = |entry: &str| {
        let moved = relocation.command(entry, home);
        let stays = || in_place.iter().any(|path| real_path(entry.as_ref()).starts_with(path));
        if moved == entry || stays() { entry.to_owned() } else { moved }
    };
    // Grok reads its own before the lane is filled.
    let users = launcher.variables().iter().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GROK_"));
    let moved = users.filter_map(|(name, value)| {
        let entries: Vec<_> = value.to_str()?.split(LIST_SEPARATOR).map(move_entry).collect();
        Some((name.clone(), entries.join(&LIST_SEPARATOR.to_string())))
    });
    let moved: Vec<_> = moved.collect();
    launcher.with_env(moved)
}
