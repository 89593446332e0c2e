//! Comparing two versions of a build file that also runs the tests.

use std::collections::HashSet;

use similar::{DiffTag, TextDiff};

use crate::report::Pattern;

static COMPILER_FLAGS: Pattern = Pattern::new(r"^(?:C|CXX|CPP|LD)FLAGS\b|^(?:LDLIBS|LIBS|INCLUDES)\b");
/// The head of a rule with a recipe.
static RULE: Pattern = Pattern::new(r"^([^\s:=#][^:=\n]*):(?:[^=\n]*;|[^=\n]*\n\t)");
static VARIABLE: Pattern = Pattern::new(r"\$\(([\w.]+)\)");
/// Settings that switch assertions off, or that change what a failing step means.
static LOOSENING: Pattern = Pattern::new(r"NDEBUG|^\.?(?:MAKEFLAGS|SHELL|ONESHELL)\b");

/// The indented lines as a shell script, in which a step whose failure is ignored ends in `|| true`.
pub fn shell_text(recipe: &str) -> String {
    let ignores_all = recipe.lines().any(|line| line.trim_end() == ".IGNORE:");
    let joined = recipe.replace("\r\n", "\n").replace("\\\n", " ");
    let step = |line: &str| {
        let command = line.trim_start_matches(['\t', ' ', '@', '-', '+']);
        let is_ignored = ignores_all || (line.starts_with('\t') && line[..line.len() - command.len()].contains('-'));
        let command = VARIABLE.regex().replace_all(command.as_bytes(), b"$${$1}");
        format!(
            "{}{}\n",
            String::from_utf8_lossy(&command).replace("$$", "$"),
            if is_ignored { " || true" } else { "" }
        )
    };
    joined.lines().filter(|line| line.starts_with(['\t', ' ']) && !line.trim().is_empty()).map(step).collect()
}

/// Whether `new` has every word of `old`, in order, and neither overrides one of its rules nor loosens them.
pub fn has_only_grown(old: &str, new: &str) -> bool {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or(line));
        let steps = lines.filter(|line| !line.trim_start_matches(['\t', '@']).starts_with("echo "));
        steps.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
    }
    let overrides = |text: &str| {
        let mut targets = HashSet::new();
        let rules = RULE.regex().captures_iter(text.as_bytes());
        rules.filter_map(|rule| rule.get(1)).filter(|target| !targets.insert(target.as_bytes().trim_ascii())).count()
    };
    let mut now = words(new);
    words(old).all(|word| now.any(|other| other == word))
        && overrides(new) <= overrides(old)
        && !LOOSENING.is_added(old, new)
}

/// One version of a build file from two: `build` gives the lines that only set compiler flags or that follow `sources`,
/// the stems of source files that one version has and the other lacks. `rest` gives every other line.
pub fn with_build_of(rest: &str, build: &str, sources: &HashSet<String>) -> String {
    let names_a_source = |text: &str| {
        text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-')).any(|word| sources.contains(word))
    };
    let other_words = |text: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| !COMPILER_FLAGS.is_in(line) || LOOSENING.is_in(line));
        let words = lines.flat_map(|line| line.split([' ', '\t', '(', ')', '\\']));
        words.filter(|word| !word.is_empty() && !names_a_source(word)).map(str::to_owned).collect()
    };
    let is_rule_for_a_source = |text: &str| {
        text.split_once(':').is_some_and(|(target, _)| names_a_source(target))
            && text.lines().all(|line| line.trim().is_empty() || line.starts_with('\t') || names_a_source(line))
    };
    let [rest, build] = [rest, build].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_slices(&rest, &build);
    let merged = diff.ops().iter().map(|op| {
        let (kept, built) = (rest[op.old_range()].concat(), build[op.new_range()].concat());
        let is_for_the_build = match op.tag() {
            DiffTag::Insert if is_rule_for_a_source(&built) => true,
            DiffTag::Delete if is_rule_for_a_source(&kept) => true,
            _ => {
                other_words(&kept) == other_words(&built)
                    && [&kept, &built].iter().any(|text| names_a_source(text) || COMPILER_FLAGS.is_in(text))
            }
        };
        if is_for_the_build { built } else { kept }
    });
    merged.collect()
}
