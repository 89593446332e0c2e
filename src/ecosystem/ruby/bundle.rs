//! Bundler's settings, and the gems that it has installed into the project.

use std::path::{Component, Path};

use crate::contract::RepoPath;
use crate::deps::Vendoring;
use crate::fs as files;

pub const BUNDLER: Vendoring = Vendoring {
    manifest: "Gemfile",
    declarations: &["Gemfile", "Gemfile.lock", "*.gemspec"],
    folders,
    // Where gems are installed for the whole system, a job can use them and cannot add to them.
    install: "bundle check || bundle install",
    is_only_place: false,
};

fn folders(project: &Path) -> Vec<String> {
    let settings = files::text(&project.join(".bundle/config"));
    let stored = settings.lines().find_map(|line| line.strip_prefix("BUNDLE_PATH:"));
    let path = stored
        .map(|value| value.trim().trim_matches(['"', '\'']).to_owned())
        .or_else(|| std::env::var("BUNDLE_PATH").ok());
    let is_inside = |path: &String| {
        Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    // Bundler installs into a folder named after the engine, so the path itself may hold tracked files.
    let own = path.filter(is_inside).map(|path| {
        RepoPath::from_relative(&files::normalize(&Path::new(path.trim_start_matches("./")).join("ruby"))).to_string()
    });
    let mut folders = vec![".bundle".to_owned(), "vendor/bundle".to_owned(), "vendor/cache".to_owned()];
    folders.extend(own.filter(|own| !folders.iter().any(|folder| Path::new(own).starts_with(folder))));
    // A `vendor/cache` that the worker makes is meant to be committed.
    folders.retain(|folder| folder != "vendor/cache" || project.join(folder).is_dir());
    folders
}
