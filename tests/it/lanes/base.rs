//! A job starts from what the user sees.

use super::*;

#[test]
fn uncommitted_work_is_in_the_base_and_not_in_the_diff() {
    let bench = Bench::new(&[("staged", "old"), ("edited", "old"), ("deleted", ""), ("untracked-now", "still here")]);
    bench.shell(
        "echo stashed > edited; git stash --quiet
         echo new > staged; git add staged; echo newer > edited; rm deleted; git rm --quiet --cached untracked-now
         mkdir notes; echo mine > 'notes/a b'; echo soon > planned; git add --intent-to-add planned",
    );
    let check = "grep -qx new staged; grep -qx newer edited; test ! -e deleted; grep -q mine 'notes/a b'
                 grep -q still untracked-now; grep -q soon planned";
    let first = bench.checked_job("", check);
    assert_eq!(first["changed_files"], json!(["calc.sh"]));
    assert_mentions(&details(&first, "SNAPSHOT_BASE"), &["snapshot"]);
    assert_eq!(bench.git(&["rev-parse", &format!("{}^", text(&first, "base"))]), bench.git(&["rev-parse", "HEAD"]));
    assert_eq!(bench.ok_job("")["base"], first["base"]);
}

#[test]
fn credentials_large_files_repositories_and_caches_stay_out_of_the_snapshot() {
    let bench = Bench::new(&[]);
    bench.shell(
        "echo A=1 | tee .env .ENV.local .env.example > server.pem
         { echo '-----BEGIN OPENSSH PRIVATE KEY-----'; seq 60 | base64; } > deploy
         head -c 10000001 /dev/zero > dump.bin; git init --quiet vendored; touch vendored/file
         mkdir -p __pycache__ tools/lib src/target; touch __pycache__/a.pyc tools/{pyvenv.cfg,lib/a.py} src/target/mod.rs",
    );
    let receipt = bench.ok_job("");
    let names = [".env (", ".ENV.local", "server.pem", "deploy", "dump.bin (over 10 MB)", "vendored (a nested"];
    assert_mentions(&details(&receipt, "LEFT_OUT_OF_SNAPSHOT"), &names);
    let expected = [".env.example", ".grok-mcp.json", "Makefile", "calc.sh", "src/target/mod.rs"];
    assert_eq!(bench.files_on(text(&receipt, "branch")), expected);
}

#[test]
fn the_opt_in_file_alone_makes_no_snapshot() {
    let bench = Bench::new(&[]);
    bench.shell("git rm --quiet --cached .grok-mcp.json; git commit --quiet --message Forget");
    let receipt = bench.ok_job("");
    assert!(bench.git(&["rev-parse", "HEAD"]).starts_with(text(&receipt, "base")));
    assert_eq!(receipt["warnings"], Value::Null);
}

#[test]
fn edits_that_git_was_told_not_to_see_are_in_the_base() {
    let bench = Bench::new(&[("assumed", "old"), ("skipped", "old"), ("gone", "old")]);
    bench.shell(
        "git update-index --assume-unchanged assumed gone; git update-index --skip-worktree skipped
         git update-index --split-index; printf new | tee assumed > skipped; rm gone",
    );
    bench.checked_job("", "grep -q new assumed; grep -q new skipped; test ! -e gone");
}

#[test]
fn base_ref_starts_from_a_commit() {
    let bench = Bench::new(&[]);
    bench.shell("git tag start; touch later; git add later; git commit --quiet --message Later; touch uncommitted");
    let task = json!({"base_ref": "start", "test_commands": ["test ! -e later; test ! -e uncommitted"]});
    let receipt = expect(bench.job_with(FIX, task), "ok");
    assert!(bench.git(&["rev-parse", "start"]).starts_with(text(&receipt, "base")));
}

#[test]
fn a_repository_with_no_commit_yet() {
    let bench = Bench::new(&[]);
    bench.shell("rm -rf .git; git init --quiet");
    let receipt = bench.ok_job("");
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
    bench.bridge(&["apply", id(&receipt)]).output().success();
    bench.shell("make check");
}

#[test]
fn a_merge_in_progress_is_shown_with_its_conflicts() {
    let bench = Bench::new(&[("story", "start\n")]);
    bench.shell(
        "git switch --quiet --create side; echo theirs > story; touch merged; git add .; git commit --quiet -m Side
         git switch --quiet main; echo ours > story; git commit --quiet -am Main; ! git merge side",
    );
    let receipt =
        bench.checked_job("grep -q '^<<<<<<<' story && echo both > story", "test -e merged; grep -qx both story");
    bench.bridge(&["apply", id(&receipt)]).output().success();
    assert_eq!(bench.read("story"), "both\n");
    assert_mentions(&bench.git(&["status", "--short"]), &["UU story"]);
}

#[test]
fn untracked_source_in_a_folder_named_like_output_is_in_the_base() {
    let bench = Bench::new(&[]);
    bench.shell("mkdir -p src/coverage coverage; touch src/coverage/{parser.js,lcov.info} coverage/lcov.info");
    let receipt = bench.checked_job("", "test -e src/coverage/parser.js -a ! -e coverage");
    assert_mentions(&details(&receipt, "LEFT_OUT_OF_SNAPSHOT"), &["coverage (looks like"]);
}

#[test]
fn an_unreadable_untracked_file_is_left_out_and_named() {
    let bench = Bench::new(&[]);
    bench.shell("echo mine | tee locked > open; chmod 000 locked");
    // Root reads any file, unless it gives up the right to.
    let as_user =
        r#"[ "$(id -u)" != 0 ] || set -- setpriv --bounding-set -dac_override,-dac_read_search "$@"; exec "$@""#;
    let task = bench.task([shell(FIX)], json!({"test_commands": ["test -e open -a ! -e locked"]})).to_string();
    let run = ["-c", as_user, "-", env!("CARGO_BIN_EXE_grok-delegate"), "--json", "run", "--task", &task];
    let receipt = expect(bench.command("bash").args(run).output().json(), "ok");
    assert_mentions(&details(&receipt, "LEFT_OUT_OF_SNAPSHOT"), &["locked (cannot be read)"]);
}
