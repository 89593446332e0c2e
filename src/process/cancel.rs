//! Stopping whatever a job is blocked on, from another thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A flag that is raised once and wakes all who asked.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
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

    /// Runs a wait that cannot be interrupted, such as for a file lock, and abandons it on cancellation.
    pub fn unless_cancelled<T: Send + 'static>(&self, wait: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let (sender, receiver) = std::sync::mpsc::channel();
        let cancelled = sender.clone();
        self.on_cancel(move || drop(cancelled.send(None)));
        std::thread::spawn(move || drop(sender.send(Some(wait()))));
        receiver.recv().ok().flatten()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
