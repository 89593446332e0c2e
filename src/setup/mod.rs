//! Getting the bridge onto a machine and keeping it there: host registration, the self-test and upgrades.

pub mod doctor;
mod files;
pub mod hosts;
pub mod update;

pub use update::Updater;
