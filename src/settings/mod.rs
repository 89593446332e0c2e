//! The user's settings, a project's file, and the budget that follows from them.

mod budget;
mod home;
pub mod project;
mod text_file;
mod user;

pub use budget::{Budget, BudgetSource, Sourced};
pub use home::Home;
pub use text_file::{line_at, read_text};
pub use user::{ApprovalMode, LogLevel, Sandbox, Settings, Transport};
