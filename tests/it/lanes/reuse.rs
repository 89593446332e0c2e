//! The pool: lanes stay warm, keep nothing else of a job, and lose nothing of a person's.

use std::fs;

use super::*;
use crate::support::{Gate, codes, hold, wait_until};

#[test]
fn the_next_job_gets_the_same_lane_with_its_caches_and_nothing_else() {
    let bench = Bench::new(&[(".gitignore", "dist/\n"), ("untouched", "")]);
    let stamp = |lane: &Project| fs::metadata(lane.path().join("untouched")).unwrap().modified().unwrap();
    let build = "mkdir -p dist .mypy_cache; touch dist/app .mypy_cache/{CACHEDIR.TAG,warm}";
    let first = bench.checked_job("mkdir added; touch added/file", build);
    let (lane, written_at) = (bench.lane(&first), stamp(&bench.lane(&first)));
    assert_eq!(lane.path().file_name(), bench.path().file_name());
    assert!(lane.path().starts_with(bench.world.state()));
    bench.git(&["switch", "--quiet", text(&first, "branch")]);
    bench.shell("git switch --quiet main; touch newer; git add newer; git commit --quiet --message Newer");

    let second = bench.checked_job("", "test -e newer -a -e .mypy_cache/warm -a ! -e dist -a ! -e added");
    assert_eq!((&second["worktree_path"], stamp(&lane)), (&first["worktree_path"], written_at));
    assert_eq!(second["warnings"], Value::Null);
    assert_eq!(bench.json(&["show", id(&first)])["worktree_path"], Value::Null);
    assert_eq!(bench.json(&["show", id(&second)])["worktree_path"], second["worktree_path"]);
}

#[test]
fn what_a_person_left_in_an_idle_lane_is_saved() {
    let bench = Bench::new(&[(".gitignore", "*.local\n")]);
    let first = bench.ok_job("");
    bench.lane(&first).shell(
        "touch committed; git add committed; git commit --quiet --message Mine
         echo '# edited' >> calc.sh; echo new > untracked; echo secret > notes.local",
    );
    let second = bench.checked_job("", "test ! -e committed -a ! -e untracked -a ! -e notes.local");
    let saved = format!("grok/saved-{}", id(&first));
    assert_mentions(&details(&second, "LANE_EDITS_SAVED"), &[&saved, "notes.local"]);
    assert_eq!(bench.git(&["diff", "--name-only", text(&first, "branch"), &saved]), "calc.sh\ncommitted\nuntracked");
    assert_eq!(bench.git(&["log", "-1", "--format=%s", &format!("{saved}^")]), "Mine");
    assert_eq!(read(bench.world.state().join("saved").join(id(&first)).join("notes.local")), "secret\n");
}

#[test]
fn a_damaged_lane_is_mended_or_rebuilt() {
    let bench = Bench::new(&[("deep/file", "text")]);
    let damages = [
        r#"rm -rf "$PWD""#,
        "rm -rf .git deep Makefile",
        r#"rm -rf ../../1.lane/git"#,
        "rm ../../1.lane/record.json",
        r#"rm -rf "$(git rev-parse --git-dir)""#,
        r#"cd "$(git rev-parse --git-dir)"; echo junk | tee HEAD index; touch index.lock ../top.index.lock MERGE_HEAD"#,
        "echo junk > \"$(git rev-parse --git-dir)/config\"",
        "chmod -R a-w .",
        r#"cd ..; rm -rf project; ln -s ~ project"#,
        "rm -rf ../../../*",
    ];
    let mut receipt = bench.ok_job("");
    for damage in damages {
        bench.lane(&receipt).shell(damage);
        receipt = bench.checked_job("", "make check; grep -q text deep/file; git diff --quiet HEAD");
        assert_eq!((&receipt["changed_files"], &receipt["warnings"]), (&json!(["calc.sh"]), &Value::Null), "{damage}");
    }
    assert_eq!(bench.pins("lanes").len(), 1);
    bench.git(&["fsck", "--no-dangling"]);
}

