//! What tools leave in a project. It is known by evidence and never by name alone: `src/target/mod.rs` is source.

#![allow(dead_code)]

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Byproduct {
    /// It notices changed sources, so it may stay from job to job.
    Cache,
    /// Build output or a report. A stale one can pass broken code, so it is made again.
    Scratch,
    /// Installed packages, or the cache of an unknown tool. Tests could load code from it.
    Foreign,
}

/// Each name in a sign or a rule may hold one `*`.
pub enum Sign {
    /// It is a folder that holds one of these.
    Holds(&'static [&'static str]),
    /// One of these lies beside it.
    Beside(&'static [&'static str]),
    /// It is a file that starts with these bytes.
    Starts(&'static [u8]),
}

/// A file or folder with one of these names, which shows all of these signs, is such a by-product.
pub enum ByproductRule {
    Folder(&'static [&'static str], &'static [Sign], Byproduct),
    File(&'static [&'static str], &'static [Sign], Byproduct),
}

/// The file by which many tools mark their caches.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";
