//! `grok-delegate apply`

use super::*;
use crate::support::{Gate, hold, wait_until};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n";

impl Bench {
    fn apply(&self, receipt: &Value) -> Value {
        self.json(&["apply", id(receipt)])
    }
}

#[test]
fn every_kind_of_change_arrives_uncommitted_and_the_index_is_left_alone() {
    let bench = Bench::new(&[("dir/gone", ""), ("tool", ""), ("to-folder", "a"), ("to-file/a", "b"), ("case", "c")]);
    bench.shell("echo mine > staged; git add staged; echo mine > untracked");
    let receipt = bench.ok_job(
        r"rm -r dir to-folder to-file; mkdir to-folder; touch -- to-folder/a to-file '-é [1]'; chmod +x tool
          ln -s tool link; printf '\0\1' > binary; mv case CASE",
    );
    let index = std::fs::read(bench.path().join(".git/index")).unwrap();
    let output = bench.bridge(&["apply", id(&receipt)]).output().success();
    assert_mentions(&output.stdout, &["12 files", "  calc.sh\n"]);
    assert_eq!(std::fs::read(bench.path().join(".git/index")).unwrap(), index);
    assert_eq!(bench.apply(&receipt)["changed_files"], json!([]));
    assert!(!bench.path().join("dir").exists());
    assert_eq!(
        bench.shell("git add --all; git write-tree"),
        bench.git(&["log", "-1", "--format=%T", text(&receipt, "branch")])
    );
}

#[test]
fn the_users_later_edits_stay_and_the_snapshot_is_not_brought_back() {
    let bench = Bench::new(&[("list", LINES), ("draft", "committed")]);
    bench.write("draft", "abandoned");
    let receipt = bench.ok_job("printf 'one\\n2\\n3\\n4\\n5\\n6\\n7\\n' > list");
    bench.shell("git checkout draft; echo 8 >> list; git commit --quiet -am Eight; echo 9 >> list; chmod +x list");
    assert_eq!(bench.apply(&receipt)["changed_files"], json!(["calc.sh", "list"]));
    assert_eq!(bench.read("list"), "one\n2\n3\n4\n5\n6\n7\n8\n9\n");
    assert_eq!(bench.shell("test -x list; cat draft"), "committed");
}

#[test]
fn a_conflict_changes_nothing_and_names_the_files() {
    let bench = Bench::new(&[("list", LINES), ("doomed", ""), ("removed", ""), (".gitignore", "*.local\n")]);
    let receipt = bench.ok_job("echo job | tee list removed both folder; rm doomed; mkdir linked; touch linked/file");
    bench.world.folder("elsewhere");
    bench.shell(
        "echo me | tee list doomed both; rm removed; mkdir folder; touch folder/a.local; ln -s ../elsewhere linked",
    );
    let before = bench.state();
    let refusal = bench.bridge(&["--json", "apply", id(&receipt)]).output().exits(2).json();
    assert_eq!(refusal["error"]["code"], "APPLY_CONFLICT");
    assert!(
        text(&refusal["error"], "message").ends_with(": both, doomed, folder, linked/file, list, removed"),
        "{refusal}"
    );
    assert_eq!(bench.state(), before);
}

#[test]
fn a_filter_that_fails_halfway_changes_nothing() {
    let bench = Bench::new(&[(".gitattributes", "zebra filter=broken\n")]);
    let receipt = bench.ok_job("touch apple; echo z > zebra");
    bench.shell("git config filter.broken.smudge false; git config filter.broken.required true");
    let before = bench.state();
    bench.bridge(&["apply", id(&receipt)]).output().exits(1);
    assert_eq!(bench.state(), before);
}

#[test]
fn a_move_that_fails_halfway_is_undone() {
    let bench = Bench::new(&[(".gitattributes", "last filter=racer\n"), ("to-folder", "mine"), ("gone", "mine")]);
    let receipt = bench.ok_job("rm gone to-folder; mkdir -p new/deep to-folder z; touch new/deep/a to-folder/a z/last");
    // The file appears after the checks, as if the user had saved it just then.
    bench.git(&["config", "filter.racer.smudge", "touch z; cat"]);
    let before = (bench.state(), bench.shell("ls -A"));
    assert_mentions(&bench.bridge(&["apply", id(&receipt)]).output().exits(2).stderr, &["nothing was applied"]);
    bench.shell("rm z");
    assert_eq!((bench.state(), bench.shell("ls -A")), before);
}

#[test]
fn a_resumed_job_applies_on_top_of_the_one_before_it() {
    let bench = Bench::new(&[("list", LINES)]);
    let first = bench.ok_job("echo first > list; touch temporary");
    bench.apply(&first);
    let second = expect(bench.job_with("echo second > list; rm temporary", json!({"resume": id(&first)})), "ok");
    assert_eq!(bench.apply(&second)["changed_files"], json!(["list", "temporary"]));
    assert_eq!(bench.read("list"), "second\n");

    bench.git(&["checkout", "."]);
    assert_eq!(bench.apply(&second)["changed_files"], json!(["calc.sh", "list"]));
}

