//! The job store: one SQLite file that all of a user's bridge processes share, and a folder of files for each job.

mod baselines;
mod connection;
mod delivery;
mod documents;
mod housekeeping;
mod inbox;
mod job_files;
mod jobs;
mod moves;
mod rows;
mod schema;
mod sessions;
mod time;

pub use connection::Store;
pub use documents::{Document, Stored};
pub use housekeeping::Fate;
pub use inbox::Message;
pub use job_files::JobFiles;
pub use jobs::{Inserted, NewJob};
pub use rows::{Job, JobProgress};
pub use sessions::GuidedSession;
pub use time::{now, seconds_between};
