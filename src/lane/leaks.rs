//! Keeps the secrets that a job was given, in `.env` or in a variable, off its branch.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::working_copy::WorkingCopy;
use crate::contract::RepoPath;
use crate::fs;
use crate::secrets;

/// Learns the secrets in the untracked files that a lane is given. `top` is the checkout or the lane.
pub fn learn_secrets(top: &Path, provided: &HashSet<RepoPath>) {
    for root in
        provided.iter().map(|root| root.under(top)).filter(|root| crate::ecosystem::folder_byproduct(root).is_none())
    {
        for entry in WalkDir::new(root).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()) {
            let Ok(path) = entry.path().strip_prefix(top) else { continue };
            // A whole folder may hold any amount of data, so only its credentials are read.
            if entry.depth() == 0 || secrets::has_credential_name(path) {
                secrets::learn_file(top, path);
            }
        }
    }
}

impl WorkingCopy {
    /// Takes the files that would bring a secret into the repository out of the lane, and returns their paths.
    ///
    /// They go to `keep_in`, a person's as they are and the worker's without the secret. A mere copy that the worker
    /// made of a credential is deleted.
    pub(super) fn take_out_leaks(
        &self,
        written: &[&RepoPath],
        by_worker: bool,
        keep_in: &Path,
    ) -> Result<Vec<RepoPath>> {
        let mut leaks = Vec::new();
        for path in written.iter().filter(|path| !path.under(&self.path).is_symlink()) {
            let file = path.under(&self.path);
            let is_copy = secrets::is_copy_of_credential(&file);
            if !is_copy && !self.holds_new_secret(&file)? {
                continue;
            }
            leaks.push((*path).clone());
            if by_worker && is_copy {
                fs::remove(&file)?;
                continue;
            }
            if by_worker {
                secrets::scrub_file(&file)?;
            }
            fs::move_out(&self.path, path, keep_in)?;
        }
        Ok(leaks)
    }

    /// A value that the project has committed already, such as a password for local tests, is no leak.
    fn holds_new_secret(&self, file: &Path) -> Result<bool> {
        // Staging reports a file that cannot be read.
        for value in secrets::known_values_in(file).unwrap_or_default() {
            let search = self.top.repo()?.git().command(["grep", "--quiet", "--fixed-strings", "-f", "-"]);
            if !search.arg(self.top.shown.to_string()).input(value).output()?.status.success() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
