//! End-to-end tests: the real binary, real git and the real Grok CLI, against a scripted model.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[path = "../support/mod.rs"]
pub mod support;

mod conversations;
mod faces;
mod jobs;
mod lanes;
mod provision;
mod security;
mod setup;
mod soak;
mod source;
mod stored_data;
#[cfg(unix)]
mod verdict;
mod worker;
