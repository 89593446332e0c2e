//! What leaves the bridge: the diff, and results that are redacted, printable and within a budget.

mod bound;
mod clean;
mod diff;
mod page;
mod renames;
mod trim;
mod wire;

pub use bound::{Bounded, answer, bound, bound_value};
pub use clean::{cleaned, cleaned_result, cleaned_text, holds_secret};
pub use diff::{DiffSummary, write_diff};
pub use page::{Page, page};

#[cfg(test)]
mod tests;
