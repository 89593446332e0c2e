//! Keeps Grok's search tool working under the confinement.
//!
//! Grok unpacks ripgrep at its first search, into `vendor` in its home. A worker may not write there, since later starts run
//! what they find, and its searches would then come back empty without a word. So another Grok unpacks it first, once
//! for each version.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{GrokProgram, config, probe};
use crate::process::{FileLock, Launcher, create_private_dir};

/// Holds the version of Grok that last filled the folder.
const MARK: &str = ".unpacked-for-grok-delegate";

/// `initialized` is the worker's answer to `initialize`. A failure costs only the search tool, so the job goes on.
pub(super) fn ensure_unpacked(program: &GrokProgram, launcher: &Launcher, initialized: &Value) {
    let Some(version) = initialized["_meta"]["agentVersion"].as_str().filter(|_| launcher.is_confined()) else {
        return;
    };
    if let Err(error) = unpack(program, launcher, version) {
        tracing::warn!("Grok did not unpack its search program: {error:#}");
    }
}

fn unpack(program: &GrokProgram, launcher: &Launcher, version: &str) -> Result<()> {
    let folder = config::home()?.join("vendor");
    let mark = folder.join(MARK);
    if is_for(&mark, version) {
        return Ok(());
    }
    create_private_dir(&folder)?;
    let lock = mark.clone();
    let _turn = launcher.cancel().meanwhile(move || FileLock::acquire(&lock)).wait()??;
    if !is_for(&mark, version) {
        let search = json!({"cwd": folder.to_string_lossy(), "pattern": "^$"});
        // Unconfined, since this Grok is given no prompt.
        let _reply = probe::visit(program, &launcher.clone().with_confinement(None), |_, connection, watch| {
            connection.ask("_x.ai/search/content", search, watch)
        })?;
        fs::write(&mark, version)?;
    }
    Ok(())
}

/// One file that cannot be read fails a whole search. This writes settings that leave `hidden` out of every search
/// below `top`, and gives the variable that names them.
pub fn leave_out_of_searches(top: &Path, hidden: &[PathBuf], settings: &Path) -> Result<(&'static str, PathBuf)> {
    let names = hidden.iter().filter_map(|file| file.strip_prefix(top).ok()?.to_str()).filter(|it| !it.contains('\n'));
    fs::write(settings, names.map(|name| format!("--glob=!**/{}\n", globset::escape(name))).collect::<String>())?;
    Ok(("RIPGREP_CONFIG_PATH", settings.to_owned()))
}

fn is_for(mark: &Path, version: &str) -> bool {
    fs::read_to_string(mark).is_ok_and(|marked| marked == version)
}
