//! Testing Go.

use crate::ecosystem::testing::{FileKind, Precedence, Shim, Testing};
use crate::report::Meaning::*;
use crate::report::TestOutcome::{Failed, Passed, Skipped};
use crate::report::{Runner, line};
use crate::syntax::Language;

pub const TESTING: Testing = Testing {
    detect: |root| root.has("go.mod").then(|| "go test -v ./...".to_owned()),
    precedence: Precedence::Language,
    runners: &[GO_TEST],
    // Without `-v`, Go names only failures. In `GOFLAGS` the flag would reach the `go build` of a test too.
    shims: &[Shim::Interposer("go", r#"case "$1 $2" in "test -C"*) ;; "test "*) shift; set -- test -v "$@" ;; esac"#)],
    languages: &[&GO],
    files: &[
        (FileKind::Compiled, &["*.go"]),
        (FileKind::NamedBySuffix, &["*.go"]),
        (FileKind::Runner, &["go.work"]),
        // It makes its folder a module of its own, which `./...` passes over.
        (FileKind::RunnerIfNew, &["*/go.mod"]),
    ],
    settings: &[],
    programs: &[],
};

static GO: Language = Language::new(&["go"], || tree_sitter_go::LANGUAGE.into(), &[include_str!("queries.scm")], None);

const GO_TEST: Runner = Runner {
    // With -v a test's messages come before its verdict.
    lead_in: 8,
    noise: &["=== RUN ", "=== PAUSE ", "=== CONT ", "--- PASS: "],
    ..Runner::new(
        "go test",
        &["go test"],
        &[
            line(NamesAll, &["=== RUN "], r"^=== RUN "),
            line(Test(Passed), &["--- PASS: "], r"--- PASS: (\S+) \([\d.]+s\)$"),
            line(Test(Skipped), &["--- SKIP: "], r"--- SKIP: (\S+) \([\d.]+s\)$"),
            line(Test(Failed), &["--- FAIL: "], r"^ *--- FAIL: (\S+) \("),
            line(Ran, &["ok  \t"], r"^ok  \t\S+\t(?:[\d.]+s|\(cached\))(?:\tcoverage: [^\[]*)?$"),
            line(PackageEnded, &["ok  \t", "?   \t"], r"^(?:ok|\? )  \t(\S+)\t"),
            line(PackageFailed, &["FAIL\t"], r"^FAIL\t(\S+)(?:\t[\d.]+s| \[\w+ failed\])$"),
            line(StoppedEarly, &["panic: "], r"^panic: "),
            line(Details, &["--- FAIL: ", "panic: ", ".go:"], r"^ *--- FAIL: |^panic: |^\S+\.go:\d+:\d+: "),
        ],
    )
};
