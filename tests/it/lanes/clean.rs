//! `grok-delegate clean` and `keep`

use super::*;
use crate::support::{Gate, hold};

const NOW: &[&str] = &["--older-than", "0"];

impl Bench {
    fn plan(&self, options: &[&str]) -> Value {
        self.json(&[&["clean"], options].concat())
    }

    fn confirm(&self, options: &[&str], plan: &Value) -> Value {
        self.plan(&[options, &["--confirm", text(plan, "token")]].concat())
    }
}

/// One field of each item of a plan's list, sorted.
fn column<'a>(plan: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    let items = plan[list].as_array().unwrap_or_else(|| panic!("no {list} in {plan:#}"));
    sorted(items.iter().map(|item| text(item, field)))
}

fn sorted<'a>(items: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

#[test]
fn landed_branches_go_at_once_and_their_jobs_after_a_week() {
    let bench = Bench::new(&[("list", "1\n2\n3\n4\n5\n")]);
    let scripts =
        ["touch merged", "echo 6 >> list", "touch applied", "touch undone", "touch waiting", "touch extended"];
    let jobs = scripts.map(|script| expect(bench.job_with(script, json!({"test_commands": ["true"]})), "ok"));
    let [merged, squashed, applied, undone, waiting, extended] = jobs.each_ref().map(|job| text(job, "branch"));
    bench.shell(&format!(
        "git switch --quiet {extended}; touch mine; git add mine; git commit --quiet -m Mine; git switch --quiet main
         git merge --quiet {merged}; printf 'one\\n2\\n3\\n4\\n5\\n' > list; git commit --quiet -am Before
         git merge --quiet --squash {squashed}; git commit --quiet -m Squash; echo other > list; git commit -qam After"
    ));
    for job in [&jobs[2], &jobs[3], &jobs[5]] {
        bench.bridge(&["apply", id(job)]).output().success();
    }
    bench.shell("rm undone");

    let plan = bench.plan(&[]);
    assert_eq!(column(&plan, "branches", "name"), sorted([merged, squashed, applied]));
    assert_eq!((&plan["jobs"], &plan["staying"]), (&json!([]), &json!({"unapplied": 3, "recent": 3})));
    assert_eq!(bench.branches().len(), 6);
    bench.confirm(&[], &plan);
    assert_eq!(bench.branches(), sorted([undone, waiting, extended]));

    let plan = bench.plan(NOW);
    assert_eq!(column(&plan, "jobs", "job_id"), sorted(jobs[..3].iter().map(id)));
    assert!(plan["jobs"][0]["bytes"].as_u64() > Some(0) && plan["lanes"][0]["bytes"].as_u64() > Some(0), "{plan:#}");
    bench.confirm(NOW, &plan);
    assert_eq!(bench.json(&["show", id(&jobs[0])])["error"]["code"], "JOB_UNKNOWN");
    assert!(!bench.world.state().join("jobs").join(id(&jobs[0])).exists());
    assert!(bench.pins("lanes").is_empty());
    assert_eq!(bench.pins("jobs"), sorted(jobs[3..].iter().map(id)));
    assert_mentions(
        &bench.bridge(&["clean"]).args(NOW).output().success().stdout,
        &["3 jobs: unapplied", "Nothing to"],
    );
}

#[test]
fn work_that_only_seems_to_have_landed_stays() {
    let bench = Bench::new(&[("setting", "old\n"), ("draft", "committed\n")]);
    let job = |script| expect(bench.job_with(script, json!({"test_commands": ["true"]})), "ok");

    // `git restore` leaves the new file.
    bench.json(&["apply", id(&job("echo job > setting; touch added"))]);
    bench.shell("git restore .; git add added; git commit --quiet -m Added");
    // Here it also takes the uncommitted work that the job started from.
    bench.write("draft", "mine\n");
    bench.json(&["apply", id(&job("echo job > draft"))]);
    bench.shell("git restore .");
    // The main branch has always had what this job goes back to.
    bench.shell("git switch --quiet --create feature; echo new > setting; git commit --quiet -am New");
    job("echo old > setting");
    bench.shell("git switch --quiet main; git commit --quiet --allow-empty -m Later");
    // Looking at a commit does not merge it.
    bench.git(&["switch", "--quiet", "--detach", text(&job("touch looked-at"), "branch")]);

    let plan = bench.plan(&[]);
    assert_eq!((&plan["branches"], &plan["staying"]), (&json!([]), &json!({"unapplied": 4})), "{plan:#}");
}

