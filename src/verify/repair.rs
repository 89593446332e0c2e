//! What goes back to the worker after a verdict, and when another round is not worth paying for.

use super::examination::Examination;
use super::judge::judge;
use super::known::is_known;
use super::rules::Rules;
use super::trial::Standing;
use crate::contract::{Reason, ReasonCode, Status, TestRow, WorkerEnd};

/// The message for a repair round, or `None` if no round should be paid for.
///
/// Weakened tests alone get none: the change may be intended, which only the host can say, and at no cost.
pub fn repair_request(rules: &Rules, examination: &Examination, rounds_done: u32) -> Option<String> {
    use ReasonCode::{ArtifactMissing, DependenciesEdited, ProtectedFiles, TestsCannotRun, UnexpectedFiles};
    let verdict = judge(rules, examination);
    let has = |codes: &[ReasonCode]| verdict.reasons.iter().any(|reason| codes.contains(&reason.code));
    if verdict.status != Status::Blocked
        || examination.attempt.worker != Some(WorkerEnd::Finished)
        || has(&[TestsCannotRun, DependenciesEdited])
    {
        return None;
    }
    let is_out_of_scope = has(&[UnexpectedFiles, ProtectedFiles, ArtifactMissing]);
    if !is_out_of_scope && !has_red_to_mend(rules, examination, rounds_done) {
        return None;
    }

    let reasons: Vec<_> = verdict.reasons.iter().map(|reason| format!("- {reason}")).collect();
    let mut parts =
        vec![format!("Your work was committed and checked, and it is not accepted:\n{}", reasons.join("\n"))];
    parts.extend(verdict.tests.iter().filter(|row| row.exit_code.is_some()).map(|row| describe(rules, row)));
    if has(&[UnexpectedFiles, ProtectedFiles]) {
        parts.push(format!(
            "Delete the files that you added out of scope, and put the others back as they were: `git show {}:PATH` \
             prints the original.",
            examination.attempt.base
        ));
    }
    parts.push(
        "Mend the cause. Do not skip or loosen tests, and do not change how they run. If it cannot be mended, \
         change nothing and say why."
            .to_owned(),
    );
    Some(parts.join("\n\n"))
}

fn has_red_to_mend(rules: &Rules, examination: &Examination, rounds_done: u32) -> bool {
    let (Some(work), Some(base)) = (&examination.work, &examination.base) else { return false };
    let excuses = examination.excuses(rules);
    let standings = work.standings(excuses, Some(base));
    work.runs.iter().zip(standings).zip(&base.runs).any(|((run, standing), at_base)| match standing {
        Standing::Passed | Standing::Excused | Standing::TimedOut => false,
        Standing::CannotStart(_) => true,
        Standing::NoTests(_) => !matches!(at_base.alone(), Standing::NoTests(_)),
        Standing::Failed if run.has_only(excuses, Some(at_base)) => false,
        // Old failures may be the very job, or none of its business; one round finds out.
        Standing::Failed => {
            let report = &run.report;
            let are_all_old = match report.failures().next() {
                Some(_) => !report.has_unnamed_failures && report.failures().all(|id| at_base.report.is_red_in(id)),
                None => run.fails_like(at_base),
            };
            rounds_done == 0 || !are_all_old
        }
    })
}

fn describe(rules: &Rules, row: &TestRow) -> String {
    let names = |label: &str, names: &Option<Vec<String>>, known: &[String]| {
        let names: Vec<_> = names.iter().flatten().filter(|name| !is_known(known, name)).collect();
        (!names.is_empty()).then(|| format!("{label}: {}", Reason::list(names)))
    };
    let lines = [
        Some(format!("$ {}", row.command)),
        row.output.clone(),
        names("New failures", &row.new_failures, &[]),
        names(
            "Old failures, red before your work too; mend those that your objective covers",
            &row.old_failures,
            &rules.known_failures,
        ),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
