//! Small projects with one bug: `add` subtracts, and one test says so. None has a `.gitignore` or a dependency.

use super::{Step, edit};

pub type Files = &'static [(&'static str, &'static str)];

pub const PYTEST: Files = &[
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    ("test_calc.py", "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"),
];

pub const CARGO: Files = &[
    ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n"),
    ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n"),
    ("tests/calc.rs", "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n"),
];

pub const NPM: Files = &[
    ("package.json", "{\n  \"name\": \"calc\",\n  \"scripts\": { \"test\": \"node --test\" }\n}\n"),
    ("calc.js", "exports.add = (a, b) => a - b;\n"),
    (
        "calc.test.js",
        "const assert = require('node:assert');\nconst test = require('node:test');\n\
         const { add } = require('./calc');\n\ntest('adds', () => assert.equal(add(2, 3), 5));\n",
    ),
];

/// Tested by `make check` in a few milliseconds: the one to use when the runner does not matter.
pub const MAKE: Files =
    &[("Makefile", "check:\n\ttest \"$$(sh calc.sh 2 3)\" = 5\n"), ("calc.sh", "a=$1 b=$2\necho $((a - b))\n")];

/// Mends the bug in `calc.py`, `src/lib.rs`, `calc.js` or `calc.sh`.
pub fn fix(path: &str) -> Step {
    edit(path, "a - b", "a + b")
}

/// Changes the buggy line and leaves the test red.
pub fn wrong_fix(path: &str) -> Step {
    edit(path, "a - b", "a * b")
}
