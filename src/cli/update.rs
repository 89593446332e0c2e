//! `grok-delegate update`

use anyhow::Result;
use console::style;

use super::output::{note, one_line};
use super::render::field;
use super::{ExitStatus, Output};
use crate::settings::Home;
use crate::setup::update::{UpdateStage, UpdateState, Updater};

/// Check for a new version at the source that this one was installed from
#[derive(clap::Args)]
pub struct UpdateArgs {
    /// Upgrade; the old version stays unless the new one is seen to work
    #[arg(long)]
    confirm: bool,
}

pub fn run(args: UpdateArgs, output: Output) -> Result<ExitStatus> {
    let updater = Updater::new(&Home::locate()?);
    let state = if args.confirm {
        note("Looking for a new version. Building one from git takes a few minutes.");
        updater.upgrade()?
    } else {
        updater.preview()?
    };
    output.result(&state, || describe(&state))?;
    Ok(if state.reason.is_some() { ExitStatus::Failed } else { ExitStatus::Ok })
}

fn describe(state: &UpdateState) -> String {
    let headline = match state.state {
        UpdateStage::Unknown => style("cannot check").yellow(),
        UpdateStage::UpToDate => style("up to date").green(),
        UpdateStage::Available => style("an update is available").yellow(),
        UpdateStage::Upgrading => style("an upgrade is running").yellow(),
        UpdateStage::RestartNeeded => style("upgraded").green(),
    };
    let mut text = format!("{}\n", headline.bold());
    let mut add = |name, value: Option<&String>| text.extend(value.map(|value| field(name, one_line(value))));
    add("reason", state.reason.zip(state.detail.as_ref()).map(|(code, detail)| format!("{code}: {detail}")).as_ref());
    add("have", state.installed.as_ref());
    add("latest", state.latest.as_ref());
    state.steps.iter().flatten().for_each(|step| add("step", Some(step)));
    add("last try", state.last_failure.as_ref());
    add("next", state.next.as_ref());
    text
}
