//! Receipts, diffs and answers as people read them. All that comes in here has been cleaned.

use std::fmt::Display;

use console::{Style, StyledObject, style};
use serde_json::Value;

use crate::contract::{Outcome, Reason, Receipt, Status, TestRow, Usage};

const LABEL_WIDTH: usize = 9;

pub fn status(status: Status) -> StyledObject<Status> {
    let colour = match status {
        Status::Ok => Style::new().green(),
        Status::Blocked | Status::Failed => Style::new().red(),
        Status::NoChanges | Status::Cancelled => Style::new().yellow(),
        Status::Queued | Status::Running => Style::new().cyan(),
    };
    colour.bold().apply_to(status)
}

/// One labelled entry; further lines of `text` stand under the first.
pub fn field(label: impl Display, text: impl Display) -> String {
    let text = text.to_string().trim_end().replace('\n', &format!("\n  {:LABEL_WIDTH$}", ""));
    format!("  {:LABEL_WIDTH$}{text}\n", style(label).dim())
}

/// The verdict and its evidence.
pub fn verdict(receipt: &Receipt) -> String {
    let optional = |label, text: Option<String>| text.map(|text| field(label, text));
    let mut lines = vec![format!("{}  job {}\n", status(receipt.status), receipt.job_id)];
    lines.extend(receipt.reasons.iter().map(|it| field("reason", format!("{} {}", style(it.code).red(), it.detail))));
    lines.extend(
        receipt.warnings.iter().map(|it| field("warning", format!("{} {}", style(it.code).yellow(), it.detail))),
    );
    lines.extend(optional("now", progress(receipt)));
    lines.extend(optional("branch", receipt.branch.clone()));
    lines.extend(optional("changed", changes(receipt)));
    lines.extend(receipt.tests.iter().map(|row| field("tests", test(row))));
    lines.extend(optional("repairs", receipt.repair_rounds.map(|rounds| count(rounds.into(), "round"))));
    lines.extend(optional("Grok", receipt.agent_reported.as_ref().map(|words| format!("“{}”", words.trim()))));
    lines.extend(optional("usage", receipt.usage.as_ref().map(usage)));
    lines.extend(optional("sandbox", receipt.sandbox.clone()));
    lines.concat()
}

/// What to do about it.
pub fn advice(receipt: &Receipt) -> String {
    let hint = receipt.hint.iter().map(|hint| field("hint", hint));
    hint.chain(receipt.next.iter().map(|command| field("next", style(command).bold()))).collect()
}

fn progress(receipt: &Receipt) -> Option<String> {
    let mut text = receipt.phase?.to_string();
    text.extend(receipt.activity.iter().map(|activity| format!(": {activity}")));
    text.extend(receipt.quiet_seconds.map(|seconds| format!("; quiet for {}", duration(seconds as f64))));
    text.extend(receipt.quiet_because.iter().map(|cause| format!(" ({cause})")));
    Some(text)
}

fn changes(receipt: &Receipt) -> Option<String> {
    let diffstat = receipt.diffstat.as_ref().filter(|_| !receipt.changed_files.is_empty())?;
    Some(format!("{diffstat}: {}", Reason::list(&receipt.changed_files)))
}

fn test(row: &TestRow) -> String {
    let outcome = match row.outcome {
        Outcome::Passed => style("passed").green(),
        Outcome::Failed => style("failed").red(),
        Outcome::NotRun => style("not run").yellow(),
    };
    let counts = [(row.passed, "passed"), (row.failed, "failed"), (row.skipped, "skipped")];
    let mut facts: Vec<_> = counts.iter().filter_map(|(number, word)| Some(format!("{} {word}", (*number)?))).collect();
    facts.extend(row.exit_code.map(|code| format!("exit {code}")));
    facts.extend(row.seconds.map(duration));
    let mut text = format!("{outcome}  {}", row.command);
    if !facts.is_empty() {
        text += &format!("  ({})", facts.join(", "));
    }
    for (label, names) in [("new failures", &row.new_failures), ("red at the base too", &row.old_failures)] {
        text.extend(
            names.iter().filter(|names| !names.is_empty()).map(|it| format!("\n{label}: {}", Reason::list(it))),
        );
    }
    text.extend(
        row.output.iter().flat_map(|output| output.lines()).map(|line| format!("\n{} {line}", style("│").dim())),
    );
    text
}

pub fn usage(usage: &Usage) -> String {
    let mut facts: Vec<_> = usage.model.iter().cloned().collect();
    facts.extend(usage.effort.iter().map(|effort| format!("{effort} effort")));
    facts.extend([count(usage.turns, "turn"), count(usage.tool_calls, "tool call"), count(usage.tokens, "token")]);
    facts.extend(usage.cost_usd.map(dollars));
    facts.push(duration(usage.seconds));
    facts.join(", ")
}

pub fn diff(text: &str) -> String {
    let painted = text.split_inclusive('\n').map(|line| {
        let colour = match line.as_bytes() {
            [b'd', b'i', b'f', b'f', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => {
                Style::new().bold()
            }
            [b'+', ..] => Style::new().green(),
            [b'-', ..] => Style::new().red(),
            [b'@', ..] => Style::new().cyan(),
            _ => Style::new(),
        };
        let content = line.trim_end_matches(['\r', '\n']);
        format!("{}{}", colour.apply_to(content), &line[content.len()..])
    });
    painted.collect()
}

/// A read job's answer: findings as a list, any other structure as JSON, and prose as it is.
pub fn answer(receipt: &Receipt) -> Option<String> {
    let structured = receipt.structured.as_ref().map(|value| findings(value).unwrap_or_else(|| format!("{value:#}")));
    structured.or_else(|| receipt.answer.clone()).map(|text| format!("{}\n", text.trim_end()))
}

/// `None` unless `value` follows the `findings` schema and holds nothing else.
fn findings(value: &Value) -> Option<String> {
    let has_fields = |value: &Value, fields| value.as_object().is_some_and(|object| object.len() == fields);
    let entry = |finding: &Value| {
        let [file, severity, title, scenario] =
            ["file", "severity", "title", "failure_scenario"].map(|key| finding[key].as_str());
        let place = match finding["line"].as_u64()? {
            0 => file?.to_owned(),
            line => format!("{}:{line}", file?),
        };
        let colour = if matches!(severity?, "critical" | "high") { Style::new().red() } else { Style::new().yellow() };
        let (place, severity) = (style(place).bold(), colour.apply_to(severity?));
        has_fields(finding, 5).then_some(format!(
            "\n{place}: {severity}: {}\n  {}\n",
            title?,
            scenario?.replace('\n', "\n  ")
        ))
    };
    let entries: String = value["findings"].as_array()?.iter().map(entry).collect::<Option<_>>()?;
    let entries = if entries.is_empty() { "\nNo findings." } else { &entries };
    has_fields(value, 2).then_some(format!("{}\n{entries}", value["summary"].as_str()?))
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn dollars(amount: f64) -> String {
    format!("${amount:.*}", if amount < 1.0 { 3 } else { 2 })
}

pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        ..10 if seconds.fract() != 0.0 => format!("{seconds:.1}s"),
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
    }
}