#[test]
fn only_an_ok_job_applies_without_force() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    let blocked = expect(bench.job_with("touch attempt", json!({})), "blocked");
    assert_eq!(bench.apply(&blocked)["error"]["code"], "JOB_NOT_OK");
    assert_eq!(bench.json(&["apply", id(&blocked), "--force"])["changed_files"], json!(["attempt"]));

    let running = bench.start([hold(&gate)]);
    assert_eq!(bench.json(&["apply", &running, "--force"])["error"]["code"], "JOB_NOT_ENDED");
    gate.release();
    let unchanged = expect(bench.json(&["show", &running, "--wait"]), "no_changes");
    assert_eq!(bench.apply(&unchanged)["error"]["code"], "NOTHING_TO_APPLY");
    assert_eq!(bench.json(&["apply", "00000000"])["error"]["code"], "JOB_UNKNOWN");
}

impl Bench {
    /// Has `script` run each time that git writes a file whose filter is `hook`.
    fn on_checkout(&self, script: &str) {
        self.git(&["config", "filter.hook.smudge", &format!("{script}; cat")]);
    }
}

#[test]
fn a_file_saved_meanwhile_is_merged_and_not_overwritten() {
    let bench = Bench::new(&[(".gitattributes", "hook filter=hook\n"), ("list", LINES), ("doomed", "")]);
    let receipt = bench.ok_job("sed -i s/1/one/ list; touch hook added; rm doomed");
    let before = bench.state();
    for (path, undo) in [("doomed", "git checkout --quiet doomed"), ("added", "rm added")] {
        bench.on_checkout(&format!("echo saved > {path}"));
        assert_mentions(text(&bench.apply(&receipt)["error"], "message"), &["conflicts", path]);
        assert_eq!((bench.read(path), bench.git(&["status", "--short"]).lines().count()), ("saved\n".into(), 1));
        bench.shell(undo);
    }
    bench.on_checkout("echo again >> list");
    assert_mentions(text(&bench.apply(&receipt)["error"], "message"), &["list keeps changing"]);
    assert_eq!(bench.read("list"), format!("{LINES}{}", "again\n".repeat(4)));
    assert_eq!(bench.state().lines().count(), before.lines().count() + 2);

    bench.write("list", LINES);
    bench.on_checkout("grep -q seven list || sed -i s/7/seven/ list");
    bench.bridge(&["apply", id(&receipt)]).output().success();
    assert_eq!(bench.read("list"), "one\n2\n3\n4\n5\n6\nseven\n");
}

#[test]
fn applies_at_once_all_land() {
    let bench = Bench::new(&[("list", LINES)]);
    let jobs = ["1/one", "4/four", "7/seven"].map(|edit| bench.ok_job(&format!("sed -i s/{edit}/ list")));
    for _ in 0..10 {
        for apply in jobs.each_ref().map(|job| bench.bridge(&["apply", id(job)]).spawn()) {
            apply.wait().success();
        }
        assert_eq!(bench.read("list"), "one\n2\n3\nfour\n5\n6\nseven\n");
        assert_eq!(bench.shell("git checkout --quiet .; git status --short --ignored"), "");
    }
}

#[test]
fn an_interrupt_before_any_file_is_touched_applies_nothing() {
    let bench = Bench::new(&[(".gitattributes", "hook filter=hook\n")]);
    let receipt = bench.ok_job("touch hook");
    bench.shell("mkfifo ../reached ../go");
    bench.on_checkout("echo > ../reached; read line < ../go");
    let before = bench.state();
    let apply = bench.bridge(&["apply", id(&receipt)]).spawn();
    bench.shell("cat ../reached");
    apply.signal("INT");
    bench.shell("echo > ../go");
    assert_mentions(&apply.wait().stderr, &["nothing was applied"]);
    assert_eq!(bench.state(), before);
}

#[test]
fn an_apply_that_is_stopped_halfway_loses_no_file_and_is_finished_by_the_next() {
    let bench = Bench::new(&[("gone/file", "")]);
    bench.shell("mkdir many; for n in $(seq 1000 3999); do printf '1\n2\n3\n4\n' > many/$n; done");
    bench.commit("Many");
    let receipt = bench.ok_job("sed -i s/1/one/ many/*; rm -r gone");
    let count = |text: &str| bench.shell(&format!("cat many/* | grep -cx {text} || true"));
    for signal in ["KILL", "INT"] {
        bench.shell("git checkout --quiet .; echo mine | tee -a many/1000 >> many/3999");
        let apply = bench.bridge(&["apply", id(&receipt)]).spawn();
        wait_until("the first file has changed", || bench.read("many/1000").starts_with("one"));
        apply.signal(signal);
        apply.wait();
        assert_eq!((count("4"), count("mine")), ("3000".into(), "2".into()));
        assert!(signal == "KILL" || count("one") == "3000", "one Ctrl-C lets it finish");

        bench.bridge(&["apply", id(&receipt)]).output().success();
        assert_eq!((count("one"), count("mine")), ("3000".into(), "2".into()));
        assert_eq!(bench.shell("LC_ALL=C ls -A | xargs"), ".git .grok-mcp.json Makefile calc.sh many");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_keeps_its_permissions_but_for_the_executable_bits_that_the_job_changed() {
    let bench = Bench::new(&["private", "shared", "tool", "to-run", "to-read"].map(|name| (name, "1\n")));
    bench.shell("echo own > old; chmod 600 private old; chmod 664 shared; chmod 750 tool to-read; chmod 640 to-run");
    bench.commit("Modes");
    let receipt = bench.ok_job("echo 2 | tee private shared tool; chmod +x to-run; chmod -x to-read; mv old new");
    bench.apply(&receipt);
    assert_eq!(bench.shell("stat -c %a private shared tool to-run to-read new | xargs"), "600 664 750 750 640 600");
    assert_eq!(bench.read("private"), "2\n");
}
