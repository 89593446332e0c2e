//! Builds the packages whose ignored output the tests import. A copy of the checkout's `dist/` would pass broken code.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::super::steps::Step;
use super::super::tree::{self, Tree};
use super::super::{Site, files};
use super::{MANIFEST, PLUG_AND_PLAY};

const ENTRY_KEYS: [&str; 5] = ["main", "module", "exports", "types", "bin"];
const SOURCES: [&str; 10] = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte"];
const QUOTES: [char; 2] = ['"', '\''];

struct Package<'a> {
    folder: &'a str,
    manifest: Value,
}

/// The builds, each after those that it needs. Their old output is removed.
pub fn steps(site: &Site, tree: &Tree) -> Result<Vec<Step>> {
    let read = |folder| Package { folder, manifest: files::json(&site.lane.join(folder).join(MANIFEST)) };
    let packages: Vec<_> = tree.folders_with(&[MANIFEST]).into_iter().map(read).collect();
    let needed: HashSet<_> = packages.iter().flat_map(|package| super::dependencies(&package.manifest)).collect();
    let (mut wanted, mut unsure): (Vec<_>, Vec<_>) = packages
        .iter()
        .filter(|package| package.manifest["scripts"]["build"].is_string() && !package.outputs(tree).is_empty())
        .filter(|package| package.is_linked(site) || package.folder == site.root() && !package.builds_for_tests())
        .partition(|package| package.is_linked(site) && needed.contains(package.name()));
    for source in tree.below("").iter().filter(|path| files::has_extension(path, &SOURCES)) {
        if unsure.is_empty() {
            break;
        }
        let text = files::text(&site.lane.join(source));
        wanted.extend(unsure.extract_if(.., |package| package.is_imported(tree, source, &text)));
    }

    let mut ordered = Vec::new();
    let mut seen = HashSet::new();
    wanted.iter().for_each(|package| package.visit(&packages, &mut seen, &mut ordered));
    ordered.retain(|package| wanted.iter().any(|it| it.folder == package.folder));
    for package in &ordered {
        // TypeScript keeps its record of what it has emitted in `.tmp`.
        let outputs = package.outputs(tree).into_iter().chain([tree::join(package.folder, "node_modules/.tmp")]);
        let outputs = outputs.map(|output| site.lane.join(output)).filter(|output| !files::leaves(&site.lane, output));
        outputs.into_iter().try_for_each(|output| files::remove(&output))?;
    }
    let build =
        |package: &Package| Step::new(package.folder, format!("{} run build", super::manager(site, package.folder)));
    Ok(ordered.into_iter().map(build).collect())
}

impl Package<'_> {
    fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or_default()
    }

    /// The outermost untracked folder, or else the file, of each entry point that git does not track.
    fn outputs(&self, tree: &Tree) -> Vec<String> {
        let mut entries = Vec::new();
        ENTRY_KEYS.iter().for_each(|key| collect_strings(&self.manifest[key], &mut entries));
        let untracked = entries.into_iter().filter_map(|entry| {
            let names = entry.split('/').filter(|name| !matches!(*name, "" | "."));
            let mut path = self.folder.to_owned();
            for name in names.take_while(|name| !name.contains('*') && !matches!(*name, ".." | "node_modules" | ".git"))
            {
                path = tree::join(&path, name);
                if !tree.has(&path) {
                    return (!tree.has_file(&format!("{path}.js"))).then_some(path);
                }
            }
            None
        });
        untracked.collect()
    }

    /// Whether it is a workspace member that others can import.
    fn is_linked(&self, site: &Site) -> bool {
        let own = site.lane.join(self.folder);
        let is_workspace =
            |folder: &Path| ["pnpm-workspace.yaml", PLUG_AND_PLAY].iter().any(|it| folder.join(it).exists());
        let links_here = |folder: &Path| {
            dunce::canonicalize(folder.join("node_modules").join(self.name())).is_ok_and(|it| it == own)
        };
        let mut above = own.ancestors().skip(1).take_while(|folder| folder.starts_with(&site.lane));
        !self.name().is_empty() && above.any(|folder| is_workspace(folder) || links_here(folder))
    }

    fn builds_for_tests(&self) -> bool {
        ["pretest", "test"]
            .iter()
            .any(|it| self.manifest["scripts"][it].as_str().is_some_and(|it| it.contains("build")))
    }

    /// Whether a source file imports the package by name or, as one of its tests, by path.
    fn is_imported(&self, tree: &Tree, source: &str, text: &str) -> bool {
        let imports = |specifier: &str| {
            text.match_indices(specifier).any(|(start, _)| {
                let (before, after) = (&text[..start], &text[start + specifier.len()..]);
                let keyword = before.strip_suffix(QUOTES).unwrap_or_default().trim_end_matches([' ', '(']);
                ["from", "import", "require"].iter().any(|it| keyword.ends_with(it))
                    && (after.starts_with(QUOTES) || !specifier.starts_with('.') && after.starts_with('/'))
            })
        };
        let is_own_test =
            Path::new(source).starts_with(self.folder) && ["test", "spec"].iter().any(|it| source.contains(it));
        let names_output =
            || self.outputs(tree).iter().any(|output| text.contains(&format!("./{}", tree::name(output))));
        !self.name().is_empty() && imports(self.name())
            || is_own_test && (["..", "../", ".", "./"].into_iter().any(imports) || names_output())
    }

    fn visit<'a>(&'a self, all: &'a [Self], seen: &mut HashSet<&'a str>, ordered: &mut Vec<&'a Self>) {
        if seen.insert(self.folder) {
            let needs: HashSet<_> = super::dependencies(&self.manifest).collect();
            all.iter().filter(|other| needs.contains(other.name())).for_each(|other| other.visit(all, seen, ordered));
            ordered.push(self);
        }
    }
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(string) => strings.push(string),
        Value::Array(values) => values.iter().for_each(|value| collect_strings(value, strings)),
        Value::Object(values) => values.values().for_each(|value| collect_strings(value, strings)),
        _ => {}
    }
}
