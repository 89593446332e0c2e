//! Jobs that wait for their turn, repeat an id, or lose their supervisor.

use serde_json::{Value, json};

use crate::support::*;

fn detach(project: &Project, task: Value) -> String {
    let started = project.json(&["run", "--detach", "--task", &task.to_string()]);
    started["job_id"].as_str().unwrap_or_else(|| panic!("{started:#}")).to_owned()
}

fn kill_supervisor(world: &World) {
    let (pid, _) = world.processes().into_iter().find(|(_, command)| command.contains("supervise")).unwrap();
    world.signal(pid, "KILL");
}

#[test]
fn jobs_past_the_limit_start_in_order_on_the_base_of_their_submission() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.settings("concurrency = 1");
    world.model().script("", [hold(&gate), fixtures::fix("calc.sh")]);
    let jobs = ["first", "second", "third", "fourth"].map(|name| {
        project.write("draft.txt", name);
        detach(&project, json!({"objective": format!("Fix add, {name}")}))
    });
    project.write("draft.txt", "later");
    gate.wait_reached();

    let waiting = project.json(&["show", &jobs[3]]);
    assert_eq!((&waiting["status"], gate.arrivals()), (&json!("queued"), 1), "{waiting:#}");
    project.bridge(&["cancel", &jobs[2]]).output();
    assert_eq!(project.json(&["show", &jobs[2], "--wait"])["status"], "cancelled");
    gate.release();

    let last = project.json(&["show", &jobs[3], "--wait"]);
    assert_eq!((&last["status"], project.read_on_branch(&last, "draft.txt").as_str()), (&json!("ok"), "fourth"));
    let name = |request: &Request| {
        ["first", "second", "third", "fourth"].into_iter().find(|it| request.mentions(&format!("add, {it}")))
    };
    let mut order: Vec<_> = world.model().requests().iter().filter_map(name).collect();
    order.dedup();
    assert_eq!(order, ["first", "second", "fourth"]);
}

#[test]
fn a_repeated_correlation_id_returns_the_running_job() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [hold(&gate), fixtures::fix("calc.sh")]);
    let task = json!({"objective": "Fix add", "correlation_id": "Ticket 12: ../$(x)"});
    let job = detach(&project, task.clone());
    assert_eq!(detach(&project, task.clone()), job);

    gate.release();
    assert_eq!(project.json(&["show", &job, "--wait"])["branch"], format!("grok/ticket-12-x-{job:.4}"));
    assert_ne!(detach(&project, task), job);
}

#[test]
fn a_dead_supervisors_work_is_committed_and_its_processes_are_ended() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [fixtures::fix("calc.sh"), shell("setsid sleep 600 >/dev/null 2>&1 &"), hold(&gate)]);
    let job = detach(&project, json!({"objective": "Fix add"}));
    gate.wait_reached();
    kill_supervisor(&world);

    let receipt = project.json(&["show", &job, "--wait"]);
    assert_eq!(
        (&receipt["status"], codes(&receipt["reasons"])),
        (&json!("failed"), vec!["INTERRUPTED"]),
        "{receipt:#}"
    );
    assert!(project.read_on_branch(&receipt, "calc.sh").contains("a + b"));
    world.assert_no_process_is_left();

    // Its tests are green, but nobody has said that the work is whole, until a person adds to it.
    assert_eq!(codes(&project.run(json!({"resume": job}))["reasons"]), ["WORKER_ERROR"]);
    project.git(&["switch", "--quiet", receipt["branch"].as_str().unwrap()]);
    project.commit("Finish by hand");
    assert_eq!(project.run(json!({"resume": job}))["status"], "ok");
}

