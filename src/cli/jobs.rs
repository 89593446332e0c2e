//! `grok-delegate jobs`

use anyhow::Result;
use console::style;
use serde_json::json;

use super::output::{note, one_line};
use super::{ExitStatus, Output, follow, render};
use crate::bridge::{Bridge, JobRow};

/// List this project's jobs: the unfinished ones, then the newest
#[derive(clap::Args)]
pub struct JobsArgs {
    /// List at most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

pub fn run(args: JobsArgs, output: Output) -> Result<ExitStatus> {
    let rows = Bridge::here()?.jobs(args.limit)?;
    if rows.is_empty() && !output.json {
        note("No jobs yet. Start one with: grok-delegate run \"what to do\"");
    } else {
        output.result(&json!({"jobs": rows}), || table(&rows).iter().map(|line| format!("{line}\n")).collect())?;
    }
    Ok(ExitStatus::Ok)
}

/// A heading and a line for each job. What an unfinished one is doing gets a second line, to fit a narrow screen.
pub fn table(rows: &[JobRow]) -> Vec<String> {
    let heading = format!("{:8}  {:10}  {:7}  {:>6}  {:>7}  TASK", "JOB", "STATUS", "KIND", "TIME", "COST");
    let mut lines = vec![style(heading).dim().to_string()];
    for row in rows {
        lines.push(line(row));
        lines.extend((!row.status.has_ended()).then(|| format!("{:8}  └ {}", "", follow::doing(row))));
    }
    lines
}

pub fn line(row: &JobRow) -> String {
    let (status, time) = (render::status(row.status), render::duration(row.seconds as f64));
    let cost = row.cost_usd.map_or("-".into(), render::dollars);
    format!("{}  {status:10}  {:7}  {time:>6}  {cost:>7}  {}", row.job_id, row.kind, one_line(&row.title))
}
