//! What an older or a newer binary has stored opens whole, and what is damaged fails only itself.
#![cfg(unix)]

mod older;
mod released;

use crate::support::World;

fn store(world: &World) -> rusqlite::Connection {
    rusqlite::Connection::open(world.state().join("jobs.sqlite")).unwrap()
}
