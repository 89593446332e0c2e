//! `grok-delegate init`

use anyhow::Result;
use console::style;

use super::follow::{Interrupt, follow};
use super::output::one_line;
use super::render::field;
use super::{ExitStatus, Output, show};
use crate::bridge::{Bridge, ProjectState};
use crate::contract::{PROJECT_FILE, Preset};
use crate::git::Checkout;

/// Opt this project in, by writing .grok-mcp.json
///
/// A file that is already there keeps all its other keys.
#[derive(clap::Args)]
pub struct InitArgs {
    /// Set the budget: cheap, standard, max, or off to refuse jobs (a new file gets standard)
    #[arg(long)]
    preset: Option<Preset>,
    /// Then prepare a worktree and run the tests in it, with no worker and no spend
    #[arg(long)]
    check: bool,
}

pub fn run(args: InitArgs, output: Output) -> Result<ExitStatus> {
    let bridge = Bridge::here()?;
    let is_new = !bridge.root(None)?.join(PROJECT_FILE).exists();
    let state = bridge.project(None, args.preset.or(is_new.then(Preset::default)))?;
    // With --check the JSON is the check's receipt, so that it stays one document.
    if !(args.check && output.json) {
        output.result(&state, || describe(&state, args.check))?;
    }
    if !args.check {
        return Ok(ExitStatus::Ok);
    }
    let interrupt = Interrupt::catch()?;
    let id = bridge.check()?;
    follow(&bridge, &id, Some(&interrupt))?;
    show::receipt(&bridge, &id, output)
}

fn describe(state: &ProjectState, will_check: bool) -> String {
    let file = one_line(&state.project_root.join(PROJECT_FILE).to_string_lossy());
    if !state.enabled {
        let next = field("next", "grok-delegate init --preset standard");
        return format!("{}  {file}\n{next}", style("jobs are off").yellow().bold());
    }
    let mut text = format!("{}  {file}\n", style("jobs are on").green().bold());
    text.extend(state.preset.map(|preset| field("preset", preset)));
    if let Err(error) = Checkout::discover(&state.project_root) {
        let limit = format!("only `ask` works here, as {}", one_line(&error.to_string()));
        return text + &field("note", limit) + &field("next", style("grok-delegate ask \"a question\"").bold());
    }
    text.extend(state.test_commands.iter().map(|command| field("tests", one_line(command))));
    if state.test_commands.is_empty() {
        text +=
            &field("tests", "none found: add \"test_commands\" to that file, or give each job --test or --no-tests");
    }
    text + &if will_check { "\n".into() } else { field("next", style("grok-delegate run \"what to do\"").bold()) }
}
