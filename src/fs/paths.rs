//! Questions about paths and names.

use std::path::{Component, Path, PathBuf};

/// `root.join(inner)`, without the trailing separator that an empty `inner` would leave.
pub fn at(root: &Path, inner: impl AsRef<Path>) -> PathBuf {
    if inner.as_ref().as_os_str().is_empty() { root.to_owned() } else { root.join(inner) }
}

/// Whether `name` is one of `patterns`, in which `*` stands for any text.
pub fn is_named(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().filter(|pattern| may_match(name, pattern)).any(|pattern| {
        let Some((start, rest)) = pattern.split_once('*') else { return name == *pattern };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
        inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
    })
}

/// Rules out most patterns by their last letter, since some are tried on every file of a repository.
pub fn may_match(name: &str, pattern: &str) -> bool {
    let last = pattern.as_bytes().last();
    last == Some(&b'*') || last == name.as_bytes().last()
}

pub fn has_extension(path: impl AsRef<Path>, extensions: &[&str]) -> bool {
    path.as_ref().extension().is_some_and(|extension| extensions.iter().any(|it| extension == *it))
}

/// Whether a link among the folders above `path` leads out of `top`. The bridge is not confined, so it must not write
/// where a job's link points.
pub fn leaves(top: &Path, path: &Path) -> bool {
    let nearest = path.ancestors().skip(1).find_map(|folder| dunce::canonicalize(folder).ok());
    !nearest.is_some_and(|folder| folder.starts_with(top))
}

/// Resolves `..` without asking the file system.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}
