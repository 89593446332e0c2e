//! Testing Java and Kotlin. Maven and Gradle write a JUnit report for each class by themselves.

use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Testing};
use crate::report::Meaning::*;
use crate::report::{ReportFiles, Runner, junit, line};
use crate::syntax::Language;

pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[MAVEN, GRADLE, BUILD_TOOLS],
    shims: &[],
    languages: &[&JAVA],
    files: &[
        (FileKind::Compiled, &["*.java", "*.kt", "*.scala", "*.groovy"]),
        (FileKind::Runner, &["maven.config", "junit-platform.properties", "testng.xml"]),
    ],
    settings: &[],
    programs: &[],
};

static JAVA: Language =
    Language::new(&["java"], || tree_sitter_java::LANGUAGE.into(), &[include_str!("queries.scm")], None);

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    let (tool, wrapper, goal) = match () {
        () if root.has_any(&gradle) => ("gradle", "gradlew", "test"),
        () if root.has("pom.xml") => ("mvn", "mvnw", "-B test"),
        () => return None,
    };
    Some(if root.has(wrapper) { format!("./{wrapper} {goal}") } else { format!("{tool} {goal}") })
}

const MAVEN: Runner = Runner {
    files: Some(ReportFiles::InBuild(
        &["target/surefire-reports/TEST-*.xml", "target/failsafe-reports/TEST-*.xml"],
        junit::read,
    )),
    noise: &["\tat org.junit.", "\tat org.apache.maven.", "\tat java.base/"],
    ..Runner::new(
        "Maven",
        &["mvn", "mvnw"],
        &[
            line(Total, &["Tests run: "], r"^(?:\[\w+\] )?Tests run: (\d+), .*, (?:Skipped|Flakes): \d+$"),
            line(MoreCounts, &["Tests run: "], r"^(?:\[\w+\] )?Tests run: \d+, (.*, (?:Skipped|Flakes): \d+)$"),
            line(End, &["Tests are skipped."], r"^\[INFO\] Tests are skipped\.$"),
            line(Details, &["<<< FAILURE!", "<<< ERROR!"], ""),
        ],
    )
};

const GRADLE: Runner = Runner {
    files: Some(ReportFiles::InBuild(&["build/test-results/*/TEST-*.xml"], junit::read)),
    keep_going: Some("--continue"),
    ..Runner::new("Gradle", &["gradle", "gradlew"], &[])
};

const BUILD_TOOLS: Runner = Runner::new(
    "",
    &[],
    &[
        line(NoTool, &["could not be resolved", "Could not resolve "], r"^\[ERROR\] |^> Could not resolve "),
        line(StoppedEarly, &[" SKIPPED"], r"^\[INFO\] .* \.* ?SKIPPED$"),
        line(StoppedEarly, &["The forked VM terminated"], ""),
        line(Details, &[" FAILED", "[ERROR] "], r"^\S.* > .* FAILED$|^\[ERROR\] "),
    ],
);
