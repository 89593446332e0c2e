//! The table of test runners whose output can be read.
//!
//! To add a runner, describe its lines here, save real output under `captured/`, and add a row to the tests.

/// What one line of output tells us. A pattern's capture groups hold the text that the meaning needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A run begins; it is unfinished until a line ends it.
    Start,
    /// A run ends.
    End,
    /// A run ends, with counts such as `3 passed` or `failures=1`.
    Summary,
    /// A run ends, with the number of tests; those not counted otherwise passed.
    Total,
    /// More counts.
    Counts,
    /// One test passed.
    Passed,
    /// One test was skipped.
    Skipped,
    /// Tests ran, but this line does not say how many.
    Ran,
    /// The name of a failed test.
    Failure,
    /// The name of a failed test, from a runner that never adds them up.
    CountedFailure,
    /// The name of a file that could not be loaded, or nothing if `File` gave it.
    Broken,
    /// The file, or the test, that the following names belong to.
    File,
    /// A package ends red. It is broken unless one of its tests was named.
    PackageFailed,
    /// The last name was a group, red only through its members.
    WasGroup,
    /// The final list of failures follows and replaces the names so far.
    FinalList,
    /// The explanation of the failures begins.
    Details,
    /// The runner gave up before it had run everything.
    StoppedEarly,
    /// It ran everything after all.
    KeptGoing,
    /// A program that the command needs is missing.
    NoTool,
    /// The script, target or folder that the command names is missing.
    NothingToRun,
    /// The system refused access to a path.
    Denied,
}

/// One kind of line.
pub struct Line {
    pub meaning: Meaning,
    /// The pattern is tried only on lines that hold one of these, so rare words make reading fast.
    pub needles: &'static [&'static str],
    pub pattern: &'static str,
}

/// One runner.
pub struct Format {
    pub name: &'static str,
    /// Word sequences by which a command names this runner.
    pub commands: &'static [&'static str],
    /// The runner takes a test process that exits with 0 halfway for a pass.
    pub trusts_exit_codes: bool,
    /// How many lines before the first `Details` line belong to the explanation.
    pub lead_in: usize,
    pub lines: &'static [Line],
}

const fn line(meaning: Meaning, needles: &'static [&'static str], pattern: &'static str) -> Line {
    Line { meaning, needles, pattern }
}

