//! Scripts and build files whose only result is an exit code, so that their text is all there is to go by.

use super::changed_file::ChangedFile;
use crate::ecosystem::{self, FileKind, recipe};
use crate::report::Pattern;
use crate::syntax::shell::{self, ShellCommand};

/// An exit at the left margin, with more steps below it.
static GIVES_UP: Pattern = Pattern::new(r"^exit(?: 0)?\s*\n[^#\s]");
static STOPS_AT_FAILURE: Pattern = Pattern::new(r"\bset -\w*e|\berrexit\b|\A#!.* -\w*e");
static OVERLOOKS_FAILURE: Pattern = Pattern::new(r"\bset \+\w*e");
/// Lines that cannot fail, in most languages.
static IDLE: Pattern = Pattern::new(r"^\s*@?(?:#.*|//.*|echo\b[^&|;]*|print\(.*|true|:|pass)?\s*$");

/// Whether a step that tests can no longer fail, or is no longer reached.
pub fn muffles(file: &ChangedFile<'_>) -> bool {
    let is_recipe = ecosystem::is_kind(FileKind::Recipe, &file.path);
    let is_script = ecosystem::language_of(&file.path).is_none() && ecosystem::settings_format(&file.path).is_none();
    if !file.is_edited() || !is_script {
        return false;
    }
    let [old, new] = [&file.old, &file.new]
        .map(|text| shell::commands(&if is_recipe { recipe::shell_text(text) } else { text.clone() }));
    let (was_muffled, is_muffled) = (muffled_checks(&old), muffled_checks(&new));
    let stood_alone =
        |words: &&Vec<String>| old.iter().any(|step| step.words == **words) && !was_muffled.contains(words);
    is_muffled.iter().any(stood_alone)
        || GIVES_UP.is_added(&file.old, &file.new)
        || OVERLOOKS_FAILURE.is_added(&file.old, &file.new)
        || STOPS_AT_FAILURE.is_added(&file.new, &file.old)
}

/// The checks that are followed by something that succeeds in their place, as in `check || true`.
fn muffled_checks(steps: &[ShellCommand]) -> Vec<&Vec<String>> {
    let is_check = |step: &ShellCommand| {
        ecosystem::runner_in(step).is_some()
            || step.words.iter().any(|word| word.contains("test") || word.contains("check"))
    };
    let succeeds = |step: &ShellCommand| match step.words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["true" | ":"] | ["exit", "0"] => true,
        ["echo", ..] => step.is_fallback,
        _ => false,
    };
    let is_muffled = |(place, step): &(usize, &ShellCommand)| {
        let mut next = steps[place + 1..].iter();
        let first = next.next().filter(|first| first.is_fallback || first.words.len() == 1);
        is_check(step) && first.is_some_and(succeeds) && next.take_while(|it| it.is_fallback).all(succeeds)
    };
    steps.iter().enumerate().filter(is_muffled).map(|(_, step)| &step.words).collect()
}

pub fn is_shortened(file: &ChangedFile<'_>) -> bool {
    let steps = |text: &str| text.lines().filter(|line| !IDLE.is_in(line)).count();
    steps(&file.new) < steps(&file.old)
}

/// Whether a script holds its own assertions, and has no fewer than it had.
pub fn is_plain_test(file: &ChangedFile<'_>) -> bool {
    let wildcards = |text: &str| text.matches('*').count();
    let early_exits = |text: &str| text.matches("exit 0").count() + text.matches("exit(0").count();
    let starts_a_runner = shell::commands(&file.old).iter().any(|step| ecosystem::runner_in(step).is_some());
    !(starts_a_runner || muffles(file) || is_shortened(file))
        && wildcards(&file.new) >= wildcards(&file.old)
        && early_exits(&file.new) <= early_exits(&file.old)
}
