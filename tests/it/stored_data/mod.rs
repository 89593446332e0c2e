//! What an older or a newer binary has stored opens whole, and what is damaged fails only itself.
#![cfg(unix)]

mod expiry;
mod faults;
mod newer;
mod older;
mod released;

use crate::support::World;

fn store(world: &World) -> rusqlite::Connection {
    rusqlite::Connection::open(world.state().join("jobs.sqlite")).unwrap()
}

/// Replaces a stored document by an SQL expression of its `json`.
fn edit_document(world: &World, job: &str, name: &str, expression: &str) {
    let sql = format!("UPDATE documents SET json = {expression} WHERE job = ? AND name = ?");
    assert_eq!(store(world).execute(&sql, [job, name]).unwrap(), 1);
}
