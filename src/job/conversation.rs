//! A job's turns with Grok, within the worker's time.
//!
//! Grok and all that it started are ended after each turn, so nothing can touch the lane while it is committed and
//! tested. The next turn resumes the stored session in a new process.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::context::Run;
use super::registries::Audience;
use super::spec::listed;
use super::worker_variables::without_secrets;
use crate::contract::{Phase, ReasonCode, Receipt, Usage, WorkerEnd};
use crate::fs::Relocation;
use crate::grok::{self, Options, Session, Turn, TurnEvent, Worker, brief};
use crate::process::Launcher;
use crate::settings::BudgetSource;

pub(super) struct Conversation<'a> {
    run: &'a Run,
    launcher: Launcher,
    options: Options,
    /// The worker for the first turn, which is started early so that it is ready when the lane is.
    waiting: Option<Worker>,
    time_left: Duration,
}

impl<'a> Conversation<'a> {
    /// Returns at once, so that Grok starts up while the caller prepares.
    pub fn start(
        run: &'a Run,
        launcher: &Launcher,
        directory: &Path,
        relocation: Option<Relocation>,
        resume: Option<Session>,
    ) -> Result<Self> {
        let (task, budget, settings) = (&run.spec.task, &run.spec.budget, &run.settings);
        let options = Options {
            program: grok::locate(settings)?,
            directory: directory.to_owned(),
            private_folder: run.files.folder.clone(),
            relocation,
            shell_prefix: run.worker_shell_prefix()?,
            kind: run.spec.kind,
            transport: settings.transport,
            approval_mode: settings.approval_mode,
            subagents: settings.subagents,
            sandbox: run.grok_sandbox(),
            model: budget.model.as_ref().map(|model| model.value.clone()),
            effort: budget.reasoning_effort.value,
            effort_is_preset: budget.reasoning_effort.from == BudgetSource::Preset,
            max_turns: budget.max_turns.value,
            rules: task.rules.clone(),
            tools: task.tools.clone(),
            deny_tools: listed(&task.deny_tools).to_vec(),
            schema: task.schema.clone(),
            resume,
        };
        let launcher = for_worker(run, launcher, &options)?;
        let waiting = Some(Worker::start(options.clone(), &launcher, &run.mailbox.control)?);
        Ok(Self { run, launcher, options, waiting, time_left: Duration::from_secs(budget.timeout_seconds.value) })
    }

    /// Replaces the worker that waits for its first turn, as a running process cannot be given more to read.
    pub fn restart_under(&mut self, launcher: &Launcher) -> Result<()> {
        self.waiting = None;
        self.launcher = for_worker(self.run, launcher, &self.options)?;
        self.waiting = Some(Worker::start(self.options.clone(), &self.launcher, &self.run.mailbox.control)?);
        Ok(())
    }

    pub fn has_time_left(&self) -> bool {
        !self.time_left.is_zero()
    }

    /// One prompt, and every message that is accepted before it is over. Usage and warnings go to the receipt.
    /// If Grok has MCP servers, `before_prompt` is called once they have started.
    pub fn turn(&mut self, prompt: &str, receipt: &mut Receipt, before_prompt: &mut dyn FnMut()) -> Result<Turn> {
        self.run.journal.phase(Phase::Working);
        let mut turn = self.ask(prompt, receipt, before_prompt)?;
        let was_refused = matches!(&turn.end, WorkerEnd::Stopped(reason) if reason.code == ReasonCode::NotLoggedIn);
        if was_refused && grok::renew_login(&self.options.program, &self.run.cancel)? {
            turn = self.ask(prompt, receipt, &mut || {})?;
        }
        loop {
            let late = self.run.mailbox.close()?;
            if late.is_empty() || turn.end != WorkerEnd::Finished {
                self.run.mailbox.put_back(late);
                return Ok(turn);
            }
            let earlier = turn.answer;
            turn = self.ask(&brief::messages(&late), receipt, &mut || {})?;
            turn.answer = format!("{earlier}\n\n{}", turn.answer).trim().to_owned();
        }
    }

    fn ask(&mut self, prompt: &str, receipt: &mut Receipt, before_prompt: &mut dyn FnMut()) -> Result<Turn> {
        let run = self.run;
        let worker = match self.waiting.take() {
            Some(worker) => worker,
            None => {
                let worker = Worker::start(self.options.clone(), &self.launcher, &run.mailbox.control)?;
                run.mailbox.open()?;
                worker
            }
        };
        let (started, earlier) = (Instant::now(), receipt.usage.clone().unwrap_or_default());
        let total = |usage: Usage| {
            let mut total = earlier.clone();
            total += usage;
            total
        };
        let mut turn = worker.run(prompt, self.time_left, &mut |event| match event {
            // Stored at once, so that a job that is killed can still be resumed.
            TurnEvent::Session(session) => drop(run.record(|trail| trail.note_session(session))),
            TurnEvent::ServersStarted => before_prompt(),
            TurnEvent::Activity(activity) => run.journal.activity(activity),
            TurnEvent::Waiting(cause) => run.journal.waiting(cause),
            TurnEvent::Progress => run.journal.sign_of_life(),
            TurnEvent::Usage(usage) => run.journal.usage(total(usage)),
        });
        self.launcher.reap();
        run.journal.log("the worker has stopped");
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        self.options.resume = turn.session.clone().or(self.options.resume.take());
        receipt.usage = Some(total(turn.usage.clone()));
        receipt.warnings.append(&mut turn.warnings);
        Ok(turn)
    }
}

/// Takes a launcher for set-up. The worker gets a new home folder, so that it leaves nothing there for the tests.
fn for_worker(run: &Run, launcher: &Launcher, options: &Options) -> Result<Launcher> {
    let home = run.trail().temp.as_ref().context("the job has no temp folder")?.join(".home");
    let launcher = without_secrets(run.with_home(launcher.clone(), &home)?, &run.settings.pass_env);
    match options.sandbox {
        // One of Grok's own profiles cannot start inside the bridge's confinement.
        Some(_) => Ok(launcher.with_confinement(None)),
        None => run.without_logins(&launcher, Audience::Worker),
    }
}
