//! Runs a command with the scripted model behind it, for the demo and for trials by hand.
//!
//!     scripted-model SCRIPTS.json COMMAND [ARGUMENT...]
//!
//! The file maps each cue to its steps: `{"Fix it": [{"tool": {"name": ..., "arguments": ...}}, {"say": "Done."}]}`.
#![allow(clippy::expect_used, clippy::unwrap_used)]

pub mod model;

use std::collections::BTreeMap;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [scripts, program, arguments @ ..] = arguments.as_slice() else {
        bail!("usage: scripted-model SCRIPTS.json COMMAND [ARGUMENT...]");
    };
    let scripts = std::fs::read(scripts).context("cannot read the scripts")?;
    let model = model::Model::start();
    for (cue, steps) in serde_json::from_slice::<BTreeMap<String, Vec<model::Step>>>(&scripts)? {
        model.script(&cue, steps);
    }
    let status = Command::new(program).args(arguments).envs(model.environment()).status()?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}
