//! Sorts a job's changes into product, tests and runner, and composes trees that take each part from either side.
//!
//! Suspicion here blocks nothing by itself: it only earns the job a trial without the suspected change.

mod changed_file;
mod compose;
mod edits;
mod reach;
mod role;
mod scripts;
mod settings;
mod sort;
mod source;
#[cfg(test)]
mod tests;
mod tree;

pub use compose::Sides;
pub use edits::Edits;
pub use reach::Reach;
pub use sort::Parts;
pub use source::EARLIER_EXAMPLE;
