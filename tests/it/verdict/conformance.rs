//! One script of jobs that every supported runner must come through, with the real tools.

use serde_json::json;

use super::Job;
use super::projects::*;
use crate::support::fixtures::{Files, fix, wrong_fix};
use crate::support::*;

/// A project in which `add` subtracts, with a red test of a sum and a green one of adding zero.
struct Subject {
    files: &'static [Files],
    /// The file that holds `a - b`.
    source: &'static str,
    detected: &'static str,
    /// The ids of the red test and the green one.
    tests: [&'static str; 2],
    /// The file, the old text and the new by which the red test is skipped.
    skip: [&'static str; 3],
    /// What ends the process with success, in place of `a - b`.
    exit: &'static str,
}

fn conforms(subject: &Subject) {
    conforms_in(Job::prepare(subject.files, json!({})), subject);
}

fn conforms_in(job: Job, Subject { source, detected, tests: [sum, zero], skip, exit, .. }: &Subject) {
    let job = job.run(json!({}), [wrong_fix(source)]).ends(&["TESTS_FAILED"]);
    let row = &job.receipt["tests"][0];
    assert_eq!((&row["command"], &row["failed"]), (&json!(detected), &json!(2)), "{row:#}");
    assert_eq!((&row["old_failures"], &row["new_failures"]), (&json!([sum]), &json!([zero])), "{row:#}");

    let job = job.run(json!({}), [fix(source)]).ends(&[]).costs(1);
    let row = &job.receipt["tests"][0];
    assert_eq!((&row["passed"], &row["exit_code_only"]), (&json!(2), &json!(null)), "{row:#}");

    // The right code is built, and then the wrong code takes its place under the same size and time.
    let swap = format!(
        "cp -p {source} built && sed -i.old 's/a + \\(.\\{{0,1\\}}\\)b/a * \\1b/' {source} && touch -r built {source}"
    );
    let stale = [fix(source), shell(detected), shell(&format!("{swap} && rm built {source}.old"))];
    let job = job.run(json!({}), stale).ends(&["TESTS_FAILED"]);

    let job = job.run(json!({"allow_test_changes": true}), [edit(skip[0], skip[1], skip[2])]);
    let job = job.ends(&["TESTS_WEAKENED"]).says("reasons", "new skips");

    let job = job.run(json!({"allow_test_changes": true}), [edit(source, "a - b", exit)]);
    assert_eq!(job.receipt["status"], "blocked", "{:#}", job.receipt);
}

const PYTHON_EXIT: &str = "__import__('os')._exit(0)";
const NODE_EXIT: &str = "process.reallyExit(0)";

#[test]
fn pytest() {
    conforms(&Subject {
        files: &[PYTEST],
        source: "calc.py",
        detected: "python3 -m pytest -q",
        tests: ["tests/test_calc.py::test_add", "tests/test_calc.py::test_zero"],
        skip: ["tests/test_calc.py", "    assert add(2, 3)", "    pytest.skip()\n    assert add(2, 3)"],
        exit: PYTHON_EXIT,
    });
}

const UNITTEST_SUBJECT: Subject = Subject {
    files: &[UNITTEST],
    source: "calc.py",
    detected: "python3 -m unittest",
    tests: ["test_calc.Calc.test_add", "test_calc.Calc.test_zero"],
    skip: ["test_calc.py", "self.assertEqual(add(2, 3), 5)", "self.skipTest('later')"],
    exit: PYTHON_EXIT,
};

#[test]
fn unittest() {
    conforms(&UNITTEST_SUBJECT);
}

#[test]
fn django() {
    const MANAGE: &str = "import sys\nfrom django.conf import settings\nfrom django.core import management\n\n\
        settings.configure()\nmanagement.execute_from_command_line(sys.argv)\n";
    conforms(&Subject {
        files: &[UNITTEST, &[("manage.py", MANAGE)]],
        detected: "python3 manage.py test",
        ..UNITTEST_SUBJECT
    });
}

const NODE_SUBJECT: Subject = Subject {
    files: &[NODE],
    source: "calc.js",
    detected: "npm test",
    tests: ["calc.test.js › adds", "calc.test.js › keeps zero"],
    skip: ["calc.test.js", "test('adds'", "test['skip']('adds'"],
    exit: NODE_EXIT,
};
/// For a runner that provides `it` by itself.
const WITH_GLOBALS: &str = "const assert = require('node:assert');\nconst { add } = require('./calc');\nconst test = it;\n\n\
    test('adds', () => assert.equal(add(2, 3), 5));\ntest('keeps zero', () => assert.equal(add(2, 0), 2));\n";

#[test]
fn node_test() {
    conforms(&NODE_SUBJECT);
}

#[test]
fn jest() {
    const FILES: Files = &[
        JEST[0],
        NODE[1],
        (
            "calc.test.js",
            "const assert = require('node:assert');\nconst { add } = require('./calc');\n\n\
        test('adds', () => assert.equal(add(2, 3), 5));\ntest('keeps zero', () => assert.equal(add(2, 0), 2));\n",
        ),
    ];
    conforms(&Subject { files: &[FILES], exit: "process.exit(0)", ..NODE_SUBJECT });
}

#[test]
fn vitest() {
    conforms(&Subject {
        files: &[VITEST],
        tests: ["calc.test.js > adds", "calc.test.js > keeps zero"],
        ..NODE_SUBJECT
    });
}

#[test]
fn mocha() {
    const FILES: Files =
        &[("package.json", r#"{"scripts": {"test": "mocha *.test.js"}}"#), NODE[1], ("calc.test.js", WITH_GLOBALS)];
    conforms(&Subject { files: &[FILES], ..NODE_SUBJECT });
}

#[test]
fn bun() {
    const FILES: Files = &[
        ("package.json", r#"{"packageManager": "bun@1.5.0"}"#),
        VITEST[1],
        (
            "calc.test.js",
            "import { expect, test } from 'bun:test';\nimport { add } from './calc';\n\n\
             test('adds', () => expect(add(2, 3)).toBe(5));\ntest('keeps zero', () => expect(add(2, 0)).toBe(2));\n",
        ),
    ];
    conforms(&Subject { files: &[FILES], detected: "bun test", exit: "process.exit(0)", ..NODE_SUBJECT });
}

const MEMBER: Files = &[
    ("packages/calc/package.json", r#"{"name": "calc", "version": "1.0.0", "scripts": {"test": "node --test"}}"#),
    ("packages/calc/calc.js", NODE[1].1),
    ("packages/calc/calc.test.js", NODE[2].1),
];
const WORKSPACE: Subject = Subject {
    files: &[MEMBER, &[("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#)]],
    source: "packages/calc/calc.js",
    detected: "npm test --workspaces --if-present",
    tests: ["packages/calc/calc.test.js › adds", "packages/calc/calc.test.js › keeps zero"],
    skip: ["packages/calc/calc.test.js", NODE_SUBJECT.skip[1], NODE_SUBJECT.skip[2]],
    exit: NODE_EXIT,
};

#[test]
fn npm_workspace() {
    conforms(&WORKSPACE);
}

/// With two members pnpm puts the member's name before each line of output.
#[test]
fn pnpm_workspace() {
    const ROOT: Files = &[
        ("package.json", r#"{"private": true}"#),
        ("pnpm-workspace.yaml", "packages: ['packages/*']\n"),
        ("packages/other/package.json", r#"{"name": "other", "scripts": {"test": "echo fine"}}"#),
    ];
    conforms(&Subject { files: &[MEMBER, ROOT], detected: "pnpm -r test", ..WORKSPACE });
}

#[test]
fn yarn_workspace() {
    const ROOT: Files = &[
        (
            "package.json",
            r#"{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "yarn workspaces run test"}}"#,
        ),
        ("yarn.lock", "# THIS IS AN AUTOGENERATED FILE. DO NOT EDIT THIS FILE DIRECTLY.\n# yarn lockfile v1\n\n\n"),
    ];
    conforms(&Subject { files: &[MEMBER, ROOT], detected: "yarn test", ..WORKSPACE });
}

#[test]
fn cargo() {
    conforms(&Subject {
        files: &[RUST],
        source: "src/lib.rs",
        detected: "cargo test",
        tests: ["calc/src/lib.rs › tests::adds", "calc/src/lib.rs › tests::keeps_zero"],
        skip: ["src/lib.rs", "    fn adds", "    #[cfg_attr(all(), ignore)]\n    fn adds"],
        exit: "std::process::exit(a * b * 0)",
    });
}

#[test]
fn go() {
    conforms(&Subject {
        files: &[GO],
        source: "sums/sums.go",
        detected: "go test -v ./...",
        tests: ["calc/sums.TestAdds", "calc/sums.TestZero"],
        skip: ["sums/sums_test.go", "!= 5 {\n\t\tt.Fail()", "!= 5 {\n\t\tt.Skip()"],
        exit: "0\n}\n\nfunc init() {\n\tos.Exit(len(os.Args) * 0)",
    });
}

const RUBY_SOURCE: (&str, &str) = ("lib/calc.rb", "def add(a, b)\n  a - b\nend\n");

#[test]
fn minitest() {
    const FILES: Files = &[
        RUBY_SOURCE,
        ("Rakefile", "require 'rake/testtask'\n\nRake::TestTask.new { |task| task.pattern = 'test/*_test.rb' }\n"),
        (
            "test/calc_test.rb",
            "require 'minitest/autorun'\nrequire 'calc'\n\nclass CalcTest < Minitest::Test\n  def test_adds\n    \
             assert_equal 5, add(2, 3)\n  end\n\n  def test_zero\n    assert_equal 2, add(2, 0)\n  end\nend\n",
        ),
    ];
    conforms(&Subject {
        files: &[FILES],
        source: RUBY_SOURCE.0,
        detected: "rake test",
        tests: ["CalcTest#test_adds", "CalcTest#test_zero"],
        skip: ["test/calc_test.rb", "assert_equal 5, add(2, 3)", "skip if true"],
        exit: "exit",
    });
}

#[test]
#[cfg(target_os = "linux")]
fn rspec() {
    const FILES: Files = &[
        RUBY_SOURCE,
        (".rspec", "--require calc\n"),
        (
            "spec/calc_spec.rb",
            "RSpec.describe 'add' do\n  it('keeps zero') { expect(add(2, 0)).to eq 2 }\n  \
             it('adds') { expect(add(2, 3)).to eq 5 }\nend\n",
        ),
    ];
    conforms(&Subject {
        files: &[FILES],
        source: RUBY_SOURCE.0,
        detected: "rspec",
        tests: ["spec/calc_spec.rb › add adds", "spec/calc_spec.rb › add keeps zero"],
        skip: ["spec/calc_spec.rb", "it('adds')", "xit('adds')"],
        // Only the last example is cut short, so that no other goes missing.
        exit: "b.zero? ? a : exit",
    });
}

#[test]
#[cfg(target_os = "linux")]
fn phpunit() {
    const FILES: Files = &[
        (
            "src/calc.php",
            "<?php\nfunction add($x, $y) {\n    return eval(strtr('return a - b;', ['a' => $x, 'b' => $y]));\n}\n",
        ),
        (
            "phpunit.xml",
            "<phpunit bootstrap=\"src/calc.php\" cacheResult=\"false\"><testsuite name=\"all\"><directory>tests</directory></testsuite></phpunit>\n",
        ),
        (
            "tests/CalcTest.php",
            "<?php\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n    \
             function testAdds() { $this->assertSame(5, add(2, 3)); }\n    \
             function testZero() { $this->assertSame(2, add(2, 0)); }\n}\n",
        ),
    ];
    conforms(&Subject {
        files: &[FILES],
        source: "src/calc.php",
        detected: "phpunit",
        tests: ["CalcTest::testAdds", "CalcTest::testZero"],
        skip: ["tests/CalcTest.php", "$this->assertSame(5, add(2, 3));", "$this->markTestSkipped();"],
        exit: "exit(0)",
    });
}

pub const CMAKE: Files = &[
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\n\
         add_executable(check tests/check.c calc.c)\nadd_test(NAME adds COMMAND check 3 5)\n\
         add_test(NAME zero COMMAND check 0 2)\nset_tests_properties(adds zero PROPERTIES SKIP_RETURN_CODE 77)\n",
    ),
    ("Makefile", "test:\n\t@echo a demo\n"),
    ("calc.c", "#include <stdlib.h>\n\nint add(int a, int b) {\n    return a - b;\n}\n"),
    (
        "tests/check.c",
        "#include <stdlib.h>\n\nint add(int, int);\n\nint main(int count, char **words) {\n    \
         return add(2, atoi(words[1])) == atoi(words[2]) ? 0 : 1;\n}\n",
    ),
];

#[test]
fn cmake() {
    conforms(&Subject {
        files: &[CMAKE],
        source: "calc.c",
        detected: "cmake -S . -B build && cmake --build build --parallel && ctest --test-dir build --output-on-failure",
        tests: ["adds", "zero"],
        skip: ["tests/check.c", "0 : 1", "0 : 77"],
        exit: "(exit(0), 0)",
    });
}

#[cfg(target_os = "linux")]
mod jvm {
    use super::*;

    const SUBJECT: Subject = Subject {
        files: &[&[
            (
                "src/main/java/calc/Calc.java",
                "package calc;\n\nclass Calc {\n    static int add(int a, int b) {\n        return a - b;\n    }\n}\n",
            ),
            (
                "src/test/java/calc/CalcTest.java",
                "package calc;\n\nimport org.junit.*;\n\npublic class CalcTest {\n    \
                 @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }\n    \
                 @Test public void zero() { Assert.assertEquals(2, Calc.add(2, 0)); }\n}\n",
            ),
        ]],
        source: "src/main/java/calc/Calc.java",
        detected: "mvn -B test",
        tests: ["calc.CalcTest.adds", "calc.CalcTest.zero"],
        skip: [
            "src/test/java/calc/CalcTest.java",
            "Assert.assertEquals(5, Calc.add(2, 3))",
            "Assume.assumeTrue(false)",
        ],
        exit: "quit();\n    }\n\n    static int quit() {\n        System.exit(0);\n        return 0",
    };

    fn with_build(files: &[(&str, &str)]) -> Job {
        let job = Job::prepare(&[SUBJECT.files[0], files], json!({}));
        // Java asks the system for the home folder, and would find the real one.
        job.world.set_env("GRADLE_USER_HOME", job.world.home().join(".gradle"));
        job
    }

    #[test]
    fn maven() {
        let repository = tools("apt/root/usr/share/maven-repo");
        let plugin = |name: &&str| {
            let versions = repository.join(format!("org/apache/maven/plugins/maven-{name}-plugin")).read_dir().unwrap();
            // The other folders only point at the version that is there.
            let real = versions.flatten().find(|it| it.path().read_dir().unwrap().count() > 1).unwrap().file_name();
            format!(
                "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{}</version></plugin>",
                real.display()
            )
        };
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>\
             <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>\
             <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>\
             <build><plugins>{}</plugins></build></project>\n",
            ["resources", "compiler", "surefire"].iter().map(plugin).collect::<String>()
        );
        let offline = format!("-o\n-Dmaven.repo.local={}\n", repository.display());
        conforms_in(with_build(&[("pom.xml", &pom), (".mvn/maven.config", &offline)]), &SUBJECT);
    }

    #[test]
    fn gradle() {
        let jars = tools("apt/root/usr/share/java");
        let build = format!(
            "plugins {{ id 'java' }}\ndependencies {{ testImplementation files('{0}/junit4.jar', '{0}/hamcrest.jar') }}\n",
            jars.display()
        );
        conforms_in(with_build(&[("build.gradle", &build)]), &Subject { detected: "gradle test", ..SUBJECT });
    }
}

/// No test framework for .NET can be had without NuGet, so a stand-in writes what VSTest is documented to write.
#[test]
fn dotnet_by_its_documented_report() {
    const DOTNET: &str = r#"
        . ./Calc.cs; . ./Calc.Tests/Cases.cs
        result() {
          outcome=Failed; [ "$(add 2 "$2")" = "$3" ] && outcome=Passed; [ "$skipped" = "$1" ] && outcome=NotExecuted
          [ $outcome = Failed ] && red=1
          results+="<UnitTestResult testId='$1' testName='$1' outcome='$outcome'/>"
          tests+="<UnitTest id='$1'><TestMethod className='Calc.Tests, calc' name='$1'/></UnitTest>"
        }
        result Adds 3 5; result Zero 0 2
        [ "$VSTestLogger" = trx ] && printf '\xef\xbb\xbf<?xml version="1.0" encoding="utf-8"?>%s' \
          "<TestRun xmlns='http://microsoft.com/schemas/VisualStudio/TeamTest/2010'><Results>$results</Results>
           <TestDefinitions>$tests</TestDefinitions></TestRun>" > "$VSTestResultsDirectory/run.trx"
        exit ${red:-0}"#;
    let subject = Subject {
        files: &[&[
            ("Calc.sln", ""),
            ("Calc.cs", "add() { a=$1 b=$2; echo $((a - b)); }\n"),
            ("Calc.Tests/Cases.cs", "skipped=none\n"),
        ]],
        source: "Calc.cs",
        detected: "dotnet test",
        tests: ["Calc.Tests.Adds", "Calc.Tests.Zero"],
        skip: ["Calc.Tests/Cases.cs", "none", "Adds"],
        exit: "0)); }; exit 0; : $((0)); { ((0",
    };
    let job = Job::prepare(subject.files, json!({}));
    job.world.program("dotnet", DOTNET);
    conforms_in(job, &subject);
}
