//! Lanes: reusable working trees, each held by one job at a time.
//!
//! The branch is the product and the lane is a cache. A lane keeps its path, dependencies and build caches from job
//! to job, and nothing else. A job takes one from the [`Pool`] and drives it through [`Lane`]:
//!
//! ```text
//! lease -> clear -> prepare -> hand_to_worker -> commit -> show -> before_tests -> restore -> release
//!                                    ^------------------- repair round ---------------'
//! ```
//!
//! Each step starts from what differs from the stat cache in its `working_copy`. `status` sorts those paths, and
//! `reconcile` gives git only them. So a step costs one quick pass over the tree plus the size of the change, and
//! nothing that the worker does to git's own files can hide an edit.

mod bystanders;
mod encoding;
mod included;
mod leaks;
mod leased;
mod left_out;
mod line_endings;
mod linked;
mod links;
mod neighbours;
mod own_repo;
mod pool;
mod provisions;
mod push_guard;
mod rebuild;
mod reconcile;
mod renames;
mod rescue;
mod set_aside;
mod slot;
mod status;
mod unmeant;
mod variables;
mod version_files;
mod working_copy;
mod worktree;

pub use crate::deps::{FailedStep, Setup};
pub use leased::{CommitRequest, KEPT, Lane};
pub use linked::mend as mend_linked;
pub use pool::{IdleLane, Pool, evict_idle, follow_move, mend_all_linked, shows};
