//! Which variables are secret, and which parts of their values.
//!
//! | Variable | Tests and set-up get it | The worker gets it |
//! |---|---|---|
//! | `GITHUB_TOKEN`, `SSH_AUTH_SOCK` | no | no |
//! | `DB_PASS`, a `DATABASE_URL` with a password | yes | no |
//! | one that `pass_env` names | yes | yes |

use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{SecretName, classify};
use super::values::{is_distinct_password, is_plain, is_stand_in};
use super::{logins, shapes};
use crate::contract::printable::pattern;

/// Whether a variable must be kept from the worker, which would show it to the model.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    is_withheld_from_tests(name) || classify(name).is_some() || !login_parts(name, value).is_empty()
}

/// Whether a variable is kept from tests and set-up commands too. They need their database, and the bridge redacts
/// what they print, so they lose only what is plainly a key or belongs to the host.
pub fn is_withheld_from_tests(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let has_secret_word = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"].iter().any(|word| upper.contains(word));
    // The names in git's numbered settings are no secret, and git fails if one is missing.
    has_secret_word && !upper.starts_with("GIT_CONFIG_KEY_")
        || upper.starts_with("ANTHROPIC_")
        || upper == "SSH_AUTH_SOCK"
}

/// What to redact of a variable or a setting. `is_declared` means that the user has marked it as a secret.
///
/// A value that could turn up by chance, such as `1`, `postgres` or a path, is left out: it would riddle every text.
pub(super) fn secret_parts<'a>(name: &str, value: &'a str, is_declared: bool) -> Vec<&'a str> {
    let kind = classify(name).filter(|_| !name.starts_with("GIT_CONFIG_KEY_"));
    let is_distinct = |part: &&str| match kind {
        Some(SecretName::Password) => is_distinct_password(part),
        _ => !is_stand_in(part) && !is_plain(part) && !part.starts_with("-----") && !Path::new(part).exists(),
    };
    let mut parts = login_parts(name, value);
    // In `postgres://shop:shop@db/shop` the password is only the project's name.
    parts.retain(|part| {
        is_distinct_password(part) && !value.contains(&format!("//{part}:")) && !value.starts_with(&format!("{part}:"))
    });
    if kind.is_some() || is_declared {
        // Line by line, since a diff or a log puts a prefix before each.
        parts.extend(value.lines().map(str::trim).filter(is_distinct));
    }
    parts
}

/// The secrets that stand inside a value.
fn login_parts<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut parts = logins::among_words(value);
    parts.extend(value.splitn(2, ':').last().filter(|_| logins::is_login_to_host(name, value)));
    // Most values are too short for any shape, and the patterns take a moment to compile.
    if value.len() >= 12 {
        parts.extend(shapes::find(value.as_bytes()).into_iter().filter_map(|shape| value.get(shape.place)));
    }
    parts
}

/// The names and values in a file of settings: dotenv, INI, TOML, YAML, JSON or XML.
pub(super) fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) ([\w.-]+) ["']? [\ \t]* (?:
              [:=] [\ \t]* (?: "((?:[^"\\]|\\.)*)" | '([^']*)' | ([^\s\{\[] [^\r\n]*) )
            | > ([^<\r\n]+) </
            )"#,
        )
    });
    SETTING.captures_iter(text.as_bytes()).filter_map(|groups| {
        let name = text.get(groups.get(1)?.range())?;
        let value = text.get(groups.iter().skip(2).flatten().next()?.range())?;
        if groups.get(4).is_none() {
            return Some((name, value));
        }
        // Without quotes a comment may follow. In settings that are a program, the value may be a call or a look-up.
        let value = value.split(" #").next()?.trim_end();
        let is_code = ["(\"", "('", "[\"", "['", "()"].iter().any(|sign| value.contains(sign));
        (!is_code).then_some((name, value))
    })
}
