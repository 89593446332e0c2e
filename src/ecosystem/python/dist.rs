//! Installed Python distributions, read from their `.dist-info` folders.

use std::path::{Path, PathBuf};

use url::Url;

use crate::deps::normal_name;
use crate::fs as files;

pub struct Dist {
    /// Normalized.
    pub name: String,
    pub version: String,
    pub info: PathBuf,
}

/// The local folder that a distribution was installed from.
pub struct DistOrigin {
    pub folder: PathBuf,
    pub is_editable: bool,
}

impl Dist {
    pub fn all_in(site_packages: &Path) -> Vec<Self> {
        let dists = files::names(site_packages).filter_map(|folder| {
            let mut parts = folder.strip_suffix(".dist-info").or_else(|| folder.strip_suffix(".egg-info"))?.split('-');
            let (name, version) = (normal_name(parts.next()?), parts.next().unwrap_or_default().to_owned());
            Some(Self { name, version, info: site_packages.join(&folder) })
        });
        dists.collect()
    }

    pub fn record(&self) -> PathBuf {
        self.info.join("RECORD")
    }

    /// The files that the installer wrote.
    pub fn files(&self) -> Vec<PathBuf> {
        let record = files::text(&self.record());
        let paths = record.lines().filter_map(|row| row.rsplitn(3, ',').nth(2));
        paths.map(|path| files::normalize(&self.info.with_file_name(path.trim_matches('"')))).collect()
    }

    pub fn origin(&self) -> Option<DistOrigin> {
        let direct = files::json(&self.info.join("direct_url.json"));
        let is_editable = direct.get("dir_info")?["editable"] == true;
        let folder = Url::parse(direct["url"].as_str()?).ok()?.to_file_path().ok()?;
        Some(DistOrigin { folder: dunce::canonicalize(&folder).unwrap_or(folder), is_editable })
    }

    pub fn requirements(&self) -> String {
        let metadata = files::text(&self.info.join("METADATA"));
        metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist:")).collect()
    }

    pub fn is_installed_by(&self, installer: &str) -> bool {
        files::text(&self.info.join("INSTALLER")).trim() == installer
    }
}
