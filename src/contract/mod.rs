//! The types that hosts, files and every other module agree on. `schemas/` is generated from them.

mod evidence;
mod id;
pub mod json;
pub mod limits;
mod named;
mod path;
pub mod printable;
mod project;
mod reason;
mod receipt;
mod refusal;
mod scope;
mod task;

pub use evidence::{WorkerEnd, Written};
pub use id::JobId;
pub use named::not_one_of;
pub use path::RepoPath;
pub use project::{PROJECT_FILE, Preset, ProjectFile};
pub use reason::{Reason, ReasonCode, Warning, WarningCode};
pub use receipt::{HostBudget, Outcome, Part, Phase, Receipt, Status, TestRow, Usage};
pub use refusal::{Refusal, RefusalCode};
pub use scope::{PathPattern, Scope};
pub use task::{Effort, JobKind, SteerMode, Task};

/// The start of each MCP tool's name.
pub const TOOL_PREFIX: &str = "grok_agent_";
