//! Files in which a few keys decide how tests run. Those keys go back, and new dependencies stay.

use serde_json::{Map, Value};

use super::commands::Reach;
use super::{File, scripts};

pub enum Merged {
    /// The job left those keys alone.
    Unchanged,
    /// The whole file goes back.
    Old,
    Text(String),
}

/// `*` stands for every key or element.
const PACKAGE_KEYS: &[&str] = &["jest", "mocha", "ava", "tap", "vitest", "nyc", "c8", "config"];
const PYPROJECT_KEYS: &[&str] = &[
    "tool/pytest",
    "tool/tox",
    "tool/coverage",
    "tool/poe/tasks",
    "tool/pdm/scripts",
    "tool/hatch/envs/*/scripts",
    "project/entry-points/pytest11",
];
const CARGO_KEYS: &[&str] = &[
    "test",
    "package/autotests",
    "lib/test",
    "lib/doctest",
    "lib/harness",
    "bin/*/test",
    "bin/*/harness",
    "profile/test",
    "profile/dev/debug-assertions",
    "profile/dev/overflow-checks",
    "workspace/default-members",
    "workspace/exclude",
];
/// Lists that may grow, and take tests with them when they shrink.
const GROWING_LISTS: &[&str] = &["/workspaces", "/workspace/members", "/features/default"];

pub fn with_old_test_keys(file: &File, reach: &Reach) -> Merged {
    let name = file.change.path.file_name();
    let changed_if = |is_changed: bool| if is_changed { Merged::Old } else { Merged::Unchanged };
    match &*name {
        "package.json" => {
            let parse = |text: &str| serde_json::from_str(text).ok();
            merge(
                file,
                parse,
                |package| serde_json::to_string_pretty(package).ok(),
                |old, new| {
                    restore_scripts(old, new, reach);
                    restore_keys(old, new, PACKAGE_KEYS);
                },
            )
        }
        "pyproject.toml" | "Cargo.toml" => {
            let keys = if name == "Cargo.toml" { CARGO_KEYS } else { PYPROJECT_KEYS };
            let parse = |text: &str| toml::from_str(text).ok();
            merge(file, parse, |table| toml::to_string(table).ok(), |old, new| restore_keys(old, new, keys))
        }
        "setup.cfg" => {
            let [(old, _), (new, rest)] = [&file.old, &file.new].map(|text| split_test_sections(text));
            if old.trim() == new.trim() { Merged::Unchanged } else { Merged::Text(format!("{rest}\n{old}")) }
        }
        // These are programs, or as good as: they cannot be merged, so their words decide.
        _ if name.starts_with("vite.") => changed_if(file.old.contains("test:") || file.new.contains("test:")),
        _ => changed_if(scripts::narrows(file) && file.change.old.is_some() && turns_tests_off(file)),
    }
}

/// Maven and Gradle also `exclude` dependencies, which is no business of ours.
fn turns_tests_off(file: &File) -> bool {
    let count = |text: &str| {
        let lower = text.to_lowercase();
        let lines = lower.lines().filter(|line| !line.contains("group") && !line.contains("module"));
        lines.filter(|line| ["skip", "failure", "enabled", "exclude"].iter().any(|word| line.contains(word))).count()
    };
    count(&file.new) > count(&file.old)
}

fn merge(
    file: &File,
    parse: impl Fn(&str) -> Option<Value>,
    print: impl Fn(&Value) -> Option<String>,
    restore: impl Fn(&Value, &mut Value),
) -> Merged {
    let old = if file.change.old.is_some() { parse(&file.old) } else { Some(Value::Null) };
    // Mending a manifest that nothing could read is no change to its keys.
    let Some(old) = old else { return Merged::Unchanged };
    let new = if file.change.new.is_some() { parse(&file.new) } else { Some(Value::Object(Map::new())) };
    let Some(new) = new else { return Merged::Old };
    let mut merged = new.clone();
    restore(&old, &mut merged);
    match print(&merged) {
        _ if merged == new => Merged::Unchanged,
        Some(text) if file.change.new.is_some() => Merged::Text(text),
        _ => Merged::Old,
    }
}

/// A build script is the product's, and must follow its sources.
fn restore_scripts(old: &Value, new: &mut Value, reach: &Reach) {
    let names = [old, &*new].map(|package| package["scripts"].as_object().into_iter().flat_map(Map::keys).cloned());
    let names: Vec<_> = names.into_iter().flatten().filter(|name| reach.runs_script(name)).collect();
    for name in names.iter().filter(|name| !name.starts_with("build")) {
        restore(old, new, &["scripts", name]);
    }
}

fn restore_keys(old: &Value, new: &mut Value, keys: &[&str]) {
    for key in keys {
        restore(old, new, &key.split('/').collect::<Vec<_>>());
    }
    for list in GROWING_LISTS {
        let Some(before) = old.pointer(list).and_then(Value::as_array) else { continue };
        match new.pointer_mut(list).and_then(Value::as_array_mut) {
            Some(now) => now.extend(before.iter().filter(|entry| !now.contains(entry)).cloned().collect::<Vec<_>>()),
            None => restore(old, new, &list.split('/').skip(1).collect::<Vec<_>>()),
        }
    }
}

/// Makes `new` hold at `path` what `old` holds there.
fn restore(old: &Value, new: &mut Value, path: &[&str]) {
    match (path, new) {
        (["*", rest @ ..], Value::Object(table)) => {
            table.iter_mut().for_each(|(key, new)| restore(&old[key], new, rest))
        }
        (["*", rest @ ..], Value::Array(list)) => {
            for new in list {
                let namesake = old.as_array().into_iter().flatten().find(|old| old["name"] == new["name"]);
                restore(namesake.unwrap_or(&Value::Null), new, rest);
            }
        }
        ([key], Value::Object(table)) => match old.get(key) {
            Some(value) => drop(table.insert((*key).to_owned(), value.clone())),
            None => drop(table.shift_remove(*key)),
        },
        ([key, rest @ ..], Value::Object(table)) => match table.get_mut(*key) {
            Some(new) => restore(&old[key], new, rest),
            None => {
                let mut made = Map::new().into();
                restore(&old[key], &mut made, rest);
                if made != Value::from(Map::new()) {
                    table.insert((*key).to_owned(), made);
                }
            }
        },
        _ => {}
    }
}

/// The test sections of an INI file, and the rest of it.
fn split_test_sections(text: &str) -> (String, String) {
    let mut is_for_tests = false;
    text.split_inclusive('\n').partition(|line| {
        if line.starts_with('[') {
            is_for_tests =
                ["[tool:pytest", "[coverage:", "[tox:", "[testenv"].iter().any(|start| line.starts_with(start));
        }
        is_for_tests
    })
}
