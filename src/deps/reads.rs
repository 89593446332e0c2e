//! Which tracked files the set-up reads. It must run again for a tree in which one of them is different, or the tests
//! would get a build of other sources.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
pub use system::ReadWatch;

use super::tracked::{self, TrackedFiles};
use crate::fs as files;

#[derive(Default, Serialize, Deserialize)]
pub struct SourcesRead {
    paths: BTreeSet<String>,
    /// The reads could not be watched, so every file but documentation counts.
    is_unknown: bool,
}

impl SourcesRead {
    /// Adds to what earlier runs read, as a build that finds its output in a cache reads less than the first one did.
    pub fn add(&mut self, watch: Option<ReadWatch>, tree: &TrackedFiles) {
        let read = watch.and_then(ReadWatch::finish);
        self.is_unknown |= read.is_none();
        self.paths.extend(read.into_iter().flatten().filter(|path| tree.has_file(path) && !tree.is_declaration(path)));
    }

    /// Changes with the manifests, the lock files and the files that were read. It also changes when a file with the
    /// extension of one that was read comes or goes, since a build often finds its sources by a pattern.
    pub fn digest(&self, tree: &TrackedFiles) -> u64 {
        let kinds: HashSet<_> = self.paths.iter().filter_map(|path| Path::new(path).extension()).collect();
        let digests = tree.versions().filter_map(|(path, version)| {
            if tree.is_declaration(path) || self.paths.contains(path) || self.is_unknown && !tracked::is_prose(path) {
                return Some(files::digest((path, version)));
            }
            kinds.contains(Path::new(path).extension()?).then(|| files::digest(path))
        });
        digests.fold(0, u64::wrapping_add)
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::*;

    /// Has the kernel note each file that is opened in a folder with tracked files.
    pub struct ReadWatch {
        events: OwnedFd,
        folders: HashMap<i32, String>,
    }

    impl ReadWatch {
        /// `None` if the user's allowance of watches is used up.
        pub fn start(top: &Path, tree: &TrackedFiles) -> Option<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let mut folders = HashMap::new();
            for folder in tracked::folders_of(tree.below("")).into_iter().filter(|it| top.join(it).is_dir()) {
                folders
                    .insert(inotify::add_watch(&events, top.join(folder), WatchFlags::OPEN).ok()?, folder.to_owned());
            }
            Some(Self { events, folders })
        }

        /// `None` if more was opened than the kernel keeps count of.
        pub(super) fn finish(self) -> Option<Vec<String>> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let (mut reader, mut opened) = (inotify::Reader::new(&self.events, &mut buffer), Vec::new());
            loop {
                match reader.next() {
                    Err(Errno::AGAIN) => return Some(opened),
                    Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                        let place = self.folders.get(&event.wd()).zip(event.file_name());
                        opened.extend(place.map(|(folder, name)| tracked::join(folder, &name.to_string_lossy())));
                    }
                    _ => return None,
                }
            }
        }
    }
}

/// Other systems do not tell an unprivileged process what is read.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    pub enum ReadWatch {}

    impl ReadWatch {
        pub fn start(_: &Path, _: &TrackedFiles) -> Option<Self> {
            None
        }

        pub(super) fn finish(self) -> Option<Vec<String>> {
            match self {}
        }
    }
}
