//! Reading JavaScript and TypeScript source. One query serves their three grammars.

use crate::syntax::Language;

const QUERY: &[&str] = &[include_str!("queries.scm")];

pub static JAVASCRIPT: Language =
    Language::new(&["js", "cjs", "mjs", "jsx"], || tree_sitter_javascript::LANGUAGE.into(), QUERY, None);
pub static TYPESCRIPT: Language =
    Language::new(&["ts", "cts", "mts"], || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), QUERY, None);
pub static TSX: Language = Language::new(&["tsx"], || tree_sitter_typescript::LANGUAGE_TSX.into(), QUERY, None);
