//! Deno, Elixir, Dart, Swift and Nix, of which little more than the lock files is known, and tools of no one language.

use super::byproduct::Byproduct::{Doubtful, Foreign, Scratch};
use super::byproduct::ByproductRule::{File, Folder};
use super::byproduct::Sign::{Beside, Holds, HoldsOnly, Starts};
use super::byproduct::{CACHE_TAG, Sign};
use super::definition::LaneValue::LaneName;
use super::definition::{Ecosystem, Manifest};
use super::direnv::DirenvTrust;
use super::mise::{self, MiseTrust};
use super::testing::{FileKind, Precedence, Program, Testing};
use super::user_files::{Redirect, RegistryFile, UserFiles};

const COVERAGE_REPORT: &[Sign] = &[
    Beside(&[".git", "package.json", "Gemfile", "composer.json", "pubspec.yaml", "Makefile"]),
    Holds(&["lcov.info", "coverage-final.json", "clover.xml", ".resultset.json"]),
    HoldsOnly(&[
        ".*",
        "*.info",
        "*.json",
        "*.xml",
        "*.html",
        "*.css",
        "*.png",
        "block-navigation.js",
        "prettify.js",
        "sorter.js",
    ]),
];

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "others",
    testing: Testing {
        detect: |_| None,
        precedence: Precedence::Language,
        runners: &[],
        shims: &[],
        languages: &[],
        files: &[
            (FileKind::Code, &["*.sh", "*.bash", "*.bats", "*.pl", "*.lua", "*.dart", "*.ex", "*.exs"]),
            (FileKind::Compiled, &["*.swift", "*.zig"]),
            (FileKind::Test, &["*.bats", "*.feature"]),
        ],
        settings: &[],
        programs: &[
            (Program::Wrapper, &["env", "exec", "time", "timeout", "command", "run", "xvfb-run"]),
            (Program::Interpreter { module: None }, &["sh", "bash", "zsh", "dash", "source", ".", "perl", "pwsh"]),
        ],
    },
    manifests: &[
        Manifest { names: &["deno.json", "deno.jsonc"], locks: &["deno.lock"] },
        Manifest { names: &["mix.exs"], locks: &["mix.lock"] },
        Manifest { names: &["pubspec.yaml"], locks: &["pubspec.lock"] },
        Manifest { names: &["Package.swift"], locks: &["Package.resolved"] },
        Manifest { names: &["flake.nix"], locks: &["flake.lock"] },
    ],
    providers: &[|_| Box::new(DirenvTrust), |_| Box::new(MiseTrust)],
    install_by_hand: None,
    byproducts: &[
        Folder(&["coverage"], COVERAGE_REPORT, Doubtful),
        Folder(&["*"], &[Holds(&[CACHE_TAG])], Foreign),
        File(&[".DS_Store"], &[Starts(b"\0\0\0\x01Bud1")], Scratch),
    ],
    caches: |user| vec![user.cache_named("DENO_DIR", "deno")],
    // Compose names a project after its folder, and a lane's folder has the checkout's name. A test's `down -v` would
    // remove the user's own containers and volumes.
    variables: &[("COMPOSE_PROJECT_NAME", LaneName)],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &[
        "direnv",
        "mise",
        "asdf",
        "proto",
        "aqua",
        "aquaproj-aqua",
        "homebrew",
        "linuxbrew",
        "nix-profile",
        "deno",
        "mix",
        "hex",
        "pub-cache",
        "swiftpm",
        "ghcup",
        "cabal",
        "stack",
        "opam",
        "zig",
        "julia",
        "juliaup",
        "bazelisk",
        "just",
        "shellcheck",
        "ripgrep",
        "terminfo",
        "fonts",
        "fontconfig",
    ],
    places: &[
        "$DIRENV_CONFIG",
        "$MISE_DATA_DIR",
        "$MISE_CONFIG_DIR",
        "$ASDF_DIR",
        "$ASDF_DATA_DIR",
        "$HOMEBREW_PREFIX",
        "$DENO_INSTALL",
        "$LD_LIBRARY_PATH",
        "$DYLD_LIBRARY_PATH",
        "$SSL_CERT_FILE",
        "$SSL_CERT_DIR",
        "$CURL_CA_BUNDLE",
        "$GIT_SSL_CAINFO",
        "$RIPGREP_CONFIG_PATH",
        "~/.docker/cli-plugins",
        "~/.docker/run",
        "~/.local/lib",
        "~/.local/libexec",
        "~/.local/include",
        "~/.CFUserTextEncoding",
        "~/Library/Preferences/.GlobalPreferences.plist",
    ],
    inherited: &[".editorconfig", ".gitignore", ".ignore"],
    version_files: mise::FILES,
    registries: &[
        RegistryFile { redirect: Redirect::File("NETRC"), ..RegistryFile::logins(&["$NETRC", "~/.netrc"]) },
        RegistryFile::logins(&["~/.git-credentials", "{config}/git/credentials", "~/.pub-cache/credentials.json"]),
        RegistryFile::settings(
            &["$MISE_GLOBAL_CONFIG_FILE", "$MISE_CONFIG_DIR/config.toml", "{config}/mise/config.toml"],
            Redirect::File("MISE_GLOBAL_CONFIG_FILE"),
            &[],
        ),
        RegistryFile::settings(&["{config}/mise/conf.d/*"], Redirect::Impossible, &[]),
        RegistryFile::settings(&["~/.hex/hex.config"], Redirect::Impossible, &["mix.exs"]),
        RegistryFile::settings(&["~/.cabal/config", "~/.stack/config.yaml"], Redirect::Impossible, &[".cabal"]),
    ],
};

/// The sockets in `XDG_RUNTIME_DIR` by which tests reach a container engine that runs without root.
pub const RUNTIME_SOCKETS: &[&str] = &["docker.sock", "podman/podman.sock"];
