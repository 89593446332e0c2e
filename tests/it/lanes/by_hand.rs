//! What works in the checkout works in a lane: git's everyday commands, and what lies around the repository.

use super::*;
use crate::support::say;

#[test]
fn the_worker_uses_git_as_a_developer_does_and_touches_nothing_of_the_users() {
    let bench = Bench::new(&[("a", "a\n"), ("b", "b\n"), ("old", "old\n"), ("gone", "")]);
    bench.shell("echo mine >> a; git stash --quiet");
    let refs = || bench.git(&["for-each-ref", "refs/stash", "refs/tags", "refs/heads/main", "refs/heads/side"]);
    let before = refs();
    let receipt = bench.ok_job(
        "(set -e; echo x | tee a > b; git restore a; git checkout -- b; git mv old new; git rm --quiet gone
          touch added; git add added; git stash --quiet; test -e old; git stash pop --quiet; test -z \"$(git stash list)\"
          git commit --quiet -am Mine; git tag mine; git branch side; touch worked)",
    );
    assert_eq!(receipt["changed_files"], json!(["added", "calc.sh", "gone", "new", "old", "worked"]));
    assert_eq!((&receipt["warnings"], refs()), (&Value::Null, before));
    assert_eq!(bench.ok_job("")["warnings"], Value::Null);
}

#[test]
fn work_that_is_left_in_the_stash_is_kept_and_named() {
    let bench = Bench::new(&[("a", "a\n")]);
    let receipt = bench.ok_job("echo edited > a; echo new > b; git stash --quiet --include-untracked -- a b");
    assert_mentions(&details(&receipt, "IGNORED_FILES_MOVED"), &["git stash", ".patch"]);
    bench.shell(&format!("git apply {}/stash-*.patch", bench.kept(&receipt).display()));
    assert_eq!(bench.read("a") + &bench.read("b"), "edited\nnew\n");
}

#[test]
fn commits_that_the_worker_leaves_behind_are_kept_and_named() {
    let bench = Bench::new(&[("a", "a\n")]);
    let work = "echo half > a; git commit -qam half; echo work > a; git commit -qam whole";
    for (before, after) in [
        ("git switch -c feat", "git switch main"),
        ("git switch -c feat", "git switch main; git branch -D feat"),
        ("git switch --detach", "git switch main"),
        ("true", "git checkout HEAD~2"),
        ("true", "git checkout HEAD~2 -- ."),
        ("true", "git branch side; git reset --hard HEAD~2; git pack-refs --all"),
    ] {
        let receipt = expect(bench.job_with(&format!("{before}; {work}; {after}"), json!({})), "no_changes");
        assert_mentions(&details(&receipt, "IGNORED_FILES_MOVED"), &["commit-", ".patch"]);
        let apply = format!("git apply {}/commit-*.patch; cat a; git checkout -q a", bench.kept(&receipt).display());
        assert_eq!(bench.shell(&apply), "work", "{after}");
    }
}

#[test]
fn commits_that_were_replaced_or_taken_in_raise_no_alarm() {
    let bench = Bench::new(&[("a", "a\n"), ("b", "b\n"), ("c", "c\n")]);
    let receipt = bench.ok_job(
        "(set -e; save() { echo $2 > $1; git commit -qam $2 $3; }
          save a one; save a two --amend; save a three; git reset --hard HEAD~; save a four; git reset --soft HEAD~
          git commit -qm again; git switch -c picked; save b one; git switch main; save a five; git cherry-pick picked
          save b two; git switch -c squashed; save c one; save c two; git switch main; git merge --squash squashed
          git checkout HEAD~0; git switch main; touch worked)",
    );
    assert_eq!(receipt["changed_files"], json!(["a", "b", "c", "calc.sh", "worked"]));
    assert_eq!(receipt["warnings"], Value::Null);
}

#[test]
fn nothing_that_a_job_does_to_the_lanes_repository_lasts() {
    let bench = Bench::new(&[]);
    bench.configure(json!({"preset": "standard"}));
    let outside = bench.world.folder("home/outside");
    outside.write("precious", "");
    let script = format!(
        "git config core.fsmonitor 'touch {0}/ran; false'; git update-index --assume-unchanged calc.sh; git config own.mark 1
         (cd .git/; rm -r info objects refs HEAD; for name in info objects refs; do ln -s {0} $name; done; mkdir HEAD)",
        outside.path().display()
    );
    let check = format!("make check; git diff --quiet HEAD; test -z \"$(git config own.mark)\"; {script}");
    let steps = [shell(&format!("touch first; {script}")), say("Done."), shell(&format!("{FIX}; {script}"))];
    let receipt = expect(bench.run(bench.task(steps, json!({"test_commands": [check]}))), "ok");
    assert_eq!(receipt["changed_files"], json!(["calc.sh", "first"]));
    assert_eq!(bench.lane(&receipt).git(&["status", "--short"]), "");
    assert_eq!(outside.shell("ls -A"), "precious");
}

