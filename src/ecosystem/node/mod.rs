//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

pub mod caches;

use super::byproduct::Byproduct::{Foreign, Scratch};
use super::byproduct::ByproductRule::{File, Folder};
use super::byproduct::Sign;
use super::byproduct::Sign::{Beside, Holds};
use super::definition::LaneValue::{Fixed, PrivateFolder};
use super::definition::{Ecosystem, Manifest};

const IN_PACKAGE: Sign = Beside(&["package.json"]);

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "node",
    manifests: &[Manifest {
        names: &["package.json"],
        locks: &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
    }],
    byproducts: &[
        Folder(&["coverage"], &[Holds(&["lcov.info", "coverage-final.json", "clover.xml"])], Scratch),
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
        // These caches are otherwise shared between worktrees, or hard-linked from.
        ("TURBO_CACHE_DIR", PrivateFolder("turbo")),
        ("NX_CACHE_DIRECTORY", PrivateFolder("nx")),
        ("BUN_INSTALL_CACHE_DIR", PrivateFolder("bun")),
    ],
};
