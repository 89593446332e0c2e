//! A job's life: submitted by any process, run by a supervisor of its own, and read by whoever waits.
//!
//! There is no daemon. The supervisor holds the job's file lock until it exits, so waiters wake at once, and a job
//! whose lock is free but whose row is unfinished is known to be dead. `pipeline` is the place to start reading.

mod base;
mod base_ahead;
mod branch;
mod context;
mod conversation;
mod denied;
mod ending;
mod expiry;
mod handover;
mod history;
mod journal;
mod launch;
mod mailbox;
mod moved_variables;
mod moves;
mod pipeline;
mod project_view;
mod queue;
mod readable;
mod reading;
mod recover;
mod registries;
mod report;
mod request;
mod spec;
mod stand_in_home;
mod stray_credentials;
mod submit;
mod supervisor;
mod test_site;
mod test_turn;
mod trail;
mod watch;
mod workbench;
mod worker_variables;

pub use expiry::{BranchState, forget, trails_of};
pub use launch::{delete_sessions, probe};
pub use mailbox::{cancel, steer};
pub use moves::follow_moves;
pub use recover::{recover, settle, settle_or_fail};
pub use report::receipt;
pub use request::{GatedTask, test_commands};
pub use spec::Spec;
pub use submit::submit;
pub use supervisor::supervise;
pub use test_turn::run_in_turn;
pub use trail::Trail;
pub use watch::EndWatch;
