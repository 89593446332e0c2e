//! Removing what a project's old jobs have left, in two steps: a plan, then the same plan confirmed by its token.
//!
//! A job and its resumes share a branch and a conversation, so they stay or go together.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_with::As;
use sha2::{Digest, Sha256};

use super::Bridge;
use crate::contract::{JobId, Part, Refusal, RefusalCode, Status};
use crate::git::{Checkout, Hex, Oid, Repo};
use crate::grok::Session;
use crate::job::{self, BranchState, Trail};
use crate::lane::{self, IdleLane};
use crate::store::{self, Fate};

pub struct CleanOptions {
    /// How long a job or a lane must have been unused.
    pub age: Duration,
    /// Only these jobs, even if they are recent, unread or unapplied.
    pub jobs: Vec<JobId>,
    /// Grok's transcripts of the jobs go too.
    pub sessions: bool,
}

#[derive(Default, Serialize)]
pub struct CleanPlan {
    pub jobs: Vec<OldJob>,
    pub branches: Vec<OldBranch>,
    pub lanes: Vec<OldLane>,
    pub sessions: Vec<Session>,
    /// How many jobs stay, for each cause.
    pub staying: BTreeMap<Stay, usize>,
    pub bytes: u64,
    pub warnings: Vec<String>,
    /// Absent if there is nothing to remove, or once it is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Serialize)]
pub struct OldJob {
    pub job_id: JobId,
    pub status: Status,
    pub title: String,
    pub bytes: u64,
    #[serde(skip)]
    thread: JobId,
    #[serde(skip)]
    used: Option<i64>,
}

#[derive(Serialize)]
pub struct OldBranch {
    pub name: String,
    #[serde(with = "As::<Hex>")]
    pub commit: Oid,
    pub state: BranchState,
}

#[derive(Serialize)]
pub struct OldLane {
    pub path: PathBuf,
    pub bytes: u64,
    #[serde(skip)]
    lane: IdleLane,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Stay {
    Running,
    Kept,
    Unread,
    #[strum(serialize = "checked out")]
    CheckedOut,
    Unapplied,
    Recent,
    Unreadable,
}

impl Bridge {
    /// A kept job, with its resumes and its branch, is never cleaned.
    pub fn keep(&self, ids: &[JobId], is_kept: bool) -> Result<()> {
        self.rows(ids)?;
        ids.iter().try_for_each(|id| self.store.set_kept(id, is_kept))
    }

    /// Changes nothing.
    pub fn plan_clean(&self, options: &CleanOptions) -> Result<CleanPlan> {
        let root = self.root(None)?;
        self.follow_moves();
        self.settle_all()?;
        let named = options.jobs.iter().map(|id| Ok(self.find(id)?.thread)).collect::<Result<BTreeSet<_>>>()?;
        let mut threads = self.store.threads(&root)?;
        threads.retain(|thread, _| named.is_empty() || named.contains(thread));

        // Only consults can have run outside a repository. With branches to judge, git must work.
        let has_branches = threads.values().flatten().any(|fate| fate.job.branch.is_some());
        let checkout = has_branches.then(|| Checkout::discover(&root)).transpose()?;
        let repository = checkout.map(|checkout| checkout.repo().map(|repo| (checkout, repo))).transpose()?;
        let branches_in_use =
            repository.as_ref().map(|(_, repo)| repo.branches_in_use()).transpose()?.unwrap_or_default();
        let mut planner =
            CleanPlanner { bridge: self, options, repository, branches_in_use, plan: CleanPlan::default() };
        threads.values().try_for_each(|thread| planner.add_thread(thread))?;
        if named.is_empty() {
            let lanes = IdleLane::list(&self.home.state).into_iter();
            let old = lanes.filter(|lane| lane.project_root() == root && lane.idle_for() >= options.age);
            planner.plan.lanes.extend(old.map(|lane| OldLane { path: lane.path().into(), bytes: lane.size(), lane }));
        }
        Ok(planner.plan.sealed())
    }

    /// Carries out the plan that gave `token`, and returns what was removed.
    pub fn clean(&self, options: &CleanOptions, token: &str) -> Result<CleanPlan> {
        let mut plan = self.plan_clean(options)?;
        if !plan.token.take().is_some_and(|current| current.eq_ignore_ascii_case(token.trim())) {
            bail!(plan_changed("nothing was removed: the plan is no longer the one that gave this token"));
        }
        plan.warnings.clear();
        // Removing branches, rows and lanes takes writes. On a full disk, these two make room for them.
        self.store.spend_reserve();
        for job in &plan.jobs {
            crate::fs::remove(&self.store.files(&job.job_id).part(Part::Tests))?;
        }
        // Before the jobs, since they hold the only record of which transcripts are theirs.
        if !plan.sessions.is_empty() {
            job::delete_sessions(&self.settings, &plan.sessions)?;
        }
        self.remove_branches(&plan)?;
        self.remove_jobs(&mut plan)?;
        for old in std::mem::take(&mut plan.lanes) {
            if let Some(saved) = old.lane.remove()? {
                plan.warnings.extend(saved.into_iter().map(|warning| warning.detail));
                plan.lanes.push(old);
            }
        }
        plan.add_up();
        Ok(plan)
    }

    fn remove_branches(&self, plan: &CleanPlan) -> Result<()> {
        if plan.branches.is_empty() {
            return Ok(());
        }
        let repo = Checkout::discover(&self.root(None)?)?.repo()?;
        let tips = plan.branches.iter().map(|branch| (branch.name.as_str(), branch.commit));
        if !repo.delete_branches(&tips.collect::<Vec<_>>())? {
            bail!(plan_changed("no branch or job was removed: a branch has just been moved, locked or checked out"));
        }
        Ok(())
    }

