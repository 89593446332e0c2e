//! Rust.

mod home;

pub use home::home;

use super::byproduct::Byproduct::Cache;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::CACHE_TAG;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::LaneValue::PrivateFolder;
use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "cargo",
    manifests: &[Manifest { names: &["Cargo.toml"], locks: &["Cargo.lock"] }],
    byproducts: &[Folder(&["target"], &[Beside(&["Cargo.toml"]), Holds(&[CACHE_TAG, ".rustc_info.json"])], Cache)],
    caches: home::caches,
    variables: &[("SCCACHE_DIR", PrivateFolder("sccache"))],
};
