//! A write job's lane and repository, and the steps of the pipeline that use them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Trail;
use super::base_ahead::BaseAhead;
use super::context::Run;
use super::conversation::Conversation;
use super::history::History;
use super::registries::Audience;
use super::test_site::LaneTests;
use super::{base, branch};
use crate::checkout::Base;
use crate::contract::{Outcome, Part, PathPattern, Phase, Reason, Receipt, RepoPath, Status, WorkerEnd};
use crate::git::{Oid, Repo};
use crate::grok::brief::{self, WriteBrief};
use crate::grok::{self, Session};
use crate::lane::{CommitRequest, Lane, Pool, Setup};
use crate::process::{Cancel, Launcher};
use crate::verify::{self, Attempt, Examination, Rules, Verdict};

pub(super) struct Workbench<'a> {
    pub rules: Rules,
    run: &'a Run,
    repo: Repo,
    lane: Lane,
    setup: Setup,
    /// Stops the worker and leaves the job running.
    stop_worker: Cancel,
    /// What the lane shared when the worker was started.
    shared_at_first: Vec<PathBuf>,
}

impl<'a> Workbench<'a> {
    pub fn lease(run: &'a Run, history: &History) -> Result<Self> {
        let (spec, project) = (&run.spec, &run.spec.project);
        let checkout = spec.repository()?;
        let pool = Pool::new(checkout, &run.home, run.settings.lanes_parent.as_deref())?;
        let lane = pool.lease(&spec.id, |job| run.store.is_unfinished(job))?;
        run.record(|trail| trail.lane = Some(lane.root().to_owned()))?;
        let rules = Rules {
            scope: history.scope(&checkout.prefix)?,
            protected_paths: PathPattern::list(&checkout.prefix, &project.protected_paths)?,
            untested_paths: PathPattern::list(&checkout.prefix, &project.untested_paths)?,
            test_commands: spec.test_commands.clone(),
            task_commands: spec.task.test_commands.clone().unwrap_or_default(),
            test_retries: project.test_retries,
            known_failures: project.known_failures.clone(),
            allow_test_changes: spec.task.allow_test_changes.unwrap_or_default(),
        };
        let launcher = run.lane_launcher(&lane)?;
        let setup = Setup {
            commands: project.setup_commands.iter().map(|it| lane.relocation().command(it, &run.home.user)).collect(),
            tests: spec.test_commands.clone(),
            without_logins: run.without_logins(&launcher, Audience::Tests)?,
            launcher,
            log: run.files.part(Part::Tests),
            timeout: Duration::from_secs(spec.budget.test_timeout_seconds),
        };
        Ok(Self {
            repo: checkout.repo()?,
            shared_at_first: lane.shared(),
            stop_worker: run.cancel.child(),
            rules,
            run,
            lane,
            setup,
        })
    }

