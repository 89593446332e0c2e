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
use super::user_files::{Redirect, RegistryFile, UserFiles};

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
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    // Hatch, pre-commit and virtualenv are left out: they must write their folders, and start afresh in a job.
    tools: &[
        "python",
        "pyenv",
        "pip",
        "pipx",
        "uv",
        "rye",
        "pdm",
        "pypoetry",
        "poetry",
        "virtualenvs",
        "conda",
        "mamba",
        "micromamba",
        "rattler",
        "pixi",
        "ruff",
        "black",
        "flake",
        "isort",
        "mypy",
        "pylint",
        "pycodestyle",
        "pydistutils",
        "matplotlib",
    ],
    places: &[
        "$PYENV_ROOT",
        "$VIRTUAL_ENV",
        "$WORKON_HOME",
        "$PYTHONPATH",
        "$PYTHONHOME",
        "$PYTHONUSERBASE",
        "$UV_PYTHON_INSTALL_DIR",
        "$UV_TOOL_DIR",
        "$UV_FIND_LINKS",
        "$PIP_FIND_LINKS",
        "$PIP_INDEX_URL",
        "$PIP_EXTRA_INDEX_URL",
        "$PIP_CONSTRAINT",
        "$PIP_CERT",
        "$PIPX_HOME",
        "$POETRY_HOME",
        "$CONDA_PREFIX",
        "$CONDA_ENVS_PATH",
        "$MAMBA_ROOT_PREFIX",
        "$REQUESTS_CA_BUNDLE",
        "~/miniconda3",
        "~/anaconda3",
        "~/miniforge3",
        "~/mambaforge",
        "~/micromamba",
        "~/.local/pipx",
        "{config}/virtualenv/virtualenv.ini",
        "~/nltk_data",
    ],
    inherited: &["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "uv.toml", "ruff.toml", ".ruff.toml"],
    version_files: &[".python-version"],
    registries: &[
        RegistryFile::settings(
            &["$PIP_CONFIG_FILE", "{config}/pip/pip.conf", "~/.pip/pip.conf"],
            Redirect::File("PIP_CONFIG_FILE"),
            &[],
        ),
        RegistryFile::settings(
            &["$UV_CONFIG_FILE", "{config}/uv/uv.toml"],
            Redirect::File("UV_CONFIG_FILE"),
            &["uv.lock"],
        ),
        RegistryFile::settings(
            &["~/.condarc", "~/.conda/.condarc", "~/.mambarc", "{config}/conda/.condarc", "{config}/conda/condarc"],
            Redirect::Impossible,
            &["environment.yml"],
        ),
        RegistryFile::settings(&["{config}/pypoetry/auth.toml"], Redirect::Impossible, &["poetry.lock"]),
        RegistryFile::settings(
            &["{config}/pdm/config.toml", "~/.rye/config.toml"],
            Redirect::Impossible,
            &["pyproject.toml"],
        ),
        RegistryFile::logins(&[
            "{data}/uv/credentials",
            "~/.rye/credentials",
            "~/.mamba/auth",
            "~/.rattler/credentials.json",
        ]),
    ],
};
