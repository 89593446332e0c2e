//! Composer's `vendor` folder. Its autoloader finds the project by a relative path, so a copy loads the lane's code.

use std::path::{Component, Path};

use crate::deps::{CopyRules, Vendoring};
use crate::fs as files;

pub const COMPOSER: Vendoring = Vendoring {
    manifest: "composer.json",
    declarations: &["composer.json", "composer.lock"],
    folders,
    copying: CopyRules::PLAIN,
    install: "composer install --no-interaction",
    is_only_place: true,
};

fn folders(project: &Path) -> Vec<String> {
    let manifest = files::json(&project.join("composer.json"));
    let folder =
        manifest["config"]["vendor-dir"].as_str().unwrap_or("vendor").trim_start_matches("./").trim_end_matches('/');
    let is_inside =
        !folder.is_empty() && Path::new(folder).components().all(|part| matches!(part, Component::Normal(_)));
    Vec::from_iter(is_inside.then(|| folder.to_owned()))
}
