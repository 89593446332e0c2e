//! One turn of a job: the prompt, and every further prompt that it leads to.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::acp::AcpSession;
use super::child::Launch;
use super::connection::Connection;
use super::control::undelivered;
use super::failure::{self, Halt, Stop};
use super::handshake::Handshake;
use super::print::PrintSession;
use super::progress::{ModelText, TurnEvent};
use super::tools::Toolset;
use super::watch::{self, Input, TurnWatch};
use super::{Control, Options, Session, brief, schema, search};
use crate::contract::{Reason, ReasonCode, Usage, Warning, WarningCode, WorkerEnd};
use crate::process::Launcher;
use crate::settings::Transport;

/// How often an answer that does not fit the schema is asked for again.
const SCHEMA_RETRIES: u32 = 2;

/// A Grok process that is starting up. Dropping it kills the process.
pub struct Worker {
    connection: Connection,
    inputs: Receiver<Input>,
    options: Options,
    launcher: Launcher,
    control: Control,
}

#[derive(Debug)]
pub struct Turn {
    pub end: WorkerEnd,
    pub answer: String,
    /// The answer as JSON, if there was a schema and it fits.
    pub structured: Option<Value>,
    pub usage: Usage,
    pub session: Option<Session>,
    pub warnings: Vec<Warning>,
}

impl Worker {
    /// Returns without waiting for Grok. The launcher's [`crate::process::Cancel`] cancels the turn.
    pub fn start(options: Options, launcher: &Launcher, control: &Control) -> Result<Self> {
        let (sender, inputs) = watch::queue(launcher.cancel());
        let connection = Connection::start(&launch(&options, launcher), options.approval_mode, sender.clone())?;
        control.open(sender);
        Ok(Self { connection, inputs, options, launcher: launcher.clone(), control: control.clone() })
    }

    /// Blocks until the turn has ended and Grok is dead. What its commands left running is the caller's to reap.
    pub fn run(self, prompt: &str, time_limit: Duration, on_event: &mut dyn FnMut(TurnEvent)) -> Turn {
        let Self { mut connection, inputs, options, launcher, control } = self;
        let watch = TurnWatch::new(inputs, launcher.cancel().clone(), time_limit, on_event);
        let tools = Toolset::new(&options, launcher.is_confined());
        let mut conversation = Dialogue { options: &options, control: &control, watch, unanswered: Vec::new() };
        let outcome = connection.wait_until_initialized(&mut conversation.watch).and_then(|initialized| {
            search::ensure_unpacked(&options.program, &launcher, &initialized);
            match options.transport {
                Transport::Acp => conversation.over_acp(connection, &tools, prompt),
                Transport::Print => {
                    drop(connection);
                    conversation.in_print_mode(&initialized, launch(&options, &launcher), &tools, prompt)
                }
            }
        });
        conversation.into_turn(outcome)
    }
}

fn launch<'a>(options: &'a Options, launcher: &'a Launcher) -> Launch<'a> {
    // Grok's own profiles may hide the job's folder.
    let private_folder = options.sandbox.is_none().then_some(&*options.private_folder);
    let sandbox = options.sandbox.as_deref();
    Launch {
        program: &options.program,
        launcher,
        directory: &options.directory,
        private_folder,
        sandbox,
        shell_prefix: &options.shell_prefix,
    }
}

/// How one prompt ended, and the answer as JSON if Grok has parsed it.
type Replied = Result<(Stop, Option<Value>), Halt>;

struct Dialogue<'a, 'w> {
    options: &'a Options,
    control: &'a Control,
    watch: TurnWatch<'w>,
    /// Messages that went out in a prompt to which the model has not responded.
    unanswered: Vec<String>,
}

impl Dialogue<'_, '_> {
    fn over_acp(&mut self, mut connection: Connection, tools: &Toolset, prompt: &str) -> Result<Option<Value>, Halt> {
        let options = self.options;
        let opened = Handshake { connection: &mut connection, watch: &mut self.watch, options, tools }.open()?;
        let mut session = AcpSession::new(connection, opened.id, options, self.control);
        let outcome = self.converse(prompt, opened.has_rules, &mut |prompt, watch| session.run(prompt, watch));
        self.watch.warnings.extend(self.control.close());
        session.leave(outcome.is_err(), &mut self.watch);
        outcome
    }

    fn in_print_mode(
        &mut self,
        initialized: &Value,
        launch: Launch,
        tools: &Toolset,
        prompt: &str,
    ) -> Result<Option<Value>, Halt> {
        let mut session = PrintSession::open(launch, initialized, self.options, tools, &mut self.watch)?;
        self.converse(prompt, false, &mut |prompt, watch| Ok((session.run(prompt, watch)?, None)))
    }

