//! Bundler's settings, and the gems that it has installed into the project.

use std::env;
use std::path::Path;

use crate::contract::RepoPath;
use crate::deps::{CopyRules, Vendoring};
use crate::fs as files;

pub const BUNDLER: Vendoring = Vendoring {
    manifest: "Gemfile",
    declarations: &["Gemfile", "Gemfile.lock", "*.gemspec"],
    folders,
    copying: CopyRules { is_rewritten: |file| file.ends_with(".bundle/config"), keeps_line, ..CopyRules::PLAIN },
    // Where gems are installed for the whole system, a job can use them and cannot add to them.
    install: "bundle check || bundle install",
    is_only_place: false,
};

fn folders(project: &Path) -> Vec<String> {
    // Where the checkout lacks one of these, a worker that makes it means it to be committed.
    let existing = [".bundle", "vendor/cache"].into_iter().filter(|folder| project.join(folder).is_dir());
    let mut folders: Vec<_> = existing.chain(["vendor/bundle"]).map(str::to_owned).collect();
    folders.extend(gem_folder(project).filter(|own| !folders.iter().any(|folder| Path::new(own).starts_with(folder))));
    folders
}

/// Bundler installs into a folder named after the engine, so the path that it is given may hold tracked files.
fn gem_folder(project: &Path) -> Option<String> {
    let settings = files::text(&project.join(".bundle/config"));
    let stored = settings.lines().find_map(|line| line.strip_prefix("BUNDLE_PATH:"));
    let path =
        stored.map(|value| value.trim().trim_matches(['"', '\'']).into()).or_else(|| env::var_os("BUNDLE_PATH"))?;
    let folder = files::normalize(&project.join(path).join("ruby"));
    Some(RepoPath::from_relative(folder.strip_prefix(project).ok()?).to_string())
}

/// Leaves out logins. Bundler files one under the name of its host, as `BUNDLE_GEMS__EXAMPLE__COM`, or within a URL.
fn keeps_line(line: &str) -> bool {
    let key = line.split(": ").next().unwrap_or_default();
    let is_host = key.contains("__") || key.contains("://");
    let is_setting =
        files::is_named(key, &["BUNDLE_BUILD__*", "BUNDLE_LOCAL__*", "BUNDLE_MIRROR__*", "BUNDLE_PATH__*"]);
    (!is_host || is_setting) && !(line.contains("://") && line.contains('@'))
}
