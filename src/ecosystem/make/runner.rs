//! Tests that a Makefile, or a task runner of its kind, starts.

use super::recipe;
use crate::ecosystem::project_root::ProjectRoot;
use crate::ecosystem::testing::{FileKind, Precedence, Program, Testing};
use crate::report::Meaning::*;
use crate::report::{Pattern, Runner, line};

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

pub const TESTING: Testing = Testing {
    detect,
    precedence: Precedence::TaskRunner,
    runners: &[MAKE],
    shims: &[],
    languages: &[],
    files: &[(FileKind::Recipe, MAKEFILES), (FileKind::Recipe, &["*.mk", "meson.build"])],
    settings: &[],
    programs: &[
        (builder(MAKEFILES), &["make", "gmake", "${MAKE}"]),
        (builder(&["justfile", "Justfile"]), &["just"]),
        (builder(&["Taskfile.yml"]), &["task"]),
        (builder(&[]), &["meson"]),
    ],
};

const fn builder(files: &'static [&'static str]) -> Program {
    Program::Builder { files, folder_flags: &["-C", "--directory"], shell_text: recipe::shell_text }
}

static TEST: Pattern = Pattern::new(r"^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *::?(?:[^=:]|$)");
static CHECK: Pattern = Pattern::new(r"^(?:[\w.-]+ +)*check(?: +[\w.-]+)* *::?(?:[^=:]|$)");

fn detect(root: &ProjectRoot<'_>) -> Option<String> {
    let makefile = root.text(MAKEFILES.iter().find(|name| root.has(name))?);
    let targets = [(&TEST, "make test"), (&CHECK, "make check")];
    targets.into_iter().find(|(target, _)| target.is_in(&makefile)).map(|(_, command)| command.to_owned())
}

const MAKE: Runner = Runner::new(
    "",
    &[],
    &[
        line(NoTool, &["make: "], r"^make: [^\s*]+: No such file or directory$"),
        line(NothingToRun, &["make: *** No "], r"^make: \*\*\* No (?:rule to make target '[^']*'\. |targets)"),
    ],
);
