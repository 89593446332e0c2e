//! Lanes, and the commands that deal with what jobs leave.

mod apply;
mod base;
mod by_hand;
mod clean;
mod commit;
mod filters;
mod independence;
mod repositories;
mod reuse;
mod submodules;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{Project, Step, World, fixtures, shell};

/// Mends the bug of [`fixtures::MAKE`].
const FIX: &str = "printf 'a=$1 b=$2\\necho $((a + b))\\n' > calc.sh";

/// A project whose jobs are each one shell script of the worker's.
struct Bench {
    world: World,
    project: Project,
}

impl std::ops::Deref for Bench {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Bench {
    /// [`fixtures::MAKE`] and these files, with no repair rounds.
    fn new(files: &[(&str, &str)]) -> Self {
        Self::with_git(&[], files)
    }

    /// `options` go to `git init`.
    fn with_git(options: &[&str], files: &[(&str, &str)]) -> Self {
        let world = World::new();
        world.folder("project").git(&[&["init", "--quiet"], options].concat());
        let opt_in = [(".grok-mcp.json", r#"{"preset": "standard", "repair_rounds": 0}"#)];
        let project = world.repository("project", &[fixtures::MAKE, &opt_in, files].concat());
        Self { world, project }
    }

    /// The same world, with another of its folders as the project.
    fn at(&self, folder: &str) -> Self {
        Self { world: self.world.clone(), project: self.world.folder(folder) }
    }

    /// Gives `task` an objective to which the model answers with `steps`.
    fn task(&self, steps: impl IntoIterator<Item = Step>, mut task: Value) -> Value {
        static JOBS: AtomicUsize = AtomicUsize::new(0);
        let cue = format!("Chore {} of the day", JOBS.fetch_add(1, Ordering::Relaxed));
        self.world.model().script(&cue, steps);
        task["objective"] = cue.into();
        task
    }

    /// Runs a job, and checks that it leaves the checkout alone.
    #[track_caller]
    fn job_with(&self, script: &str, task: Value) -> Value {
        let before = self.state();
        let receipt = self.run(self.task([shell(script)], task));
        assert_eq!(self.state(), before, "the job changed the checkout");
        receipt
    }

    /// A job that mends the bug, runs `script`, and must be `ok`.
    #[track_caller]
    fn ok_job(&self, script: &str) -> Value {
        expect(self.job_with(&format!("{FIX}\n{script}"), json!({})), "ok")
    }

    /// A job that must be `ok` with `check` as its test, which so sees the lane as the tests do.
    #[track_caller]
    fn checked_job(&self, script: &str, check: &str) -> Value {
        expect(self.job_with(&format!("{FIX}\n{script}"), json!({"test_commands": [check]})), "ok")
    }

    /// Starts a job and returns its id.
    fn start(&self, steps: impl IntoIterator<Item = Step>) -> String {
        id(&self.json(&["run", "--detach", "--task", &self.task(steps, json!({})).to_string()])).into()
    }

    /// Also the very bytes of the index, which a plain `git status` would refresh.
    fn state(&self) -> String {
        self.shell(
            r#"export GIT_OPTIONAL_LOCKS=0
               git status --branch --short --ignored --untracked-files=all; git stash list; git config --local --list
               git ls-files -z --cached --others | xargs -0 cksum 2>&1 || true
               cksum "$(git rev-parse --git-path index)" 2>&1 || true"#,
        )
    }

    fn files_on(&self, revision: &str) -> Vec<String> {
        self.git(&["ls-tree", "-r", "--name-only", revision]).lines().map(String::from).collect()
    }

    /// Where a job's files that no commit holds are kept.
    fn kept(&self, receipt: &Value) -> PathBuf {
        self.world.state().join("jobs").join(id(receipt)).join("kept")
    }

    /// The names of the refs that keep objects for `jobs` or for `lanes`.
    fn pins(&self, kind: &str) -> Vec<String> {
        let names = self.git(&["for-each-ref", "--format=%(refname:lstrip=3)", &format!("refs/grok-delegate/{kind}")]);
        names.lines().map(String::from).collect()
    }

    /// The job's lane, to work in as a person might.
    fn lane(&self, receipt: &Value) -> Project {
        self.world.folder(text(receipt, "worktree_path"))
    }
}

#[track_caller]
fn expect(receipt: Value, status: &str) -> Value {
    assert_eq!(receipt["status"], status, "{receipt:#}");
    receipt
}

#[track_caller]
fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("no {field} in {value:#}"))
}

#[track_caller]
fn id(receipt: &Value) -> &str {
    text(receipt, "job_id")
}

/// The details of a receipt's reasons and warnings that have this code.
fn details(receipt: &Value, code: &str) -> String {
    let notes = ["reasons", "warnings"].into_iter().filter_map(|list| receipt[list].as_array()).flatten();
    notes.filter(|note| note["code"] == code).map(|note| text(note, "detail")).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

#[track_caller]
fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}
