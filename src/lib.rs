//! Hands a coding job to the user's Grok CLI in a git worktree, checks the result, and returns a receipt.
//!
//! `AGENTS.md` has the map of the modules and the rule for which may import which.

pub mod bridge;
pub mod cli;
pub mod contract;
pub mod git;
pub mod grok;
pub mod job;
pub mod lane;
pub mod mcp;
pub mod process;
pub mod receipt;
pub mod settings;
pub mod setup;
pub mod store;
pub mod verify;
