//! Paths as git names them.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

/// A path from the top of a repository, with `/` between its parts. Empty for the top itself.
///
/// It holds bytes because a file name need not be UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct RepoPath(BString);

impl RepoPath {
    /// Drops the trailing `/` with which git marks a directory.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        Self(bytes.strip_suffix(b"/").unwrap_or(bytes).into())
    }

    pub fn from_relative(path: &Path) -> Self {
        path.iter().fold(Self::default(), |joined, part| joined.join(part.as_encoded_bytes()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    pub fn to_text(&self) -> Cow<'_, str> {
        self.0.to_str_lossy()
    }

    pub fn to_path(&self) -> Cow<'_, Path> {
        self.0.to_path_lossy()
    }

    /// Where this path lies in the working tree whose top is `top`.
    pub fn under(&self, top: &Path) -> PathBuf {
        if self.is_top() { top.to_owned() } else { top.join(self.to_path()) }
    }

    pub fn join(&self, rest: impl AsRef<[u8]>) -> Self {
        if self.is_top() { Self::new(rest) } else { Self::new([self.as_bytes(), b"/", rest.as_ref()].concat()) }
    }

    /// The last part, exactly.
    pub fn name(&self) -> &[u8] {
        self.0.rsplit_once_str("/").map_or(self.as_bytes(), |(_, name)| name)
    }

    pub fn file_name(&self) -> Cow<'_, str> {
        self.name().to_str_lossy()
    }

    /// The folder that holds this path; the top is its own parent.
    pub fn parent(&self) -> Self {
        self.0.rsplit_once_str("/").map(|(parent, _)| Self::new(parent)).unwrap_or_default()
    }

    /// The rest of this path, if it is `folder` or lies inside it.
    pub fn relative_to(&self, folder: &Self) -> Option<Self> {
        self.is_within(folder).then(|| Self::new(self.0[folder.0.len()..].trim_start_with(|c| c == '/')))
    }

    /// Whether this is `folder` or lies inside it.
    pub fn is_within(&self, folder: &Self) -> bool {
        folder.is_top() || matches!(self.0.strip_prefix(folder.as_bytes()), Some([] | [b'/', ..]))
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl AsRef<[u8]> for RepoPath {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_text())
    }
}
