//! The package caches that a confined process may write: registries and downloads, never `bin` or configuration.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// The caches of the tools that the user has. Those that do not exist yet are made, as only then can they be granted.
pub fn package_caches(home: &Path) -> Vec<PathBuf> {
    let places = Places::new(home);
    let mut caches = Vec::new();
    for (programs, folders) in places.by_tool() {
        let is_used = || programs.iter().any(|program| super::find_program(program).is_some());
        if !folders.iter().all(|folder| folder.exists()) && is_used() {
            // A cache that cannot be made is one that its tool could not write either.
            folders.iter().for_each(|folder| drop(fs::create_dir_all(folder)));
        }
        caches.extend(folders);
    }
    // Without these, cargo goes on unlocked, and two jobs unpack the same crate at once.
    let locks = [".package-cache", ".package-cache-mutate"].map(|lock| places.cargo_home().join(lock));
    locks.iter().for_each(|lock| drop(File::create_new(lock)));
    caches.extend(locks);
    caches.extend(outside_home());
    caches
}

/// pnpm 12 locks its store in `/tmp`, which is not granted when the project lies there. Yarn 1 gives root a cache in
/// `/usr/local`.
#[cfg(unix)]
fn outside_home() -> Vec<PathBuf> {
    use std::os::unix::fs::MetadataExt;

    let user = rustix::process::getuid().as_raw();
    let folders = [format!("/tmp/pnpm-store-operation-locks-{user}"), "/usr/local/share/.cache/yarn".to_owned()];
    // Anyone can make a link in `/tmp`.
    let is_own = |folder: &PathBuf| folder.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == user);
    folders.into_iter().map(PathBuf::from).filter(is_own).collect()
}

#[cfg(windows)]
fn outside_home() -> Vec<PathBuf> {
    Vec::new()
}

/// Where each tool keeps its files, by its own variables and defaults.
pub struct Places {
    home: PathBuf,
}

impl Places {
    pub fn new(home: &Path) -> Self {
        Self { home: home.to_owned() }
    }

    pub fn of_user() -> Self {
        Self::new(&env::home_dir().unwrap_or_default())
    }

    pub fn cargo_home(&self) -> PathBuf {
        variable("CARGO_HOME").unwrap_or_else(|| self.home.join(".cargo"))
    }

    pub fn go_modules(&self) -> PathBuf {
        self.go_setting("GOMODCACHE").unwrap_or_else(|| self.go_path().join("pkg/mod"))
    }

    pub fn poetry_cache(&self) -> PathBuf {
        let default = if cfg!(windows) { "pypoetry/Cache" } else { "pypoetry" };
        variable("POETRY_CACHE_DIR").unwrap_or_else(|| self.cache().join(default))
    }

    pub fn pnpm_store(&self) -> PathBuf {
        let data = || variable("XDG_DATA_HOME").unwrap_or_else(|| self.by_system(".local/share", "Library"));
        let default = || variable("PNPM_HOME").unwrap_or_else(|| data().join("pnpm")).join("store");
        let own_settings = || self.setting(&self.xdg_config().join("pnpm/rc"), "store-dir");
        variable("pnpm_config_store_dir")
            .or_else(|| self.npm_setting("store-dir"))
            .or_else(own_settings)
            .unwrap_or_else(default)
    }

