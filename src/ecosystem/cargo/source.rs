//! Reading Rust source.

use crate::syntax::{Example, Examples, Language};

pub static RUST: Language = Language::new(
    &["rs"],
    || tree_sitter_rust::LANGUAGE.into(),
    &[include_str!("queries.scm")],
    Some(Examples { find, reinstate }),
);

/// The fenced blocks that rustdoc compiles. Each keeps its opening fence, which can say `no_run`.
fn find(doc_lines: &[&str]) -> Vec<Example> {
    let mut lines = doc_lines.iter().map(|line| line.trim());
    let mut examples = Vec::new();
    while let Some(fence) = lines.find(|line| line.starts_with("```")) {
        let code: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with("```")).collect();
        let text = format!("{fence}\n{}\n```", code.join("\n"));
        examples.extend(is_compiled(fence).then(|| Example { checks: vec![text.clone()], text }));
    }
    examples
}

fn is_compiled(fence: &str) -> bool {
    let is_rust = |word: &str| {
        matches!(word, "" | "rust" | "no_run" | "should_panic" | "compile_fail") || word.starts_with("edition")
    };
    fence.trim_start_matches('`').split([',', ' ']).all(is_rust)
}

/// Rustdoc runs each example as a program of its own, so it does not matter where one stands.
fn reinstate(name: &str, example: &Example) -> String {
    format!("\n#[cfg(doctest)]\n#[doc = {:?}]\nfn {name}() {{}}\n", example.text)
}
