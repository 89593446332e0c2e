//! Many jobs from four servers and the CLI on one repository, with faults at seeded moments, while the user commits and
//! collects garbage. `SOAK_JOBS=200` is the long form, and `SOAK_SEED` picks another run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{SUPERVISOR, WORKER, assert_nothing_is_left, id, kill};
use crate::support::*;

/// The last one is the CLI.
const CLIENTS: usize = 5;
/// Each client's unfinished jobs; together they overfill the four slots.
const BATCH: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    Right,
    Wrong,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    KillServer,
    KillSupervisor,
    KillWorker,
    Cancel,
}

#[derive(Debug)]
struct Plan {
    cue: String,
    file: String,
    work: Work,
    fault: Fault,
    /// The fault strikes this long after the job has left the queue, so that it also hits the gaps between phases.
    delay: Duration,
}

impl Plan {
    fn new(number: usize, random: &mut fastrand::Rng, world: &World) -> Self {
        let faults =
            [Fault::KillServer, Fault::KillSupervisor, Fault::KillSupervisor, Fault::KillWorker, Fault::Cancel];
        let plan = Self {
            cue: format!("Job <{number}>"),
            file: format!("jobs/{number}.txt"),
            work: random.choice([Work::Right, Work::Right, Work::Right, Work::Wrong, Work::Nothing]).unwrap(),
            fault: random.choice(faults).filter(|_| random.bool()).unwrap_or(Fault::None),
            delay: Duration::from_millis(random.u64(..1000)),
        };
        let steps = match plan.work {
            Work::Right => vec![write(&plan.file, &plan.cue), fixtures::fix("calc.sh")],
            Work::Wrong => vec![write(&plan.file, &plan.cue), fixtures::wrong_fix("calc.sh")],
            Work::Nothing => vec![],
        };
        world.model().script(&plan.cue, steps);
        plan
    }

    fn assert_true(&self, receipt: &Value, project: &Project, requests: &[Request]) {
        let (status, reasons) = (receipt["status"].as_str().unwrap(), codes(&receipt["reasons"]));
        let is_undisturbed = match self.work {
            Work::Right => status == "ok" && project.read_on_branch(receipt, "calc.sh").contains("a + b"),
            Work::Wrong => status == "blocked" && reasons == ["TESTS_FAILED"],
            Work::Nothing => status == "no_changes",
        };
        let shows_fault = match self.fault {
            Fault::None | Fault::KillServer => false,
            Fault::KillSupervisor => status == "failed" && reasons == ["INTERRUPTED"],
            Fault::KillWorker => reasons.contains(&"WORKER_ERROR") && status != "ok",
            Fault::Cancel => status == "cancelled",
        };
        assert!(is_undisturbed || shows_fault, "{self:?}: {receipt:#}");
        // The model hears of an edit only after it has been made.
        if requests.iter().any(|request| request.mentions(&self.cue) && !request.texts("tool").is_empty()) {
            assert_eq!(project.read_on_branch(receipt, &self.file), self.cue, "{self:?}");
        }
        let changed = receipt["changed_files"].as_array().into_iter().flatten();
        assert!(changed.clone().all(|path| path == "calc.sh" || *path == self.file), "{self:?}: {receipt:#}");
    }
}

struct Client<'a> {
    world: &'a World,
    project: &'a Project,
    server: Option<Mcp>,
}

