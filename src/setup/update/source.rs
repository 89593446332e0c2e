//! Where new versions come from: asking what is latest, and fetching it into a scratch folder.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::binary::file_name;
use crate::contract::{Refusal, RefusalCode};
use crate::git::Checkout;
use crate::process::{output_within, tool};

const CHECK_TIMEOUT: Duration = Duration::from_secs(20);
const FETCH_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// How much of a failed command's output is kept, from its end.
const FAILURE_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UpdateSource {
    /// A URL or an absolute path, with its checksum beside it. A revision is that checksum.
    Archive(String),
    /// A revision is a commit. `checkout` is the user's own clone, if the binary was built in one.
    Repository { url: String, checkout: Option<PathBuf> },
}

pub struct Fetched {
    pub binary: PathBuf,
    pub revision: String,
}

impl UpdateSource {
    pub fn archive(location: String) -> Self {
        Self::Archive(anchored(location, Path::new(".")))
    }

    pub fn repository(url: String, checkout: Option<PathBuf>) -> Self {
        Self::Repository { url: anchored(url, checkout.as_deref().unwrap_or(Path::new("."))), checkout }
    }

    pub fn is_local(&self) -> bool {
        Path::new(self.address()).is_absolute() || self.address().starts_with("file://")
    }

    /// The newest revision. Asking changes nothing.
    pub fn latest(&self) -> Result<String> {
        let answer = match self {
            Self::Archive(location) => read(&format!("{location}.sha256"), CHECK_TIMEOUT),
            Self::Repository { url, .. } => run(git(["ls-remote", "--", url, "HEAD"]), CHECK_TIMEOUT),
        };
        let revision = answer.and_then(|text| first_hash(&text).context("it names no commit or checksum"));
        revision.map_err(|cause| self.unreachable(&cause).into())
    }

    /// Whether `installed` already has all of `latest`, as it does when the user's checkout is ahead of its origin.
    pub fn includes(&self, installed: &str, latest: &str) -> bool {
        installed == latest
            || matches!(self, Self::Repository { checkout: Some(checkout), .. } if descends(checkout, installed, latest))
    }

    pub fn steps(&self) -> [String; 2] {
        match self {
            Self::Archive(_) => [format!("download {self}"), "check its SHA-256 and unpack it".to_owned()],
            Self::Repository { .. } => [format!("clone {self} to a scratch folder"), "build it with cargo".to_owned()],
        }
    }

    /// The installed binary may hold the checkout's edits, which a build of the origin would drop.
    pub fn require_clean(&self) -> Result<()> {
        let Self::Repository { checkout: Some(path), .. } = self else { return Ok(()) };
        if !path.exists() {
            return Ok(());
        }
        let status = Checkout::discover(path)?.git().command(["status", "--porcelain", "--untracked-files=no"]);
        ensure!(
            status.run()?.is_empty(),
            Refusal::new(
                RefusalCode::UpdateRefused,
                format!("{}, where this version was built, has uncommitted changes", path.display()),
                "Commit or discard them, or run scripts/install.sh there to install them.",
            )
        );
        Ok(())
    }

    pub fn fetch(&self, installed: &str, scratch: &Path) -> Result<Fetched> {
        let fetched = match self {
            Self::Archive(location) => unpack(location, self.latest()?, scratch),
            Self::Repository { url, checkout } => build(url, checkout.is_some().then_some(installed), scratch),
        };
        fetched.map_err(|cause| anyhow::Error::msg(self.without_login(&format!("{cause:#}"))))
    }

    fn address(&self) -> &str {
        let (Self::Archive(address) | Self::Repository { url: address, .. }) = self;
        address
    }

    fn unreachable(&self, cause: &anyhow::Error) -> Refusal {
        Refusal::new(
            RefusalCode::RemoteUnreachable,
            format!("{self} could not be reached: {}", self.without_login(&format!("{cause:#}"))),
            "Check the network and try again. To change the source, run the installer with the new one.",
        )
    }

    /// A clone's URL may hold a token, in the place of either the user or the password.
    fn without_login(&self, text: &str) -> String {
        // As it was written: a URL parser would give it back escaped, and then it would not be found in the text.
        let web = self.address().split_once("://").filter(|(scheme, _)| scheme.starts_with("http"));
        match web.and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@')) {
            Some((login, _)) => text.replace(&format!("{login}@"), ""),
            None => text.to_owned(),
        }
    }
}

impl fmt::Display for UpdateSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.without_login(self.address()))
    }
}

