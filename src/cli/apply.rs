//! `grok-delegate apply`

use anyhow::Result;

use super::follow::Interrupt;
use super::output::{note, one_line};
use super::{ExitStatus, Output, render};
use crate::bridge::{Applied, Bridge};

/// Put a job's change into your working tree, uncommitted; a conflict changes nothing
#[derive(clap::Args)]
pub struct ApplyArgs {
    /// The job's id
    job: String,
    /// Apply it even though the job is not ok
    #[arg(long)]
    force: bool,
}

pub fn run(args: ApplyArgs, output: Output) -> Result<ExitStatus> {
    // Once files are being replaced, it takes a second Ctrl-C to stop halfway.
    let interrupt = Interrupt::catch()?;
    let applied = Bridge::here()?.apply(&args.job.parse()?, args.force, &|| interrupt.has_come());
    if let Some(error) = applied.as_ref().err().filter(|_| interrupt.has_come()) {
        note(format_args!("Interrupted: {}", one_line(&format!("{error:#}"))));
        return Ok(ExitStatus::Cancelled);
    }
    let applied = applied?;
    output.result(&applied, || describe(&applied))?;
    Ok(ExitStatus::Ok)
}

fn describe(Applied { job_id, changed_files, install }: &Applied) -> String {
    if changed_files.is_empty() {
        return format!("Your working tree already has the change of job {job_id}\n");
    }
    let names: String = changed_files.iter().map(|path| format!("  {}\n", one_line(path))).collect();
    let install: String =
        install.iter().map(|it| format!("To install what it declares, run: {}\n", one_line(it))).collect();
    format!(
        "Applied job {job_id} to {}, uncommitted:\n{names}{install}",
        render::count(changed_files.len() as u64, "file")
    )
}
