//! Waiting for a job with a live progress line, and what Ctrl-C means meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::SIGINT;

use super::output::{note, one_line};
use super::render;
use crate::bridge::{Bridge, JobRow, Wait};
use crate::contract::{JobId, limits};
use crate::process::Cancel;

/// How often the display is redrawn. The end of a job does not wait for it.
pub const TICK: Duration = Duration::from_millis(100);

/// Catches Ctrl-C. The first press sets a flag. The second ends this process, and the job's supervisor finishes by
/// itself.
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register_conditional_shutdown(SIGINT, 130, flag.clone())?;
        signal_hook::flag::register(SIGINT, flag.clone())?;
        Ok(Self(flag))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Waits for the job to end and shows what it does: one live line on a terminal, else a line for each phase.
pub fn follow(bridge: &Bridge, id: &JobId, interrupt: Option<&Interrupt>) -> Result<()> {
    let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner:.cyan} {wide_msg}")?);
    let mut phase = None;
    let waited = wait(bridge, id, interrupt, |row| {
        if interrupt.is_some_and(Interrupt::has_come) {
            if !bar.is_finished() {
                // The terminal's echo of Ctrl-C has moved the cursor, so the live line cannot be drawn over.
                bar.set_draw_target(ProgressDrawTarget::hidden());
                bar.finish();
                note("\nCancelling; the work is kept.");
            }
        } else if !bar.is_hidden() {
            let cost = row.cost_usd.map(|cost| format!("  {}", render::dollars(cost))).unwrap_or_default();
            bar.set_message(format!("{id}  {}{cost}  {}", render::duration(row.seconds as f64), doing(row)));
            bar.tick();
        } else if let Some(now) = row.phase.filter(|&now| phase.replace(now) != Some(now)) {
            note(format_args!("{id} {now}"));
        }
    });
    bar.finish_and_clear();
    waited
}

/// Waits for the job to end, and cancels it on `interrupt`.
pub fn wait(bridge: &Bridge, id: &JobId, interrupt: Option<&Interrupt>, mut show: impl FnMut(&JobRow)) -> Result<()> {
    let mut is_cancelled = false;
    let wait = Wait { timeout: Duration::from_secs(limits::SECONDS), cancel: &Cancel::default(), tick: TICK };
    bridge.wait(std::slice::from_ref(id), wait, &mut |rows: &[JobRow]| {
        if !is_cancelled && interrupt.is_some_and(Interrupt::has_come) {
            is_cancelled = bridge.cancel(id).is_ok();
        }
        rows.iter().for_each(&mut show);
    })
}

/// The phase and last action of an unfinished job.
pub fn doing(row: &JobRow) -> String {
    let parts = row.phase.map(|phase| phase.to_string()).into_iter().chain(row.activity.as_deref().map(one_line));
    parts.collect::<Vec<_>>().join(": ")
}
