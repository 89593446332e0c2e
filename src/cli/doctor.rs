//! `grok-delegate doctor`

use anyhow::Result;
use console::style;
use serde_json::json;

use super::follow::{Interrupt, follow};
use super::output::one_line;
use super::{ExitStatus, Output};
use crate::bridge::Bridge;
use crate::contract::{JobKind, Receipt};
use crate::setup::doctor::{self, Diagnosis, Health};

/// Check git, Grok, the login, confinement, this project and the hosts, with no spend
#[derive(clap::Args, Default)]
pub struct DoctorArgs {
    /// Also run one small real job in a scratch repository, which spends
    #[arg(long)]
    live: bool,
}

pub fn run(args: DoctorArgs, output: Output) -> Result<ExitStatus> {
    // If the bridge cannot open, the checks will say why.
    let root = Bridge::here().and_then(|bridge| bridge.root(None)).or_else(|_| std::env::current_dir())?;
    let mut checks = doctor::examine(&root);
    let is_ok = |checks: &[Diagnosis]| checks.iter().all(|check| check.outcome != Health::Failed);
    if args.live && is_ok(&checks) {
        checks.push(doctor::live(run_trial()));
    }
    output.result(&json!({"ok": is_ok(&checks), "checks": checks}), || checks.iter().map(describe).collect())?;
    Ok(if is_ok(&checks) { ExitStatus::Ok } else { ExitStatus::Failed })
}

fn run_trial() -> Result<Receipt> {
    let (root, task) = doctor::live_trial()?;
    let (bridge, interrupt) = (Bridge::at_terminal(root.path())?, Interrupt::catch()?);
    let id = bridge.submit(JobKind::Execute, task, None)?;
    follow(&bridge, &id, Some(&interrupt))?;
    bridge.receipt(&id)
}

fn describe(check: &Diagnosis) -> String {
    let outcome = style(check.outcome);
    let outcome = match check.outcome {
        Health::Passed => outcome.green(),
        Health::Advice => outcome.yellow(),
        Health::Failed => outcome.red().bold(),
    };
    let fix = check.fix.as_ref().map(|fix| format!("{:21}{}\n", "", style(one_line(fix)).bold()));
    format!("{outcome}  {:13}{}\n{}", check.name, one_line(&check.detail), fix.unwrap_or_default())
}
