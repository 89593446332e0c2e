//! What was found in a lane and not committed, and how a receipt says so.

use std::collections::BTreeMap;
use std::path::Path;

use crate::contract::{Reason, ReasonCode, RepoPath, Warning, WarningCode};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    NestedRepository,
    SubmoduleEdit,
    /// The edit lost bytes that are not UTF-8.
    Garbled,
    Secret,
    /// Git ignores it, or it looks like a tool's output.
    NotSource,
    /// It was there before the worker was prompted.
    Bystander,
    Oversized,
    Stashed,
    /// The worker committed it, and then left that commit.
    StrayCommit,
}

#[derive(Default)]
pub struct LeftOut {
    /// These are no longer in the lane.
    pub moved: BTreeMap<Exclusion, Vec<RepoPath>>,
    /// Folders of installed packages. They are still in the lane, as provisioning may turn out to look after them.
    pub foreign: Vec<RepoPath>,
}

impl LeftOut {
    pub fn add(&mut self, why: Exclusion, paths: impl IntoIterator<Item = RepoPath>) {
        paths.into_iter().for_each(|path| self.moved.entry(why).or_default().push(path));
    }

    /// The reasons that block the job, and the warnings. `kept` is the folder that holds the files now.
    pub fn report(self, kept: &Path) -> (Vec<Reason>, Vec<Warning>) {
        let (kept, mut reasons, mut warnings) = (kept.display(), Vec::new(), Vec::new());
        for (why, paths) in self.moved {
            let names = Reason::list(paths);
            let mut block = |why: &str, what: &str| {
                reasons
                    .push(Reason::new(ReasonCode::UnexpectedFiles, format!("{why}: {names}. {what} kept in {kept}")));
            };
            let mut warn = |why: &str| {
                let detail = format!("{why}, and moved to {kept} before the tests: {names}");
                warnings.push(Warning::new(WarningCode::IgnoredFilesMoved, detail));
            };
            match why {
                Exclusion::NestedRepository => block("A commit cannot hold a nested repository", "The files are"),
                Exclusion::SubmoduleEdit => block("A commit cannot hold edits inside a submodule", "The files are"),
                Exclusion::Garbled => {
                    block("Undone, for turning bytes that are not UTF-8 into U+FFFD", "The edits are")
                }
                Exclusion::Secret => block("Not committed, for holding a secret", "Any work in them is"),
                Exclusion::NotSource => warn("Not committed"),
                Exclusion::StrayCommit => warn("Left in commits of the worker's that its files lack, so not committed"),
                Exclusion::Stashed => warn("Left in `git stash`, so not committed"),
                Exclusion::Bystander => warn("Made by Grok's MCP servers, so not committed"),
                Exclusion::Oversized => warn("Over 10 MB and not named by the task, so not committed"),
            }
        }
        (reasons, warnings)
    }
}
