//! The files that make an empty virtual environment a layer over the user's.
//!
//! One `.pth` file puts the user's `site-packages` on the path. Python does not read the `.pth` files of a folder that
//! was added that way, so the layer has copies of them, and of the finder modules that editable installs import, with
//! the checkout's paths replaced by the lane's.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::dist::Dist;
use super::environments::{PYTHON, is_environment};
use crate::deps::{Site, Situation, TrackedFiles};
use crate::fs as files;

/// Sorts before the others, so that what they import can be found.
const BASE_PTH: &str = "00-grok-delegate.pth";
/// Makes the layer, and prints where the interpreter's packages and scripts are.
const CREATE: &str = "import sys; sys.path[:] = filter(None, sys.path); import json, os, site, sysconfig, venv; \
    venv.create(sys.argv[1], symlinks=os.name != 'nt'); \
    known = site.getsitepackages() + [site.getusersitepackages()]; \
    user = [os.path.join(site.getuserbase(), 'bin')] if site.ENABLE_USER_SITE else []; \
    print(json.dumps({'sites': [path for path in sys.path if path in known], 'programs': os.path.dirname(sys.executable), \
    'scripts': user + [sysconfig.get_path('scripts')]}))";
/// How old setuptools namespace packages ask for the folder that their `.pth` file lies in.
const OWN_FOLDER: &str = "sys._getframe(1).f_locals['sitedir']";
const HEAD_BYTES: u64 = 1024;

/// The user's environment.
#[derive(Default, Serialize, Deserialize)]
pub struct BaseEnvironment {
    /// In the order that Python searches them.
    pub sites: Vec<PathBuf>,
    /// The folder of its interpreter.
    programs: PathBuf,
    scripts: Vec<PathBuf>,
}

impl BaseEnvironment {
    pub fn create_layer(at: &Situation, python: &Path, place: &Path) -> Result<Self> {
        // A version manager's shim chooses by the current folder, often from a file that git ignores.
        let project = at.site.checkout.join(&at.site.prefix);
        let answer = at.setup.ask(python, &["-B", "-c", CREATE, &place.to_string_lossy()], &project)?;
        serde_json::from_str(&answer).with_context(|| format!("{} gave no answer", python.display()))
    }

    /// The first that Python finds comes first.
    pub fn dists(&self) -> Vec<Dist> {
        self.sites.iter().flat_map(|folder| Dist::all_in(folder)).collect()
    }

    /// Every install or removal changes the time of one of these.
    pub fn watched(&self) -> Vec<PathBuf> {
        let hooks = self.sites.iter().flat_map(|folder| files::entries(folder).map(|entry| entry.path()));
        let mut watched: Vec<_> = hooks.filter(|path| files::has_extension(path, &["pth"])).collect();
        watched.sort();
        watched.extend(self.sites.iter().chain(&self.scripts).cloned());
        watched
    }

    pub fn overlay(&self, site: &Site, site_packages: &Path, interpreter: &Path) -> Result<()> {
        let lines: Vec<_> = self.sites.iter().map(|folder| format!("{}\n", folder.display())).collect();
        add(&site_packages.join(BASE_PTH), lines.concat())?;
        for folder in &self.sites {
            for name in files::names(folder).filter(|name| name.ends_with(".pth")) {
                copy_hook(site, folder, &name, site_packages)?;
            }
        }
        for script in self.scripts.iter().chain([&self.programs]).flat_map(|folder| files::entries(folder)) {
            self.copy_script(&script.path(), interpreter)?;
        }
        Ok(())
    }

