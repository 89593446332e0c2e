//! What becomes of the files that a worker and the tests write. The tested tree is the committed tree.

use super::*;
use crate::support::{codes, edit, say};

#[test]
fn every_kind_of_change_and_of_name_is_committed() {
    let files =
        [("gone", "1"), ("old", "2"), ("tool", "3"), ("to-folder", "4"), ("to-file/a", "5"), ("to-link/a", "6")];
    let bench = Bench::new(&files);
    let receipt = bench.checked_job(
        r#"rm -r gone to-folder to-file to-link; mv old new; chmod +x tool; printf '\0\1' > binary
           mkdir -p to-folder empty/inside; touch to-folder/a to-file; ln -s to-folder to-link; mkfifo pipe
           touch -- 'a b' 'é' '[x]' -n ':(top)x' '*' $'line\nbreak' $'\xff'; echo x > locked; chmod 000 locked"#,
        r#"test -z "$(git status --porcelain --ignored)"; test ! -e empty; test ! -e pipe"#,
    );
    let changes = bench.git(&["diff", "--name-status", "--no-renames", "HEAD", text(&receipt, "branch")]);
    let expected = r#"A *|A -n|A :(top)x|A [x]|A a b|A binary|M calc.sh|D gone|A "line\nbreak"|A locked|A new|D old|"#
        .to_owned()
        + r#"A to-file|D to-file/a|D to-folder|A to-folder/a|A to-link|D to-link/a|M tool|A "\303\251"|A "\377""#;
    assert_eq!(changes.replace('\t', " ").replace('\n', "|"), expected);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let bench = Bench::new(&[]);
    bench.shell("git config core.trustctime false; git config core.checkStat minimal; git config core.ignoreStat true");
    let script = format!(r#"cp -p calc.sh "$TMPDIR/old"; {FIX}; touch -r "$TMPDIR/old" calc.sh"#);
    let receipt = expect(bench.job_with(&script, json!({})), "ok");
    assert_mentions(&bench.read_on_branch(&receipt, "calc.sh"), &["a + b"]);
}

#[test]
fn caches_are_known_by_evidence_and_neither_committed_nor_blamed() {
    let bench = Bench::new(fixtures::PYTEST);
    let script =
        "sed -i.bak 's/a - b/a + b/' calc.py; rm calc.py.bak; pytest -q; test -d .pytest_cache -a -d __pycache__ &&
                  mkdir -p src/target src/app/coverage && touch src/target/mod.rs src/app/coverage/report.py";
    let receipt = expect(bench.job_with(script, json!({"test_commands": ["pytest -q"]})), "ok");
    assert_eq!(receipt["changed_files"], json!(["calc.py", "src/app/coverage/report.py", "src/target/mod.rs"]));
    assert_eq!(receipt["warnings"], Value::Null);
}

#[test]
fn stale_bytecode_never_stands_in_for_the_source() {
    let bench = Bench::new(fixtures::PYTEST);
    // Python never checks this kind of bytecode against its source.
    let plant = "cp calc.py old; sed 's/a - b/a + b/' old > calc.py
                 python -m compileall -q --invalidation-mode unchecked-hash calc.py; mv old calc.py; touch note";
    let receipt = expect(bench.job_with(plant, json!({"test_commands": ["pytest -q"]})), "blocked");
    assert_eq!(codes(&receipt["reasons"]), ["TESTS_FAILED"]);

    // Here the tests leave it, and the next job starts from other source.
    let compile = "python -m compileall -qf --invalidation-mode unchecked-hash calc.py; pytest -q";
    let fix = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py";
    expect(bench.job_with(fix, json!({"test_commands": [compile]})), "ok");
    expect(bench.job_with("touch note", json!({"test_commands": ["pytest -q"]})), "blocked");
}

#[test]
fn ignored_files_are_moved_out_before_the_tests_and_named() {
    let bench = Bench::new(&[(".gitignore", "*.local\n")]);
    let receipt = bench.checked_job(
        "echo mine > a.local; echo hidden >> .gitignore; touch hidden; mkdir own tagged .GIT
         echo '*' > own/.gitignore; touch own/helper tagged/{CACHEDIR.TAG,helper} .GIT/x",
        "for path in a.local hidden own tagged .GIT; do test ! -e $path; done",
    );
    assert_eq!(receipt["changed_files"], json!([".gitignore", "calc.sh"]));
    assert_mentions(
        &details(&receipt, "IGNORED_FILES_MOVED"),
        &["a.local", "hidden", "own/helper", "tagged", ".GIT/x"],
    );
    assert_eq!(read(bench.kept(&receipt).join("a.local")), "mine\n");
}

#[test]
fn requested_and_tracked_paths_are_source_even_if_ignored() {
    let bench = Bench::new(&[("tracked.log", "")]);
    bench.write(".gitignore", "dist/\n*.log\n");
    bench.commit("Ignore");
    let task =
        json!({"expected_artifacts": ["dist/", "out/*.log"], "allowed_paths": ["src", "calc.sh", "tracked.log"]});
    let script = "mkdir -p dist/__pycache__ out src; touch dist/{app.js,__pycache__/a.pyc} out/run.log src/debug.log";
    let receipt = expect(bench.job_with(&format!("{FIX}; {script}; echo 1 > tracked.log"), task), "ok");
    assert_eq!(receipt["changed_files"], json!(["calc.sh", "dist/app.js", "out/run.log", "tracked.log"]));
    assert_mentions(&details(&receipt, "IGNORED_FILES_MOVED"), &["src/debug.log"]);
}

#[test]
fn a_nested_repository_blocks_the_job_and_is_kept() {
    let bench = Bench::new(&[]);
    let receipt = bench.job_with(&format!("{FIX}; git init --quiet lib/inner; echo work > lib/inner/file"), json!({}));
    let receipt = expect(receipt, "blocked");
    assert_mentions(&details(&receipt, "UNEXPECTED_FILES"), &["nested repository", "lib/inner"]);
    assert_eq!(read(bench.kept(&receipt).join("lib/inner/file")), "work\n");
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
}

#[test]
fn the_worker_may_delete_or_replace_the_git_file() {
    let bench = Bench::new(&[]);
    // Here git's own search would find the checkout.
    bench.world.settings("lanes_parent = '.grok/lanes'");
    for script in ["rm .git", "rm .git; git init --quiet; git add ."] {
        let task = json!({"test_commands": ["test -d .git; git diff --quiet HEAD; make check"]});
        let receipt = expect(bench.run(bench.task([shell(&format!("{FIX}; {script}"))], task)), "ok");
        assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
        assert!(Path::new(text(&receipt, "worktree_path")).starts_with(bench.path().join(".grok/lanes")));
        assert_eq!(bench.git(&["status", "--short"]), "");
    }
}

#[test]
fn an_unconfined_worker_cannot_hide_an_edit_with_git() {
    let bench = Bench::new(&[("hidden", "old")]);
    bench.world.settings("sandbox = 'off'");
    let receipt = bench.ok_job(
        "git switch --quiet --create own; git commit --quiet -am Mine
         git update-index --assume-unchanged hidden; printf new > hidden",
    );
    assert_eq!(receipt["changed_files"], json!(["calc.sh", "hidden"]));
    assert_eq!(bench.git(&["branch", "--list", "own"]), "");
    assert_eq!(bench.lane(&receipt).git(&["branch", "--show-current"]), "");
}

#[test]
fn what_the_tests_write_is_gone_before_a_repair_round() {
    let bench = Bench::new(&[("deleted/file", ""), ("rewritten", "same\n")]);
    bench.configure(json!({"preset": "standard"}));
    let litter = "mkdir -p out/deep; touch out/deep/x; chmod 500 out/deep; echo same > rewritten
                  make check || { rm -r deleted; echo tests >> calc.sh; exit 1; }";
    let steps = [shell("touch first"), say("Done."), shell(&format!("grep -q tests calc.sh || {FIX}"))];
    let receipt = expect(bench.run(bench.task(steps, json!({"test_commands": [litter]}))), "ok");
    assert_eq!((&receipt["changed_files"], &receipt["repair_rounds"]), (&json!(["calc.sh", "first"]), &json!(1)));
    assert_eq!(bench.lane(&receipt).git(&["status", "--short", "--ignored"]), "");
}

#[test]
fn tests_that_write_a_tracked_or_requested_file_are_caught() {
    let bench = Bench::new(&[("golden", "old")]);
    let test = "if make check; then echo new > golden; touch report; fi";
    let task = json!({"test_commands": [test], "allowed_paths": ["calc.sh"], "expected_artifacts": ["report"]});
    let receipt = expect(bench.job_with(FIX, task), "blocked");
    assert_mentions(&details(&receipt, "WRITTEN_BY_TESTS"), &["golden", "report"]);
    assert_eq!(bench.lane(&receipt).read("golden"), "old");
}

#[test]
fn set_up_output_stays_uncommitted_and_is_made_again_once_spoiled() {
    let bench = Bench::new(&[("tracked", "old")]);
    let runs = bench.world.write("tmp/count/runs", "");
    let setup =
        format!("mkdir -p empty generated; echo made | tee generated/{{a,b}} tracked; echo run >> {}", runs.display());
    bench.configure(json!({"preset": "standard", "setup_commands": [format!("rm -rf generated; {setup}")]}));
    let check = "mkdir empty/own; grep -qx made generated/a; grep -qx made generated/b; grep -qx old tracked";
    for _ in 0..2 {
        assert_eq!(bench.checked_job("", check)["changed_files"], json!(["calc.sh"]));
    }
    assert_eq!(read(&runs), "run\n");

    let receipt = bench.checked_job("echo forged > generated/a", check);
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
    assert_eq!(read(bench.kept(&receipt).join("generated/a")), "forged\n");
    let receipt = bench.checked_job("rmdir empty; rm generated/b", check);
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
}

#[test]
fn source_in_a_folder_named_like_output_is_committed_and_what_is_doubtful_is_kept() {
    let bench = Bench::new(&[
        ("package.json", "{}"),
        ("app/pom.xml", ""),
        ("lib/pom.xml", ""),
        ("lib/.gitignore", "target/\n"),
    ]);
    let receipt = bench.checked_job(
        "mkdir -p src/coverage coverage {app,lib}/target/classes; touch {src/,}coverage/{parser.js,lcov.info}
         touch lib/target/classes/A.class; echo mine > app/target/notes",
        "test -e src/coverage/lcov.info -a ! -e app/target -a ! -e lib/target",
    );
    let committed =
        ["calc.sh", "coverage/lcov.info", "coverage/parser.js", "src/coverage/lcov.info", "src/coverage/parser.js"];
    assert_eq!(receipt["changed_files"], json!(committed));
    assert!(details(&receipt, "IGNORED_FILES_MOVED").ends_with(": app/target"), "{receipt:#}");
    assert_eq!(read(bench.kept(&receipt).join("app/target/notes")), "mine\n");

    let script = format!("{FIX}; mkdir -p app/target/classes; touch app/target/{{asked,unasked}}");
    let receipt = expect(
        bench.job_with(&script, json!({"allowed_paths": ["calc.sh", "app/target/asked"], "test_commands": ["true"]})),
        "ok",
    );
    assert_eq!(receipt["changed_files"], json!(["app/target/asked", "calc.sh"]));
    assert!(bench.kept(&receipt).join("app/target/unasked").exists());
}

#[test]
fn a_large_new_file_is_committed_only_if_the_task_names_it() {
    let bench = Bench::new(&[]);
    let script = format!("{FIX}; mkdir data; head -c 10000001 /dev/zero | tee data/stray > data/wanted");
    let receipt = expect(bench.job_with(&script, json!({"allowed_paths": ["calc.sh", "data", "data/wanted"]})), "ok");
    assert_eq!(receipt["changed_files"], json!(["calc.sh", "data/wanted"]));
    assert_mentions(&details(&receipt, "IGNORED_FILES_MOVED"), &["10 MB", "data/stray"]);
    assert!(bench.kept(&receipt).join("data/stray").exists());
}

#[test]
fn bytes_that_are_not_utf8_survive_the_edit_tool_or_the_job_is_not_ok() {
    let bench = Bench::new(&[]);
    bench.shell(r"printf 'title=caf\xe9\r\nsize=5\r\nth\xe9=1\r\n' | tee app.ini > old.cfg");
    bench.commit("Settings");
    let steps = [
        edit("app.ini", "size=5", "size=6"),
        edit("app.ini", "=1", "=2"),
        shell("mv old.cfg new.cfg"),
        edit("new.cfg", "size=5", "size=7"),
    ];
    let check = r"printf 'title=caf\xe9\r\nsize=6\r\nth\xe9=2\r\n' | cmp - app.ini
                  printf 'title=caf\xe9\r\nsize=7\r\nth\xe9=1\r\n' | cmp - new.cfg; git diff --quiet HEAD";
    expect(bench.run(bench.task(steps, json!({"test_commands": [check]}))), "ok");

    let steps = [shell(FIX), edit("app.ini", "title=caf", "title=th\u{fffd}s caf")];
    let receipt = expect(bench.run(bench.task(steps, json!({}))), "blocked");
    assert_mentions(&details(&receipt, "UNEXPECTED_FILES"), &["not UTF-8", "app.ini"]);
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
    assert_mentions(&read(bench.kept(&receipt).join("app.ini")), &["th\u{fffd}s"]);
}

#[test]
fn a_renamed_file_stays_tracked_though_it_is_large_or_ignored() {
    let bench = Bench::new(&[("assets/sample.log", "1"), ("assets/edited.log", "2"), ("page", "3"), ("empty", "")]);
    bench.shell(r"head -c 11000000 /dev/zero > assets/model.bin; printf '*.log\nout/\n' > .gitignore");
    bench.commit("Assets");
    let receipt = bench.ok_job(
        "mv assets static; mv static/model.bin static/weights; echo more >> static/edited.log
         mv page index; mkdir out; cp index out/page; rm empty; touch new.log",
    );
    let files = bench.files_on(text(&receipt, "branch")).join(" ");
    assert!(files.ends_with("calc.sh index static/edited.log static/sample.log static/weights"), "{files}");
    assert!(details(&receipt, "IGNORED_FILES_MOVED").ends_with(": new.log, out/page"), "{receipt:#}");
}

#[test]
fn an_edit_changes_no_byte_unasked_after_an_append_or_a_rename_or_among_mixed_endings() {
    let bench = Bench::new(&[("other.conf", "plain\n")]);
    bench.shell(
        r"printf 'caf\xe9\nsize=5\n' > appended; printf 'na\xefve\nsize=5\n' > m.txt; printf '\0\xff' > binary
          printf 'a\r\nb\nsize=5\nc\n' | tee mixed > unified; printf '\xe0\r\n\xe9\nsize=5\nd\n' > both",
    );
    bench.commit("Settings");
    let mut steps = vec![shell("mv m.txt m.conf; mv both moved; rm other.conf")];
    steps.extend(["appended", "m.conf", "mixed", "moved"].map(|file| edit(file, "size=5", "size=6")));
    steps.push(shell(
        r"printf 'x=th\351\n' >> appended; printf '\0\xfe\xef\xbf\xbd' > binary
          printf 'a\r\nb\r\nsize=5\r\nc\r\n' > unified",
    ));
    let check = r"printf 'caf\xe9\nsize=6\nx=th\xe9\n' | cmp - appended; printf 'na\xefve\nsize=6\n' | cmp - m.conf
                  printf 'a\r\nb\nsize=6\nc\n' | cmp - mixed; printf '\xe0\r\n\xe9\nsize=6\nd\n' | cmp - moved
                  printf 'a\r\nb\r\nsize=5\r\nc\r\n' | cmp - unified; printf '\0\xfe\xef\xbf\xbd' | cmp - binary
                  git diff --quiet HEAD";
    expect(bench.run(bench.task(steps, json!({"test_commands": [check]}))), "ok");
}
