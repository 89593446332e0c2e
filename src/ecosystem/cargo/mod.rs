//! Rust.

mod data;
mod home;
mod lock;
mod provider;
mod runner;
mod source;
mod target;
mod toolchain;
mod workspace;

use super::byproduct::Byproduct::Cache;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::CACHE_TAG;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::LaneValue::{LastPort, PrivateFolder};
use super::definition::{Ecosystem, Manifest};
use super::user_files::{Redirect, RegistryFile, UserFiles};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "cargo",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["Cargo.toml"], locks: &["Cargo.lock"] }],
    providers: &[|saved| Box::new(crate::fs::record::decode::<provider::CargoFolders>(saved))],
    install_by_hand: None,
    byproducts: &[Folder(&["target"], &[Beside(&["Cargo.toml"]), Holds(&[CACHE_TAG, ".rustc_info.json"])], Cache)],
    caches: home::caches,
    variables: &[("SCCACHE_DIR", PrivateFolder("sccache")), ("SCCACHE_SERVER_PORT", LastPort)],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["cargo", "rustup", "rustfmt", "clippy", "nextest", "sccache"],
    places: &["$CARGO_HOME", "$RUSTUP_HOME", "$RUSTC", "$RUSTC_WRAPPER"],
    inherited: &[
        "Cargo.toml",
        ".cargo/config",
        ".cargo/config.toml",
        "rustfmt.toml",
        ".rustfmt.toml",
        "clippy.toml",
        ".clippy.toml",
    ],
    version_files: toolchain::FILES,
    registries: &[
        RegistryFile::logins(&[
            "$CARGO_HOME/credentials.toml",
            "$CARGO_HOME/credentials",
            "~/.cargo/credentials.toml",
            "~/.cargo/credentials",
        ]),
        RegistryFile::settings(
            &["$CARGO_HOME/config.toml", "~/.cargo/config.toml", "~/.cargo/config"],
            Redirect::Impossible,
            &["Cargo.toml"],
        ),
    ],
};
