//! `grok-delegate clean`

use std::time::Duration;

use anyhow::Result;
use console::style;
use indicatif::DecimalBytes;

use super::output::one_line;
use super::{ExitStatus, Output, render};
use crate::bridge::{Bridge, CleanOptions, CleanPlan};

const DEFAULT_DAYS: u16 = 7;

/// Show a plan to remove this project's old jobs, landed branches and idle lanes; carry it out with --confirm
#[derive(clap::Args)]
pub struct CleanArgs {
    /// Remove only these jobs, with their branches, even if they are recent, unread or unapplied
    #[arg(value_name = "JOB")]
    jobs: Vec<String>,
    /// Take jobs and lanes that have been unused for this long
    #[arg(long, value_name = "DAYS", default_value_t = DEFAULT_DAYS, conflicts_with = "jobs")]
    older_than: u16,
    /// Delete Grok's transcripts of the jobs too, which may delete their remote history
    #[arg(long)]
    sessions: bool,
    /// Carry out the plan that gave this token
    #[arg(long, value_name = "TOKEN")]
    confirm: Option<String>,
}

pub fn run(args: CleanArgs, output: Output) -> Result<ExitStatus> {
    let options = CleanOptions {
        age: Duration::from_hours(24 * u64::from(args.older_than)),
        jobs: args.jobs.iter().map(|id| id.parse()).collect::<Result<_, _>>()?,
        sessions: args.sessions,
    };
    let bridge = Bridge::here()?;
    let plan = match &args.confirm {
        Some(token) => bridge.clean(&options, token)?,
        None => bridge.plan_clean(&options)?,
    };
    output.result(&plan, || items(&plan) + &summary(&plan, &args))?;
    Ok(ExitStatus::Ok)
}

fn items(plan: &CleanPlan) -> String {
    let jobs = plan.jobs.iter().map(|job| {
        ("job", format!("{}  {}  {}  {:.40}", job.job_id, DecimalBytes(job.bytes), job.status, one_line(&job.title)))
    });
    let branches = plan.branches.iter().map(|it| ("branch", format!("{}  {:.12}  {}", it.name, it.commit, it.state)));
    let lanes = plan
        .lanes
        .iter()
        .map(|lane| ("lane", format!("{}  {}", one_line(&lane.path.to_string_lossy()), DecimalBytes(lane.bytes))));
    let sessions = plan.sessions.iter().map(|session| ("session", one_line(&session.id)));
    let staying =
        plan.staying.iter().map(|(why, jobs)| ("stays", format!("{}: {why}", render::count(*jobs as u64, "job"))));
    let rows = jobs.chain(branches).chain(lanes).chain(sessions).chain(staying);
    let warnings = plan.warnings.iter().map(|text| render::field(style("warning").yellow(), one_line(text)));
    rows.map(|(label, text)| render::field(label, text)).chain(warnings).collect()
}

fn summary(plan: &CleanPlan, args: &CleanArgs) -> String {
    let size = DecimalBytes(plan.bytes);
    let Some(token) = &plan.token else {
        return if args.confirm.is_some() {
            format!("Removed, freeing {size}.\n")
        } else {
            "Nothing to remove.\n".into()
        };
    };
    let mut words: Vec<_> = args.jobs.iter().map(|id| one_line(id)).collect();
    words.extend((args.older_than != DEFAULT_DAYS).then(|| format!("--older-than {}", args.older_than)));
    words.extend(args.sessions.then(|| "--sessions".into()));
    words.push(format!("--confirm {token}"));
    format!("To remove these and free {size}, run: grok-delegate clean {}\n", words.join(" "))
}
