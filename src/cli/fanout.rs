//! `grok-delegate fanout`

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::Result;
use serde_json::json;
use strum::VariantArray;

use super::fanout_file::{self, FanoutJob, at_line};
use super::follow::{self, Interrupt};
use super::output::{note, one_line, print_json, reader_has_gone};
use super::task::bridge_for;
use super::{ExitStatus, render, show};
use crate::bridge::Bridge;
use crate::contract::{ReasonCode, Receipt, Refusal, Status};
use crate::receipt::{cleaned_result, cleaned_text};

/// Run many jobs from a JSON Lines file, and print a line of JSON for each as it ends
///
/// Each line has `prompt` or `prompt_file`, and may have `label`, `kind` (consult, the default, execute or review) and
/// any task field. All lines are checked before a job starts. The exit code is that of the worst job.
#[derive(clap::Args)]
pub struct FanoutArgs {
    /// The file, or - for stdin
    file: PathBuf,
    /// Run this many jobs at a time, within the `concurrency` setting
    #[arg(short, long, value_name = "N", default_value = "4")]
    parallel: NonZeroU8,
}

pub fn run(args: FanoutArgs) -> Result<ExitStatus> {
    let entries = fanout_file::read(&args.file)?;
    for entry in &entries {
        let checked = bridge_for(entry.task.clone()).and_then(|(bridge, task)| bridge.validate(entry.kind, task));
        checked.map_err(|error| at_line(entry.line, error.into()))?;
    }
    note(format_args!("{}, {} at a time", render::count(entries.len() as u64, "job"), args.parallel));

    let (interrupt, next) = (Interrupt::catch()?, AtomicUsize::new(0));
    let is_out_of_quota = AtomicBool::new(false);
    let goes_on = || !interrupt.has_come() && !reader_has_gone() && !is_out_of_quota.load(Ordering::Relaxed);
    let take = || entries.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| goes_on());
    let (finish, finished) = mpsc::channel();
    let mut tally = FanoutSummary { total: entries.len(), ..FanoutSummary::default() };
    std::thread::scope(|scope| {
        for finish in vec![finish; usize::from(args.parallel.get()).min(entries.len())] {
            let run = |entry| (entry, carry_out(entry, &interrupt, &is_out_of_quota));
            scope.spawn(move || std::iter::from_fn(take).map(run).try_for_each(|ended| finish.send(ended).ok()));
        }
        finished.into_iter().try_for_each(|(entry, result)| tally.report(entry, result))
    })?;
    note(tally.summary());
    if is_out_of_quota.into_inner() && !interrupt.has_come() {
        note("The quota is used up, so no more jobs were started.");
        return Ok(ExitStatus::Failed);
    }
    Ok(tally.exit())
}

fn carry_out(entry: &FanoutJob, interrupt: &Interrupt, is_out_of_quota: &AtomicBool) -> Result<(Bridge, Receipt)> {
    let (bridge, task) = bridge_for(entry.task.clone())?;
    let id = bridge.submit(entry.kind, task, None)?;
    follow::wait(&bridge, &id, Some(interrupt), |_| ())?;
    let receipt = cleaned_result(&bridge.receipt(&id)?)?;
    if receipt.reasons.iter().any(|reason| reason.code == ReasonCode::QuotaExhausted) {
        is_out_of_quota.store(true, Ordering::Relaxed);
    }
    Ok((bridge, receipt))
}

#[derive(Default)]
struct FanoutSummary {
    total: usize,
    statuses: Vec<Status>,
    cost_usd: f64,
    unpriced: u64,
}

impl FanoutSummary {
    fn report(&mut self, entry: &FanoutJob, result: Result<(Bridge, Receipt)>) -> Result<()> {
        let status = result.as_ref().map_or(Status::Failed, |(_, receipt)| receipt.status);
        self.statuses.push(status);
        note(format_args!("[{}/{}] {}: {status}", self.statuses.len(), self.total, one_line(&entry.label)));
        match result {
            Ok((bridge, receipt)) => {
                let usage = receipt.usage.clone().unwrap_or_default();
                self.cost_usd += usage.cost_usd.unwrap_or_default();
                self.unpriced += u64::from(usage.turns > 0 && usage.cost_usd.is_none());
                show::print_json_receipt(&bridge, &receipt, Some(&cleaned_text(&entry.label)))
            }
            Err(error) => print_json(&json!({"label": entry.label, "status": status, "error": Refusal::from(error)})),
        }
    }

    fn summary(&self) -> String {
        let counted = |status: &Status| (self.statuses.iter().filter(|&it| it == status).count(), status.into_str());
        let counts = Status::VARIANTS.iter().map(counted).chain([(self.total - self.statuses.len(), "not started")]);
        let counts: Vec<_> =
            counts.filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        let (cost, unpriced) = (render::dollars(self.cost_usd), render::count(self.unpriced, "job"));
        let cost = match (self.unpriced, self.cost_usd) {
            (0, _) => cost,
            (_, 0.0) => "unknown".into(),
            _ => format!("{cost}, and unknown for {unpriced}"),
        };
        format!("{}; total cost {cost}", counts.join(", "))
    }

    fn exit(&self) -> ExitStatus {
        let unstarted = (self.statuses.len() < self.total).then_some(ExitStatus::Cancelled);
        self.statuses.iter().map(|&status| status.into()).chain(unstarted).max().unwrap_or(ExitStatus::Ok)
    }
}
