//! The repository that git finds inside a lane, or inside one of its submodules.
//!
//! It lies in the lane's slot, and the user's repository knows nothing of it. It borrows that repository's objects,
//! includes its config, and has a copy of its refs. So `git log` and `git describe` answer as they do in the checkout,
//! while a commit, a branch or a stash made in the lane stays in the lane.
//!
//! It is there for the worker, the tests and people, and a job may write to it. So the bridge trusts nothing in it: it
//! runs no git there, follows no link in it, and after each step writes it afresh, as gitrepository-layout(5) describes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::fs;
use crate::git::{Checkout, GitCommand, Oid, PINS, Repo, config_value, parse_id};

/// The folders that the bridge writes, outer ones first, each with its files and its folders. Anything else goes.
const LAYOUT: &[(&str, &[&str], &[&str])] = &[
    ("", &["HEAD", "config", "packed-refs", "shallow"], &["info", "objects", "refs"]),
    ("info", &["attributes", "exclude", "sparse-checkout"], &[]),
    ("objects", &[], &["info"]),
    ("objects/info", &["alternates"], &[]),
    ("refs", &[], &[]),
];
/// See [`OwnRepo::allow_locking`].
const LOCKABLE: &str = "worktrees/lane";

pub struct OwnRepo<'a> {
    pub git_dir: PathBuf,
    pub work_tree: &'a Path,
    pub source: &'a Checkout,
    /// A config file that counts while it exists.
    pub push_guard: PathBuf,
}

