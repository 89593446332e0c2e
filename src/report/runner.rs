//! How an ecosystem describes a test runner.

use super::results::{Listing, TestOutcome};

pub struct Runner {
    /// Empty for lines that tell of no runner, such as a compiler's.
    pub name: &'static str,
    /// Phrases by which a command names it.
    pub commands: &'static [&'static str],
    pub lines: &'static [Line],
    pub files: Option<ReportFiles>,
    /// The flag that makes it go on after a red target, where it would stop by default.
    pub keep_going: Option<&'static str>,
    /// It takes a test whose process exits with 0 halfway for a pass.
    pub trusts_exit_codes: bool,
    /// How many lines before the first `Details` line belong to the explanation.
    pub lead_in: usize,
    /// Lines that hold one of these are left out of an excerpt.
    pub noise: &'static [&'static str],
}

impl Runner {
    pub const fn new(name: &'static str, commands: &'static [&'static str], lines: &'static [Line]) -> Self {
        Self { name, commands, lines, files: None, keep_going: None, trusts_exit_codes: false, lead_in: 0, noise: &[] }
    }
}

/// Where a runner's own reports are, and how to read one. Each part of a pattern may hold one `*`.
#[derive(Clone, Copy)]
pub enum ReportFiles {
    /// In the folder that the shims were told to write to.
    Requested(&'static str, fn(&str) -> Listing),
    /// At these paths below each folder that has one of the ecosystem's manifests.
    InBuild(&'static [&'static str], fn(&str) -> Listing),
}

/// One kind of line.
pub struct Line {
    pub meaning: Meaning,
    /// The pattern is tried only on lines that hold one of these, so rare words make reading fast.
    pub needles: &'static [&'static str],
    /// Its first group, if it has one, holds the text that the meaning needs.
    pub pattern: &'static str,
}

pub const fn line(meaning: Meaning, needles: &'static [&'static str], pattern: &'static str) -> Line {
    Line { meaning, needles, pattern }
}

/// What one line of output tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A run begins; it is unfinished until a line ends it.
    Start,
    End,
    /// A run ends, with counts such as `3 passed` or `failures=1`.
    Summary,
    /// A run ends, with the number of tests; those not counted otherwise passed.
    Total,
    /// More counts.
    MoreCounts,
    /// The name of one test. For a broken file the name may be absent, if `File` gave it.
    Test(TestOutcome),
    /// Tests ran, but this line does not say how many.
    Ran,
    /// This run names every test, though it gives no sums.
    NamesAll,
    /// The last test has run. A summary may follow, or not.
    LastProgress,
    /// The package that the following files belong to.
    Package,
    /// The file, or the test, that the following names belong to.
    File,
    /// A run ends with the package that the names since the last such line belong to.
    PackageEnded,
    /// The same for a red package. It is broken unless one of its tests was named as failed.
    PackageFailed,
    /// The last failure was a group, red only through its members.
    WasGroup,
    /// The final list of failures follows, and replaces those named so far.
    FinalList,
    /// Until the run ends, names are repeated.
    Recap,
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
    /// The tests covered less of the code than the project demands.
    BelowCoverage,
}

/// The lines that any command may print.
pub const ANY: Runner = Runner::new(
    "",
    &[],
    &[
        line(
            Meaning::NoTool,
            &[": not found", "command not found"],
            r"^\S+: (?:line )?(?:\d+: )?\S+: (?:command )?not found$",
        ),
        line(
            Meaning::NothingToRun,
            &["sh: "],
            r"^\S*sh: (?:line \d+: )?\S+: No such file or directory$|^sh: 0: cannot open",
        ),
        line(Meaning::Denied, &["ermission denied", "EACCES", "Operation not permitted", "ead-only file system"], ""),
        line(
            Meaning::BelowCoverage,
            &["overage"],
            r"(?i)coverage.* (?:not (?:reached|me+t)|(?:is|are) (?:below|less than)|but expected minimum)",
        ),
        line(Meaning::Details, &["error[E", "error: "], r"^(?:\S+:\d+: )?error(?:\[E\d+\])?: "),
        line(
            Meaning::Details,
            &["not ok", "FAIL", "Failure", "Error: ", "✖", "✗", "✘"],
            r"^ *(?:not ok\b|\[? *FAIL|(?:\d+\) )?Failures?:|\w*Error: |✖|✗|✘)",
        ),
    ],
);
