//! The diff that a receipt shows, checked against real git.

use grok_delegate::contract::RepoPath;
use grok_delegate::git::Repo;
use grok_delegate::receipt::write_diff;

use crate::support::{Project, World};

/// The diff and diffstat of a commit that `change` makes.
fn diff_of(project: &Project, first: &[RepoPath], change: &str) -> (String, String) {
    project.shell(change);
    project.commit("Change");
    let repo = Repo::open(&project.path().join(".git")).unwrap();
    let changes = repo.changes(repo.resolve("HEAD~").unwrap(), repo.resolve("HEAD").unwrap()).unwrap();
    let file = project.path().with_extension("diff");
    let summary = write_diff(&repo, &changes, first, &file).unwrap();
    (String::from_utf8_lossy(&std::fs::read(file).unwrap()).into(), summary.to_string())
}

fn assert_git_rebuilds_the_commit(project: &Project) {
    let rebuilt = project.shell("git read-tree HEAD~; git apply --cached ../project.diff; git write-tree");
    assert_eq!(rebuilt, project.git(&["rev-parse", "HEAD^{tree}"]));
}

#[test]
fn git_applies_every_kind_of_change() {
    let world = World::new();
    let project = world.repository("project", &[("gone", "x\n"), ("run.sh", "true\n"), ("cr", "a\rb\r\nc"), ("l", "")]);
    project.shell(
        "seq 100 > moved; seq 200 300 > edited; echo a > 'with space'; echo a > dir; git add -A; git commit -qm More",
    );

    let (diff, stat) = diff_of(
        &project,
        &[],
        r#"rm gone l dir; ln -s cr l; chmod +x run.sh; printf 'a\rB\r\nc' > cr; mv moved 'é [1].txt'; mv edited ./-dash
           echo 301 >> ./-dash; echo b >> 'with space'; mkdir dir; echo q > $'dir/a"b\nc'"#,
    );

    assert_git_rebuilds_the_commit(&project);
    assert!(diff.contains("rename from moved\nrename to é [1].txt\n"), "{diff}");
    assert!(diff.contains("rename from edited\nrename to -dash\n"), "{diff}");
    assert_eq!(stat, "9 files, +5 -3");
}

#[test]
fn binary_and_huge_files_are_named_and_not_shown() {
    let world = World::new();
    let project = world.repository("project", &[]);
    project.write("huge", "line\n".repeat(4 << 20));

    let (diff, _) = diff_of(&project, &[], r"printf 'a\0b' > image; touch empty");

    insta::assert_snapshot!(diff, @r"
    diff --git a/empty b/empty
    new file mode 100644
    diff --git a/image b/image
    new file mode 100644
    Binary files /dev/null and b/image differ
    diff --git a/huge b/huge
    new file mode 100644
    Files /dev/null and b/huge differ, and are too large to show
    ");
}

#[test]
fn asked_for_paths_lead_then_small_files_and_lock_files_go_last() {
    let world = World::new();
    let project = world.repository("project", &[]);

    let (diff, _) =
        diff_of(&project, &["test".into()], "seq 1 > Cargo.lock; seq 900 > bulk; seq 2 > fix; seq 50 > test");

    let order: Vec<_> = diff.lines().filter_map(|line| line.strip_prefix("+++ b/")).collect();
    assert_eq!(order, ["test", "fix", "bulk", "Cargo.lock"]);
}

#[test]
fn a_file_that_is_hard_to_compare_still_gives_a_true_diff() {
    let world = World::new();
    let noise = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..60_000).map(|_| format!("{}\n", random.u8(..40))).collect::<String>()
    };
    let project = world.repository("project", &[("noise", &noise(1))]);
    project.write("noise", noise(2));

    diff_of(&project, &[], "");

    assert_git_rebuilds_the_commit(&project);
}

#[test]
fn thousands_of_moves_are_all_found() {
    let world = World::new();
    let project = world.repository("project", &[]);
    (0..2000).for_each(|n| project.write(&format!("old/{n}"), format!("{n}\n")));
    project.commit("Many");

    assert_eq!(diff_of(&project, &[], "mv old new").1, "2000 files, +0 -0");
}

#[test]
fn the_diffstat_of_a_huge_file_is_true() {
    let world = World::new();
    let project = world.repository("project", &[]);
    let lines =
        |mark| (0..1_500_000).map(|n| format!("{n}{}\n", if n % 2 == 0 { mark } else { "" })).collect::<String>();
    project.write("data", lines(""));
    project.commit("Data");
    project.write("data", lines("x"));

    assert_eq!(diff_of(&project, &[], "").1, "1 file, +750000 -750000");
}

#[test]
fn hunks_have_gits_context_and_headings() {
    let world = World::new();
    let project = world.repository("project", &[]);
    project.shell("seq 40 > lines; git add -A; git commit -qm Lines");

    let (diff, _) = diff_of(&project, &[], "seq 2 40 | sed -e s/^8$/a/ -e 15d -e '22a b' -e 31d | head -c -1 > lines");

    let hunks = |diff: &str| diff[diff.find("@@").unwrap()..].trim_end().to_owned();
    assert_eq!(hunks(&diff), hunks(&project.git(&["diff", "HEAD~"])));
}