/// Makes a relative path absolute, since an upgrade runs in another folder. Links stay, as one may mean "the latest".
fn anchored(address: String, folder: &Path) -> String {
    let path = std::path::absolute(folder.join(&address)).ok().filter(|path| path.exists());
    path.map_or(address, |path| path.display().to_string())
}

fn unpack(location: &str, expected: String, scratch: &Path) -> Result<Fetched> {
    let archive = read(location, FETCH_TIMEOUT)?;
    let actual = hex::encode(Sha256::digest(&archive));
    ensure!(actual == expected, "the archive's SHA-256 is {actual}, not {expected}");
    fs::write(scratch.join("archive.tar.gz"), archive)?;
    let mut tar = tool("tar");
    // Relative names: on Windows, Git's tar reads a drive letter as a host.
    tar.args(["-xzf", "archive.tar.gz", &file_name()]).current_dir(scratch);
    run(tar, FETCH_TIMEOUT)?;
    Ok(Fetched { binary: scratch.join(file_name()), revision: actual })
}

/// `own_commit` is a commit of the user's that the new version must not lack.
fn build(url: &str, own_commit: Option<&str>, scratch: &Path) -> Result<Fetched> {
    let clone = scratch.join("source");
    let mut cloning = git(["clone", "--quiet", "--", url]);
    cloning.arg(&clone);
    run(cloning, FETCH_TIMEOUT)?;
    let revision = Checkout::discover(&clone)?.git().command(["rev-parse", "HEAD"]).line()?;
    if let Some(own) = own_commit.filter(|own| !descends(&clone, &revision, own)) {
        bail!("the installed commit {own:.12} is not in the history of {url}; pull, and run the installer again");
    }
    let mut cargo = tool("cargo");
    cargo.args(["install", "--quiet", "--locked", "--path", ".", "--root"]).arg(scratch).current_dir(&clone);
    // Not detached, so that Ctrl-C at a terminal stops the build too.
    succeeded("cargo", cargo.output())?;
    Ok(Fetched { binary: scratch.join("bin").join(file_name()), revision })
}

fn descends(repository: &Path, commit: &str, ancestor: &str) -> bool {
    let mut asking = git(["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit]);
    asking.current_dir(repository);
    run(asking, CHECK_TIMEOUT).is_ok()
}

fn read(location: &str, timeout: Duration) -> Result<Vec<u8>> {
    if !location.contains("://") {
        return fs::read(location).with_context(|| format!("cannot read {location}"));
    }
    let mut curl = tool("curl");
    curl.args(["--fail", "--silent", "--show-error", "--location", "--url", location]);
    run(curl, timeout)
}

fn git<const N: usize>(arguments: [&str; N]) -> Command {
    let mut git = tool("git");
    // Away from the project that the server was started in, whose configuration could redirect a URL.
    git.current_dir(std::env::home_dir().unwrap_or_else(std::env::temp_dir));
    git.args(arguments).envs([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")]);
    git
}

fn run(command: Command, timeout: Duration) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    succeeded(&program, output_within(command, timeout))
}

fn succeeded(program: &str, output: std::io::Result<Output>) -> Result<Vec<u8>> {
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let tail = &output.stderr[output.stderr.len().saturating_sub(FAILURE_BYTES)..];
    ensure!(output.status.success(), "{program} failed: {}", tail.trim().as_bstr());
    Ok(output.stdout)
}

/// The first commit id or checksum in the text, however the tool that wrote it lays out the rest.
fn first_hash(text: &[u8]) -> Option<String> {
    let hash = text.split(|byte| !byte.is_ascii_hexdigit()).find(|run| matches!(run.len(), 40 | 64))?;
    Some(hash.to_str_lossy().to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_never_shown_whatever_it_holds() {
        for login in ["", "token@", "dG9rZW4=@", "me@example.com:a;b|c@", "token:@"] {
            let source =
                UpdateSource::Repository { url: format!("https://{login}example.com/@a/b.git"), checkout: None };
            assert_eq!(source.to_string(), "https://example.com/@a/b.git");
        }
    }

    #[test]
    fn a_checksum_is_read_however_it_was_saved() {
        let hash = "ab".repeat(32);
        let upper = hash.to_uppercase();
        for text in [format!("{hash}  a.tar.gz\n"), format!("\u{feff}\r\n{upper}\r\n"), format!("SHA256 (a) = {hash}")]
        {
            assert_eq!(first_hash(text.as_bytes()), Some(hash.clone()), "{text}");
        }
        assert_eq!(first_hash(b"<html>Sign in</html>"), None);
    }
}
