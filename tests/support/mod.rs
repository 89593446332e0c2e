//! What end-to-end tests are made of: a scripted model, a sealed world, sample projects and an MCP client.

pub mod fixtures;
mod mcp;
mod model;
mod processes;
mod project;
mod run;
mod world;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use mcp::{Host, Mcp, Pending, Revision, ToolResult};
pub use model::{
    Gate, Login, Model, Request, Step, edit, fail, fail_once, fail_times, fail_with, hold, read, say, shell, tool,
    write,
};
pub use project::Project;
pub use run::{Output, Run, Running, codes};
pub use world::World;

/// How long anything is waited for before the test fails. It bounds a hang; it is no assertion about speed.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// A path inside the folder that `scripts/tools.sh` fills.
pub fn tools(path: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("target/tools").join(path);
    assert!(path.exists(), "{} is missing: run scripts/tools.sh", path.display());
    path
}

/// Waits for something that sends no event, such as a file appearing.
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
