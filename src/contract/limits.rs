//! Limits on what comes in and goes out. Those on input stand well above real use.

/// One MCP result, as serialised.
pub const RESULT_BYTES: usize = 8192;
/// One MCP result under the `economy` setting.
pub const ECONOMY_RESULT_BYTES: usize = 4096;
/// One MCP message.
pub const FRAME_BYTES: usize = 4 << 20;
/// An objective, `rules`, or a steering message.
pub const TEXT_BYTES: usize = 256 << 10;
/// One path, command or name.
pub const ENTRY_BYTES: usize = 4096;
/// The entries of one list.
pub const LIST_ENTRIES: usize = 1000;
/// The project file or the user settings.
pub const SETTINGS_BYTES: u64 = 1 << 20;
/// Unfinished jobs, across all of a user's bridge processes.
pub const QUEUE_DEPTH: usize = 256;
/// Any deadline or wait: one week.
pub const SECONDS: u64 = 7 * 24 * 3600;
/// A larger new file gets onto a branch only if someone asks for it, since a repository keeps it for good.
pub const NEW_FILE_BYTES: u64 = 10_000_000;
