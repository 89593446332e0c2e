//! What Grok itself may read and write, beyond what its commands may.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use walkdir::WalkDir;

use super::config::{GrokConfig, variable};
use super::{GrokProgram, login};
use crate::ecosystem::Toolchains;
use crate::process::{Access, Confinement, create_private_dir, find_program, installed_self, real_path};
use crate::secrets::file_holds_login;

/// Grok names a folder of sessions by its working directory, with these bytes escaped.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const LONGEST_NAME: usize = 255;

/// The instructions and skills in Grok's home. A skill may come with scripts, so commands read these too.
const OWN_INSTRUCTIONS: &[&str] = &["agents", "bundled", "installed-plugins", "plugins", "rules", "skills", "vendor"];
/// Those that Grok takes from other assistants, below the user's home folder.
const BORROWED_INSTRUCTIONS: &[&str] = &[
    ".agents",
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".claude/commands",
    ".claude/plugins",
    ".claude/rules",
    ".claude/skills",
    ".cursor/rules",
    ".cursor/skills",
];
/// Grok obeys the permission rules in these. They may also set variables, and are hidden if one is a secret.
const BORROWED_SETTINGS: &[&str] = &[".claude/settings.json", ".claude/settings.local.json"];

/// The confinement of the worker's commands: the job's, and what Grok may ask them to read.
pub(super) fn of_commands(job: &Confinement, home: &Path, directory: &Path) -> Result<Confinement> {
    let user = std::env::home_dir().unwrap_or_default();
    let own = OWN_INSTRUCTIONS.iter().map(|name| home.join(name));
    let instructions = own.chain(BORROWED_INSTRUCTIONS.iter().map(|name| user.join(name)));
    let mut confinement = job.clone();
    confinement.set(Access::Read, instructions.flat_map(|folder| with_links(&folder)));
    // Grok keeps long output there, and tells the model where.
    confinement.set(Access::Read, own_sessions(home, directory)?);
    Ok(confinement)
}

/// Grok's home is readable as a whole, since a renewed login is a new file in it. Only sessions can be written.
pub(super) fn of_grok(
    mut confinement: Confinement,
    home: &Path,
    directory: &Path,
    program: &GrokProgram,
    config: &GrokConfig,
) -> Result<Confinement> {
    let user = std::env::home_dir().unwrap_or_default();
    let mut toolchains = Toolchains::new(&user);
    // The shell's wrapper starts this binary.
    let own = [program.path.clone(), installed_self()?].into_iter().chain(program.wrap.first().and_then(find_program));
    let programs = own.chain(program.wrap.iter().map(PathBuf::from));
    programs.chain(config.server_paths()).for_each(|program| toolchains.add_program(&program));
    let named = ["GROK_CONFIG_PATH", "GROK_EXTRA_CA_BUNDLE"].into_iter().filter_map(variable).map(PathBuf::from);
    let borrowed = BORROWED_SETTINGS.iter().map(|name| user.join(name)).filter(|it| !file_holds_login(it));

    confinement.is_offline = false;
    confinement.set(Access::Read, toolchains.into_paths().into_iter().chain(named).chain(borrowed));
    confinement.set(Access::Read, with_links(home).into_iter().chain([login_place(home)]));
    confinement.set(Access::Write, [own_sessions(home, directory)?.unwrap_or_else(|| home.join("sessions"))]);
    Ok(confinement)
}

/// Grok remembers a person's approvals beside the sessions, where a worker's file tool could forge them for the next
/// job. Nobody approves anything in a lane, so none there is kept.
pub fn forget_approvals(lane_directory: &Path) {
    let folder = super::config::home_path().and_then(|home| own_sessions(&home, lane_directory).ok()?);
    for entry in folder.iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with("permission") {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Makes the folder for the sessions of `directory`. `None` if the path is so long that Grok makes up another name.
fn own_sessions(home: &Path, directory: &Path) -> Result<Option<PathBuf>> {
    let name = utf8_percent_encode(&directory.to_string_lossy(), ESCAPED).to_string();
    let own = (name.len() <= LONGEST_NAME).then(|| home.join("sessions").join(name));
    let folder = own.clone().unwrap_or_else(|| home.join("sessions"));
    create_private_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(own)
}

/// The login's folder if that holds nothing else, so that a renewed login can be read too.
fn login_place(home: &Path) -> PathBuf {
    let file = real_path(&login::file(home));
    let (folder, name) = (file.parent().unwrap_or(&file), file.file_name().unwrap_or_default().to_string_lossy());
    let is_own = |entry: fs::DirEntry| entry.file_name().to_string_lossy().contains(&*name);
    if fs::read_dir(folder).is_ok_and(|entries| entries.flatten().all(is_own)) {
        folder.to_owned()
    } else {
        file.clone()
    }
}

/// A folder and the links in it, as people keep their settings and skills in a repository elsewhere.
fn with_links(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).max_depth(1).into_iter().flatten();
    entries.filter(|entry| entry.depth() == 0 || entry.path_is_symlink()).map(walkdir::DirEntry::into_path).collect()
}
