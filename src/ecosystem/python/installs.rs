//! The installs that bring a virtual environment in line with manifests that differ from the checkout's.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use super::environments::{MANIFESTS, project_name};
use crate::deps::{Site, Words, normal_name, tracked};
use crate::fs as files;

pub const REQUIREMENTS: &[&str] = &["*requirements*.txt", "requirements/*.txt", "constraints*.txt"];
/// Tools that install from a lock file, each with the command that a person would give it.
const LOCKED: [(&str, &str); 4] = [
    ("uv.lock", "uv sync"),
    ("poetry.lock", "poetry install"),
    ("pdm.lock", "pdm install"),
    ("Pipfile.lock", "pipenv install --dev"),
];

pub fn is_declaration(path: &str) -> bool {
    let others = ["Pipfile", "pylock.toml"].into_iter().chain(MANIFESTS).chain(LOCKED.map(|(lock, _)| lock));
    tracked::is_named(path, REQUIREMENTS) || others.into_iter().any(|name| name == tracked::name(path))
}

/// The names of the packages in the user's environment.
pub struct UsersPackages(pub HashSet<String>);

impl UsersPackages {
    /// pip takes what the user has as satisfied. uv does not look through a layer, but many environments have no pip.
    fn installer(&self) -> &'static str {
        if self.0.contains("pip") { "python -m pip install" } else { "uv pip install" }
    }
}

/// The folder and the command for a manifest or lock file that differs from the checkout's. `None` if the difference
/// does not concern this environment, as that in an example's or a fixture's manifest does not.
pub fn command(site: &Site, file: &str, installed: &UsersPackages) -> Option<(String, String)> {
    let (folder, name) = (tracked::folder(file), tracked::name(file));
    let [theirs, ours] = [&site.checkout, &site.lane].map(|top| top.join(file));
    let mut mentions = Words::default();
    [&theirs, &ours].iter().for_each(|file| mentions.add(&files::text(file)));
    let is_the_projects = site.prefix.starts_with(folder) && (!name.ends_with(".txt") || name == "requirements.txt");
    if !is_the_projects && !installed.0.iter().any(|package| mentions.contain(package)) {
        return None;
    }

    let installer = installed.installer();
    if name.ends_with(".txt") {
        // Relative paths in such a file start from the project, and not from a folder of requirements.
        let project = if tracked::name(folder) == "requirements" { tracked::folder(folder) } else { folder };
        let inner = shlex::try_quote(&file[tracked::join(project, "").len()..]).ok()?;
        let arguments = match name.starts_with("constraints") {
            true => {
                ours.with_file_name("requirements.txt").exists().then(|| format!("-c {inner} -r requirements.txt"))?
            }
            false => format!("-r {inner}"),
        };
        return Some((project.to_owned(), format!("{installer} {arguments}")));
    }

    let [before, now] = [&site.checkout, &site.lane].map(|top| Declared::of(&top.join(folder)));
    if name == "pyproject.toml" && before == now {
        return None;
    }
    if let Some((root, command)) = locked(&site.lane, folder) {
        let is_member = name.starts_with("Pipfile") == command.starts_with("pipenv") && !name.starts_with("setup.");
        // A lock file above a project is its own only in a workspace, which only uv has.
        if is_member && (root == folder || command == "uv sync") {
            let options = if command == "uv sync" { now.uv_options(&before, installed) } else { String::new() };
            return Some((folder.to_owned(), format!("{command}{options}")));
        }
    }
    let editable = format!("{installer} --no-build-isolation -e . || {installer} -e .");
    let command = match name {
        "Pipfile" => "pipenv install --dev --skip-lock".to_owned(),
        "pylock.toml" => format!("{installer} -r pylock.toml"),
        "pyproject.toml" if before.poetry != now.poetry => editable,
        "pyproject.toml" => {
            let own = project_name(&site.lane.join(folder));
            let new = now.all().into_iter().filter(|it| !before.all().contains(it) && Some(name_in(it)) != own);
            format!("{installer} {}", shlex::try_join(new).ok().filter(|words| !words.is_empty())?)
        }
        // Only running `setup.py` tells what it requires.
        _ => files::text(&ours).contains("_require").then_some(editable)?,
    };
    Some((folder.to_owned(), command))
}

/// The command with which a person installs what a manifest or lock file of the checkout declares.
pub fn by_hand(top: &Path, file: &str) -> Option<(String, String)> {
    if file.ends_with(".txt") {
        let is_list = !tracked::name(file).starts_with("constraints");
        return Some((String::new(), format!("pip install -r {}", shlex::try_quote(file).ok().filter(|_| is_list)?)));
    }
    let (folder, command) = locked(top, tracked::folder(file)).unwrap_or((tracked::folder(file), "pip install -e ."));
    Some((folder.to_owned(), command.to_owned()))
}

/// The nearest folder with a lock file, and the command that installs from it.
fn locked<'a>(top: &Path, folder: &'a str) -> Option<(&'a str, &'static str)> {
    tracked::upward(folder)
        .find_map(|root| Some((root, LOCKED.iter().find(|(lock, _)| top.join(root).join(lock).exists())?.1)))
}

/// The requirements in a `pyproject.toml`.
#[derive(PartialEq)]
struct Declared {
    always: BTreeSet<String>,
    /// The extras and the groups, by the option of uv's that selects one and by name.
    optional: BTreeMap<(&'static str, String), BTreeSet<String>>,
    poetry: [Option<toml::Value>; 3],
    uv: Option<toml::Value>,
}

impl Declared {
    fn of(folder: &Path) -> Self {
        let manifest = toml::Value::Table(files::toml(&folder.join("pyproject.toml")));
        let find = |keys: &[&str]| keys.iter().try_fold(&manifest, |table, key| table.get(key));
        let strings = |list: &toml::Value| {
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(|it| it.as_str())
                .map(str::to_owned)
                .collect::<BTreeSet<_>>()
        };
        let tables =
            [("--extra", find(&["project", "optional-dependencies"])), ("--group", find(&["dependency-groups"]))];
        let optional = tables.into_iter().flat_map(|(option, table)| {
            let lists = table.and_then(toml::Value::as_table).into_iter().flatten();
            lists.map(move |(name, list)| ((option, name.clone()), strings(list)))
        });
        Self {
            always: find(&["project", "dependencies"]).map(strings).unwrap_or_default(),
            optional: optional.collect(),
            poetry: ["dependencies", "dev-dependencies", "group"].map(|key| find(&["tool", "poetry", key]).cloned()),
            uv: find(&["tool", "uv"]).cloned(),
        }
    }

    fn all(&self) -> BTreeSet<&str> {
        self.optional.values().flatten().chain(&self.always).map(String::as_str).collect()
    }

    /// Selects the extras and groups that have changed or that the user has installed, and removes nothing.
    fn uv_options(&self, before: &Self, installed: &UsersPackages) -> String {
        let wanted = self.optional.iter().filter(|(key, list)| {
            before.optional.get(*key) != Some(list) || list.iter().all(|it| installed.0.contains(&name_in(it)))
        });
        let options =
            wanted.filter_map(|((option, name), _)| Some(format!(" {option} {}", shlex::try_quote(name).ok()?)));
        options.fold(" --inexact".to_owned(), |all, option| all + &option)
    }
}

/// The package that a requirement such as `Foo_Bar[baz]>=1` names.
fn name_in(requirement: &str) -> String {
    let mut parts = requirement.trim_start().split(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it));
    normal_name(parts.next().unwrap_or_default())
}
