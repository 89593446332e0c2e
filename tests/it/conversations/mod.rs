//! Consults and reviews, and continuing or steering a job.

mod consult;
mod resume;
mod resume_chains;
mod review;
mod steer;