#[test]
fn what_tests_wrote_before_the_supervisor_died_is_not_committed() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh")]);
    let job = detach(&project, json!({"objective": "Fix add", "test_commands": ["echo x > calc.sh; exec sleep 601"]}));
    wait_until("the tests run", || world.processes().iter().any(|(_, command)| command.starts_with("sleep 601")));
    kill_supervisor(&world);

    // The next job is the first to find it dead.
    assert_eq!(project.run(json!({"objective": "Fix add"}))["status"], "ok");
    world.assert_no_process_is_left();
    assert!(project.read_on_branch(&project.json(&["show", &job]), "calc.sh").contains("a + b"));
    assert_eq!(project.run(json!({"resume": job, "test_commands": ["make check"]}))["status"], "ok");
}

#[test]
fn a_test_that_stops_its_own_daemon_sees_it_go() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh")]);
    let stop_daemon = "pid=$(setsid sleep 600 >/dev/null 2>&1 & echo $!); kill $pid; while kill -0 $pid; do :; done";
    project.configure(json!({"test_commands": [stop_daemon], "test_timeout_seconds": 60}));
    assert_eq!(project.run(json!({"objective": "Fix add"}))["status"], "ok");
}

#[test]
fn a_store_from_a_newer_version_is_left_alone() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.bridge(&["jobs"]).output().success();
    let store = rusqlite::Connection::open(world.state().join("jobs.sqlite")).unwrap();
    store.pragma_update(None, "user_version", 999).unwrap();
    assert_eq!(project.json(&["jobs"])["error"]["code"], "RESTART_NEEDED");
}

#[test]
fn economy_sets_what_was_spent_beside_what_was_returned() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.settings("economy = true");
    world.model().script("", [fixtures::fix("calc.sh"), shell("seq 5000 > numbers.txt")]);
    let mcp = project.mcp();
    let result = mcp.execute(json!({"objective": "Fix add"}));
    assert!((3000..=4096).contains(&result.bytes), "{}", result.bytes);

    let totals = mcp.call("economy", json!({})).json;
    assert_eq!(totals["worker_tokens"], 3 * Model::TOKENS_PER_CALL);
    assert_eq!(totals["worker_cost_usd"], 3.0 * Model::USD_PER_CALL);
    assert_eq!(totals["bytes_returned_to_hosts"], result.json.to_string().len() + result.text.len());
}

#[test]
fn a_dead_job_does_not_answer_to_its_correlation_id() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.model().script("", [hold(&gate)]);
    let task = json!({"objective": "Fix add", "correlation_id": "ticket"});
    let job = detach(&project, task.clone());
    gate.wait_reached();
    kill_supervisor(&world);
    wait_until("it is dead", || world.processes().iter().all(|(_, command)| !command.contains("supervise")));

    assert_ne!(detach(&project, task), job);
}

/// Gives the checkout an untracked file that git can only read through this command.
fn add_filtered_file(project: &Project, filter: &str) {
    project.git(&["config", "filter.odd.clean", filter]);
    project.git(&["config", "filter.odd.required", "true"]);
    project.write(".git/info/attributes", "*.odd filter=odd\n");
    project.write("new.odd", "text\n");
}

#[test]
fn a_snapshot_that_fails_is_reported_without_waiting_for_the_queue() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    world.settings("concurrency = 1");
    world.model().script("", [hold(&gate)]);
    let ahead = detach(&project, json!({"objective": "Ahead"}));
    add_filtered_file(&project, "false");

    let receipt = project.run(json!({"objective": "Behind"}));

    assert_eq!(codes(&receipt["reasons"]), ["SETUP_FAILED"], "{receipt:#}");
    assert_eq!(project.json(&["show", &ahead])["status"], "running");
}

#[test]
fn a_job_is_cancelled_while_its_snapshot_hangs() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    add_filtered_file(&project, "sleep 603");
    for command in [&["run", "Fix add"][..], &["review"]] {
        let submitter = project.bridge(command).spawn();
        wait_until("the filter runs", || world.processes().iter().any(|(_, line)| line.starts_with("sleep 603")));

        let job = project.json(&["show"])["job_id"].as_str().unwrap().to_owned();
        project.bridge(&["cancel", &job]).output();

        submitter.wait().exits(130);
        world.assert_no_process_is_left();
    }
}
