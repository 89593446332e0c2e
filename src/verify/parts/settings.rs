//! Files in which a few keys decide how tests run. Those keys belong to the runner, and the rest to the product.

use serde_json::{Map, Value};

use super::changed_file::ChangedFile;
use super::reach::Reach;
use crate::ecosystem::SettingsFormat;

pub enum Split {
    /// The job left those keys alone.
    Product,
    /// The file cannot be taken apart.
    Runner,
    /// Each side's text, with the test keys of the other.
    Both { new_body: String, old_body: String },
}

pub fn split(file: &ChangedFile<'_>, format: &SettingsFormat, reach: &Reach) -> Split {
    match *format {
        SettingsFormat::Json { keys, member_lists, scripts } => {
            let take_keys = |donor: &Value, stock: &mut Value| {
                take_scripts(donor, stock, scripts, reach);
                take_keys(donor, stock, keys, member_lists);
            };
            split_keys(
                file,
                |text| serde_json::from_str(text).ok(),
                |it| serde_json::to_string_pretty(it).ok(),
                take_keys,
            )
        }
        SettingsFormat::Toml { keys, member_lists } => {
            let take_keys = |donor: &Value, stock: &mut Value| take_keys(donor, stock, keys, member_lists);
            split_keys(file, |text| toml::from_str(text).ok(), |table| toml::to_string(table).ok(), take_keys)
        }
        SettingsFormat::Ini(heads) => {
            let [(old, old_rest), (new, new_rest)] = [&file.old, &file.new].map(|text| split_sections(text, heads));
            let both = Split::Both { new_body: format!("{new_rest}\n{old}"), old_body: format!("{old_rest}\n{new}") };
            if old.split_whitespace().eq(new.split_whitespace()) { Split::Product } else { both }
        }
        SettingsFormat::Program(word) if file.old.contains(word) || file.new.contains(word) => Split::Runner,
        SettingsFormat::Program(_) => Split::Product,
    }
}

fn split_keys(
    file: &ChangedFile<'_>,
    parse: impl Fn(&str) -> Option<Value>,
    print: impl Fn(&Value) -> Option<String>,
    take_keys: impl Fn(&Value, &mut Value),
) -> Split {
    let read = |text: &str, exists: bool| if exists { parse(text) } else { Some(Value::Object(Map::new())) };
    // Mending a file that nothing could read is no change to its keys.
    let Some(old) = read(&file.old, !file.is_new()) else { return Split::Product };
    let Some(new) = read(&file.new, file.change.new.is_some()) else { return Split::Runner };
    let (mut new_body, mut old_body) = (new.clone(), old.clone());
    take_keys(&old, &mut new_body);
    take_keys(&new, &mut old_body);
    match print(&new_body).zip(print(&old_body)) {
        _ if new_body == new => Split::Product,
        Some((new_body, old_body)) if file.change.new.is_some() => Split::Both { new_body, old_body },
        _ => Split::Runner,
    }
}

/// A build script is the product's, and must follow its sources.
fn take_scripts(donor: &Value, stock: &mut Value, key: &str, reach: &Reach) {
    let names = [donor, &*stock].map(|package| package[key].as_object().into_iter().flat_map(Map::keys).cloned());
    let names: Vec<_> = names.into_iter().flatten().filter(|name| reach.runs_script(name)).collect();
    for name in names.iter().filter(|name| !name.starts_with("build")) {
        restore(donor, stock, &[key, name]);
    }
}

fn take_keys(donor: &Value, stock: &mut Value, keys: &[&str], member_lists: &[&str]) {
    for key in keys {
        restore(donor, stock, &key.split('/').collect::<Vec<_>>());
    }
    for list in member_lists {
        let pointer = format!("/{list}");
        let Some(members) = donor.pointer(&pointer).and_then(Value::as_array) else { continue };
        match stock.pointer_mut(&pointer).and_then(Value::as_array_mut) {
            Some(own) => own.extend(members.iter().filter(|it| !own.contains(it)).cloned().collect::<Vec<_>>()),
            None => restore(donor, stock, &list.split('/').collect::<Vec<_>>()),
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

/// The sections of an INI file that start with one of `heads`, and the rest of it.
fn split_sections(text: &str, heads: &[&str]) -> (String, String) {
    let mut is_for_tests = false;
    text.split_inclusive('\n').partition(|line| {
        if line.starts_with('[') {
            is_for_tests = heads.iter().any(|head| line.starts_with(head));
        }
        is_for_tests
    })
}
