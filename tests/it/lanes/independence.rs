//! The user's repository depends on no lane, and keeps what a job needs for as long as it is needed.

use super::*;
use crate::support::{Gate, Host, hold};

const COLLECT: &str = "git reflog expire --expire=now --all; git gc --quiet --prune=now";

#[test]
fn a_moved_repository_works_and_has_its_jobs() {
    let bench = Bench::new(&[]);
    let (unchanged, job) = (bench.job_with("true", json!({})), bench.ok_job(""));
    bench.lane(&job).shell("touch mine; git add mine; git commit --quiet --message Mine");
    bench.shell("git clone --quiet . ../clone; mv ../project ../renamed");
    assert_eq!(bench.at("clone").json(&["show", id(&job)])["error"]["code"], "JOB_UNKNOWN");

    let moved = bench.at("renamed");
    moved.shell("git branch; git switch --quiet --create other; git fetch --quiet ../clone; git gc --quiet");
    assert_eq!(moved.git(&["worktree", "list"]).lines().count(), 1);
    let host = moved.world.mcp(Host::claude(&[moved.path()]));
    assert_eq!(host.call("poll", json!({"job_id": id(&job)})).json["status"], "ok");
    expect(moved.json(&["show", id(&unchanged)]), "no_changes");
    assert_eq!(moved.json(&["apply", id(&job)])["changed_files"], json!(["calc.sh"]));
    let resumed = expect(moved.job_with("touch more", json!({"resume": id(&job)})), "ok");
    assert_eq!(resumed["branch"], job["branch"]);

    let plan = moved.json(&["clean", "--older-than", "0"]);
    moved.json(&["clean", "--older-than", "0", "--confirm", text(&plan, "token")]);
    assert!(moved.pins("lanes").is_empty() && !Path::new(text(&job, "worktree_path")).exists());
    assert_eq!(moved.git(&["log", "-1", "--format=%s", &format!("grok/saved-{}", id(&job))]), "Mine");
}

#[test]
fn jobs_follow_their_repository_and_not_its_path_nor_a_copy() {
    let bench = Bench::new(&[]);
    let job = bench.ok_job("");
    bench.shell("cp -r . ../copy");
    assert_eq!(bench.at("copy").json(&["jobs"])["jobs"], json!([]));

    bench.shell("cd ..; mv project old; git clone --quiet --no-local --single-branch old project");
    let newer = bench.ok_job("");
    assert_eq!(newer["warnings"], Value::Null);
    for (folder, own) in [("old", &job), ("project", &newer)] {
        let jobs = bench.at(folder).json(&["jobs"])["jobs"].take();
        assert_eq!(jobs.as_array().unwrap().iter().map(id).collect::<Vec<_>>(), [id(own)]);
    }
    bench.at("old").bridge(&["apply", id(&job)]).output().success();
}

#[test]
fn a_copy_made_during_a_job_takes_over_no_job() {
    let bench = Bench::new(&[]);
    for (backup, count) in [("first", 1), ("second", 3)] {
        let gate = Gate::new();
        let running = bench.start([hold(&gate)]);
        gate.wait_reached();
        bench.shell(&format!("cp -a . ../{backup}"));
        gate.release();
        expect(bench.json(&["show", &running, "--wait"]), "no_changes");
        assert_eq!(bench.at(backup).json(&["jobs"])["jobs"], json!([]));
        assert_eq!(bench.json(&["jobs"])["jobs"].as_array().unwrap().len(), count);
        bench.ok_job("");
    }
}

#[test]
fn work_is_saved_when_the_repository_moves_during_a_job() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    let job = bench.start([shell("echo precious > work"), hold(&gate)]);
    gate.wait_reached();
    bench.shell("mv ../project ../renamed");
    gate.release();
    bench.world.assert_no_process_is_left();

    let moved = bench.at("renamed");
    expect(moved.json(&["show", &job]), "failed");
    assert_eq!(moved.git(&["show", &format!("grok/saved-{job}:work")]), "precious");
}

#[test]
fn gc_takes_nothing_from_a_job_until_it_is_cleaned() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    bench.world.settings("concurrency = 1");
    let unchanged = bench.start([hold(&gate)]);
    gate.wait_reached();
    bench.write("draft", "only the snapshot has this");
    let queued = bench.start([shell(&format!("{FIX}; grep -q snapshot draft && touch seen"))]);
    bench.shell(&format!("rm draft; {COLLECT}"));
    gate.release();
    expect(bench.json(&["show", &unchanged, "--wait"]), "no_changes");
    let job = expect(bench.json(&["show", &queued, "--wait"]), "ok");
    assert_eq!(bench.pins("jobs"), [id(&job)]);

    // The lane still shows the next job when that is cleaned, and stays warm.
    let next = bench.ok_job("");
    let plan = bench.json(&["clean", id(&next)]);
    bench.json(&["clean", id(&next), "--confirm", text(&plan, "token")]);
    bench.shell(&format!("git branch --quiet -D {}; {COLLECT}", text(&job, "branch")));
    bench.lane(&next).git(&["diff", "--quiet", "HEAD"]);
    assert_eq!(bench.json(&["apply", id(&job)])["changed_files"], json!(["calc.sh", "seen"]));

    let plan = bench.json(&["clean", "--older-than", "0"]);
    bench.json(&["clean", "--older-than", "0", "--confirm", text(&plan, "token")]);
    assert_eq!(bench.shell(&format!("{COLLECT}; git for-each-ref --format='%(refname)'")), "refs/heads/main");
    bench.command("git").args(["cat-file", "-e", text(&job, "base")]).output().exits(128);
}

#[test]
fn git_in_a_lane_sees_the_users_history_and_settings() {
    let bench = Bench::new(&[]);
    bench.shell(
        "git branch other; git tag --annotate --message One v1; git config own.answer 42; echo '*.mine' >> .git/info/exclude
         echo stashed >> Makefile; git stash --quiet",
    );
    let check = r#"git describe | grep -q ^v1-1; git diff --name-only other | grep -qx calc.sh; git check-ignore -q a.mine
                   test "$(git config own.answer)" = 42; test -z "$(git stash list)""#;
    bench.checked_job("", check);
    bench.git(&["tag", "v2"]);
    bench.checked_job("", "git rev-parse v2");
}
