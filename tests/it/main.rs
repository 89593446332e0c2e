//! End-to-end tests: the real binary, real git and the real Grok CLI, against a scripted model.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[path = "../support/mod.rs"]
pub mod support;

mod cli;
mod confinement;
mod consult;
mod delivery;
mod diff;
mod fanout;
mod guided_loop;
#[cfg(unix)]
mod job_home;
mod jobs;
mod lanes;
mod lifetime;
mod limits;
mod login;
mod provision;
mod queue;
#[cfg(unix)]
mod reads;
mod reference;
mod refusals;
mod result_size;
mod resume;
mod resume_chains;
mod review;
mod scripted_model;
mod secrets;
mod setup;
mod soak;
mod steer;
mod stopping;
mod stored_data;
mod structure;
#[cfg(unix)]
mod verdict;
mod worker_environment;
mod worker_faults;
mod worker_options;
mod worker_quirks;
