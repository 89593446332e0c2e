//! A write job, from its base to its verdict.
//!
//! ```text
//! lane -> worker -> commit -> tests -> judge -> receipt
//!           ^------ red output -----'
//! ```

use anyhow::Result;

use super::base::NewBase;
use super::context::Run;
use super::conversation::Conversation;
use super::ending::Ending;
use super::history::History;
use super::workbench::Workbench;
use super::{base_ahead, queue};
use crate::contract::{Receipt, Status};
use crate::grok::brief;
use crate::verify::{self, Verdict};

pub(super) fn run(run: &Run, receipt: &mut Receipt) -> Result<Ending> {
    // Fixing the base, starting Grok and filling the lane each take time, so they overlap.
    let mut base = NewBase::start(run)?;
    // If the snapshot fails, the job ends before it queues, so that the submitter hears of it at once.
    queue::wait_for_turn(run, || base.wait().map(drop))?;
    let history = History::load(&run.store, &run.spec)?;
    let mut bench = Workbench::lease(run, &history)?;
    let mut conversation = run.spec.has_worker().then(|| bench.start_worker(history.session.clone())).transpose()?;
    bench.clear_lane(receipt)?;
    if let Some(failure) = bench.prepare(base.wait()?, &history, conversation.as_mut(), receipt)? {
        return Ok(Ending::Failed(failure));
    }

    let verdict = match conversation {
        Some(conversation) => work_and_repair(run, &mut bench, conversation, receipt)?,
        None if run.spec.is_check() => bench.check(receipt)?,
        None => bench.judge_again()?,
    };
    base_ahead::note_seconds(run, &verdict.tests);
    if verdict.missing_tool.is_some() {
        run.record(|trail| trail.missing_tool = verdict.missing_tool)?;
    }
    receipt.status = verdict.status;
    receipt.reasons = verdict.reasons;
    receipt.warnings.extend(verdict.warnings);
    receipt.tests = verdict.tests;
    receipt.hint = verdict.hint;
    if receipt.status == Status::Ok && !run.spec.is_check() {
        let accepted = history.accepted_before(&run.trail()).filter(|_| run.spec.has_worker());
        if let Some(job) = accepted {
            receipt.status = Status::NoChanges;
            receipt.hint = Some(format!("The worker changed nothing: the branch is as job {job} left it."));
        }
        receipt.next = Some(format!("grok-delegate apply {}", accepted.unwrap_or(&run.spec.id)));
    }
    bench.finish(&verdict.show_first, receipt)?;
    Ok(Ending::Judged)
}

fn work_and_repair(
    run: &Run,
    bench: &mut Workbench<'_>,
    mut conversation: Conversation<'_>,
    receipt: &mut Receipt,
) -> Result<Verdict> {
    let first = bench.first_attempt(&mut conversation, receipt)?;
    let mut examination = bench.examine(first)?;
    for round in 1..=run.spec.budget.repair_rounds.value {
        let request = verify::repair_request(&bench.rules, &examination, u32::from(round - 1));
        let Some(request) = request.filter(|_| conversation.has_time_left()) else { break };
        receipt.repair_rounds = Some(round);
        let attempt = bench.attempt(&mut conversation, &brief::repair(&request), receipt)?;
        if attempt.tree == examination.attempt.tree {
            // The same tree gives the same results, and another round would be the same request.
            examination.attempt.findings.extend(attempt.findings);
            if let Some(end) = &attempt.worker {
                run.record(|trail| trail.note_turn(end, &examination.attempt.findings))?;
            }
            examination.attempt.worker = attempt.worker;
            break;
        }
        receipt.warnings.extend(examination.attempt.findings.iter().map(|finding| finding.of_earlier_round()));
        examination = bench.examine(attempt)?;
    }
    Ok(verify::judge(&bench.rules, &examination))
}