impl OwnRepo<'_> {
    /// Makes the `.git` by which programs find the repository. Some take only a folder for one, and would otherwise
    /// search on above the lane. A submodule gets a file, as it has in a checkout.
    pub fn write_pointer(&self, is_submodule: bool) -> Result<()> {
        let pointer = self.work_tree.join(".git");
        if cfg!(unix) && !is_submodule {
            return Ok(fs::symlink(&self.git_dir, &pointer)?);
        }
        Ok(std::fs::write(pointer, line("gitdir: ", &self.git_dir))?)
    }

    /// Drops all that was done in the repository. It then has a copy of `index`, and `HEAD` is at `head`, on the ref
    /// `branch` or else detached.
    pub fn reset(&self, head: Oid, branch: Option<&str>, index: &Path) -> Result<()> {
        for (folder, files, folders) in LAYOUT {
            let folder = self.git_dir.join(folder);
            std::fs::create_dir_all(&folder)?;
            fs::unlock(&folder);
            for entry in std::fs::read_dir(&folder)? {
                let (kind, entry) = entry.and_then(|entry| Ok((entry.file_type()?, entry)))?;
                let is_among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
                if !(kind.is_file() && is_among(files) || kind.is_dir() && is_among(folders)) {
                    fs::remove(&entry.path())?;
                }
            }
        }
        self.link()?;
        let mut refs = std::fs::read(self.refs_file()).unwrap_or_default();
        refs.extend(branch.map(|branch| format!("{head} {branch}\n")).unwrap_or_default().bytes());
        self.write("packed-refs", Some(refs))?;
        self.write("HEAD", Some(branch.map_or(format!("{head}\n"), |branch| format!("ref: {branch}\n")).into()))?;
        if index.exists() {
            fs::copy_index(index, &self.git_dir.join("index"))?;
        }
        Ok(())
    }

    /// Lets a person run `git worktree lock .` in the lane. Git locks only linked worktrees, so it is listed as one.
    pub fn allow_locking(&self, head: Oid) -> Result<()> {
        let folder = self.git_dir.join(LOCKABLE);
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join("gitdir"), line("", &self.work_tree.join(".git")))?;
        std::fs::write(folder.join("commondir"), "../..\n")?;
        Ok(std::fs::write(folder.join("HEAD"), format!("{head}\n"))?)
    }

    /// Ties the repository to its source, wherever that is now.
    fn link(&self) -> Result<()> {
        let Checkout { git_dir, common_dir, .. } = self.source;
        self.write("objects/info/alternates", Some(line("", &common_dir.join("objects"))))?;
        self.write("config", Some(self.config()?.into()))?;
        let shared = ["shallow", "info/exclude", "info/attributes"].map(|name| (common_dir, name));
        for (folder, name) in shared.into_iter().chain([(git_dir, "info/sparse-checkout")]) {
            self.write(name, std::fs::read(folder.join(name)).ok())?;
        }
        // git-crypt looks for its keys in the git directory.
        let (keys, link) = (git_dir.join("git-crypt"), self.git_dir.join("git-crypt"));
        fs::remove(&link)?;
        if keys.exists() {
            fs::symlink(&keys, &link)?;
        }
        Ok(())
    }

    /// Later lines win, so what describes this repository follows the source's config.
    fn config(&self) -> Result<String> {
        let Checkout { git_dir, common_dir, .. } = self.source;
        let path = |path: &Path| config_value(&path.to_string_lossy());
        let mut config = format!("[lfs]\nstorage = {}\n[include]\n", path(&common_dir.join("lfs")));
        for file in [common_dir.join("config"), git_dir.join("config.worktree"), self.push_guard.clone()] {
            writeln!(config, "path = {}", path(&file))?;
        }
        let theirs = self.source.repo()?.raw().config()?;
        let mut extensions = String::new();
        if let Ok(format) = theirs.get_string("extensions.objectFormat") {
            writeln!(extensions, "objectFormat = {}", config_value(&format))?;
        }
        if theirs.get_entry("extensions.refStorage").is_ok() {
            writeln!(extensions, "refStorage = files")?;
        }
        let version = u8::from(!extensions.is_empty());
        writeln!(config, "[extensions]\n{extensions}[core]\nrepositoryFormatVersion = {version}\nbare = false")?;
        // The reflog shows which commits the worker has left behind.
        writeln!(config, "logAllRefUpdates = true")?;
        // Git ignores this setting in an included file, but libgit2 would follow it to the checkout.
        if theirs.get_entry("core.worktree").is_ok() {
            writeln!(config, "worktree = {}", path(self.work_tree))?;
        }
        Ok(config + "[gc]\nauto = 0\n[maintenance]\nauto = false\n")
    }

    /// Where the copy of the source's refs is kept, out of a job's reach.
    pub fn refs_file(&self) -> PathBuf {
        self.git_dir.with_extension("refs")
    }

    /// Takes the source's refs for the resets to come, apart from its stash, its bisection and `branch`.
    pub fn copy_refs(&self, branch: Option<&str>) -> Result<()> {
        let (repo, mut packed) = (self.source.repo()?, Vec::new());
        for reference in repo.raw().references()?.flatten() {
            let name = reference.name_bytes();
            let is_private = branch.is_some_and(|branch| branch.as_bytes() == name)
                || [PINS, "refs/stash", "refs/bisect/"].iter().any(|prefix| name.starts_with_str(prefix));
            let id = reference.target().or_else(|| reference.resolve().ok()?.target());
            if let Some(id) = id.filter(|_| !is_private) {
                packed.extend([format!("{id} ").as_bytes(), name, b"\n"].concat());
            }
        }
        fs::replace(&self.refs_file(), packed)
    }

    fn write(&self, name: &str, content: Option<Vec<u8>>) -> Result<()> {
        let file = self.git_dir.join(name);
        let Some(content) = content else { return fs::remove(&file) };
        let has_length = file.metadata().is_ok_and(|metadata| metadata.len() == content.len() as u64);
        if has_length && std::fs::read(&file).is_ok_and(|old| old == content) {
            return Ok(());
        }
        // A new file, so that nothing that a job did to the old one lasts.
        fs::remove(&file)?;
        fs::replace(&file, content)
    }

    /// A patch for each stash that has been left here.
    pub fn stashes(&self) -> Result<Vec<Vec<u8>>> {
        let log = self.git_dir.join("logs/refs/stash");
        if !log.symlink_metadata().is_ok_and(|log| log.is_file() && log.len() < 1 << 20) {
            return Ok(Vec::new());
        }
        let log = std::fs::read(log).unwrap_or_default();
        let mut patches = Vec::new();
        for id in log.lines().filter_map(|entry| parse_id(entry.split_str(" ").nth(1)?).ok()) {
            let show =
                ["stash", "show", "--patch", "--binary", "--include-untracked", "--no-ext-diff", "--no-textconv"];
            let output = self.git_with_own_objects(&show).arg("--no-color").arg(id.to_string()).output()?;
            patches.extend(output.status.success().then_some(output.stdout));
        }
        Ok(patches)
    }

    /// The source's git, which can also read the objects that were stored here.
    pub fn git_with_own_objects(&self, arguments: &[&str]) -> GitCommand {
        let objects = config_value(&self.git_dir.join("objects").to_string_lossy());
        self.source.git().command(arguments).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects)
    }

    /// Where someone may have moved `HEAD`.
    pub fn head(&self) -> Option<Oid> {
        Repo::open(&self.git_dir).ok()?.head().ok()?
    }

    /// Copies the commits that a person has made here to the source, and returns their tips. `known` is a commit that
    /// the source has.
    pub fn export_commits(&self, known: Oid) -> Result<Vec<Oid>> {
        if !has_own_objects(&self.git_dir) {
            return Ok(Vec::new());
        }
        self.link()?;
        let (own, source) = (Repo::open(&self.git_dir)?, self.source.repo()?);
        let mut tips = Vec::from_iter(own.head()?);
        for glob in ["refs/heads/*", "refs/tags/*"] {
            tips.extend(own.raw().references_glob(glob)?.filter_map(|it| Some(it.ok()?.peel_to_commit().ok()?.id())));
        }
        tips.extend(own.raw().reflog("refs/stash")?.iter().map(|stash| stash.id_new()));
        tips.retain(|tip| !source.has_commit(*tip));
        if !tips.is_empty() {
            let revisions: String = tips.iter().map(|tip| format!("{tip}\n")).chain([format!("^{known}\n")]).collect();
            let pack = self.git_with_own_objects(&["pack-objects", "--quiet", "--revs"]);
            pack.arg(self.source.common_dir.join("objects/pack/pack")).input(revisions.into()).run()?;
        }
        Ok(tips)
    }
}

/// Whether `git worktree lock` has been run in the lane whose repository is at `git_dir`.
pub fn is_locked(git_dir: &Path) -> bool {
    git_dir.join(LOCKABLE).join("locked").exists()
}

/// Whether someone has stored anything in the lane's repository at `git_dir`.
pub fn has_own_objects(git_dir: &Path) -> bool {
    std::fs::read_dir(git_dir.join("objects")).into_iter().flatten().flatten().any(|entry| entry.file_name() != "info")
}

fn line(label: &str, path: &Path) -> Vec<u8> {
    let path = path.as_os_str().as_encoded_bytes();
    let path = if cfg!(windows) { path.replace("\\", "/") } else { path.to_vec() };
    [label.as_bytes(), &path, b"\n"].concat()
}
