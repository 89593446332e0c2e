//! What the checkout has, or the project needs, and a lane lacks.

use std::path::Path;

use anyhow::Result;

use super::tree::{self, Tree};
use super::{Site, cargo, files, include, node, warning};
use crate::contract::{PROJECT_FILE, Reason, Warning};

/// Ignored files of these kinds are settings or generated sources, which tests tend to read.
const NEEDED: [&str; 17] = [
    "env",
    "json",
    "toml",
    "yaml",
    "yml",
    "ini",
    "cfg",
    "conf",
    "properties",
    "pem",
    "key",
    "py",
    "js",
    "ts",
    "go",
    "rs",
    "rb",
];

/// For a lane that has been provided for.
pub fn missing(site: &Site) -> Result<Vec<Warning>> {
    let tree = Tree::load(site)?;
    let mut warnings = Vec::new();
    let mut report = |names: Vec<String>, advice: &str| {
        if !names.is_empty() {
            warnings.push(warning(format!("jobs do not have {}: {advice}", Reason::list(names))));
        }
    };
    let advice = format!("name in {} what the tests need, knowing that the worker can read it", include::FILE);
    report(ignored_files(site, &tree), &advice);
    report(
        uninstalled(site, &tree),
        "install the dependencies in the checkout, or add the command to `setup_commands`",
    );
    report(outside_crates(site, &tree), "a path dependency outside the repository needs an absolute path");
    Ok(warnings)
}

/// Only folders with tracked files are searched: the others are build output or dependencies.
fn ignored_files(site: &Site, tree: &Tree) -> Vec<String> {
    let root = site.root();
    let mut folders: Vec<_> = tree.below(&root).iter().map(|path| tree::folder(path)).chain(["", &root]).collect();
    folders.sort_unstable();
    folders.dedup();
    let is_needed = |name: &String| name.starts_with(".env") || name == ".npmrc" || files::has_extension(name, &NEEDED);
    let candidates = folders.into_iter().flat_map(|folder| {
        let names = files::names(&site.checkout.join(folder)).filter(is_needed);
        names.filter(|name| name != PROJECT_FILE).map(move |name| tree::join(folder, &name))
    });
    let mut absent: Vec<_> = candidates.filter(|path| !tree.has(path) && !site.lane.join(path).exists()).collect();
    absent.sort_by_key(|path| (!tree::name(path).starts_with(".env"), path.clone()));
    absent
}

fn uninstalled(site: &Site, tree: &Tree) -> Vec<String> {
    let project = site.lane.join(&site.prefix);
    let needs_packages = node::dependencies(&files::json(&project.join("package.json"))).next().is_some();
    let has_packages = node::roots(tree).iter().any(|root| site.lane.join(root).exists())
        || site.lane.join(node::PLUG_AND_PLAY).exists();
    Vec::from_iter((needs_packages && !has_packages).then(|| "node_modules".to_owned()))
}

fn outside_crates(site: &Site, tree: &Tree) -> Vec<String> {
    let paths = cargo::workspaces(site, tree).into_iter().flat_map(|workspace| {
        let manifest = files::toml(&site.lane.join(workspace).join("Cargo.toml"));
        let tables = ["dependencies", "dev-dependencies"].into_iter().filter_map(|key| manifest.get(key)?.as_table());
        let paths = tables.flat_map(|table| table.values()).filter_map(|dependency| dependency.get("path")?.as_str());
        paths.map(|path| Path::new(workspace).join(path)).collect::<Vec<_>>()
    });
    paths.filter(|path| !site.lane.join(path).exists()).map(|path| path.display().to_string()).collect()
}