    pub fn start_worker(&self, session: Option<Session>) -> Result<Conversation<'a>> {
        grok::forget_approvals(&self.lane.directory());
        Conversation::start(
            self.run,
            &self.worker_launcher(),
            &self.lane.directory(),
            Some(self.lane.relocation()),
            session,
        )
    }

    fn worker_launcher(&self) -> Launcher {
        self.setup.launcher.clone().with_cancel(self.stop_worker.clone())
    }

    pub fn clear_lane(&mut self, receipt: &mut Receipt) -> Result<()> {
        receipt.warnings.extend(self.lane.clear()?);
        Ok(())
    }

    /// Fills the lane with the base, or with the branch of the job that this one resumes. Returns why the set-up failed,
    /// if it did.
    pub fn prepare(
        &mut self,
        base: Option<Base>,
        history: &History,
        conversation: Option<&mut Conversation<'_>>,
        receipt: &mut Receipt,
    ) -> Result<Option<Reason>> {
        let (base, commit) = base::starting_point(self.run, &self.repo, base, history)?;
        receipt.warnings.extend(base.warnings.iter().cloned());
        receipt.sandbox = Some(self.run.sandbox_name());
        receipt.warnings.extend(self.lane.fill(base.committed, commit)?);
        // Only the tree shows that a project in a subfolder has dependencies of its own, which the job must read.
        if self.lane.shared().iter().any(|folder| !self.shared_at_first.contains(folder)) {
            self.setup.launcher = self.run.lane_launcher(&self.lane)?;
            self.setup.without_logins = self.run.without_logins(&self.setup.launcher, Audience::Tests)?;
            conversation.map(|conversation| conversation.restart_under(&self.worker_launcher())).transpose()?;
        }
        let prepared = self.lane.provide(&self.setup)?;
        receipt.warnings.extend(prepared.warnings);
        self.run.require_not_cancelled()?;
        let Some(mut reason) = prepared.failure else { return Ok(None) };
        let advice = self.run.explain_denied_read(&self.setup.launcher, &self.lane.directory(), &self.setup.log);
        reason.detail.extend(advice.map(|advice| format!("\n{advice}")));
        Ok(Some(reason))
    }

    fn brief(&self) -> String {
        let (spec, scope) = (&self.run.spec, &self.rules.scope);
        let entries = |patterns: &[PathPattern]| patterns.iter().map(|it| it.entry.clone()).collect::<Vec<_>>();
        brief::write(&WriteBrief {
            objective: spec.task.objective.as_deref().unwrap_or_default(),
            expected_artifacts: &entries(&scope.expected),
            allowed_paths: &entries(&scope.allowed),
            protected_paths: &spec.project.protected_paths,
            test_commands: &spec.test_commands,
            allow_test_changes: self.rules.allow_test_changes,
        })
    }

    /// The worker's first turn, during which the base may be tried in another lane.
    pub fn first_attempt(&mut self, conversation: &mut Conversation<'_>, receipt: &mut Receipt) -> Result<Attempt> {
        let base = self.base()?;
        let mut tests = LaneTests::new(self.run, &mut self.lane, &self.setup, &self.rules.scope);
        let is_wanted = !self.rules.test_commands.is_empty()
            && !verify::is_remembered(&self.rules, self.repo.tree_of(base)?, &mut tests);
        let ahead = if is_wanted { BaseAhead::start(self.run, base, &self.stop_worker)? } else { None };
        let attempt = self.attempt(conversation, &self.brief(), receipt);
        let stopped = ahead.and_then(|ahead| ahead.finish(attempt.as_ref().is_ok_and(|it| !it.changes.is_empty())));
        let mut attempt = attempt?;
        if let Some(reason) =
            stopped.filter(|_| attempt.worker == Some(WorkerEnd::Cancelled) && !self.run.cancel.is_cancelled())
        {
            let end = WorkerEnd::Stopped(reason);
            self.run.record(|trail| trail.note_turn(&end, &attempt.findings))?;
            attempt.worker = Some(end);
        }
        Ok(attempt)
    }

    /// One turn of the worker. Its work is on the branch afterwards, however the turn ended.
    pub fn attempt(
        &mut self,
        conversation: &mut Conversation<'_>,
        prompt: &str,
        receipt: &mut Receipt,
    ) -> Result<Attempt> {
        self.run.record(|trail| trail.note_turn(&WorkerEnd::Cancelled, &[]))?;
        self.lane.hand_to_worker(&self.setup)?;
        let turn = conversation.turn(prompt, receipt, &mut || self.lane.note_bystanders())?;
        receipt.agent_reported =
            Some(turn.answer).filter(|answer| !answer.is_empty()).or(receipt.agent_reported.take());
        let (spec, setup) = (&self.run.spec, &self.setup);
        let message = branch::commit_message(spec);
        let work = self.lane.commit(&CommitRequest {
            message: &message,
            scope: &self.rules.scope,
            keep_in: &self.run.files.folder,
            setup: Some(setup),
        })?;
        receipt.warnings.extend(work.warnings);
        self.run.trail().note_turn(&turn.end, &work.findings);
        branch::publish(&self.run.store, spec, &self.repo, &mut self.run.trail(), work.commit)?;
        self.run.journal.log("committed");
        self.as_attempt(work.commit, Some(turn.end), work.findings)
    }

    pub fn examine(&mut self, attempt: Attempt) -> Result<Examination> {
        self.run.journal.phase(Phase::Testing);
        let mut tests = LaneTests::new(self.run, &mut self.lane, &self.setup, &self.rules.scope);
        let examination = verify::examine(&self.repo, &self.rules, attempt, &mut tests)?;
        tests.keep_logs(examination.logs())?;
        Ok(examination)
    }

    pub fn judge_again(&mut self) -> Result<Verdict> {
        let Trail { commit, incomplete, .. } = self.run.trail().clone();
        let commit = commit.context("the resumed job left no branch")?;
        let examination = self.examine(self.as_attempt(commit, None, incomplete)?)?;
        Ok(verify::judge(&self.rules, &examination))
    }

    /// Runs the tests on the base, and says what the lane lacks.
    pub fn check(&mut self, receipt: &mut Receipt) -> Result<Verdict> {
        self.run.journal.phase(Phase::Testing);
        receipt.warnings.extend(self.lane.missing()?);
        let tree = self.repo.tree_of(self.base()?)?;
        let mut tests = LaneTests::new(self.run, &mut self.lane, &self.setup, &self.rules.scope);
        let verdict =
            verify::check(&self.repo, &self.rules, tree, self.setup.launcher.withheld().to_vec(), &mut tests)?;
        tests.keep_last_logs()?;
        Ok(verdict)
    }

    /// Describes the branch and releases the lane. That happens before any waiter wakes, so the next job finds this
    /// lane free and warm.
    pub fn finish(self, show_first: &[RepoPath], receipt: &mut Receipt) -> Result<()> {
        branch::describe(&self.repo, &self.run.files, &self.run.trail(), show_first, receipt)?;
        receipt.worktree_path = receipt.commit.as_ref().map(|_| self.lane.path().to_string_lossy().into_owned());
        if receipt.status == Status::Blocked && receipt.tests.iter().any(|test| test.outcome != Outcome::Passed) {
            let (launcher, log) = (self.run.without_logins(&self.setup.launcher, Audience::Tests)?, &self.setup.log);
            receipt.hint = self.run.explain_denied_read(&launcher, &self.lane.directory(), log).or(receipt.hint.take());
        }
        // A lane that cannot be released does not change the verdict, which is about the branch. The next job mends the
        // lane.
        if let Err(error) = self.lane.release() {
            tracing::warn!("cannot release the lane: {error:#}");
        }
        Ok(())
    }

    fn base(&self) -> Result<Oid> {
        self.run.trail().base.context("the job has no base")
    }

    fn as_attempt(&self, commit: Oid, worker: Option<WorkerEnd>, findings: Vec<Reason>) -> Result<Attempt> {
        let (base, tree) = (self.repo.tree_of(self.base()?)?, self.repo.tree_of(commit)?);
        let withheld = self.setup.launcher.withheld().to_vec();
        Ok(Attempt { base, tree, changes: self.repo.changes(base, tree)?, worker, findings, withheld })
    }
}
