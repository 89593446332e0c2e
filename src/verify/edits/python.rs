//! Python's ways of keeping a runner, or tests, inside another file.

use std::collections::HashSet;

use crate::verify::pattern::Pattern;

static HOOK: Pattern = Pattern::new(r"\bdef pytest_\w+|\bcollect_ignore|^pytest_plugins\b");
/// These hooks only supply tests with options and parameters.
static SUPPLYING_HOOK: Pattern = Pattern::new(r"^def pytest_(?:addoption|generate_tests)\b");

/// A test, a helper that asserts for one, or a fixture.
static TEST: Pattern = Pattern::new(
    r"(?x) ^(?:async\ )?def\ (?:test(?s:.*)\bassert|assert) | ^class\ (?:Test\w*:|\w+\([\w.]*TestCase\))
         | ^@pytest\.fixture\b",
);

/// The `new` conftest.py with the hooks of the `old`, unless they are the same.
pub fn with_old_hooks(old: &str, new: &str) -> Option<String> {
    with_old_blocks(old, new, |block| HOOK.is_in(block) && !SUPPLYING_HOOK.is_in(block))
}

/// The `new` module with the tests of the `old`, if it had any and they differ.
pub fn with_old_tests(old: &str, new: &str) -> Option<String> {
    let may_have_tests =
        ["def test", "def assert", "TestCase", "@pytest.fixture"].iter().any(|sign| old.contains(sign));
    (may_have_tests && TEST.is_in(old)).then(|| with_old_blocks(old, new, |block| TEST.is_in(block)))?
}

fn with_old_blocks(old: &str, new: &str, is_judge: impl Fn(&str) -> bool) -> Option<String> {
    let [(old_judges, old_rest), (new_judges, mut rest)]: [(Vec<_>, Vec<_>); 2] =
        [old, new].map(|text| top_level_blocks(text).into_iter().partition(|block| is_judge(block)));
    if old_judges.iter().map(|block| block.trim()).eq(new_judges.iter().map(|block| block.trim())) {
        return None;
    }
    // The old blocks may need imports that went with them.
    let is_needed = |block: &String| block.starts_with("import ") && old_judges.iter().any(|judge| uses(judge, block));
    let imports: Vec<_> = old_rest.into_iter().filter(is_needed).collect();
    let main = rest.split_off(rest.iter().position(|block| block.starts_with("if __name__")).unwrap_or(rest.len()));
    Some([rest, imports, old_judges, main].concat().join("\n"))
}

fn uses(block: &str, import: &str) -> bool {
    import.split_whitespace().last().is_some_and(|module| block.contains(&format!("{module}.")))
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
