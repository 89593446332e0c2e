//! `grok-delegate models`

use anyhow::Result;
use console::style;

use super::output::{note, one_line};
use super::{ExitStatus, Output};
use crate::bridge::Bridge;
use crate::grok::Probe;

/// List the models that your Grok offers, with their reasoning efforts
#[derive(clap::Args)]
pub struct ModelsArgs {}

pub fn run(_: ModelsArgs, output: Output) -> Result<ExitStatus> {
    let probe = Bridge::here()?.models()?;
    output.result(&probe, || table(&probe))?;
    if !probe.logged_in {
        note("Grok is not logged in, so these are its built-in models. Run: grok login");
    }
    Ok(ExitStatus::Ok)
}

fn table(probe: &Probe) -> String {
    let width = probe.models.iter().map(|model| model.id.len()).max().unwrap_or_default();
    let lines = probe.models.iter().map(|model| {
        let efforts: Vec<_> = model.efforts.iter().map(|effort| one_line(effort.as_str())).collect();
        let default = if probe.default_model.as_ref() == Some(&model.id) { "  (default)" } else { "" };
        format!("{:width$}  {}{}\n", one_line(&model.id), efforts.join(", "), style(default).dim())
    });
    lines.collect()
}
