//! Runs the tests that the verdict needs, and no others.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::edits::Controls;
use super::evidence::{Attempt, Evidence, Rules};
use super::judge::{Verdict, altered_by_tests, judge_runs, weakened};
use super::output;
use super::suite::{Run, Standing, Suite};
use crate::contract::{RepoPath, WorkerEnd, Written};
use crate::git::{Change, Oid, Repo};
use crate::process::{Exit, Finished};

/// A place where tests can run.
pub trait TestSite {
    /// Puts `tree` in place. Called before every pass over the commands.
    fn show(&mut self, tree: Oid) -> Result<()>;
    /// Runs one command, with all its output going to a new file.
    fn run(&mut self, command: &str) -> Result<Ran>;
    /// Goes back to the tree that was shown, and tells what differed from it.
    fn restore(&mut self) -> Result<Vec<Written>>;
    /// `key` stands for the tree and the commands; the site adds its environment.
    fn cached_baseline(&self, key: &str) -> Option<String>;
    fn cache_baseline(&mut self, key: &str, value: &str);
}

pub struct Ran {
    pub finished: Finished,
    pub log: PathBuf,
}

/// Gathers the evidence on `attempt`. It fails if a run is cancelled, and may leave any tree shown.
pub fn examine(repo: &Repo, rules: &Rules, attempt: Attempt, site: &mut dyn TestSite) -> Result<Evidence> {
    let mut evidence = Evidence::untested(attempt);
    evidence.outward_links = outward_links(repo, rules, &evidence.attempt.changes)?;
    let Attempt { changes, worker, .. } = &evidence.attempt;
    if changes.is_empty() || !rules.needs_tests(changes) || *worker == Some(WorkerEnd::Cancelled) {
        return Ok(evidence);
    }
    let mut tester = Tester { rules, site };
    let (work, flaky) = tester.run_with_retries(evidence.attempt.tree)?;
    let shows_early_exit = work.runs.iter().all(|run| run.report.shows_early_exit);
    let (edits, controls) = Controls::plan(repo, rules, &evidence.attempt, shows_early_exit)?;
    (evidence.edits, evidence.flaky) = (edits, flaky);

    let needs_explaining = |standing: &Standing| !standing.is_green() && *standing != Standing::TimedOut;
    if work.standings(&rules.known_failures, None).iter().any(needs_explaining)
        || altered_by_tests(rules, &evidence.attempt, &work).next().is_some()
    {
        tester.add_baseline(&mut evidence)?;
    }
    let is_green = work.is_green(&rules.known_failures, evidence.baseline.as_ref());
    evidence.work = Some(work);
    if is_green {
        tester.add_controls(repo, &controls, &mut evidence)?;
    }
    Ok(evidence)
}

/// Tries the tests on a `tree` that no job has touched: `ok` if jobs can be judged by them.
pub fn check(rules: &Rules, tree: Oid, withheld: Vec<String>, site: &mut dyn TestSite) -> Result<Verdict> {
    let attempt = Attempt { base: tree, tree, changes: Vec::new(), worker: None, findings: Vec::new(), withheld };
    let (work, flaky) = Tester { rules, site }.run_with_retries(tree)?;
    let evidence = Evidence { baseline: Some(work.clone()), work: Some(work), flaky, ..Evidence::untested(attempt) };
    Ok(judge_runs(rules, &evidence))
}

fn outward_links(repo: &Repo, rules: &Rules, changes: &[Change]) -> Result<Vec<RepoPath>> {
    let mut links = Vec::new();
    for Change { path, new, .. } in changes {
        let Some(link) = new.filter(|entry| entry.is_symlink()) else { continue };
        let target = repo.blob(link.id)?.content().to_vec();
        let depth = path.as_bytes().split_str("/").count() - 1;
        let stays_inside = target.split_str("/").try_fold(depth, |depth, part| match part {
            b".." => depth.checked_sub(1),
            b"." | b"" => Some(depth),
            _ => Some(depth + 1),
        });
        let is_requested = rules.scope.expected.iter().chain(&rules.scope.allowed).any(|entry| entry.literal == *path);
        if (target.starts_with(b"/") || stays_inside.is_none()) && !is_requested {
            links.push(path.clone());
        }
    }
    Ok(links)
}

struct Tester<'a> {
    rules: &'a Rules,
    site: &'a mut dyn TestSite,
}