    /// Prompts until the model has answered in the right form and no message waits.
    fn converse(
        &mut self,
        prompt: &str,
        has_rules: bool,
        send: &mut dyn FnMut(&str, &mut TurnWatch) -> Replied,
    ) -> Result<Option<Value>, Halt> {
        let mut prompt = self.first_prompt(prompt, has_rules);
        let (mut mismatches, mut refusals) = (0, 0);
        loop {
            self.watch.begin_prompt()?;
            let turns_before = self.watch.progress.turns;
            let replied = send(&self.options.for_model(&prompt), &mut self.watch);
            let has_failed = matches!(replied, Err(_) | Ok((Stop::RateLimited(_), _)));
            if !has_failed || self.watch.progress.turns > turns_before {
                self.unanswered.clear();
            }
            prompt = match replied? {
                (Stop::CallRefused, _) => self.after_refusal(&mut refusals)?,
                (Stop::RateLimited(_), _) => self.require_turns_left(0).map(|()| brief::after_rate_limit())?,
                (Stop::Answered, parsed) => match self.check_answer(parsed) {
                    Err(faults) => self.after_mismatch(&faults, &mut mismatches)?,
                    Ok(structured) => {
                        self.unanswered = self.control.take_or_close();
                        if self.unanswered.is_empty() {
                            return self.require_answer(structured);
                        }
                        brief::messages(&self.unanswered)
                    }
                },
            };
        }
    }

    fn first_prompt(&mut self, prompt: &str, has_rules: bool) -> String {
        let mut prompt = brief::with_turn_limit(prompt, self.options.max_turns);
        if let Some(rules) = self.options.rules.as_ref().filter(|_| !has_rules) {
            prompt = brief::with_rules(&prompt, rules);
        }
        self.unanswered = self.control.take_steering();
        if !self.unanswered.is_empty() {
            prompt = format!("{prompt}\n\n{}", brief::messages(&self.unanswered));
        }
        match &self.options.schema {
            Some(schema) => brief::with_schema(&prompt, schema),
            None => prompt,
        }
    }

    fn after_refusal(&self, refusals: &mut u64) -> Result<String, Halt> {
        *refusals += 1;
        self.require_turns_left(*refusals).map(|()| brief::after_refusal())
    }

    /// Grok counts turns afresh for each prompt, so the limit over several prompts is kept here.
    fn require_turns_left(&self, used_at_least: u64) -> Result<(), Halt> {
        if self.watch.progress.turns.max(used_at_least) >= u64::from(self.options.max_turns) {
            return Err(failure::out_of_turns(self.options.max_turns));
        }
        Ok(())
    }

    fn after_mismatch(&mut self, faults: &str, mismatches: &mut u32) -> Result<String, Halt> {
        *mismatches += 1;
        if *mismatches > SCHEMA_RETRIES {
            let detail = format!("the answer did not fit the schema in {mismatches} tries: {faults}");
            return Err(failure::stopped(ReasonCode::SchemaMismatch, detail));
        }
        self.watch.progress.answer = ModelText::default();
        Ok(brief::after_mismatch(faults))
    }

    fn check_answer(&self, parsed: Option<Value>) -> Result<Option<Value>, String> {
        let Some(schema) = &self.options.schema else { return Ok(None) };
        let answer = parsed.map_or_else(|| schema::parse(self.watch.progress.answer.last_message()), Ok)?;
        schema::check(schema, answer).map(Some)
    }

    /// A write job is judged by its change, but a read job has nothing else to show.
    fn require_answer(&self, structured: Option<Value>) -> Result<Option<Value>, Halt> {
        if !self.options.kind.writes() && structured.is_none() && self.watch.progress.answer.last_message().is_empty() {
            return Err(failure::worker_error("Grok ended its turn without an answer"));
        }
        Ok(structured)
    }

    fn into_turn(self, outcome: Result<Option<Value>, Halt>) -> Turn {
        let usage = self.watch.usage();
        let TurnWatch { progress, mut warnings, .. } = self.watch;
        warnings.extend(self.unanswered.iter().map(|text| undelivered(text)).chain(self.control.close()));
        if !progress.refused.is_empty() {
            let detail = format!("not run, for want of approval: {}", Reason::list(&progress.refused));
            warnings.push(Warning::new(WarningCode::ToolRefused, detail));
        }
        if let Some(cause) = &progress.shell_fault {
            warnings
                .push(Warning::new(WarningCode::ShellFailed, format!("the worker's shell could not start: {cause}")));
        }
        let (end, structured) =
            outcome.map_or_else(|halt| (halt.into(), None), |structured| (WorkerEnd::Finished, structured));
        Turn { end, answer: progress.answer.whole(), structured, usage, session: progress.session, warnings }
    }
}
