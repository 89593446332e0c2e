//! Keeping CMake's build trees warm.

use std::path::Path;

use crate::deps::BuildTool;
use crate::fs::{has_extension, is_named};

const SOURCES: &[&str] = &["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inl", "ipp", "m", "mm", "cu"];

/// An edited `CMakeLists.txt` starts afresh, since the cache would keep the old default of an option. So does a new
/// header, which could hide an old one with no object depending on it.
pub const CMAKE: BuildTool = BuildTool {
    recipes: &["CMakeLists.txt"],
    is_build_folder: |folder| folder.join("CMakeCache.txt").is_file() && folder.join("CMakeFiles").is_dir(),
    sources: SOURCES,
    notices_new_names: false,
    settings: &[
        "CC",
        "CXX",
        "CFLAGS",
        "CXXFLAGS",
        "LDFLAGS",
        "CMAKE_GENERATOR",
        "CMAKE_BUILD_TYPE",
        "CMAKE_PREFIX_PATH",
    ],
    is_intermediate,
};

/// Generated sources stay, as all that includes one would be compiled again.
fn is_intermediate(file: &Path) -> bool {
    let kept = ["CMakeFiles", "CMakeCache.txt", "*.dir", "_deps", "*-prefix", ".ninja_*"];
    file.iter().any(|part| is_named(&part.to_string_lossy(), &kept)) || has_extension(file, SOURCES)
}
