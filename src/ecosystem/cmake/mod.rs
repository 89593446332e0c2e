//! C and C++, with CMake.

mod builds;
mod runner;

use super::byproduct::Byproduct::Doubtful;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::{Ecosystem, Manifest};
use super::user_files::{RegistryFile, UserFiles};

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
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["cmake", "ccache", "conan", "vcpkg", "clang-format", "clang-tidy"],
    places: &[
        "$CC",
        "$CXX",
        "$CPATH",
        "$LIBRARY_PATH",
        "$PKG_CONFIG_PATH",
        "$CMAKE_PREFIX_PATH",
        "$CMAKE_TOOLCHAIN_FILE",
        "$VCPKG_ROOT",
        "$SDKROOT",
        "$DEVELOPER_DIR",
    ],
    inherited: &[],
    version_files: &[],
    registries: &[RegistryFile::logins(&["~/.conan2/credentials.json", "~/.conan2/.conan.db", "~/.conan/.conan.db"])],
};
