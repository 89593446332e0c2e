//! The facts that each ecosystem declares. None has a default, so the compiler points at those that a new one lacks.

use std::path::{Path, PathBuf};

use super::byproduct::ByproductRule;
use super::caches::UserFolders;
use super::testing::Testing;
use super::user_files::UserFiles;
use crate::deps::{LoadProvider, tracked};

pub struct Ecosystem {
    pub name: &'static str,
    pub testing: Testing,
    pub manifests: &'static [Manifest],
    /// What looks after its dependencies and build folders in a lane.
    pub providers: &'static [LoadProvider],
    /// How a person installs what a manifest or lock file declares. `None` where a build does that by itself.
    pub install_by_hand: Option<InstallByHand>,
    /// What its tools leave in a project.
    pub byproducts: &'static [ByproductRule],
    /// The user's folders that a job may write: downloads and registries, never programs or settings.
    pub caches: fn(&UserFolders) -> Vec<PathBuf>,
    /// The variables that keep its tools inside a lane.
    pub variables: &'static [(&'static str, LaneValue)],
    /// What of the user's a job may read, and which of it may hold a login.
    pub user_files: UserFiles,
}

/// Takes the top of a checkout and a file's path in it. Returns a folder and the command to run there.
pub type InstallByHand = fn(&Path, &str) -> Option<(String, String)>;

/// A file that declares dependencies.
pub struct Manifest {
    /// The names that it may have. A name may start with a folder, and `*` stands for any text.
    pub names: &'static [&'static str],
    /// The lock files that follow it.
    pub locks: &'static [&'static str],
}

impl Manifest {
    /// Whether `path` is such a manifest, or one of its lock files.
    pub fn covers(&self, path: &str) -> bool {
        tracked::is_named(path, self.names) || self.locks.contains(&tracked::name(path))
    }
}

/// What a variable is set to in a job.
pub enum LaneValue {
    Fixed(&'static str),
    /// The user's value, followed by this.
    Appended(&'static str),
    /// A folder of this name that is the lane's own, outside its working tree.
    PrivateFolder(&'static str),
    /// A name that no other lane has, and that stays the same from job to job.
    LaneName,
    /// The last port of the lane's block.
    LastPort,
}
