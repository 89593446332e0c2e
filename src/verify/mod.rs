//! The verdict on a write job. `docs/verdict.md` says what it proves.
//!
//! A *trial* is one pass over the test commands on one tree, with an outcome for each test. `parts` sorts the job's
//! changes into product, tests and runner, and composes trees that take each part from the base or from the job:
//!
//! | Trial | Product | Tests | Runner | Shows |
//! |---|---|---|---|---|
//! | work | job | job | job | that the job's tests pass |
//! | base | base | base | base | which tests there were, and which were red |
//! | control | job | base | base | that the job did not pass by changing its tests |
//! | runner control | job | job | base | that it did not pass by changing how they run |
//!
//! [`judge`] is a pure function of the trials. It names those that it lacks, and [`examine`] runs those and no others.

mod examination;
mod examine;
mod harness;
mod judge;
mod known;
mod losses;
mod parts;
mod repair;
mod rules;
mod trial;
mod trials;

pub use examination::Examination;
pub use examine::{check, examine, is_remembered};
pub use judge::{Verdict, judge};
pub use repair::repair_request;
pub use rules::{Attempt, Rules};
pub use trials::{Invocation, Ran, TestSite};
