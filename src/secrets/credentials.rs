//! Which files are credentials, by name and by content.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};

use super::names::{SecretName, classify, is_among};
use super::values::is_stand_in;
use super::{shapes, variables};

/// How much of a file is searched. A credential is small, and stands near the top.
const SEARCHED_BYTES: u64 = 256 << 10;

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

/// Whether the file at `path` below `top` is a credential: by its name, or for a token or a private key in it.
///
/// A default such as `postgres://app:app@localhost` does not make one, or much source code would be.
pub fn is_credential(top: &Path, path: &Path) -> bool {
    has_credential_name(path) || shapes::find(&opening(&top.join(path))).iter().any(|shape| shape.is_certain)
}

/// Whether a tool's settings, such as a registry's, hold a login. Any value under a secret name counts here, since
/// such a file holds no code.
pub fn settings_hold_secret(text: &str) -> bool {
    let is_login = |(name, value)| classify(name) > Some(SecretName::Doubtful) && !is_stand_in(value);
    variables::settings(text).any(is_login) || !shapes::find(text.as_bytes()).is_empty()
}

/// The start of a regular file. It is empty for anything else, since opening a pipe would block.
pub(super) fn opening(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = File::open(file).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut bytes));
    }
    bytes
}
