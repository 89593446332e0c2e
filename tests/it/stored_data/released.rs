//! Unpacks what the 0.1.0 binary wrote: its state folder, the user's settings, and the project with its repository.
//!
//! In `0.1.0/`, `jobs.sql` is a dump of the store, and `files.json` maps each path to its text. `{world}` stands for the
//! folder in which all of it lay, and `{pool}` for the hash of the project's paths. A binary file is a list of pieces:
//! hex, a `path` as postcard writes one, or the `stamp` (size, inode, mode and time) of a file, which no copy keeps.
//! Grok's own transcripts are not included.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Project, World};

pub const OK: &str = "n59t0n7p";
pub const BLOCKED: &str = "a1bmw2hr";
/// It resumed [`BLOCKED`], and is `ok`.
pub const RESUMED: &str = "jj9571r4";
/// A consult, started by the card of [`SESSION`].
pub const CONSULT: &str = "bpmn6pzv";
pub const SESSION: &str = "s-acq6a8db";
/// It was killed after its worker had written `notes.txt`, and nobody has read it since. It has lane 1.
pub const DEAD: &str = "wv89qfta";
/// It is `ok` on a snapshot that holds `draft.txt`, and has left lane 2 warm.
pub const LAST: &str = "eax74wvm";

pub fn unpack(world: &World) -> Project {
    let (root, now) = (world.root().to_str().unwrap(), UNIX_EPOCH.elapsed().unwrap().as_secs());
    let lanes = world.state().join("lanes").display().to_string();
    let pool = hex::encode(&Sha256::digest(format!("{root}/project\0{root}/project/.git\0{lanes}\0{lanes}"))[..5]);
    // The times are brought up to date, or the lanes and the jobs would one day be old enough to go by themselves.
    let last_used = regex::Regex::new(r#""secs_since_epoch":\d+"#).unwrap();
    let fill = |text: &str| {
        let text = last_used.replace(text, format!(r#""secs_since_epoch":{}"#, now - 60));
        text.replace("{world}", root).replace("{pool}", &pool)
    };
    let piece = |piece: &Value| match piece.as_str().unwrap().split_once(' ') {
        Some(("path", path)) => postcard::to_stdvec(&fill(path)).unwrap(),
        Some(("stamp", file)) => {
            let it = world.root().join(fill(file)).metadata().unwrap();
            postcard::to_stdvec(&(it.len(), it.ino(), it.mode(), it.ctime() as u64, it.ctime_nsec() as u32)).unwrap()
        }
        _ => hex::decode(piece.as_str().unwrap()).unwrap(),
    };

    let files: BTreeMap<String, Value> = serde_json::from_str(include_str!("0.1.0/files.json")).unwrap();
    let (binaries, texts): (Vec<_>, Vec<_>) = files.into_iter().partition(|(_, content)| content.is_array());
    for (path, content) in texts.into_iter().chain(binaries) {
        let bytes = match content {
            Value::Array(pieces) => pieces.iter().flat_map(piece).collect(),
            text => fill(text.as_str().unwrap()).into_bytes(),
        };
        world.write(fill(&path), bytes);
    }
    let store = super::store(world);
    store.execute_batch(&fill(include_str!("0.1.0/jobs.sql"))).unwrap();
    store.execute("UPDATE jobs SET used = ? WHERE used IS NOT NULL", [now as i64 * 1000]).unwrap();
    world.folder("project")
}
