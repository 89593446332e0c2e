//! Testing Python: pytest, and unittest with Django's runner on top of it.

use super::detect::detect;
use super::source::PYTHON;
use crate::ecosystem::testing::{FileKind, Precedence, Program, SettingsFormat, Shim, TestSettings, Testing};
use crate::report::Meaning::*;
use crate::report::TestOutcome::Failed;
use crate::report::{ReportFiles, Runner, events, line};

#[rustfmt::skip]
pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::Language,
    runners: &[PYTEST, UNITTEST, INTERPRETER],
    shims: &[
        Shim::File("sitecustomize.py", include_str!("shims/sitecustomize.py")),
        Shim::File("grok_delegate_report.py", include_str!("shims/grok_delegate_report.py")),
        Shim::SearchPath("PYTHONPATH"),
    ],
    languages: &[&PYTHON],
    files: &[
        (FileKind::Hooks, &["conftest.py"]),
        (FileKind::Runner, &[
            "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py", ".coveragerc",
            "sitecustomize.py", "usercustomize.py", "*.dist-info/", "*.egg-info/entry_points.txt",
            // Elsewhere the extension is that of PyTorch weights.
            "/*.pth", "src/*.pth", "site-packages/*.pth",
        ]),
        // Python finds a module of such a name in the project before the real one.
        (FileKind::RunnerIfNew, &[
            "/pytest.py", "/pytest/", "/_pytest/", "/pluggy.py", "/pluggy/", "/unittest.py", "/unittest/", "/doctest.py",
            "/coverage.py", "/coverage/*.py", "/src/pytest.py", "/src/pytest/", "/src/_pytest/", "/src/pluggy.py",
            "/src/pluggy/", "/src/unittest.py", "/src/unittest/", "/src/doctest.py", "/src/coverage.py",
        ]),
    ],
    settings: &[
        TestSettings {
            path: "pyproject.toml",
            format: SettingsFormat::Toml {
                keys: &[
                    "tool/pytest", "tool/tox", "tool/coverage", "tool/poe/tasks", "tool/pdm/scripts",
                    "tool/hatch/envs/*/scripts", "project/entry-points/pytest11",
                ],
                member_lists: &[],
            },
        },
        TestSettings { path: "setup.cfg", format: SettingsFormat::Ini(&["[tool:pytest", "[coverage:", "[tox:", "[testenv"]) },
    ],
    programs: &[
        (Program::Wrapper, &["uv", "poetry", "pipenv", "pdm"]),
        (Program::Interpreter { module: Some(("-m", "py")) }, &["python"]),
    ],
};

const PYTEST: Runner = Runner {
    files: Some(ReportFiles::Requested("pytest.*.events", events::read)),
    ..Runner::new(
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
            line(Summary, &["no tests ran in"], r"^(?:=+ )?(no tests ran) in \d+\.\d+s(?: =+)?$"),
            line(Summary, &[" warning"], r"^(?:=+ )?(\d+ warnings?) in \d+\.\d+s(?: =+)?$"),
            // With -qq the progress lines are all there is.
            line(Ran, &["%]"], r"^[sxXFE]*\.[.sxXFE]* +\[ *\d+%\]$"),
            line(LastProgress, &["[100%]"], r"^[.sxXFE]+ +\[100%\]$"),
            line(
                Test(Failed),
                &["FAILED", "ERROR "],
                r"^(?:FAILED|ERROR|SUBFAILED[(\[].*?[)\]]) ([^\s:][^:]*?\.\w+(?:::[^\[]+?(?:\[.*?\])?)?)(?: - .*)?$",
            ),
            line(Details, &["= FAILURES =", "= ERRORS ="], r"^=+ \w+ =+$"),
            line(StoppedEarly, &["!! stopping after", "Interrupted: "], r"^!+ .* !+$"),
        ],
    )
};

const UNITTEST: Runner = Runner {
    files: Some(ReportFiles::Requested("unittest.*.events", events::read)),
    ..Runner::new(
        "unittest",
        &["-m unittest", "manage.py test"],
        &[
            line(Total, &["Ran "], r"^Ran (\d+) tests? in \d+\.\d+s$"),
            line(MoreCounts, &["OK (", "FAILED ("], r"^(?:OK|FAILED) \(([a-z ]+=\d+.*)\)$"),
            line(Test(Failed), &["FAIL: ", "ERROR: "], r"^(?:FAIL|ERROR): \S+ \((\S+\.\S+)\)(?: [(\[].*)?$"),
            line(Details, &["FAIL: ", "ERROR: "], r"^(?:FAIL|ERROR): \S+ \(\S+\)"),
        ],
    )
};

const INTERPRETER: Runner = Runner {
    noise: &["grok_delegate_report.py", "sitecustomize.py"],
    ..Runner::new(
        "",
        &[],
        &[
            line(NoTool, &[": No module named "], r"^\S*python[\d.]*(?:\.exe)?: No module named \w+$"),
            line(NoTool, &["error: Failed to "], r"^error: Failed to (?:spawn|download|fetch)"),
            line(NothingToRun, &["can't open file"], r"^\S*python[\d.]*: can't open file"),
            line(Details, &["Traceback (most"], r"^Traceback"),
        ],
    )
};
