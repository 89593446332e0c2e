//! `grok-delegate setup`

use anyhow::Result;
use console::style;
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{note, one_line};
use super::{ExitStatus, Output};
use crate::contract::Refusal;
use crate::settings::{Home, Settings};
use crate::setup::hosts::{ChangedHostFile, Host, Registration, generic_entry};

/// Register the server, its skill and its hooks with your hosts
///
/// Each file is backed up first, and keeps your other entries and comments.
#[derive(clap::Args)]
pub struct SetupArgs {
    /// claude, codex or cursor (default: each that is found)
    host: Option<Host>,
    /// Show what would be added, and change nothing; with no host, the entry for any other client
    #[arg(long)]
    print: bool,
    /// Take the registration out again
    #[arg(long, conflicts_with = "print")]
    remove: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct HostReport {
    host: Host,
    changed: Vec<ChangedHostFile>,
    next: Option<&'static str>,
    error: Option<Refusal>,
}

pub fn run(args: SetupArgs, output: Output) -> Result<ExitStatus> {
    let home = Home::locate()?;
    let server = Registration::this_binary(&home, &Settings::load(&home)?)?;
    if args.print {
        return show(args.host, &server, output).map(|()| ExitStatus::Ok);
    }
    let hosts = args.host.map_or_else(|| Host::find_all(&server), |host| vec![host]);
    if hosts.is_empty() {
        note("No host was found. Name one, or for any other client run: grok-delegate setup --print");
    }
    let reports: Vec<HostReport> = hosts.into_iter().map(|host| change(host, &server, args.remove)).collect();
    output.result(&json!({"hosts": reports}), || reports.iter().map(|it| describe(it, args.remove)).collect())?;
    Ok(if reports.iter().all(|report| report.error.is_none()) { ExitStatus::Ok } else { ExitStatus::Failed })
}

fn change(host: Host, server: &Registration, removes: bool) -> HostReport {
    match if removes { host.remove(server) } else { host.register(server) } {
        Ok(changed) => {
            let next = (!removes && !changed.is_empty()).then(|| host.next_step());
            HostReport { host, changed, next, error: None }
        }
        Err(error) => HostReport { host, changed: Vec::new(), next: None, error: Some(error.into()) },
    }
}

fn describe(report: &HostReport, removes: bool) -> String {
    let title = style(report.host.title()).bold();
    if let Some(error) = &report.error {
        let failed = style("failed").red().bold();
        return format!("{title}: {failed}\n  {}\n  {}\n", one_line(&error.message), error.hint);
    }
    let outcome = match (removes, report.changed.is_empty()) {
        (false, false) => "registered",
        (false, true) => "already registered",
        (true, false) => "removed",
        (true, true) => "was not registered",
    };
    let mut text = format!("{title}: {outcome}\n");
    for file in &report.changed {
        let backup = file.backup.as_ref().and_then(|backup| backup.file_name());
        let backup = backup.map(|name| format!(" (backup: {})", name.display())).unwrap_or_default();
        text += &format!("  {}\n", one_line(&format!("{}{backup}", file.path.display())));
    }
    text.extend(report.next.map(|next| format!("  {next}\n")));
    text
}

fn show(host: Option<Host>, server: &Registration, output: Output) -> Result<()> {
    let Some(host) = host else {
        let entry = generic_entry(server)?;
        return output.result(&serde_json::from_str::<Value>(&entry)?, || entry);
    };
    let snippets = host.snippets(server)?;
    output.result(&json!({"files": snippets}), || {
        snippets.iter().map(|snippet| format!("==> {} <==\n{}\n", snippet.path.display(), snippet.text)).collect()
    })
}
