//! Files that appear in a lane before the worker has been prompted, such as the log of one of Grok's MCP servers.
//! They are not the worker's, so they are neither committed nor held against it.

use std::path::Path;

use anyhow::Result;

use super::status::{Found, LaneStatus, SortRules};
use super::working_copy::WorkingCopy;
use crate::contract::RepoPath;
use crate::fs;

impl WorkingCopy {
    /// A new hidden folder counts with all that it gets later. In any other, the worker may put files of its own.
    pub(super) fn note_bystanders(&mut self, rules: SortRules) -> Result<()> {
        let status = LaneStatus::take(self, rules)?;
        let holds_provided = |folder: &RepoPath| rules.provided.iter().any(|path| path.is_within(folder));
        let hidden = status.paths(&[Found::Folder]).filter(|it| it.name().starts_with(b".") && !holds_provided(it));
        self.bystanders = hidden.chain(status.paths(&[Found::Created])).cloned().collect();
        self.bystanders.sort();
        self.save()
    }

    /// Moves them to `keep_in`, unless the task asks for them. Returns those that it moved.
    pub(super) fn take_out_bystanders(&mut self, rules: SortRules, keep_in: &Path) -> Result<Vec<RepoPath>> {
        let mut moved = Vec::new();
        for path in std::mem::take(&mut self.bystanders) {
            if fs::exists(&self.path, &path) && rules.aimed_at(&path).next().is_none() {
                fs::move_out(&self.path, &path, keep_in)?;
                moved.push(path);
            }
        }
        Ok(moved)
    }
}
