//! `grok-delegate ask`

use anyhow::Result;
use serde_json::{Value, json};

use super::task::{self, JobFlags, JobRequest};
use super::{ExitStatus, Output};
use crate::contract::{JobKind, Refusal};

/// Ask Grok a question about the project, which it can read and not change
///
/// The answer alone goes to stdout.
#[derive(clap::Args)]
pub struct AskArgs {
    /// The question, or - to read it from stdin
    question: Option<String>,
    /// Have the answer follow a schema: answer, verdict, findings, plan, a JSON Schema, or @FILE
    #[arg(long)]
    schema: Option<String>,
    #[command(flatten)]
    job: JobFlags,
}

pub fn run(args: AskArgs, output: Output) -> Result<ExitStatus> {
    let fields = json!({"schema": args.schema.as_deref().map(schema).transpose()?});
    task::run(
        JobRequest { kind: JobKind::Consult, objective: args.question, fields, review_of: None },
        args.job,
        output,
    )
}

/// A schema's name, or the schema itself.
pub fn schema(argument: &str) -> Result<Value, Refusal> {
    let is_name = !argument.trim_start().starts_with(['{', '@']);
    if is_name { Ok(argument.into()) } else { task::read_object(argument).map(Value::Object) }
}
