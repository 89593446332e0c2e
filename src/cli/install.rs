//! `grok-delegate install`, which the install scripts call on the binary that they fetched.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{ExitStatus, Output};
use crate::settings::Home;
use crate::setup::update::{Installation, UpdateSource, turn_sandbox_off};

/// Put this binary in place, and record where it came from
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct InstallArgs {
    #[arg(long)]
    bin_dir: PathBuf,
    /// The archive's SHA-256, or the commit
    #[arg(long)]
    revision: String,
    #[arg(long, group = "source")]
    archive: Option<String>,
    #[arg(long, group = "source")]
    repo: Option<String>,
    /// The user's own clone of --repo, if it was built there
    #[arg(long, requires = "repo")]
    checkout: Option<PathBuf>,
    /// Write `sandbox = "off"` into the settings
    #[arg(long)]
    no_sandbox: bool,
}

pub fn run(args: InstallArgs, output: Output) -> Result<ExitStatus> {
    let home = Home::locate()?;
    let source = match args.archive {
        Some(archive) => UpdateSource::archive(archive),
        None => UpdateSource::repository(args.repo.unwrap_or_default(), args.checkout),
    };
    let (installation, changed) = Installation::create(&home, &args.bin_dir, source, args.revision)?;
    if args.no_sandbox {
        turn_sandbox_off(&home)?;
    }
    let (binary, done) = (installation.binary, if changed { "Installed" } else { "Already installed:" });
    output.result(&json!({"binary": binary, "changed": changed}), || format!("{done} {}\n", binary.display()))?;
    Ok(ExitStatus::Ok)
}
