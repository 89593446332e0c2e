//! `grok-delegate keep`

use anyhow::Result;
use serde_json::json;

use super::{ExitStatus, Output};
use crate::bridge::Bridge;
use crate::contract::JobId;

/// Protect jobs and their branches from `clean`
#[derive(clap::Args)]
pub struct KeepArgs {
    /// The jobs' ids
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<String>,
    /// Stop protecting them
    #[arg(long)]
    undo: bool,
}

pub fn run(args: KeepArgs, output: Output) -> Result<ExitStatus> {
    let ids = args.jobs.iter().map(|id| id.parse()).collect::<Result<Vec<JobId>, _>>()?;
    Bridge::here()?.keep(&ids, !args.undo)?;
    let verb = if args.undo { "No longer keeping" } else { "Keeping" };
    output.result(&json!({"job_ids": ids, "kept": !args.undo}), || {
        ids.iter().map(|id| format!("{verb} {id}\n")).collect()
    })?;
    Ok(ExitStatus::Ok)
}
