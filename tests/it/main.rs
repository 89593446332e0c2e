//! End-to-end tests: the real binary, real git and the real Grok CLI, against a scripted model.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[path = "../support/mod.rs"]
pub mod support;

mod confinement;
mod delivery;
mod diff;
mod guided_loop;
mod provision;
mod queue;
mod reference;
mod scripted_model;
