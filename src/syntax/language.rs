//! What the bridge must be told about a programming language.

use std::sync::OnceLock;

use tree_sitter::Query;

/// A grammar, with a query whose captures are named after the variants of [`Mark`](super::Mark).
pub struct Language {
    pub extensions: &'static [&'static str],
    /// Tests that are written in documentation, if the language has them.
    pub examples: Option<Examples>,
    grammar: fn() -> tree_sitter::Language,
    query: &'static [&'static str],
    compiled: OnceLock<Option<Query>>,
}

/// How a language keeps tests in its documentation.
pub struct Examples {
    /// The examples among a file's `@doc` captures.
    pub find: fn(docs: &[&str]) -> Vec<Example>,
    /// Source text that runs `example` again, under a new `name`, when it is added to the end of a file.
    pub reinstate: fn(name: &str, example: &Example) -> String,
}

/// A piece of documentation that runs as one test.
#[derive(Debug, PartialEq, Eq)]
pub struct Example {
    pub text: String,
    /// What it checks. It has been rewritten if one of these is gone.
    pub checks: Vec<String>,
}

impl Language {
    /// The `query` may come in parts, so that related grammars can share one.
    pub const fn new(
        extensions: &'static [&'static str],
        grammar: fn() -> tree_sitter::Language,
        query: &'static [&'static str],
        examples: Option<Examples>,
    ) -> Self {
        Self { extensions, examples, grammar, query, compiled: OnceLock::new() }
    }

    pub(super) fn grammar(&self) -> tree_sitter::Language {
        (self.grammar)()
    }

    /// Compiling takes tens of milliseconds, so a caller that has something to wait for can ask early.
    pub fn query(&self) -> Option<&Query> {
        let compile = || Query::new(&self.grammar(), &self.query.concat());
        self.compiled
            .get_or_init(|| compile().inspect_err(|error| tracing::error!("faulty query: {error}")).ok())
            .as_ref()
    }

    #[cfg(test)]
    pub fn fault_in_query(&self) -> Option<String> {
        Query::new(&self.grammar(), &self.query.concat()).err().map(|error| error.to_string())
    }
}
