//! The facts that each ecosystem declares. None has a default, so the compiler points at those that a new one lacks.

use std::path::PathBuf;

use super::byproduct::ByproductRule;
use super::caches::UserFolders;

pub struct Ecosystem {
    pub name: &'static str,
    pub manifests: &'static [Manifest],
    /// What its tools leave in a project.
    pub byproducts: &'static [ByproductRule],
    /// The user's folders that a job may write: downloads and registries, never programs or settings.
    pub caches: fn(&UserFolders) -> Vec<PathBuf>,
    /// The variables that keep its tools inside a lane.
    pub variables: &'static [(&'static str, LaneValue)],
}

/// A file that declares dependencies.
pub struct Manifest {
    /// The names that it may have. A name may hold one `*`.
    pub names: &'static [&'static str],
    /// The lock files that follow it.
    pub locks: &'static [&'static str],
}

/// What a variable is set to in a job.
pub enum LaneValue {
    Fixed(&'static str),
    /// The user's value, followed by this.
    Appended(&'static str),
    /// A folder of this name that is the lane's own, outside its working tree.
    PrivateFolder(&'static str),
}
