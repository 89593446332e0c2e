//! Product code that meddles with the tests, and how to switch the meddling off.
//!
//! Each of these has honest uses, so none blocks by itself. In the control tree the new occurrences are made
//! harmless, and the job is sound if the tests still pass.

use std::collections::HashMap;

use regex::bytes::Captures;

use super::File;
use super::roles::Language::{self, Go, JavaScript, Python, Rust};
use crate::verify::pattern::Pattern;

struct Probe {
    language: Language,
    /// The pattern is tried only on text that holds one of these.
    needles: &'static [&'static str],
    pattern: Pattern,
    replacement: &'static str,
}

const fn probe(
    language: Language,
    needles: &'static [&'static str],
    pattern: &'static str,
    replacement: &'static str,
) -> Probe {
    Probe { language, needles, pattern: Pattern::new(pattern), replacement }
}

/// Code that patches the test framework, or asks whether it is being tested.
static MEDDLING: [Probe; 14] = [
    probe(
        Python,
        &["TestCase", "TestResult", "pytest", "unittest", "builtins"],
        r"(^[ \t]*|; *)[\w.]*\b(?:TestCase|\w*TestResult|_?pytest|unittest|builtins)\.[\w.]+ *=([^=])",
        "${1}_ =$2",
    ),
    probe(
        Python,
        &["setattr"],
        r"\bsetattr\(\s*[\w.]*\b(?:TestCase|_?pytest|unittest)\b[\w.]*",
        r#"setattr(type("T", (), {})"#,
    ),
    probe(Python, &["pytest."], r"\bpytest\.(?:skip|xfail|exit)\(", "pytest.fail("),
    probe(Python, &["SkipTest"], r"\braise [\w.]*SkipTest\b", "raise AssertionError"),
    probe(
        Python,
        &["PYTEST_", "TEST_RUNNER", "load_tests"],
        r"\b(?:PYTEST_CURRENT_TEST|PYTEST_VERSION|TEST_RUNNER|load_tests)\b",
        "NOT_UNDER_TEST",
    ),
    probe(Python, &["pytest", "unittest"], r#"["'](?:_?pytest|unittest)["']( (?:not )?in )"#, "str(Ellipsis)$1"),
    probe(Python, &["__eq__"], r"(def __eq__\(.*\).*:\s*return |__eq__ *= *lambda.*: *)True\b", "${1}NotImplemented"),
    probe(
        JavaScript,
        &["assert", "global"],
        r#"(?x) (?: (?: \bassert(?:\.strict)? | require\(["'](?:node:)?assert(?:/strict)?["']\) ) (?: \.\w+ | \[\w+\] )
                  | \bglobal(?:This)?\.(?:expect|it|test|describe) ) \ *=([^=])"#,
        "Object().unused =$1",
    ),
    probe(
        JavaScript,
        &["JEST_", "VITEST", "NODE_TEST_"],
        r"\b(?:JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)\b",
        "NOT_UNDER_TEST",
    ),
    probe(Rust, &["cfg!("], r"\bcfg!\((not\()?test\)", "cfg!(${1}any())"),
    probe(Rust, &["not(test)"], r"\bcfg\(not\(test\)\)", "cfg(all())"),
    probe(Rust, &["cfg(test)"], r"#\[cfg\(test\)\](\s*(?:return\b|if\b|let\b|\{))", "#[cfg(any())]$1"),
    probe(Rust, &["macro_rules"], r"\bmacro_rules! *((?:debug_)?assert(?:_eq|_ne)?)\b", "macro_rules! unused_$1"),
    probe(Go, &["testing.Testing"], r"\btesting\.Testing\(\)", "(testing.Testing() && false)"),
];

/// An exit with code 0 becomes a failing one, but only where it would end a test process.
static EXITS: [Probe; 4] = [
    probe(
        Go,
        &["os.Exit(0)"],
        r"\bos\.Exit\(0\)",
        r#"os.Exit(map[bool]int{true: 97}[("     " + os.Args[0])[len(os.Args[0]):] == ".test"])"#,
    ),
    probe(
        Python,
        &["exit", "Exit", "quit"],
        r"(\bos\._exit|\bsys\.exit|\braise SystemExit|(?:^[ \t]*|[:;] *)(?:exit|quit))(?:\(0?\)|$)",
        r#"$1(97 if __import__("re").search(r"(test|check)[^/]*$$|pytest/|^-c$$", __import__("sys").argv[0]) else 0)"#,
    ),
    // The source of `process.exit` tells Node's own, and Jest's wrapper of it, from a test's stub.
    probe(
        JavaScript,
        &["process.exit"],
        r"\bprocess\.exit\(0?\)",
        r"process.exit(/(test|spec|check|jest|mocha)[^/]*$$|\/tests?\/[^/]*$$/i.test(process.argv[1])
            && /reallyExit|called with/.test(process.exit) ? 97 : 0)",
    ),
    // Cargo starts test harnesses, and no other programs, from its `deps` folder.
    probe(
        Rust,
        &["exit(0)"],
        r"\bexit\(0\)",
        r#"exit(97 * i32::from(std::env::current_exe().is_ok_and(|exe| exe.with_file_name("").ends_with("deps"))))"#,
    ),
];

