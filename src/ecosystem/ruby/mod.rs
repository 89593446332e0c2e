//! Ruby, with Bundler.

mod bundle;
mod runner;

use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "ruby",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["Gemfile", "*.gemspec"], locks: &["Gemfile.lock"] }],
    providers: &[|saved| bundle::BUNDLER.provider(saved)],
    install_by_hand: Some(|_, file| Some((crate::deps::tracked::folder(file).to_owned(), "bundle install".to_owned()))),
    byproducts: &[],
    caches: |_| Vec::new(),
    variables: &[],
};
