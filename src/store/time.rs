//! Times, which the store keeps as milliseconds since 1970.

use std::time::SystemTime;

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

pub fn seconds_between(earlier: i64, later: i64) -> u64 {
    (later.saturating_sub(earlier) / 1000).try_into().unwrap_or_default()
}
