//! Access to a repository.
//!
//! [`Repo`] reads and writes objects and refs through libgit2, so commits need no hooks, signer or identity.
//! [`Git`] runs the user's own git for whatever touches a working tree or an index: libgit2 cannot read sparse or
//! split indexes, and it ignores filter drivers, so LFS files would look modified.

mod branch;
mod changes;
mod checkout;
mod command;
mod config;
mod entry;
mod id;
mod index;
mod listing;
mod pin;
mod repo;
mod tree_reader;
mod user_config;

pub use branch::branch_name;
pub use changes::Change;
pub use checkout::Checkout;
pub use command::{Git, GitCommand, nul_separated};
pub use config::config_value;
pub use entry::Entry;
pub use git2::Oid;
pub use id::{Hex, parse_id};
pub use index::Index;
pub use listing::{HiddenBy, IndexRow, StatusRow, WorkingState, index_record, parse_hidden, parse_index, parse_status};
pub use pin::{PINS, Pin};
pub use repo::Repo;
pub use tree_reader::TreeReader;
pub use user_config::UserConfig;
