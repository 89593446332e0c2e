//! The one parser of shell text.

use tree_sitter::Node;

use super::walk::{parse, text_of, visit};

/// How far up a command looks for the pipeline or list that it is part of.
const CONTEXT_DEPTH: usize = 16;

/// One simple command, such as `A=1 run "a b" > log`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShellCommand {
    /// The program and its arguments, without their quotes. Variables stand as they were written.
    pub words: Vec<String>,
    /// Where each word ends in the script.
    pub ends: Vec<usize>,
    /// Its standard output goes to a pipe, a file or a substitution.
    pub is_diverted: bool,
    /// It stands to the right of `||`, and so runs when the command before it has failed.
    pub is_fallback: bool,
}

impl ShellCommand {
    /// The place just after `phrase`, a few words such as `tool test`. A program counts by its last path part.
    pub fn position_after(&self, phrase: &str) -> Option<usize> {
        let phrase: Vec<_> = phrase.split(' ').collect();
        let is_phrase =
            |words: &[String]| words.iter().zip(&phrase).all(|(word, wanted)| word.rsplit('/').next() == Some(wanted));
        self.words.windows(phrase.len()).position(is_phrase).map(|start| start + phrase.len())
    }

    /// The value of the first of `flags` that is given, as `--flag value` or `--flag=value`.
    pub fn value_of(&self, flags: &[&str]) -> Option<&str> {
        self.words.iter().enumerate().find_map(|(place, word)| match word.split_once('=') {
            Some((flag, value)) => flags.contains(&flag).then_some(value),
            None => self.words.get(place + 1).filter(|_| flags.contains(&word.as_str())).map(String::as_str),
        })
    }
}

/// Every simple command in `script`, in the order of the text, wherever it is nested.
pub fn commands(script: &str) -> Vec<ShellCommand> {
    let mut commands = Vec::new();
    let Some(tree) = parse(&tree_sitter_bash::LANGUAGE.into(), script) else { return commands };
    visit(tree.root_node(), |node, ancestors| {
        if node.kind() == "command" {
            commands.push(command(node, ancestors, script));
        }
        true
    });
    commands
}

fn command(node: Node<'_>, ancestors: &[Node<'_>], script: &str) -> ShellCommand {
    let mut cursor = node.walk();
    let words =
        node.child_by_field_name("name").into_iter().chain(node.children_by_field_name("argument", &mut cursor));
    let (words, ends) = words.map(|word| (unquoted(text_of(word, script)), word.end_byte())).unzip();
    let mut around = ancestors.iter().rev().take(CONTEXT_DEPTH);
    let is_fallback = around.clone().any(|outer| {
        outer.kind() == "list"
            && outer.child(1).is_some_and(|it| it.kind() == "||" && it.end_byte() <= node.start_byte())
    });
    let is_diverted = around.any(|outer| match outer.kind() {
        "command_substitution" | "process_substitution" => true,
        "pipeline" => node.end_byte() < outer.end_byte(),
        // The grammar hangs a redirection on a whole list, where the shell gives it to the last command alone.
        "redirected_statement" => {
            let body = outer.child_by_field_name("body");
            let is_reached = body.is_some_and(|body| body.kind() != "list" || body.end_byte() == node.end_byte());
            let takes_output = |redirect| ["1>", ">", "&>"].iter().any(|it| text_of(redirect, script).starts_with(it));
            is_reached && outer.children_by_field_name("redirect", &mut outer.walk()).any(takes_output)
        }
        _ => false,
    });
    ShellCommand { words, ends, is_diverted, is_fallback }
}

fn unquoted(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(script: &str, is_marked: fn(&ShellCommand) -> bool) -> Vec<String> {
        commands(script).into_iter().filter(is_marked).map(|command| command.words.join("|")).collect()
    }

    #[test]
    fn commands_are_found_wherever_they_stand_and_lose_their_quotes() {
        let script = "# not; this\nif A=1 run 'a; b' \\\n  \"$HOME/c\"; then (cd x && ./d); fi\r\n";
        assert_eq!(marked(script, |_| true), ["run|a; b|$HOME/c", "cd|x", "./d"]);
    }

    #[test]
    fn output_is_diverted_by_a_pipe_a_file_or_a_substitution() {
        let script = "a | b; c 2>&1; d && e > log; f \"$(g)\"; h 2>log";
        assert_eq!(marked(script, |command| command.is_diverted), ["a", "e", "g"]);
    }

    #[test]
    fn a_fallback_stands_after_two_bars() {
        assert_eq!(marked("a && b || { c; }; d", |command| command.is_fallback), ["c"]);
    }

    #[test]
    fn phrases_and_flags_are_found_among_the_words() {
        let command = commands("bin/tool test -c a.cfg --dir=b").remove(0);
        assert_eq!((command.position_after("tool test"), command.position_after("tool run")), (Some(2), None));
        assert_eq!([command.value_of(&["-c"]), command.value_of(&["--dir"])], [Some("a.cfg"), Some("b")]);
    }

    #[test]
    fn deep_nesting_is_survived() {
        assert_eq!(commands(&format!("{}a{}", "{ ".repeat(20_000), "; }".repeat(20_000))).len(), 1);
    }
}
