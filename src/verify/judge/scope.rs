//! Whether the job, and its test run, changed the files that they should and no others.

use super::verdict::Verdict;
use crate::contract::{PROJECT_FILE, PathPattern, Reason, ReasonCode, RepoPath, Scope, WarningCode, Written};
use crate::ecosystem::{is_stray_lock, manifest_of_lock};
use crate::git::Change;
use crate::verify::examination::Examination;
use crate::verify::rules::{Attempt, Rules};
use crate::verify::trial::Trial;

pub fn check(rules: &Rules, examination: &Examination, verdict: &mut Verdict) {
    let (scope, changes) = (&rules.scope, &examination.attempt.changes);
    let (protected, others): (Vec<_>, Vec<_>) =
        changes.iter().map(|change| &change.path).partition(|path| is_protected(rules, path));
    let unexpected: Vec<_> =
        others.into_iter().filter(|path| !scope.allows(path) && !follows_manifest(scope, changes, path)).collect();
    let missing: Vec<_> = scope.expected.iter().filter(|pattern| !is_met(pattern, changes)).collect();

    if !protected.is_empty() {
        verdict.block(ReasonCode::ProtectedFiles, format!("no job may change {}", Reason::list(&protected)));
    }
    if !unexpected.is_empty() {
        verdict.block(ReasonCode::UnexpectedFiles, format!("changed out of scope: {}", Reason::list(&unexpected)));
        if unexpected.iter().all(|path| path.is_within(&scope.prefix)) {
            verdict.hint(
                "If those files belong to the job, `resume` with wider `allowed_paths` and no objective judges the \
                 branch again at no cost.",
            );
        }
    }
    if !examination.outward_links.is_empty() {
        let links = Reason::list(&examination.outward_links);
        verdict.block(ReasonCode::UnexpectedFiles, format!("links to files outside the repository: {links}"));
        verdict.hint("A link that is meant to lead outside must be named in `allowed_paths`.");
    }
    if !missing.is_empty() {
        let entries = Reason::list(missing.iter().map(|pattern| &pattern.entry));
        verdict.block(ReasonCode::ArtifactMissing, format!("not created, changed or deleted: {entries}"));
        verdict.hint("A file that need not change belongs in `allowed_paths`, not in `expected_artifacts`.");
    }
    if let Some(work) = &examination.work {
        check_written(rules, examination, work, verdict);
    }
}

fn check_written(rules: &Rules, examination: &Examination, work: &Trial, verdict: &mut Verdict) {
    let at_base: std::collections::HashSet<_> =
        examination.base.iter().flat_map(|base| &base.written).map(|written| &written.path).collect();
    let (habitual, new): (Vec<_>, Vec<_>) =
        altered_by_tests(rules, &examination.attempt, work).partition(|path| at_base.contains(path));
    if !new.is_empty() {
        let detail = format!("the test run wrote {}, so it did not test what was committed", Reason::list(new));
        verdict.block(ReasonCode::WrittenByTests, detail);
        verdict
            .hint("`resume` with an objective to bring those files up to date, or to have the tests write elsewhere.");
    }
    if !habitual.is_empty() {
        let detail = format!("the test run writes {}, as it does at the base", Reason::list(habitual));
        verdict.warn(WarningCode::WrittenByTests, detail);
    }
}

/// The tracked and the requested files that a test run wrote, lock files aside.
pub fn altered_by_tests<'a>(
    rules: &'a Rules,
    attempt: &'a Attempt,
    trial: &'a Trial,
) -> impl Iterator<Item = &'a RepoPath> {
    // A log inside a requested folder is not what was requested, as long as the job itself changed something there.
    let unmet: Vec<_> = rules.scope.expected.iter().filter(|pattern| !is_met(pattern, &attempt.changes)).collect();
    let is_requested = move |path: &RepoPath| {
        rules.scope.expected.iter().any(|pattern| pattern.literal == *path)
            || unmet.iter().any(|pattern| pattern.matches(path))
    };
    let matters = move |Written { path, tracked }: &&Written| {
        (*tracked || is_requested(path)) && manifest_of_lock(path).is_none()
    };
    trial.written.iter().filter(matters).map(|written| &written.path)
}

fn is_met(pattern: &PathPattern, changes: &[Change]) -> bool {
    changes.iter().any(|change| pattern.matches(&change.path))
}

/// The project file is protected in any letter case, since macOS and Windows would read it in any.
fn is_protected(rules: &Rules, path: &RepoPath) -> bool {
    path.file_name().eq_ignore_ascii_case(PROJECT_FILE)
        || rules.protected_paths.iter().any(|pattern| pattern.matches(path))
}

/// Whether `lock` is the lock file of a manifest in scope: the one beside it, or a changed member of its workspace.
fn follows_manifest(scope: &Scope, changes: &[Change], lock: &RepoPath) -> bool {
    let Some(manifests) =
        manifest_of_lock(lock).map(|manifest| manifest.names).filter(|_| lock.is_within(&scope.prefix))
    else {
        return false;
    };
    let is_member = |path: &RepoPath| path.is_within(&lock.parent()) && manifests.contains(&&*path.file_name());
    !is_stray_lock(scope, lock) || changes.iter().any(|change| is_member(&change.path) && scope.allows(&change.path))
}
