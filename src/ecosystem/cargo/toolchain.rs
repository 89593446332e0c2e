//! `rustup override`, which chooses a toolchain by the path of a folder.

use std::env;

use crate::deps::Site;
use crate::ecosystem::caches::{UserFolders, variable};
use crate::fs;

pub const VARIABLE: &str = "RUSTUP_TOOLCHAIN";
pub const FILES: &[&str] = &["rust-toolchain", "rust-toolchain.toml"];

/// The override that holds in the project's root. As in rustup, the variable comes first and then the nearest folder.
pub fn overridden(site: &Site) -> Option<String> {
    let home = variable("RUSTUP_HOME").unwrap_or_else(|| UserFolders::of_user().home.join(".rustup"));
    let settings = fs::toml(&home.join("settings.toml"));
    let overrides = settings.get("overrides").filter(|_| env::var_os(VARIABLE).is_none())?;
    for folder in fs::at(&site.checkout, &site.prefix).ancestors() {
        if let Some(toolchain) = overrides.get(&*folder.to_string_lossy()) {
            return toolchain.as_str().map(str::to_owned);
        }
        if FILES.iter().any(|name| folder.join(name).exists()) {
            break;
        }
    }
    None
}
