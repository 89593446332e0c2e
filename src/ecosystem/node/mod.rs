//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

mod audit;
mod builds;
mod caches;
mod copies;
mod installs;
mod packages;
mod provider;
mod runner;
mod source;

use super::byproduct::Byproduct::{Foreign, Scratch};
use super::byproduct::ByproductRule::{File, Folder};
use super::byproduct::Sign;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::LaneValue::{Fixed, PrivateFolder};
use super::definition::{Ecosystem, Manifest};
use super::user_files::{Redirect, RegistryFile, UserFiles};

const IN_PACKAGE: Sign = Beside(&["package.json"]);

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "node",
    testing: runner::TESTING,
    manifests: &[Manifest { names: &["package.json"], locks: packages::LOCKS }],
    providers: &[|saved| Box::new(crate::fs::record::decode::<provider::NodeModules>(saved))],
    install_by_hand: Some(installs::by_hand),
    byproducts: &[
        Folder(
            &[".nyc_output", ".next", ".nuxt", ".svelte-kit", ".turbo", ".nx", ".parcel-cache"],
            &[IN_PACKAGE],
            Scratch,
        ),
        Folder(&["node_modules"], &[IN_PACKAGE], Foreign),
        Folder(
            &["node_modules"],
            &[Holds(&[".package-lock.json", ".modules.yaml", ".bin", ".cache", ".vite*"])],
            Foreign,
        ),
        File(&[".eslintcache", "*.tsbuildinfo"], &[IN_PACKAGE], Scratch),
    ],
    caches: caches::all,
    variables: &[
        // Under CI=1 Yarn refuses to change its lock file.
        ("YARN_ENABLE_IMMUTABLE_INSTALLS", Fixed("false")),
        // A daemon that a job started would serve the user's builds confined, and then be killed.
        ("NX_DAEMON", Fixed("false")),
        ("TURBO_DAEMON", Fixed("false")),
        // A result that the worker's run has cached must not count as a run of the bridge's.
        ("TURBO_FORCE", Fixed("true")),
        ("NX_SKIP_NX_CACHE", Fixed("true")),
        // These caches are otherwise shared between worktrees, or hard-linked from.
        ("TURBO_CACHE_DIR", PrivateFolder("turbo")),
        ("NX_CACHE_DIRECTORY", PrivateFolder("nx")),
        ("BUN_INSTALL_CACHE_DIR", PrivateFolder("bun")),
    ],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &[
        "node",
        "nvm",
        "fnm",
        "volta",
        "nodenv",
        "npm",
        "pnpm",
        "yarn",
        "bun",
        "bunfig",
        "corepack",
        "node-gyp",
        "typescript",
        "prettier",
        "eslint",
        "babel",
        "browserslist",
        "ms-playwright",
        "puppeteer",
        "cypress",
        "electron",
        "prisma",
    ],
    places: &[
        "$NVM_DIR",
        "$FNM_DIR",
        "$VOLTA_HOME",
        "$N_PREFIX/n",
        "$PNPM_HOME",
        "$BUN_INSTALL",
        "$NODE_PATH",
        "$NODE_EXTRA_CA_CERTS",
        "$PLAYWRIGHT_BROWSERS_PATH",
        "$CYPRESS_CACHE_FOLDER",
        "~/.node_modules",
    ],
    inherited: &["package.json", "node_modules", "tsconfig.json", "pnpm-workspace.yaml"],
    version_files: &[".nvmrc", ".node-version"],
    registries: &[
        RegistryFile::settings(
            &["$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"],
            Redirect::File("npm_config_userconfig"),
            &["yarn.lock"],
        ),
        // What `npm config set --global` writes: for the Node that is in use, and for those that a manager keeps.
        RegistryFile::settings(&["$PATH/../etc/npmrc"], Redirect::File("npm_config_globalconfig"), &[]),
        RegistryFile::settings(
            &[
                "$NVM_DIR/versions/node/*/etc/npmrc",
                "~/.nvm/versions/node/*/etc/npmrc",
                "~/.nodenv/versions/*/etc/npmrc",
                "~/.asdf/installs/nodejs/*/etc/npmrc",
                "~/.volta/tools/image/node/*/etc/npmrc",
                "{data}/fnm/node-versions/*/installation/etc/npmrc",
                "{data}/mise/installs/node/*/etc/npmrc",
            ],
            Redirect::Impossible,
            &[],
        ),
        RegistryFile::settings(&["~/.yarnrc.yml", "~/.yarnrc"], Redirect::Impossible, &["yarn.lock"]),
        RegistryFile::settings(
            &["~/.bunfig.toml", "{config}/.bunfig.toml"],
            Redirect::Impossible,
            &["bun.lock", "bun.lockb"],
        ),
        RegistryFile::settings(
            &["{config}/pnpm/rc", "{config}/pnpm/auth.ini", "{config}/pnpm/config.yaml"],
            Redirect::Impossible,
            &["pnpm-lock.yaml"],
        ),
    ],
};
