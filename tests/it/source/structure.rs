//! Holds `src` to its rules: which module may import which, no circles among files, and one type for each name.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// A path such as `job::spec::Spec`, or a file by the path of its module.
type Names = Vec<String>;

/// What one file declares and mentions, apart from its tests.
#[derive(Default)]
struct Source {
    /// A set, as a file may hold twins for different systems.
    types: BTreeSet<String>,
    /// Each name that a `use` brings in, and the path that it stands for.
    aliases: Vec<(String, Names)>,
    mentions: BTreeSet<Names>,
}

impl Source {
    fn add_use(&mut self, tree: &syn::UseTree, mut path: Names) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => return self.add_use(&step.tree, [path, vec![step.ident.to_string()]].concat()),
            syn::UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(tree, path.clone())),
            syn::UseTree::Glob(_) => (Some("*".to_owned()), None),
            syn::UseTree::Name(it) => (Some(it.ident.to_string()).filter(|name| name != "self"), None),
            syn::UseTree::Rename(it) => (Some(it.ident.to_string()), Some(it.rename.to_string())),
        };
        path.extend(name);
        self.aliases.push((alias.unwrap_or(path[path.len() - 1].clone()), path));
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Mod(inline) if inline.ident == "tests" => return,
            syn::Item::Use(it) => {
                let known = self.aliases.len();
                self.add_use(&it.tree, Names::new());
                // A `pub use` only passes a name on.
                if matches!(it.vis, syn::Visibility::Inherited) {
                    self.mentions.extend(self.aliases[known..].iter().map(|(_, path)| path.clone()));
                }
            }
            syn::Item::Struct(syn::ItemStruct { ident, .. })
            | syn::Item::Enum(syn::ItemEnum { ident, .. })
            | syn::Item::Trait(syn::ItemTrait { ident, .. })
            | syn::Item::Type(syn::ItemType { ident, .. }) => self.types.extend([ident.to_string()]),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

struct Sources(BTreeMap<Names, Source>);

impl Sources {
    fn read() -> Self {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let files = walkdir::WalkDir::new(&src).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
        let files = files.filter(|file| file.extension().is_some_and(|it| it == "rs") && !file.ends_with("tests.rs"));
        Self::parse(files.map(|file| {
            let name = file.strip_prefix(&src).unwrap().with_extension("");
            (name.to_str().unwrap().replace('\\', "/"), fs::read_to_string(file).unwrap())
        }))
    }

    fn parse(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut sources = BTreeMap::<Names, Source>::new();
        for (name, text) in files {
            let module = name.as_ref().trim_end_matches("/mod").split('/').map(String::from).collect();
            sources.entry(module).or_default().visit_file(&syn::parse_file(text.as_ref()).unwrap());
        }
        Self(sources)
    }

    /// The files that declare what `path` names in `module`. With twins for each system, there can be several.
    fn declaring(&self, module: &[String], path: &[String]) -> Vec<Names> {
        let Some((name, rest)) = path.split_first() else { return Vec::new() };
        let child = [module, &path[..1]].concat();
        match name.as_str() {
            "crate" => return self.declaring(&[], rest),
            "super" => return self.declaring(&module[..module.len() - 1], rest),
            _ if self.0.contains_key(&child) && !rest.is_empty() => return self.declaring(&child, rest),
            _ => {}
        }
        let aliases = self.0.get(module).into_iter().flat_map(|source| &source.aliases);
        let meanings: Vec<_> =
            aliases.filter(|(alias, path)| alias == name && path[0] != *name && name != "*").collect();
        if meanings.is_empty() && !self.0.contains_key(&child) {
            return vec![module.to_vec()];
        }
        meanings.iter().flat_map(|(_, path)| self.declaring(module, &[path, rest].concat())).collect()
    }

    fn imports(&self) -> BTreeMap<&Names, BTreeSet<Names>> {
        let imports = |file: &Names, source: &Source| {
            let declaring = source.mentions.iter().flat_map(|path| self.declaring(file, path));
            declaring.filter(|other| other != file && !other.is_empty()).collect()
        };
        self.0.iter().map(|(file, source)| (file, imports(file, source))).collect()
    }

    /// Each import from which further imports lead back to the file.
    fn circles(&self) -> Vec<String> {
        let imports = self.imports();
        let leads_to = |from: &Names, to: &Names| {
            let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
            while let Some(file) = next.pop() {
                next.extend(imports[file].iter().filter(|import| seen.insert(*import)));
            }
            seen.contains(to)
        };
        let pairs = imports.iter().flat_map(|(file, imports)| imports.iter().map(move |import| (*file, import)));
        let circular = pairs.filter(|(file, import)| leads_to(import, file));
        circular.map(|(file, import)| format!("{} -> {}", file.join("/"), import.join("/"))).collect()
    }
}

#[test]
fn a_module_imports_only_from_the_rows_below_its_own() {
    let rows =
        include_str!("../../../AGENTS.md").lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    let row_of = |file: &Names| {
        let row = rows.clone().position(|row| row.split('`').any(|name| name == file[0]));
        row.unwrap_or_else(|| panic!("{} is not in AGENTS.md", file[0]))
    };
    for (file, imports) in Sources::read().imports() {
        for import in imports.iter().filter(|import| import[0] != file[0]) {
            assert!(row_of(import) > row_of(file), "{} imports {}", file.join("/"), import.join("/"));
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = Sources::read().circles();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_through_a_name_that_is_passed_on() {
    let sources = Sources::parse([
        ("job/mod", "pub use spec::Spec; pub use queue::wait;"),
        ("job/spec", "use super::history; fn new() { history::load() }"),
        ("job/history", "pub fn load() -> crate::job::Spec {}"),
        ("job/queue", "use super::{Spec, history::load};"),
    ]);
    assert_eq!(sources.circles(), ["job/history -> job/spec", "job/spec -> job/history"]);
}

#[test]
fn no_two_types_share_a_name() {
    // Twins for different systems are never built together, and must have the same names.
    for other_systems in [["macos", "windows"].as_slice(), &["linux", "windows"], &["linux", "macos", "unix"]] {
        let mut files_by_type = BTreeMap::<_, Vec<_>>::new();
        for (file, source) in Sources::read().0 {
            for name in source.types.into_iter().filter(|_| !file.iter().any(|it| other_systems.contains(&&**it))) {
                files_by_type.entry(name).or_default().push(file.join("/"));
            }
        }
        let shared = files_by_type.iter().filter(|(_, files)| files.len() > 1);
        let shared: Vec<_> = shared.map(|(name, files)| format!("{name}: {}", files.join(" "))).collect();
        assert!(shared.is_empty(), "{shared:#?}");
    }
}