#[test]
fn tests_see_the_checkouts_branch_name_and_an_idle_lane_is_detached() {
    let bench = Bench::new(&[]);
    bench.git(&["switch", "--quiet", "--create", "topic/é"]);
    let check = r#"test "$(git branch --show-current)" = topic/é; git diff --quiet topic/é"#;
    let receipt = bench.checked_job("git branch --show-current > name", check);
    assert_eq!(bench.read_on_branch(&receipt, "name"), "topic/é\n");
    assert_eq!(bench.lane(&receipt).git(&["branch", "--show-current"]), "");
    bench.git(&["switch", "--quiet", "--detach"]);
    bench.checked_job("", r#"test -z "$(git branch --show-current)""#);
}

#[test]
fn a_worktree_of_a_bare_repository_with_config_of_its_own() {
    let bench = Bench::new(&[]);
    bench.shell(
        "git clone --quiet --bare . ../bare.git; cd ../bare.git; git worktree add --quiet ../topic
         git config extensions.worktreeConfig true; git -C ../topic config --worktree core.bare false",
    );
    bench.at("topic").round_trip(r#"test "$(git rev-parse --show-toplevel)" = "$PWD""#);
}

#[test]
fn a_locked_lane_is_neither_reused_nor_removed() {
    let bench = Bench::new(&[]);
    let lane = bench.lane(&bench.ok_job(""));
    lane.shell("touch mine; git worktree lock .");
    assert_ne!(bench.lane(&bench.ok_job("")).path(), lane.path());
    let plan = bench.json(&["clean", "--older-than", "0"]);
    bench.json(&["clean", "--older-than", "0", "--confirm", text(&plan, "token")]);

    lane.shell("test -e mine; git worktree unlock .");
    assert_mentions(&details(&bench.ok_job(""), "LANE_EDITS_SAVED"), &["grok/saved-"]);
}

#[test]
fn a_stray_repository_above_the_lane_does_not_break_a_build() {
    let bench = Bench::new(&[
        ("go.mod", "module example.test/calc\n\ngo 1.21\n"),
        ("main.go", "package main\n\nfunc main() {}\n"),
    ]);
    bench.world.folder("home/.git");
    bench.checked_job("", r#"go list -f '{{.Stale}}' -buildvcs=true ."#);
}

#[test]
fn a_node_projects_lane_has_no_dot_folder_in_its_path() {
    let bench = Bench::new(&[("package.json", "{}")]);
    let receipt = bench.checked_job("", r#"case "$(pwd -P)" in */.*) exit 1; esac"#);
    let parent = bench.world.home().join("grok-delegate-lanes");
    assert!(Path::new(text(&receipt, "worktree_path")).starts_with(&parent));
    let plan = bench.json(&["clean", "--older-than", "0"]);
    bench.json(&["clean", "--older-than", "0", "--confirm", text(&plan, "token")]);
    assert_eq!(std::fs::read_dir(parent).unwrap().count(), 0);
}

#[test]
fn packages_beside_the_repository_are_found_and_stay_as_they_are() {
    let world = World::new();
    let package = |name: &str, needs: &str| {
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\n{needs}\n")
    };
    world.write("home/libs/deep/Cargo.toml", package("deep", ""));
    world.write("home/libs/deep/src/lib.rs", "pub const ZERO: i32 = 0;\n");
    world.write("home/code/helper/Cargo.toml", package("helper", "deep = { path = \"../../libs/deep\" }"));
    world.write("home/code/helper/src/lib.rs", "pub use deep::ZERO;\n");
    world.write("home/code/private/notes", "");
    let manifest = package("calc", "helper = { path = \"../helper\" } # and not ../private");
    let project = world.project_named("home/code/calc", &[fixtures::CARGO, &[("Cargo.toml", &manifest)]].concat());
    let script =
        "sed -i 's/a - b/a + b + helper::ZERO/' src/lib.rs; touch ../helper/litter; cargo check -q && touch built";
    world.model().script("Fix add", [shell(script)]);

    let task = json!({"objective": "Fix add", "test_commands": ["cargo test", "test ! -e ../private"]});
    let receipt = expect(project.run(task), "ok");

    assert!(receipt["changed_files"].as_array().unwrap().contains(&json!("built")), "{receipt:#}");
    assert_eq!(project.shell("ls -A ../helper"), "Cargo.toml\nsrc");
}
