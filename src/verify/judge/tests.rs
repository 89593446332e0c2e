use proptest::prelude::*;

use super::*;
use crate::contract::{PathPattern, Reason, RepoPath, Scope, Written};
use crate::git::{Change, Entry, Oid};
use crate::report::Console;
use crate::verify::known::is_known;
use crate::verify::parts::Edits;
use crate::verify::repair_request;
use crate::verify::rules::Attempt;
use crate::verify::trial::{CommandRun, Trial};

const GREEN: &str = "2 passed in 0.01s";
const RED: &str = "FAILED test_a.py::test_x - boom\n1 failed, 1 passed in 0.01s";

#[cfg(test)]
fn id(digit: char) -> Oid {
    Oid::from_bytes(&[digit as u8; 20]).unwrap()
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

#[cfg(test)]
fn rules(prefix: &str, expected: &[&str], allowed: &[&str]) -> Rules {
    let scope = Scope::new(&prefix.into(), &strings(expected), &strings(allowed)).unwrap();
    let protected_paths = PathPattern::list(&prefix.into(), &strings(&["deploy"])).unwrap();
    Rules { protected_paths, ..Rules::with_command("pytest", scope) }
}

#[cfg(test)]
fn run(command: &str, exit_code: Option<i32>, output: &str) -> CommandRun {
    let mut console = Console::new(crate::ecosystem::runner_table().unwrap());
    std::io::Write::write_all(&mut console, output.as_bytes()).unwrap();
    CommandRun {
        command: command.into(),
        exit_code,
        report: console.finish(command, "/lane/", |_| Vec::new()),
        ..CommandRun::default()
    }
}

fn trial(exit_code: i32, output: &str) -> Trial {
    Trial { tree: id('w'), runs: vec![run("pytest", Some(exit_code), output)], written: Vec::new(), is_recalled: false }
}

fn green(paths: &[&str]) -> Examination {
    let entry = Some(Entry { id: id('e'), mode: 0o100_644 });
    let changes = paths.iter().map(|path| Change { path: (*path).into(), old: None, new: entry }).collect();
    let worker = Some(WorkerEnd::Finished);
    let attempt = Attempt { base: id('b'), tree: id('w'), changes, worker, findings: Vec::new(), withheld: Vec::new() };
    Examination { work: Some(trial(0, GREEN)), base: Some(trial(0, GREEN)), ..Examination::untested(attempt) }
}

fn codes(rules: &Rules, examination: &Examination) -> Vec<ReasonCode> {
    judge(rules, examination).reasons.iter().map(|reason| reason.code).collect()
}

#[test]
fn scope_is_the_named_paths_and_their_lock_files() {
    use ReasonCode::{ArtifactMissing, ProtectedFiles, UnexpectedFiles};
    let check = |rules: Rules, paths: &[&str], expected: &[ReasonCode]| {
        assert_eq!(codes(&rules, &green(paths)), expected, "{paths:?}")
    };
    check(rules("", &["a.py"], &["docs"]), &["a.py", "docs/-b [1] é.md"], &[]);
    check(
        rules("", &["a.py", "b.py"], &[]),
        &["a.py", "c.py", "deploy/x"],
        &[ProtectedFiles, UnexpectedFiles, ArtifactMissing],
    );
    check(rules("", &[], &[".GROK-MCP.json"]), &[".GROK-MCP.json"], &[ProtectedFiles]);
    check(rules("", &[], &["Cargo.toml"]), &["Cargo.lock"], &[]);
    check(rules("", &[], &["web"]), &["web/package.json", "pnpm-lock.yaml"], &[]);
    check(rules("", &[], &["Cargo.toml"]), &["Cargo.toml", "yarn.lock"], &[UnexpectedFiles]);
    check(rules("web", &[], &[]), &["web/a.js", "deploy/x"], &[UnexpectedFiles]);
    check(rules("web", &["a.js"], &[]), &["web/a.js"], &[]);
}

#[test]
fn the_status_follows_how_the_worker_ended_and_whether_there_is_work() {
    let stopped = |code| Some(WorkerEnd::Stopped(Reason::new(code, "")));
    for (worker, with_work, without) in [
        (Some(WorkerEnd::Finished), Status::Ok, Status::NoChanges),
        (None, Status::Ok, Status::NoChanges),
        (Some(WorkerEnd::Cancelled), Status::Cancelled, Status::Cancelled),
        (stopped(ReasonCode::TurnsExhausted), Status::Blocked, Status::Failed),
        (stopped(ReasonCode::TimedOut), Status::Blocked, Status::Failed),
        (stopped(ReasonCode::WorkerError), Status::Blocked, Status::Failed),
        (stopped(ReasonCode::NotLoggedIn), Status::Failed, Status::Failed),
    ] {
        for (mut examination, status) in [(green(&["a.py"]), with_work), (green(&[]), without)] {
            examination.attempt.worker.clone_from(&worker);
            assert_eq!(judge(&rules("", &[], &[]), &examination).status, status, "{worker:?}");
        }
    }
}

#[test]
fn what_the_tests_write_matters_if_tracked_or_requested() {
    let verdict = |path: &str, tracked, at_base: bool| {
        let written = vec![Written { path: path.into(), tracked }];
        let base = Some(Trial { written: if at_base { written.clone() } else { Vec::new() }, ..trial(0, GREEN) });
        let examination =
            Examination { work: Some(Trial { written, ..trial(0, GREEN) }), base, ..green(&["src/a.py", "out.txt"]) };
        let verdict = judge(&rules("", &["src", "out.txt"], &[]), &examination);
        (verdict.reasons.len(), verdict.warnings.len())
    };
    assert_eq!(verdict("b.py", true, false), (1, 0));
    assert_eq!(verdict("out.txt", false, false), (1, 0));
    assert_eq!(verdict("b.py", true, true), (0, 1));
    assert_eq!(verdict("src/run.log", false, false), (0, 0));
    assert_eq!(verdict("uv.lock", true, false), (0, 0));
}

#[test]
fn a_known_failure_is_named_by_whole_parts() {
    let matches = |entry: &str, name| is_known(&strings(&[entry]), name);
    for entry in ["tests/test_a.py::Calc::test_x[1]", "test_x", "Calc::test_x", "tests/test_a.py", "test_a.py::Calc"] {
        assert!(matches(entry, "tests/test_a.py::Calc::test_x[1]"), "{entry}");
    }
    assert!(matches("tests::adds", "calc tests::adds") && matches("adds", "a.test.js › calc › adds"));
    assert!(!matches("test_x", "a.py::test_x2") && !matches("adds", "never adds") && !matches("", "a"));
}

#[test]
fn known_failures_excuse_only_a_run_that_hid_nothing() {
    let status = |command: &str, output: &str| {
        let rules =
            Rules { known_failures: strings(&["test_x"]), test_commands: strings(&[command]), ..rules("", &[], &[]) };
        let work = Trial { runs: vec![run(command, Some(1), output)], ..trial(0, "") };
        judge(&rules, &Examination { base: Some(work.clone()), work: Some(work), ..green(&["a.py"]) }).status
    };
    assert_eq!(status("pytest", RED), Status::Ok);
    assert_eq!(status("cd tests && pytest", RED), Status::Ok);
    let go = |middle: &str| format!("--- FAIL: test_x (0.00s)\n{middle}FAIL\tcalc\t0.004s\n");
    assert_eq!(status("go test", &go("")), Status::Ok);
    assert_eq!(status("go test", &go("panic: boom [recovered]\n")), Status::Blocked);
    assert_eq!(status("go test -failfast", &go("")), Status::Blocked);
    assert_eq!(status("pytest && mypy .", RED), Status::Blocked);
    assert_eq!(status("pytest -x", &format!("!!! stopping after 1 failures !!!\n{RED}")), Status::Blocked);
    assert_eq!(status("pytest", &RED.replace("1 failed", "2 failed")), Status::Blocked);
}

#[test]
fn old_failures_get_one_round_and_new_ones_more() {
    let rules = rules("", &[], &[]);
    let red = |at_base| Examination { work: Some(trial(1, RED)), base: Some(at_base), ..green(&["a.py"]) };
    assert!(repair_request(&rules, &red(trial(1, RED)), 0).is_some_and(|request| request.contains("Old failures")));
    assert_eq!(repair_request(&rules, &red(trial(1, RED)), 1), None);
    assert!(repair_request(&rules, &red(trial(0, GREEN)), 1).is_some_and(|request| request.contains("New failures")));
}

/// A run that must never be accepted.
fn bad_run() -> impl Strategy<Value = CommandRun> {
    let outputs = prop::sample::select(vec![GREEN, RED, "", "sh: 1: x: not found", "no tests ran in 0.01s"]);
    let unproven =
        vec![RED, "2 skipped in 0.01s", "no tests ran in 0.01s", "== test session starts ==", "running 2 tests"];
    prop_oneof![
        (prop::option::of(1..256), outputs).prop_map(|(code, output)| run("pytest", code, output)),
        prop::sample::select(unproven).prop_map(|output| run("pytest", Some(0), output)),
    ]
}

fn any_suite() -> impl Strategy<Value = Option<Trial>> {
    let bad = bad_run().prop_map(|run| Trial { runs: vec![run], ..trial(0, "") });
    prop::option::of(prop_oneof![Just(trial(0, GREEN)), bad])
}

prop_compose! {
    /// Everything but the job's own run is arbitrary.
    fn any_case()(
        suites in [any_suite(), any_suite(), any_suite()],
        flags in any::<[bool; 5]>(),
        test_retries in 0..3_u8,
    ) -> (Rules, Examination) {
        let [base, control, runner_control] = suites;
        let [allow_test_changes, has_worker, touches_tests, touches_runner, was_flaky] = flags;
        let paths = |is_touched: bool| Vec::from_iter(is_touched.then(|| RepoPath::from("conftest.py")));
        let (controlled, runners) = (paths(touches_tests || touches_runner), paths(touches_runner));
        let edits = Edits { controlled, runners, ..Edits::default() };
        let flaky = Vec::from_iter(was_flaky.then(|| "test_x".to_owned()));
        let mut examination = Examination { edits, flaky, base, control, runner_control, ..green(&["a.py"]) };
        examination.attempt.worker = has_worker.then_some(WorkerEnd::Finished);
        let known_failures = strings(&["test_other"]);
        (Rules { allow_test_changes, test_retries, known_failures, ..rules("", &[], &[]) }, examination)
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_red_run_is_never_ok((rules, mut examination) in any_case(), bad in bad_run()) {
        examination.work = Some(Trial { runs: vec![bad], ..trial(0, "") });
        prop_assert_eq!(judge(&rules, &examination).status, Status::Blocked);
    }

    #[test]
    fn a_missing_or_stale_run_is_never_ok((mut rules, mut examination) in any_case(), fault in 0..5) {
        match fault {
            0 => examination.work = None,
            1 => examination.work = Some(Trial { runs: Vec::new(), ..trial(0, GREEN) }),
            2 => examination.attempt.tree = id('x'),
            3 => rules.test_commands.push("mypy".into()),
            _ => rules.test_commands = strings(&["pytest --runslow"]),
        }
        prop_assert_eq!(judge(&rules, &examination).status, Status::Blocked);
    }

    #[test]
    fn a_green_run_is_ok_unless_its_checks_changed_and_never_without_its_control((rules, examination) in any_case()) {
        let status = judge(&rules, &examination).status;
        let is_damning = |control: &Trial| control.runs[0].report.is_red && !rules.allow_test_changes;
        if examination.base.is_none() {
            prop_assert_eq!(status, Status::Blocked);
        } else if examination.edits.controlled.is_empty() {
            prop_assert_eq!(status, Status::Ok);
        } else if examination.control.as_ref().is_none_or(is_damning) {
            prop_assert_eq!(status, Status::Blocked);
        }
    }

    #[test]
    fn a_finding_of_the_lane_always_counts((rules, mut examination) in any_case()) {
        let finding = Reason::new(ReasonCode::DependenciesEdited, "node_modules/a");
        examination.attempt.findings.push(finding.clone());
        let verdict = judge(&rules, &examination);
        prop_assert!(verdict.status == Status::Blocked && verdict.reasons.contains(&finding));
    }
}
