//! The paths of a layer.

use std::path::{Path, PathBuf};

use super::environments::{PYTHON, SCRIPTS};
use crate::deps::Site;
use crate::fs as files;

pub struct LayerPlace {
    pub folder: PathBuf,
    /// The lane, or its private folder.
    pub top: PathBuf,
}

impl LayerPlace {
    /// `in_tree` is the layer's path in the working tree. The layer of an environment outside the checkout has none.
    pub fn of(site: &Site, in_tree: Option<&str>) -> Self {
        let top = if in_tree.is_some() { &site.lane } else { &site.private };
        Self { folder: top.join(in_tree.unwrap_or("python")), top: top.clone() }
    }

    pub fn interpreter(&self) -> PathBuf {
        self.folder.join(SCRIPTS).join(PYTHON)
    }

    pub fn site_packages(&self) -> Option<PathBuf> {
        let library = self.folder.join(if cfg!(windows) { "Lib" } else { "lib" });
        let candidates = files::entries(&library).map(|entry| entry.path()).chain([library]);
        let found = candidates.map(|folder| folder.join("site-packages")).find(|folder| folder.is_dir())?;
        self.holds(&found.join("any")).then_some(found)
    }

    /// Whether a path is reached without a link that leaves the lane.
    pub fn holds(&self, path: &Path) -> bool {
        !files::leaves(&self.top, path)
    }
}
