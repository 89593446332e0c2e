//! The rig itself: the other tests mean nothing unless the real Grok CLI obeys the scripted model.

use crate::support::{Gate, Model, Project, Run, World, fail, fixtures, hold, say, shell, write};

fn grok(project: &Project, prompt: &str) -> Run {
    project.command("grok").args(["--always-approve", "--output-format", "json", "-p", prompt])
}

#[test]
fn the_real_grok_carries_out_a_script_and_reports_its_usage() {
    let world = World::new();
    let project = world.project(fixtures::PYTEST);
    world
        .model()
        .script("Fix it", [fixtures::fix("calc.py"), write("new.txt", "hi\n"), shell("pytest -q"), say("Fixed")]);

    let result = grok(&project, "Fix it").output().success().json();

    assert_eq!(result["text"], "Fixed");
    assert_eq!(result["total_cost_usd"], 4.0 * Model::USD_PER_CALL);
    assert_eq!(project.read("new.txt"), "hi\n");
    let results = world.model().last_request().texts("tool");
    assert!(results[2].contains("1 passed"), "{results:?}");
}

#[test]
fn conversations_follow_their_own_scripts_across_prompts() {
    let world = World::new();
    let project = world.project(&[]);
    let gate = Gate::new();
    world.model().script("Slow", [hold(&gate), say("first"), say("second")]);
    world.model().script("Broken", [fail(400)]);

    let slow = grok(&project, "Slow").spawn();
    gate.wait_reached();
    assert!(grok(&project, "Broken").output().exits(1).stdout.contains("400"));
    gate.release();
    let first = slow.wait().success().json();
    let second = grok(&project, "Slow again").args(["-r", first["sessionId"].as_str().unwrap()]).output().json();

    assert_eq!([&first["text"], &second["text"]], ["first", "second"]);
}

#[test]
fn a_stray_process_is_seen() {
    let world = World::new();
    let pid = world.folder("empty").shell("sleep 60 >/dev/null 2>&1 & echo $!").parse().unwrap();

    crate::support::wait_until("the stray is listed", || world.processes().iter().any(|(id, _)| *id == pid));
    world.signal(pid, "KILL");
    world.assert_no_process_is_left();
}
