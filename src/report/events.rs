//! The report that the bridge's own shims write from inside a runner: one JSON object on each line.
//!
//! ```text
//! {"event": "start"}
//! {"event": "test", "place": "/lane/tests/calc::", "name": "adds", "outcome": "passed"}
//! {"event": "end", "stopped_early": false}
//! ```

use serde::Deserialize;

use super::results::{Listing, Reached, TestResult};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum ShimEvent {
    Start,
    Test(TestResult),
    End { stopped_early: bool },
}

pub fn read(text: &str) -> Listing {
    let mut listing = Listing::default();
    for event in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            ShimEvent::Start => listing.reached = Reached::Tests,
            ShimEvent::Test(test) => listing.tests.push(test),
            ShimEvent::End { stopped_early: true } => listing.reached = Reached::EarlyEnd,
            ShimEvent::End { stopped_early: false } => listing.reached = Reached::End,
        }
    }
    listing
}
