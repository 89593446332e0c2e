//! Makefiles and scripts, which both build the product and run its tests.

use std::collections::HashSet;

use similar::{DiffTag, TextDiff};

use super::File;
use super::roles::{Language, has_test_name};
use crate::git::Change;
use crate::verify::output::named_runner;
use crate::verify::pattern::Pattern;

/// Words that leave tests out, or hide how they ended.
static NARROWING: Pattern = Pattern::new(
    r#"(?x) --ignore | --deselect | --skip | --lib\b | --collect-only | --no-run | \s-[kt]\s | \s-m\s+["']?not\b
        | [eE]xclude | IgnorePatterns | testMatch | testRegex | [nN]ame-?[pP]attern | passWithNoTests | script-shell
        | collect_ignore | ignore_collect | modifyitems | makereport | pytest_runtest | sessionfinish | pyfunc_call
        | norecursedirs | python_(?:files|classes|functions) | default-(?:filter|members)
        | (?:tests?|harness|assertions|enabled)\s*=\s*false | runner\s*= | skipTests | test\.skip
        | [iI]gnoreFailures | FailureIgnore | \|\|\s*(?:true|:|echo) | exit[\ (]0 | set\ \+e | ^\t@?- | ^\.IGNORE
        | NDEBUG | ^\.?(?:MAKEFLAGS|SHELL|ONESHELL)\b
        | \btests?[_/]\w+\.\w+ | \w[._](?:test|spec)\.\w+"#,
);
static MUFFLER: Pattern = Pattern::new(r#"^\t@?-| *(?:\|\||;) *(?:true\b|:|exit 0|echo\b[^"]*)"#);
static TESTING: Pattern = Pattern::new(r"test|check|jest|mocha|spec");
/// An exit with more steps below it, or an order to overlook failures.
static GIVES_UP: Pattern = Pattern::new(r"^exit(?: 0)?\s*\n[^#\s]|^\.IGNORE: *$");
static STOPS_AT_FAILURE: Pattern = Pattern::new(r"\bset -\w*e|\berrexit\b|\A#!.* -\w*e");
static COMPILER_FLAGS: Pattern = Pattern::new(r"^(?:C|CXX|CPP|LD)FLAGS\b|^(?:LDLIBS|LIBS|INCLUDES)\b");
/// The head of a rule with a recipe.
static RULE: Pattern = Pattern::new(r"^([^\s:=#][^:=\n]*):(?:[^=\n]*;|[^=\n]*\n\t)");
/// Lines that cannot fail.
static IDLE: Pattern = Pattern::new(r"^\s*@?(?:#.*|//.*|echo\b[^&|;]*|print\(.*|true|:|pass)?\s*$");

/// Whether the new text of a runner checks less than the old, going by its words.
pub fn narrows(file: &File) -> bool {
    NARROWING.is_added(&file.old, &file.new)
}

/// Whether a step that tests can no longer fail, or is no longer reached.
pub fn muffles(file: &File) -> bool {
    let old_lines: HashSet<_> = file.old.lines().map(str::trim).collect();
    let is_muffled = |line: &str| {
        let plain = MUFFLER.regex().replace_all(line.as_bytes(), b"");
        let plain = String::from_utf8_lossy(&plain);
        !old_lines.contains(line.trim()) && old_lines.contains(plain.trim()) && TESTING.is_in(line)
    };
    let is_script = !Language::of(&file.change.path).is_inspected();
    let is_cut_short = GIVES_UP.is_added(&file.old, &file.new) || STOPS_AT_FAILURE.is_added(&file.new, &file.old);
    file.change.old.is_some()
        && file.change.new.is_some()
        && is_script
        && (is_cut_short || file.new.lines().any(is_muffled))
}

pub fn is_shortened(file: &File) -> bool {
    let steps = |text: &str| text.lines().filter(|line| !IDLE.is_in(line)).count();
    steps(&file.new) < steps(&file.old)
}

/// Whether the `new` Makefile has every word of the `old`, in order, and overrides none of its recipes.
pub fn has_only_grown(old: &str, new: &str) -> bool {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        let steps = text.lines().filter(|line| !IDLE.is_in(line));
        steps.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty())
    }
    let overrides = |text: &str| {
        let mut targets = HashSet::new();
        let rules = RULE.regex().captures_iter(text.as_bytes());
        rules.filter_map(|rule| rule.get(1)).filter(|target| !targets.insert(target.as_bytes().trim_ascii())).count()
    };
    let mut now = words(new);
    words(old).all(|word| now.any(|other| other == word)) && overrides(new) <= overrides(old)
}

/// Whether a script holds its own assertions, and has no fewer than it had.
pub fn is_plain_test(file: &File) -> bool {
    let wildcards = |text: &str| text.matches('*').count();
    named_runner(&file.old).is_none()
        && !(narrows(file) || muffles(file) || is_shortened(file))
        && wildcards(&file.new) >= wildcards(&file.old)
}

/// The old text, with those changes that only set compiler flags or follow sources which the job added or deleted.
pub fn with_build_changes_only(file: &File, changes: &[Change]) -> String {
    let sources: HashSet<_> = changes.iter().filter_map(source_stem).collect();
    let names_a_source = |text: &str| {
        text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-')).any(|word| sources.contains(word))
    };
    let other_words = |text: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| !COMPILER_FLAGS.is_in(line) || line.contains("NDEBUG"));
        let words = lines.flat_map(|line| line.split([' ', '\t', '(', ')', '\\']));
        words.filter(|word| !word.is_empty() && !names_a_source(word)).map(str::to_owned).collect()
    };
    let [old, new] = [&file.old, &file.new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_slices(&old, &new);
    let merged = diff.ops().iter().map(|op| {
        let (before, after) = (old[op.old_range()].concat(), new[op.new_range()].concat());
        let follows_sources = match op.tag() {
            // A rule of its own for the new file.
            DiffTag::Insert if after.split_once(':').is_some_and(|(target, _)| names_a_source(target)) => {
                after.lines().all(|line| line.trim().is_empty() || line.starts_with('\t') || names_a_source(line))
            }
            _ => {
                other_words(&before) == other_words(&after)
                    && [&before, &after].iter().any(|text| names_a_source(text) || COMPILER_FLAGS.is_in(text))
            }
        };
        if follows_sources { after } else { before }
    });
    merged.collect()
}

fn source_stem(change: &Change) -> Option<String> {
    let (name, language) = (change.path.file_name(), Language::of(&change.path));
    let is_compiled = matches!(language, Language::OtherCode | Language::Rust | Language::Go) && !name.ends_with("sh");
    let is_source = is_compiled && (change.old.is_none() || change.new.is_none()) && !has_test_name(&name, language);
    is_source.then(|| name.split('.').next().unwrap_or_default().to_owned())
}
