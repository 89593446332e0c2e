//! Makes the trials that the verdict needs, and no others.

use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use super::examination::Examination;
use super::judge::{Needed, Verdict, altered_by_tests, judge_runs, weakening};
use super::known::is_known;
use super::parts::{Parts, Reach, Sides};
use super::rules::{Attempt, Rules};
use super::trial::{Standing, Trial};
use super::trials::{TestSite, Trials};
use crate::contract::{RepoPath, WorkerEnd};
use crate::ecosystem;
use crate::git::{Change, Oid, Repo};

/// The bug that a job fixed may be an endless loop, so the base gets this long, plus a multiple of the job's own time.
const BASE_PATIENCE: Duration = Duration::from_secs(120);
const BASE_TIME_FACTOR: f64 = 5.0;

/// It fails if a run is cancelled, and may leave any tree shown.
pub fn examine(repo: &Repo, rules: &Rules, attempt: Attempt, site: &mut dyn TestSite) -> Result<Examination> {
    let mut examination = Examination::untested(attempt);
    let Attempt { base, tree, changes, worker, .. } = &examination.attempt;
    examination.outward_links = outward_links(repo, rules, changes)?;
    if changes.is_empty() || !rules.needs_tests(changes) || *worker == Some(WorkerEnd::Cancelled) {
        return Ok(examination);
    }
    // The queries compile while the tests run.
    let languages: Vec<_> = changes.iter().filter_map(|change| ecosystem::language_of(&change.path)).collect();
    std::thread::spawn(move || languages.iter().for_each(|language| _ = language.query()));

    let reach = Reach::of(repo, *base, rules)?;
    let mut trials = Trials { rules, reach: &reach, site };
    let work = run_with_retries(&mut trials, *tree, &mut examination.flaky)?;
    trials.remember(&work);
    let suspects_exits = !work.runs.iter().all(|run| run.report.shows_early_exit);
    let parts = Parts::sort(repo, rules, &reach, &examination.attempt, suspects_exits)?;
    let mut examiner = Examiner { repo, trials, parts: &parts, examination: &mut examination, work: &work };
    examiner.add_trials()?;
    Ok(examination)
}

/// Tries the tests on a `tree` that no job has touched: `ok` if jobs can be judged by them.
pub fn check(repo: &Repo, rules: &Rules, tree: Oid, withheld: Vec<String>, site: &mut dyn TestSite) -> Result<Verdict> {
    let attempt = Attempt { base: tree, tree, changes: Vec::new(), worker: None, findings: Vec::new(), withheld };
    let mut examination = Examination::untested(attempt);
    let mut trials = Trials { rules, reach: &Reach::of(repo, tree, rules)?, site };
    let trial = run_with_retries(&mut trials, tree, &mut examination.flaky)?;
    trials.remember(&trial);
    (examination.base, examination.work) = (Some(trial.clone()), Some(trial));
    Ok(judge_runs(rules, &examination))
}

/// Whether a trial of `tree` is in the cache.
pub fn is_remembered(rules: &Rules, tree: Oid, site: &mut dyn TestSite) -> bool {
    Trials { rules, reach: &Reach::default(), site }.recall(tree).is_some()
}

struct Examiner<'a> {
    repo: &'a Repo,
    trials: Trials<'a>,
    parts: &'a Parts,
    examination: &'a mut Examination,
    work: &'a Trial,
}

impl Examiner<'_> {
    fn add_trials(&mut self) -> Result<()> {
        let (rules, work) = (self.trials.rules, self.work);
        self.examination.edits = self.parts.edits.clone();
        self.examination.work = Some(work.clone());
        let needs_explaining = |standing: &Standing| !standing.is_green() && *standing != Standing::TimedOut;
        if work.standings(self.examination.excuses(rules), None).iter().any(needs_explaining)
            || altered_by_tests(rules, &self.examination.attempt, work).next().is_some()
        {
            self.add(Needed::Base)?;
        }
        if work.is_green(self.examination.excuses(rules), self.examination.base.as_ref()) {
            while let Err(needed) = weakening(rules, self.examination) {
                self.add(needed)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, needed: Needed) -> Result<()> {
        let base = self.examination.attempt.base;
        match needed {
            Needed::Base => match self.trials.recall(base) {
                Some(trial) => self.examination.base = Some(trial),
                None => self.add(Needed::FreshBase)?,
            },
            Needed::FreshBase => {
                let time_limit = BASE_PATIENCE + Duration::from_secs_f64(self.work.seconds() * BASE_TIME_FACTOR);
                let trial = self.trials.run(base, time_limit)?;
                self.trials.remember(&trial);
                self.examination.base = Some(trial);
            }
            Needed::Control => self.examination.control = Some(self.control(Sides::CONTROL)?),
            Needed::RunnerControl => self.examination.runner_control = Some(self.control(Sides::RUNNER_CONTROL)?),
        }
        Ok(())
    }

    /// A failure in a file that the job did not touch may be chance, and is tried once more before it counts.
    fn control(&mut self, sides: Sides) -> Result<Trial> {
        let tree = self.parts.compose(self.repo, sides)?;
        let earlier = [Some(self.work), self.examination.control.as_ref()];
        if let Some(same) = earlier.into_iter().flatten().find(|trial| trial.tree == tree) {
            return Ok(same.clone());
        }
        let trial = run_with_retries(&mut self.trials, tree, &mut self.examination.flaky)?;
        let edits = &self.parts.edits;
        let stems: Vec<_> =
            edits.controlled.iter().filter_map(|it| Some(it.to_path().file_stem()?.to_str()?.to_owned())).collect();
        let known_failures = &self.trials.rules.known_failures;
        let is_excused = |name: &String| is_known(known_failures, name) || is_known(&edits.named_tests, name);
        let failures: Vec<_> = failures(&trial).filter(|name| !is_excused(name)).collect();
        let is_unrelated = |name: &String| !stems.iter().any(|stem| name.contains(stem));
        if failures.is_empty() || !failures.iter().all(is_unrelated) {
            return Ok(trial);
        }
        let again = self.trials.run(tree, Duration::MAX)?;
        if again.is_green(self.examination.excuses(self.trials.rules), self.examination.base.as_ref()) {
            self.examination.flaky.extend(failures);
        }
        Ok(again)
    }
}

fn failures(trial: &Trial) -> impl Iterator<Item = String> {
    trial.runs.iter().flat_map(|run| run.report.failures()).map(ToString::to_string)
}

/// Adds what failed before the last trial to `flaky`. A retry starts from the clean tree, so that it cannot pass on
/// what the failed run left behind.
fn run_with_retries(trials: &mut Trials<'_>, tree: Oid, flaky: &mut Vec<String>) -> Result<Trial> {
    let mut trial = trials.run(tree, Duration::MAX)?;
    for _ in 0..trials.rules.test_retries {
        let unnamed =
            trial.runs.iter().filter(|run| run.alone() == Standing::Failed && run.report.failures().count() == 0);
        let named = failures(&trial).filter(|name| !is_known(&trials.rules.known_failures, name));
        let red: Vec<_> = named.chain(unnamed.map(|run| run.command.clone())).collect();
        if red.is_empty() || trial.runs.iter().any(|run| run.exit_code.is_none()) {
            break;
        }
        flaky.extend(red);
        trial = trials.run(tree, Duration::MAX)?;
    }
    flaky.sort();
    flaky.dedup();
    Ok(trial)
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