const fn runner(name: &'static str, commands: &'static [&'static str], lines: &'static [Line]) -> Format {
    Format { name, commands, trusts_exit_codes: false, lead_in: 0, lines }
}

use Meaning::*;

/// Every runner, then the lines that any command may print.
pub const FORMATS: &[Format] = &[PYTEST, UNITTEST, CARGO, NEXTEST, JEST, VITEST, MOCHA, NODE, TAPE, GO, ANY];

const PYTEST: Format = runner(
    "pytest",
    &["pytest", "py.test"],
    &[
        line(Start, &["= test session starts ="], r"^=+ test session starts =+$"),
        line(Start, &["while loading conftest"], r"^ImportError while loading conftest"),
        line(
            Summary,
            &[" passed", " failed", " skipped", " error", " deselected", " xfailed", " xpassed"],
            r"^(?:=+ )?(\d+ [a-z ]+(?:, \d+ [a-z ]+)*) in \d+\.\d+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$",
        ),
        line(Summary, &["no tests ran in", " warning"], r"^(?:=+ )?(no tests ran|\d+ warnings?) in \d+\.\d+s(?: =+)?$"),
        // With -qq the progress lines are all there is.
        line(Ran, &["%]"], r"^[sxXFE]*\.[.sxXFE]* +\[ *\d+%\]$"),
        line(End, &["[100%]"], r"^[.sxXFE]+ +\[100%\]$"),
        line(
            Failure,
            &["FAILED", "ERROR "],
            r"^(?:FAILED|ERROR|SUBFAILED[(\[].*?[)\]]) ([^\s:][^:]*?\.\w+(?:::[^\[]+?(?:\[.*?\])?)?)(?: - .*)?$",
        ),
        line(Details, &["= FAILURES =", "= ERRORS ="], r"^=+ \w+ =+$"),
        line(StoppedEarly, &["!! stopping after", "Interrupted: "], r"^!+ .* !+$"),
    ],
);

const UNITTEST: Format = runner(
    "unittest",
    &["-m unittest", "manage.py test"],
    &[
        line(Total, &["Ran "], r"^Ran (\d+) tests? in \d+\.\d+s$"),
        line(Counts, &["OK (", "FAILED ("], r"^(?:OK|FAILED) \(([a-z ]+=\d+.*)\)$"),
        line(Failure, &["FAIL: ", "ERROR: "], r"^(?:FAIL|ERROR): \S+ \((\S+\.\S+)\)(?: [(\[].*)?$"),
        line(Details, &["FAIL: ", "ERROR: "], r"^(?:FAIL|ERROR): \S+ \(\S+\)"),
    ],
);

const CARGO: Format = runner(
    "cargo test",
    &["cargo test"],
    &[
        line(Start, &["running "], r"^running \d+ tests?$"),
        line(Summary, &["test result: "], r"^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored)"),
        line(Failure, &["... FAILED"], r"^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. FAILED$"),
        line(Failure, &["--- FAILED"], r"^(.+?)(?: \(line \d+\))? --- FAILED$"),
        line(Details, &["failures:"], r"^failures:$"),
        line(StoppedEarly, &["to rerun pass"], r"^error: test failed, to rerun pass"),
        line(KeptGoing, &["target failed:", "targets failed:"], r"^error: \d+ targets? failed:"),
    ],
);

const NEXTEST: Format = Format {
    trusts_exit_codes: true,
    ..runner(
        "nextest",
        &["nextest run"],
        &[
            line(Start, &[" across "], r"^ +Starting \d+ tests? across \d+ binar"),
            line(Summary, &["Summary ["], r"^ +Summary \[.*?\] [\d/]+ tests? run: (.*)$"),
            line(FinalList, &["Summary ["], r"^ +Summary \["),
            line(StoppedEarly, &["Summary ["], r"^ +Summary \[.*?\] \d+/\d+ tests? run"),
            line(
                Failure,
                &["FAIL [", " SIG", "TIMEOUT [", "ABORT ["],
                r"^ +(?:TRY \d+ )?(?:FAIL|SIG[A-Z]+|TIMEOUT|ABORT) \[.*?\] (?:\(.*?\) )?(.+)$",
            ),
            line(Details, &["FAIL ["], r"^ +(?:TRY \d+ )?FAIL \["),
        ],
    )
};

const JEST: Format = runner(
    "Jest",
    &["jest"],
    &[
        line(Start, &["process.exit called with"], r"^ +● +process\.exit called with"),
        line(Summary, &["Tests: "], r"^Tests: +((?:\d+ \w+, )*\d+ total)$"),
        line(End, &["No tests found"], r"^No tests found, exiting with code"),
        line(File, &["FAIL "], r"^ ?FAIL +(?:\./)?(\S.*?)(?: \([\d.]+ m?s.*\))?$"),
        line(Broken, &["● Test suite failed"], r"^  ● Test suite failed to run$"),
        line(Failure, &["  ● "], r"^  ● (?:Console$|Test suite failed to run$|Cannot log after| )|^  ● (.+)$"),
        line(Details, &["FAIL "], r"^ ?FAIL +\S"),
        line(StoppedEarly, &["Test Suites: "], r"^Test Suites: .* \d+ of \d+ total$"),
    ],
);

const VITEST: Format = runner(
    "Vitest",
    &["vitest"],
    &[
        line(Start, &[" RUN  v"], r"^ RUN  v\d+\."),
        line(Summary, &["      Tests  "], r"^      Tests  (no tests|\d+ .*\(\d+\))$"),
        line(End, &["No test files found"], r"^No test files found, exiting with code"),
        line(Counts, &["     Errors  "], r"^     Errors  (\d+ errors?)$"),
        line(Broken, &[" FAIL  "], r"^ FAIL  (.+) \[ .+ \]$"),
        line(Failure, &[" FAIL  "], r"^ FAIL  (.+ > .+)$"),
        line(Details, &["⎯ Failed ", "⎯ Unhandled "], r"^⎯"),
    ],
);

const MOCHA: Format = runner(
    "Mocha",
    &["mocha"],
    &[
        line(Summary, &[" passing ("], r"^  (\d+ passing) \(\d+m?[smh]\)$"),
        line(Counts, &[" pending", " failing"], r"^  (\d+ (?:pending|failing))$"),
        line(Details, &[" failing"], r"^  \d+ failing$"),
    ],
);

/// Both of its reporters: TAP, which Node before 23 writes to a file, and `spec`.
const NODE: Format = Format {
    trusts_exit_codes: true,
    ..runner(
        "node --test",
        &["node --test"],
        &[
            line(End, &["# duration_ms ", "ℹ duration_ms "], r"^(?:#|ℹ) duration_ms [\d.]+$"),
            line(
                Counts,
                &["# pass ", "# fail ", "# cancelled ", "# skipped ", "# todo ", "ℹ "],
                r"^(?:#|ℹ) ((?:pass|fail|cancelled|skipped|todo) \d+)$",
            ),
            // A file that fails as a whole is named by its absolute path, which differs from lane to lane.
            line(Failure, &["not ok "], r"^ *not ok \d+ - .* # (?:TODO|SKIP)|^ *not ok \d+ - (?:/.*/)?(.+)$"),
            line(WasGroup, &["'subtestsFailed'"], r"^ +failureType: 'subtestsFailed'$"),
            line(FinalList, &["✖ failing tests:"], r"^✖ failing tests:$"),
            line(Failure, &["✖ "], r"^✖ (?:/.*/)?(.+) \([\d.]+ms\)$"),
            line(Details, &["not ok ", "✖ failing tests:"], r"^ *not ok \d+ - |^✖ failing tests:$"),
        ],
    )
};

/// Its counts are of assertions, whose names mean something only after their test's.
const TAPE: Format = runner(
    "tape",
    &["tape"],
    &[
        line(Summary, &["# pass  "], r"^# (pass  \d+)$"),
        line(Counts, &["# fail  "], r"^# (fail  \d+)$"),
        line(File, &["# "], r"^# (.+)$"),
        line(Failure, &["not ok "], r"^not ok \d+ .*# (?:TODO|SKIP)|^not ok \d+ (.+)$"),
        line(Details, &["not ok "], r"^not ok \d+ "),
    ],
);

const GO: Format = Format {
    // With -v a test's messages come before its verdict.
    lead_in: 8,
    trusts_exit_codes: true,
    ..runner(
        "go test",
        &["go test"],
        &[
            line(Passed, &["--- PASS: "], r"^ *--- PASS: "),
            line(Skipped, &["--- SKIP: "], r"^ *--- SKIP: "),
            line(CountedFailure, &["--- FAIL: "], r"^ *--- FAIL: (\S+) \("),
            line(Ran, &["ok  \t"], r"^ok  \t\S+\t(?:[\d.]+s|\(cached\))(?:\tcoverage: [^\[]*)?$"),
            line(End, &["ok  \t", "?   \t"], r"^(?:ok|\? )  \t\S+\t"),
            line(PackageFailed, &["FAIL\t"], r"^FAIL\t(\S+)(?:\t[\d.]+s| \[\w+ failed\])$"),
            line(StoppedEarly, &["panic: "], r"^panic: "),
            line(Details, &["--- FAIL: ", "panic: ", ".go:"], r"^ *--- FAIL: |^panic: |^\S+\.go:\d+:\d+: "),
        ],
    )
};

const ANY: Format = runner(
    "",
    &[],
    &[
        line(NoTool, &[": not found", "command not found"], r"^\S+: (?:line )?(?:\d+: )?\S+: (?:command )?not found$"),
        line(NoTool, &[": No module named "], r"^\S*python[\d.]*(?:\.exe)?: No module named \w+$"),
        line(NoTool, &["error: "], r"^error: (?:no such command|failed to (?:download|get|fetch)|Failed to spawn)"),
        line(NoTool, &["make: "], r"^make: [^\s*]+: No such file or directory$"),
        line(NothingToRun, &["Missing script", "no test specified"], r"Missing script|^Error: no test specified"),
        line(NothingToRun, &["make: *** No "], r"^make: \*\*\* No (?:rule to make target '[^']*'\. |targets)"),
        line(NothingToRun, &["sh: "], r"^\S*sh: (?:line \d+: )?\S+: No such file or directory$|^sh: 0: cannot open"),
        line(NothingToRun, &["can't open file"], r"^\S*python[\d.]*: can't open file"),
        line(NothingToRun, &["could not find `Cargo.toml`"], r"^error: could not find"),
        line(NothingToRun, &["Could not read package.json"], r"^npm "),
        line(Denied, &["ermission denied", "EACCES", "Operation not permitted", "ead-only file system"], r""),
        line(Details, &["error[E", "error: ", "Traceback (most"], r"^(?:\S+:\d+: )?error(?:\[E\d+\])?: |^Traceback"),
        line(
            Details,
            &["not ok", "FAIL", "Failure", "Error: ", "✖", "✗", "✘"],
            r"^ *(?:not ok\b|\[? *FAIL|(?:\d+\) )?Failures?:|\w*Error: |✖|✗|✘)",
        ),
    ],
);
