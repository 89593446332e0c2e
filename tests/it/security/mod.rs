//! What a job can read, write and give away.

mod confinement;
#[cfg(unix)]
mod job_home;
mod login;
#[cfg(unix)]
mod reads;
mod secrets;
