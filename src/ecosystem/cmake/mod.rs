//! C and C++, with CMake.

mod builds;
mod runner;

use super::byproduct::Byproduct::Doubtful;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "cmake",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["conanfile.txt", "conanfile.py"], locks: &["conan.lock"] }],
    providers: &[|saved| builds::CMAKE.provider(saved)],
    install_by_hand: None,
    byproducts: &[Folder(
        &["*"],
        &[Holds(&["CMakeCache.txt"]), Holds(&["CMakeFiles"]), Beside(&["CMakeLists.txt"])],
        Doubtful,
    )],
    caches: |user| vec![user.cache_named("CCACHE_DIR", "ccache")],
    variables: &[],
};
