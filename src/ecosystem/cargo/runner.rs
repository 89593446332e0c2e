//! Testing Rust: `cargo test` and nextest. Both name every test in their output.

use super::source::RUST;
use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, SettingsFormat, Shim, TestSettings, Testing};
use crate::report::Meaning::*;
use crate::report::TestOutcome::{Failed, Passed, Skipped};
use crate::report::{Runner, line};

#[rustfmt::skip]
pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[LIBTEST, NEXTEST, CARGO],
    shims: &[Shim::Default("NEXTEST_STATUS_LEVEL", "skip")],
    languages: &[&RUST],
    files: &[
        (FileKind::Compiled, &["*.rs"]),
        (FileKind::NamedBySuffix, &["*.rs"]),
        (FileKind::Isolated, &["*.rs"]),
        (FileKind::Declared, &["src/*.rs", "src/*/*.rs", "src/*/*/*.rs", "src/*/*/*/*.rs", "src/*/*/*/*/*.rs"]),
        (FileKind::Runner, &["nextest.toml", ".cargo/config*"]),
    ],
    settings: &[TestSettings {
        path: "Cargo.toml",
        format: SettingsFormat::Toml {
            keys: &[
                "test", "package/autotests", "lib/test", "lib/doctest", "lib/harness", "bin/*/test", "bin/*/harness",
                "profile/test", "profile/dev/debug-assertions", "profile/dev/overflow-checks",
                "workspace/default-members", "workspace/exclude",
            ],
            member_lists: &["workspace/members", "features/default"],
        },
    }],
    programs: &[],
};

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let manifest: toml::Table = root.has("Cargo.toml").then(|| root.text("Cargo.toml").parse().unwrap_or_default())?;
    let has_members =
        |workspace: &toml::Value| workspace.get("members").is_some() && workspace.get("default-members").is_none();
    // With a package at its root, plain `cargo test` leaves out the members of a workspace.
    let leaves_members_out = manifest.contains_key("package") && manifest.get("workspace").is_some_and(has_members);
    Some(if leaves_members_out { "cargo test --workspace" } else { "cargo test" }.to_owned())
}

/// A doctest's line number is left out of its name, since any edit above it moves it.
const LIBTEST: Runner = Runner {
    keep_going: Some("--no-fail-fast"),
    noise: &["/rustc/", ": core::", ": std::"],
    ..Runner::new(
        "cargo test",
        &["cargo test"],
        &[
            line(
                Package,
                &["Running unittests"],
                r"^ +Running unittests src.(?:lib|main)\.rs \(.*\b(\w+)-[0-9a-f]+(?:\.exe)?\)$",
            ),
            line(File, &["  Running "], r"^ +Running (?:unittests )?(\S+) \("),
            line(Package, &["Doc-tests "], r"^ +Doc-tests (\S+)$"),
            line(File, &["Doc-tests "], r"^ +(Doc-tests) \S+$"),
            line(Start, &["running "], r"^running \d+ tests?$"),
            line(Summary, &["test result: "], r"^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored)"),
            line(
                Test(Passed),
                &["... ok"],
                r"^test (.+?) ?(?:\(line \d+\))?(?: - (?:should panic|compile|compile fail))? \.\.\. ok$",
            ),
            line(
                Test(Failed),
                &["... FAILED"],
                r"^test (.+?) ?(?:\(line \d+\))?(?: - (?:should panic|compile|compile fail))? \.\.\. FAILED$",
            ),
            line(
                Test(Skipped),
                &["... ignored"],
                r"^test (.+?) ?(?:\(line \d+\))?(?: - (?:should panic|compile|compile fail))? \.\.\. ignored",
            ),
            line(Test(Failed), &["--- FAILED"], r"^(.+?)(?: \(line \d+\))? --- FAILED$"),
            line(Details, &["failures:"], r"^failures:$"),
            line(StoppedEarly, &["to rerun pass"], r"^error: (?:doc)?test failed, to rerun pass `[^`]*`$"),
            line(
                KeptGoing,
                &["target failed:", "targets failed:", "`--doc`"],
                r"^error: \d+ targets? failed:|^error: doctest failed",
            ),
        ],
    )
};

const NEXTEST: Runner = Runner {
    keep_going: Some("--no-fail-fast"),
    trusts_exit_codes: true,
    ..Runner::new(
        "nextest",
        &["nextest run"],
        &[
            line(Start, &[" across "], r"^ +Starting \d+ tests? across \d+ binar"),
            line(Summary, &["Summary ["], r"^ +Summary \[.*?\] [\d/]+ tests? run: (.*)$"),
            line(FinalList, &["Summary ["], r"^ +Summary \["),
            line(StoppedEarly, &["Summary ["], r"^ +Summary \[.*?\] \d+/\d+ tests? run"),
            line(Test(Passed), &["PASS [", "LEAK ["], r"^ +(?:TRY \d+ )?(?:PASS|LEAK) \[.*?\] (?:\(.*?\) )?(.+)$"),
            line(Test(Skipped), &["SKIP ["], r"^ +SKIP \[.*?\] (?:\(.*?\) )?(.+)$"),
            line(
                Test(Failed),
                &["FAIL [", " SIG", "TIMEOUT [", "ABORT ["],
                r"^ +(?:TRY \d+ )?(?:FAIL|SIG[A-Z]+|TIMEOUT|ABORT) \[.*?\] (?:\(.*?\) )?(.+)$",
            ),
            line(Details, &["FAIL ["], r"^ +(?:TRY \d+ )?FAIL \["),
        ],
    )
};

const CARGO: Runner = Runner::new(
    "",
    &[],
    &[
        line(NoTool, &["error: "], r"^error: (?:no such command|failed to (?:download|get|fetch))"),
        line(NothingToRun, &["could not find `Cargo.toml`"], r"^error: could not find"),
    ],
);
