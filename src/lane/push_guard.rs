//! Makes `git push` fail in a lane, and only there: repositories that tests create are not affected.
//!
//! The config of the lane's own repository includes a file that rewrites every push address to one that git refuses.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::working_copy::WorkingCopy;
use crate::fs;
use crate::git::config_value;

const PROTOCOL: &str = "no-push-from-a-lane";

/// `writable` is a folder that the job may write.
pub fn write_config(config_file: &Path, copy: &WorkingCopy, writable: &Path) -> Result<()> {
    let (mut remotes, mut push_urls) = (BTreeSet::new(), BTreeSet::new());
    for worktree in copy.worktrees() {
        worktree.repo()?.raw().config()?.entries(Some(r"^remote\..*url$"))?.for_each(|entry| {
            let name = String::from_utf8_lossy(entry.name_bytes());
            match name.strip_prefix("remote.").and_then(|rest| rest.rsplit_once('.')) {
                Some((_, "pushurl")) if entry.has_value() && !entry.value_bytes().is_empty() => {
                    push_urls.insert(config_value(&String::from_utf8_lossy(entry.value_bytes())))
                }
                Some((remote, _)) => remotes.insert(config_value(remote)),
                None => false,
            };
        })?;
    }
    let mut config =
        format!("[protocol \"{PROTOCOL}\"]\nallow = never\n[url \"{PROTOCOL}::\"]\npushInsteadOf = \"\"\n");
    // `pushInsteadOf` does not apply to a `pushurl`.
    config.extend(push_urls.iter().map(|url| format!("insteadOf = {url}\n")));
    // For the same reason, this beats a longer `pushInsteadOf` of the user's.
    config.extend(remotes.iter().map(|remote| format!("[remote {remote}]\npushurl = \"{PROTOCOL}::\"\n")));
    // Even `git status` makes git-lfs write, and a confined job cannot write the repository.
    config += &format!("[lfs]\nstorage = {}\n", config_value(&writable.join("lfs").to_string_lossy()));
    fs::replace(config_file, config)
}
