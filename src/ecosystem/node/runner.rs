//! Testing JavaScript and TypeScript: Jest, Vitest, Mocha, `node:test`, tape and Bun.

use serde_json::Value;

use super::source::{JAVASCRIPT, TSX, TYPESCRIPT};
use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Program, SettingsFormat, Shim, TestSettings, Testing};
use crate::report::Meaning::*;
use crate::report::TestOutcome::{Broken, Failed, Passed, Skipped};
use crate::report::{ReportFiles, Runner, events, line};

#[rustfmt::skip]
pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[JEST, VITEST, MOCHA, NODE, TAPE, BUN, PACKAGE_MANAGERS],
    shims: &[
        Shim::File("report.cjs", include_str!("shims/report.cjs")),
        Shim::Options("NODE_OPTIONS", "--require \"{shims}/report.cjs\""),
    ],
    languages: &[&JAVASCRIPT, &TYPESCRIPT, &TSX],
    files: &[
        (FileKind::Test, &["jest.setup.*", "vitest.setup.*", "*.cy.js", "*.cy.ts", "*.test-d.ts"]),
        (FileKind::Runner, &[
            ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "node_modules/", "jest.config.*", "vitest.config.*",
            "vitest.workspace.*", ".mocharc*", "ava.config.*", "karma.conf.*", "playwright.config.*", "cypress.config.*",
            ".taprc*", ".nycrc*", ".c8rc*",
        ]),
    ],
    settings: &[
        TestSettings {
            path: "package.json",
            format: SettingsFormat::Json {
                keys: &["jest", "mocha", "ava", "tap", "vitest", "nyc", "c8", "config"],
                member_lists: &["workspaces"],
                scripts: "scripts",
            },
        },
        TestSettings { path: "vite.config.*", format: SettingsFormat::Program("test:") },
    ],
    programs: &[
        (Program::Wrapper, &["npx", "cross-env"]),
        (Program::Interpreter { module: None }, &["node", "tsx", "ts-node"]),
        (
            Program::Scripts { file: "package.json", folder_flags: &["--prefix", "--dir", "-C", "--cwd"] },
            &["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "lerna", "nx"],
        ),
    ],
};

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let package: Value = serde_json::from_str(&root.has("package.json").then(|| root.text("package.json"))?).ok()?;
    let has_script = package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let declared = package["packageManager"].as_str().and_then(|value| value.split('@').next());
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let locked = || locks.iter().find(|(lock, _)| root.has_here_or_above(lock)).map(|(_, manager)| *manager);
    let has_members = package.get("workspaces").is_some();
    let command = match (declared.or_else(locked), has_script) {
        // `bun test` is Bun's own runner, and ignores the script.
        (Some("bun"), true) => "bun run test",
        (Some("bun"), false) => "bun test",
        (Some("pnpm"), true) => "pnpm test",
        (Some("yarn"), true) => "yarn test",
        (_, true) => "npm test",
        _ if root.has("pnpm-workspace.yaml") => "pnpm -r test",
        (Some("yarn"), _) if has_members && root.has(".yarnrc.yml") => "yarn workspaces foreach --all run test",
        // Yarn 1 fails on a member that has no such script, and npm can run what Yarn installed.
        _ if has_members => "npm test --workspaces --if-present",
        _ => return None,
    };
    Some(command.to_owned())
}

const JEST: Runner = Runner {
    files: Some(ReportFiles::Requested("jest.*.events", events::read)),
    noise: &["Test results written to: "],
    ..Runner::new(
        "Jest",
        &["jest"],
        &[
            line(Start, &["process.exit called with"], r"^ +● +process\.exit called with"),
            line(Summary, &["Tests: "], r"^Tests: +((?:\d+ \w+, )*\d+ total)$"),
            line(End, &["No tests found"], r"^No tests found, exiting with code"),
            line(File, &["FAIL "], r"^ ?FAIL +(?:\./)?(\S.*?)(?: \([\d.]+ m?s.*\))?$"),
            line(Test(Broken), &["● Test suite failed"], r"^  ● Test suite failed to run$"),
            line(Test(Failed), &["  ● "], r"^  ● (?:Console$|Test suite failed to run$|Cannot log after| )|^  ● (.+)$"),
            line(Details, &["FAIL "], r"^ ?FAIL +\S"),
            line(StoppedEarly, &["Test Suites: "], r"^Test Suites: .* \d+ of \d+ total$"),
        ],
    )
};

