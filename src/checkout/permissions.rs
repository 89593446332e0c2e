//! Giving a file that replaces another the permissions of that one. Git records only whether a file is executable.

use std::io;
use std::path::Path;

/// `draft` is as git has written it. Its executable bit counts only if `has_new_mode`.
#[cfg(unix)]
pub fn inherit(draft: &Path, original: &Path, has_new_mode: bool) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let [Some(new), Some(old)] = [draft, original].map(|file| file.symlink_metadata().ok().filter(|it| it.is_file()))
    else {
        return Ok(());
    };
    let mut mode = old.mode() & 0o7777;
    if has_new_mode && (new.mode() ^ mode) & 0o100 != 0 {
        // Whoever may read it may run it.
        mode = if mode & 0o100 == 0 { mode | 0o100 | (mode & 0o044) >> 2 } else { mode & !0o111 };
    }
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        // Only root may give a file away, and only a member may give it to a group.
        let _ = chown(draft, Some(old.uid()), Some(old.gid())).or_else(|_| chown(draft, None, Some(old.gid())));
    }
    if mode == new.mode() & 0o7777 { Ok(()) } else { std::fs::set_permissions(draft, PermissionsExt::from_mode(mode)) }
}

/// A file takes its access rules from the folders above it.
#[cfg(windows)]
pub fn inherit(_draft: &Path, _original: &Path, _has_new_mode: bool) -> io::Result<()> {
    Ok(())
}
