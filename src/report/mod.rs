//! What a test run says about each test.
//!
//! There are two sources. A runner's own report, in a file, names every test whatever the command does to the output.
//! The lines that it prints are all there is where no such file can be had, as inside a container. Which runners exist,
//! and how each is made to report, is for `ecosystem` to say.

mod console;
pub mod events;
mod excerpt;
pub mod junit;
mod pattern;
mod results;
mod runner;
mod summary;
mod tally;

pub use console::{Console, RunnerTable};
pub use pattern::Pattern;
pub use results::{Counts, Listing, Reached, TestId, TestOutcome, TestResult};
pub use runner::{Meaning, ReportFiles, Runner, line};
pub use summary::{Obstacle, Report};
