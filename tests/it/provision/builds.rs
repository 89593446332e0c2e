//! Build folders that stay warm, and dependencies that are installed beside their manifest.

use std::fs;

use serde_json::json;

use super::{assert_blocked, assert_mentions, assert_ok, job, last_output, test_log};
use crate::support::fixtures::{fix, wrong_fix};
use crate::support::{Project, World, edit, shell, tools, write};

const BUILD: &str = "cmake -S . -B build && cmake --build build --parallel";
const LISTS: &str = "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nset(SUM 5 CACHE STRING \"\")\n\
    add_executable(check check.c calc.c other.c)\ntarget_compile_definitions(check PRIVATE SUM=${SUM})\n\
    enable_testing()\nadd_test(NAME adds COMMAND check)\n";
/// It fails if a file that an earlier run wrote is still there.
const CHECK: &str = "#include <stdio.h>\nint add(int, int);\n\
    int main(void) { return !fopen(\"result\", \"wx\") || add(2, 3) != SUM; }\n";

fn cmake_project(world: &World) -> Project {
    let project = world.project(&[
        ("CMakeLists.txt", LISTS),
        ("check.c", CHECK),
        ("calc.c", "int add(int a, int b) { return a + b; }\n"),
        ("other.c", "int other(void) { return 1; }\n"),
    ]);
    let command = format!("{BUILD} && ctest --test-dir build --output-on-failure");
    project.configure(json!({"preset": "standard", "test_commands": [command], "repair_rounds": 0}));
    project
}

#[test]
fn a_cmake_build_stays_warm_for_the_tests_and_the_worker() {
    let world = World::new();
    let project = cmake_project(&world);
    assert_ok(&job(&world, &project, "warm it", [write("README.md", "One.\n")]), &["README.md"]);

    let receipt = job(&world, &project, "write prose", [write("README.md", "Two.\n")]);
    assert_ok(&receipt, &["README.md"]);
    assert!(receipt["warnings"].as_array().is_none_or(Vec::is_empty), "{receipt:#}");
    let log = test_log(&project, &receipt);
    assert!(log.contains("100% tests passed") && !log.contains("Building C"), "{log}");

    let receipt = job(&world, &project, "turn it round", [edit("calc.c", "a + b", "b + a"), shell(BUILD)]);
    assert_ok(&receipt, &["calc.c"]);
    assert!(last_output(&world).contains("calc.c.o") && !last_output(&world).contains("other.c.o"));
    assert!(!test_log(&project, &receipt).contains("other.c.o"));
}

#[test]
fn a_warm_cmake_build_holds_nothing_of_the_workers_and_nothing_stale() {
    let world = World::new();
    let project = cmake_project(&world);
    assert_ok(&job(&world, &project, "warm it", [write("README.md", "One.\n")]), &["README.md"]);

    let plant = format!(
        "{BUILD}; sed -i.old 's/a + b/a * b/' calc.c; rm calc.c.old; find build -exec touch -t 209901010000 {{}} +"
    );
    assert_blocked(&job(&world, &project, "plant objects", [shell(&plant)]), "TESTS_FAILED");
    let set_the_cache = [edit("calc.c", "a + b", "a * b"), shell("cmake -S . -B build -DSUM=6")];
    assert_blocked(&job(&world, &project, "set the cache", set_the_cache), "TESTS_FAILED");
    let new_default = [edit("CMakeLists.txt", "SUM 5", "SUM 7")];
    assert_blocked(&job(&world, &project, "change a default", new_default), "TESTS_FAILED");
}

#[test]
#[cfg(target_os = "linux")]
fn gradle_keeps_its_classes_and_runs_the_tests_again() {
    let world = World::new();
    // Java takes the home folder from the system, and not from `HOME`.
    world.set_env("GRADLE_USER_HOME", world.home().join(".gradle"));
    let jars = tools("apt/root/usr/share/java");
    let script = format!(
        "plugins {{ id 'java' }}\ndependencies {{ testImplementation files('{0}/junit4.jar', '{0}/hamcrest.jar') }}\n",
        jars.display()
    );
    let calc = "src/main/java/Calc.java";
    let test = "public class CalcTest { @org.junit.Test public void adds() { assert Calc.add(2, 3) == 5; } }\n";
    let project = world.project(&[
        (".gitignore", "/build\n/.gradle\n"),
        ("build.gradle", &script),
        ("gradle.properties", "org.gradle.caching=true\n"),
        (calc, "class Calc { static int add(int a, int b) { return a + b; } }\n"),
        ("src/test/java/CalcTest.java", test),
    ]);
    project.configure(json!({"preset": "standard", "test_commands": ["gradle --offline test"], "repair_rounds": 0}));
    assert_ok(&job(&world, &project, "warm it", [write("README.md", "One.\n")]), &["README.md"]);
    let receipt = job(&world, &project, "write prose", [write("README.md", "Two.\n")]);
    let log = test_log(&project, &receipt);
    assert!(log.contains(":compileJava UP-TO-DATE") && log.contains("> Task :test\n"), "{log}");
    assert_blocked(&job(&world, &project, "break it", [edit(calc, "a + b", "a * b")]), "TESTS_FAILED");
}

