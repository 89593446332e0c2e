//! The names under which credentials are usually saved.

use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};

use super::names::is_among;

const NAMES: &str = "*.env .env[._-]* .envrc .envrc[._-]* .dev.vars .dev.vars.* \
    *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.tfstate *.tfvars \
    .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials id_rsa id_dsa id_ecdsa id_ed25519 kubeconfig \
    credentials *credentials.json credentials.toml secrets.json secrets.toml secrets.yaml secrets.yml \
    client_secret*.json service-account*.json service_account*.json serviceaccount*.json";
const TEMPLATES: &str = "*[._-]example *[._-]sample *[._-]template *[._-]dist example.* sample.*";
/// What people and editors add to the name of a copy, apart from `~` and numbers.
const BACKUP_ENDINGS: &str = "backup bak bkp copy old orig prev save saved swp tmp";

/// A folder of this name may also be a module, so only the data files in it count.
const FOLDERS: &str = "secrets .secrets credentials .credentials";
const DATA_EXTENSIONS: &str = "cfg conf ini json properties toml txt yaml yml";
const NOT_DATA: &str = "license readme";
/// Those of settings that may also be a program, or a project's build.
const SETTINGS_EXTENSIONS: &str = "config xml";

/// Whether a file's name alone marks it as a credential. `path` starts at the top of the project.
pub fn has_credential_name(path: &Path) -> bool {
    static GLOBS: LazyLock<[GlobSet; 2]> = LazyLock::new(|| {
        [NAMES, TEMPLATES].map(|globs| GlobSet::new(globs.split(' ').flat_map(Glob::new)).unwrap_or_default())
    });
    let (name, [names, templates]) = (original_name(path), &*GLOBS);
    let is_data = match extension(&name) {
        Some(extension) => is_among(extension, DATA_EXTENSIONS),
        None => !name.starts_with('.') && !is_among(&name, NOT_DATA) && !is_build_file(path),
    };
    let is_in_folder = || path.iter().rev().skip(1).any(|it| is_among(&it.to_string_lossy().to_lowercase(), FOLDERS));
    (names.is_match(&name) || is_data && is_in_folder()) && !templates.is_match(&name)
}

/// Build tools name theirs with a capital, as in `Dockerfile`. A `keyfile` is none.
fn is_build_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(char::is_uppercase) && name.ends_with("file")
}

/// Whether a file is named as a tool's settings are, and not as its code is.
pub fn has_settings_name(path: &Path) -> bool {
    extension(&original_name(path)).is_none_or(|it| is_among(it, DATA_EXTENSIONS) || is_among(it, SETTINGS_EXTENSIONS))
}

fn extension(name: &str) -> Option<&str> {
    Path::new(name).extension()?.to_str()
}

/// In lower case, and without what marks a copy: `Prod.tfstate.1700000000.backup` gives `prod.tfstate`.
fn original_name(path: &Path) -> String {
    let whole = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut name = whole.trim_end_matches('~');
    while let Some((start, ending)) = name.rsplit_once(['.', '-', '_', ' '])
        && !start.is_empty()
        && let word = ending.trim_end_matches(|letter: char| letter.is_ascii_digit())
        && (word.is_empty() || is_among(word, BACKUP_ENDINGS))
    {
        name = start;
    }
    name.to_owned()
}
