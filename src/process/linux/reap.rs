//! Finding and ending a job's processes.
//!
//! Grok gives each shell command a session of its own, so no process group holds a job. A supervisor is a subreaper:
//! whatever its job starts stays beneath it. Once the supervisor is dead, a process is the job's if it carries the
//! job's marker, is in a session that one of the supervisor's children began, or is beneath such a process.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::process::{Child, Command};
use std::sync::OnceLock;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{self as system, Pid, PidfdFlags, Signal, WaitOptions};

use crate::contract::JobId;
use crate::process::JOB_MARKER;
use crate::process::owned::owned_children;

/// A process in uninterruptible sleep cannot be killed; the job must still end.
const PATIENCE: Duration = Duration::from_secs(10);

/// The thread that collects adopted children. Only a supervisor has one.
static COLLECTOR: OnceLock<Thread> = OnceLock::new();

/// Makes this process the parent of its descendants' orphans.
pub fn adopt_orphans() -> std::io::Result<()> {
    system::set_child_subreaper(Some(system::getpid()))?;
    COLLECTOR.get_or_init(|| thread::spawn(collect_orphans).thread().clone());
    Ok(())
}

pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
    let child = command.spawn()?;
    COLLECTOR.get().map(Thread::unpark);
    Ok(child)
}

/// Waits for adopted children as they exit, as init would. Otherwise they would stay as zombies, and a test that waits
/// for its daemon to vanish would hang.
fn collect_orphans() {
    loop {
        match exited_child(0) {
            None => thread::park(),
            Some(id) if collect_if_adopted(id) => {}
            // The child is not an orphan, and the code that started it is about to wait for it.
            Some(_) => thread::sleep(Duration::from_millis(20)),
        }
    }
}

fn collect_if_adopted(id: i32) -> bool {
    let owned = owned_children();
    let Some(pid) = Pid::from_raw(id) else { return false };
    let is_adopted = !owned.contains(&id.unsigned_abs()) && system::getsid(Some(pid)) != system::getsid(None);
    is_adopted && system::waitpid(Some(pid), WaitOptions::NOHANG).is_ok()
}

/// The id of a child that has exited, without collecting it. `None` if there are no children at all.
#[allow(unsafe_code)]
fn exited_child(flags: libc::c_int) -> Option<i32> {
    // SAFETY: a zeroed `siginfo_t` is valid, and `waitid` only writes to it.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        (libc::waitid(libc::P_ALL, 0, &raw mut info, libc::WEXITED | libc::WNOWAIT | flags) == 0).then(|| info.si_pid())
    }
}

/// Kills the job's processes and waits until they are gone. `sessions` are those of a dead supervisor's children.
pub fn reap(job: &JobId, sessions: &[u32]) {
    let is_own_job = COLLECTOR.get().is_some() && crate::process::enclosing_job().as_deref() == Some(job.as_str());
    let started = Instant::now();
    // A process may fork between the search and the kill, so search until nothing is found.
    while started.elapsed() < PATIENCE {
        if is_own_job && exited_child(libc::WNOHANG).is_none() {
            return;
        }
        let strays = find_strays(job, sessions, is_own_job);
        if strays.is_empty() {
            return;
        }
        kill_and_wait(&strays);
    }
    tracing::warn!("processes of job {job} would not die");
}

struct Process {
    parent: i32,
    session: i32,
}

fn find_strays(job: &JobId, sessions: &[u32], is_own_job: bool) -> Vec<i32> {
    let owned = owned_children();
    let table = living_processes();
    let own_id = system::getpid().as_raw_pid();
    let own_session = table.get(&own_id).map(|process| process.session);
    let marker = format!("{JOB_MARKER}={job}");
    let is_known = |id: i32, process: &Process| match is_own_job {
        true => id == own_id,
        false => id != own_id && (sessions.contains(&process.session.unsigned_abs()) || has_marker(id, &marker)),
    };
    let known: HashSet<_> = table.iter().filter(|(id, process)| is_known(**id, process)).map(|(id, _)| *id).collect();
    let is_stray = |id: i32| {
        let line =
            || std::iter::successors(Some(id), |id| table.get(id).map(|process| process.parent)).take(table.len());
        // The bridge's own tools, such as git, share its session.
        let is_spared = table.get(&id).map(|process| process.session) == own_session
            || line().any(|id| owned.contains(&id.unsigned_abs()));
        !is_spared && line().any(|id| known.contains(&id))
    };
    table.keys().copied().filter(|id| is_stray(*id)).collect()
}

fn living_processes() -> HashMap<i32, Process> {
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name comes first, in brackets, and may itself hold brackets and spaces.
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.splitn(5, ' ').collect();
        let [state, parent, _group, session, _] = fields[..] else { return None };
        (state != "Z").then_some((id, Process { parent: parent.parse().ok()?, session: session.parse().ok()? }))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

fn has_marker(id: i32, marker: &str) -> bool {
    let environment = fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|variable| variable == marker.as_bytes())
}

fn kill_and_wait(ids: &[i32]) {
    let pids = || ids.iter().copied().filter_map(Pid::from_raw);
    for pid in pids() {
        let _ = system::kill_process(pid, Signal::KILL);
    }
    for handle in pids().filter_map(|pid| system::pidfd_open(pid, PidfdFlags::empty()).ok()) {
        let second = Timespec { tv_sec: 1, tv_nsec: 0 };
        let _ = rustix::event::poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&second));
    }
}
