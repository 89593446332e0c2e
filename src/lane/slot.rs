//! A lane's place in the state folder, and the record of who has it.
//!
//! ```text
//! lanes/<project>-<hash>/1.lock        held by the job that has the lane; never deleted
//!                        1.lane/       record.json, the saved working copy, git/, and what provisioning keeps
//!                        1/<project>/  the worktree, unless `lanes_parent` puts it elsewhere
//! ```

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::{As, Same};
use sha2::{Digest, Sha256};

use crate::contract::{JobId, RepoPath, json};
use crate::fs;
use crate::git::{Checkout, Hex, Oid, Pin};
use crate::process::FileLock;

/// Raise it with any change that an older binary would misread.
const RECORD_FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot(pub PathBuf);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaneRecord {
    pub checkout: Checkout,
    /// The top of the worktree.
    pub path: PathBuf,
    /// It tells this lane from the repository's others.
    pub name: String,
    /// The job that has the lane, or had it last.
    pub job: JobId,
    pub is_released: bool,
    pub used_at: SystemTime,
    /// When the bridge last left the files as its own, if that is not `used_at`.
    #[serde(default)]
    pub settled_at: Option<SystemTime>,
    pub stage: LaneStage,
    /// The job whose commit the lane holds, and that commit.
    #[serde(with = "As::<Option<(Same, Hex)>>")]
    pub shows: Option<(JobId, Oid)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LaneStage {
    /// The bridge or a test run is writing. After a crash nothing in the lane is of value, or to be trusted.
    Busy,
    /// The saved working copy is valid, and what differs from it is the worker's.
    Worker,
    /// The saved working copy is valid, and what differs from it is a person's.
    Idle,
}

impl LaneRecord {
    pub fn shown_job(&self) -> &JobId {
        self.shows.as_ref().map_or(&self.job, |(job, _)| job)
    }

    /// The lane's pin stands in for a record that was lost.
    pub fn shown_commit(&self) -> Option<Oid> {
        let pinned = || self.checkout.repo().ok()?.pinned(Pin::Lane(&self.name));
        self.shows.as_ref().map(|(_, commit)| *commit).or_else(pinned)
    }
}

impl Slot {
    pub fn numbered(pool: &Path, number: usize) -> Self {
        Self(pool.join(format!("{number}.lane")))
    }

    /// The slots of a pool that have a record.
    pub fn list(pool: &Path) -> Vec<(Self, LaneRecord)> {
        let slots = std::fs::read_dir(pool).into_iter().flatten().flatten().map(|entry| Self(entry.path()));
        let slots = slots.filter(|slot| slot.0.extension().is_some_and(|extension| extension == "lane"));
        slots.filter_map(|slot| slot.read().map(|record| (slot, record))).collect()
    }

    /// Those of all projects.
    pub fn list_all(state: &Path) -> Vec<(Self, LaneRecord)> {
        let pools = std::fs::read_dir(state.join("lanes")).into_iter().flatten().flatten();
        pools.flat_map(|pool| Self::list(&pool.path())).collect()
    }

    pub fn lock_file(&self) -> PathBuf {
        self.0.with_extension("lock")
    }

    pub fn try_lock(&self) -> Result<Option<FileLock>> {
        Ok(FileLock::try_acquire(&self.lock_file())?)
    }

    pub fn read(&self) -> Option<LaneRecord> {
        serde_json::from_value(self.read_json().filter(|record| json::is_readable(record, RECORD_FORMAT))?).ok()
    }

    /// Whether a later version has used the lane, so that this one must leave it alone.
    pub fn is_from_later_version(&self) -> bool {
        self.read_json().is_some_and(|record| !json::is_readable(&record, RECORD_FORMAT))
    }

    fn read_json(&self) -> Option<Value> {
        serde_json::from_slice(&std::fs::read(self.0.join("record.json")).ok()?).ok()
    }

    pub fn write(&self, record: &LaneRecord) -> Result<()> {
        fs::replace(&self.0.join("record.json"), json::with_format(record, RECORD_FORMAT)?)
    }

    /// Holds the lane's own repositories, and the bridge's index beside each.
    pub fn git_folder(&self) -> PathBuf {
        self.0.join("git")
    }

    /// The bridge's index for the lane's top, or for the submodule at `at`.
    pub fn index_file(&self, at: &RepoPath) -> PathBuf {
        self.git_dir(at).with_extension("index")
    }

    /// The own repository of the lane's top, or of the submodule at `at`.
    pub fn git_dir(&self, at: &RepoPath) -> PathBuf {
        let name = if at.is_top() { "top".to_owned() } else { short_hash(&[at.as_bytes()]) };
        self.git_folder().join(name + ".git")
    }

    /// The name is the one that 0.1.0 used, so that neither version trusts a file that the other has made stale.
    pub fn working_copy_file(&self) -> PathBuf {
        self.0.join("inventory")
    }

    pub fn guard_file(&self) -> PathBuf {
        self.0.join("gitconfig")
    }

    /// The job may write here.
    pub fn private(&self) -> PathBuf {
        self.0.join("private")
    }

    /// The job may not write here.
    pub fn provision_records(&self) -> PathBuf {
        self.0.join("provided")
    }

    /// Where files that a person left in a lane go, if a branch cannot hold them.
    pub fn saved_folder(&self, job: &JobId) -> PathBuf {
        self.0.ancestors().nth(3).unwrap_or(&self.0).join("saved").join(job.as_str())
    }
}

pub fn short_hash(parts: &[&[u8]]) -> String {
    hex::encode(&Sha256::digest(parts.join(&0))[..5])
}