    /// A console script names its interpreter, and would bypass the layer.
    fn copy_script(&self, script: &Path, interpreter: &Path) -> io::Result<()> {
        let copy = interpreter.with_file_name(script.file_name().unwrap_or_default());
        let mut head = Vec::new();
        if files::is_present(&copy)
            || !script.is_file()
            || File::open(script).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err()
        {
            return Ok(());
        }
        if let Some(length) = self.launch_lines(&head) {
            // The second line is a command to the shell and a string to Python. Unlike `#!`, it takes any path.
            let path = interpreter.to_string_lossy();
            let launch = format!("#!/bin/sh\n'''exec' '{}' \"$0\" \"$@\"\n' '''\n", path.replace('\'', r#"'"'"'"#));
            let plain = (path.len() < 120 && !path.contains(char::is_whitespace)).then(|| format!("#!{path}\n"));
            fs::write(&copy, [plain.unwrap_or(launch).as_bytes(), &fs::read(script)?[length..]].concat())?;
            return files::make_executable(&copy);
        }
        if !self.programs.parent().is_some_and(is_environment) || copy.to_string_lossy().contains("activate") {
            return Ok(());
        }
        if cfg!(windows) { self.copy_launcher(script, &copy, interpreter) } else { files::link(script, &copy) }
    }

    /// The length of the lines with which a script starts this environment's Python, if it does.
    fn launch_lines(&self, head: &[u8]) -> Option<usize> {
        let lines: Vec<_> = head.lines_with_terminator().take(3).collect();
        let first = lines.first()?.strip_prefix(b"#!")?.trim();
        if first == b"/bin/sh" && lines.get(1)?.starts_with(b"'''exec'") {
            let is_ours =
                lines[1].contains_str(self.programs.as_os_str().as_encoded_bytes()) || lines[1].contains_str("dirname");
            return is_ours.then(|| lines.iter().map(|line| line.len()).sum());
        }
        let program = first.fields().next()?.to_path().ok()?;
        let is_python = ["python", "pypy"]
            .iter()
            .any(|it| program.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(it.as_bytes())));
        let is_ours = dunce::canonicalize(program.parent()?).ok()? == dunce::canonicalize(&self.programs).ok()?;
        (is_python && is_ours).then_some(lines[0].len())
    }

    /// On Windows a console script is a small program with its `#!` line, and a zip file, appended.
    fn copy_launcher(&self, script: &Path, copy: &Path, interpreter: &Path) -> io::Result<()> {
        let original = self.programs.join(PYTHON);
        let bytes = fs::read(script)?;
        // uv's launchers keep the path in a resource of fixed size, so there the script is run by the layer's Python.
        if bytes.contains_str("UV_PYTHON_PATH".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()) {
            let command = format!("#!/bin/sh\nexec \"{}\" \"{}\" \"$@\"\n", interpreter.display(), script.display());
            return fs::write(copy.with_extension(""), command.replace('\\', "/"));
        }
        fs::write(
            copy,
            bytes.replace(original.as_os_str().as_encoded_bytes(), interpreter.as_os_str().as_encoded_bytes()),
        )
    }
}

/// Leaves alone what an installer has put there.
fn add(path: &Path, content: String) -> io::Result<()> {
    if files::is_present(path) { Ok(()) } else { fs::write(path, content) }
}

fn copy_hook(site: &Site, folder: &Path, name: &str, site_packages: &Path) -> io::Result<()> {
    let mut copy = String::new();
    for line in files::text(&folder.join(name)).lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
    {
        if let Some(imported) = line.strip_prefix("import").filter(|rest| rest.starts_with([' ', '\t'])) {
            let module = format!("{}.py", imported.trim_start().split([';', ',', ' ']).next().unwrap_or_default());
            let source = files::text(&folder.join(&module));
            let relocated = relocate_literals(site, &source);
            if relocated != source {
                add(&site_packages.join(module), relocated)?;
            }
            copy += &relocate_literals(site, line).replace(OWN_FOLDER, &format!("{:?}", folder.to_string_lossy()));
        } else {
            let path = files::normalize(&folder.join(line.trim_end()));
            copy += &relocate(site, &path).unwrap_or(path).to_string_lossy();
        }
        copy.push('\n');
    }
    add(&site_packages.join(name), copy)
}

/// A path that only the checkout has is not moved, as it is a dependency that lives there, such as the environment
/// itself. But if git tracks it, a job has removed it, and it must not come back from the checkout.
fn relocate(site: &Site, path: &Path) -> Option<PathBuf> {
    let is_tracked = |name: String| TrackedFiles::of_checkout(site, |_| false).is_ok_and(|theirs| theirs.has(&name));
    site.relocation()
        .path(path)
        .filter(|moved| moved.exists() || !path.exists() || site.name_of(moved).is_some_and(is_tracked))
}

/// Relocates the paths among the string literals of Python source.
fn relocate_literals(site: &Site, source: &str) -> String {
    let pieces = source.split_inclusive(['\'', '"']).map(|piece| {
        let Some(literal) = piece.strip_suffix(['\'', '"']) else { return Cow::Borrowed(piece) };
        let path = PathBuf::from(literal.replace("\\\\", "\\"));
        let Some(moved) = Some(path).filter(|path| path.is_absolute()).and_then(|path| relocate(site, &path)) else {
            return Cow::Borrowed(piece);
        };
        let escaped = moved.to_string_lossy().replace('\\', "\\\\").replace('\'', "\\'").replace('"', "\\\"");
        Cow::Owned(escaped + &piece[literal.len()..])
    });
    pieces.collect()
}
