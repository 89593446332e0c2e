//! Ending a job's processes.
//!
//! Each child starts in a job object of its own, which holds all that it starts in turn. The system ends them when the
//! object's last handle closes, so a supervisor that dies leaves nothing behind.

use std::ffi::OsString;
use std::io;
use std::os::windows::io::{AsRawHandle, IntoRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION as Accounting, JOBOBJECT_EXTENDED_LIMIT_INFORMATION as Limits,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, GetCurrentProcess};

use super::handles::{OWN_CONSOLE, owned, succeeded};
use crate::contract::JobId;
use crate::process::environment::job_of;
use crate::process::owned::owned_children;

/// A process stuck in a driver cannot be killed; the job must still end.
const PATIENCE: Duration = Duration::from_secs(10);

static FAMILIES: Mutex<Vec<Family>> = Mutex::new(Vec::new());

/// A child and its descendants.
struct Family {
    child: u32,
    job: Option<OsString>,
    object: OwnedHandle,
}

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library does not give out the thread handle that `ResumeThread` needs.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// A job object holds orphans too.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Makes all that this process starts, its own git included, end when it does.
pub fn contain_own_tools() -> io::Result<()> {
    // Never closed, since closing it would end this process too.
    let object = new_job_object()?.into_raw_handle();
    // SAFETY: both handles are open.
    succeeded(unsafe { AssignProcessToJobObject(object, GetCurrentProcess()) })
}

/// The child starts suspended, so that it starts nothing before it is in its job object.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let object = new_job_object()?;
    let mut child = command.creation_flags(OWN_CONSOLE | CREATE_SUSPENDED).spawn()?;
    let process = child.as_raw_handle();
    // SAFETY: both handles are open.
    let started = unsafe {
        succeeded(AssignProcessToJobObject(object.as_raw_handle(), process))
            .and_then(|()| succeeded((NtResumeProcess(process) >= 0).into()))
    };
    if let Err(error) = started {
        let _ = child.kill();
        return Err(error);
    }
    // A family that belongs to no job is never reaped, so it is let go here once it has ended.
    families().retain(Family::is_alive);
    families().push(Family { child: child.id(), job: job_of(command), object });
    Ok(child)
}

/// Windows has no polite signal for a process without our console.
pub fn terminate(child: &mut Child) {
    families().iter().rfind(|family| family.child == child.id()).inspect(|family| family.kill());
}

/// Kills the job's processes and waits until they are gone, as their open files cannot be replaced before.
pub fn reap(job: &JobId, _sessions: &[u32]) {
    let strays: Vec<Family> = {
        let owned = owned_children();
        let is_of_job = |family: &Family| family.job.as_ref().is_some_and(|of| of == job.as_str());
        families().extract_if(.., |family| is_of_job(family) && !owned.contains(&family.child)).collect()
    };
    strays.iter().for_each(Family::kill);
    let started = Instant::now();
    // A job object cannot be waited on for this, and its notifications are not promised to arrive.
    while strays.iter().any(Family::is_alive) && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Asking to leave a job object that forbids it makes the start fail.
pub(super) fn may_leave_own_job() -> bool {
    let limits: Limits = query(null_mut(), JobObjectExtendedLimitInformation);
    limits.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0
}

impl Family {
    fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.object.as_raw_handle(), 1) };
    }

    fn is_alive(&self) -> bool {
        query::<Accounting>(self.object.as_raw_handle(), JobObjectBasicAccountingInformation).ActiveProcesses > 0
    }
}

fn families() -> MutexGuard<'static, Vec<Family>> {
    FAMILIES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_job_object() -> io::Result<OwnedHandle> {
    let mut limits = Limits::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of::<Limits>() as u32);
    // SAFETY: the first call returns a new handle or null; the second reads `limits`, whose size it is given.
    unsafe {
        let object = owned(CreateJobObjectW(null(), null()))?;
        succeeded(SetInformationJobObject(object.as_raw_handle(), class, (&raw const limits).cast(), size))?;
        Ok(object)
    }
}

/// All zeros if there is no answer. A null `object` means the one that this process is in.
fn query<T: Default>(object: HANDLE, class: JOBOBJECTINFOCLASS) -> T {
    let mut answer = T::default();
    // SAFETY: `T` is a plain C structure, and the size given is its own.
    unsafe { QueryInformationJobObject(object, class, (&raw mut answer).cast(), size_of::<T>() as u32, null_mut()) };
    answer
}
