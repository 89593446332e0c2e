//! A sealed place for one test: its own home, temp folder, environment and model.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::{Host, Login, Mcp, Model, Project, Run, processes, tools, wait_until};

const GIT_CONFIG: &str = "\
[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n";

/// What package managers need to reach their registries from this machine.
const NETWORK_VARIABLES: [&str; 10] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "PIP_INDEX_URL",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "npm_config_registry",
];

/// Clones share everything. When the last one goes, so do the folder and any process started in it.
#[derive(Clone)]
pub struct World(Arc<Inner>);

struct Inner {
    root: PathBuf,
    model: Model,
    environment: Mutex<BTreeMap<OsString, OsString>>,
    _folder: TempDir,
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    /// Set `KEEP_WORLD=1` to look at the folder afterwards.
    pub fn new() -> Self {
        let keep = std::env::var_os("KEEP_WORLD").is_some();
        let folder = tempfile::Builder::new().prefix("world-").disable_cleanup(keep).tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        if keep {
            eprintln!("keeping {}", root.display());
        }
        for name in ["home", "tmp", "bin"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let inner = Inner { root, model: Model::start(), environment: Mutex::default(), _folder: folder };
        let world = Self(Arc::new(inner));
        world.set_path(true);
        world.set_env("HOME", world.home());
        // A job has a home folder of its own, so this is how its commands name the user's.
        world.set_env("USERS", world.home());
        world.set_env("TMPDIR", world.root().join("tmp"));
        world.set_env("LANG", "C.UTF-8");
        world.set_env("SHELL", tools("bin/bash"));
        world.set_env("GIT_CONFIG_NOSYSTEM", "1");
        // Whether a second lane is used must not depend on how busy the machine is.
        world.set_env("GROK_DELEGATE_BASE_TRIAL_AFTER_SECONDS", "3600");
        world.set_env("npm_config_update_notifier", "false");
        for (name, value) in world.model().environment() {
            world.set_env(name, value);
        }
        world
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    /// Where the bridge keeps its store and lanes.
    pub fn state(&self) -> PathBuf {
        self.home().join(".local/state/grok-delegate")
    }

    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// Sets a variable for every process started from now on.
    pub fn set_env(&self, name: &str, value: impl AsRef<OsStr>) {
        self.0.environment.lock().unwrap().insert(name.into(), value.as_ref().into());
    }

    pub fn remove_env(&self, name: &str) {
        self.0.environment.lock().unwrap().remove(OsStr::new(name));
    }

    pub fn environment(&self) -> BTreeMap<OsString, OsString> {
        self.0.environment.lock().unwrap().clone()
    }

    /// Writes the user settings.
    pub fn settings(&self, toml: &str) {
        self.write("home/.config/grok-delegate/config.toml", toml);
    }

    /// Writes a file below the root, with its folders.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Puts a bash script first on the `PATH`.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        let path = self.root().join("bin").join(name);
        // Written by a child: a file that this process had open while another test forked cannot be executed yet.
        let install = self.command("bash").args(["-c", r#"cat > "$0" && chmod +x "$0""#]).arg(&path);
        install.stdin(format!("#!/usr/bin/env bash\n{script}\n")).output().success();
        path
    }

    pub fn uninstall_grok(&self) {
        self.set_path(false);
    }

    /// Puts a login in place of the API key. Its token has this many seconds left.
    pub fn log_in(&self, seconds_left: i64) -> Login {
        let login = self.model().require_login();
        ["XAI_API_KEY", "GROK_MODELS_BASE_URL"].into_iter().for_each(|name| self.remove_env(name));
        self.set_env("GROK_OAUTH2_ISSUER", super::model::ISSUER);
        self.write("home/.grok/auth.json", login.file(seconds_left));
        login
    }

    pub fn log_out(&self) {
        self.remove_env("XAI_API_KEY");
    }

    /// Lets package managers reach their registries.
    pub fn allow_registries(&self) {
        for name in NETWORK_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                self.set_env(name, value);
            }
        }
    }

    /// A repository named `project` with these files and an opt-in, all committed.
    pub fn project(&self, files: &[(&str, &str)]) -> Project {
        self.project_named("project", files)
    }

    pub fn project_named(&self, name: &str, files: &[(&str, &str)]) -> Project {
        self.repository(name, &[&[(".grok-mcp.json", "{\"preset\": \"standard\"}\n")], files].concat())
    }

    /// A repository with these files committed, and no opt-in.
    pub fn repository(&self, name: &str, files: &[(&str, &str)]) -> Project {
        let project = self.folder(name);
        project.git(&["init", "--quiet"]);
        for (path, content) in files {
            project.write(path, content);
        }
        project.commit("Start");
        project
    }

    /// A folder below the root, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Project {
        let path = self.root().join(name);
        fs::create_dir_all(&path).unwrap();
        Project::new(self.clone(), path)
    }

    /// Any program, with the world's environment and its root as the directory.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Run {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment()).current_dir(self.root());
        Run::new(command)
    }

    /// Where the installers put the binary.
    pub fn installed(&self) -> PathBuf {
        self.home().join(".local/bin/grok-delegate")
    }

    /// The real binary: the one installed in this world, if there is one.
    pub fn bridge(&self, arguments: &[&str]) -> Run {
        let installed = Some(self.installed()).filter(|binary| binary.exists());
        self.command(installed.unwrap_or(env!("CARGO_BIN_EXE_grok-delegate").into())).args(arguments)
    }

    /// Starts a server and connects to it as this host.
    pub fn mcp(&self, host: Host) -> Mcp {
        Mcp::connect(self, host)
    }

    /// The command lines of the processes that live in this world, apart from the test's own children.
    pub fn processes(&self) -> Vec<(u32, String)> {
        processes::at_home_in(self.root())
    }

    /// Those of [`Self::processes`] that have `variable`, written as `NAME=value`.
    pub fn processes_with(&self, variable: &str) -> Vec<(u32, String)> {
        let own = self.processes();
        processes::with_variable(variable).into_iter().filter(|process| own.contains(process)).collect()
    }

    /// A supervisor may still be on its way out when its receipt arrives, so this waits.
    pub fn assert_no_process_is_left(&self) {
        let start = std::time::Instant::now();
        wait_until("no process is left", || {
            let left = self.processes();
            assert!(left.is_empty() || start.elapsed().as_secs() < 20, "left running: {left:#?}");
            left.is_empty()
        });
    }

    /// Sends a signal such as `KILL` to one of [`Self::processes`].
    pub fn signal(&self, pid: u32, signal: &str) {
        processes::signal(pid, signal);
    }

    fn set_path(&self, with_grok: bool) {
        // The toolchain's own folder: rustup's proxies would look for it in the scratch home.
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().to_owned();
        let mut folders = vec![self.root().join("bin"), tools("venv/bin"), tools("bin"), toolchain];
        folders.extend(with_grok.then(|| tools("grok")));
        folders.extend(["/usr/bin", "/bin"].map(PathBuf::from));
        self.set_env("PATH", std::env::join_paths(folders).unwrap());
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // Jobs outlive their caller by design, so a test that ends early would leave them behind.
        for (pid, _) in processes::at_home_in(&self.root) {
            processes::signal(pid, "KILL");
        }
    }
}
