//! What the calls to the Windows API share.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, INFINITE, WaitForSingleObject,
};

/// A hidden console of its own. With none at all, each console program that it started would open a window.
pub(super) const OWN_CONSOLE: u32 = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;

pub(super) fn wait_for(object: &OwnedHandle) -> io::Result<()> {
    // SAFETY: the handle is open for as long as it is borrowed.
    succeeded((unsafe { WaitForSingleObject(object.as_raw_handle(), INFINITE) } == 0).into())
}

/// Takes ownership of what a creating or opening call returned.
///
/// # Safety
///
/// `handle` is null, or open and owned by nothing else.
pub(super) unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: by the caller's promise.
    unsafe { HandleOrNull::from_raw_handle(handle) }.try_into().map_err(|_| io::Error::last_os_error())
}

pub(super) fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
