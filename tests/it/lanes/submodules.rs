//! Submodules are filled from the checkout's copies, and an edit inside one is never dropped in silence.

use super::*;

/// `vendor/lib` holds `inner`, and `unused` is not initialised. Their remotes are gone.
fn bench() -> Bench {
    let bench = Bench::new(&[]);
    bench.world.repository("inner", &[("deep", "deep\n")]);
    let lib = bench.world.repository("lib", &[("code", "one\n"), (".gitignore", "*.o\n")]);
    lib.shell("git submodule --quiet add ../inner; git commit --quiet --message Inner");
    bench.shell(
        "git submodule --quiet add ../lib vendor/lib; git submodule --quiet add ../inner unused
         git submodule --quiet update --init --recursive; git commit --quiet --message Submodules
         git submodule --quiet deinit unused; rm -rf ../lib ../inner",
    );
    bench
}

#[test]
fn nested_submodules_are_filled_offline_and_follow_the_checkout() {
    let bench = bench();
    bench.round_trip("grep -q one vendor/lib/code; grep -q deep vendor/lib/inner/deep; touch vendor/lib/built.o");

    bench.shell("cd vendor/lib; echo two > code; git commit --quiet -am Two; echo dirty > note");
    let check = "grep -q two vendor/lib/code; test ! -e vendor/lib/built.o; git -C vendor/lib log -1 | grep -q Two";
    let receipt = bench.checked_job("touch new", check);
    assert_eq!(receipt["changed_files"], json!(["new"]));
    assert_mentions(&details(&receipt, "LEFT_OUT_OF_SNAPSHOT"), &["vendor/lib (uncommitted changes"]);

    bench.shell("git rm --quiet --force vendor/lib; mkdir -p vendor/lib; touch vendor/lib/plain");
    bench.checked_job("touch new", r#"test "$(ls -A vendor/lib)" = plain"#);
}

#[test]
fn an_edit_inside_a_submodule_is_reported_kept_and_not_tested() {
    let bench = bench();
    let script = "echo edited > vendor/lib/code; echo new > unused/file; rm -r vendor/lib/inner; touch vendor/lib/a.o";
    let check = "grep -q one vendor/lib/code; test -e vendor/lib/inner/deep -a -d unused -a ! -e unused/file
                 git -C vendor/lib/inner diff --quiet HEAD";
    let receipt = expect(bench.job_with(&format!("{FIX}; {script}"), json!({"test_commands": [check]})), "blocked");
    assert_eq!(receipt["tests"][0]["outcome"], "passed", "{receipt:#}");
    assert_mentions(
        &details(&receipt, "UNEXPECTED_FILES"),
        &["vendor/lib/code", "unused/file", "vendor/lib/inner/deep"],
    );
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
    assert_eq!(read(bench.kept(&receipt).join("vendor/lib/code")), "edited\n");
    assert_eq!(bench.read("vendor/lib/code"), "one\n");
}

#[test]
fn a_job_that_only_edits_a_submodule_is_not_called_unchanged() {
    let bench = bench();
    let receipt = bench.job_with("echo edited > vendor/lib/code", json!({}));
    assert_ne!(receipt["status"], "no_changes");
    assert_mentions(&details(&receipt, "UNEXPECTED_FILES"), &["vendor/lib/code"]);
}

#[test]
fn a_link_in_the_place_of_a_submodule_is_not_written_through() {
    let bench = bench();
    let elsewhere = bench.world.write("elsewhere/lib/code", "precious");
    let script = format!("{FIX}; rm -r vendor; ln -s {}/elsewhere vendor", bench.world.root().display());
    let receipt = expect(bench.job_with(&script, json!({})), "blocked");
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
    assert_eq!(
        (read(elsewhere), bench.world.folder("elsewhere/lib").shell("ls -A")),
        ("precious".into(), "code".into())
    );
    assert_eq!(bench.checked_job("", "grep -q one vendor/lib/code")["warnings"], Value::Null);
}

#[test]
fn a_checkout_that_is_itself_a_submodule() {
    let bench = Bench::new(&[]);
    bench.world.repository("super", &[]).shell("git submodule --quiet add ../project; git commit --quiet -m Add");
    bench.at("super/project").round_trip(r#"test "$(git rev-parse --show-toplevel)" = "$PWD""#);
}

#[test]
fn a_lost_cache_is_rebuilt_through_the_submodules() {
    let bench = bench();
    let check = "grep -q deep vendor/lib/inner/deep; git -C vendor/lib/inner diff --quiet HEAD; test -d unused";
    bench.lane(&bench.checked_job("", check)).shell("rm ../../1.lane/inventory");
    assert_eq!(bench.checked_job("", check)["warnings"], Value::Null);
}
