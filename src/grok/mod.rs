//! Drives the user's Grok CLI. `docs/worker.md` has the facts about it that this code relies on.
//!
//! A [`Worker`] is one Grok process and serves one turn: a prompt and all that follows from it. A repair round or a
//! resume starts another on the stored [`Session`]. Threads turn Grok's output into one ordered queue of inputs, which
//! the caller's thread reads under the job's deadline, so all logic here is synchronous.

mod access;
mod acp;
pub mod brief;
mod child;
mod command_logs;
mod config;
mod connection;
mod control;
mod environment;
mod failure;
mod handshake;
mod login;
mod login_guard;
mod models;
mod options;
mod print;
mod probe;
mod program;
mod progress;
mod schema;
mod search;
mod shell;
mod tool_output;
mod tools;
mod update;
mod watch;
mod worker;

pub use access::forget_approvals;
pub use config::{home_path, own_sandbox, unused_sandbox};
pub use control::{Control, undelivered};
pub use login::renew_login;
pub use models::Model;
pub use options::{Options, Session};
pub use probe::{Probe, delete_sessions, probe};
pub use program::{GrokProgram, locate};
pub use progress::TurnEvent;
pub use schema::resolve_schema;
pub use search::leave_out_of_searches;
pub use shell::run_command;
pub use tool_output::redact_output;
pub use tools::validate_tools;
pub use worker::{Turn, Worker};
