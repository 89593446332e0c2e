//! A writable home folder for a job, so that any tool can keep its state there and none of it reaches the user's.
//!
//! It has a link to each thing in the real home folder that the job may read, at the same place. All else that a tool
//! looks for is missing, as it is for a new user, and the tool makes it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

use super::context::Run;
use crate::ecosystem;
use crate::fs as files;
use crate::process::{Access, Launcher, RealPaths, create_private_dir, real_path};

/// The variables that move a part of the home folder elsewhere, and where that part usually is.
const MOVABLE: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];
/// A tool adds to its folder in one of these. So that folder is a real one, with a link for each entry.
const STATE_FOLDERS: &[&str] = &[".cache", ".local/share", ".local/state", "Library", "Library/Caches"];

impl Run {
    /// Makes `folder` the home of what `launcher` starts, in place of any earlier stand-in.
    pub(super) fn with_home(&self, launcher: Launcher, folder: &Path) -> Result<Launcher> {
        let Some(mut confinement) = launcher.confinement().cloned() else { return Ok(launcher) };
        let earlier = home_of(&launcher).filter(|home| *home != self.home.user);
        earlier.iter().for_each(|home| confinement.withdraw(home));
        create_private_dir(folder)?;
        let folder = &real_path(folder);
        let stand_in = StandIn::new(&self.home.user, folder, self.off_limits());

        let mut real_paths = RealPaths::default();
        let rules = confinement.resolve_with(&mut real_paths);
        let places = confinement.named_paths().filter_map(|path| {
            let real = real_paths.of_existing(path)?;
            Some((stand_in.place_of(path, &real).filter(|it| !it.as_os_str().is_empty())?, (path, real)))
        });
        let mut linked: Vec<PathBuf> = Vec::new();
        // A folder sorts before what is in it.
        for (place, (path, real)) in places.collect::<BTreeMap<_, _>>() {
            let access = rules.access(&real);
            if access != Access::Hidden && !linked.iter().any(|above| place.starts_with(above)) {
                let takes_state = access == Access::Read && path.is_dir() && is_for_state(&place);
                let made = if takes_state { stand_in.link_entries(path, &place) } else { stand_in.link(path, &place) };
                made.with_context(|| format!("cannot link {} into {}", path.display(), folder.display()))?;
                linked.push(place);
            }
        }

        let moved = launcher.variables().iter().filter_map(|(name, value)| {
            let from_earlier = earlier.as_ref().and_then(|home| Path::new(value).strip_prefix(home).ok());
            let place = from_earlier.map(Path::to_owned).or_else(|| stand_in.place_for_variable(name, value))?;
            Some((name.clone(), folder.join(place)))
        });
        let moved: Vec<_> = moved.chain([(OsString::from("HOME"), folder.to_owned())]).collect();
        confinement.set(Access::Write, [folder.to_owned()]);
        Ok(launcher.with_confinement(Some(confinement)).with_env(moved))
    }

    /// The path in the user's own home folder for which a path in a job's stands.
    pub(super) fn in_users_home(&self, launcher: &Launcher, path: PathBuf) -> PathBuf {
        let inner = home_of(launcher).and_then(|home| path.strip_prefix(home).ok().filter(|_| !path.exists()));
        inner.map_or(path.clone(), |inner| self.home.user.join(inner))
    }
}

fn home_of(launcher: &Launcher) -> Option<PathBuf> {
    launcher.variables().get(OsStr::new("HOME")).map(PathBuf::from)
}

fn is_for_state(place: &Path) -> bool {
    place.parent().is_some_and(|parent| STATE_FOLDERS.iter().any(|folder| parent == Path::new(folder)))
}

/// Makes a stand-in for `XDG_RUNTIME_DIR` in `temp`, if the user has one, and gives the variable that names it.
pub(super) fn runtime_folder(temp: &Path) -> Result<Option<(&'static str, PathBuf)>> {
    const NAME: &str = "XDG_RUNTIME_DIR";
    let Some(users) = env::var_os(NAME).map(PathBuf::from) else { return Ok(None) };
    let own = temp.join(".run");
    create_private_dir(&own)?;
    let stand_in = StandIn::new(&users, &own, Vec::new());
    for socket in ecosystem::RUNTIME_SOCKETS.iter().filter(|socket| users.join(socket).exists()) {
        stand_in.link(&users.join(socket), socket.as_ref())?;
    }
    Ok(Some((NAME, own)))
}

struct StandIn<'a> {
    folder: &'a Path,
    /// The user's folders, each with its place in the stand-in.
    originals: Vec<(PathBuf, &'static str)>,
    off_limits: Vec<PathBuf>,
}

impl<'a> StandIn<'a> {
    fn new(original: &Path, folder: &'a Path, off_limits: Vec<PathBuf>) -> Self {
        let moved = MOVABLE.iter().filter_map(|(name, place)| Some((PathBuf::from(env::var_os(name)?), *place)));
        let moved = moved.filter(|(path, _)| path.is_absolute() && !original.starts_with(path));
        // What was found by following links is spelt with the real path, which differs if the folder is itself a link.
        let whole = [(original.to_owned(), ""), (real_path(original), "")];
        Self { folder, originals: moved.chain(whole).collect(), off_limits }
    }

    /// Where a path of the user's belongs, below the stand-in. `real` is that path with its links resolved.
    fn place_of(&self, path: &Path, real: &Path) -> Option<PathBuf> {
        let below =
            |(original, place): &(PathBuf, &str)| Some(Path::new(place).join(path.strip_prefix(original).ok()?));
        let place: PathBuf = self.originals.iter().find_map(below)?.components().collect();
        let leads_out = place.iter().any(|part| part == "..");
        (!leads_out && !self.off_limits.iter().any(|folder| real.starts_with(folder))).then_some(place)
    }

    /// A variable that names a tool's own folder, such as `~/.tool`, follows it here, unless it is linked as a whole.
    fn place_for_variable(&self, name: &OsStr, value: &OsStr) -> Option<PathBuf> {
        let path = Path::new(value);
        let is_list = env::split_paths(value).count() > 1 || name.as_encoded_bytes().ends_with(b"PATH");
        let is_users = self.originals.iter().any(|(original, _)| path.starts_with(original));
        if is_list || !is_users || path.exists() && !path.is_dir() {
            return None;
        }
        let place = self.place_of(path, &real_path(path))?;
        let is_of_tool = place.to_string_lossy().starts_with('.') || place.starts_with("Library");
        (is_of_tool && real_path(&self.folder.join(&place)).starts_with(self.folder)).then_some(place)
    }

    /// What a job has put in the link's place stays.
    fn link(&self, target: &Path, place: &Path) -> Result<()> {
        if self.folder.join(place).symlink_metadata().is_err() {
            self.make_folder(place.parent().unwrap_or(place))?;
            files::symlink(target, &self.folder.join(place))?;
        }
        Ok(())
    }

    /// Entries that start with a dot are a tool's locks and bookkeeping, which it must be able to make anew.
    fn link_entries(&self, original: &Path, place: &Path) -> Result<()> {
        let mut entries = files::entries(original).filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        self.make_folder(place)?;
        entries.try_for_each(|entry| self.link(&entry.path(), &place.join(entry.file_name())))
    }

    /// The bridge is not confined, so it must not follow a link that a job has left on the way.
    fn make_folder(&self, place: &Path) -> Result<()> {
        let mut folder = self.folder.to_owned();
        for part in place {
            folder.push(part);
            if !files::is_folder(&folder) {
                files::remove(&folder)?;
                fs::create_dir(&folder)?;
            }
        }
        Ok(())
    }
}
