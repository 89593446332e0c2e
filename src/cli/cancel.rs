//! `grok-delegate cancel`

use anyhow::Result;

use super::{ExitStatus, Output, follow, show};
use crate::bridge::Bridge;
use crate::contract::JobId;

/// Stop a job, keep its work on its branch, and show its receipt
#[derive(clap::Args)]
pub struct CancelArgs {
    /// The job's id
    job: String,
}

pub fn run(args: CancelArgs, output: Output) -> Result<ExitStatus> {
    let id: JobId = args.job.parse()?;
    let bridge = Bridge::here()?;
    bridge.cancel(&id)?;
    follow::wait(&bridge, &id, None, |_| ())?;
    // The job has stopped, which is all that was asked.
    show::receipt(&bridge, &id, output).map(|_| ExitStatus::Ok)
}
