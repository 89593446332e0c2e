//! `grok-delegate run`

use anyhow::Result;
use serde_json::json;

use super::task::{self, JobFlags, JobRequest};
use super::{ExitStatus, Output};
use crate::contract::JobKind;

/// Have Grok make a change on a branch, then test and judge it
///
/// Your checkout is not touched. Ctrl-C cancels the job and keeps its work; closing the terminal leaves it running.
/// Paths are relative to the project root, and each is a file, a folder or a glob.
#[derive(clap::Args)]
pub struct RunArgs {
    /// What to do, or - to read it from stdin; leave it out with --resume to judge that branch again
    objective: Option<String>,
    /// Require that this path changes; with any path given, no other may (repeatable)
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    expect: Option<Vec<String>>,
    /// Let this path change (repeatable)
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    allow: Option<Vec<String>>,
    /// Run this test command, beside the project file's (repeatable; default: detected)
    #[arg(long, value_name = "COMMAND")]
    test: Option<Vec<String>>,
    /// Go ahead though the project has no tests; any that are configured or detected still run
    #[arg(long, conflicts_with = "test")]
    no_tests: bool,
    /// Accept rewritten or removed tests
    #[arg(long)]
    allow_test_changes: bool,
    /// Start from this commit, not from the checkout with its uncommitted work
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    #[command(flatten)]
    job: JobFlags,
}

pub fn run(args: RunArgs, output: Output) -> Result<ExitStatus> {
    let fields = json!({
        "expected_artifacts": args.expect,
        "allowed_paths": args.allow,
        "test_commands": args.test.or(args.no_tests.then(Vec::new)),
        "allow_test_changes": args.allow_test_changes.then_some(true),
        "base_ref": args.base_ref,
    });
    task::run(
        JobRequest { kind: JobKind::Execute, objective: args.objective, fields, review_of: None },
        args.job,
        output,
    )
}
