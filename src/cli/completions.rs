//! `grok-delegate completions`

use anyhow::Result;
use clap_complete::Shell;
use serde_json::json;

use super::{ExitStatus, Output};

/// Print a completion script for your shell
///
/// For bash, put this in ~/.bashrc: source <(grok-delegate completions bash)
#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: CompletionsArgs, mut cli: clap::Command, output: Output) -> Result<ExitStatus> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "grok-delegate", &mut script);
    let script = String::from_utf8(script)?;
    output.result(&json!({"shell": args.shell.to_string(), "script": script}), || script.clone())?;
    Ok(ExitStatus::Ok)
}
