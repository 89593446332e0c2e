//! The process that runs one job.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::Value;

use super::context::Run;
use super::ending::{Ending, wind_up};
use super::expiry::expire_old_jobs;
use super::handover::{Order, acknowledge, answer};
use super::journal::Journal;
use super::mailbox::Mailbox;
use super::recover::settle_or_fail;
use super::{Spec, pipeline, reading};
use crate::contract::{JobId, Reason, ReasonCode, Receipt, Refusal, RefusalCode};
use crate::lane;
use crate::process::{self, Cancel, FileLock};
use crate::settings::{Home, Settings, Transport};
use crate::store::{Inserted, NewJob, Store};

enum Admission {
    New(Box<Run>, FileLock),
    Existing(JobId),
}

pub fn supervise() -> Result<()> {
    if process::restart_as_orphan()? {
        return Ok(());
    }
    match open() {
        Ok(Admission::New(run, lock)) => {
            // If the receipt cannot be stored, the guard is not dismissed and tries again.
            see_through(&run, lock).unwrap_or_else(|error| tracing::error!("cannot end the job: {error:#}"));
            process::exit_with_own_tools();
        }
        Ok(Admission::Existing(id)) => answer(&Ok(id)),
        Err(error) => answer(&Err(error.into())),
    }
    Ok(())
}

fn see_through(run: &Run, lock: FileLock) -> Result<()> {
    let receipt = run.carry_out();
    acknowledge(&run.spec.id);
    run.store.finish(&receipt)?;
    process::dismiss_guard();
    drop(lock);
    // This can mean deleting gigabytes, so it comes after the waiters have been woken.
    if process::stuck_tool().is_none() {
        lane::evict_idle(&run.home.state);
        if let Err(error) = expire_old_jobs(&run.store, &run.spec.root, run.spec.checkout.as_ref()) {
            tracing::warn!("cannot remove old jobs: {error:#}");
        }
    }
    Ok(())
}

fn open() -> Result<Admission> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let order: Order<Value> = serde_json::from_str(&line)?;
    ensure!(
        order.version == env!("CARGO_PKG_VERSION"),
        Refusal::new(RefusalCode::RestartNeeded, "grok-delegate has been upgraded", "Restart the host.")
    );
    let spec: Spec = serde_json::from_value(order.spec)?;
    let home = Home::locate()?;
    let settings = Settings::load(&home)?;
    let store = Arc::new(Store::open_for_supervisor(&home.state)?);
    let files = store.files(&spec.id);
    process::contain_own_tools()?;

    // This frees their lanes. Another project's dead jobs are not this job's to wait for.
    for job in store.unfinished()?.into_iter().filter(|job| job.root == spec.root) {
        settle_or_fail(&store, job);
    }
    let lock = FileLock::acquire(&files.lock())?;
    let cancel = Cancel::default();
    process::limit_tools(Duration::from_secs(spec.budget.timeout_seconds.value), &cancel);
    let mailbox = Mailbox::install(&store, &spec.id, settings.transport, &cancel)?;
    let journal = Journal::new(&store, &spec.id)?;
    let job = NewJob {
        id: &spec.id,
        root: &spec.root,
        kind: spec.kind,
        title: &spec.title(),
        correlation_id: spec.task.correlation_id.as_deref(),
        thread: &spec.thread,
        owner: spec.owner.as_deref(),
        takes_messages: spec.has_worker() && settings.transport == Transport::Acp,
    };
    if let Inserted::Existing(id) = store.insert(&job, &spec)? {
        return Ok(Admission::Existing(id));
    }
    let run = Run { spec, home, settings, store, files, cancel, journal, mailbox, trail: Mutex::default() };
    Ok(Admission::New(Box::new(run), lock))
}

impl Run {
    fn carry_out(&self) -> Receipt {
        let mut receipt =
            Receipt { job_id: self.spec.id.clone(), warnings: self.spec.warnings.clone(), ..Receipt::default() };
        let git_configs = self.spec.checkout.iter().flat_map(|checkout| checkout.config_files(&self.home.user));
        git_configs.for_each(|file| crate::secrets::learn_git_config(&file));
        let steps = if self.spec.kind.writes() { pipeline::run } else { reading::run };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| steps(self, &mut receipt)));
        let outcome =
            outcome.unwrap_or_else(|_| Err(anyhow!("a fault in grok-delegate; see {}", self.files.log().display())));
        receipt.warnings.extend(self.mailbox.give_up());
        let ending = match (outcome, process::stuck_tool()) {
            (Ok(Ending::Judged), None) => Ending::Judged,
            _ if self.cancel.is_cancelled() => Ending::Cancelled,
            // Even a verdict counts for nothing then, as a step may have made do without git's answer.
            (_, Some(stuck)) => Ending::Failed(Reason::new(ReasonCode::TimedOut, stuck)),
            (Ok(ending), None) => ending,
            (Err(error), None) => {
                let code = if receipt.usage.is_some() { ReasonCode::Interrupted } else { ReasonCode::SetupFailed };
                // Git and other tools often say only that they could not write.
                let mut folders = self.spec.checkout.iter().map(|it| &it.common_dir).chain([&self.home.state]);
                let cause =
                    if folders.any(|folder| crate::fs::is_disk_full(folder)) { "the disk is full: " } else { "" };
                Ending::Failed(Reason::new(code, format!("{cause}{error:#}")))
            }
        };
        wind_up(&self.store, &self.spec, &mut self.trail(), receipt, ending)
    }
}
