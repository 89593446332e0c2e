//! Where Python's installers keep their downloads.

use std::path::PathBuf;

use crate::ecosystem::caches::{UserFolders, made_for, variable, within};

pub fn all(user: &UserFolders) -> Vec<PathBuf> {
    let uv = variable("UV_CACHE_DIR").unwrap_or_else(|| user.xdg_cache().join("uv"));
    [
        made_for(&["pip", "pip3", "python3"], vec![user.cache_named("PIP_CACHE_DIR", "pip")]),
        made_for(&["uv"], vec![uv]),
        made_for(&["poetry"], within(&poetry(user), &["cache", "artifacts"])),
        vec![user.cache_named("PDM_CACHE_DIR", "pdm")],
    ]
    .concat()
}

pub fn poetry(user: &UserFolders) -> PathBuf {
    user.cache_named("POETRY_CACHE_DIR", if cfg!(windows) { "pypoetry/Cache" } else { "pypoetry" })
}