#[test]
fn a_lost_cache_is_rebuilt_and_only_a_persons_work_is_saved() {
    let bench = Bench::new(&[(".gitignore", "*.local\n"), ("untouched", "")]);
    bench.configure(json!({"preset": "standard", "setup_commands": ["mkdir made; touch made/a.local plain"]}));
    let check = "test -e made/a.local -a -e plain -a -e .mypy_cache/CACHEDIR.TAG -a ! -e notes";
    let first = bench.checked_job("mkdir .mypy_cache; touch .mypy_cache/CACHEDIR.TAG", check);
    let lane = bench.lane(&first);
    let written_at = || fs::metadata(lane.path().join("untouched")).unwrap().modified().unwrap();
    let before = written_at();

    lane.shell("echo junk > ../../1.lane/inventory");
    let second = bench.checked_job("", check);
    assert_eq!((&second["warnings"], written_at()), (&Value::Null, before));

    lane.shell("echo mine | tee notes made/b.local >> Makefile; rm ../../1.lane/inventory");
    assert_mentions(&details(&bench.checked_job("", check), "LANE_EDITS_SAVED"), &["made/b.local"]);
    let saved = format!("grok/saved-{}", id(&second));
    assert_eq!(bench.git(&["diff", "--name-only", text(&second, "branch"), &saved]), "Makefile\nnotes");
    assert_eq!(read(bench.world.state().join("saved").join(id(&second)).join("made/b.local")), "mine\n");
}

#[test]
fn a_dead_jobs_work_is_found_without_the_cache() {
    let (bench, gate) = (Bench::new(&[("edited", "old"), ("deep/deleted", "")]), Gate::new());
    let lane = bench.lane(&bench.ok_job(""));
    let job = bench.start([shell("echo new | tee edited > created; rm -r deep"), hold(&gate)]);
    gate.wait_reached();
    lane.shell("rm ../../1.lane/inventory");
    bench.kill_supervisor();
    assert_eq!(bench.json(&["show", &job, "--wait"])["changed_files"], json!(["created", "deep/deleted", "edited"]));
}

#[test]
fn a_lane_of_a_later_version_is_left_alone() {
    let bench = Bench::new(&[]);
    let lane = bench.lane(&bench.ok_job(""));
    lane.write("../../1.lane/record.json", r#"{"format": 9999}"#);
    let next = bench.ok_job("");
    assert_ne!(bench.lane(&next).path(), lane.path());
    assert_eq!((&next["warnings"], lane.read("../../1.lane/record.json").len()), (&Value::Null, 16));
}

#[test]
fn a_persons_branches_and_stashes_in_an_idle_lane_are_saved() {
    let bench = Bench::new(&[]);
    let first = bench.ok_job("");
    bench.lane(&first).shell(
        "git switch --quiet --create mine; touch a; git add a; git commit --quiet -m Mine; git switch --quiet --detach main
         for name in one two; do echo $name >> Makefile; git stash --quiet --message $name; done",
    );
    assert_eq!(bench.shell("git stash list; git branch --list mine"), "");
    assert_mentions(&details(&bench.ok_job(""), "LANE_EDITS_SAVED"), &["grok/saved-"]);
    let saved = bench.shell("git for-each-ref --format='%(subject)' 'refs/heads/grok/saved-*' | sed 's/.*: //' | sort");
    assert_eq!(saved, "Mine\none\ntwo");
    bench.git(&["fsck", "--no-dangling"]);
}

impl Bench {
    fn kill_supervisor(&self) {
        let processes = self.world.processes();
        let (supervisor, _) = processes.iter().find(|(_, command)| command.contains("supervise")).unwrap();
        self.world.signal(*supervisor, "KILL");
        wait_until("the supervisor has gone", || self.world.processes().iter().all(|(pid, _)| pid != supervisor));
    }
}

#[test]
fn a_lane_deleted_during_a_job_fails_that_job_and_no_other() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    let lane = bench.lane(&bench.ok_job(""));
    let job = bench.start([shell(FIX), hold(&gate)]);
    gate.wait_reached();
    fs::remove_dir_all(lane.path()).unwrap();
    gate.release();
    let receipt = expect(bench.json(&["show", &job, "--wait"]), "failed");
    assert_mentions(&details(&receipt, "INTERRUPTED"), &["was deleted"]);
    assert_eq!(receipt["branch"], Value::Null);
    assert_eq!(bench.lane(&bench.ok_job("")).path(), lane.path());
}

