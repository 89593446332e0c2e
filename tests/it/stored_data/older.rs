//! The state folder that 0.1.0 left.

use serde_json::{Value, json};

use super::released::*;
use crate::support::*;

#[track_caller]
fn assert_nothing_was_set_aside(world: &World, project: &Project, receipt: &Value) {
    assert!(!world.state().join("saved").exists(), "{receipt:#}");
    assert!(!project.branches().iter().any(|branch| branch.contains("saved")), "{receipt:#}");
    assert!(!codes(&receipt["warnings"]).contains(&"LANE_EDITS_SAVED"), "{receipt:#}");
}

#[test]
fn every_job_is_listed_and_shown_with_all_its_parts() {
    let world = World::new();
    let project = unpack(&world);

    let jobs = project.json(&["jobs"])["jobs"].take();
    let listed: Vec<_> = jobs.as_array().unwrap().iter().map(|job| json!([job["job_id"], job["status"]])).collect();
    let ended = [(LAST, "ok"), (DEAD, "failed"), (CONSULT, "ok"), (RESUMED, "ok"), (BLOCKED, "blocked"), (OK, "ok")];
    assert_eq!(json!(listed), json!(ended));

    for job in [OK, BLOCKED, RESUMED, CONSULT, LAST] {
        let sql = "SELECT json FROM documents WHERE job = ? AND name = 'receipt'";
        let stored: String = super::store(&world).query_row(sql, [job], |row| row.get(0)).unwrap();
        let shown = project.json(&["show", job]);
        for (field, value) in serde_json::from_str::<serde_json::Map<_, _>>(&stored).unwrap() {
            // A later job has taken the lane of all but the last.
            assert!(shown[&field] == value || (field == "worktree_path" && job != LAST), "{field} of {shown:#}");
        }
    }
    let parts = [
        (BLOCKED, "diff", "+echo $((a * b))"),
        (BLOCKED, "tests", "Error 1"),
        (BLOCKED, "files", "calc.sh\n"),
        (BLOCKED, "events", "$ make check"),
        (BLOCKED, "receipt", "TESTS_FAILED"),
        (CONSULT, "answer", "It subtracts."),
    ];
    for (job, part, text) in parts {
        let shown = project.bridge(&["show", job, "--part", part]).output().success();
        assert!(shown.stdout.contains(text), "{part}: {shown}");
    }
}

#[test]
fn its_jobs_are_applied() {
    for job in [OK, RESUMED, LAST] {
        let world = World::new();
        let project = unpack(&world);
        project.bridge(&["apply", job]).output().success();
        assert!(project.read("calc.sh").contains("a + b"));
        assert_eq!(project.git(&["status", "--short"]), " M calc.sh\n?? draft.txt");
    }
}

#[test]
fn its_jobs_are_resumed_and_judged_again() {
    let world = World::new();
    let project = unpack(&world);
    world.model().script("Add a manual", [write("manual.txt", "How to add")]);

    assert_eq!(project.run(json!({"resume": OK}))["status"], "ok");
    let receipt = project.run(json!({"resume": RESUMED, "objective": "Add a manual"}));

    assert_eq!((&receipt["status"], &receipt["branch"]), (&json!("ok"), &json!("grok/break-add-a1bm")), "{receipt:#}");
    assert_eq!(receipt["changed_files"], json!(["calc.sh", "manual.txt"]));
    assert_nothing_was_set_aside(&world, &project, &receipt);
}

#[test]
fn its_dead_job_is_recovered_with_its_work() {
    let world = World::new();
    let project = unpack(&world);

    let receipt = project.json(&["show", DEAD]);

    assert_eq!(codes(&receipt["reasons"]), ["INTERRUPTED"], "{receipt:#}");
    assert_eq!(receipt["changed_files"], json!(["notes.txt"]), "{receipt:#}");
    assert_eq!(project.read_on_branch(&receipt, "notes.txt"), "half done\n");
    assert_nothing_was_set_aside(&world, &project, &receipt);
}

#[test]
fn its_lanes_serve_new_jobs_under_its_settings_and_project_file() {
    let world = World::new();
    let (project, gate) = (unpack(&world), Gate::new());
    world.model().script("", [hold(&gate), fixtures::fix("calc.sh")]);
    let pool = std::fs::read_dir(world.state().join("lanes")).unwrap().next().unwrap().unwrap().path();
    let arguments = ["--json", "run", "Fix add", "--test", "grep built deps/library"];

    let runs = [(); 2].map(|()| project.bridge(&arguments).spawn());
    gate.wait_reached_by(2);
    gate.release();

    let mut lanes = runs.map(|run| {
        let receipt = run.wait().success().json();
        assert_nothing_was_set_aside(&world, &project, &receipt);
        assert!(receipt["warnings"].to_string().contains("12 turns cut to max_turns_cap, 10"), "{receipt:#}");
        assert_eq!(receipt["tests"][0]["command"], "make check");
        std::path::PathBuf::from(receipt["worktree_path"].as_str().unwrap())
    });
    lanes.sort();
    assert_eq!(lanes, ["1/project", "2/project"].map(|lane| pool.join(lane)));
    project.git(&["fsck", "--strict", "--no-dangling"]);
}

#[test]
fn its_guided_session_goes_on() {
    let world = World::new();
    unpack(&world);
    let (mcp, session) = (world.mcp(Host::rootless()), json!({"session_id": SESSION}));

    assert_eq!(mcp.call("session_next", session.clone()).json["done"], true);
    assert_eq!(mcp.call("session_end", session).json["answer"], "It subtracts.");
}

#[test]
fn doctor_mends_a_repository_that_was_moved_and_its_jobs_follow() {
    let world = World::new();
    unpack(&world).shell("mv ../project ../renamed");
    let project = world.folder("renamed");
    assert!(project.command("git").arg("branch").output().stderr.contains("Invalid path"));

    assert!(project.bridge(&["doctor"]).output().stdout.contains("mended"));

    project.shell("git branch; git switch --quiet --create other; git gc --quiet; git fsck --no-dangling");
    assert_eq!(project.json(&["show", CONSULT])["answer"], "It subtracts.");
    assert_eq!(project.read_on_branch(&project.json(&["show", DEAD]), "notes.txt"), "half done\n");
    project.bridge(&["apply", LAST]).output().success();
    let plan = project.json(&["clean", "--older-than", "0"]);
    let cleaned = project.json(&["clean", "--older-than", "0", "--confirm", plan["token"].as_str().unwrap()]);
    assert_nothing_was_set_aside(&world, &project, &cleaned);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn its_lanes_are_mended_by_any_projects_next_job() {
    let world = World::new();
    let project = unpack(&world);
    world.project_named("other", fixtures::MAKE).bridge(&["init", "--check"]).output();
    world.assert_no_process_is_left();
    project.shell("mv ../project ../renamed; cd ../renamed; git branch; git gc --quiet");
}

#[test]
fn what_a_person_left_in_its_lane_is_saved() {
    let world = World::new();
    let project = unpack(&world);
    let lane = world.folder(project.json(&["show", LAST])["worktree_path"].as_str().unwrap());
    lane.shell("git commit --quiet --allow-empty --message Mine; echo more >> calc.sh");

    let plan = project.json(&["clean", "--older-than", "0"]);
    project.json(&["clean", "--older-than", "0", "--confirm", plan["token"].as_str().unwrap()]);

    assert_eq!(project.git(&["log", "-1", "--format=%s", &format!("grok/saved-{LAST}^")]), "Mine");
    assert_eq!(project.git(&["show", "--format=", "--name-only", &format!("grok/saved-{LAST}")]), "calc.sh");
}
