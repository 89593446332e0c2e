//! Projects that a Makefile drives, in any language.

use super::definition::Ecosystem;

pub const ECOSYSTEM: Ecosystem =
    Ecosystem { name: "make", manifests: &[], byproducts: &[], caches: |_| Vec::new(), variables: &[] };