#[test]
fn a_job_cancelled_during_its_tests_leaves_the_lane_warm_and_clean() {
    let bench = Bench::new(&[]);
    let lane = bench.lane(&bench.checked_job("", "mkdir .mypy_cache; touch .mypy_cache/CACHEDIR.TAG"));
    let task = bench.task([shell(FIX)], json!({"test_commands": ["touch litter; sleep 600"]}));
    let job = bench.json(&["run", "--detach", "--task", &task.to_string()]);
    wait_until("the tests run", || lane.path().join("litter").exists());
    expect(bench.json(&["cancel", id(&job)]), "cancelled");
    assert_eq!(bench.checked_job("", "test -d .mypy_cache -a ! -e litter")["warnings"], Value::Null);
}

#[test]
fn a_dead_jobs_work_reaches_its_own_branch() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    let job = bench.start([shell("echo precious > work"), hold(&gate)]);
    gate.wait_reached();
    bench.kill_supervisor();

    let next = bench.checked_job("", "test ! -e work");
    assert_eq!(next["warnings"], Value::Null);
    let dead = bench.json(&["show", &job]);
    assert_eq!(codes(&dead["reasons"]), ["INTERRUPTED"]);
    assert_eq!(bench.read_on_branch(&dead, "work"), "precious\n");
}

#[test]
fn jobs_at_once_get_a_lane_each_and_only_four_lanes_stay() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    bench.world.settings("concurrency = 5");
    let jobs: Vec<_> = (0..5).map(|n| bench.start([shell(&format!("{FIX}; touch own-{n}")), hold(&gate)])).collect();
    gate.wait_reached_by(5);
    let lanes = || bench.pins("lanes").len();
    assert_eq!(lanes(), 5);
    gate.release();
    for (n, job) in jobs.iter().enumerate() {
        let receipt = expect(bench.json(&["show", job, "--wait"]), "ok");
        assert_eq!(receipt["changed_files"], json!(["calc.sh", format!("own-{n}")]));
    }
    bench.world.assert_no_process_is_left();
    assert_eq!(lanes(), 4);
}

#[test]
fn a_lane_that_is_long_idle_goes_with_any_projects_next_job() {
    let bench = Bench::new(&[]);
    let first = bench.ok_job("");
    let lane = bench.lane(&first);
    lane.write("notes", "mine");
    let mut record: Value = serde_json::from_str(&lane.read("../../1.lane/record.json")).unwrap();
    record["used_at"]["secs_since_epoch"] = 0.into();
    lane.write("../../1.lane/record.json", record.to_string());

    bench.git(&["clone", "--quiet", ".", "../other"]);
    bench.at("other").ok_job("");
    bench.world.assert_no_process_is_left();
    assert!(!lane.path().exists());
    assert!(bench.pins("lanes").is_empty());
    assert_eq!(bench.git(&["show", &format!("grok/saved-{}:notes", id(&first))]), "mine");
}

#[test]
fn lanes_in_the_visible_tree_are_refused() {
    let bench = Bench::new(&[]);
    for parent in ["lanes", ".grok/../lanes", "."] {
        bench.world.settings(&format!("lanes_parent = '{parent}'"));
        assert_eq!(bench.job_with(FIX, json!({}))["error"]["code"], "SETTINGS_INVALID", "{parent}");
    }
}
