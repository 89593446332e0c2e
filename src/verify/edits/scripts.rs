//! Makefiles and scripts, which both build the product and run its tests.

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
        | \btests?[_/]\w+\.\w+ | \w[._](?:test|spec)\.\w+"#,
);
/// Lines that cannot fail.
static IDLE: Pattern = Pattern::new(r"^\s*@?(?:#.*|//.*|echo\b[^&|;]*|print\(.*|true|:|pass)?\s*$");

/// Whether the new text of a runner checks less than the old, going by its words.
pub fn narrows(file: &File) -> bool {
    NARROWING.is_added(&file.old, &file.new)
}

/// Whether a script holds its own assertions, and has no fewer than it had.
pub fn is_plain_test(file: &File) -> bool {
    let steps = |text: &str| text.lines().filter(|line| !IDLE.is_in(line)).count();
    let wildcards = |text: &str| text.matches('*').count();
    named_runner(&file.old).is_none()
        && !narrows(file)
        && steps(&file.new) >= steps(&file.old)
        && wildcards(&file.new) >= wildcards(&file.old)
}

/// The old text, with those changes that only follow source files which the job added or deleted.
pub fn with_new_sources_only(file: &File, changes: &[Change]) -> String {
    let sources: Vec<_> = changes.iter().filter_map(source_stem).collect();
    if sources.is_empty() {
        return file.old.clone();
    }
    let names_a_source = |text: &str| {
        text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-'))
            .any(|word| sources.iter().any(|stem| stem == word))
    };
    let other_words = |text: &str| -> Vec<String> {
        text.split_whitespace().filter(|word| *word != "\\" && !names_a_source(word)).map(str::to_owned).collect()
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
            _ => other_words(&before) == other_words(&after) && (names_a_source(&before) || names_a_source(&after)),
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
