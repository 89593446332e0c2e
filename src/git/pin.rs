//! Refs under `refs/grok-delegate/`, which keep `git gc` from collecting what a job or a lane still needs.

use anyhow::Result;
use git2::Oid;

use super::repo::Repo;
use crate::contract::JobId;

pub const PINS: &str = "refs/grok-delegate/";

#[derive(Clone, Copy)]
pub enum Pin<'a> {
    /// Holds a job's base, and later its commit, whatever becomes of its branch.
    Job(&'a JobId),
    /// Holds the commit that the lane of this name shows.
    Lane(&'a str),
}

impl Pin<'_> {
    fn name(self) -> String {
        match self {
            Self::Job(job) => format!("{PINS}jobs/{job}"),
            Self::Lane(name) => format!("{PINS}lanes/{name}"),
        }
    }
}

impl Repo {
    pub fn pinned(&self, pin: Pin) -> Option<Oid> {
        self.raw().refname_to_id(&pin.name()).ok()
    }

    pub fn pin(&self, pin: Pin, commit: Oid) -> Result<()> {
        if self.pinned(pin) != Some(commit) && self.raw().reference(&pin.name(), commit, true, "").is_err() {
            // Unlike libgit2, git waits for a lock that another process holds.
            let wait = ["-c", "core.filesRefLockTimeout=5000", "-c", "reftable.lockTimeout=5000"];
            self.git().command(wait).arg("update-ref").arg(pin.name()).arg(commit.to_string()).run()?;
        }
        Ok(())
    }

    pub fn unpin<'a>(&self, pins: impl IntoIterator<Item = Pin<'a>>) -> Result<()> {
        let held = pins.into_iter().filter(|pin| self.pinned(*pin).is_some());
        let commands: String = held.map(|pin| format!("delete {}\n", pin.name())).collect();
        if !commands.is_empty() {
            self.git().command(["update-ref", "--stdin"]).input(commands.into()).run()?;
        }
        Ok(())
    }

    /// The jobs that have a pin here.
    pub fn pinned_jobs(&self) -> Result<Vec<JobId>> {
        let names = self.names_of(&format!("{PINS}jobs/*"))?;
        Ok(names.iter().filter_map(|name| name.rsplit('/').next()?.parse().ok()).collect())
    }
}
