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
};
