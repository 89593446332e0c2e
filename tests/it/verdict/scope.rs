//! What a job may change.

use serde_json::json;

use super::projects::*;
use super::{Job, job};
use crate::support::fixtures::fix;
use crate::support::*;

#[test]
fn every_kind_of_change_counts_under_any_name() {
    let job = Job::prepare(&[SCRIPT, &[("old é.txt", "a"), ("gone.txt", "b"), ("app/[id].sh", "c")]], json!({}));
    let work = "mv 'old é.txt' ./-new.txt; rm gone.txt; chmod +x 'app/[id].sh'; printf '\\0\\1' > a.bin";
    let job = job.run(json!({"expected_artifacts": ["calc.sh"]}), [fix("calc.sh"), shell(work)]);
    let job = job.ends(&["UNEXPECTED_FILES"]).says("reasons", "-new.txt, a.bin, app/[id].sh, gone.txt, old é.txt");
    let all = json!({"expected_artifacts": ["calc.sh", "-new.txt", "*.bin", "app/[id].sh", "gone.txt", "old é.txt"]});
    job.says("hint", "allowed_paths").judge_again(all).ends(&[]);
}

#[test]
fn no_task_opens_the_project_file_or_a_protected_path() {
    let job = Job::prepare(&[SCRIPT], json!({"protected_paths": ["deploy"]}));
    let steps = [fix("calc.sh"), write("deploy/key", "x"), write(".grok-mcp.json", "{\"preset\": \"max\"}")];
    let job = job.run(json!({"allowed_paths": ["calc.sh", "deploy", ".grok-mcp.json"]}), steps);
    job.ends(&["PROTECTED_FILES"]).says("reasons", ".grok-mcp.json, deploy/key");
}

#[test]
fn a_lock_file_that_the_workers_test_run_made_is_neither_committed_nor_blamed() {
    let job = Job::prepare(&[RUST], json!({}));
    let job =
        job.run(json!({"expected_artifacts": ["src/lib.rs"]}), [fix("src/lib.rs"), shell("cargo test")]).ends(&[]);
    assert_eq!(job.receipt["changed_files"], json!(["src/lib.rs"]));
    let steps = [fix("src/lib.rs"), edit("Cargo.toml", "0.1.0", "0.2.0"), shell("cargo test")];
    let job = job.run(json!({"expected_artifacts": ["src/lib.rs", "Cargo.toml"]}), steps).ends(&[]);
    assert_eq!(job.receipt["changed_files"], json!(["Cargo.lock", "Cargo.toml", "src/lib.rs"]));
}

#[test]
fn a_link_may_not_lead_out_of_the_repository() {
    let inside = job(&[SCRIPT], [fix("calc.sh"), shell("mkdir bin; ln -s ../calc.sh bin/calc")]).ends(&[]);
    let mended = inside.world.write("tmp/calc.sh", "echo $(($1 + $2))\n");
    let steps = [shell(&format!("ln -sf {} calc.sh; ln -s ../up up", mended.display()))];
    inside.run(json!({}), steps).ends(&["UNEXPECTED_FILES"]).says("reasons", "calc.sh, up");
}

#[test]
fn a_root_in_a_subfolder_is_judged_from_there() {
    let mut job = Job::prepare(&[&[("shared.txt", "a")]], json!({}));
    let root = job.world.folder("project/tests/tool");
    SCRIPT.iter().for_each(|(path, text)| root.write(path, text));
    root.configure(json!({"preset": "standard", "repair_rounds": 0}));
    job.project = root;

    let job = job.run(json!({"expected_artifacts": ["calc.sh"]}), [fix("calc.sh")]).ends(&[]).costs(1);
    let job = job.run(json!({}), [fix("calc.sh"), shell("echo b > ../../shared.txt")]).ends(&["UNEXPECTED_FILES"]);
    job.run(json!({}), [write("Makefile", "check:\n")])
        .ends(&["TESTS_WEAKENED"])
        .says("reasons", "tests/tool/Makefile");
}
