//! The values that this process knows to be secret. It starts with those of its own variables, and only ever learns
//! more, so no caller can hold a redactor that is out of date.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

use aho_corasick::{AhoCorasick, MatchKind};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::file_names::has_credential_name;
use super::names::classify;
use super::shapes;
use super::values::{is_distinct_password, is_plain};
use super::variables::{secret_parts, settings};

/// How much of a file is searched. Credentials are small.
const SEARCHED_BYTES: u64 = 64 << 10;
/// What a project calls the committed file from which people copy their own, as in `.env.example`.
const TEMPLATE_ENDINGS: [&str; 4] = ["example", "sample", "template", "dist"];

static KNOWN: LazyLock<RwLock<KnownValues>> = LazyLock::new(|| {
    let mut known = KnownValues::default();
    for (name, value) in std::env::vars_os() {
        known.add(secret_parts(&name.to_string_lossy(), &value.to_string_lossy(), false));
    }
    RwLock::new(known)
});

#[derive(Default)]
struct KnownValues {
    values: BTreeSet<String>,
    /// Finds `values`. There is none while they are empty.
    searcher: Option<AhoCorasick>,
    /// The digests of the credential files that were learned.
    files: BTreeSet<Vec<u8>>,
    origins: Origins,
}

/// Where this process learned secrets, so that another can learn them too without being told any.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    variables: Vec<String>,
    /// The top of a project, and a path below it.
    files: BTreeSet<(PathBuf, PathBuf)>,
    git_configs: BTreeSet<PathBuf>,
}

impl Origins {
    pub fn learn(&self) {
        learn_variables(&self.variables);
        self.files.iter().for_each(|(top, path)| learn_file(top, path));
        self.git_configs.iter().for_each(|file| learn_git_config(file));
    }
}

/// `None` if this process has learned no secret beyond those that it started with.
pub fn origins() -> Option<Origins> {
    Some(known().origins.clone()).filter(|origins| *origins != Origins::default())
}

impl KnownValues {
    fn add<'a>(&mut self, values: impl IntoIterator<Item = &'a str>) {
        let before = self.values.len();
        self.values.extend(values.into_iter().flat_map(spellings));
        if self.values.len() > before {
            self.searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.values).ok();
        }
    }
}

/// A value as it stands, in a JSON string, and with a URL's escapes added or removed.
fn spellings(value: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(value).to_string();
    let encoded = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let decoded = percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned();
    let decoded = if is_plain(&decoded) { value.to_owned() } else { decoded };
    [value.to_owned(), quoted[1..quoted.len() - 1].to_owned(), encoded, decoded]
}

fn known() -> RwLockReadGuard<'static, KnownValues> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

fn learn(change: impl FnOnce(&mut KnownValues)) {
    change(&mut KNOWN.write().unwrap_or_else(PoisonError::into_inner));
}

/// Takes the values of these variables for secrets, whatever they are called.
pub fn learn_variables(names: &[String]) {
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy().into_owned(), value.to_string_lossy());
        let is_listed = names.iter().any(|listed| listed.eq_ignore_ascii_case(&name));
        let parts = if is_listed { secret_parts(&name, &value, true) } else { Vec::new() };
        if !parts.is_empty() && !known().origins.variables.contains(&name) {
            learn(|known| {
                known.add(parts);
                known.origins.variables.push(name);
            });
        }
    }
}

/// Learns the secrets in a file that a job is given, such as `.env`.
pub fn learn_file(top: &Path, path: &Path) {
    let bytes = opening(&top.join(path));
    let text = String::from_utf8_lossy(&bytes);
    let mut values: Vec<_> = settings(&text).flat_map(|(name, value)| secret_parts(name, value, false)).collect();
    // A password that is also the name of the user or the database is a word of the project's.
    let open: BTreeSet<_> = settings(&text).filter(|(name, _)| classify(name).is_none()).map(|(_, it)| it).collect();
    values.retain(|value| !is_plain(value) || !open.contains(value));
    let shaped = shapes::find(text.as_bytes()).into_iter().filter(|shape| shape.is_certain);
    values.extend(shaped.filter_map(|shape| text.get(shape.place)).filter(|value| !is_plain(value)));

    let is_credential = has_credential_name(path) && !text.trim().is_empty();
    if is_credential && !text.trim().contains([' ', '\n', '=', ':']) {
        // The whole file is one password.
        values.extend(secret_parts("password", text.trim(), true));
    }
    // What was copied unchanged from the project's template is public, and its code may hold the same default.
    let templates = TEMPLATE_ENDINGS.map(|ending| opening(&top.join(path).with_added_extension(ending)));
    values.retain(|value| !templates.iter().any(|template| template.contains_str(value)));
    learn(|known| {
        known.origins.files.extend((!values.is_empty()).then(|| (top.to_owned(), path.to_owned())));
        known.files.extend((is_credential && !templates.contains(&bytes)).then(|| Sha256::digest(&bytes).to_vec()));
        known.add(values);
    });
}

/// Learns the logins in a repository's configuration, which a job reads and `git remote -v` prints.
pub fn learn_git_config(file: &Path) {
    let bytes = opening(file);
    let text = String::from_utf8_lossy(&bytes);
    let has = |line: &str, word| line.to_ascii_lowercase().contains(word);
    // The key that signs commits is named there by its public id.
    let text: String = text.split_inclusive('\n').filter(|line| !has(line, "signingkey")).collect();
    let headers = text.lines().filter(|line| has(line, "authorization:"));
    let mut values: Vec<_> = headers.filter_map(|line| line.trim_end_matches(['"', ' ']).rsplit(' ').next()).collect();
    values.extend(shapes::find(text.as_bytes()).into_iter().filter_map(|shape| text.get(shape.place)));
    values.retain(|value| is_distinct_password(value));
    if !values.is_empty() {
        learn(|known| {
            known.origins.git_configs.insert(file.to_owned());
            known.add(values);
        });
    }
}

/// Where known values stand in `text`, in order and apart.
pub(super) fn find(text: &[u8]) -> Vec<Range<usize>> {
    known().searcher.iter().flat_map(|searcher| searcher.find_iter(text)).map(|found| found.range()).collect()
}

/// Whether a file has the content of a credential that [`learn_file`] was shown.
pub fn is_copy_of_credential(file: &Path) -> bool {
    let known = known();
    !known.files.is_empty() && known.files.contains(Sha256::digest(opening(file)).as_slice())
}

/// The start of a regular file. It is empty for anything else, since opening a pipe would block.
pub(super) fn opening(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = File::open(file).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut bytes));
    }
    bytes
}
