//! `grok-delegate steer`

use anyhow::Result;
use serde_json::json;

use super::task::text_or_stdin;
use super::{ExitStatus, Output};
use crate::bridge::Bridge;
use crate::contract::{JobId, SteerMode};

/// Send a message to a running job's worker
#[derive(clap::Args)]
pub struct SteerArgs {
    /// The job's id
    job: String,
    /// The message, or - to read it from stdin
    message: String,
    /// Deliver it after the current turn, not into it
    #[arg(long)]
    follow_up: bool,
}

pub fn run(args: SteerArgs, output: Output) -> Result<ExitStatus> {
    let id: JobId = args.job.parse()?;
    let mode = if args.follow_up { SteerMode::FollowUp } else { SteerMode::Steer };
    Bridge::here()?.steer(&id, &text_or_stdin(&args.message)?, mode)?;
    output.result(&json!({"job_id": id, "mode": mode, "accepted": true}), || format!("Sent to job {id}\n"))?;
    Ok(ExitStatus::Ok)
}
