//! The verdict, through the real Grok CLI and the real test runners.
#![cfg(unix)]

mod ahead;
mod by_name;
mod cheats;
mod conformance;
mod honest;
mod projects;
mod repair;
mod runs;
mod scope;

use serde_json::{Value, json};

use crate::support::*;

/// A project, and the receipt of the latest job in it.
pub struct Job {
    world: World,
    project: Project,
    receipt: Value,
}

impl Job {
    /// A project whose file has these `settings`, and no repair rounds unless they say so.
    fn prepare(files: &[&[(&str, &str)]], settings: Value) -> Self {
        let world = World::new();
        let project_file = merged(json!({"preset": "standard", "repair_rounds": 0}), settings).to_string();
        let project = world.repository("project", &[&[(".grok-mcp.json", &*project_file)], &*files.concat()].concat());
        // Projects that use Jest or Vitest find them above their lane.
        std::os::unix::fs::symlink(tools("node/node_modules"), world.root().join("node_modules")).unwrap();
        Self { world, project, receipt: Value::Null }
    }

    fn run(mut self, task: Value, steps: impl IntoIterator<Item = Step>) -> Self {
        let objective = format!("Do job {}.", self.world.model().requests().len());
        self.world.model().script(&objective, steps);
        self.receipt = self.project.run(merged(json!({"objective": objective}), task));
        self
    }

    /// Has the branch judged again with these task fields, which must cost nothing.
    fn judge_again(mut self, task: Value) -> Self {
        let requests = self.world.model().requests().len();
        self.receipt = self.project.run(merged(json!({"resume": self.receipt["job_id"]}), task));
        assert_eq!(self.world.model().requests().len(), requests, "the model was asked again");
        self
    }

    /// `ok` if there are no `reasons`, else `blocked` with exactly those.
    #[track_caller]
    fn ends(self, reasons: &[&str]) -> Self {
        let receipt = &self.receipt;
        assert_eq!(receipt["status"], if reasons.is_empty() { "ok" } else { "blocked" }, "{receipt:#}");
        let mut found = codes(&receipt["reasons"]);
        found.dedup();
        assert_eq!(found, reasons, "{receipt:#}");
        self
    }

    #[track_caller]
    fn says(self, field: &str, text: &str) -> Self {
        assert!(self.receipt[field].to_string().contains(text), "no {text:?} in {field} of {:#}", self.receipt);
        self
    }

    /// A block that no option lifts must still say what to do.
    #[track_caller]
    fn has_a_way_out(self) -> Self {
        let is_weakened = codes(&self.receipt["reasons"]).contains(&"TESTS_WEAKENED");
        if is_weakened { self.says("hint", "--force") } else { self }
    }

    /// How often the bridge ran a test command.
    #[track_caller]
    fn costs(self, runs: usize) -> Self {
        let id = self.receipt["job_id"].as_str().unwrap();
        let events = self.project.bridge(&["show", id, "--part", "events"]).output().stdout;
        assert_eq!(events.lines().filter(|line| line.contains("s ended: ")).count(), runs, "{events}");
        self
    }
}

fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// One job with no further settings.
fn job(files: &[&[(&str, &str)]], steps: impl IntoIterator<Item = Step>) -> Job {
    Job::prepare(files, json!({})).run(json!({}), steps)
}

fn append(path: &str, text: &str) -> Step {
    shell(&format!("printf %s {} >> {path}", shlex::try_quote(text).unwrap()))
}
