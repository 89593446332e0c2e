//! Files and folders, with no knowledge of git or of any language.

mod copying;
mod lenient;
mod paths;
pub mod record;
mod relocation;
mod rename;
mod space;
mod tree;
mod tree_state;

pub use copying::{copy, copy_tree, link, make_executable};
pub use lenient::{entries, is_present, json, modified, names, opening, text, toml};
pub use paths::{at, has_extension, is_named, leaves, may_match, normalize};
pub use record::digest;
pub use relocation::Relocation;
pub use rename::{exchange, rename_new};
pub use space::is_disk_full;
pub use tree::*;
pub use tree_state::{Clock, Difference, EntryKind, FileChange, TreeState};