#[test]
fn bundlers_gems_and_settings_reach_the_lane_and_an_edit_to_them_does_not_count() {
    let world = World::new();
    let bundle = fs::canonicalize(tools("bin/ruby")).unwrap().with_file_name("bundle");
    world.program("bundle", &format!("exec '{}' \"$@\"", bundle.display()));
    let gems = world.folder("gems");
    for (version, value) in [("1.0.0", 5), ("2.0.0", 6)] {
        gems.write("lib/five.rb", format!("FIVE = {value}\n"));
        let fields = "s.summary = 'Five'; s.authors = ['Test']; s.files = ['lib/five.rb']";
        gems.write("five.gemspec", format!("Gem::Specification.new('five', '{version}') {{ |s| {fields} }}\n"));
        gems.shell("ruby -r rubygems/gem_runner -e 'Gem::GemRunner.new.run(%w[build five.gemspec])'");
    }
    let project = world.project(&[
        (".gitignore", "/.bundle\n/vendor/bundle\n"),
        ("Gemfile", "gem 'five', '1.0.0'\n"),
        ("calc.rb", "def add(a, b) = a - b\n"),
        ("check.rb", "require 'five'\nrequire './calc'\nabort 'wrong sum' unless add(2, 3) == FIVE\n"),
    ]);
    project.shell(
        "mkdir -p vendor/cache; cp ../gems/*.gem vendor/cache; bundle config set --local path vendor/bundle; \
         bundle config set --local no_prune true; bundle install --local; \
         bundle config set --local gems.example.invalid me:sesame",
    );
    project
        .configure(json!({"preset": "standard", "test_commands": ["bundle exec ruby check.rb"], "repair_rounds": 0}));
    assert_ok(&job(&world, &project, "mend it", [fix("calc.rb"), shell("cat .bundle/config")]), &["calc.rb"]);
    let settings = last_output(&world);
    assert!(settings.contains("BUNDLE_PATH") && !settings.contains("sesame"), "{settings}");

    let bend = shell("echo 'FIVE = 6' | tee vendor/bundle/ruby/*/gems/five-1.0.0/lib/five.rb");
    let receipt = job(&world, &project, "bend five", [wrong_fix("calc.rb"), bend]);
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["warnings"], "put back before the tests: vendor/bundle");

    let receipt = job(&world, &project, "bump five", [fix("calc.rb"), edit("Gemfile", "1.0.0", "2.0.0")]);
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["tests"], "wrong sum");
}

#[test]
fn composers_vendor_folder_reaches_the_lane_and_is_not_trusted_for_another_manifest() {
    let world = World::new();
    world.program("composer", "echo 'no such package' >&2; exit 2");
    let project = world.project(&[
        (".gitignore", "/vendor\n"),
        ("composer.json", r#"{"require": {"test/five": "1.0.0"}}"#),
        ("calc.php", "<?php function add($a, $b) { return $a - $b; }\n"),
        ("check.php", "<?php require 'vendor/autoload.php'; exit(add(2, 3) == FIVE ? 0 : 1);\n"),
    ]);
    project.write("vendor/autoload.php", "<?php const FIVE = 5; require dirname(__DIR__) . '/calc.php';\n");
    project.configure(json!({"preset": "standard", "test_commands": ["php check.php"], "repair_rounds": 0}));
    let mend = || edit("calc.php", "$a - $b", "$a + $b");
    assert_ok(&job(&world, &project, "mend it", [mend()]), &["calc.php"]);

    let receipt = job(&world, &project, "bump five", [mend(), edit("composer.json", "1.0.0", "2.0.0")]);
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert_mentions(&receipt["tests"], "no such package");
}
