//! `grok-delegate keep`

use anyhow::Result;
use serde_json::json;

use super::{Exit, Output};
use crate::contract::JobId;

/// Protect jobs and their branches from `clean`
#[derive(clap::Args)]
pub struct Args {
    /// The jobs' ids
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<String>,
    /// Stop protecting them
    #[arg(long)]
    undo: bool,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let ids = args.jobs.iter().map(|id| id.parse()).collect::<Result<Vec<JobId>, _>>()?;
    super::bridge()?.keep(&ids, !args.undo)?;
    let verb = if args.undo { "No longer keeping" } else { "Keeping" };
    output.result(&json!({"job_ids": ids, "kept": !args.undo}), || {
        ids.iter().map(|id| format!("{verb} {id}\n")).collect()
    })?;
    Ok(Exit::Ok)
}
