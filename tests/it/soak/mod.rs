//! Load and faults. Whatever happens, every job ends with a true status, its edits are on a branch, and nothing is left.

#[cfg(target_os = "linux")]
mod full_disk;
mod kills;
mod load;

use serde_json::Value;

use crate::support::*;

/// Sends SIGKILL to one job's supervisor or worker, if that is running.
fn kill(world: &World, job: &str, command_part: &str) -> bool {
    let marker = format!("GROK_DELEGATE_JOB={job}");
    let victims = world.processes_with(&marker).into_iter().filter(|(_, command)| command.contains(command_part));
    victims.map(|(pid, _)| world.signal(pid, "KILL")).count() > 0
}

const SUPERVISOR: &str = " supervise";
const WORKER: &str = " agent ";

fn id(receipt: &Value) -> &str {
    receipt["job_id"].as_str().unwrap_or_else(|| panic!("no job: {receipt:#}"))
}

/// Call it when every server has gone.
#[track_caller]
fn assert_nothing_is_left(world: &World, project: &Project) {
    world.assert_no_process_is_left();
    let unfinished: Vec<_> = jobs(world, "SELECT id FROM jobs WHERE ended IS NULL");
    assert_eq!(unfinished, [""; 0]);
    assert_eq!(jobs(world, "PRAGMA integrity_check"), ["ok"]);
    project.git(&["fsck", "--strict", "--no-dangling"]);
    assert_eq!(project.shell("find .git -name '*.lock'"), "");
    assert_eq!(project.shell("find \"$TMPDIR\" -mindepth 1 -maxdepth 1 -name 'grok-*'"), "");
}

fn jobs(world: &World, sql: &str) -> Vec<String> {
    let store = rusqlite::Connection::open(world.state().join("jobs.sqlite")).unwrap();
    store.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}
