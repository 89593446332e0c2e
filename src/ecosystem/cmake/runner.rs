//! Testing C and C++ with CTest.

use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Program, Testing};
use crate::report::Meaning::*;
use crate::report::TestOutcome::{Failed, Passed, Skipped};
use crate::report::{Pattern, Runner, line};
use crate::syntax::Language;

pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::BuildSystem,
    runners: &[CTEST],
    shims: &[],
    languages: &[&C_FAMILY],
    files: &[
        (FileKind::Compiled, &["*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hpp"]),
        (FileKind::Recipe, &["CMakeLists.txt"]),
        (FileKind::Runner, &["CTestCustom.cmake*"]),
    ],
    settings: &[],
    programs: &[(
        Program::Builder { files: &[], folder_flags: &[], shell_text: |_| String::new() },
        &["cmake", "ctest"],
    )],
};

static C_FAMILY: Language = Language::new(
    &["c", "cc", "cpp", "cxx", "h", "hpp"],
    || tree_sitter_cpp::LANGUAGE.into(),
    &[include_str!("queries.scm")],
    None,
);

static HAS_TESTS: Pattern = Pattern::new(r"(?i)^[ \t]*(?:enable_testing *\(|include *\( *CTest\b)");

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let command = "cmake -S . -B build && cmake --build build --parallel && ctest --test-dir build --output-on-failure";
    (root.has("CMakeLists.txt") && HAS_TESTS.is_in(&root.text("CMakeLists.txt"))).then(|| command.to_owned())
}

/// With no tests it exits with 0.
const CTEST: Runner = Runner {
    trusts_exit_codes: true,
    noise: &["] Built target ", "] Building ", "...   Passed "],
    ..Runner::new(
        "CTest",
        &["ctest"],
        &[
            line(Start, &["Test project "], r"^Test project \S"),
            line(NamesAll, &["Test project "], r"^Test project \S"),
            line(Test(Passed), &["  Passed "], r"^ *\d+/\d+ Test +#\d+: (.+?) \.*   Passed "),
            line(Test(Skipped), &["***"], r"^ *\d+/\d+ Test +#\d+: (.+?) \.*\*\*\*(?:Skipped|Not Run \(Disabled\))"),
            line(
                Test(Failed),
                &["***", "aborted"],
                r"^ *\d+/\d+ Test +#\d+: (.+?) \.*(?:Subprocess [a-z]+|Child aborted)?\*\*\*(?:Failed|Timeout|Exception|Not Run  )",
            ),
            line(End, &["% tests passed"], r"^\d+% tests passed"),
            line(End, &["No tests were found"], r"^No tests were found!!!$"),
            line(Details, &["***"], r"^ *\d+/\d+ Test +#\d+: .*\*\*\*(?:Failed|Timeout|Exception)"),
        ],
    )
};
