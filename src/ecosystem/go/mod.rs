//! Go.

mod caches;
mod modules;
mod runner;

use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "go",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["go.mod", "go.work"], locks: &["go.sum", "go.work.sum"] }],
    providers: &[|_| Box::new(modules::GoModules)],
    install_by_hand: None,
    byproducts: &[],
    caches: caches::all,
    variables: &[],
};
