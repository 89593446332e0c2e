//! `grok-delegate review`

use anyhow::Result;
use serde_json::json;

use super::task::{self, JobFlags, JobRequest};
use super::{ExitStatus, Output, ask};
use crate::contract::JobKind;

/// Have Grok review your uncommitted changes, a branch or a job
///
/// The findings alone go to stdout.
#[derive(clap::Args)]
pub struct ReviewArgs {
    /// What to look for, or - to read it from stdin
    focus: Option<String>,
    /// Review this job's change
    #[arg(long, value_name = "JOB", conflicts_with = "base_ref")]
    job: Option<String>,
    /// Review the checkout's changes since this commit
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// Have the answer follow another schema than findings, as for `ask`
    #[arg(long)]
    schema: Option<String>,
    #[command(flatten)]
    flags: JobFlags,
}

pub fn run(args: ReviewArgs, output: Output) -> Result<ExitStatus> {
    let fields = json!({"base_ref": args.base_ref, "schema": args.schema.as_deref().map(ask::schema).transpose()?});
    let review_of = args.job.as_deref().map(str::parse).transpose()?;
    task::run(JobRequest { kind: JobKind::Review, objective: args.focus, fields, review_of }, args.flags, output)
}
