//! Keeps the command reference in `docs/cli.md` the same as `--help`.

use clap::CommandFactory;

use super::Cli;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
const MARK: &str = "<!-- What follows is written by: UPDATE=1 cargo test --lib cli::reference -->\n";

fn section(command: &clap::Command) -> String {
    let name = command.get_name();
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string().replacen("\n\n", ".\n\n", 1);
    let about = if about.ends_with('.') || about.contains('\n') { about } else { about + "." };
    let help = command.clone().help_template("{usage}\n\n{all-args}").render_help().to_string();
    let is_everywhere = |line: &&str| line.contains(" --json ") || line.contains(" --help ");
    let help: Vec<_> = help.lines().filter(|line| !is_everywhere(line)).map(str::trim_end).collect();
    let help = (help.join("\n") + "\n").replace("\nOptions:\n\n", "\n");
    format!("\n### `{name}`\n\n{about}\n\n```text\n{}\n```\n", help.trim_end().trim_end_matches("Options:").trim_end())
}

#[test]
fn the_manual_matches_the_help() {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let reference: String = cli.get_subcommands().filter(|command| !command.is_hide_set()).map(section).collect();
    let page = std::fs::read_to_string(PAGE).unwrap();
    let current = format!("{}{MARK}{reference}", page.split_once(MARK).unwrap().0);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(PAGE, current).unwrap();
    } else {
        assert!(page == current, "docs/cli.md is out of date; run: UPDATE=1 cargo test --lib cli::reference");
    }
}
