//! The files under `captured/` are what the real runners printed for one small suite, with paths made neutral:
//! pytest 9.2, Python 3.11, cargo 1.95, nextest, Jest, Vitest 3.2, Mocha, Node 20 and 24, tape and go test.

use std::io::{self, Read};

use proptest::prelude::*;

use crate::ecosystem::runner_table;
use crate::report::{Console, Obstacle, Report};

struct Sample {
    name: &'static str,
    output: &'static str,
    /// Passed, failed, broken, skipped.
    counts: Option<[u64; 4]>,
    failures: &'static [&'static str],
    /// A part of the explanation that the excerpt must keep.
    explains: &'static str,
}

macro_rules! sample {
    ($name:literal, $counts:expr) => {
        sample!($name, $counts, [], "")
    };
    ($name:literal, $counts:expr, $failures:expr, $explains:literal) => {
        Sample {
            name: $name,
            output: include_str!(concat!("captured/", $name, ".txt")),
            counts: $counts,
            failures: &$failures,
            explains: $explains,
        }
    };
}

const PYTEST_FAILURES: [&str; 3] =
    ["test_calc.py::Calc::test_add", "test_calc.py::Calc::test_sub", "test_param.py::test_p[a - b]"];

#[rustfmt::skip]
const FINISHED: &[Sample] = &[
    sample!("pytest-green", Some([5, 0, 0, 2])),
    sample!("pytest-red", Some([3, 3, 0, 2]), PYTEST_FAILURES, "AssertionError: -1 != 5"),
    sample!("pytest-qq-green", None),
    sample!("pytest-qq-red", None, PYTEST_FAILURES, "AssertionError: -1 != 5"),
    sample!("pytest-deselected", Some([0, 0, 0, 0])),
    sample!("pytest-first-failure", Some([0, 1, 0, 0]), ["test_calc.py::Calc::test_add"], "-1 != 5"),
    sample!("pytest-broken", Some([0, 0, 1, 0]), ["test_bad.py"], "No module named 'nope'"),
    sample!("unittest-green", Some([3, 0, 0, 1])),
    sample!("unittest-red", Some([1, 2, 0, 1]), ["test_calc.Calc.test_add", "test_calc.Calc.test_sub"], "-1 != 5"),
    sample!("unittest-none", Some([0, 0, 0, 0])),
    sample!("cargo-green", Some([3, 0, 0, 1])),
    sample!("cargo-red", Some([1, 2, 0, 1]), ["calc/Doc-tests › src/lib.rs - add", "calc/src/lib.rs › tests::adds"], "left: -1"),
    sample!("cargo-quiet-red", Some([1, 1, 0, 1]), ["tests::adds"], "left: -1"),
    sample!("nextest-green", Some([2, 0, 0, 1])),
    sample!("nextest-red", Some([1, 1, 0, 1]), ["calc tests::adds"], "left: -1"),
    sample!("jest-green", Some([2, 0, 0, 1])),
    sample!("jest-red", Some([1, 1, 1, 1]), ["bad.test.js", "calc.test.js › calc › adds"], "Cannot find module"),
    sample!("jest-none", Some([0, 0, 0, 0])),
    sample!("vitest-green", Some([2, 0, 0, 1])),
    sample!("vitest-red", Some([1, 1, 1, 1]), ["bad.test.js", "calc.test.js > calc > adds"], "-1 !== 5"),
    sample!("mocha-red", Some([1, 1, 0, 1]), [], "-1 !== 5"),
    sample!("node-tap-green", Some([2, 0, 0, 1])),
    sample!("node-tap-red", Some([1, 1, 0, 1]), ["adds"], "-1 !== 5"),
    sample!("node-spec-red", Some([1, 1, 0, 1]), ["adds"], "-1 !== 5"),
    sample!("tape-green", Some([2, 0, 0, 0])),
    sample!("tape-red", Some([1, 1, 0, 0]), ["adds › should be strictly equal"], "operator: equal"),
    sample!("go-green", None),
    sample!("go-none", Some([0, 0, 0, 0])),
    sample!("go-red", None, ["calc.TestAdd/two_and_three"], "want 5"),
    sample!("go-verbose-red", Some([1, 1, 1, 1]), ["calc.TestAdd/two_and_three", "calc/bad"], "want 5"),
];

#[cfg(test)]
fn read(command: &str, mut output: impl Read) -> io::Result<Report> {
    let mut console = Console::new(runner_table().unwrap());
    io::copy(&mut output, &mut console)?;
    Ok(console.finish(command, "/lane/", |_| Vec::new()))
}

