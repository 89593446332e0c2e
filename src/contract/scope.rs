//! Which paths a task asked for.

use globset::{GlobBuilder, GlobSet};

use super::{Refusal, RepoPath};

/// One path entry of a task or a project file. It matches as a literal path, a directory or a glob.
#[derive(Clone, Debug)]
pub struct PathPattern {
    /// As it was written.
    pub entry: String,
    /// The entry read as a literal path, from the top of the repository.
    pub literal: RepoPath,
    prefix: RepoPath,
    glob: Option<GlobSet>,
}

impl PathPattern {
    /// `prefix` is the project root, from the top of the repository; `entry` is relative to it.
    pub fn new(prefix: &RepoPath, entry: &str) -> Result<Self, Refusal> {
        let parts: Vec<_> = entry.split(std::path::is_separator).filter(|part| !matches!(*part, "" | ".")).collect();
        if entry.is_empty() || parts.contains(&"..") || std::path::Path::new(entry).has_root() {
            return Err(Refusal::task_invalid(
                format!("{entry:?} is not a path inside the project"),
                "Write paths relative to the project root, without `..`.",
            ));
        }
        let relative = parts.join("/");
        // An entry that is no valid glob, such as `a[1.txt`, is still a valid name.
        let glob = relative
            .contains(['*', '?', '[', '{'])
            .then(|| GlobBuilder::new(&relative).literal_separator(true).build().ok())
            .flatten()
            // A set reports what is too deeply nested to compile, where a single matcher panics.
            .and_then(|glob| GlobSet::new([glob]).ok());
        Ok(Self { entry: entry.to_owned(), literal: prefix.join(&relative), prefix: prefix.clone(), glob })
    }

    pub fn list(prefix: &RepoPath, entries: &[String]) -> Result<Vec<Self>, Refusal> {
        entries.iter().map(|entry| Self::new(prefix, entry)).collect()
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        path.is_within(&self.literal) || self.glob.as_ref().is_some_and(|glob| self.glob_matches(glob, path))
    }

    fn glob_matches(&self, glob: &GlobSet, path: &RepoPath) -> bool {
        let Some(relative) = path.relative_to(&self.prefix) else { return false };
        relative.to_path().ancestors().any(|path| !path.as_os_str().is_empty() && glob.is_match(path))
    }
}

/// The paths that a write job must and may change. Protected paths are the verdict's business.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The project root, from the top of the repository. Nothing outside it is in scope.
    pub prefix: RepoPath,
    /// Each must be created, changed or deleted.
    pub expected: Vec<PathPattern>,
    pub allowed: Vec<PathPattern>,
    /// The task named no paths, so all of the project may change.
    pub whole_project: bool,
}

impl Scope {
    pub fn new(prefix: &RepoPath, expected: &[String], allowed: &[String]) -> Result<Self, Refusal> {
        Ok(Self {
            prefix: prefix.clone(),
            expected: PathPattern::list(prefix, expected)?,
            allowed: PathPattern::list(prefix, allowed)?,
            whole_project: expected.is_empty() && allowed.is_empty(),
        })
    }

    /// Whether an entry of the task matches `path`.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.expected.iter().chain(&self.allowed).any(|pattern| pattern.matches(path))
    }

    pub fn allows(&self, path: &RepoPath) -> bool {
        path.is_within(&self.prefix) && (self.whole_project || self.names(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(prefix: &str, entry: &str, path: &str) -> bool {
        PathPattern::new(&prefix.into(), entry).unwrap().matches(&path.into())
    }

    #[test]
    fn an_entry_is_a_literal_a_directory_or_a_glob() {
        assert!(matches("", "./src/", "src/a/b.rs"));
        assert!(!matches("", "src", "src2/b.rs"));
        assert!(matches("", "app/[id]/page.tsx", "app/[id]/page.tsx"));
        assert!(matches("", "a[1.txt", "a[1.txt"));
        assert!(matches("", "src/*", "src/a/b.rs"));
        assert!(!matches("", "*.md", "docs/a.md"));
        assert!(matches("", "**/*.md", "docs/a.md"));
    }

    #[test]
    fn braces_nested_too_deeply_for_a_glob_are_a_name() {
        let entry = "{a,*b".repeat(90) + &"c}".repeat(90);
        assert!(matches("", &entry, &entry));
        assert!(!matches("", &entry, "a"));
    }

    #[test]
    fn entries_are_relative_to_a_subfolder_root() {
        assert!(matches("w[e]b", "*.js", "w[e]b/a.js"));
        assert!(matches("web", ".", "web/a.js"));
        assert!(!matches("web", "**", "api/a.js"));
        assert!(!Scope::new(&"web".into(), &[], &[]).unwrap().allows(&"webs/a.js".into()));
    }

    #[test]
    fn an_entry_cannot_leave_the_project() {
        for entry in ["", "../a", "a/../../b", "/etc/hosts"] {
            assert!(PathPattern::new(&"web".into(), entry).is_err(), "{entry}");
        }
    }
}