    /// A tool with no programs listed has its caches granted only if they exist.
    fn by_tool(&self) -> Vec<(&'static [&'static str], Vec<PathBuf>)> {
        let cache = |name: &str, default: &str| variable(name).unwrap_or_else(|| self.cache().join(default));
        let within = |folder: PathBuf, names: &[&str]| names.iter().map(|name| folder.join(name)).collect();
        let go_build = self.go_setting("GOCACHE").unwrap_or_else(|| self.cache().join("go-build"));
        let gradle = variable("GRADLE_USER_HOME").unwrap_or_else(|| self.home.join(".gradle"));
        let nuget = variable("NUGET_PACKAGES").unwrap_or_else(|| self.home.join(".nuget/packages"));
        let uv = variable("UV_CACHE_DIR").unwrap_or_else(|| self.xdg_cache().join("uv"));
        let corepack = variable("COREPACK_HOME").unwrap_or_else(|| self.xdg_cache().join("node/corepack"));
        let npm = self.npm_setting("cache").unwrap_or_else(|| self.home.join(".npm"));
        vec![
            (&["cargo"], within(self.cargo_home(), &["registry", "git"])),
            (&["go"], vec![self.go_modules(), self.go_path().join("pkg/sumdb"), go_build]),
            (&["npm"], vec![npm, self.cache().join("node-gyp")]),
            (&["pnpm"], vec![self.pnpm_store(), self.cache().join("pnpm"), corepack]),
            (&["yarn"], vec![cache("YARN_CACHE_FOLDER", "yarn"), self.home.join(".yarn/berry")]),
            (&["pip", "pip3", "python3"], vec![cache("PIP_CACHE_DIR", "pip")]),
            (&["uv"], vec![uv]),
            (&["poetry"], within(self.poetry_cache(), &["cache", "artifacts"])),
            (&["mvn"], within(self.home.join(".m2"), &["repository", "wrapper"])),
            (&["dotnet"], vec![nuget, self.home.join(".local/share/NuGet")]),
            (&[], within(gradle, &["caches", "wrapper", "native", "daemon", "workers", "notifications", ".tmp"])),
            (&[], vec![cache("CCACHE_DIR", "ccache"), cache("PDM_CACHE_DIR", "pdm")]),
            (&[], vec![cache("COMPOSER_CACHE_DIR", "composer"), cache("DENO_DIR", "deno")]),
        ]
    }

    fn by_system(&self, linux: &str, macos: &str) -> PathBuf {
        let own = || self.home.join(if cfg!(target_os = "macos") { macos } else { linux });
        variable("LOCALAPPDATA").filter(|_| cfg!(windows)).unwrap_or_else(own)
    }

    fn cache(&self) -> PathBuf {
        if cfg!(target_os = "linux") { self.xdg_cache() } else { self.by_system(".cache", "Library/Caches") }
    }

    fn xdg_cache(&self) -> PathBuf {
        variable("XDG_CACHE_HOME").unwrap_or_else(|| self.home.join(".cache"))
    }

    fn xdg_config(&self) -> PathBuf {
        variable("XDG_CONFIG_HOME").unwrap_or_else(|| self.by_system(".config", "Library/Application Support"))
    }

    fn go_path(&self) -> PathBuf {
        let first = self.go_setting("GOPATH").and_then(|paths| env::split_paths(&paths).next());
        first.unwrap_or_else(|| self.home.join("go"))
    }

    /// `go env -w` keeps its settings in a file.
    fn go_setting(&self, name: &str) -> Option<PathBuf> {
        let file = || variable("GOENV").unwrap_or_else(|| self.xdg_config().join("go/env"));
        variable(name).or_else(|| self.setting(&file(), name))
    }

    fn npm_setting(&self, key: &str) -> Option<PathBuf> {
        let name = format!("npm_config_{}", key.replace('-', "_"));
        variable(&name)
            .or_else(|| variable(&name.to_uppercase()))
            .or_else(|| self.setting(&self.home.join(".npmrc"), key))
    }

    /// A path from a file of `key=value` lines.
    fn setting(&self, file: &Path, key: &str) -> Option<PathBuf> {
        let text = fs::read_to_string(file).ok()?;
        let mut pairs = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('='));
        let value = Path::new(pairs.rfind(|(name, _)| name.trim() == key)?.1.trim().trim_matches('"'));
        let path = value.strip_prefix("~").map_or_else(|_| value.to_owned(), |rest| self.home.join(rest));
        path.is_absolute().then_some(path)
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}
