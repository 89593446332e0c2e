//! Which children are still in use.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The ids of the children that a `Child` still holds. Reaping spares them and all beneath them.
static OWNED: Mutex<Vec<u32>> = Mutex::new(Vec::new());

pub(super) fn owned_children() -> MutexGuard<'static, Vec<u32>> {
    OWNED.lock().unwrap_or_else(PoisonError::into_inner)
}
