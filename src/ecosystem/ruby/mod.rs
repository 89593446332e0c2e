//! Ruby, with Bundler.

use super::byproduct::Byproduct::Scratch;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign::Holds;
use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "ruby",
    manifests: &[Manifest { names: &["Gemfile", "*.gemspec"], locks: &["Gemfile.lock"] }],
    byproducts: &[Folder(&["coverage"], &[Holds(&[".resultset.json"])], Scratch)],
    caches: |_| Vec::new(),
    variables: &[],
};
