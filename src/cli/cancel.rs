//! `grok-delegate cancel`

use anyhow::Result;

use super::{Exit, Output, follow, show};
use crate::contract::JobId;

/// Stop a job, keep its work on its branch, and show its receipt
#[derive(clap::Args)]
pub struct Args {
    /// The job's id
    job: String,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let id: JobId = args.job.parse()?;
    let bridge = super::bridge()?;
    bridge.cancel(&id)?;
    follow::wait(&bridge, &id, None, |_| ())?;
    // The job has stopped, which is all that was asked.
    show::receipt(&bridge, &id, output).map(|_| Exit::Ok)
}
