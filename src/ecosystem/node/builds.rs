//! Builds the packages whose ignored output the tests import. A copy of the checkout's `dist/` would pass broken code.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::copies::copies;
use super::packages::{MANIFEST, PLUG_AND_PLAY, build_outputs, dependencies, manager};
use crate::deps::{Loan, SetupStep, Site, TrackedFiles, tracked};
use crate::fs as files;
use crate::syntax::shell;

const SOURCES: [&str; 10] = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte"];
const QUOTES: [char; 2] = ['"', '\''];

struct NodePackage<'a> {
    folder: &'a str,
    manifest: Value,
}

/// The builds for a test run. Their old output is removed.
pub fn for_tests(site: &Site, tree: &TrackedFiles) -> Result<Vec<SetupStep>> {
    let mut steps = Vec::new();
    for (folder, outputs) in in_order(site, tree) {
        // TypeScript keeps its record of what it has emitted in `.tmp`.
        outputs.iter().chain([&tracked::join(folder, "node_modules/.tmp")]).try_for_each(|path| site.remove(path))?;
        steps.push(build(site, folder));
    }
    Ok(steps)
}

/// The builds whose output the set-up has not made.
pub fn for_worker(site: &Site, tree: &TrackedFiles) -> Loan {
    let mut loan = Loan::default();
    for (folder, outputs) in in_order(site, tree) {
        if !outputs.iter().any(|output| files::is_present(&site.lane.join(output))) {
            loan.steps.push(build(site, folder));
            loan.paths.extend(outputs);
        }
    }
    loan
}

fn build(site: &Site, folder: &str) -> SetupStep {
    SetupStep::new(folder, format!("{} run build", manager(&site.lane, folder)))
}

/// The folder and the outputs of each package to be built, after those that it needs.
fn in_order<'a>(site: &Site, tree: &'a TrackedFiles) -> Vec<(&'a str, Vec<String>)> {
    let read = |folder| NodePackage { folder, manifest: files::json(&site.lane.join(folder).join(MANIFEST)) };
    let packages: Vec<_> = tree.folders_with(&[MANIFEST]).into_iter().map(read).collect();
    let needed: HashSet<_> = packages.iter().flat_map(|package| dependencies(&package.manifest)).collect();
    let copied: HashSet<_> = copies(site, tree).into_iter().map(|(original, _)| original).collect();
    let is_linked = |package: &NodePackage| copied.contains(package.folder) || package.is_linked(site);
    let (mut wanted, mut unsure): (Vec<_>, Vec<_>) = packages
        .iter()
        .filter(|package| package.manifest["scripts"]["build"].is_string() && !package.outputs(tree).is_empty())
        .filter(|package| is_linked(package) || package.folder == site.root() && !package.builds_for_tests())
        .partition(|package| is_linked(package) && needed.contains(package.name()));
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
    ordered.into_iter().map(|package| (package.folder, package.outputs(tree))).collect()
}

impl NodePackage<'_> {
    fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or_default()
    }

    fn outputs(&self, tree: &TrackedFiles) -> Vec<String> {
        build_outputs(tree, self.folder, &self.manifest)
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
        let scripts = ["pretest", "test"].into_iter().filter_map(|name| self.manifest["scripts"][name].as_str());
        scripts.flat_map(shell::commands).flat_map(|command| command.words).any(|word| word.starts_with("build"))
    }

    /// Whether a source file imports the package by name or, as one of its tests, by path.
    fn is_imported(&self, tree: &TrackedFiles, source: &str, text: &str) -> bool {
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
            || self.outputs(tree).iter().any(|output| text.contains(&format!("./{}", tracked::name(output))));
        !self.name().is_empty() && imports(self.name())
            || is_own_test && (["..", "../", ".", "./"].into_iter().any(imports) || names_output())
    }

    fn visit<'a>(&'a self, all: &'a [Self], seen: &mut HashSet<&'a str>, ordered: &mut Vec<&'a Self>) {
        if seen.insert(self.folder) {
            let needs: HashSet<_> = dependencies(&self.manifest).collect();
            all.iter().filter(|other| needs.contains(other.name())).for_each(|other| other.visit(all, seen, ordered));
            ordered.push(self);
        }
    }
}
