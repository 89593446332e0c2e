//! Finding and ending a job's processes.
//!
//! macOS has no subreaper, so a job's processes are known by their environment marker. The system hides the
//! environment of some of its own programs, so those in a session that the job began, or beneath a known one, count too.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::process::{Child, Command};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{self as system, Pid, Signal};

use crate::contract::JobId;
use crate::process::JOB_MARKER;
use crate::process::environment::job_of;
use crate::process::owned::owned_children;

/// A process in uninterruptible sleep cannot be killed; the job must still end.
const PATIENCE: Duration = Duration::from_secs(10);

/// The sessions that children began, each with its job. A session's id is its first process's.
static SESSIONS: Mutex<Vec<(u32, OsString)>> = Mutex::new(Vec::new());

/// Orphans always go to `launchd` here.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let child = command.spawn()?;
    SESSIONS.lock().unwrap_or_else(PoisonError::into_inner).extend(job_of(command).map(|job| (child.id(), job)));
    Ok(child)
}

/// Kills the job's processes and waits until they are gone. `sessions` are those of a dead supervisor's children.
pub fn reap(job: &JobId, sessions: &[u32]) {
    let sessions = [&take_ended_sessions(job)[..], sessions].concat();
    let started = Instant::now();
    // A process may fork between the search and the kill, so search until nothing is found.
    while started.elapsed() < PATIENCE {
        let strays = find_strays(job, &sessions);
        if strays.is_empty() {
            return;
        }
        for pid in strays.into_iter().filter_map(|id| Pid::from_raw(id.cast_signed())) {
            let _ = system::kill_process(pid, Signal::KILL);
        }
        std::thread::yield_now();
    }
    tracing::warn!("processes of job {job} would not die");
}

/// Takes the sessions of the job's ended children off the list. Once a session is empty, an unrelated process may get
/// its id.
fn take_ended_sessions(job: &JobId) -> Vec<u32> {
    let owned = owned_children();
    let mut sessions = SESSIONS.lock().unwrap_or_else(PoisonError::into_inner);
    sessions.extract_if(.., |(id, of)| of == job.as_str() && !owned.contains(id)).map(|(id, _)| id).collect()
}

struct Process {
    parent: u32,
    session: u32,
    is_marked: bool,
}

fn find_strays(job: &JobId, sessions: &[u32]) -> Vec<u32> {
    let owned = owned_children();
    let marker = format!("{JOB_MARKER}={job}");
    let table: HashMap<u32, Process> =
        process_ids().into_iter().filter_map(|id| Some((id.cast_unsigned(), living_process(id, &marker)?))).collect();
    let own_id = std::process::id();
    let own_session = table.get(&own_id).map(|process| process.session);
    let is_stray = |id: u32, process: &Process| {
        let line = || std::iter::successors(Some(id), |id| table.get(id).map(|it| it.parent)).take(table.len());
        let is_of_job = |it: &Process| it.is_marked || sessions.contains(&it.session);
        // The bridge's own tools, such as git, share its session.
        let is_spared = Some(process.session) == own_session || line().any(|id| owned.contains(&id));
        !is_spared && line().take_while(|id| *id != own_id).filter_map(|id| table.get(&id)).any(is_of_job)
    };
    table.iter().filter(|(id, process)| is_stray(**id, process)).map(|(id, _)| *id).collect()
}

#[allow(unsafe_code)]
fn process_ids() -> Vec<i32> {
    // Process ids on macOS stay below 100,000.
    let mut ids = vec![0_i32; 100_000];
    // SAFETY: the size given is the buffer's, in bytes.
    let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size_of_val(&ids[..]) as i32) };
    ids.truncate(count.try_into().unwrap_or(0));
    ids
}

#[allow(unsafe_code)]
fn living_process(id: i32, marker: &str) -> Option<Process> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: a zeroed `proc_bsdinfo` is valid, and the size given is its own.
    let info = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        (libc::proc_pidinfo(id, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size) == size).then_some(info)?
    };
    let session = system::getsid(Some(Pid::from_raw(id)?)).ok()?.as_raw_pid().cast_unsigned();
    let is_marked = environment(id).is_some_and(|variables| variables.iter().any(|it| it == marker.as_bytes()));
    (info.pbi_status != libc::SZOMB).then_some(Process { parent: info.pbi_ppid, session, is_marked })
}

/// The system gives the number of arguments, then the program's path, padding, the arguments and the variables.
#[allow(unsafe_code)]
fn environment(id: i32) -> Option<Vec<Vec<u8>>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, id];
    // As large as `ARG_MAX`.
    let mut buffer = vec![0_u8; 1 << 20];
    let mut size = buffer.len();
    // SAFETY: `name` has the three entries stated, and `size` is the buffer's.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer.as_mut_ptr().cast(), &raw mut size, null_mut(), 0) } != 0 {
        return None;
    }
    let (count, strings) = buffer.get(..size)?.split_first_chunk()?;
    let arguments = strings.split(|byte| *byte == 0).skip(1).skip_while(|padding| padding.is_empty());
    Some(arguments.skip(u32::from_ne_bytes(*count) as usize).map(<[u8]>::to_vec).collect())
}