impl Tester<'_> {
    /// Makes each run that the check for weakened tests asks for, until it can decide.
    fn add_controls(&mut self, repo: &Repo, controls: &Controls, evidence: &mut Evidence) -> Result<()> {
        let tree = evidence.attempt.tree;
        while let Err(missing) = weakened::check(self.rules, evidence) {
            match missing {
                weakened::Missing::Baseline => self.add_baseline(evidence)?,
                weakened::Missing::Control => {
                    evidence.control = Some(self.run_with_retries(controls.tree(repo, tree)?)?.0);
                }
                weakened::Missing::RunnerControl => {
                    let runner_tree = controls.runner_tree(repo, tree)?;
                    evidence.runner_control = Some(match &evidence.control {
                        Some(control) if control.tree == runner_tree.to_string() => control.clone(),
                        _ => self.run_with_retries(runner_tree)?.0,
                    });
                }
            }
        }
        Ok(())
    }

    fn add_baseline(&mut self, evidence: &mut Evidence) -> Result<()> {
        let base = evidence.attempt.base;
        let scripts: Vec<_> = self.rules.test_commands.iter().map(|command| self.script(command)).collect();
        let key = serde_json::to_string(&(env!("CARGO_PKG_VERSION"), base.to_string(), scripts))?;
        evidence.baseline = self.site.cached_baseline(&key).and_then(|json| serde_json::from_str(&json).ok());
        if evidence.baseline.is_none() {
            let suite = self.run(base)?;
            // These tell of the machine and not of the tree, and the user may be about to mend them.
            let is_fleeting = |standing: &Standing| matches!(standing, Standing::TimedOut | Standing::CannotStart(_));
            if !suite.standings(&[], None).iter().any(is_fleeting) {
                self.site.cache_baseline(&key, &serde_json::to_string(&suite)?);
            }
            evidence.baseline = Some(suite);
        }
        Ok(())
    }

    /// The last run, and what failed before it. A retry starts from the clean tree, so that it cannot pass on what
    /// the failed run left behind.
    fn run_with_retries(&mut self, tree: Oid) -> Result<(Suite, Vec<String>)> {
        let (mut suite, mut flaky) = (self.run(tree)?, Vec::new());
        for _ in 0..self.rules.test_retries {
            let standings = suite.standings(&self.rules.known_failures, None);
            if !standings.contains(&Standing::Failed) || standings.contains(&Standing::TimedOut) {
                break;
            }
            for (run, _) in suite.runs.into_iter().zip(standings).filter(|(_, standing)| *standing == Standing::Failed)
            {
                let is_unnamed = run.report.failures.is_empty();
                flaky.extend(run.report.failures.into_iter().chain(is_unnamed.then_some(run.command)));
            }
            suite = self.run(tree)?;
        }
        flaky.sort();
        flaky.dedup();
        Ok((suite, flaky))
    }

    /// Cargo stops at the first red target, so a known failure would keep all later tests from ever running.
    fn script(&self, command: &str) -> String {
        if self.rules.known_failures.is_empty() || command.contains("fail-fast") {
            return command.to_owned();
        }
        let words: Vec<_> = command.split(' ').collect();
        let is_runner = |pair: &[&str]| matches!(pair, ["cargo", "test"] | ["nextest", "run"]);
        match words.windows(2).rposition(is_runner) {
            Some(place) => [&words[..place + 2], &["--no-fail-fast"], &words[place + 2..]].concat().join(" "),
            None => command.to_owned(),
        }
    }

    /// Nothing is restored between commands, since one may build what the next one tests.
    fn run(&mut self, tree: Oid) -> Result<Suite> {
        self.site.show(tree)?;
        let mut runs = Vec::new();
        for command in &self.rules.test_commands {
            let Ran { finished, log } = self.site.run(&self.script(command))?;
            let exit_code = match finished.exit {
                Exit::Code(code) => Some(code),
                Exit::TimedOut => None,
                Exit::Cancelled => bail!("the tests were cancelled"),
            };
            let output = File::open(&log).with_context(|| format!("cannot read {}", log.display()))?;
            let (report, seconds) = (output::read(command, output)?, finished.elapsed.as_secs_f64());
            let is_requested = self.rules.task_commands.contains(command);
            runs.push(Run { command: command.clone(), is_requested, exit_code, seconds, report, log });
            if exit_code.is_none() {
                break;
            }
        }
        Ok(Suite { tree: tree.to_string(), runs, written: self.site.restore()? })
    }
}
