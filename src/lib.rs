//! Hands a coding job to the user's Grok CLI in a git worktree, checks the result, and returns a receipt.
//!
//! `AGENTS.md` has the map of the modules and the rule for which may import which. A module is public only if the
//! binary, the tests or the benchmarks need it, so that the compiler finds dead code in the others.

mod bridge;
mod checkout;
pub mod cli;
pub mod contract;
mod deps;
mod ecosystem;
mod fs;
pub mod git;
mod grok;
mod job;
mod lane;
pub mod mcp;
mod process;
pub mod receipt;
mod report;
pub mod secrets;
pub mod settings;
mod setup;
mod store;
mod syntax;
mod verify;

/// Property tests are repeatable and quick; `PROPTEST_CASES` makes fuzzers of them.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
