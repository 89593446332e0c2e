//! mise, which reads a project's settings only in a folder that the user has trusted.
//!
//! What is trusted in the checkout is trusted in the lane, by a variable that only the job has.

use std::env;
use std::path::{Path, PathBuf};

use super::caches::{UserFolders, variable};
use crate::deps::{LaneEnvironment, Provider, Site};
use crate::fs;

/// Those in which a folder chooses its tools.
pub const FILES: &[&str] = &[".tool-versions", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml"];
const TRUSTED: &str = "MISE_TRUSTED_CONFIG_PATHS";

pub struct MiseTrust;

impl Provider for MiseTrust {
    fn environment(&self, site: &Site, environment: &mut LaneEnvironment) {
        let (user, relocation) = (UserFolders::of_user(), site.relocation());
        let state = variable("MISE_STATE_DIR").unwrap_or(user.xdg("XDG_STATE_HOME", ".local/state").join("mise"));
        let settings = variable("MISE_CONFIG_DIR").unwrap_or(user.xdg("XDG_CONFIG_HOME", ".config").join("mise"));
        let whole = trusted_with_all_below(&user, &settings);
        let mut added: Vec<_> = whole.iter().filter_map(|folder| relocation.part_of(folder)).collect();
        // `mise trust` makes a link to the folder, and says nothing of the folders below it.
        for folder in fs::entries(&state.join("trusted-configs")).filter_map(|it| it.path().read_link().ok()) {
            match relocation.path(&folder) {
                Some(moved) => added.push(moved),
                None if site.checkout.starts_with(&folder) => added.extend(FILES.iter().map(|it| folder.join(it))),
                None => {}
            }
        }
        // A job has another home folder, so mise takes the user's own settings above the lane for a project's.
        added.extend(settings.exists().then_some(settings));
        // The variable replaces the setting, so that is repeated.
        if let (false, Ok(list)) = (added.is_empty(), env::join_paths(whole.iter().chain(&added))) {
            environment.set(TRUSTED, list);
        }
    }
}

fn trusted_with_all_below(user: &UserFolders, settings: &Path) -> Vec<PathBuf> {
    if let Some(list) = env::var_os(TRUSTED) {
        return env::split_paths(&list).filter_map(|folder| user.absolute(&folder)).collect();
    }
    let config = fs::toml(&variable("MISE_GLOBAL_CONFIG_FILE").unwrap_or(settings.join("config.toml")));
    user.paths_in(config.get("settings").and_then(|settings| settings.get("trusted_config_paths")))
}
