//! Which files are credentials, by name and by content.

use std::path::Path;

use super::file_names::has_credential_name;
use super::values::is_plain;
use super::{known, logins, shapes, variables};

/// Whether the file at `path` below `top` is a credential: by its name, or for a secret near its start.
///
/// A default such as `postgres://app:app@localhost` does not make one, or much source code would be.
pub fn is_credential(top: &Path, path: &Path) -> bool {
    let holds_secret = |start: Vec<u8>| {
        known::find(&start).into_iter().any(|place| !is_plain(&String::from_utf8_lossy(&start[place])))
            || !start.contains(&0) && shapes::find(&start).iter().any(|shape| shape.is_certain)
    };
    has_credential_name(path) || holds_secret(known::opening(&top.join(path)))
}

/// Whether a tool's settings, such as a registry's, hold a login. Any value under a secret name counts here, since
/// such a file holds no code.
pub fn settings_hold_secret(text: &str) -> bool {
    // In `//host:4873/:_authToken=...` the port would pass for a value.
    variables::settings(&text.replace("/:", "\n")).any(|(name, value)| logins::is_login(name, value))
        || logins::is_in_other_form(text)
        || !shapes::find(text.as_bytes()).is_empty()
}

/// The same for a file of settings.
pub fn file_holds_login(file: &Path) -> bool {
    settings_hold_secret(&String::from_utf8_lossy(&known::opening(file)))
}
