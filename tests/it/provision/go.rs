use serde_json::json;

use super::{assert_blocked, assert_ok, job, test_log};
use crate::support::fixtures::{fix, wrong_fix};
use crate::support::{Gate, World, hold, shell};

const TEST: &str = "package calc\n\nimport (\n\t\"testing\"\n\n\t\"example.invalid/five\"\n)\n\n\
    func TestAdd(t *testing.T) {\n\tif Add(2, 3) != five.Five {\n\t\tt.Fail()\n\t}\n}\n";

/// One test, since each new build cache compiles the standard library.
#[test]
fn go_downloads_builds_and_tests_while_confined_and_its_module_cache_stays_true() {
    let world = World::new();
    let proxy = world.folder("proxy/example.invalid/five/@v");
    proxy.write("v1.0.0.info", r#"{"Version": "v1.0.0"}"#);
    proxy.write("v1.0.0.mod", "module example.invalid/five\n");
    proxy.write("example.invalid/five@v1.0.0/five.go", "package five\n\nconst Five = 5\n");
    proxy.shell(
        "python3 -c 'import sys, zipfile; zipfile.ZipFile(\"v1.0.0.zip\", \"w\").write(sys.argv[1])' */*/five.go",
    );
    world.set_env("GOPROXY", format!("file://{}/proxy", world.root().display()));
    world.set_env("GOSUMDB", "off");
    world.set_env("GOFLAGS", "-modcacherw -vet=off");
    world.set_env("GOMODCACHE", world.home().join("modules"));
    let project = world.project(&[
        ("go.mod", "module calc\n\ngo 1.19\n\nrequire example.invalid/five v1.0.0\n"),
        ("calc.go", "package calc\n\nfunc Add(a, b int) int { return a - b }\n"),
        ("calc_test.go", TEST),
    ]);
    project.shell("go mod tidy; go clean -modcache");
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));

    let receipt = job(&world, &project, "mend it", [fix("calc.go"), shell("go test -v ./...")]);
    assert_ok(&receipt, &["calc.go"]);
    assert!(!test_log(&project, &receipt).contains("(cached)"));

    project.shell("go mod download");
    let (theirs, ours) =
        ("$USERS/modules/example.invalid/five@v1.0.0/five.go", "$GOMODCACHE/example.invalid/five@v1.0.0/five.go");
    let bend = |source| shell(&format!("chmod u+w {source}; echo 'package five; const Five = 6' > {source}"));
    let receipt = job(&world, &project, "bend five", [wrong_fix("calc.go"), bend(theirs), bend(ours)]);
    assert_blocked(&receipt, "DEPENDENCIES_EDITED");
    assert_blocked(&receipt, "TESTS_FAILED");

    let gate = Gate::new();
    world.model().script("wait for the user", [fix("calc.go"), hold(&gate)]);
    let running = project.bridge(&["--json", "run", "wait for the user"]).spawn();
    gate.wait_reached_by(1);
    project.shell(&format!("chmod u+w {theirs}; echo '// Mine.' >> {theirs}"));
    gate.release();
    assert_ok(&running.wait().json(), &["calc.go"]);
    project.shell(&format!("grep 'Five = 5' {theirs}; grep Mine {theirs}"));
}
