//! Starting jobs, and finding, waiting for and reading them. A job id works only within the granted roots.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::Bridge;
use crate::contract::{JobId, JobKind, Part, Phase, Receipt, Refusal, Status, SteerMode, Task};
use crate::job::{self, GatedTask, Spec};
use crate::process::Cancel;
use crate::receipt::{self, Bounded};
use crate::store::{self, Job};

/// A job in a list.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct JobRow {
    pub job_id: JobId,
    pub status: Status,
    pub kind: JobKind,
    pub title: String,
    pub branch: Option<String>,
    pub phase: Option<Phase>,
    pub activity: Option<String>,
    /// From its submission to its end, or to now.
    pub seconds: u64,
    pub cost_usd: Option<f64>,
}

impl From<Job> for JobRow {
    fn from(job: Job) -> Self {
        Self {
            seconds: store::seconds_between(job.created, job.ended.unwrap_or_else(store::now)),
            job_id: job.id,
            status: job.status,
            kind: job.kind,
            title: job.title,
            branch: job.branch,
            phase: job.progress.phase,
            activity: job.progress.activity,
            cost_usd: job.progress.usage.and_then(|usage| usage.cost_usd),
        }
    }
}

pub struct Wait<'a> {
    pub timeout: Duration,
    /// Abandons the wait; the jobs go on.
    pub cancel: &'a Cancel,
    /// How often progress is reported. The end of a job is seen at once.
    pub tick: Duration,
}

pub trait Pages: Read + Seek {}
impl<T: Read + Seek> Pages for T {}

impl Bridge {
    /// Returns once the job's base is fixed.
    pub fn submit(&self, kind: JobKind, task: Task, review_of: Option<&JobId>) -> Result<JobId> {
        job::submit(&self.store, &self.admit(kind, task, review_of)?)
    }

    /// Refuses all that `submit` would, and starts nothing.
    pub fn validate(&self, kind: JobKind, task: Task) -> Result<()> {
        self.admit(kind, task, None).map(drop)
    }

    /// Starts a job that only runs the tests, in a lane and with no worker.
    pub fn check(&self) -> Result<JobId> {
        job::submit(&self.store, &Spec::new(self.request(JobKind::Execute, Task::default(), None)?)?)
    }

    fn admit(&self, kind: JobKind, task: Task, review_of: Option<&JobId>) -> Result<Spec> {
        task.validate(kind)?;
        Spec::new(self.request(kind, task, review_of)?)
    }

