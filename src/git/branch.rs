//! The `grok/*` branches. None is ever overwritten, and none that a worktree is using is moved or deleted.

use std::collections::HashSet;
use std::fs;

use anyhow::{Context, Result};
use git2::Oid;

use super::command::nul_separated;
use super::repo::Repo;

const LOG_MESSAGE: &str = "grok-delegate";

/// A valid branch name from any text: `grok/`, the first few words of `title`, then `suffix`.
pub fn branch_name(title: &str, suffix: &str) -> String {
    let mut name = String::new();
    for word in title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if !name.is_empty() && name.len() + word.len() > 32 {
            break;
        }
        name += &format!("{word:.32}-").to_ascii_lowercase();
    }
    format!("grok/{name}{suffix}")
}

impl Repo {
    pub fn branch_tip(&self, name: &str) -> Option<Oid> {
        self.raw().refname_to_id(&format!("refs/heads/{name}")).ok()
    }

    /// The branches that jobs have made.
    pub fn job_branches(&self) -> Result<Vec<String>> {
        let names = self.names_of("refs/heads/grok*")?;
        Ok(names.iter().filter_map(|name| name.strip_prefix("refs/heads/")).map(String::from).collect())
    }

    /// Points a branch at `commit` and returns its name: `name` if that is free or still at `previous`, else a new one.
    pub fn publish_branch(&self, name: &str, commit: Oid, previous: Option<Oid>) -> Result<String> {
        if self.branch_tip(name) == Some(commit) || previous.is_some_and(|old| self.try_move(name, old, commit)) {
            return Ok(name.to_owned());
        }
        // A branch named `grok` makes every name under `grok/` impossible.
        let name = if self.branch_tip("grok").is_some() { name.replacen('/', "-", 1) } else { name.to_owned() };
        let create = |name: String| {
            self.raw().reference(&format!("refs/heads/{name}"), commit, false, LOG_MESSAGE).map(|_| name)
        };
        let created =
            (2..100).fold(create(name.clone()), |created, n| created.or_else(|_| create(format!("{name}-{n}"))));
        created.with_context(|| format!("cannot create the branch {name} for commit {commit}"))
    }

    /// Deletes all of these branches or none: none if one has left its tip, or a worktree is using one.
    pub fn delete_branches(&self, tips: &[(&str, Oid)]) -> Result<bool> {
        let in_use = self.branches_in_use()?;
        if tips.iter().any(|(name, _)| in_use.contains(*name)) {
            return Ok(false);
        }
        // One transaction, since git rewrites all packed refs for each.
        let records = tips.iter().flat_map(|(name, tip)| [format!("delete refs/heads/{name}"), tip.to_string()]);
        Ok(self.git().command(["update-ref", "-z", "--stdin"]).input_records(records).output()?.status.success())
    }

    fn try_move(&self, name: &str, old: Oid, new: Oid) -> bool {
        self.branches_in_use().is_ok_and(|in_use| !in_use.contains(name))
            && self.raw().reference_matching(&format!("refs/heads/{name}"), new, true, old, LOG_MESSAGE).is_ok()
    }

    /// The branches that a worktree has checked out, or is rebasing.
    pub fn branches_in_use(&self) -> Result<HashSet<String>> {
        let common = self.raw().commondir();
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
        let rebased = linked
            .chain([common.to_owned()])
            .flat_map(|git_dir| ["rebase-merge", "rebase-apply"].map(|state| git_dir.join(state).join("head-name")))
            .filter_map(|file| fs::read_to_string(file).ok());
        let listing = self.git().command(["worktree", "list", "--porcelain", "-z"]).run()?;
        let checked_out = nul_separated(&listing).filter_map(|line| line.strip_prefix(b"branch "));
        let full_names = rebased.chain(checked_out.map(|name| String::from_utf8_lossy(name).into_owned()));
        Ok(full_names.filter_map(|name| Some(name.trim().strip_prefix("refs/heads/")?.to_owned())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_title_gives_a_short_valid_name(title: String) {
            let name = branch_name(&title, "k3f9");
            assert!(git2::Reference::is_valid_name(&format!("refs/heads/{name}")) && name.len() < 50, "{name}");
        }
    }

    #[test]
    fn a_branch_that_moved_or_is_checked_out_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let repo = Repo::open(git2::Repository::init(folder.path()).unwrap().path()).unwrap();
        let tree = repo.raw().treebuilder(None).unwrap().write().unwrap();
        let [one, two, three] = ["1", "2", "3"].map(|message| repo.commit(tree, &[], message).unwrap());

        assert_eq!(repo.publish_branch("grok/a", one, None).unwrap(), "grok/a");
        assert_eq!(repo.publish_branch("grok/a", two, Some(one)).unwrap(), "grok/a");
        assert_eq!(repo.publish_branch("grok/a", three, Some(one)).unwrap(), "grok/a-2");
        repo.raw().set_head("refs/heads/grok/a").unwrap();
        assert_eq!(repo.publish_branch("grok/a", three, Some(two)).unwrap(), "grok/a-3");
        assert!(!repo.delete_branches(&[("grok/a", two)]).unwrap());
        assert!(!repo.delete_branches(&[("grok/a-2", three), ("grok/a-3", one)]).unwrap());
        assert!(repo.delete_branches(&[("grok/a-2", three), ("grok/a-3", three)]).unwrap());
        assert_eq!(repo.branch_tip("grok/a"), Some(two));
    }
}
