//! Finding the user's virtual environment, and the names of a project.

use std::env;
use std::path::{Path, PathBuf};

use super::managed;
use crate::deps::{Site, normal_name};
use crate::fs as files;

pub const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
pub const PYTHON: &str = if cfg!(windows) { "python.exe" } else { "python" };
pub const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
pub const USUAL_NAMES: [&str; 4] = [".venv", "venv", "env", ".env"];

/// The activated environment, else the project's own.
pub fn users_environment(site: &Site) -> Option<PathBuf> {
    let project = site.checkout.join(&site.prefix);
    let named =
        ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(env::var_os).map(|it| project.join(it));
    let usual = site.folders_upward().flat_map(|folder| USUAL_NAMES.map(|name| folder.join(name)));
    let managed = site.folders_upward().filter_map(|folder| managed::environment(&folder));
    named.chain(usual).chain(managed).find(|folder| is_environment(folder))
}

pub fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// The normalized name that a project's manifest gives, without running it.
pub fn project_name(folder: &Path) -> Option<String> {
    let pyproject = toml::Value::Table(files::toml(&folder.join("pyproject.toml")));
    let tables = [pyproject.get("project"), pyproject.get("tool").and_then(|tool| tool.get("poetry"))];
    let declared = tables.into_iter().flatten().find_map(|table| Some(table.get("name")?.as_str()?.to_owned()));
    let assigned = |file: &&str| {
        let text = files::text(&folder.join(file));
        let value = |part: &str| Some(part.trim().strip_prefix("name")?.trim_start().strip_prefix('=')?.to_owned());
        Some(text.split(['\n', '(', ',', ')']).find_map(value)?.trim_matches([' ', '"', '\'']).to_owned())
    };
    declared.or_else(|| ["setup.cfg", "setup.py"].iter().find_map(assigned)).map(|name| normal_name(&name))
}
