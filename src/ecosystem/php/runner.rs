//! Testing PHP with PHPUnit.

use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Program, SettingsFormat, Shim, TestSettings, Testing};
use crate::report::Meaning::*;
use crate::report::{ReportFiles, Runner, junit, line};
use crate::syntax::Language;

const SETTINGS: &[&str] = &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];

pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[PHPUNIT],
    // `vendor/bin/phpunit` is not found through `PATH`, but the `php` in its first line is.
    shims: &[
        Shim::Interposer(
            "php",
            r#"case $1 in *phpunit | *phpunit.phar | */bin/pest) script=$1; shift; set -- "$script" --log-junit "$results/phpunit.$$.xml" "$@" ;; esac"#,
        ),
        Shim::Interposer("phpunit", r#"set -- --log-junit "$results/phpunit.$$.xml" "$@""#),
    ],
    languages: &[&PHP],
    files: &[(FileKind::Runner, SETTINGS)],
    settings: &[TestSettings {
        path: "composer.json",
        format: SettingsFormat::Json { keys: &[], member_lists: &[], scripts: "scripts" },
    }],
    programs: &[
        (Program::Interpreter { module: None }, &["php"]),
        (Program::Scripts { file: "composer.json", folder_flags: &["-d", "--working-dir"] }, &["composer"]),
    ],
};

static PHP: Language =
    Language::new(&["php"], || tree_sitter_php::LANGUAGE_PHP.into(), &[include_str!("queries.scm")], None);

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let manifest = root.has_any(SETTINGS).then(|| root.text("composer.json"))?;
    let command = match () {
        () if manifest.contains("\"pestphp/pest\"") => "vendor/bin/pest",
        () if manifest.contains("\"phpunit/phpunit\"") || root.directory.join("vendor/bin/phpunit").exists() => {
            "vendor/bin/phpunit"
        }
        () => "phpunit",
    };
    Some(command.to_owned())
}

const PHPUNIT: Runner = Runner {
    files: Some(ReportFiles::Requested("phpunit.*.xml", junit::read)),
    ..Runner::new(
        "PHPUnit",
        &["phpunit", "pest"],
        &[
            line(Total, &["OK ("], r"^OK \((\d+) tests?, \d+ assertions?\)$"),
            line(Total, &[", Assertions: "], r"^Tests: (\d+), Assertions: "),
            line(MoreCounts, &[", Assertions: "], r"^Tests: \d+, Assertions: \d+(.*)$"),
            line(End, &["No tests executed!"], r"^No tests executed!$"),
            line(Details, &["There was ", "There were "], r"^There (?:was|were) \d+ (?:failure|error)s?:$"),
        ],
    )
};
