//! Where the test-only items of a Rust file are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemMod, Meta};

/// `syn` recurses, and generated code nests deeply.
const PARSER_STACK_BYTES: usize = 256 << 20;
const MAX_NESTING: i32 = 500;

/// A test-only item that is not an inline module.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    /// The nearest module or `impl` around it that is not test-only.
    pub container: String,
    /// The module that it is in.
    pub module: String,
    /// Its tokens, after the conditions of the test modules around it.
    pub code: String,
    pub test_name: Option<String>,
    pub is_import: bool,
    /// It stands among product code, where it can replace some.
    pub stands_alone: bool,
}

#[derive(Debug, Default)]
pub struct Outline {
    /// The outermost test-only items, each with its container.
    items: Vec<(String, Range<usize>)>,
    pub leaves: Vec<Leaf>,
    /// Where each container ends.
    pub ends: BTreeMap<String, usize>,
    /// The modules that are built, each with its conditions.
    pub gates: BTreeSet<String>,
}

impl Outline {
    /// `None` if `source` is not Rust as far as `syn` knows.
    pub fn of(source: &str) -> Option<Self> {
        let mut depths = source.bytes().scan(0, |depth, byte| {
            *depth = (*depth + i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte))).max(0);
            Some(*depth)
        });
        if depths.any(|depth| depth > MAX_NESTING) {
            return None;
        }
        let parse = || {
            let file: syn::File = syn::parse_str(source).ok()?;
            let mut reader = Reader { source, outline: Self::default() };
            reader.outline.ends.insert(String::new(), source.len());
            reader.outline.gates.extend((!source.is_empty()).then(|| reader.conditions(&file.attrs)));
            file.items.iter().for_each(|item| reader.product_item("", item));
            Some(reader.outline)
        };
        std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse).ok()?.join().ok()?
        })
    }

    /// `source`, of which this is the outline, with the test-only items of `old_source` in place of its own.
    pub fn with_tests_of(&self, source: &str, old: &Self, old_source: &str) -> String {
        let removals = self.items.iter().map(|(_, range)| (range.clone(), String::new()));
        let insertions = old.items.iter().filter_map(|(container, range)| {
            let end = *self.ends.get(container)?;
            Some((end..end, format!("\n{}\n", old_source.get(range.clone())?)))
        });
        let mut splices: Vec<_> = removals.chain(insertions).collect();
        splices.sort_by_key(|(range, _)| range.start);
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in splices {
            text.extend([source.get(done..range.start).unwrap_or_default(), &replacement]);
            done = range.end;
        }
        text + source.get(done..).unwrap_or_default()
    }
}

struct Reader<'a> {
    source: &'a str,
    outline: Outline,
}

impl Reader<'_> {
    fn product_item(&mut self, container: &str, item: &Item) {
        if attributes(item).iter().any(is_test_only) {
            self.outline.items.push((container.to_owned(), item.span().byte_range()));
            self.test_item(container, container, "", item);
        } else if let Item::Mod(module) = item {
            self.product_module(container, module);
        } else if let Item::Impl(block) = item {
            self.product_impl(container, block);
        }
    }

    fn product_module(&mut self, container: &str, module: &ItemMod) {
        let path = format!("{container}::{}", module.ident);
        self.outline.gates.insert(format!("{path} {}", self.conditions(&module.attrs)));
        if let Some((braces, items)) = &module.content {
            self.outline.ends.insert(path.clone(), braces.span.close().byte_range().start);
            items.iter().for_each(|item| self.product_item(&path, item));
        }
    }

    fn product_impl(&mut self, container: &str, block: &ItemImpl) {
        let braces = &block.brace_token.span;
        let path = format!(
            "{container}::{}",
            self.tokens(block.impl_token.span.byte_range().start..braces.open().byte_range().start)
        );
        self.outline.ends.insert(path.clone(), braces.close().byte_range().start);
        for item in &block.items {
            if matches!(item, ImplItem::Fn(method) if method.attrs.iter().any(is_test_only)) {
                let range = item.span().byte_range();
                self.outline.items.push((path.clone(), range.clone()));
                let (container, module, code) = (path.clone(), path.clone(), self.tokens(range));
                self.outline.leaves.push(Leaf {
                    container,
                    module,
                    code,
                    test_name: None,
                    is_import: false,
                    stands_alone: true,
                });
            }
        }
    }

    fn test_item(&mut self, container: &str, module: &str, conditions: &str, item: &Item) {
        if let Item::Mod(ItemMod { ident, attrs, content: Some((_, items)), .. }) = item {
            let (module, conditions) =
                (format!("{module}::{ident}"), format!("{conditions}{}", self.conditions(attrs)));
            items.iter().for_each(|item| self.test_item(container, &module, &conditions, item));
            return;
        }
        let test_name = match item {
            Item::Fn(function) if function.attrs.iter().any(marks_a_test) => Some(function.sig.ident.to_string()),
            _ => None,
        };
        self.outline.leaves.push(Leaf {
            container: container.to_owned(),
            module: module.to_owned(),
            code: format!("{conditions}{}", self.tokens(item.span().byte_range())),
            test_name,
            is_import: matches!(item, Item::Use(_)),
            stands_alone: container == module && !matches!(item, Item::Mod(_)),
        });
    }

    fn conditions(&self, attributes: &[Attribute]) -> String {
        let is_condition = |attribute: &&Attribute| ["cfg", "path"].iter().any(|name| attribute.path().is_ident(name));
        attributes.iter().filter(is_condition).map(|attribute| self.tokens(attribute.span().byte_range())).collect()
    }

    /// The code in `range`, whatever its layout and its plain comments.
    fn tokens(&self, range: Range<usize>) -> String {
        let code = self.source.get(range).unwrap_or_default();
        code.parse::<TokenStream>().map_or_else(|_| code.to_owned(), |tokens| tokens.to_string())
    }
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::ExternCrate(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// `#[test]`, `#[tokio::test]`, `#[rstest]`, `#[test_case(..)]`.
fn marks_a_test(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default();
    name.ends_with("test") || name == "test_case"
}

fn is_test_only(attribute: &Attribute) -> bool {
    marks_a_test(attribute)
        || (attribute.path().is_ident("cfg") && attribute.parse_args().is_ok_and(|meta| needs_test(&meta)))
}

fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(syn::punctuated::Punctuated::<Meta, syn::Token![,]>::parse_terminated)
            .is_ok_and(|conditions| conditions.iter().any(needs_test)),
        _ => condition.path().is_ident("test"),
    }
}