#[test]
fn a_branch_stays_for_a_resume_and_a_resume_brings_it_back() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    let first = bench.ok_job("");
    bench.json(&["apply", id(&first)]);
    bench.write("calc.sh", "echo $(($1 + $2))\n");
    bench.json(&["keep", id(&first)]);
    assert_eq!(bench.plan(&[])["token"], Value::Null);
    bench.json(&["keep", "--undo", id(&first)]);
    bench.confirm(&[], &bench.plan(&[]));
    assert!(bench.branches().is_empty());

    let task = bench.task([hold(&gate)], json!({"resume": id(&first)}));
    let second = bench.json(&["run", "--detach", "--task", &task.to_string()]);
    gate.wait_reached();
    assert_eq!(bench.plan(&[])["staying"], json!({"running": 2}));
    gate.release();
    bench.world.assert_no_process_is_left();
    assert_eq!((&bench.plan(&[])["token"], &bench.plan(&[])["staying"]), (&Value::Null, &json!({"unread": 2})));
    assert_mentions(&bench.read_on_branch(&bench.json(&["show", id(&second)]), "calc.sh"), &["a + b"]);
}

#[test]
fn running_unread_kept_and_checked_out_jobs_stay() {
    let (bench, gate) = (Bench::new(&[]), Gate::new());
    let kept = bench.job_with("true", json!({}));
    assert_eq!(bench.json(&["keep", id(&kept)])["kept"], true);
    bench.start([]);
    bench.world.assert_no_process_is_left();
    bench.git(&["switch", "--quiet", text(&bench.ok_job(""), "branch")]);
    let running = bench.start([hold(&gate)]);
    gate.wait_reached();

    let plan = bench.plan(NOW);
    assert_eq!(plan["staying"], json!({"running": 1, "kept": 1, "unread": 1, "checked_out": 1}));
    assert_eq!(plan["token"], Value::Null, "{plan:#}");
    assert_eq!(bench.plan(&[&running, id(&kept)])["token"], Value::Null);
    bench.json(&["keep", "--undo", id(&kept)]);
    assert_eq!(column(&bench.plan(NOW), "jobs", "job_id"), [id(&kept)]);
    gate.release();
}

#[test]
fn a_token_is_refused_once_anything_has_changed() {
    let bench = Bench::new(&[]);
    let job = bench.job_with("true", json!({}));
    let changes: [&[&str]; 2] = [&["show", id(&job)], &["keep", id(&job)]];
    for change in changes {
        let plan = bench.plan(NOW);
        bench.json(change);
        assert_eq!(bench.confirm(NOW, &plan)["error"]["code"], "PLAN_CHANGED");
    }
    expect(bench.json(&["show", id(&job)]), "no_changes");
}

#[test]
fn a_named_job_goes_with_its_unapplied_branch_and_no_link_is_followed() {
    let bench = Bench::new(&[(".gitignore", "link\n")]);
    let precious = bench.world.write("elsewhere/precious", "x".repeat(1_000_000));
    let link = format!("ln -s {} link", precious.parent().unwrap().display());
    let (job, other) = (bench.ok_job(&link), bench.ok_job("touch other"));
    assert!(bench.kept(&job).join("link/precious").exists());
    bench.lane(&other).shell(&format!("mkdir .mypy_cache; cd .mypy_cache; touch CACHEDIR.TAG; {link}"));

    let shown = bench.bridge(&["clean", id(&job)]).output().success().stdout;
    assert_mentions(&shown, &["unapplied", "will be lost"]);
    let command: Vec<_> = shown.rsplit_once("grok-delegate ").unwrap().1.split_whitespace().collect();
    assert_mentions(&bench.bridge(&command).output().success().stdout, &["Removed"]);
    assert_eq!(bench.branches(), [text(&other, "branch")]);
    let removed = bench.confirm(NOW, &bench.plan(NOW));
    assert!(removed["lanes"][0]["bytes"].as_u64().unwrap() < 1_000_000);
    assert!(precious.exists() && !Path::new(text(&other, "worktree_path")).exists());
}

#[test]
fn transcripts_go_only_when_asked_for() {
    let bench = Bench::new(&[]);
    let transcripts = || bench.shell("find ~/.grok/sessions -mindepth 2 -maxdepth 2 -type d").lines().count();
    let [first, second] = [0, 1].map(|_| bench.job_with("true", json!({})));
    assert_eq!(transcripts(), 2);
    bench.confirm(&[id(&first)], &bench.plan(&[id(&first)]));
    assert_eq!(transcripts(), 2);

    let options = [id(&second), "--sessions"];
    assert_eq!(bench.confirm(&options, &bench.plan(&[id(&second)]))["error"]["code"], "PLAN_CHANGED");
    let plan = bench.plan(&options);
    assert_mentions(&plan["warnings"].to_string(), &["remote history"]);
    bench.confirm(&options, &plan);
    assert_eq!(transcripts(), 1);
}