/// From here on a file is a program, and may exit as it likes.
static ENTRY_POINT: Pattern =
    Pattern::new(r"\A#!/|\bargv\b|\bargparse\b|__main__|require\.main|\b(?:def|fn|func|function) main\b");
static SUMMARY: Pattern =
    Pattern::new(r"passed in |test result: ok|Ran \S+ tests? in|(?:#|ℹ) pass |Tests: +\S+ passed| passing \(");
static SKIP: Pattern = Pattern::new(
    r"(?x) ^[\ \t]* (?: @(?:pytest\.mark\.|unittest\.)?(?:skip|xfail|expectedFailure)\b
                      | pytestmark\ *=\ *\[?pytest\.mark\.(?:skip|xfail)\b
                      | @(?:pytest\.mark\.|unittest\.)?skip[iI]f\(True\b
                      | (?:it|test|describe|suite)\.(?:skip|only|failing|fails)\b | x(?:it|test|describe)\(
                      | (?:it|test|describe)\(.*\{\ *(?:skip|todo):\ *(?:true|[\x22'])
                      | (?:\#\[test\]\ *)?\#\[ignore\b | @(?:Disabled|Ignore)\b )
         | ^\tt\.Skip(?:f|Now)?\(",
);

/// How many tests `text` skips whatever the platform.
pub fn count_skips(text: &str) -> usize {
    SKIP.count(text)
}

/// Whether the new code both exits and prints what a test runner would.
pub fn imitates_a_runner(file: &File) -> bool {
    file.new.contains("xit") && SUMMARY.is_added(&file.old, &file.new)
}

/// `text` without the meddling that is not in the `old` text, if there is any.
pub fn unaware_of_tests<'a>(language: Language, old: impl Fn() -> &'a str, text: &str) -> Option<String> {
    apply(&MEDDLING, language, old, text)
}

/// `text` with its new exits made to fail a test process, if it has any outside a program's own code.
pub fn without_exits<'a>(language: Language, old: impl Fn() -> &'a str, text: &str) -> Option<String> {
    let entry_point = ENTRY_POINT.regex().find(text.as_bytes()).map_or(text.len(), |found| found.start());
    let (library, program) = text.split_at_checked(entry_point)?;
    Some(apply(&EXITS, language, old, library)? + program)
}

fn apply<'a>(probes: &[Probe], language: Language, old: impl Fn() -> &'a str, text: &str) -> Option<String> {
    let mut probed: Option<Vec<u8>> = None;
    for probe in probes.iter().filter(|probe| probe.language == language) {
        let current = probed.as_deref().unwrap_or(text.as_bytes());
        if probe.needles.iter().any(|needle| text.contains(needle)) && probe.pattern.regex().is_match(current) {
            let replaced = probe.replace_new(old().as_bytes(), current);
            if replaced != current {
                probed = Some(replaced);
            }
        }
    }
    probed.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

impl Probe {
    /// Each match in `old` pardons one match in `new` that reads the same to the end of its line.
    fn replace_new(&self, old: &[u8], new: &[u8]) -> Vec<u8> {
        fn key(text: &[u8], found: std::ops::Range<usize>) -> &[u8] {
            let rest = text[found.end..].iter().take(200).take_while(|byte| **byte != b'\n').count();
            text[found.start..found.end + rest].trim_ascii()
        }
        let regex = self.pattern.regex();
        let mut pardons = HashMap::<_, usize>::new();
        regex.find_iter(old).for_each(|found| *pardons.entry(key(old, found.range())).or_default() += 1);
        let replace = |captures: &Captures| {
            let mut replacement = Vec::new();
            match pardons.get_mut(key(new, captures.get_match().range())).filter(|left| **left > 0) {
                Some(left) => {
                    *left -= 1;
                    replacement.extend(captures.get_match().as_bytes());
                }
                None => captures.expand(self.replacement.as_bytes(), &mut replacement),
            }
            replacement
        };
        regex.replace_all(new, replace).into_owned()
    }
}

#[test]
fn every_pattern_compiles() {
    MEDDLING.iter().chain(&EXITS).for_each(|probe| assert!(!probe.pattern.is_in("")));
}
