//! The base of a job: what the user sees, as a commit. The checkout and its index are only read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::contract::{PROJECT_FILE, Reason, RepoPath, Warning, WarningCode, limits};
use crate::ecosystem::{self, Byproduct, bytecode};
use crate::fs;
use crate::git::{Checkout, HiddenBy, Index, Oid, Repo, StatusRow, WorkingState, parse_hidden, parse_status};

#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub commit: Oid,
    /// The user's commit below a snapshot of uncommitted work. Otherwise the same as `commit`.
    pub committed: Oid,
    pub warnings: Vec<Warning>,
}

impl Base {
    pub fn at(commit: Oid) -> Self {
        Self { commit, committed: commit, warnings: Vec::new() }
    }
}

/// `HEAD` plus staged, unstaged and untracked work. The same state always gives the same commit, so a lane that
/// shows it has nothing to do. `scratch` is a folder for a temporary index.
pub fn snapshot(checkout: &Checkout, scratch: &Path) -> Result<Base> {
    let repo = checkout.repo()?;
    let head = repo.head()?;
    let (rows, hidden) = list_changes(checkout)?;
    let plan = IndexPlan::new(checkout, &rows, &hidden, |path| {
        head.is_some_and(|head| matches!(repo.entry(head, path), Ok(Some(_))))
    });
    let mut warnings = plan.warnings();
    let opt_in = checkout.prefix.join(PROJECT_FILE);

    let is_clean = [&plan.present, &plan.absent, &plan.staged].into_iter().flatten().all(|path| **path == opt_in);
    if let Some(commit) = head.filter(|_| is_clean) {
        return Ok(Base { warnings, ..Base::at(commit) });
    }
    let tree = plan.write_tree(checkout, scratch)?;
    if let Some(commit) = head
        && repo.changes(commit, tree)?.iter().all(|change| change.path == opt_in)
    {
        return Ok(Base { warnings, ..Base::at(commit) });
    }
    let detail = "The branch sits on a snapshot of your uncommitted work: apply the job instead of merging it.";
    warnings.insert(0, Warning::new(WarningCode::SnapshotBase, detail));
    let commit = commit_snapshot(&repo, tree, head)?;
    Ok(Base { commit, committed: head.unwrap_or(commit), warnings })
}

fn commit_snapshot(repo: &Repo, tree: Oid, head: Option<Oid>) -> Result<Oid> {
    let time = match head {
        Some(head) => repo.raw().find_commit(head)?.time(),
        None => git2::Time::new(0, 0),
    };
    repo.commit_at(tree, head.as_slice(), "Snapshot of uncommitted work\n", time)
}

type HiddenFiles = Vec<(RepoPath, HiddenBy)>;

fn list_changes(checkout: &Checkout) -> Result<(Vec<StatusRow>, HiddenFiles)> {
    let git = checkout.git();
    std::thread::scope(|scope| {
        let flags = scope.spawn(|| git.command(["ls-files", "-z", "-v"]).run());
        let status =
            git.command(["status", "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=none"]);
        let rows = parse_status(&status.run()?)?;
        let flags = flags.join().map_err(|_| anyhow!("git ls-files was interrupted"))??;
        Ok((rows, parse_hidden(&flags).collect()))
    })
}

/// What to do to a copy of the user's index to make it hold what they see.
#[derive(Default)]
struct IndexPlan<'a> {
    staged: Vec<&'a RepoPath>,
    present: Vec<&'a RepoPath>,
    absent: Vec<&'a RepoPath>,
    hidden: Vec<&'a RepoPath>,
    left_out: Vec<String>,
}

impl<'a> IndexPlan<'a> {
    fn new(
        checkout: &Checkout,
        rows: &'a [StatusRow],
        hidden: &'a HiddenFiles,
        is_tracked: impl Fn(&RepoPath) -> bool,
    ) -> Self {
        let top = &checkout.top;
        let exists = |path| fs::exists(top, path);
        let (mut plan, mut known_folders) = (Self::default(), BTreeMap::new());
        let kind_of =
            |folder: &RepoPath| ecosystem::folder_byproduct(&folder.under(top)).filter(|_| !is_tracked(folder));
        // In a project that does not ignore its caches, git lists them as untracked.
        let mut is_byproduct = |path: &RepoPath| {
            let file = path.under(top);
            fs::folders_above(path)
                .into_iter()
                .any(|folder| known_folders.entry(folder).or_insert_with_key(kind_of).is_some())
                || bytecode::is_file(&file)
                || ecosystem::file_byproduct(&file).is_some()
                // Through a link to another worktree's dependencies, the tests would run that worktree's code.
                || file.is_symlink() && ecosystem::folder_byproduct(&file).is_some()
        };
        for StatusRow { path, state, has_inner_changes } in rows {
            if *has_inner_changes {
                plan.left_out.push(format!("{path} (uncommitted changes in a submodule)"));
            }
            match state {
                WorkingState::Staged => plan.staged.push(path),
                WorkingState::Edited => plan.present.push(path),
                WorkingState::Conflicted if exists(path) => plan.present.push(path),
                WorkingState::Conflicted | WorkingState::Deleted => plan.absent.push(path),
                WorkingState::Untracked | WorkingState::Nested if is_byproduct(path) => {}
                WorkingState::Nested => plan.left_out.push(format!("{path} (a nested repository)")),
                WorkingState::Untracked => match objection(top, path) {
                    Some(why) => plan.left_out.push(format!("{path} ({why})")),
                    None => plan.present.push(path),
                },
            }
        }
        let doubtful = known_folders.iter().filter(|(_, kind)| **kind == Some(Byproduct::Doubtful));
        plan.left_out.extend(doubtful.map(|(folder, _)| format!("{folder} (looks like a tool's output)")));
        for (path, why) in hidden {
            if exists(path) {
                plan.hidden.push(path);
                plan.present.push(path);
            } else if *why == HiddenBy::AssumeUnchanged {
                // A file outside a sparse checkout is missing too, but it is not deleted.
                plan.absent.push(path);
            }
        }
        plan
    }

    fn warnings(&self) -> Vec<Warning> {
        let detail = || format!("Left out of the job's base: {}", Reason::list(&self.left_out));
        Vec::from_iter((!self.left_out.is_empty()).then(|| Warning::new(WarningCode::LeftOutOfSnapshot, detail())))
    }

    fn write_tree(&self, checkout: &Checkout, scratch: &Path) -> Result<Oid> {
        let folder = tempfile::tempdir_in(scratch)?;
        let index = Index::new(checkout.git(), folder.path().join("index"));
        match fs::copy_index(&checkout.git_dir.join("index"), &index.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            copied => copied?,
        }
        index.for_paths(&["update-index", "--no-assume-unchanged"], &self.hidden)?;
        index.for_paths(&["update-index", "--no-skip-worktree"], &self.hidden)?;
        index.stage(&self.present, &self.absent)?;
        index.write_tree()
    }
}

/// Why an untracked file must not get onto a branch.
fn objection(top: &Path, path: &RepoPath) -> Option<&'static str> {
    let file = &path.under(top);
    if crate::secrets::is_credential(top, &path.to_path()) {
        Some("looks like a credential")
    } else {
        let opened =
            file.symlink_metadata().and_then(|it| if it.is_file() { File::open(file)?.metadata() } else { Ok(it) });
        match opened {
            Ok(metadata) => (metadata.len() > limits::NEW_FILE_BYTES).then_some("over 10 MB"),
            Err(error) => (error.kind() != ErrorKind::NotFound).then_some("cannot be read"),
        }
    }
}
