//! Python's ways of keeping a runner, or tests, inside another file.

use std::collections::HashSet;

use crate::verify::pattern::Pattern;

static HOOK: Pattern = Pattern::new(r"\bdef pytest_\w+|\bcollect_ignore|^pytest_plugins\b");
/// These hooks only supply tests with options and parameters.
static SUPPLYING_HOOK: Pattern = Pattern::new(r"^def pytest_(?:addoption|generate_tests)\b");

/// The `new` conftest.py with the hooks of the `old`, unless they are the same.
pub fn with_old_hooks(old: &str, new: &str) -> Option<String> {
    let is_hook = |block: &String| HOOK.is_in(block) && !SUPPLYING_HOOK.is_in(block);
    let [(old_hooks, old_rest), (new_hooks, new_rest)]: [(Vec<_>, Vec<_>); 2] =
        [old, new].map(|text| top_level_blocks(text).into_iter().partition(is_hook));
    let is_same = old_hooks.iter().map(|block| block.trim()).eq(new_hooks.iter().map(|block| block.trim()));
    // The old hooks may need imports that went with them.
    let is_library = |block: &String| block.starts_with("import ") && old_hooks.iter().any(|hook| uses(hook, block));
    let imports: Vec<_> = old_rest.into_iter().filter(is_library).collect();
    (!is_same).then(|| [new_rest, imports, old_hooks].concat().join("\n"))
}

fn uses(hook: &str, import: &str) -> bool {
    import.split_whitespace().last().is_some_and(|module| hook.contains(&format!("{module}.")))
}

/// Each statement at the left margin, with its decorators and its body.
fn top_level_blocks(text: &str) -> Vec<String> {
    let mut blocks = vec![String::new()];
    let mut is_decorated = false;
    for line in text.lines() {
        if line.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '@') {
            if !is_decorated && !["else", "elif", "except", "finally"].iter().any(|word| line.starts_with(word)) {
                blocks.push(String::new());
            }
            is_decorated = line.starts_with('@');
        }
        if let Some(block) = blocks.last_mut() {
            block.extend([line, "\n"]);
        }
    }
    blocks
}

/// Whether a doctest example of the `old` text, with its expected output, is missing from the `new`.
pub fn loses_examples(old: &str, new: &str) -> bool {
    !examples(old).is_subset(&examples(new))
}

fn examples(text: &str) -> HashSet<Vec<&str>> {
    let lines: Vec<_> =
        text.lines().map(|line| line.trim().trim_end_matches("\"\"\"").trim_end_matches("'''")).collect();
    let is_prompt = |line: &&str| line.starts_with(">>> ");
    let groups = lines.chunk_by(|_, next| !is_prompt(next) && !next.is_empty() && !next.starts_with("```"));
    groups.filter(|group| group.first().is_some_and(is_prompt)).map(<[_]>::to_vec).collect()
}
