//! The lanes that version 0.1.0 made, which were linked worktrees of the user's repository.
//!
//! Each has a folder `.git/worktrees/grok-*` whose `commondir` file holds an absolute path. Once the repository is
//! moved, that path makes `git branch`, `git switch` and `git gc` fail. Mending the file is safe at any time. The
//! folder itself goes when the lane is next used or removed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::fs;

/// The git directory that 0.1.0 gave the lane of this name.
pub fn git_dir(common_dir: &Path, name: &str) -> PathBuf {
    common_dir.join("worktrees").join(name)
}

/// Makes those paths relative, as git itself writes them. Returns how many it changed.
pub fn mend(common_dir: &Path) -> Result<usize> {
    let mut mended = 0;
    for entry in std::fs::read_dir(common_dir.join("worktrees")).into_iter().flatten().flatten() {
        let file = entry.path().join("commondir");
        let is_absolute = || std::fs::read(&file).is_ok_and(|path| path.to_path_lossy().is_absolute());
        if entry.file_name().as_encoded_bytes().starts_with(b"grok-") && is_absolute() {
            fs::replace(&file, "../..\n")?;
            mended += 1;
        }
    }
    Ok(mended)
}
