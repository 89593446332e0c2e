//! Testing .NET with VSTest, whose TRX report is asked for through the variables that MSBuild reads as properties.

use std::collections::HashMap;

use roxmltree::Document;

use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Shim, Testing};
use crate::report::Meaning::*;
use crate::report::{Listing, Reached, ReportFiles, Runner, TestOutcome, TestResult, line};
use crate::syntax::Language;

pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[VSTEST],
    shims: &[Shim::Default("VSTestLogger", "trx"), Shim::Default("VSTestResultsDirectory", "{shims}/results")],
    languages: &[&C_SHARP],
    files: &[(FileKind::Compiled, &["*.cs", "*.fs"]), (FileKind::Runner, &["*.runsettings", "xunit.runner.json"])],
    settings: &[],
    programs: &[],
};

static C_SHARP: Language =
    Language::new(&["cs"], || tree_sitter_c_sharp::LANGUAGE.into(), &[include_str!("queries.scm")], None);

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let is_project = |name: &String| [".sln", ".slnx", ".csproj", ".fsproj"].iter().any(|end| name.ends_with(end));
    root.names.iter().any(is_project).then(|| "dotnet test".to_owned())
}

const VSTEST: Runner = Runner {
    files: Some(ReportFiles::Requested("*.trx", read_trx)),
    ..Runner::new(
        "dotnet test",
        &["dotnet test"],
        &[
            line(Summary, &["!  - Failed:", "! - Failed:"], r"^\w+! +- (Failed: +\d+, Passed: +\d+, Skipped: +\d+)"),
            line(End, &["No test is available"], r"^No test is available"),
            line(StoppedEarly, &["Test Run Aborted"], r"^Test Run Aborted"),
            line(Details, &["  Failed "], r"^  Failed \S"),
        ],
    )
};

fn read_trx(text: &str) -> Listing {
    let Ok(document) = Document::parse(text) else { return Listing::default() };
    let named = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    let classes: HashMap<_, _> = named("TestMethod")
        .filter_map(|method| method.parent()?.attribute("id").zip(method.attribute("className")))
        .collect();
    let tests = named("UnitTestResult").map(|result| {
        let class = result.attribute("testId").and_then(|id| classes.get(id));
        let place = class.map(|class| format!("{}.", class.split(',').next().unwrap_or(class))).unwrap_or_default();
        // Some frameworks put the class in the test's name, and some do not.
        let name = result.attribute("testName").unwrap_or_default();
        let outcome = match result.attribute("outcome") {
            Some("Passed") => TestOutcome::Passed,
            Some("NotExecuted" | "Inconclusive" | "NotRunnable") => TestOutcome::Skipped,
            _ => TestOutcome::Failed,
        };
        TestResult::new(&place, name.strip_prefix(&place).unwrap_or(name), outcome)
    });
    Listing { tests: tests.collect(), reached: Reached::End }
}
