//! Build folders that are kept from one test run to the next, so that only what changed is compiled.
//!
//! Between runs they lie in the lane's records, where no job can write. The worker gets a copy, and whatever it builds
//! is thrown away. A folder is used again only for a tree that differs in ways which its build tool is sure to notice.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::provider::{Loan, Provider, Situation};
use super::site::Site;
use super::steps::SetupStep;
use super::tracked::{self, TrackedFiles};
use crate::fs::{self as files, record};

pub struct BuildTool {
    /// The names of the files that describe a build. Its folders lie beside one, or one level further down.
    pub recipes: &'static [&'static str],
    pub is_build_folder: fn(&Path) -> bool,
    /// The extensions of the files whose edits the tool notices.
    pub sources: &'static [&'static str],
    /// Whether it also notices when such a file comes or goes.
    pub notices_new_names: bool,
    /// The variables that it reads once and then remembers.
    pub settings: &'static [&'static str],
    /// Whether a file, by its path in a build folder, is an intermediate product. Programs, reports and whatever the
    /// tests wrote are not kept: a stale one could pass broken code.
    pub is_intermediate: fn(&Path) -> bool,
}

impl BuildTool {
    pub fn provider(&'static self, saved: &[u8]) -> Box<dyn Provider> {
        Box::new(WarmBuilds { tool: self, shelf: record::decode(saved), run: None })
    }
}

struct WarmBuilds {
    tool: &'static BuildTool,
    shelf: Shelf,
    run: Option<RunningBuild>,
}

#[derive(Default, Serialize, Deserialize)]
struct Shelf {
    folders: Vec<String>,
    /// A digest of all that the folders were built from and that the tool would not notice a change in.
    conditions: u64,
}

struct RunningBuild {
    conditions: u64,
    /// Build folders that the set-up made, and that must stay where they are.
    of_setup: Vec<String>,
}

impl WarmBuilds {
    /// `None` if the tree has nothing that this tool builds.
    fn conditions(&self, at: &Situation) -> Option<u64> {
        at.tree.below("").iter().find(|path| self.is_recipe(path))?;
        let unnoticed =
            at.tree.versions().filter(|(path, _)| !tracked::is_prose(path)).filter_map(|(path, version)| {
                let is_source = files::has_extension(path, self.tool.sources);
                (!is_source || !self.tool.notices_new_names).then_some((path, (!is_source).then_some(version)))
            });
        let settings: Vec<_> = self.tool.settings.iter().chain(&["PATH"]).map(env::var_os).collect();
        Some(files::digest((unnoticed.collect::<Vec<_>>(), settings, &at.setup.tests, at.sources)))
    }

    fn is_recipe(&self, path: &str) -> bool {
        files::is_named(tracked::name(path), self.tool.recipes)
    }

    fn find(&self, site: &Site, tree: &TrackedFiles) -> Vec<String> {
        let untracked_in = |folder: &str| {
            let paths = files::names(&site.lane.join(folder)).map(|name| tracked::join(folder, &name));
            paths.filter(|path| !tree.has(path) && files::is_folder(&site.lane.join(path))).collect::<Vec<_>>()
        };
        let is_build = |path: &String| {
            let folder = site.lane.join(path);
            (self.tool.is_build_folder)(&folder) && !files::leaves(&site.lane, &folder)
        };
        let projects = tracked::folders_of(tree.below("").iter().filter(|path| self.is_recipe(path)));
        let near = projects.into_iter().flat_map(untracked_in);
        near.flat_map(|path| if is_build(&path) { vec![path] } else { untracked_in(&path) }).filter(is_build).collect()
    }

    /// The kept folders that suit these conditions, and whose place in the lane is free.
    fn usable(&self, site: &Site, conditions: Option<u64>) -> Vec<String> {
        let is_free = |folder: &&String| {
            let place = site.lane.join(folder);
            !files::is_present(&place) && !files::leaves(&site.lane, &place) && shelved(site, folder).is_dir()
        };
        self.shelf
            .folders
            .iter()
            .filter(|_| conditions == Some(self.shelf.conditions))
            .filter(is_free)
            .cloned()
            .collect()
    }
}

impl Provider for WarmBuilds {
    fn saved(&self) -> Vec<u8> {
        record::encode(&self.shelf)
    }

    fn before_worker(&mut self, at: &Situation) -> Result<Loan> {
        let paths = self.usable(at.site, self.shelf.folders.first().and_then(|_| self.conditions(at)));
        paths.iter().try_for_each(|path| files::copy_tree(&shelved(at.site, path), &at.site.lane.join(path)))?;
        Ok(Loan { steps: Vec::new(), paths })
    }

    fn before_tests(&mut self, at: &Situation) -> Result<Vec<SetupStep>> {
        let conditions = self.conditions(at);
        self.run = conditions.map(|conditions| RunningBuild { conditions, of_setup: self.find(at.site, at.tree) });
        for folder in self.usable(at.site, conditions) {
            move_folder(&shelved(at.site, &folder), &at.site.lane.join(&folder))?;
        }
        Ok(Vec::new())
    }

    fn after_tests(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        let Some(run) = self.run.take() else { return Ok(()) };
        std::mem::take(&mut self.shelf).folders.iter().try_for_each(|folder| files::remove(&shelved(site, folder)))?;
        let folders: Vec<_> = self.find(site, tree).into_iter().filter(|it| !run.of_setup.contains(it)).collect();
        for folder in &folders {
            let kept = shelved(site, folder);
            files::remove(&kept)?;
            move_folder(&site.lane.join(folder), &kept)?;
            for entry in WalkDir::new(&kept).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()) {
                if !(self.tool.is_intermediate)(entry.path().strip_prefix(&kept)?) {
                    files::remove(entry.path())?;
                }
            }
        }
        self.shelf = Shelf { folders, conditions: run.conditions };
        Ok(())
    }
}

fn shelved(site: &Site, folder: &str) -> PathBuf {
    site.records.join(format!("build-{:016x}", files::digest(folder)))
}

/// The lane and its records may lie on different file systems.
fn move_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::rename(from, to).or_else(|_| files::copy_tree(from, to))?;
    files::remove(from)
}
