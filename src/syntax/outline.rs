//! The places in a source file that have to do with its tests.

use std::ops::Range;

use tree_sitter::{Node, QueryCursor, StreamingIterator};

use super::language::{Example, Language};
use super::walk::{parse, text_of, visit};

/// Real code stays far above this depth, and a query's cost grows with it.
const MAX_DEPTH: u32 = 200;

/// What a capture of a language's query means. A capture named `@test.next` marks an attribute, and stands for the
/// item that the attribute is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Mark {
    /// An item of a source file that exists only for tests: a test, a module of them, or a helper.
    Test,
    /// One test function, inside or equal to such an item.
    Case,
    /// A statement by which the whole file is a test, whatever its name.
    Suite,
    /// An item of a test-support file that steers the runner.
    Hook,
    Import,
    Doc,
    /// A marker that skips tests on every platform.
    Skip,
    /// Product code that patches the test framework, or asks whether it is under test.
    Meddles,
    /// Product code that ends its process with success.
    Exit,
    /// From here on the file is a program, and may exit as it likes.
    Entry,
}

/// One capture.
#[derive(Clone, Debug)]
pub struct Item {
    pub mark: Mark,
    pub range: Range<usize>,
    /// The headers of the blocks around it, such as a module's; empty at the top of the file.
    pub container: String,
    /// What makes it harmless, from the pattern's `(#set! with "...")`. `$0` stands for its own text.
    pub replacement: Option<String>,
}

pub struct Outline<'a> {
    pub text: &'a str,
    language: &'a Language,
    /// In the order of the text, outer ones first.
    items: Vec<Item>,
    tree: Option<tree_sitter::Tree>,
}

impl<'a> Outline<'a> {
    pub fn of(language: &'a Language, text: &'a str) -> Self {
        let tree = parse(&language.grammar(), text);
        let mut items = Vec::new();
        if let Some((tree, query)) = tree.as_ref().zip(language.query()) {
            let mut cursor = QueryCursor::new();
            cursor.set_max_start_depth(Some(MAX_DEPTH));
            let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
            while let Some(found) = matches.next() {
                let with = query.property_settings(found.pattern_index).first().and_then(|it| it.value.as_deref());
                for capture in found.captures() {
                    let name = query.capture_names().get(capture.index as usize).copied().unwrap_or_default();
                    let Ok(mark) = name.trim_end_matches(".next").parse() else { continue };
                    let node = capture.node;
                    let range = if name.ends_with(".next") { with_its_item(node) } else { node.byte_range() };
                    let container = if mark == Mark::Test { container_of(node, text) } else { String::new() };
                    items.push(Item { mark, range, container, replacement: with.map(str::to_owned) });
                }
            }
        }
        items.sort_by_key(|item| (item.range.start, std::cmp::Reverse(item.range.end)));
        Self { text, language, items, tree }
    }

    /// The items with this mark that lie inside no other such item.
    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = &Item> {
        let mut covered = 0;
        self.items.iter().filter(move |item| {
            let is_outermost = item.mark == mark && item.range.start >= covered;
            if is_outermost {
                covered = item.range.end;
            }
            is_outermost
        })
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.marked(mark).next().is_some()
    }

    pub fn source(&self, item: &Item) -> &'a str {
        self.text.get(item.range.clone()).unwrap_or_default()
    }

    pub fn examples(&self) -> Vec<Example> {
        let docs: Vec<_> = self.marked(Mark::Doc).map(|doc| self.source(doc)).collect();
        self.language.examples.as_ref().map_or_else(Vec::new, |examples| (examples.find)(&docs))
    }

    /// The code of `item` apart from the items inside it that are marked `except`. Layout and comments do not show in
    /// it, so two items that mean the same have the same code.
    pub fn code(&self, item: &Item, except: Option<Mark>) -> String {
        let Range { start, end } = item.range;
        let inside = &self.items[self.items.partition_point(|other| other.range.start < start)..];
        let inside = inside.iter().take_while(|other| other.range.start < end);
        let mut holes = inside.filter(|other| Some(other.mark) == except).map(|other| &other.range).peekable();
        let Some(root) = self.tree.as_ref().and_then(|tree| tree.root_node().descendant_for_byte_range(start, end))
        else {
            return String::new();
        };
        let (mut code, mut top) = (String::new(), None);
        visit(root, |node, ancestors| {
            while holes.next_if(|hole| hole.end <= node.start_byte()).is_some() {}
            let is_in_hole =
                holes.peek().is_some_and(|hole| hole.start <= node.start_byte() && node.end_byte() <= hole.end);
            if node.end_byte() <= start || node.start_byte() >= end || is_in_hole || is_comment(node) {
                return false;
            }
            let is_token = node.child_count() == 0 || node.kind().contains("string");
            if is_token {
                // The depth tells which block a token is in, where only indentation says so.
                let depth = ancestors.len().cast_signed() - *top.get_or_insert(ancestors.len().cast_signed());
                code.push_str(&format!("{depth}:{} ", text_of(node, self.text).replace("\r\n", "\n")));
            }
            !is_token
        });
        code
    }

    /// Where something can be added to the end of a container, if the file has it.
    pub fn end_of(&self, container: &str) -> Option<usize> {
        if container.is_empty() {
            return Some(self.text.len());
        }
        let mut end = None;
        visit(self.tree.as_ref()?.root_node(), |node, ancestors| {
            let Some(body) = node.child_by_field_name("body") else { return ancestors.len() < MAX_DEPTH as usize };
            let path = body.child(0).map(|first| container_of(first, self.text)).unwrap_or_default();
            if path == container {
                end = Some(body.end_byte().saturating_sub(1));
            }
            container.starts_with(&path)
        });
        end
    }
}

fn is_comment(node: Node<'_>) -> bool {
    node.kind().contains("comment")
}

/// The stretch from the first attribute of an item to the item's end.
fn with_its_item(attribute: Node<'_>) -> Range<usize> {
    let is_prefix = |node: &Node<'_>| node.kind() == attribute.kind() || is_comment(*node);
    let before = std::iter::successors(Some(attribute), Node::prev_named_sibling).take_while(is_prefix);
    let first = before.filter(|node| !is_comment(*node)).last().unwrap_or(attribute);
    let item = std::iter::successors(Some(attribute), Node::next_named_sibling).find(|node| !is_prefix(node));
    first.start_byte()..item.unwrap_or(attribute).end_byte()
}

fn container_of(node: Node<'_>, text: &str) -> String {
    let header = |outer: Node<'_>| text.get(outer.start_byte()..outer.child_by_field_name("body")?.start_byte());
    let headers: Vec<_> = std::iter::successors(node.parent(), Node::parent).filter_map(header).collect();
    headers.iter().rev().flat_map(|header| header.split_whitespace().chain(["/"])).collect()
}
