//! A project's lanes: handing one out, and getting rid of those that stand idle.

use std::cmp::Reverse;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};

use super::leased::Lane;
use super::slot::{LaneRecord, LaneStage, Slot, short_hash};
use super::{linked, own_repo};
use crate::contract::{JobId, Refusal, RefusalCode, RepoPath, Warning};
use crate::ecosystem;
use crate::fs;
use crate::git::Checkout;
use crate::process::{FileLock, create_private_dir};
use crate::settings::Home;

/// In the home folder, for projects whose tests would fail below the `.local` in the state folder's path.
const VISIBLE_PARENT: &str = "grok-delegate-lanes";
const MOST_IDLE_PER_PROJECT: usize = 4;
const MOST_IDLE: usize = 16;
const LONGEST_IDLE: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct Pool {
    checkout: Checkout,
    id: String,
    /// Holds the slots.
    folder: PathBuf,
    /// Holds the worktrees.
    trees: PathBuf,
}

impl Pool {
    /// Writes nothing. A relative `lanes_parent` is taken from the project root.
    pub fn new(checkout: &Checkout, home: &Home, lanes_parent: Option<&Path>) -> Result<Self> {
        let (own_parent, visible) = (resolve(&home.state.join("lanes")), resolve(&home.user.join(VISIBLE_PARENT)));
        let needs_visible = || {
            has_dot_folder(&own_parent)
                && ecosystem::minds_dot_folders(&checkout.root())
                && !has_dot_folder(&checkout.top)
                && !has_dot_folder(&visible)
                && !visible.starts_with(&checkout.top)
        };
        let parent = match lanes_parent {
            Some(parent) => resolve(&checkout.root().join(parent)),
            None if needs_visible() => visible.clone(),
            None => own_parent.clone(),
        };
        if parent.strip_prefix(&checkout.top).is_ok_and(|inner| !has_dot_folder(inner)) {
            bail!(Refusal::new(
                RefusalCode::SettingsInvalid,
                format!("lanes would be made in {}, where your tools would take them for source", parent.display()),
                "Set lanes_parent to a folder outside the project, or to `.grok/lanes`.",
            ));
        }
        let paths = [&checkout.root(), &checkout.git_dir, &parent, &own_parent];
        let id = short_hash(&paths.map(|path| path.as_os_str().as_encoded_bytes()));
        // Some tools stumble over spaces and the like. The project's exact name is kept for the innermost folder.
        let name = folder_name(checkout).to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let name = format!("{name:.24}-{id}");
        Ok(Self { checkout: checkout.clone(), folder: own_parent.join(&name), trees: parent.join(name), id })
    }

    /// Takes the free lane that was used last, or else a new one. It never waits.
    ///
    /// A lane whose job is unfinished is not free even if that job is dead: it may hold the only copy of its work.
    pub fn lease(&self, job: &JobId, is_unfinished: impl Fn(&JobId) -> bool) -> Result<Lane> {
        create_private_dir(&self.folder).with_context(|| format!("cannot create {}", self.folder.display()))?;
        let mut known = Slot::list(&self.folder);
        known.sort_by_key(|(_, record)| (record.stage == LaneStage::Busy, Reverse(record.used_at)));
        let known = known.into_iter().map(|(slot, _)| slot);
        for slot in known.chain((1..).map(|number| Slot::numbered(&self.folder, number))) {
            let Some(lock) = slot.try_lock()?.filter(|_| !slot.is_from_later_version()) else { continue };
            // Read again, now that nobody else can write it.
            let last = slot.read();
            let is_taken = |last: &LaneRecord| !last.is_released && last.job != *job && is_unfinished(&last.job);
            if last.as_ref().is_some_and(|last| is_taken(last) || is_locked(&slot, last)) {
                continue;
            }
            return self.take(slot, lock, last, job);
        }
        bail!("there is no free lane")
    }

    fn take(&self, slot: Slot, lock: FileLock, last: Option<LaneRecord>, job: &JobId) -> Result<Lane> {
        let number = slot.0.file_stem().unwrap_or_default().to_string_lossy();
        let record = LaneRecord {
            checkout: self.checkout.clone(),
            // Some projects rely on the name of their folder.
            path: self.trees.join(&*number).join(folder_name(&self.checkout)),
            name: format!("grok-{}-{number}", self.id),
            job: job.clone(),
            is_released: false,
            used_at: SystemTime::now(),
            settled_at: Some(last.as_ref().map_or(UNIX_EPOCH, |last| last.settled_at.unwrap_or(last.used_at))),
            // A lane whose record is lost counts as idle, so that what a person left in it is saved.
            stage: last.as_ref().map_or(LaneStage::Idle, |last| last.stage),
            shows: last.and_then(|last| last.shows),
        };
        if !fs::is_folder(&record.path) {
            fs::remove(&record.path)?;
        }
        let prefix = &self.checkout.prefix;
        if let Some(obstacle) = fs::obstacle(&record.path, &prefix.join(".")) {
            fs::move_out(&record.path, &obstacle, &slot.saved_folder(job))?;
        }
        for folder in [
            &prefix.under(&record.path),
            &slot.private(),
            &slot.provision_records(),
            &slot.git_dir(&RepoPath::default()),
        ] {
            create_private_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        if self.trees.starts_with(&self.checkout.top) {
            std::fs::write(self.trees.join(".gitignore"), "*\n")?;
        }
        slot.write(&record)?;
        Ok(Lane::new(slot, lock, record))
    }
}

/// Whether a person has run `git worktree lock` on the lane. What a job did to its repository does not count.
fn is_locked(slot: &Slot, record: &LaneRecord) -> bool {
    linked::is_locked(record)
        || record.stage == LaneStage::Idle && own_repo::is_locked(&slot.git_dir(&RepoPath::default()))
}

fn has_dot_folder(path: &Path) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
}