    fn request(&self, kind: JobKind, task: Task, review_of: Option<&JobId>) -> Result<GatedTask<'_>> {
        let resumed = task.resume.as_ref().map(|id| self.job(id)).transpose()?;
        let reviewed = review_of.map(|id| self.job(id)).transpose()?;
        let related = || resumed.iter().chain(&reviewed);
        let root = self.root(task.project_root.as_deref().or(related().next().map(|job| job.root.as_path())))?;
        if let Some(foreign) = related().find(|job| job.root != root) {
            bail!(Refusal::job_unknown(&foreign.id));
        }
        let project = self.require_opt_in(&root, kind)?;
        let (store, settings, owner) = (&self.store, &self.settings, self.owner.clone());
        Ok(GatedTask { home: &self.home, store, settings, root, project, kind, task, resumed, reviewed, owner })
    }

    /// A job whose supervisor has died is wound up first, so no caller sees it as running.
    pub(super) fn job(&self, id: &JobId) -> Result<Job> {
        job::settle(&self.store, self.find(id)?)
    }

    /// The job's row as it was stored, if its root is granted.
    pub(super) fn find(&self, id: &JobId) -> Result<Job> {
        self.root(None)?;
        let is_granted = |job: &Job| self.roots.all().contains(&job.root);
        let mut job = self.store.job(id)?;
        if job.as_ref().is_some_and(|job| !is_granted(job)) {
            self.follow_moves();
            job = self.store.job(id)?.filter(is_granted);
        }
        Ok(job.ok_or_else(|| Refusal::job_unknown(id))?)
    }

    /// Takes over the jobs that a granted root had before it was moved.
    pub(super) fn follow_moves(&self) {
        self.roots.all().iter().for_each(|root| self.note(job::follow_moves(&self.store, root)));
    }

    pub fn rows(&self, ids: &[JobId]) -> Result<Vec<JobRow>> {
        ids.iter().map(|id| Ok(job::settle_or_fail(&self.store, self.find(id)?).into())).collect()
    }

    /// The jobs of the granted roots that were unfinished until now, oldest first. The dead ones come back ended.
    pub(super) fn settle_all(&self) -> Result<Vec<Job>> {
        self.root(None)?;
        let own = self.store.unfinished()?.into_iter().filter(|job| self.roots.all().contains(&job.root));
        Ok(own.map(|job| job::settle_or_fail(&self.store, job)).collect())
    }

    /// Oldest first.
    pub fn unfinished(&self) -> Result<Vec<JobRow>> {
        Ok(self.settle_all()?.into_iter().filter(|job| !job.status.has_ended()).map(JobRow::from).collect())
    }

    /// The unfinished jobs, then the newest.
    pub fn jobs(&self, limit: usize) -> Result<Vec<JobRow>> {
        self.follow_moves();
        let mut jobs = self.settle_all()?;
        for root in self.roots.all() {
            let mut ended = self.store.latest_ended(root, limit)?;
            ended.retain(|job| jobs.iter().all(|listed| listed.id != job.id));
            jobs.extend(ended);
        }
        jobs.sort_by_key(|job| if job.status.has_ended() { (true, -job.sequence) } else { (false, job.sequence) });
        Ok(jobs.into_iter().take(limit).map(JobRow::from).collect())
    }

    /// Returns when all of the jobs have ended, or the time is up.
    pub fn wait(&self, ids: &[JobId], wait: Wait<'_>, progress: &mut dyn FnMut(&[JobRow])) -> Result<()> {
        let started = Instant::now();
        let mut rows = self.rows(ids)?;
        let watch = job::EndWatch::new(wait.cancel);
        loop {
            let left = wait.timeout.saturating_sub(started.elapsed());
            // The supervisor holds the job's lock for a moment after it stores the receipt, and the job is not over
            // until then.
            let is_busy = |row: &&JobRow| !row.status.has_ended() || self.store.files(&row.job_id).is_supervised();
            let Some(busy) = rows.iter().find(is_busy).filter(|_| !left.is_zero() && !wait.cancel.is_cancelled())
            else {
                return Ok(());
            };
            progress(&rows);
            watch.until_one_ends(&self.store, [&busy.job_id], left.min(wait.tick));
            rows = self.rows(ids)?;
        }
    }

    /// Whole, and as it is stored. A face cleans it on the way out.
    pub fn receipt(&self, id: &JobId) -> Result<Receipt> {
        let receipt = job::receipt(&self.store, &self.job(id)?)?;
        self.note(self.store.mark_used(id));
        Ok(receipt)
    }

    /// A receipt and its diff for a host, within its budget and `most` bytes. It counts as delivered.
    pub fn result_for_host(&self, id: &JobId, most: usize) -> Result<Bounded> {
        let receipt = self.receipt(id)?;
        let session = self.store.session_of_job(id)?.map(|session| session.host_budget.bytes());
        let budget = most.min(self.settings.result_bytes()).min(session.unwrap_or(most));
        let result = receipt::bound(&receipt, self.diff_file(&receipt).as_deref(), budget)?;
        self.count_returned(id, result.json.len() + result.text.as_ref().map_or(0, String::len));
        if receipt.status.has_ended() {
            self.take_delivery(id);
        }
        Ok(result)
    }

    pub fn diff_file(&self, receipt: &Receipt) -> Option<PathBuf> {
        Some(self.store.files(&receipt.job_id).part(Part::Diff))
            .filter(|file| receipt.commit.is_some() && file.exists())
    }

    pub fn count_returned(&self, id: &JobId, bytes: usize) {
        self.note(self.store.count_returned(id, bytes));
    }

    /// Bookkeeping that fails, as on a full disk, must not keep a result from its reader.
    pub(super) fn note<T: Default>(&self, outcome: Result<T>) -> T {
        outcome.inspect_err(|error| tracing::warn!("{error:#}")).unwrap_or_default()
    }

    /// A part that the job does not have is empty.
    pub fn part(&self, id: &JobId, part: Part) -> Result<Box<dyn Pages>> {
        let receipt = self.receipt(id)?;
        let text = match part {
            Part::Answer => receipt::answer(&receipt),
            Part::Files => receipt.changed_files.iter().map(|path| format!("{path}\n")).collect(),
            // Cleaned first: once a colour code inside a token is escaped, the token could not be recognised.
            Part::Receipt => format!("{:#}", receipt::cleaned(serde_json::to_value(&receipt)?)),
            Part::Diff | Part::Tests | Part::Events => match File::open(self.store.files(id).part(part)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
                file => return Ok(Box::new(file?)),
            },
        };
        Ok(Box::new(Cursor::new(text)))
    }

    pub fn steer(&self, id: &JobId, message: &str, mode: SteerMode) -> Result<()> {
        job::steer(&self.store, &self.job(id)?, message, mode)
    }

    /// Returns at once; the job ends a moment later, with its work committed.
    pub fn cancel(&self, id: &JobId) -> Result<()> {
        job::cancel(&self.store, &self.job(id)?.id)
    }
}
