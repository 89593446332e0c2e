//! Commands that read the store, when it is large.

use serde_json::json;

use crate::measure::*;
use crate::support::*;

/// A project with one real job, and `count` copies of it that were last read in 1970.
fn project_with_jobs(world: &World, count: usize) -> (Project, String) {
    let project = world.project(fixtures::MAKE);
    world.model().script("", [fixtures::fix("calc.sh")]);
    let job = ok(project.run(task()))["job_id"].as_str().unwrap().to_owned();
    let copies = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
         INSERT INTO jobs (id, thread, root, kind, status, title, owner, branch, progress, created, active, ended, used,
                           delivered, applied, takes_messages)
         SELECT format('%08d', n), format('%08d', n), root, kind, status, title, 'bench', format('grok/copy-%08d', n),
                progress, n, n, n, n, 1, 1, 0 FROM numbers, jobs;
         INSERT INTO documents
         SELECT jobs.id, name, replace(replace(json, '{job}', jobs.id), (SELECT branch FROM jobs WHERE id = '{job}'), branch)
         FROM jobs, documents WHERE jobs.id != '{job}' AND documents.job = '{job}';
         PRAGMA wal_checkpoint(TRUNCATE);"
    );
    rusqlite::Connection::open(world.state().join("jobs.sqlite")).unwrap().execute_batch(&copies).unwrap();
    (project, job)
}

pub fn table() {
    heading(&[
        "Stored jobs",
        "`status`",
        "`poll` a job",
        "`poll` the list",
        "`collect`",
        "`economy`",
        "CLI `show`",
        "CLI `jobs`",
    ]);
    for count in [10_000, 100_000] {
        let world = World::new();
        let (project, job) = project_with_jobs(&world, count);
        settle(&project);
        let mcp = project.mcp();
        let call = |tool: &str, arguments: serde_json::Value| {
            median_of(21, || assert!(!mcp.call(tool, arguments.clone()).is_error))
        };
        let command = |arguments: &[&str]| median_of(21, || drop(project.bridge(arguments).output().success()));
        let times = [
            call("status", json!({})),
            call("poll", json!({"job_id": job})),
            call("poll", json!({})),
            call("collect", json!({"event": "PostToolUse", "session": "bench"})),
            call("economy", json!({})),
            command(&["show", &job]),
            command(&["jobs"]),
        ];
        row(&count.to_string(), times.map(shown));
    }
}

pub fn clean() {
    heading(&["Old jobs, each with a folder and a merged branch", "Plan", "Confirm"]);
    for count in [1_000, 10_000] {
        let world = World::new();
        let (project, _) = project_with_jobs(&world, count);
        let commit = project.git(&["rev-parse", &project.branches()[0]]);
        let refs: String = (1..=count).map(|n| format!("create refs/heads/grok/copy-{n:08} {commit}\n")).collect();
        project.command("git").args(["update-ref", "--stdin"]).stdin(refs).output().success();
        project.git(&["merge", "--quiet", &commit]);
        project.git(&["pack-refs", "--all"]);
        for n in 1..=count {
            world.write(world.state().join(format!("jobs/{n:08}/diff.txt")), "diff");
        }
        settle(&project);
        let mut plan = json!(null);
        let planned = time(|| plan = project.json(&["clean"]));
        let confirm = project.bridge(&["clean", "--confirm", plan["token"].as_str().unwrap()]);
        let confirmed = time(|| drop(confirm.output().success()));
        assert_eq!(project.branches(), [""; 0]);
        row(&count.to_string(), [planned, confirmed].map(shown));
    }
}
