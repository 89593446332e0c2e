//! Waking a job's supervisor from another process.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;

use sha2::{Digest, Sha256};
use windows_sys::Win32::System::Threading::{CreateEventW, EVENT_MODIFY_STATE, OpenEventW, SetEvent};

use super::handles::{owned, wait_for};

/// A named event, which stays set until a wait takes it. Nothing is created at the path; it only gives the name.
pub struct Doorbell(OwnedHandle);

impl Doorbell {
    pub fn install(path: &Path) -> io::Result<Self> {
        let name = event_name(path);
        // SAFETY: `name` ends in a null and outlives the call, which returns a new handle or null.
        unsafe { owned(CreateEventW(std::ptr::null(), 0, 0, name.as_ptr())) }.map(Self)
    }

    pub fn wait(&mut self) -> io::Result<()> {
        wait_for(&self.0)
    }

    /// Returns whether anybody is listening.
    pub fn ring(path: &Path) -> bool {
        let name = event_name(path);
        // SAFETY: as in `install`; and the handle stays open until the event is set.
        let rung = unsafe {
            owned(OpenEventW(EVENT_MODIFY_STATE, 0, name.as_ptr())).map(|event| SetEvent(event.as_raw_handle()))
        };
        rung.is_ok_and(|result| result != 0)
    }
}

/// Global, so that a terminal over SSH reaches a job started on the desktop.
fn event_name(path: &Path) -> Vec<u16> {
    let digest = Sha256::digest(path.to_string_lossy().replace('/', "\\").to_lowercase());
    format!("Global\\grok-delegate-{}\0", hex::encode(digest)).encode_utf16().collect()
}
