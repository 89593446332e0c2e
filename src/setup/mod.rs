//! Getting the bridge onto a machine and keeping it there: host registration, the self-test and upgrades.

pub mod doctor;
pub mod hosts;
pub mod update;
mod user_file;

pub use update::Updater;
