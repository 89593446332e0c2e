//! Free space on a disk.

use std::path::Path;

/// Whether the disk that holds `path` has next to no room. It is `false` where that cannot be told.
pub fn is_disk_full(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::statvfs(path)
        .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < 1 << 20);
    #[cfg(windows)]
    return tempfile::tempfile_in(path)
        .and_then(|file| file.set_len(1 << 20))
        .is_err_and(|error| error.kind() == std::io::ErrorKind::StorageFull);
}
