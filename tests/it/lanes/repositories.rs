//! Any repository that git opens. Each takes a cold job, a warm one, and an `apply`.

use std::net::TcpListener;
use std::sync::Arc;

use super::*;

impl Bench {
    #[track_caller]
    pub(super) fn round_trip(&self, check: &str) {
        let check = format!(r#"make check; test -z "$(git status --porcelain)"; {check}"#);
        self.checked_job("touch first", &check);
        self.write("uncommitted", "mine\n");
        let receipt = self.checked_job("echo more >> uncommitted", &format!("test ! -e first; {check}"));
        assert_eq!(receipt["changed_files"].as_array().map(Vec::len), Some(2), "{receipt:#}");
        assert!(!receipt["warnings"].to_string().contains("LANE_EDITS_SAVED"), "{receipt:#}");
        self.bridge(&["apply", id(&receipt)]).output().success();
        assert_eq!(self.shell("make --silent check; cat uncommitted").replace('\r', ""), "mine\nmore");
        self.git(&["fsck", "--no-dangling"]);
    }
}

#[test]
fn reftable() {
    Bench::with_git(&["--ref-format=reftable"], &[]).round_trip("git rev-parse HEAD");
}

#[test]
fn sha256() {
    Bench::with_git(&["--object-format=sha256"], &[]).round_trip("git rev-parse HEAD");
}

#[test]
fn detached_head_and_index_features() {
    let bench = Bench::new(&[]);
    bench.shell(
        "git switch --quiet --detach; git config index.version 4; git config core.splitIndex true
         git config submodule.recurse true; git config status.showUntrackedFiles no; git update-index --split-index",
    );
    bench.round_trip("true");
}

#[test]
fn a_checkout_that_is_a_worktree_of_a_bare_repository() {
    let bench = Bench::new(&[]);
    bench.shell(
        "git clone --quiet --bare . ../bare.git; git -C ../bare.git worktree add --quiet -b topic '../my topic'
         cd '../my topic'; touch topical; git add topical; git commit --quiet --message Topic",
    );
    bench.at("my topic").round_trip("test -e topical");
}

#[test]
fn a_root_that_is_a_subfolder() {
    let bench = Bench::new(&[("shared", "")]);
    bench.shell("mkdir -p apps/web; git mv .grok-mcp.json Makefile calc.sh apps/web; git commit --quiet -m Move");
    let web = bench.at("project/apps/web");
    web.round_trip("test -e ../../shared");
    let receipt = expect(web.job_with("echo x > ../../shared", json!({})), "blocked");
    assert_mentions(&details(&receipt, "UNEXPECTED_FILES"), &["shared"]);
}

#[test]
fn shallow_and_partial_clones() {
    let bench = Bench::new(&[("history/file", "one")]);
    bench.shell("git config uploadpack.allowFilter true; git tag old; echo two > history/file; git commit -qam Two");
    for (name, option) in
        [("shallow", "--depth=1"), ("blobless", "--filter=blob:none"), ("treeless", "--filter=tree:0")]
    {
        bench.shell(&format!(r#"git clone --quiet {option} "file://$PWD" ../{name}"#));
        let clone = bench.at(name);
        clone.round_trip("grep -q two history/file");
        if name != "shallow" {
            let task = json!({"base_ref": "old", "test_commands": ["grep -q one history/file"]});
            expect(clone.job_with(FIX, task), "ok");
        }
    }
}

#[test]
fn a_sparse_checkout_stays_sparse_and_loses_nothing() {
    let bench = Bench::new(&[("inside/file", ""), ("outside/file", "far"), ("outside/other", "")]);
    bench.shell(
        r#"git config uploadpack.allowFilter true; git clone --quiet --filter=blob:none --sparse "file://$PWD" ../sparse
           cd ../sparse; git sparse-checkout set --sparse-index inside; git remote set-url origin ../nowhere"#,
    );
    let sparse = bench.at("sparse");
    sparse.round_trip("test -e inside/file -a ! -e outside");

    let receipt = sparse.checked_job("mkdir outside; touch outside/new", "test -e outside/new -a ! -e outside/file");
    assert_eq!(receipt["changed_files"], json!(["outside/new"]));
    assert!(sparse.files_on(text(&receipt, "branch")).contains(&"outside/file".into()));
    let next = sparse.checked_job("touch note", "test ! -e outside");
    assert_eq!(next["changed_files"], json!(["note"]));
    let again = json!({"resume": id(&receipt), "test_commands": ["test -e outside/new"]});
    expect(sparse.run(again), "ok");

    sparse.shell("git remote set-url origin ../project; git sparse-checkout add outside");
    sparse.checked_job("touch note", "grep -q far outside/file");
}

#[test]
fn a_push_from_a_lane_fails_and_one_from_a_scratch_repository_works() {
    let bench = Bench::new(&[]);
    // With nothing else in the way, a push to a path would succeed.
    bench.world.settings("sandbox = 'off'");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("git://{}/remote.git", listener.local_addr().unwrap());
    let connections = Arc::new(AtomicUsize::new(0));
    let counter = connections.clone();
    std::thread::spawn(move || listener.incoming().for_each(|_open| _ = counter.fetch_add(1, Ordering::SeqCst)));
    let remote = bench.world.folder("remote.git");
    remote.git(&["init", "--quiet", "--bare"]);
    let path = remote.path().display();
    bench.shell(&format!(
        "git remote add origin {url}; git remote add local {path}
         git remote add explicit {path}/; git remote set-url --push explicit {path}/
         git remote add aliased alias:; git config --global url.{path}.pushInsteadOf alias:"
    ));

    let pushes = format!(
        r#"for remote in origin local explicit aliased {url} {path}; do git push $remote HEAD:refs/heads/leak; done 2>&1 |
             grep -c "transport 'no-push-from-a-lane' not allowed""#
    );
    let scratch = format!(
        r#"git fetch --quiet local; git init --quiet "$TMPDIR/own"; cd "$TMPDIR/own"
           git commit --quiet --allow-empty --message Own; git push --quiet {path} HEAD:refs/heads/allowed"#
    );
    let receipt = bench.checked_job(&format!("{pushes} > refused"), &format!("[ $({pushes}) = 6 ]; {scratch}"));
    assert_eq!(bench.read_on_branch(&receipt, "refused"), "6\n");
    assert_eq!(remote.git(&["branch", "--format=%(refname:short)"]), "allowed");
    assert_eq!(connections.load(Ordering::SeqCst), 0);

    bench.command("git").args(["push", "origin", "HEAD"]).output();
    assert_eq!(connections.load(Ordering::SeqCst), 1, "the checkout's own push is not guarded");
}
