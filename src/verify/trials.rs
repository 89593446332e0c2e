//! Running trials, and remembering their results.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};

use super::harness::Harness;
use super::parts::Reach;
use super::rules::Rules;
use super::trial::{CommandRun, Standing, Trial};
use crate::contract::Written;
use crate::ecosystem;
use crate::git::Oid;
use crate::process::{Exit, Finished};
use crate::report::Console;
use crate::syntax::shell;

/// A place where tests can run.
pub trait TestSite {
    /// Puts `tree` in place. Called before every pass over the commands.
    fn show(&mut self, tree: Oid) -> Result<()>;
    /// Runs one command. All its output goes to `watcher`, and to a new file.
    fn run(&mut self, invocation: &Invocation<'_>, watcher: &mut dyn Write) -> Result<Ran>;
    /// Goes back to the tree that was shown, and tells what differed from it.
    fn restore(&mut self) -> Result<Vec<Written>>;
    /// The project's root.
    fn directory(&self) -> PathBuf;
    /// A folder outside the tree that tests may write, and whose path stays the same from job to job.
    fn scratch(&self) -> PathBuf;
    fn environment(&self) -> &BTreeMap<OsString, OsString>;
    /// `key` stands for a tree and the commands; the site adds its environment and dependencies.
    fn recall(&self, key: &str) -> Option<String>;
    fn remember(&mut self, key: &str, value: &str);
}

pub struct Invocation<'a> {
    pub script: &'a str,
    pub variables: &'a BTreeMap<OsString, OsString>,
    /// The project's own limit applies too.
    pub time_limit: Duration,
}

pub struct Ran {
    pub finished: Finished,
    pub log: PathBuf,
}

pub struct Trials<'a> {
    pub rules: &'a Rules,
    pub reach: &'a Reach,
    pub site: &'a mut dyn TestSite,
}

impl Trials<'_> {
    pub fn recall(&self, tree: Oid) -> Option<Trial> {
        let trial = serde_json::from_str(&self.site.recall(&self.key(tree))?).ok()?;
        Some(Trial { is_recalled: true, ..trial })
    }

    /// One job's own trial is often the next job's base.
    pub fn remember(&mut self, trial: &Trial) {
        // These tell of the machine and not of the tree, and the user may be about to mend them.
        let is_fleeting = |run: &CommandRun| matches!(run.alone(), Standing::TimedOut | Standing::CannotStart(_));
        if let Some(json) = serde_json::to_string(trial).ok().filter(|_| !trial.runs.iter().any(is_fleeting)) {
            self.site.remember(&self.key(trial.tree), &json);
        }
    }

    /// Nothing is restored between commands, since one may build what the next one tests.
    pub fn run(&mut self, tree: Oid, time_limit: Duration) -> Result<Trial> {
        self.site.show(tree)?;
        let (mut runs, mut time_left) = (Vec::new(), time_limit);
        for command in &self.rules.test_commands {
            let run = self.run_command(command, time_left)?;
            time_left = time_left.saturating_sub(Duration::from_secs_f64(run.seconds));
            let has_timed_out = run.exit_code.is_none();
            runs.push(run);
            if has_timed_out {
                break;
            }
        }
        Ok(Trial { tree, runs, written: self.site.restore()?, is_recalled: false })
    }

    fn run_command(&mut self, command: &str, time_limit: Duration) -> Result<CommandRun> {
        let directory = self.site.directory();
        let harness =
            Harness::install(self.site.scratch().join("shims"), &directory, self.reach, self.site.environment())?;
        let mut console = Console::new(ecosystem::runner_table()?);
        let invocation = Invocation { script: &self.script(command), variables: &harness.variables, time_limit };
        let Ran { finished, log } = self.site.run(&invocation, &mut console)?;
        let exit_code = match finished.exit {
            Exit::Code(code) => Some(code),
            Exit::TimedOut => None,
            Exit::Cancelled => bail!("the tests were cancelled"),
        };
        let folder = format!("{}{}", directory.display(), std::path::MAIN_SEPARATOR);
        Ok(CommandRun {
            command: command.to_owned(),
            is_requested: self.rules.task_commands.iter().any(|requested| requested == command),
            exit_code,
            seconds: finished.elapsed.as_secs_f64(),
            report: console.finish(command, &folder, |runner| harness.listings(runner)),
            log,
        })
    }

    /// Some runners stop at the first red target, so a known failure would keep all later tests from ever running.
    fn script(&self, command: &str) -> String {
        if self.rules.known_failures.is_empty() || command.contains("fail-fast") {
            return command.to_owned();
        }
        let with_flag = shell::commands(command).iter().rev().find_map(|step| {
            let (runner, place) = ecosystem::runner_in(step)?;
            let (start, rest) = command.split_at_checked(*step.ends.get(place - 1)?)?;
            runner.keep_going.filter(|flag| !command.contains(flag)).map(|flag| format!("{start} {flag}{rest}"))
        });
        with_flag.unwrap_or_else(|| command.to_owned())
    }

    fn key(&self, tree: Oid) -> String {
        let scripts: Vec<_> = self.rules.test_commands.iter().map(|command| self.script(command)).collect();
        format!("{} {tree} {scripts:?}", env!("CARGO_PKG_VERSION"))
    }
}
