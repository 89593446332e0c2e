//! Makes `git push` fail in a lane, and only there: repositories that tests create are not affected.
//!
//! The environment tells git to include a config file whenever it works in the lane's git directory. That file
//! rewrites every push address to one that git refuses.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::contents::Contents;
use super::files;

const PROTOCOL: &str = "no-push-from-a-lane";

/// `name` is that of the lane's git directory, which holds those of its submodules too.
pub fn environment(name: &str, config_file: &Path) -> Vec<(OsString, OsString)> {
    let mut count: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let mut variables = Vec::new();
    for pattern in [format!("worktrees/{name}"), format!("worktrees/{name}/")] {
        variables.push((format!("GIT_CONFIG_KEY_{count}").into(), format!("includeIf.gitdir:{pattern}.path").into()));
        variables.push((format!("GIT_CONFIG_VALUE_{count}").into(), config_file.into()));
        count += 1;
    }
    variables.push(("GIT_CONFIG_COUNT".into(), count.to_string().into()));
    variables
}

/// `writable` is a folder that the job may write.
pub fn write_config(config_file: &Path, contents: &Contents, writable: &Path) -> Result<()> {
    let (mut remotes, mut push_urls) = (BTreeSet::new(), BTreeSet::new());
    for worktree in contents.worktrees() {
        worktree.repo()?.raw().config()?.entries(Some(r"^remote\..*url$"))?.for_each(|entry| {
            let name = String::from_utf8_lossy(entry.name_bytes());
            match name.strip_prefix("remote.").and_then(|rest| rest.rsplit_once('.')) {
                Some((_, "pushurl")) if entry.has_value() && !entry.value_bytes().is_empty() => {
                    push_urls.insert(quoted(&String::from_utf8_lossy(entry.value_bytes())))
                }
                Some((remote, _)) => remotes.insert(quoted(remote)),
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
    config += &format!("[lfs]\nstorage = {}\n", quoted(&writable.join("lfs").to_string_lossy()));
    files::replace(config_file, config)
}

/// Text as a value or a subsection in a git config file.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
