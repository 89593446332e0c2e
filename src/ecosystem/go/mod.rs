//! Go.

mod caches;

pub use caches::module_cache;

use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "go",
    manifests: &[Manifest { names: &["go.mod", "go.work"], locks: &["go.sum", "go.work.sum"] }],
    byproducts: &[],
    caches: caches::all,
    variables: &[],
};
