//! Timing, and the rows of a Markdown table.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Mcp, Project};

pub fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn median_of(runs: usize, mut work: impl FnMut()) -> Duration {
    median((0..runs).map(|_| time(&mut work)).collect())
}

pub fn shown(time: Duration) -> String {
    match time.as_secs_f64() * 1000.0 {
        milliseconds @ ..10.0 => format!("{milliseconds:.1} ms"),
        milliseconds @ ..1000.0 => format!("{milliseconds:.0} ms"),
        milliseconds => format!("{:.2} s", milliseconds / 1000.0),
    }
}

pub fn heading(titles: &[&str]) {
    row(titles[0], titles[1..].iter().map(ToString::to_string));
    println!("|{}", "---|".repeat(titles.len()));
}

pub fn row(title: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {title} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

/// A figure from `/proc/PID/status`, in MiB.
pub fn memory(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes: f64 = status.split(field).nth(1)?.split_whitespace().nth(1)?.parse().ok()?;
    Some(kibibytes / 1024.0)
}

pub fn task() -> Value {
    json!({"objective": "Fix the sign in add"})
}

/// A time counts only if the job ended `ok`.
#[track_caller]
pub fn ok(receipt: Value) -> Value {
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    receipt
}

pub fn job_by_mcp(mcp: &Mcp) -> Duration {
    time(|| drop(ok(mcp.execute(task()).json)))
}

pub fn job_by_cli(project: &Project) -> Duration {
    time(|| drop(ok(project.run(task()))))
}

/// Lets the disk catch up with a fixture, so that its writing is not charged to what is timed next.
pub fn settle(project: &Project) {
    project.shell("sync");
}

/// `count` small files, a hundred to a folder.
pub fn write_files(project: &Project, count: usize, path: impl Fn(usize, usize) -> String) {
    for number in 0..count {
        project.write(&path(number / 100, number), format!("// File {number}\nmodule.exports = {number};\n"));
    }
}
