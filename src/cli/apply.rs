//! `grok-delegate apply`

use anyhow::Result;

use super::output::one_line;
use super::{Exit, Output, render};
use crate::bridge::Applied;

/// Put a job's change into your working tree, uncommitted; a conflict changes nothing
#[derive(clap::Args)]
pub struct Args {
    /// The job's id
    job: String,
    /// Apply it even though the job is not ok
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let applied = super::bridge()?.apply(&args.job.parse()?, args.force)?;
    output.result(&applied, || describe(&applied))?;
    Ok(Exit::Ok)
}

fn describe(Applied { job_id, changed_files }: &Applied) -> String {
    if changed_files.is_empty() {
        return format!("Your working tree already has the change of job {job_id}\n");
    }
    let names: String = changed_files.iter().map(|path| format!("  {}\n", one_line(path))).collect();
    format!("Applied job {job_id} to {}, uncommitted:\n{names}", render::count(changed_files.len() as u64, "file"))
}
