//! Lanes: reusable git worktrees, each held by one job at a time.
//!
//! The branch is the product and the lane is a cache. A lane keeps its path, dependencies and build caches from job
//! to job, and nothing else. A job takes one from the [`Pool`] and drives it through [`Lane`]:
//!
//! ```text
//! lease -> clear -> prepare -> hand_to_worker -> commit -> show -> before_tests -> restore -> release
//!                                    ^------------------- repair round ---------------'
//! ```
//!
//! Each step starts from what differs from the lane's `inventory`, sorts that in a `survey`, and gives git only those
//! paths. So a step costs one quick pass over the tree plus the size of the change, and nothing that the worker does
//! to git's own files can hide an edit.

mod contents;
mod encoding;
mod gather;
mod guard;
mod included;
mod leaks;
mod leased;
mod leftovers;
mod linked;
mod own_repo;
mod pool;
mod provisions;
mod rebuild;
mod slot;
mod snapshot;
mod survey;
mod variables;
mod worktree;

pub use crate::deps::{FailedStep, Setup};
pub use leased::{Commit, KEPT, Lane, Start};
pub use linked::mend as mend_linked;
pub use pool::{IdleLane, Pool, evict_idle, follow_move, mend_all_linked, shows};
pub use snapshot::{Base, snapshot};

use crate::fs as files;
pub use crate::fs::{remove, size};
