//! Files and folders, with no knowledge of git or of any language.

mod rename;
mod tree;

pub use rename::{exchange, rename_new};
pub use tree::*;
