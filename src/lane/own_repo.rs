//! The repository that git finds inside a lane, or inside one of its submodules.
//!
//! It lies in the lane's slot, and the user's repository knows nothing of it. It borrows that repository's objects,
//! includes its config, and has a copy of its refs. So `git log` and `git describe` answer as they do in the checkout,
//! while a commit, a branch or a stash made in the lane stays in the lane.
//!
//! It is there for the worker, the tests and people. The bridge writes it by hand, as gitrepository-layout(5) describes
//! it, and does not use it to find or commit changes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::fs;
use crate::git::{Checkout, Oid, PINS, Repo, config_value};

const ALTERNATES: &str = "objects/info/alternates";
const PACKED_REFS: &str = "packed-refs";
/// All that the bridge writes here. Anything else is someone's commit, unfinished merge or stale lock.
const LAYOUT: &[(&str, &[&str])] = &[
    ("", &["HEAD", "config", "git-crypt", "index", "info", "objects", PACKED_REFS, "refs", "shallow"]),
    ("objects", &["info"]),
    ("refs", &[]),
];

pub struct OwnRepo<'a> {
    pub git_dir: PathBuf,
    pub work_tree: &'a Path,
    pub source: &'a Checkout,
    /// A config file that counts while it exists.
    pub push_guard: PathBuf,
}

impl OwnRepo<'_> {
    /// Writes the `.git` file by which programs find the repository.
    pub fn write_pointer(&self) -> Result<()> {
        Ok(std::fs::write(self.work_tree.join(".git"), line("gitdir: ", &self.git_dir))?)
    }

    pub fn set_head(&self, commit: Oid) -> Result<()> {
        fs::replace(&self.git_dir.join("HEAD"), format!("{commit}\n"))
    }

    /// Makes the index the same as `original`.
    pub fn set_index(&self, original: &Path) -> Result<()> {
        let index = self.git_dir.join("index");
        fs::remove(&index)?;
        if original.exists() {
            std::fs::hard_link(original, &index).or_else(|_| fs::copy_index(original, &index))?;
        }
        Ok(())
    }

    /// Drops all that was done in the repository, and brings what it has from the source up to date.
    pub fn reset(&self, head: Oid) -> Result<()> {
        self.strays().iter().try_for_each(|stray| fs::remove(stray))?;
        self.link()?;
        self.copy_refs()?;
        self.set_head(head)
    }

    /// Resets the repository if someone has written to it, or deleted it.
    pub fn repair(&self, head: Oid) -> Result<()> {
        let is_whole = ["HEAD", "config", ALTERNATES, PACKED_REFS].iter().all(|name| self.git_dir.join(name).is_file());
        if is_whole && self.strays().is_empty() { Ok(()) } else { self.reset(head) }
    }

    fn strays(&self) -> Vec<PathBuf> {
        let mut strays = Vec::new();
        for (folder, names) in LAYOUT {
            let entries = std::fs::read_dir(self.git_dir.join(folder)).into_iter().flatten().flatten();
            strays.extend(entries.filter(|it| !names.iter().any(|name| it.file_name() == *name)).map(|it| it.path()));
        }
        strays
    }

    /// Ties the repository to its source, wherever that is now.
    fn link(&self) -> Result<()> {
        let Checkout { git_dir, common_dir, .. } = self.source;
        for folder in ["info", "objects/info", "refs"] {
            std::fs::create_dir_all(self.git_dir.join(folder))?;
        }
        self.write(ALTERNATES, Some(line("", &common_dir.join("objects"))))?;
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
        // Git ignores this setting in an included file, but libgit2 would follow it to the checkout.
        if theirs.get_entry("core.worktree").is_ok() {
            writeln!(config, "worktree = {}", path(self.work_tree))?;
        }
        Ok(config + "[gc]\nauto = 0\n[maintenance]\nauto = false\n")
    }

    /// The user's stash and bisection are left out.
    fn copy_refs(&self) -> Result<()> {
        let (repo, mut packed) = (self.source.repo()?, Vec::new());
        for reference in repo.raw().references()?.flatten() {
            let name = reference.name_bytes();
            let is_private = [PINS, "refs/stash", "refs/bisect/"].iter().any(|prefix| name.starts_with_str(prefix));
            let id = reference.target().or_else(|| reference.resolve().ok()?.target());
            if let Some(id) = id.filter(|_| !is_private) {
                packed.extend([format!("{id} ").as_bytes(), name, b"\n"].concat());
            }
        }
        self.write(PACKED_REFS, Some(packed))
    }

    fn write(&self, name: &str, content: Option<Vec<u8>>) -> Result<()> {
        let file = self.git_dir.join(name);
        match content {
            _ if content == std::fs::read(&file).ok() => Ok(()),
            Some(content) => fs::replace(&file, content),
            None => fs::remove(&file),
        }
    }

    /// Where someone may have moved `HEAD`.
    pub fn head(&self) -> Option<Oid> {
        Repo::open(&self.git_dir).ok()?.head().ok()?
    }

    /// Copies the commits that someone has made here to the source, and returns their tips. `known` is a commit that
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
            let pack = self.source.git().command(["pack-objects", "--quiet", "--revs"]);
            let pack = pack.arg(self.source.common_dir.join("objects/pack/pack"));
            let objects = config_value(&self.git_dir.join("objects").to_string_lossy());
            pack.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects).input(revisions.into()).run()?;
        }
        Ok(tips)
    }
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
