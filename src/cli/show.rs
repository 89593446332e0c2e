//! `grok-delegate show`, and the receipt that other commands end with.

use anyhow::Result;
use serde_json::json;

use super::follow::follow;
use super::output::{Output, json_text, note, print, reader_has_gone};
use super::{ExitStatus, render};
use crate::bridge::Bridge;
use crate::contract::printable::spelled_out;
use crate::contract::{JobId, Part, Receipt, Refusal, RefusalCode, Status};
use crate::receipt::{Page, cleaned_result, page};

/// How much of the diff stands under a receipt.
const PREVIEW_BYTES: usize = 4096;
/// How much of a part is in memory at a time.
const CHUNK_BYTES: usize = 1 << 20;

/// Show a job's receipt, or all of one of its parts
///
/// The exit code is the job's; with --part, or while the job runs, it is 0.
#[derive(clap::Args)]
pub struct ShowArgs {
    /// The job's id (default: the first that `jobs` lists)
    job: Option<String>,
    /// Wait for the job to end; Ctrl-C leaves it running
    #[arg(long)]
    wait: bool,
    /// Print this part in full: diff, tests, answer, files, events or receipt
    #[arg(long)]
    part: Option<Part>,
}

pub fn run(args: ShowArgs, output: Output) -> Result<ExitStatus> {
    let bridge = Bridge::here()?;
    let id = args.job.map_or_else(|| latest(&bridge), |id| Ok(id.parse()?))?;
    if args.wait {
        follow(&bridge, &id, None)?;
    }
    let Some(part) = args.part else { return receipt(&bridge, &id, output) };
    if output.json {
        print_with_part(&bridge, &id, &json!({"job_id": id, "part": part}), "text", part)?;
    } else {
        for_each_page(&bridge, &id, part, |text| {
            print(&if part == Part::Diff { shown_diff(text) } else { text.into() })
        })?;
    }
    Ok(ExitStatus::Ok)
}

fn latest(bridge: &Bridge) -> Result<JobId> {
    let none =
        || Refusal::new(RefusalCode::JobUnknown, "this project has no jobs", "Start one with `grok-delegate run`.");
    Ok(bridge.jobs(1)?.into_iter().next().ok_or_else(none)?.job_id)
}

/// Prints a job's receipt, and gives the exit code for its status.
pub fn receipt(bridge: &Bridge, id: &JobId, output: Output) -> Result<ExitStatus> {
    let receipt = cleaned_result(&bridge.receipt(id)?)?;
    if output.json {
        print_json_receipt(bridge, &receipt, None)?;
    } else if let Some(answer) = render::answer(&receipt).filter(|_| receipt.status == Status::Ok) {
        print(&answer)?;
        receipt.warnings.iter().for_each(|warning| note(format_args!("warning[{}]: {}", warning.code, warning.detail)));
        note(format_args!("job {id}: {}", receipt.usage.as_ref().map(render::usage).unwrap_or_default()));
    } else {
        let evidence = render::answer(&receipt).map_or_else(|| diff_preview(bridge, &receipt), Ok)?;
        let evidence = if evidence.is_empty() { evidence } else { format!("\n{evidence}\n") };
        print(&[render::verdict(&receipt), evidence, render::advice(&receipt)].concat())?;
    }
    Ok(receipt.status.into())
}

/// One line of JSON: the label if there is one, a cleaned receipt, and its whole diff.
pub fn print_json_receipt(bridge: &Bridge, receipt: &Receipt, label: Option<&str>) -> Result<()> {
    let mut value = serde_json::to_value(receipt)?;
    if let Some((fields, label)) = value.as_object_mut().zip(label) {
        fields.shift_insert(0, "label".into(), label.into());
    }
    if receipt.changed_files.is_empty() {
        return print(&(json_text(&value) + "\n"));
    }
    print_with_part(bridge, &receipt.job_id, &value, "unified_diff", Part::Diff)
}

/// Prints `object` with a part as one more field. That is streamed, since a log can be larger than memory.
fn print_with_part(bridge: &Bridge, id: &JobId, object: &serde_json::Value, key: &str, part: Part) -> Result<()> {
    let object = json_text(object);
    // Held back until the part has been opened, so that a refusal is all that is printed.
    let mut opening = format!("{},\"{key}\":\"", &object[..object.len() - 1]);
    for_each_page(bridge, id, part, |text| {
        let quoted = json_text(&text.into());
        print(&(std::mem::take(&mut opening) + &quoted[1..quoted.len() - 1]))
    })?;
    print(&(opening + "\"}\n"))
}

fn diff_preview(bridge: &Bridge, receipt: &Receipt) -> Result<String> {
    let id = &receipt.job_id;
    if receipt.changed_files.is_empty() {
        return Ok(String::new());
    }
    let Page { text, next_offset, .. } = page(bridge.part(id, Part::Diff)?, Part::Diff, 0, PREVIEW_BYTES)?;
    let more = next_offset.map(|_| format!("… the whole diff: grok-delegate show {id} --part diff\n"));
    Ok(shown_diff(&format!("{}\n", text.trim_end_matches('\n'))) + &more.unwrap_or_default())
}

fn shown_diff(text: &str) -> String {
    render::diff(&spelled_out(text))
}

fn for_each_page(bridge: &Bridge, id: &JobId, part: Part, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let (mut source, mut next) = (bridge.part(id, part)?, Some(0));
    while let Some(offset) = next.filter(|_| !reader_has_gone()) {
        let page = page(&mut source, part, offset, CHUNK_BYTES)?;
        take(&page.text)?;
        next = page.next_offset;
    }
    Ok(())
}
