//! Line endings, LFS and other filters: files pass through git on their way to and from a commit.

use super::*;

#[test]
fn crlf_files_show_only_the_changed_line_and_keep_their_endings() {
    let bench = Bench::new(&[("notes.txt", "1\n2\n3\n4\n5\n"), (".gitattributes", "*.sh eol=lf\nMakefile eol=lf\n")]);
    bench.shell("git config core.autocrlf true; git config core.safecrlf true; rm notes.txt; git checkout notes.txt");
    let receipt = bench.checked_job(
        r"printf 'one\r\n2\r\n3\r\n4\r\n5\r\n' > notes.txt; echo new > new.txt",
        r"grep -q $'\r' notes.txt",
    );
    assert_eq!(bench.read_on_branch(&receipt, "notes.txt"), "one\n2\n3\n4\n5\n");
    bench.write("notes.txt", "1\r\n2\r\n3\r\n4\r\nfive\r\n");
    bench.bridge(&["apply", id(&receipt)]).output().success();
    assert_eq!(bench.read("notes.txt"), "one\r\n2\r\n3\r\n4\r\nfive\r\n");
    assert_eq!(bench.read("new.txt"), "new\r\n");
}

#[test]
fn the_tests_see_what_a_filter_let_into_the_commit() {
    let bench = Bench::new(&[]);
    bench.git(&["config", "filter.strip.clean", "sed /answer/d"]);
    let script = "echo 'data filter=strip' > .gitattributes; printf 'question\\nanswer\\n' > data";
    let receipt = expect(bench.job_with(script, json!({"test_commands": ["grep -q answer data"]})), "blocked");
    assert_eq!(bench.read_on_branch(&receipt, "data"), "question\n");
}

#[test]
fn attributes_that_git_cannot_obey_do_not_cost_the_work() {
    let bench = Bench::new(&[]);
    let receipt = bench.ok_job("echo '*.txt working-tree-encoding=UTF-16' > .gitattributes; echo plain > a.txt");
    assert_eq!(bench.read_on_branch(&receipt, "a.txt"), "plain\n");
}

#[test]
fn a_filter_that_fails_stops_the_job_before_the_worker_with_gits_words() {
    let bench = Bench::new(&[("secret", "text"), (".gitattributes", "secret filter=vault\n")]);
    bench.shell(
        "git config filter.vault.clean cat; git config filter.vault.required true
         git config filter.vault.smudge 'echo the vault is locked >&2; exit 1'",
    );
    let receipt = expect(bench.job_with(FIX, json!({})), "failed");
    assert_mentions(&details(&receipt, "SETUP_FAILED"), &["the vault is locked"]);
    assert_eq!((bench.branches().len(), bench.world.model().requests().len()), (0, 0));
    bench.git(&["config", "filter.vault.smudge", "cat"]);
    assert_eq!(bench.checked_job("", "grep -q text secret")["warnings"], Value::Null);
}

#[test]
fn lfs_files_are_real_in_the_lane_and_pointers_on_the_branch() {
    let bench = Bench::new(&[]);
    bench.shell("git lfs install; git lfs track '*.bin'; echo weights > model.bin; git add .; git commit -qm Model");
    bench.round_trip("grep -qx weights model.bin");

    let receipt = bench.checked_job(
        "echo tuned >> model.bin; echo fresh > new.bin; git status --short > status.txt",
        "grep -qx tuned model.bin; grep -qx fresh new.bin",
    );
    assert_mentions(&bench.read_on_branch(&receipt, "status.txt"), &["M model.bin"]);
    for file in ["model.bin", "new.bin"] {
        assert_mentions(&bench.read_on_branch(&receipt, file), &["oid sha256:"]);
    }
    bench.bridge(&["apply", id(&receipt)]).output().success();
    assert_eq!(bench.read("model.bin") + &bench.read("new.bin"), "weights\ntuned\nfresh\n");
}

#[test]
fn lfs_content_that_the_checkout_lacks_is_a_pointer_in_the_lane_too() {
    let bench = Bench::new(&[]);
    bench.shell(
        "git lfs install; git lfs track '*.bin'; echo weights > model.bin; git add .; git commit -qm Model
         rm -r model.bin .git/lfs/objects; GIT_LFS_SKIP_SMUDGE=1 git checkout model.bin",
    );
    assert_eq!(bench.checked_job("", "grep -q 'oid sha256:' model.bin")["changed_files"], json!(["calc.sh"]));
}
