//! Locks between processes. The system frees one when its holder dies, however it dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// Held until dropped.
#[derive(Debug)]
pub struct FileLock(File);

impl FileLock {
    /// Waits for the lock, creating its file if need be.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        let file = create(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    /// `None` if another holds the lock.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = create(path)?;
        Ok(was_taken(file.try_lock())?.then(|| Self(file)))
    }

    /// Tests with a shared lock, so that two processes that ask at once do not take each other for the holder.
    pub fn is_held(path: &Path) -> io::Result<bool> {
        let Some(file) = open(path)? else { return Ok(false) };
        Ok(was_taken(file.try_lock_shared())?.then(|| Self(file)).is_none())
    }

    /// Waits until the holder has gone, and then shares the lock as an onlooker. `None` if there is no such file.
    pub fn share(path: &Path) -> io::Result<Option<Self>> {
        open(path)?.map(|file| file.lock_shared().map(|()| Self(file))).transpose()
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has forked shares the file until it calls exec.
        let _ = self.0.unlock();
    }
}

fn create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

fn open(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

fn was_taken(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
