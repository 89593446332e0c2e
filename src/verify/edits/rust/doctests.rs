//! Examples in doc comments. Rustdoc runs each as a program of its own, so it does not matter where one stands.

use std::ops::Range;

pub struct Doctest {
    /// With its fences, since the opening one can say `ignore`.
    pub code: String,
    lines: Range<usize>,
}

/// The examples that rustdoc compiles.
pub fn find(source: &str) -> Vec<Doctest> {
    let mut found = Vec::new();
    let mut open: Option<(usize, Vec<&str>)> = None;
    for (number, line) in source.lines().enumerate() {
        let line = line.trim_start();
        let Some(text) = line.strip_prefix("///").or(line.strip_prefix("//!")).map(str::trim) else {
            open = None;
            continue;
        };
        match (open.take(), text.starts_with("```")) {
            (Some((first, code)), true) if is_compiled(code[0]) => {
                found.push(Doctest { code: format!("{}\n{text}", code.join("\n")), lines: first..number + 1 });
            }
            (Some(_), true) | (None, false) => {}
            (Some((first, mut code)), false) => {
                code.push(text);
                open = Some((first, code));
            }
            (None, true) => open = Some((number, vec![text])),
        }
    }
    found
}

fn is_compiled(fence: &str) -> bool {
    let is_rust = |word: &str| {
        matches!(word, "" | "rust" | "no_run" | "should_panic" | "compile_fail") || word.starts_with("edition")
    };
    fence.trim_start_matches('`').split([',', ' ']).all(is_rust)
}

/// `source` without the examples that are not among the `old`, and with the `missing` at its end.
pub fn restore(source: &str, old: &[Doctest], missing: &[&Doctest]) -> String {
    let mut lines: Vec<_> = source.lines().map(str::to_owned).collect();
    for new in find(source).into_iter().filter(|new| old.iter().all(|old| old.code != new.code)) {
        // The comment stays, so that `missing_docs` has nothing to say.
        lines[new.lines].iter_mut().for_each(|line| *line = format!("{} .", &line.trim_start()[..3]));
    }
    for (number, doctest) in missing.iter().enumerate() {
        lines.push(format!("#[cfg(doctest)]\n#[doc = {:?}]\nstruct EarlierExample{number};", doctest.code));
    }
    lines.join("\n") + "\n"
}