#[cfg(test)]
fn report(command: &str, output: &str) -> Report {
    read(command, output.as_bytes()).unwrap()
}

#[cfg(test)]
fn captured(name: &str) -> &'static str {
    FINISHED.iter().find(|sample| sample.name == name).unwrap().output
}

fn numbers(report: &Report) -> Option<[u64; 4]> {
    report.counts.map(|counts| [counts.passed, counts.failed, counts.broken, counts.skipped])
}

#[test]
fn reads_what_the_real_runners_print() {
    for Sample { name, output, counts, failures, explains } in FINISHED {
        for output in [output.to_string(), output.replace('\n', "\r\n")] {
            let report = report("", &output);
            assert_eq!(report.runners.len(), 1, "{name}: {report:?}");
            assert_eq!(numbers(&report), *counts, "{name}");
            let mut named: Vec<_> = report.failures().map(ToString::to_string).collect();
            named.sort();
            assert_eq!(named, *failures, "{name}");
            assert_eq!(report.is_red, !explains.is_empty(), "{name}");
            assert_eq!(report.has_unnamed_failures, *name == "mocha-red", "{name}");
            assert_eq!(report.unfinished, None, "{name}");
            assert!(
                report.excerpt.contains(explains) && !report.excerpt.contains('\x1b'),
                "{name}: {}",
                report.excerpt
            );
        }
    }
}

#[test]
fn a_runner_that_was_ended_halfway_is_unfinished() {
    for (output, runner) in [
        (include_str!("captured/pytest-exit.txt"), "pytest"),
        (include_str!("captured/cargo-exit.txt"), "cargo test"),
        (include_str!("captured/jest-exit.txt"), "Jest"),
    ] {
        assert_eq!(report("", output).unfinished.as_deref(), Some(runner));
    }
}

#[test]
fn a_runner_that_gave_up_at_a_failure_says_so() {
    let stopped: Vec<_> = FINISHED.iter().filter(|sample| report("", sample.output).stopped_early).collect();
    let names: Vec<_> = stopped.iter().map(|sample| sample.name).collect();
    assert_eq!(names, ["pytest-first-failure", "pytest-broken", "cargo-quiet-red"]);
}

#[test]
fn a_named_runner_that_prints_nothing_is_silent_unless_diverted() {
    assert_eq!(report(".venv/bin/pytest -q 2>&1", "").silent.as_deref(), Some("pytest"));
    assert_eq!(report("npm test", "\n> calc@1.0.0 test\n> jest\n\n").silent.as_deref(), Some("Jest"));
    for command in ["pytest -q > log.txt", "jest --json", "sh check.sh", "ls pytest.ini"] {
        assert_eq!(report(command, "").silent, None, "{command}");
    }
}

#[test]
fn runners_in_one_command_add_up_and_one_red_is_red() {
    let report = report("", &[captured("pytest-red"), captured("pytest-green"), captured("jest-green")].concat());
    assert_eq!((numbers(&report), report.is_red), (Some([10, 3, 0, 5]), true));
}

#[test]
fn log_lines_that_look_like_failures_are_none() {
    let noise = "FAILED upload.py - retrying\nERROR: sync (db.pool)\nnot ok 1 - x\n3 errors in 2 files\n";
    assert!(!report("", noise).is_red);
    assert!(!report("", &format!("{noise}{}", captured("pytest-green"))).is_red);
}

#[test]
fn a_compile_error_is_explained_without_a_runner() {
    let report = report("cargo test", include_str!("captured/cargo-broken.txt"));
    assert!(report.runners.is_empty() && report.excerpt.starts_with("error[E0425]"), "{report:?}");
}

#[test]
fn tells_a_missing_tool_from_a_missing_target() {
    for line in [
        "bash: line 1: pytest: command not found",
        "sh: 1: jest: not found",
        "/usr/bin/python3: No module named pytest",
    ] {
        assert_eq!(report("", line).obstacle, Some(Obstacle::NoTool(line.into())));
    }
    for line in ["npm error Missing script: \"test\"", "make: *** No rule to make target 'check'.  Stop."] {
        assert_eq!(report("", line).obstacle, Some(Obstacle::NothingToRun(line.into())));
    }
}

