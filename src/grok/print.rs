//! `transport = "print"`: one run of `grok --prompt-file` for each prompt, read as the same updates.

use std::ffi::OsString;
use std::path::Path;
use std::sync::mpsc::SyncSender;
use std::thread;

use anyhow::Result;
use serde_json::Value;

use super::child::{Frames, Launch};
use super::command_logs::session_folder;
use super::failure::{self, Halt, Stop, worker_error};
use super::handshake::{conversation_lost, is_logged_in};
use super::models::{Catalog, Choice};
use super::tools::Toolset;
use super::update::{GrokUpdate, text};
use super::watch::{Input, Seen, TurnWatch};
use super::{Options, Session};
use crate::settings::ApprovalMode;

pub(super) struct PrintSession<'a> {
    launch: Launch<'a>,
    options: &'a Options,
    tools: &'a Toolset,
    choice: Choice,
    /// The session that the next run continues.
    earlier: Option<Session>,
}

impl<'a> PrintSession<'a> {
    /// Print mode drops an effort that a model lacks, so the choice is made from the catalog in `initialize`'s answer.
    pub fn open(
        launch: Launch<'a>,
        initialized: &Value,
        options: &'a Options,
        tools: &'a Toolset,
        watch: &mut TurnWatch,
    ) -> Result<Self, Halt> {
        let catalog = Catalog::from_state(&initialized["_meta"]["modelState"]);
        if !is_logged_in(initialized) {
            return Err(failure::not_logged_in());
        }
        let mut choice = catalog.choose(options)?;
        catalog.require_usual_agent(&choice.model)?;
        watch.progress.model = Some(choice.model.clone());
        watch.progress.effort = choice.effort.map(|effort| effort.to_string());
        watch.warnings.extend(choice.warning.take());
        // Given a session that it does not have, Grok would start a login to look for it online.
        let earlier = options.resume.clone().filter(|session| session_folder(&session.id).is_some());
        if earlier != options.resume {
            watch.warnings.push(conversation_lost());
        }
        Ok(Self { launch, options, tools, choice, earlier })
    }

    pub fn run(&mut self, prompt: &str, watch: &mut TurnWatch) -> Result<Stop, Halt> {
        let directory = self.options.directory.clone();
        let continued = self.earlier.clone().filter(|earlier| earlier.directory == directory);
        let session = continued.unwrap_or_else(|| Session { id: uuid::Uuid::new_v4().to_string(), directory });
        let started = self.launch.spawn(|scratch| self.arguments(prompt, &session, scratch));
        let (mut process, _, frames) = started.map_err(|error| worker_error(format!("{error:#}")))?;
        self.earlier = Some(session.clone());
        if watch.progress.session.is_none() {
            watch.name_session(session);
        }
        let inputs = watch.listen_afresh();
        thread::spawn(move || forward(frames, &inputs));
        let refusals_before = watch.progress.refused.len();
        let end = loop {
            match watch.next()? {
                Seen::Reply(_, Ok(end)) => break end,
                Seen::Responded { .. } => watch.report_usage(),
                Seen::Closed(cause) => return Err(worker_error(process.explain(&cause))),
                _ => {}
            }
        };
        watch.progress.bill = watch.progress.bill.and_printed(&end);
        if end["type"] == "error" {
            return Err(failure::from_message(&innermost(text(&end["message"]))));
        }
        let was_refused = watch.progress.refused.len() > refusals_before;
        Stop::from_reason(&text(&end["stopReason"]), was_refused, self.options.max_turns)
    }

    fn arguments(&self, prompt: &str, session: &Session, scratch: &Path) -> Result<Vec<OsString>> {
        let prompt_file = scratch.join("prompt.txt");
        std::fs::write(&prompt_file, prompt)?;
        let permission_mode = match self.options.approval_mode {
            ApprovalMode::All => "bypassPermissions",
            ApprovalMode::Auto => "auto",
            ApprovalMode::Ask => "default",
        };
        let mut flags = vec![
            "--verbatim".to_owned(),
            "--no-leader".to_owned(),
            "--output-format=streaming-json".to_owned(),
            format!("--model={}", self.choice.model),
            format!("--permission-mode={permission_mode}"),
            format!("--max-turns={}", self.options.max_turns),
            format!("--tools={}", self.tools.allowed.join(",")),
            format!("--disallowed-tools={}", self.tools.denied.join(",")),
        ];
        flags.extend(self.choice.effort.map(|effort| format!("--effort={effort}")));
        flags.extend(self.earlier.as_ref().map(|earlier| format!("--resume={}", earlier.id)));
        if self.earlier.as_ref() != Some(session) {
            flags.push(format!("--session-id={}", session.id));
            flags.extend(self.earlier.is_some().then(|| "--fork-session".to_owned()));
        }
        flags.push("--prompt-file".to_owned());
        Ok(flags.into_iter().map(OsString::from).chain([prompt_file.into()]).collect())
    }
}

/// The message itself, where Grok has wrapped it as `Internal error: {"message": …}`.
fn innermost(message: String) -> String {
    let data = message.strip_prefix("Internal error: ").and_then(|data| serde_json::from_str::<Value>(data).ok());
    data.map_or(message, |data| text(data.get("message").unwrap_or(&data)))
}

/// Queues each line as an update, and the last one as the prompt's reply.
fn forward(mut frames: Frames, inputs: &SyncSender<Input>) {
    let last = loop {
        let line: Value = match frames.read() {
            Ok(frame) => serde_json::from_str(&frame).unwrap_or_default(),
            Err(cause) => break Input::Closed(cause),
        };
        if line["type"] == "end" || line["type"] == "error" {
            break Input::Reply(0, Ok(line));
        }
        if GrokUpdate::from_printed(&line).is_some_and(|update| inputs.send(Input::Update(None, update)).is_err()) {
            return;
        }
    };
    let _ = inputs.send(last);
}
