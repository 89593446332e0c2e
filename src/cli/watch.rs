//! `grok-delegate watch`

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use console::Term;

use super::output::reader_has_gone;
use super::{ExitStatus, Output, follow, jobs};
use crate::bridge::{Bridge, JobRow};
use crate::contract::JobId;

const REFRESH: Duration = Duration::from_millis(200);
/// How many ended jobs a terminal shows under the unfinished ones.
const ENDED_ROWS: usize = 5;

/// Watch this project's running jobs: phase, last action, time and cost
///
/// A terminal gets a live table, and anything else a line for each change. Ctrl-C leaves the jobs running.
#[derive(clap::Args)]
pub struct WatchArgs {
    /// Return once no job is queued or running
    #[arg(long)]
    until_idle: bool,
}

pub fn run(args: WatchArgs, output: Output) -> Result<ExitStatus> {
    let bridge = Bridge::here()?;
    let is_live = Term::stdout().is_term() && !output.json;
    let (mut lines_drawn, mut last_seen) = (0, BTreeMap::new());
    loop {
        let unfinished = bridge.unfinished()?;
        if is_live {
            lines_drawn = redraw(&bridge.jobs(unfinished.len() + ENDED_ROWS)?, lines_drawn)?;
        } else {
            report_changes(&bridge, &unfinished, &mut last_seen, output)?;
        }
        if reader_has_gone() || (args.until_idle && unfinished.is_empty()) {
            return Ok(ExitStatus::Ok);
        }
        std::thread::sleep(REFRESH);
    }
}

/// Draws over the last table, and gives this one's height.
fn redraw(rows: &[JobRow], lines_drawn: usize) -> Result<usize> {
    let screen = Term::buffered_stdout();
    let (height, width) = screen.size();
    screen.clear_last_lines(lines_drawn)?;
    // A line that wrapped or scrolled away could not be drawn over.
    let mut lines = jobs::table(rows);
    lines.truncate(usize::from(height).saturating_sub(1));
    for line in &lines {
        screen.write_line(&console::truncate_str(line, usize::from(width), "…"))?;
    }
    screen.flush()?;
    Ok(lines.len())
}

fn report_changes(
    bridge: &Bridge,
    unfinished: &[JobRow],
    last_seen: &mut BTreeMap<JobId, String>,
    output: Output,
) -> Result<()> {
    let now: BTreeMap<_, _> = unfinished.iter().map(|row| (row.job_id.clone(), follow::doing(row))).collect();
    let ended: Vec<_> = last_seen.keys().filter(|id| !now.contains_key(id)).cloned().collect();
    let changed = unfinished.iter().filter(|row| last_seen.get(&row.job_id) != now.get(&row.job_id));
    for row in bridge.rows(&ended)?.iter().chain(changed) {
        let doing = now.get(&row.job_id).map(|doing| format!("  [{doing}]")).unwrap_or_default();
        output.result(row, || format!("{}{doing}\n", jobs::line(row)))?;
    }
    *last_seen = now;
    Ok(())
}
