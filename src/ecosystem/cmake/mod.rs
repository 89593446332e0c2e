//! C and C++, with CMake.

use super::byproduct::Byproduct::Scratch;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::{Ecosystem, Manifest};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "cmake",
    manifests: &[Manifest { names: &["conanfile.txt", "conanfile.py"], locks: &["conan.lock"] }],
    byproducts: &[Folder(
        &["*"],
        &[Holds(&["CMakeCache.txt"]), Holds(&["CMakeFiles"]), Beside(&["CMakeLists.txt"])],
        Scratch,
    )],
    caches: |user| vec![user.cache_named("CCACHE_DIR", "ccache")],
    variables: &[],
};
