//! The package caches that a confined process may write.

use std::path::{Path, PathBuf};

/// Registries and downloads, never `bin` or configuration.
pub fn package_caches(home: &Path) -> Vec<PathBuf> {
    [".cargo/registry", ".cargo/git", ".npm", ".cache/pip", ".cache/uv"].map(|cache| home.join(cache)).into()
}
