//! What a read job sees of the project: everything but the credentials that git does not track.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use walkdir::WalkDir;

use crate::git::{Checkout, nul_separated};
use crate::process::real_path;
use crate::secrets;

/// Every untracked file is judged by its name. This many, of at most this size, are also searched for a token.
const SEARCHED_FILES: usize = 2000;
const SEARCHED_BYTES: u64 = 64 << 10;

pub(super) struct ProjectView {
    pub readable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

impl ProjectView {
    pub fn of(root: &Path, checkout: Option<&Checkout>, home: &Path) -> Result<Self> {
        let mut tracked = HashSet::new();
        if let Some(checkout) = checkout {
            let listed = checkout.git().command(["ls-files", "-z", "--recurse-submodules"]).run()?;
            tracked.extend(nul_separated(&listed).map(|path| checkout.top.join(path.to_path_lossy())));
        }
        // A repository may lie around the whole home folder, as one for settings does. That is not all project.
        let is_project = |folder: &&Path| !real_path(home).starts_with(folder);
        Ok(match checkout.map(|checkout| checkout.top.as_path()).into_iter().chain([root]).find(is_project) {
            Some(top) => Self { hidden: credentials(top, &tracked), readable: vec![top.to_owned()] },
            None => {
                let is_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_file());
                Self { hidden: Vec::new(), readable: tracked.into_iter().filter(is_file).collect() }
            }
        })
    }
}

fn credentials(top: &Path, tracked: &HashSet<PathBuf>) -> Vec<PathBuf> {
    let tracked_folders: HashSet<_> = tracked.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    let (mut found, mut by_folder) = (Vec::new(), BTreeMap::<PathBuf, Vec<PathBuf>>::new());
    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| entry.depth() != 1 || entry.file_name() != ".git");
    for entry in entries.flatten().filter(|entry| !entry.file_type().is_dir() && !tracked.contains(entry.path())) {
        let Ok(path) = entry.path().strip_prefix(top) else { continue };
        if secrets::has_credential_name(path) {
            // A rule for a link applies to its target, which may be one of the system's certificates.
            found.extend(Some(real_path(entry.path())).filter(|it| it.starts_with(top) && !tracked.contains(it)));
        } else if entry.file_type().is_file() {
            let untracked = entry.path().ancestors().take_while(|it| *it != top && !tracked_folders.contains(it));
            by_folder.entry(untracked.last().unwrap_or(top).to_owned()).or_default().push(path.to_owned());
        }
    }
    // A person's own files lie in the small untracked folders. The large ones hold dependencies and builds.
    let mut folders: Vec<_> = by_folder.into_values().collect();
    folders.sort_by_key(Vec::len);
    let is_small = |path: &&PathBuf| top.join(path).metadata().is_ok_and(|it| it.len() <= SEARCHED_BYTES);
    let searched = folders.iter().flatten().take(SEARCHED_FILES).filter(is_small);
    found.extend(searched.filter(|path| secrets::is_credential(top, path)).map(|path| top.join(path)));
    found
}
