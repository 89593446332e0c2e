//! `grok-delegate completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Cli, Exit, Output};

/// Print a completion script for your shell
///
/// For bash, put this in ~/.bashrc: source <(grok-delegate completions bash)
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "grok-delegate", &mut script);
    let script = String::from_utf8(script)?;
    output.result(&json!({"shell": args.shell.to_string(), "script": script}), || script.clone())?;
    Ok(Exit::Ok)
}
