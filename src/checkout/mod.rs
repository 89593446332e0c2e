//! The user's own working tree: taking a snapshot of it, applying a job to it, and telling whether a job has landed.

mod apply;
mod merge;
mod permissions;
mod snapshot;
mod user_files;
mod write;

pub use apply::{Patch, apply, is_undone};
pub use merge::is_merged;
pub use snapshot::{Base, snapshot};
