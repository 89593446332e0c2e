//! Steering and cancelling from any process: the request goes into the store, and a doorbell wakes the supervisor.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

use crate::contract::{JobId, Phase, Refusal, RefusalCode, SteerMode, Warning, limits};
use crate::grok::{self, Control};
use crate::process::{Cancel, Doorbell};
use crate::settings::Transport;
use crate::store::{Job, Message, Store};

pub fn steer(store: &Store, job: &Job, text: &str, mode: SteerMode) -> Result<()> {
    ensure!(
        !text.trim().is_empty() && text.len() <= limits::TEXT_BYTES,
        Refusal::task_invalid(format!("a message has 1 to {} bytes", limits::TEXT_BYTES), "Write one of that length.")
    );
    let cause = match job.progress.phase {
        _ if job.status.has_ended() => "it has ended",
        Some(Phase::Testing) => "its worker has finished, and the tests are running",
        _ => "it is ending, has no worker, or runs with `transport = \"print\"`",
    };
    ensure!(
        store.post(&job.id, &Message { mode, text: text.to_owned() })?,
        Refusal::new(
            RefusalCode::SteerRefused,
            format!("job {} takes no message: {cause}", job.id),
            "Once it has ended, send the message as the objective of a task with `resume`.",
        )
    );
    Doorbell::ring(&store.files(&job.id).doorbell());
    Ok(())
}

pub fn cancel(store: &Store, job: &JobId) -> Result<()> {
    let was_heard = Doorbell::ring(&store.files(job).cancel_bell());
    let stored = store.request_cancel(job);
    Doorbell::ring(&store.files(job).doorbell());
    if was_heard { Ok(()) } else { stored }
}

/// The supervisor's side of steering and cancelling.
pub(super) struct Mailbox {
    pub control: Control,
    store: Arc<Store>,
    job: JobId,
    /// Messages that were accepted just as the worker's turn was ending, too late for it to take them.
    late: Mutex<Vec<String>>,
}

impl Mailbox {
    /// Called before the job's row exists, so that no ring is missed.
    pub fn install(store: &Arc<Store>, job: &JobId, transport: Transport, cancel: &Cancel) -> Result<Arc<Self>> {
        let mut doorbell = Doorbell::install(&store.files(job).doorbell())?;
        let (mut cancel_bell, cancelled) = (Doorbell::install(&store.files(job).cancel_bell())?, cancel.clone());
        std::thread::spawn(move || cancel_bell.wait().map(|()| cancelled.cancel()));
        let control = Control::new(transport);
        let mailbox = Arc::new(Self { control, store: store.clone(), job: job.clone(), late: Mutex::default() });
        let (listener, cancel) = (mailbox.clone(), cancel.clone());
        std::thread::spawn(move || {
            while doorbell.wait().is_ok() {
                if let Err(error) = listener.answer_ring(&cancel) {
                    tracing::warn!("cannot read the job's messages: {error:#}");
                }
            }
        });
        Ok(mailbox)
    }

    pub fn open(&self) -> Result<()> {
        self.store.set_takes_messages(&self.job, true)
    }

    /// Refuses further messages, and returns those that were accepted too late for the turn.
    pub fn close(&self) -> Result<Vec<String>> {
        self.store.set_takes_messages(&self.job, false)?;
        Ok(std::mem::take(&mut *self.forward()?))
    }

    /// Keeps messages for [`Self::give_up`] to name.
    pub fn put_back(&self, texts: Vec<String>) {
        self.late().extend(texts);
    }

    /// Closes the mailbox for good, and returns a warning for each accepted message that the worker never got.
    pub fn give_up(&self) -> Vec<Warning> {
        let late = self.close().unwrap_or_default();
        self.control.close().into_iter().chain(late.iter().map(|text| grok::undelivered(text))).collect()
    }

    fn answer_ring(&self, cancel: &Cancel) -> Result<()> {
        if self.store.is_cancel_requested(&self.job)? {
            cancel.cancel();
        }
        self.forward().map(drop)
    }

    fn forward(&self) -> Result<MutexGuard<'_, Vec<String>>> {
        // Locked first, so that `close` cannot miss a message that the listener has taken and not yet placed.
        let mut late = self.late();
        for Message { mode, text } in self.store.take_messages(&self.job)? {
            if self.control.send(&text, mode).is_err() {
                late.push(text);
            }
        }
        Ok(late)
    }

    fn late(&self) -> MutexGuard<'_, Vec<String>> {
        self.late.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