    fn remove_jobs(&self, plan: &mut CleanPlan) -> Result<()> {
        let gone = job::forget(&self.store, &self.root(None)?, plan.jobs.iter().map(|job| &job.thread))?;
        plan.jobs.retain(|job| gone.contains(&job.job_id));
        Ok(())
    }
}

fn plan_changed(message: &str) -> Refusal {
    Refusal::new(RefusalCode::PlanChanged, message, "Run the command without --confirm to see the plan as it is now.")
}

impl CleanPlan {
    fn add_up(&mut self) {
        self.bytes = self.jobs.iter().map(|job| job.bytes).chain(self.lanes.iter().map(|lane| lane.bytes)).sum();
    }

    /// Adds the total, the warnings, and a token that changes with any item or any use of one.
    fn sealed(mut self) -> Self {
        self.add_up();
        if self.branches.iter().any(|branch| branch.state == BranchState::Unapplied) {
            self.warnings.push("Work that was neither applied nor merged will be lost.".into());
        }
        if !self.sessions.is_empty() {
            self.warnings.push("Deleting Grok's transcripts may also delete their remote history.".into());
        }
        let jobs = self.jobs.iter().map(|job| format!("job {} {:?}", job.job_id, job.used));
        let branches = self.branches.iter().map(|it| format!("branch {} {} {}", it.name, it.commit, it.state));
        let lanes = self.lanes.iter().map(|old| format!("lane {} {}", old.path.display(), old.lane.job()));
        let sessions = self.sessions.iter().map(|session| format!("session {}", session.id));
        let items: Vec<_> = jobs.chain(branches).chain(lanes).chain(sessions).collect();
        self.token = (!items.is_empty()).then(|| hex::encode(&Sha256::digest(items.join("\n"))[..4]));
        self
    }
}

struct CleanPlanner<'a> {
    bridge: &'a Bridge,
    options: &'a CleanOptions,
    repository: Option<(Checkout, Repo)>,
    branches_in_use: HashSet<String>,
    plan: CleanPlan,
}

impl CleanPlanner<'_> {
    fn add_thread(&mut self, thread: &[Fate]) -> Result<()> {
        if let Some(stay) = self.try_add(thread)? {
            *self.plan.staying.entry(stay).or_default() += thread.len();
        }
        Ok(())
    }

    /// Plans the thread's landed branches, and its jobs unless there is a cause for them to stay.
    fn try_add(&mut self, thread: &[Fate]) -> Result<Option<Stay>> {
        let (store, is_named) = (&self.bridge.store, !self.options.jobs.is_empty());
        let any = |test: fn(&Fate) -> bool| thread.iter().any(test);
        match () {
            () if any(|fate| !fate.job.status.has_ended()) => return Ok(Some(Stay::Running)),
            () if any(|fate| fate.is_kept) => return Ok(Some(Stay::Kept)),
            () if any(|fate| fate.used.is_none()) && !is_named => return Ok(Some(Stay::Unread)),
            () => {}
        }
        let trails = match job::trails_of(store, thread) {
            Ok(trails) => trails,
            // The records go, and a branch that only they could name stays.
            Err(_) if is_named => Vec::new(),
            Err(_) => return Ok(Some(Stay::Unreadable)),
        };
        if let Some(stay) = self.add_branches(thread, &trails)? {
            return Ok(Some(stay));
        }
        // The `kept` folder holds work that is on no branch, such as a nested repository.
        let has_kept_work =
            |fate: &Fate| fate.job.status != Status::Ok && store.files(&fate.job.id).folder.join(lane::KEPT).exists();
        let last_used = thread.iter().filter_map(|fate| fate.used).max().unwrap_or_default();
        match () {
            () if is_named => {}
            () if thread.iter().any(has_kept_work) => return Ok(Some(Stay::Unapplied)),
            () if store::seconds_between(last_used, store::now()) < self.options.age.as_secs() => {
                return Ok(Some(Stay::Recent));
            }
            () => {}
        }
        self.plan.jobs.extend(thread.iter().map(|Fate { job, used, .. }| OldJob {
            job_id: job.id.clone(),
            status: job.status,
            title: job.title.clone(),
            bytes: crate::fs::size(&store.files(&job.id).folder),
            thread: job.thread.clone(),
            used: *used,
        }));
        if self.options.sessions {
            let sessions = trails.into_iter().flat_map(|trail| trail.sessions);
            let by_id: BTreeMap<_, _> = sessions.map(|session| (session.id.clone(), session)).collect();
            self.plan.sessions.extend(by_id.into_values());
        }
        Ok(None)
    }

    fn add_branches(&mut self, thread: &[Fate], trails: &[Trail]) -> Result<Option<Stay>> {
        let Some((checkout, repo)) = &self.repository else { return Ok(None) };
        let mut stay = None;
        let bases: BTreeMap<_, _> = trails.iter().filter_map(|it| it.branch.as_ref().zip(it.base)).collect();
        for (name, base) in bases {
            let Some(tip) = repo.branch_tip(name) else { continue };
            let state = BranchState::of(checkout, repo, thread, trails, base, tip);
            if state == BranchState::Unapplied && self.options.jobs.is_empty() {
                stay = Some(Stay::Unapplied);
            } else if self.branches_in_use.contains(name) {
                stay = Some(Stay::CheckedOut);
            } else {
                self.plan.branches.push(OldBranch { name: name.clone(), commit: tip, state });
            }
        }
        Ok(stay)
    }
}
