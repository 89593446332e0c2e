//! PHP, with Composer.

mod composer;
mod runner;

use super::byproduct::Byproduct::{Foreign, Scratch};
use super::byproduct::ByproductRule::{File, Folder};
use super::byproduct::Sign::{Beside, Holds};
use super::caches::made_for;
use super::definition::{Ecosystem, Manifest};
use super::user_files::{RegistryFile, UserFiles};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "php",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["composer.json"], locks: &["composer.lock"] }],
    providers: &[|saved| composer::COMPOSER.provider(saved)],
    install_by_hand: Some(|_, file| {
        Some((crate::deps::tracked::folder(file).to_owned(), "composer install".to_owned()))
    }),
    byproducts: &[
        Folder(&["vendor"], &[Beside(&["composer.json"]), Holds(&["autoload.php"])], Foreign),
        File(&[".phpunit.result.cache"], &[Beside(&["composer.json", "phpunit.xml*"])], Scratch),
        Folder(&[".phpunit.cache"], &[Holds(&["test-results", "code-coverage"])], Scratch),
    ],
    caches: |user| made_for(&["composer"], vec![user.cache_named("COMPOSER_CACHE_DIR", "composer")]),
    variables: &[],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["composer", "phpenv", "phpbrew"],
    places: &["$COMPOSER_HOME", "$PHPRC", "$PHP_INI_SCAN_DIR"],
    inherited: &[],
    version_files: &[".php-version"],
    registries: &[RegistryFile::logins(&[
        "$COMPOSER_HOME/auth.json",
        "~/.composer/auth.json",
        "{config}/composer/auth.json",
    ])],
};
