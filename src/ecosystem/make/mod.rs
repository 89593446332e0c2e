//! Projects that a Makefile drives, in any language.

use super::definition::Ecosystem;

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "make",
    manifests: &[],
    providers: &[],
    install_by_hand: None,
    byproducts: &[],
    caches: |_| Vec::new(),
    variables: &[],
};
