//! Projects that a Makefile drives, in any language.

pub mod recipe;
mod runner;

use super::definition::Ecosystem;
use super::user_files::UserFiles;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "make",
    testing: runner::TESTING,
    manifests: &[],
    providers: &[],
    install_by_hand: None,
    byproducts: &[],
    caches: |_| Vec::new(),
    variables: &[],
    user_files: UserFiles::NONE,
};
