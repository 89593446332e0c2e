//! Finds the files that belong to the programs on a `PATH`, wherever they are installed.
//!
//! A program belongs to an *installation*: a folder that has its libraries beside its `bin`. Links and shims are
//! followed to theirs. A folder that only happens to hold a program, such as one of the user's projects, is none.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::process::{Access, Confinement, PathRules, RealPaths, find_program, real_path};

const PROGRAM_FOLDERS: &[&str] = &["bin", "sbin", "condabin", "shims", "Scripts"];
/// Each shows an installation, even one that is a git repository, as version managers and Homebrew are.
const SURE_SIGNS: &[&str] = &["libexec", "shims", "Cellar", "conda-meta", "pyvenv.cfg", "bin/cache/dart-sdk"];
/// A project may have these too.
const SIGNS: &[&str] = &["lib", "lib64", "pkg/tool", "host/fxr"];
/// Folders of the home folder in which unrelated things lie together.
const MIXED_FOLDERS: &[&str] = &[".cache", ".config", ".local", ".local/share", "Desktop", "Documents", "Downloads"];
/// Their thousands of programs come from the system's packages, and need no looking at.
const PACKAGED: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
/// What a shim may hand to an interpreter.
const SCRIPT_EXTENSIONS: &[&str] = &["cjs", "dll", "jar", "js", "mjs", "phar", "py", "pyz", "rb"];
const SHIM_BYTES: u64 = 4096;

/// The top of the user's project that `folder` is part of. What a project ignores, such as a toolchain that it has
/// fetched, is no part of it. A repository around the whole of `home` is not a project.
pub fn project_around(folder: &Path, home: &Path) -> Option<PathBuf> {
    let top = folder.ancestors().take_while(|above| !home.starts_with(above)).find(|it| it.join(".git").exists())?;
    let inner = folder.strip_prefix(top).ok()?;
    let is_ignored = || git2::Repository::open(top).and_then(|it| it.is_path_ignored(inner)).unwrap_or(false);
    (!is_surely_installed(top) && (top == folder || !is_ignored())).then(|| top.to_owned())
}

/// Whether an installer made `folder`, so that no person keeps files of their own deep inside it.
pub fn is_surely_installed(folder: &Path) -> bool {
    SURE_SIGNS.iter().any(|name| folder.join(name).exists())
}

pub struct Toolchains {
    home: PathBuf,
    system: PathRules,
    /// The folders of programs, and the programs, that have been looked at.
    seen: HashSet<PathBuf>,
    installations: HashSet<PathBuf>,
    /// Folders of programs that are part of no installation.
    loose: HashSet<PathBuf>,
    real_paths: RealPaths,
    found: Vec<PathBuf>,
}

impl Toolchains {
    pub fn new(home: &Path) -> Self {
        let system = Confinement::of_system().resolve();
        Self {
            home: real_path(home),
            system,
            seen: HashSet::new(),
            installations: HashSet::new(),
            loose: HashSet::new(),
            real_paths: RealPaths::default(),
            found: Vec::new(),
        }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.found
    }

    /// Adds one folder of a `PATH`.
    pub fn add_folder(&mut self, folder: &Path) {
        let Some(real) = self.real_paths.of_existing(folder).filter(|_| folder.is_absolute()) else { return };
        let is_whole = !self.is_mixed(&real) && !real.join(".git").exists();
        self.found.extend(is_whole.then(|| folder.to_owned()));
        if PACKAGED.iter().any(|packaged| real == Path::new(packaged)) || !self.seen.insert(real.clone()) {
            return;
        }
        let is_installed = self.add_installation_around(&real);
        for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
            let leads_out = || {
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                is_link && fs::read_link(entry.path()).is_ok_and(|to| to.is_absolute() || to.starts_with("../.."))
            };
            if !is_installed || leads_out() {
                self.add_program(&entry.path());
            }
        }
    }

    /// Adds a program, or a script that one runs. Any other path is ignored.
    pub fn add_program(&mut self, program: &Path) {
        let is_script = || program.extension().is_some_and(|it| SCRIPT_EXTENSIONS.iter().any(|known| it == *known));
        let is_program = || find_program(program).is_some() || is_script() && program.is_file();
        if !program.is_absolute() || !self.seen.insert(program.to_owned()) || !is_program() {
            return;
        }
        let folder = self.real_paths.of(program.parent().unwrap_or(program));
        let is_installed = self.add_installation_around(&folder);
        self.found.push(program.to_owned());
        match fs::read_link(program) {
            Ok(target) => self.add_program(&folder.join(target)),
            Err(_) if is_installed => {}
            Err(_) => self.follow_shim(program),
        }
    }

    /// Adds a folder that is known to belong to a tool, and the interpreter that it was made from, if any.
    pub fn add_installation(&mut self, root: &Path) {
        let real = self.real_paths.of(root);
        if !self.installations.insert(root.to_owned()) || self.is_mixed(&real) {
            return;
        }
        self.found.push(root.to_owned());
        let settings = fs::read_to_string(root.join("pyvenv.cfg")).unwrap_or_default();
        if let Some((_, base)) =
            settings.lines().filter_map(|line| line.split_once('=')).find(|it| it.0.trim() == "home")
        {
            self.add_program(&root.join("bin/python"));
            self.add_installation_around(&real_path(base.trim().as_ref()));
        }
    }

    /// Says whether the programs in `folder` are part of an installation, or of the system.
    fn add_installation_around(&mut self, folder: &Path) -> bool {
        if self.system.access(folder) == Access::Read {
            return true;
        }
        if self.loose.contains(folder) {
            return false;
        }
        let packages = folder.ancestors().filter(|above| above.ends_with("node_modules")).last();
        let above = folder.parent().filter(|_| PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name)));
        let root = packages.or_else(|| above.into_iter().chain([folder]).find(|root| self.is_installation(root)));
        match root {
            Some(root) => self.add_installation(root),
            None => drop(self.loose.insert(folder.to_owned())),
        }
        root.is_some()
    }

    /// Follows a script to its interpreter, the programs that get its arguments, and the installations that it names.
    fn follow_shim(&mut self, script: &Path) {
        let mut start = Vec::new();
        let _ = File::open(script).and_then(|file| file.take(SHIM_BYTES).read_to_end(&mut start));
        let Some(text) = start.strip_prefix(b"#!").map(ByteSlice::to_str_lossy) else { return };
        for (number, line) in text.lines().enumerate() {
            let hands_over = number == 0 || line.contains("exec") || line.contains("$@");
            // Between quotes a path may have spaces.
            for word in line.split(['"', '\'']).chain(line.split([' ', '\t', '"', '\'', '=', ':', ';'])) {
                let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
                let path = in_home.map_or_else(|| PathBuf::from(word), |rest| self.home.join(rest));
                if !path.is_absolute() || self.system.access(&path) == Access::Read {
                    continue;
                }
                if hands_over {
                    self.add_program(&path);
                }
                if let Some(root) = path.ancestors().find(|it| it.join("bin").is_dir() && self.is_installation(it)) {
                    self.add_installation(root);
                }
            }
        }
    }

    fn is_installation(&self, root: &Path) -> bool {
        let has = |names: &[&str]| names.iter().any(|name| root.join(name).exists());
        let has_libraries = || has(SIGNS) && project_around(root, &self.home).is_none();
        !self.is_mixed(root) && (self.installations.contains(root) || is_surely_installed(root) || has_libraries())
    }

    fn is_mixed(&self, folder: &Path) -> bool {
        self.home.starts_with(folder) || MIXED_FOLDERS.iter().any(|name| self.home.join(name) == folder)
    }
}
