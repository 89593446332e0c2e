//! Reading source code and shell scripts by their syntax, with tree-sitter.

mod graft;
mod language;
mod outline;
pub mod shell;
mod walk;

pub use graft::{Rewrites, graft};
pub use language::{Example, Examples, Language};
pub use outline::{Item, Mark, Outline};
