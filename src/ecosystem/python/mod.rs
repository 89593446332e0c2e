//! Python.

mod audit;
pub mod bytecode;
mod caches;
mod compiled;
mod detect;
mod dist;
mod environments;
mod installs;
mod layer;
mod managed;
mod overlay;
mod own_code;
mod place;
mod provider;
mod runner;
mod source;

use super::byproduct::Byproduct::{Cache, Doubtful, Foreign, Scratch};
use super::byproduct::ByproductRule::{File, Folder};
use super::byproduct::Sign::{Beside, Holds, Starts};
use super::byproduct::{CACHE_TAG, Sign};
use super::definition::LaneValue::Fixed;
use super::definition::{Ecosystem, Manifest};

const IN_PROJECT: Sign = Beside(&["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py"]);
const HOLDS_A_BUILD: Sign = Holds(&["bdist.*", "lib.linux-*", "lib.macosx-*", "lib.win*", "__editable__*"]);

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "python",
    testing: runner::TESTING,
    manifests: &[
        Manifest {
            names: &["pyproject.toml", "setup.py", "setup.cfg"],
            locks: &["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"],
        },
        Manifest { names: &["Pipfile"], locks: &["Pipfile.lock"] },
        Manifest { names: installs::REQUIREMENTS, locks: &[] },
    ],
    providers: &[|saved| Box::new(crate::fs::record::decode::<provider::PythonLayers>(saved))],
    install_by_hand: Some(installs::by_hand),
    byproducts: &[
        Folder(&[".mypy_cache", ".ruff_cache"], &[Holds(&[CACHE_TAG])], Cache),
        Folder(&[".pytest_cache"], &[Holds(&[CACHE_TAG, "v"])], Scratch),
        Folder(&[".hypothesis"], &[Holds(&["examples", "constants", "unicode_data", "tmp"])], Scratch),
        Folder(&[".tox", ".nox", ".eggs"], &[IN_PROJECT], Scratch),
        Folder(&["*.egg-info"], &[Holds(&["PKG-INFO"])], Doubtful),
        Folder(&["build"], &[IN_PROJECT, HOLDS_A_BUILD], Doubtful),
        Folder(&["htmlcov"], &[Holds(&["status.json"])], Doubtful),
        Folder(&["*"], &[Holds(&["pyvenv.cfg"])], Foreign),
        File(&[".coverage", ".coverage.*"], &[Starts(b"SQLite format 3")], Scratch),
    ],
    caches: caches::all,
    variables: &[
        // A hard link would make the user's cache, and every environment linked to it, writable through the lane.
        ("UV_LINK_MODE", Fixed("copy")),
        ("PIP_DISABLE_PIP_VERSION_CHECK", Fixed("1")),
    ],
};
