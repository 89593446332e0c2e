//! The names under which credentials are usually saved.

use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};

use super::names::is_among;

const NAMES: &str = "*.env .env.* .envrc .dev.vars *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.tfstate *.tfvars \
    .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials id_rsa id_dsa id_ecdsa id_ed25519 kubeconfig \
    credentials *credentials.json credentials.toml secrets.json secrets.toml secrets.yaml secrets.yml \
    client_secret*.json service-account*.json service_account*.json serviceaccount*.json";
const TEMPLATES: &str = "*.example *.sample *.template *.dist example.* sample.*";

/// A folder of this name may also be a module, so only the data files in it count.
const FOLDERS: &str = "secrets .secrets credentials .credentials";
const DATA_EXTENSIONS: &str = "cfg conf ini json properties toml txt yaml yml";

/// Whether a file's name alone marks it as a credential. `path` starts at the top of the project.
pub fn has_credential_name(path: &Path) -> bool {
    static GLOBS: LazyLock<[GlobSet; 2]> = LazyLock::new(|| {
        [NAMES, TEMPLATES].map(|globs| GlobSet::new(globs.split(' ').flat_map(Glob::new)).unwrap_or_default())
    });
    let lower = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
    let (name, extension, [names, templates]) = (lower(path.file_name()), lower(path.extension()), &*GLOBS);
    let is_data = extension.is_empty() && !name.starts_with('.') || is_among(&extension, DATA_EXTENSIONS);
    let is_in_folder = is_among(&lower(path.parent().and_then(Path::file_name)), FOLDERS);
    (names.is_match(&name) || is_in_folder && is_data) && !templates.is_match(&name)
}
