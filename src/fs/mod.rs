//! Files and folders, with no knowledge of git or of any language.

mod tree;

pub use tree::*;
