//! `grok-delegate jobs`

use anyhow::Result;
use console::style;
use serde_json::json;

use super::output::{note, one_line};
use super::{Exit, Output, follow, render};
use crate::bridge::JobRow;

/// List this project's jobs: the unfinished ones, then the newest
#[derive(clap::Args)]
pub struct Args {
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

pub fn run(args: Args, output: Output) -> Result<Exit> {
    let rows = super::bridge()?.jobs(args.limit)?;
    if rows.is_empty() && !output.json {
        note("No jobs yet. Start one with: grok-delegate run \"what to do\"");
    } else {
        output.result(&json!({"jobs": rows}), || table(&rows).iter().map(|line| format!("{line}\n")).collect())?;
    }
    Ok(Exit::Ok)
}

/// A heading and a line for each job.
pub fn table(rows: &[JobRow]) -> Vec<String> {
    let heading = format!("{:8}  {:10}  {:7}  {:>6}  {:>7}  TASK", "JOB", "STATUS", "KIND", "TIME", "COST");
    std::iter::once(style(heading).dim().to_string()).chain(rows.iter().map(line)).collect()
}

pub fn line(row: &JobRow) -> String {
    let (status, time) = (render::status(row.status), render::duration(row.seconds as f64));
    let cost = row.cost_usd.map_or("-".into(), render::dollars);
    let detail = if row.status.has_ended() { row.branch.as_deref().map(one_line) } else { Some(follow::doing(row)) };
    let detail = detail.map(|detail| format!("  {}", style(format!("[{detail}]")).dim())).unwrap_or_default();
    let title = one_line(&row.title);
    let title = console::truncate_str(&title, 40, "…");
    format!("{}  {status:10}  {:7}  {time:>6}  {cost:>7}  {title}{detail}", row.job_id, row.kind)
}
