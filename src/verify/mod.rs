//! The verdict on a write job. `docs/verdict.md` says what it proves.
//!
//! [`examine`] gathers evidence by running tests: on the job's tree always, on the base only to explain a red
//! run, and on a *control tree* only when the job touched what judges it. The control tree is the new code
//! under the tests and the runner of the base. [`judge`] is a pure function of that evidence, and
//! [`repair_request`] says what to send back to the worker.

mod detect;
mod edits;
mod evidence;
mod examine;
mod judge;
mod output;
mod pattern;
mod repair;
mod suite;

pub use detect::detect_test_commands;
pub use evidence::{Attempt, Evidence, Rules};
pub use examine::{Ran, TestSite, check, examine};
pub use judge::{Verdict, judge};
pub use repair::repair_request;
