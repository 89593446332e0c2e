//! Reading Python source.

use crate::syntax::{Example, Examples, Language};

pub static PYTHON: Language = Language::new(
    &["py"],
    || tree_sitter_python::LANGUAGE.into(),
    &[include_str!("queries.scm")],
    Some(Examples { find, reinstate }),
);

/// A docstring is one doctest, since its examples share their variables.
fn find(docstrings: &[&str]) -> Vec<Example> {
    let example = |docstring: &&str| {
        let lines: Vec<_> = docstring.trim_matches(['"', '\'']).lines().map(str::trim).collect();
        let is_prompt = |line: &&str| line.starts_with(">>> ");
        let groups = lines.chunk_by(|_, next| !is_prompt(next) && !next.is_empty() && !next.starts_with("```"));
        let checks = groups.filter(|group| group.first().is_some_and(is_prompt)).map(|group| group.join("\n"));
        Example { text: (*docstring).to_owned(), checks: checks.collect() }
    };
    docstrings.iter().map(example).collect()
}

fn reinstate(name: &str, example: &Example) -> String {
    format!("\n\ndef {name}():\n    {}\n", example.text)
}
