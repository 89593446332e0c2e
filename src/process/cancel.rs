//! Stopping whatever a job is blocked on, from another thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use anyhow::{Context, Result};

/// A flag that is raised once and wakes all who asked.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

#[derive(Default)]
struct CancelState {
    cancelled: bool,
    wakers: Vec<Box<dyn FnOnce() + Send>>,
}

impl Cancel {
    pub fn cancel(&self) {
        let wakers = {
            let mut state = self.state();
            state.cancelled = true;
            std::mem::take(&mut state.wakers)
        };
        wakers.into_iter().for_each(|wake| wake());
    }

    pub fn is_cancelled(&self) -> bool {
        self.state().cancelled
    }

    /// Calls `wake` on cancellation, or now if that has happened.
    pub fn on_cancel(&self, wake: impl FnOnce() + Send + 'static) {
        let mut state = self.state();
        if state.cancelled {
            drop(state);
            wake();
        } else {
            state.wakers.push(Box::new(wake));
        }
    }

    /// A flag that is raised with this one, and can be raised without it.
    pub fn child(&self) -> Self {
        let child = Self::default();
        let raised = child.clone();
        self.on_cancel(move || raised.cancel());
        child
    }

    /// Starts work that cannot be interrupted, such as git or a wait for a lock, on a thread of its own.
    pub fn meanwhile<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Meanwhile<T> {
        let (sender, receiver) = mpsc::channel();
        let cancelled = sender.clone();
        self.on_cancel(move || drop(cancelled.send(None)));
        thread::spawn(move || drop(sender.send(Some(catch_unwind(AssertUnwindSafe(work))))));
        Meanwhile(receiver)
    }

    fn state(&self) -> MutexGuard<'_, CancelState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Work that is under way. Dropping this abandons it.
pub struct Meanwhile<T>(mpsc::Receiver<Option<thread::Result<T>>>);

impl<T> Meanwhile<T> {
    /// Fails as soon as the job is cancelled.
    pub fn wait(self) -> Result<T> {
        let outcome = self.0.recv().ok().flatten().context("the job was cancelled")?;
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}
