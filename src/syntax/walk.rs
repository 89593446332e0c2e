//! Parsing, and visiting a syntax tree without recursion, since generated code nests deeply.

use tree_sitter::{Node, Parser, Tree};

/// Text with errors parses too: the faulty stretches become error nodes.
pub fn parse(grammar: &tree_sitter::Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    parser.parse(text, None)
}

/// Calls `enter` for `root` and the nodes below it in source order, with each node's ancestors below `root`, outermost
/// first. The children of a node are visited only if `enter` returns `true` for it.
pub fn visit<'t>(root: Node<'t>, mut enter: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
    let (mut cursor, mut ancestors) = (root.walk(), Vec::new());
    loop {
        let node = cursor.node();
        if enter(node, &ancestors) && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if ancestors.pop().is_none() || !cursor.goto_parent() {
                return;
            }
        }
    }
}

pub fn text_of<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}