fn folder_name(checkout: &Checkout) -> &std::ffi::OsStr {
    checkout.top.file_name().unwrap_or("project".as_ref())
}

/// The canonical form of a path whose last parts need not exist.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        dunce::canonicalize(&resolved).unwrap_or(resolved)
    })
}

/// Whether the lane in the slot `root` still holds this job's commit.
pub fn shows(root: &Path, job: &JobId) -> bool {
    Slot(root.to_owned()).read().is_some_and(|record| {
        let is_gone = record.is_released && record.stage == LaneStage::Busy || fs::is_empty(&record.path);
        record.job == *job && record.shows.is_some_and(|(shown, _)| shown == *job) && !is_gone
    })
}

/// A lane that no job has.
#[derive(Clone, Debug)]
pub struct IdleLane {
    slot: Slot,
    record: LaneRecord,
}

impl IdleLane {
    /// The idle lanes of all projects, the last used first.
    pub fn list(state: &Path) -> Vec<Self> {
        let slots =
            Slot::list_all(state).into_iter().filter(|(slot, record)| record.is_released && !is_locked(slot, record));
        let mut lanes: Vec<_> = slots.map(|(slot, record)| Self { slot, record }).collect();
        lanes.sort_by_key(|lane| Reverse(lane.record.used_at));
        lanes
    }

    pub fn project_root(&self) -> PathBuf {
        self.record.checkout.root()
    }

    pub fn path(&self) -> &Path {
        &self.record.path
    }

    /// The job that had it last.
    pub fn job(&self) -> &JobId {
        &self.record.job
    }

    pub fn size(&self) -> u64 {
        fs::size(&self.record.path) + fs::size(&self.slot.0)
    }

    pub fn idle_for(&self) -> Duration {
        self.record.used_at.elapsed().unwrap_or_default()
    }

    /// Saves what a person left in the lane, and deletes it. Returns what was saved where, or `None` if a job has
    /// taken the lane meanwhile.
    pub fn remove(&self) -> Result<Option<Vec<Warning>>> {
        let Some(lock) = self.slot.try_lock()? else { return Ok(None) };
        let Some(record) = self.slot.read().filter(|record| record.used_at == self.record.used_at) else {
            return Ok(None);
        };
        Lane::new(self.slot.clone(), lock, record).demolish().map(Some)
    }

    /// Removes it where no one waits to hear what was saved.
    fn discard(&self) {
        match self.remove() {
            Ok(saved) => saved.iter().flatten().for_each(|warning| tracing::warn!("{}", warning.detail)),
            Err(error) => tracing::warn!("cannot remove the idle lane {}: {error:#}", self.path().display()),
        }
    }
}

/// Removes the idle lanes, of any project, that are too old or too many. It can take seconds.
pub fn evict_idle(state: &Path) {
    mend_all_linked(state);
    let mut staying = Vec::new();
    for lane in IdleLane::list(state) {
        let pool = lane.slot.0.parent().map(Path::to_owned);
        let siblings = staying.iter().filter(|other| **other == pool).count();
        if siblings < MOST_IDLE_PER_PROJECT && staying.len() < MOST_IDLE && lane.idle_for() < LONGEST_IDLE {
            staying.push(pool);
            continue;
        }
        lane.discard();
    }
}

/// Mends every repository in which version 0.1.0 made a lane, before someone moves it.
pub fn mend_all_linked(state: &Path) {
    for (_, record) in Slot::list_all(state) {
        if let Err(error) = linked::mend(&record.checkout.common_dir) {
            tracing::warn!("{error:#}");
        }
    }
}

/// Tells the lanes of the project that was at `old_root` where its repository is now.
///
/// No job leases them again, as what was built and installed in them holds the old path. They wait to be removed.
pub fn follow_move(
    state: &Path,
    old_root: &Path,
    checkout: &Checkout,
    is_unfinished: impl Fn(&JobId) -> bool,
) -> Result<()> {
    for (slot, _) in Slot::list_all(state).into_iter().filter(|(_, record)| record.checkout.root() == old_root) {
        let Some(lock) = slot.try_lock()? else { continue };
        let Some(mut record) = slot.read() else { continue };
        // Its job ended while the repository was not to be found, so the work is on no branch yet.
        let is_stranded = !record.is_released && !is_unfinished(&record.job);
        record.checkout = checkout.clone();
        record.is_released |= is_stranded;
        slot.write(&record)?;
        drop(lock);
        if is_stranded {
            IdleLane { slot, record }.discard();
        }
    }
    Ok(())
}