impl Client<'_> {
    fn start(&self, plan: &Plan) -> String {
        let task = json!({"objective": plan.cue});
        let started = match &self.server {
            Some(server) => server.call("execute", json!({"task": task, "wait_seconds": 0})).json,
            None => self.project.json(&["run", "--detach", "--task", &task.to_string()]),
        };
        id(&started).to_owned()
    }

    fn receipt(&self, job: &str, waits: bool) -> Value {
        match &self.server {
            Some(server) => {
                server.call("poll", json!({"job_id": job, "wait_seconds": if waits { 600 } else { 0 }})).json
            }
            None => self.project.json(&["show", job, "--wait"][..2 + usize::from(waits)]),
        }
    }

    fn strike(&mut self, plan: &Plan, job: &str) {
        wait_until("the job leaves the queue", || self.receipt(job, false)["status"] != "queued");
        thread::sleep(plan.delay);
        match plan.fault {
            Fault::None => {}
            Fault::KillServer => self.server = self.server.take().map(Mcp::kill).map(|()| self.project.mcp()),
            Fault::KillSupervisor => drop(kill(self.world, job, SUPERVISOR)),
            Fault::KillWorker => drop(kill(self.world, job, WORKER)),
            Fault::Cancel => drop(self.project.bridge(&["cancel", job]).output()),
        }
    }

    fn run<'p>(mut self, plans: &[&'p Plan]) -> Vec<(&'p Plan, Value)> {
        let mut receipts = Vec::new();
        for batch in plans.chunks(BATCH) {
            let jobs: Vec<_> = batch.iter().map(|plan| (*plan, self.start(plan))).collect();
            jobs.iter().filter(|(plan, _)| plan.fault != Fault::None).for_each(|(plan, job)| self.strike(plan, job));
            receipts.extend(jobs.iter().map(|(plan, job)| (*plan, self.receipt(job, true))));
        }
        receipts
    }
}

/// Returns the number of commits. Each leaves a staged, an unstaged and an untracked change behind.
fn keep_working(project: &Project, is_over: &AtomicBool) -> usize {
    let rounds = (1..).take_while(|round| *round == 1 || !is_over.load(Ordering::Relaxed)).map(|round| {
        project.write(&format!("notes/{}.txt", round % 20), round.to_string());
        project.commit("Take a note");
        project.shell(&format!("echo {round} > staged; git add staged; echo more >> staged; echo {round} > untracked"));
        project.git(&["gc", "--quiet"]);
    });
    rounds.count()
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn every_job_ends_true_and_keeps_its_work() {
    let world = &World::new();
    let project = &world.project(fixtures::MAKE);
    let mut random = fastrand::Rng::with_seed(setting("SOAK_SEED", 1));
    let plans: Vec<_> = (0..setting("SOAK_JOBS", 30) as usize).map(|n| Plan::new(n, &mut random, world)).collect();
    let config_before = project.read(".git/config");

    let is_over = AtomicBool::new(false);
    let (receipts, commits) = thread::scope(|threads| {
        let user = threads.spawn(|| keep_working(project, &is_over));
        let client = |number| {
            let plans: Vec<_> = plans.iter().skip(number).step_by(CLIENTS).collect();
            let server = (number + 1 < CLIENTS).then(|| project.mcp());
            threads.spawn(move || Client { world, project, server }.run(&plans))
        };
        let clients: Vec<_> = (0..CLIENTS).map(client).collect();
        let receipts: Vec<_> = clients.into_iter().map(thread::ScopedJoinHandle::join).collect();
        is_over.store(true, Ordering::Relaxed);
        (receipts.into_iter().flat_map(Result::unwrap).collect::<Vec<_>>(), user.join().unwrap())
    });

    let requests = world.model().requests();
    let mut statuses = std::collections::BTreeMap::<_, usize>::new();
    for (plan, receipt) in &receipts {
        plan.assert_true(receipt, project, &requests);
        *statuses.entry(receipt["status"].as_str().unwrap()).or_default() += 1;
    }
    println!("{statuses:?} beside {commits} commits and collections");
    assert_eq!(receipts.len(), plans.len());
    assert_eq!(project.branches().len(), receipts.iter().filter(|(_, receipt)| receipt["branch"].is_string()).count());
    assert_nothing_is_left(world, project);

    let untracked = if commits == 1 { ["AM staged", "?? untracked"] } else { ["MM staged", " M untracked"] };
    assert_eq!(project.git(&["status", "--short", "--ignored"]), untracked.join("\n"));
    assert_eq!(project.git(&["rev-list", "--count", "main"]), (commits + 1).to_string());
    assert_eq!((project.read(".git/config"), project.git(&["stash", "list"])), (config_before, String::new()));
}
