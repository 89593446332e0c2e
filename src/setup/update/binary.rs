//! Trying a binary, and putting it in place.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use serde_json::json;

use crate::process::{output_within, tool};

const TRIAL_TIMEOUT: Duration = Duration::from_secs(60);

pub fn file_name() -> String {
    format!("grok-delegate{}", std::env::consts::EXE_SUFFIX)
}

/// Has the binary answer a host's first message, which shows more than `--version` does.
pub fn require_working(binary: &Path) -> Result<()> {
    let client = json!({"name": "grok-delegate update", "version": env!("CARGO_PKG_VERSION")});
    let offer = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let mut hello = tempfile::tempfile()?;
    writeln!(hello, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": offer}))?;
    hello.rewind()?;
    let mut server = tool(binary);
    server.arg("serve").stdin(hello);
    let output = output_within(server, TRIAL_TIMEOUT).context("the new binary does not work")?;
    ensure!(
        output.stdout.contains_str("\"serverInfo\""),
        "the new binary does not work: it did not answer as an MCP server ({}) {:.500}",
        output.status,
        output.stderr.trim().to_str_lossy()
    );
    Ok(())
}

/// Replaces `place` by rename, so that it is always a whole binary, and processes that run the old one go on.
pub fn swap_in(binary: &Path, place: &Path) -> Result<()> {
    let swap = || -> Result<()> {
        let folder = place.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fs::copy(binary, &draft)?;
        File::options().write(true).open(&draft)?.sync_all()?;
        if cfg!(windows) && place.exists() {
            return swap_on_windows(&draft, place, &folder.join(".grok-delegate-old"));
        }
        Ok(draft.persist(place)?)
    };
    swap().with_context(|| format!("could not write {}", place.display()))
}

/// Windows lets a running binary be moved, but not replaced or deleted. A later upgrade clears it away.
fn swap_on_windows(draft: &Path, place: &Path, attic: &Path) -> Result<()> {
    for unused in fs::read_dir(attic).into_iter().flatten().flatten() {
        let _ = fs::remove_file(unused.path());
    }
    fs::create_dir_all(attic)?;
    let old = attic.join(fastrand::u64(..).to_string());
    fs::rename(place, &old)?;
    Ok(fs::rename(draft, place).inspect_err(|_| drop(fs::rename(&old, place)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_swap_on_windows_puts_the_old_binary_back() {
        let folder = tempfile::tempdir().unwrap();
        let [draft, place, attic] = ["draft", "place", "attic"].map(|name| folder.path().join(name));
        fs::write(&place, "old").unwrap();

        swap_on_windows(&draft, &place, &attic).unwrap_err();
        assert_eq!(fs::read_to_string(&place).unwrap(), "old");

        fs::write(&draft, "new").unwrap();
        swap_on_windows(&draft, &place, &attic).unwrap();
        assert_eq!(fs::read_to_string(&place).unwrap(), "new");
    }
}
