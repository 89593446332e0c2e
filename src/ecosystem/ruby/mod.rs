//! Ruby, with Bundler.

mod bundle;
mod runner;

use super::byproduct::Byproduct::Foreign;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::{Ecosystem, Manifest};
use super::user_files::{Redirect, RegistryFile, UserFiles};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "ruby",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["Gemfile", "*.gemspec"], locks: &["Gemfile.lock"] }],
    providers: &[|saved| bundle::BUNDLER.provider(saved)],
    install_by_hand: Some(|_, file| Some((crate::deps::tracked::folder(file).to_owned(), "bundle install".to_owned()))),
    byproducts: &[Folder(&["bundle"], &[Beside(&["../Gemfile"]), Holds(&["ruby"])], Foreign)],
    caches: |_| Vec::new(),
    variables: &[],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["gem", "bundle", "rbenv", "rvm", "rubies", "rspec", "rubocop"],
    places: &["$GEM_HOME", "$GEM_PATH", "$BUNDLE_PATH", "$RBENV_ROOT", "$RUBYLIB"],
    inherited: &[],
    version_files: &[".ruby-version"],
    registries: &[
        RegistryFile::settings(&["$BUNDLE_USER_CONFIG", "~/.bundle/config"], Redirect::File("BUNDLE_USER_CONFIG"), &[]),
        RegistryFile::settings(&["~/.gemrc"], Redirect::File("GEMRC"), &[]),
        RegistryFile::logins(&["~/.gem/credentials", "{data}/gem/credentials"]),
    ],
};