#[test]
fn the_failure_survives_megabytes_before_and_after_it() {
    let flood = "a line of some program's chatter\n".repeat(20_000);
    let (details, summary) = captured("unittest-red").split_once("Ran 4").unwrap();
    let output = format!("{flood}{details}{flood}");
    let one_long_line = io::repeat(b'x').take(1 << 20);
    let summary = format!("\nRan 4{summary}");
    let report = read("", output.as_bytes().chain(one_long_line).chain(summary.as_bytes())).unwrap();
    assert_eq!(numbers(&report), Some([1, 2, 0, 1]));
    assert!(report.excerpt.starts_with("FAIL: test_add") && report.excerpt.contains("-1 != 5"), "{}", report.excerpt);
    assert!(report.excerpt.ends_with("FAILED (failures=2, skipped=1)") && report.excerpt.contains("[...]"));
}

#[test]
fn an_unknown_runner_is_quoted_from_its_first_failure() {
    let passes = "ok 1 works\n".repeat(3000);
    let report = report("bats .", &format!("{passes}not ok 2 adds\n# want 5\n{passes}"));
    assert!(report.runners.is_empty() && report.excerpt.starts_with("not ok 2 adds\n# want 5"), "{}", report.excerpt);
}

#[test]
fn long_names_stay_apart_and_their_flood_is_bounded() {
    let line = |n| format!("FAILED test_a.py::test[{}{n}]\n", "x".repeat(4000));
    let read = |count| report("", &format!("{}{count} failed in 1.00s\n", (0..count).map(line).collect::<String>()));
    assert_eq!(read(2).failures().count(), 2);
    let flood = read(8200);
    assert!(flood.failures().count() < 8200 && flood.has_unnamed_failures);
}

#[test]
fn only_a_run_that_names_every_test_is_listed() {
    let listed: Vec<_> =
        FINISHED.iter().filter(|it| report("", it.output).tests.iter().any(|it| !it.outcome.is_red())).collect();
    let names: Vec<_> = listed.iter().map(|sample| sample.name).collect();
    assert_eq!(names, ["cargo-green", "cargo-red", "go-verbose-red"]);
    let torn = captured("cargo-green").replacen("... ok", "... a test's own line\nok", 1);
    assert!(report("", captured("cargo-green")).is_listed && !report("", &torn).is_listed);
}

#[test]
fn a_quoted_line_never_ends_in_half_a_password() {
    for padding in (250..450).step_by(5) {
        let line = format!("EACCES {} postgres://app:half-and-half@db", "x".repeat(padding));
        let denied = report("", &line).denied.unwrap();
        assert!(denied.ends_with("@db") || !denied.contains("app:"), "{denied}");
    }
}

/// A real line, a real line with a piece replaced, or anything at all.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    let lines: Vec<&[u8]> =
        FINISHED.iter().flat_map(|sample| sample.output.split_inclusive('\n')).map(str::as_bytes).collect();
    let insertion = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..8),
        Just(b"18446744073709551615".to_vec()),
        Just(b"\x1b[".to_vec()),
        (0..3000_usize).prop_map(|times| "é".repeat(times).into_bytes()),
    ];
    let mutated = (prop::sample::select(lines.clone()), any::<prop::sample::Index>(), 0..4_usize, insertion).prop_map(
        |(line, place, removed, insertion)| {
            let place = place.index(line.len());
            [&line[..place], &insertion, &line[(place + removed).min(line.len())..]].concat()
        },
    );
    prop_oneof![4 => prop::sample::select(lines).prop_map(<[u8]>::to_vec), 4 => mutated, 1 => any::<Vec<u8>>()]
}

const REDS: &[&str] = &["pytest-red", "unittest-red", "cargo-red", "jest-red", "vitest-red", "node-tap-red", "go-red"];

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_output_gives_a_bounded_report(pieces in prop::collection::vec(piece(), 0..40)) {
        let report = read("pytest", pieces.concat().as_slice()).unwrap();
        prop_assert!(report.excerpt.len() <= 4100, "{}", report.excerpt.len());
        prop_assert!(report.failures().next().is_none() || report.is_red);
    }

    #[test]
    fn nothing_printed_around_a_red_summary_makes_it_green(
        before in prop::collection::vec(piece(), 0..15),
        after in prop::collection::vec(piece(), 0..15),
        red in prop::sample::select(REDS),
    ) {
        let output = [before.concat(), b"\n".to_vec(), captured(red).into(), after.concat()].concat();
        prop_assert!(read("", output.as_slice()).unwrap().is_red);
    }
}
