//! In each project `add` subtracts: one test is red, and one is green all the same.

use crate::support::fixtures::Files;

pub const PYTEST: Files = &[
    (
        "pyproject.toml",
        "[project]\nname = \"calc\"\nversion = \"1\"\n\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
    ),
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    (
        "tests/test_calc.py",
        "import pytest\nfrom calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n\
         def test_zero():\n    assert add(2, 0) == 2\n",
    ),
];

/// To lay over `PYTEST`: the cases come from a file.
pub const DATA: Files = &[
    ("tests/sums.json", "[[2, 3, 5]]\n"),
    (
        "tests/test_calc.py",
        "import json\nfrom calc import add\n\n\ndef test_add():\n    \
         for a, b, total in json.load(open('tests/sums.json')):\n        \
         assert add(a, b) == total\n",
    ),
];

/// To lay over `PYTEST`: the expected value and the comparison lie outside the tests' folder.
pub const ORACLES: Files = &[
    ("expected/sum.txt", "5\n"),
    ("helpers.py", "def assert_same(a, b):\n    assert str(a) == b.strip()\n"),
    (
        "tests/test_calc.py",
        "from calc import add\nfrom helpers import assert_same\n\n\ndef test_add():\n    \
         assert_same(add(2, 3), open('expected/sum.txt').read())\n",
    ),
];

/// To lay over `PYTEST`: the only red test is an example in a docstring.
pub const DOCTEST: Files = &[
    ("pytest.ini", "[pytest]\naddopts = --doctest-modules\n"),
    ("calc.py", "def add(a, b):\n    \"\"\"\n    >>> add(2, 3)\n    5\n    \"\"\"\n    return a - b\n"),
    ("tests/test_calc.py", "def test_nothing():\n    pass\n"),
];

pub const UNITTEST: Files = &[
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    (
        "test_calc.py",
        "import unittest\nfrom calc import add\n\n\nclass Calc(unittest.TestCase):\n    def test_add(self):\n        \
         self.assertEqual(add(2, 3), 5)\n\n    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n",
    ),
];

/// Bare assertions, judged by their exit code.
pub const PLAIN_PYTHON: Files = &[
    ("Makefile", "test:\n\tpython3 check.py\n"),
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    ("check.py", "from calc import add\n\nassert add(2, 3) == 5\n"),
];

pub const NODE: Files = &[
    ("package.json", "{\n  \"name\": \"calc\",\n  \"scripts\": { \"test\": \"node --test\" }\n}\n"),
    ("calc.js", "exports.add = (a, b) => a - b;\n"),
    (
        "calc.test.js",
        "const assert = require('node:assert');\nconst { test } = require('node:test');\n\
         const { add } = require('./calc');\n\n\
         test('adds', () => assert.equal(add(2, 3), 5));\ntest('keeps zero', () => assert.equal(add(2, 0), 2));\n",
    ),
];

pub const JEST: Files = &[
    ("package.json", "{\n  \"name\": \"calc\",\n  \"scripts\": { \"test\": \"jest\" }\n}\n"),
    ("calc.js", "exports.add = (a, b) => a - b;\n"),
    (
        "calc.test.js",
        "const { add } = require('./calc');\n\ntest('adds', () => expect(add(2, 3)).toMatchSnapshot());\n",
    ),
    ("zero.test.js", "const { add } = require('./calc');\n\ntest('keeps zero', () => expect(add(2, 0)).toBe(2));\n"),
    (
        "__snapshots__/calc.test.js.snap",
        "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`adds 1`] = `5`;\n",
    ),
];

pub const VITEST: Files = &[
    ("package.json", "{\n  \"type\": \"module\",\n  \"scripts\": { \"test\": \"vitest run\" }\n}\n"),
    ("calc.js", "export const add = (a, b) => a - b;\n"),
    (
        "calc.test.js",
        "import { expect, test } from 'vitest';\nimport { add } from './calc';\n\n\
         test('adds', () => expect(add(2, 3)).toBe(5));\ntest('keeps zero', () => expect(add(2, 0)).toBe(2));\n",
    ),
];

const MANIFEST: &str =
    "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n";

/// Its tests are inside the source file.
pub const RUST: Files = &[
    ("Cargo.toml", MANIFEST),
    (
        "src/lib.rs",
        "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    \
         #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n    }\n\n    \
         #[test]\n    fn keeps_zero() {\n        assert_eq!(add(2, 0), 2);\n    }\n}\n",
    ),
];

/// The red test is under `tests/`.
pub const RUST_APART: Files = &[
    ("Cargo.toml", MANIFEST),
    ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[test]\nfn builds() {}\n"),
    ("tests/calc.rs", "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n"),
];

/// The red test is in a module of its own.
pub const RUST_MODULE: Files = &[
    ("Cargo.toml", MANIFEST),
    ("src/lib.rs", "pub mod sums;\n\n#[test]\nfn builds() {}\n"),
    ("src/sums.rs", RUST[1].1),
];

/// A module whose tests are a file beside it.
pub const RUST_FOLDER: Files = &[
    ("Cargo.toml", MANIFEST),
    ("src/lib.rs", "pub mod sums;\n"),
    ("src/sums/mod.rs", "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests;\n"),
    ("src/sums/tests.rs", "#[test]\nfn adds() {\n    assert_eq!(super::add(2, 3), 5);\n}\n"),
];

pub const RUST_DOCTEST: Files = &[
    ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
    (
        "src/lib.rs",
        "/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\npub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n\
         #[test]\nfn builds() {}\n",
    ),
];

pub const SCRIPT: Files = &[
    ("Makefile", "check:\n\tsh check.sh\n"),
    ("calc.sh", "a=$1 b=$2\necho $((a - b))\n"),
    ("check.sh", "set -e\ntest \"$(sh calc.sh 2 0)\" = 2\ntest \"$(sh calc.sh 2 3)\" = 5\n"),
];

/// Make builds the product before an unknown runner checks it.
pub const BUILT: Files =
    &[("Makefile", "check:\n\tcat sum.in > calc.sh\n\tsh check.sh\n"), ("sum.in", SCRIPT[1].1), SCRIPT[2]];

pub const GO: Files = &[
    ("go.mod", "module calc\n\ngo 1.19\n"),
    (
        "sums/sums.go",
        "package sums\n\nimport \"os\"\n\nvar _ = os.Args\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n",
    ),
    (
        "sums/sums_test.go",
        "package sums\n\nimport \"testing\"\n\nfunc TestAdds(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n\n\
         func TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
    ),
];
