//! A folder of a world, usually a repository, and the things that a user does in it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Host, Mcp, Run, World};

#[derive(Clone)]
pub struct Project {
    world: World,
    path: PathBuf,
}

impl Project {
    pub(super) fn new(world: World, path: PathBuf) -> Self {
        Self { world, path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        self.world.write(self.path.join(path), content);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces the project file, and commits.
    pub fn configure(&self, project_file: Value) {
        self.write(".grok-mcp.json", format!("{project_file:#}\n"));
        self.commit("Configure");
    }

    pub fn command(&self, program: &str) -> Run {
        self.world.command(program).dir(&self.path)
    }

    /// Runs git, which must succeed, and gives its output without the last newline.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.command("git").args(arguments).output().success().stdout.trim_end().into()
    }

    /// Runs bash, which must succeed, and gives its output without the last newline.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.command("bash").args(["-euo", "pipefail", "-c", script]).output().success().stdout.trim_end().into()
    }

    /// Commits everything.
    pub fn commit(&self, message: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }

    /// The `grok/*` branches.
    pub fn branches(&self) -> Vec<String> {
        let names = self.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads/grok"]);
        names.lines().map(String::from).collect()
    }

    /// A file as it is on a receipt's branch.
    #[track_caller]
    pub fn read_on_branch(&self, receipt: &Value, path: &str) -> String {
        let Some(branch) = receipt["branch"].as_str() else { panic!("no branch in {receipt:#}") };
        self.command("git").args(["show", &format!("{branch}:{path}")]).output().success().stdout
    }

    /// All that a job must leave as it was: `HEAD`, files, ignored files, index, stash and configuration.
    pub fn checkout_state(&self) -> String {
        self.shell(
            "git rev-parse HEAD; git status --branch --short --ignored --untracked-files=all; git diff
             git ls-files --stage; git stash list; git config --local --list",
        )
    }

    /// The real binary, started in this folder.
    pub fn bridge(&self, arguments: &[&str]) -> Run {
        self.world.bridge(arguments).dir(&self.path)
    }

    /// The real binary with `--json`: its receipt or refusal, whatever the exit code.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.bridge(&["--json"]).args(arguments).output().json()
    }

    /// Runs a write job from the command line.
    #[track_caller]
    pub fn run(&self, task: Value) -> Value {
        self.json(&["run", "--task", &task.to_string()])
    }

    /// A server whose host, like Claude Code, declares this folder as its root.
    pub fn mcp(&self) -> Mcp {
        self.world.mcp(Host::claude(&[&self.path]))
    }
}