const VITEST: Runner = Runner {
    files: Some(ReportFiles::Requested("vitest.*.events", events::read)),
    noise: &["JSON report written to "],
    ..Runner::new(
        "Vitest",
        &["vitest"],
        &[
            line(Start, &[" RUN  v"], r"^ RUN  v\d+\."),
            line(Summary, &["      Tests  "], r"^      Tests  (no tests|\d+ .*\(\d+\))$"),
            line(End, &["No test files found"], r"^No test files found, exiting with code"),
            line(MoreCounts, &["     Errors  "], r"^     Errors  (\d+ errors?)$"),
            line(Test(Broken), &[" FAIL  "], r"^ FAIL  (.+) \[ .+ \]$"),
            line(Test(Failed), &[" FAIL  "], r"^ FAIL  (.+ > .+)$"),
            line(Details, &["⎯ Failed ", "⎯ Unhandled "], r"^⎯"),
        ],
    )
};

const MOCHA: Runner = Runner {
    files: Some(ReportFiles::Requested("mocha.*.events", events::read)),
    ..Runner::new(
        "Mocha",
        &["mocha"],
        &[
            line(Summary, &[" passing ("], r"^  (\d+ passing) \(\d+m?[smh]\)$"),
            line(MoreCounts, &[" pending", " failing"], r"^  (\d+ (?:pending|failing))$"),
            line(Details, &[" failing"], r"^  \d+ failing$"),
        ],
    )
};

/// Its lines are those of both reporters: TAP, which Node before 23 writes to a file, and `spec`.
const NODE: Runner = Runner {
    files: Some(ReportFiles::Requested("node.*.events", events::read)),
    trusts_exit_codes: true,
    noise: &["node:internal", "node:async_hooks", "(<anonymous>)", "report.cjs:"],
    ..Runner::new(
        "node --test",
        &["node --test"],
        &[
            line(End, &["# duration_ms ", "ℹ duration_ms "], r"^(?:#|ℹ) duration_ms [\d.]+$"),
            line(
                MoreCounts,
                &["# pass ", "# fail ", "# cancelled ", "# skipped ", "# todo ", "ℹ "],
                r"^(?:#|ℹ) ((?:pass|fail|cancelled|skipped|todo) \d+)$",
            ),
            line(Test(Failed), &["not ok "], r"^ *not ok \d+ - .* # (?:TODO|SKIP)|^ *not ok \d+ - (.+)$"),
            line(WasGroup, &["'subtestsFailed'"], r"^ +failureType: 'subtestsFailed'$"),
            line(FinalList, &["✖ failing tests:"], r"^✖ failing tests:$"),
            line(Test(Failed), &["✖ "], r"^✖ (.+) \([\d.]+ms\)$"),
            line(Details, &["not ok ", "✖ failing tests:"], r"^ *not ok \d+ - |^✖ failing tests:$"),
        ],
    )
};

/// It counts assertions, whose names mean something only after their test's.
const TAPE: Runner = Runner::new(
    "tape",
    &["tape"],
    &[
        line(Summary, &["# pass  "], r"^# (pass  \d+)$"),
        line(MoreCounts, &["# fail  "], r"^# (fail  \d+)$"),
        line(File, &["# "], r"^# (.+)$"),
        line(Test(Failed), &["not ok "], r"^not ok \d+ .*# (?:TODO|SKIP)|^not ok \d+ (.+)$"),
        line(Details, &["not ok "], r"^not ok \d+ "),
    ],
);

const BUN: Runner = Runner {
    noise: &["(pass) "],
    ..Runner::new(
        "Bun",
        &["bun test"],
        &[
            line(Start, &["bun test v"], r"^bun test v\d"),
            line(File, &["js:", "ts:", "sx:"], r"^(?:::group::)?(\S+\.[cm]?[jt]sx?):$"),
            line(Test(Passed), &["(pass) "], r"^\(pass\) (.+?)(?: \[[\d.]+m?s\])?$"),
            line(Test(Failed), &["(fail) "], r"^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$"),
            line(Test(Skipped), &["(skip) ", "(todo) "], r"^\((?:skip|todo)\) (.+?)(?: \[[\d.]+m?s\])?$"),
            line(Test(Broken), &["# Unhandled error"], r"^# Unhandled error between tests$"),
            line(Recap, &[" failed:", " skipped:", " todo:"], r"^\d+ tests? (?:failed|skipped|todo):$"),
            line(MoreCounts, &[" pass", " fail", " skip", " todo"], r"^ +(\d+ (?:pass|fail|skip|todo))$"),
            line(End, &[" across "], r"^Ran \d+ tests? across \d+ files?\."),
            line(StoppedEarly, &["Bailed out after"], r"^Bailed out after"),
        ],
    )
};

const PACKAGE_MANAGERS: Runner = Runner::new(
    "",
    &[],
    &[
        line(NothingToRun, &["Missing script", "no test specified"], r"Missing script|^Error: no test specified"),
        line(NothingToRun, &["Could not read package.json"], r"^npm "),
        line(StoppedEarly, &["ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"], ""),
        // Yarn 1 stops at the first red member of a workspace.
        line(StoppedEarly, &["yarnpkg.com/en/docs/cli/workspaces"], ""),
    ],
);
