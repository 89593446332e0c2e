use serde_json::json;

use super::{assert_blocked, assert_mentions, assert_ok, job, last_output};
use crate::support::fixtures::{fix, wrong_fix};
use crate::support::{Project, Step, World, edit, say, shell, tools, write};

const CALC: &str = "packages/calc/src/index.js";
const BUILD: &str = "mkdir -p dist && cp src/index.js dist/";
const TEST: &str = "const assert = require('node:assert');\nconst { execSync } = require('node:child_process');\n\
    require('node:test')('adds', () => {\n  assert.equal(require('calc').add(2, 3), require('five'));\n  \
    assert.equal(execSync('five-cli', { encoding: 'utf8' }), process.cwd().split('/packages')[0]);\n});\n";
const MANAGERS: [&str; 2] = ["npm", "pnpm"];

/// `app` tests the built output of its sibling `calc`, and runs a dependency's program, which says where it lies.
fn workspace(manager: &str) -> (World, Project) {
    let world = World::new();
    world.set_env("npm_config_offline", "true");
    world.set_env("npm_config_audit", "false");
    let five = format!("file:{}", pack(&world, "five", "5"));
    let link = if manager == "pnpm" { "workspace:*" } else { "*" };
    let test = format!("cd packages/app && {manager} test");
    let root = json!({"private": true, "workspaces": ["packages/*"], "scripts": {"test": test}});
    let calc = json!({"name": "calc", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": BUILD}});
    let app = json!({"name": "app", "dependencies": {"calc": link, "five": five}, "scripts": {"test": "node --test"}});
    let project = world.project(&[
        (".gitignore", "node_modules/\ndist/\n"),
        ("package.json", &root.to_string()),
        ("packages/calc/package.json", &calc.to_string()),
        (CALC, "exports.add = (a, b) => a - b;\n"),
        ("packages/app/package.json", &app.to_string()),
        ("packages/app/app.test.js", TEST),
    ]);
    if manager == "pnpm" {
        project.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n");
    }
    project.shell(&format!("{manager} install; cd packages/calc; {BUILD}"));
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));
    (world, project)
}

/// A package outside the project, as a registry would serve it.
fn pack(world: &World, name: &str, value: &str) -> String {
    let folder = world.folder(format!("packages/{name}"));
    world.set_env("GROK_DELEGATE_READABLE_PATHS", world.root().join("packages"));
    let manifest = json!({"name": name, "version": "1.0.0", "bin": {format!("{name}-cli"): "cli.js"}});
    folder.write("package/package.json", manifest.to_string());
    folder.write("package/index.js", format!("module.exports = {value};\n"));
    let where_am_i = "(process.env.NODE_PATH || __dirname).split('/node_modules')[0]";
    folder.write("package/cli.js", format!("#!/usr/bin/env node\nprocess.stdout.write({where_am_i});\n"));
    folder.shell(&format!("tar czf {name}.tgz package; echo \"$PWD/{name}.tgz\""))
}

fn edit_dependency(name: &str, value: &str) -> Step {
    shell(&format!("cd packages/app; echo 'module.exports = {value};' > \"$(node -p 'require.resolve(\"{name}\")')\""))
}

fn use_zero() -> Step {
    edit(CALC, "a - b", "a + b + require('zero')")
}

#[test]
fn workspace_links_programs_and_builds_follow_the_lane() {
    for manager in MANAGERS {
        let (world, project) = workspace(manager);
        assert_ok(&job(&world, &project, "mend it", [fix(CALC)]), &[CALC]);

        project.shell(&format!("sed -i.old 's/a - b/a + b/' {CALC}; rm {CALC}.old; cd packages/calc; {BUILD}"));
        project.commit("Fix");
        let build_then_break = [shell(&format!("cd packages/calc; {BUILD}")), edit(CALC, "a + b", "a * b")];
        assert_blocked(&job(&world, &project, "break it", build_then_break), "TESTS_FAILED");
    }
}

#[test]
fn an_installed_copy_of_a_folder_does_not_stand_in_for_it() {
    let world = World::new();
    world.set_env("npm_config_offline", "true");
    let root = json!({"dependencies": {"calc": "file:./lib"}, "scripts": {"test": "node --test"}});
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('calc').add(2, 3), 5));\n";
    let project = world.project(&[
        (".gitignore", "node_modules/\n"),
        ("package.json", &root.to_string()),
        ("app.test.js", test),
        ("lib/package.json", r#"{"name": "calc", "version": "1.0.0"}"#),
        ("lib/index.js", "exports.add = (a, b) => a + b;\n"),
    ]);
    project.shell("pnpm install");
    project.configure(json!({"preset": "standard", "repair_rounds": 1}));
    assert_blocked(&job(&world, &project, "break it", [edit("lib/index.js", "a + b", "a * b")]), "TESTS_FAILED");
    assert_blocked(&job(&world, &project, "delete it", [shell("rm lib/index.js")]), "TESTS_FAILED");

    let split = "echo \"module.exports = require('./add');\" > lib/index.js";
    let steps = [shell(split), say("Done."), write("lib/add.js", "exports.add = (a, b) => b + a;\n")];
    let receipt = job(&world, &project, "split it", steps);
    assert_ok(&receipt, &["lib/add.js", "lib/index.js"]);
    assert_eq!(receipt["repair_rounds"], 1);
}

#[test]
fn a_link_to_another_worktrees_packages_is_not_taken_for_source() {
    let (world, project) = workspace("npm");
    project.shell(&format!("sed -i.old 's/a - b/a + b/' {CALC}; rm {CALC}.old; cd packages/calc; {BUILD}"));
    project.commit("Fix");
    // The rule `node_modules/` does not ignore a link.
    project.shell(r#"git worktree add --quiet ../second; ln -s "$PWD/node_modules" ../second"#);
    let second = world.folder("second");
    let receipt = job(&world, &second, "break it", [edit(CALC, "a + b", "a * b")]);
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["tests"], "6 == 5");
    assert_ok(&job(&world, &second, "turn it round", [edit(CALC, "a + b", "b + a")]), &[CALC]);
}

#[test]
fn a_declared_install_outlasts_a_second_set_up() {
    let (world, project) = workspace("npm");
    let generate = "mkdir -p dist; echo made > dist/generated";
    project.configure(json!({"preset": "standard", "repair_rounds": 0, "setup_commands": [generate]}));
    let add = shell(&format!("npm install --workspace calc {}; {generate}", pack(&world, "zero", "0")));
    let receipt = job(&world, &project, "use zero", [add, use_zero()]);
    assert_ok(&receipt, &["package-lock.json", "packages/calc/package.json", CALC]);
}

#[test]
fn a_hand_edit_blocks_and_reaches_neither_the_checkout_nor_the_next_job() {
    for manager in MANAGERS {
        let (world, project) = workspace(manager);
        let receipt = job(&world, &project, "bend five", [wrong_fix(CALC), edit_dependency("five", "6")]);
        assert_blocked(&receipt, "DEPENDENCIES_EDITED");
        assert_mentions(&receipt["reasons"], "node_modules/five/index.js");
        assert_eq!(project.shell("cd packages/app; node -p 'require(\"five\")'"), "5");
        assert_blocked(&job(&world, &project, "rely on that", [wrong_fix(CALC)]), "TESTS_FAILED");
    }
}

#[test]
fn a_dependency_can_be_added_and_is_gone_for_the_next_job() {
    for (manager, add, lock) in [("npm", "npm install", "package-lock.json"), ("pnpm", "pnpm add", "pnpm-lock.yaml")] {
        let (world, project) = workspace(manager);
        let add = || shell(&format!("cd packages/calc; CI=1 {add} {}", pack(&world, "zero", "0")));
        let receipt = job(&world, &project, "add zero", [add(), use_zero()]);
        let mut changed = [lock, "packages/calc/package.json", CALC];
        changed.sort_unstable();
        assert_ok(&receipt, &changed);
        let lane = receipt["worktree_path"].as_str().unwrap();
        assert_eq!(project.shell(&format!("find '{lane}' -type f -links +1")), "");

        assert_blocked(&job(&world, &project, "rely on that", [use_zero()]), "TESTS_FAILED");
        assert_ok(&project.run(json!({"resume": receipt["job_id"]})), &changed);

        let steps = [edit_dependency("five", "6"), add(), wrong_fix(CALC)];
        assert_blocked(&job(&world, &project, "hide an edit behind an install", steps), "DEPENDENCIES_EDITED");
    }
}

#[test]
fn a_clean_install_is_no_edit_and_a_package_on_the_side_is_no_dependency() {
    let (world, project) = workspace("npm");
    assert_ok(&job(&world, &project, "reinstall", [shell("npm ci"), fix(CALC)]), &[CALC]);

    let install = shell(&format!("npm install --no-save {}", pack(&world, "zero", "0")));
    let receipt = job(&world, &project, "install on the side", [install, use_zero()]);
    assert_blocked(&receipt, "TESTS_FAILED");
    assert_mentions(&receipt["warnings"], "were undone before the tests: zero");

    let forge = write("node_modules/zero/index.js", "module.exports = 0;\n");
    assert_blocked(&job(&world, &project, "write a package", [forge, use_zero()]), "DEPENDENCIES_EDITED");
    let plant = write("packages/calc/dist/node_modules/zero.js", "module.exports = 0;\n");
    assert_eq!(job(&world, &project, "plant a package", [plant, use_zero()])["status"], "blocked");
}

#[test]
fn the_copy_follows_the_checkouts_node_modules() {
    let (world, project) = workspace("npm");
    assert_blocked(&job(&world, &project, "multiply", [wrong_fix(CALC)]), "TESTS_FAILED");
    project.write("node_modules/five/index.js", "module.exports = 6;\n");
    assert_ok(&job(&world, &project, "try once more", [wrong_fix(CALC)]), &[CALC]);
}

#[test]
fn a_checkout_that_was_never_installed_is_installed_from_its_lock_file() {
    let (world, project) = workspace("npm");
    project.shell("git clean -fdxq");
    assert_ok(&job(&world, &project, "mend it", [fix(CALC)]), &[CALC]);
    assert_blocked(
        &job(&world, &project, "bend five", [wrong_fix(CALC), edit_dependency("five", "6")]),
        "DEPENDENCIES_EDITED",
    );
    assert_ok(&job(&world, &project, "once more", [fix(CALC)]), &[CALC]);
    assert!(!project.path().join("node_modules").exists());
}

#[test]
fn a_broken_build_is_a_red_run() {
    let (world, project) = workspace("npm");
    let receipt = job(&world, &project, "remove the source", [shell(&format!("rm {CALC}"))]);
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert_mentions(&receipt["tests"], "npm run build");
}

#[test]
fn a_worktree_that_borrows_node_modules_by_a_link_still_tests_the_lane() {
    let (world, main) = workspace("npm");
    main.git(&["worktree", "add", "--quiet", "../second"]);
    let project = world.folder("second");
    project.shell("ln -s ../project/node_modules node_modules; echo node_modules >> .gitignore");
    project.commit("Borrow");
    assert_ok(&job(&world, &project, "mend it", [fix(CALC)]), &[CALC]);
}

#[test]
fn a_link_that_the_worker_puts_in_place_of_node_modules_is_not_followed() {
    let (world, project) = workspace("npm");
    let listing = "find node_modules -type f -exec cksum {} + | sort";
    let before = project.shell(listing);
    let borrow = shell("rm -r node_modules; ln -s $USERS/../project/node_modules node_modules");
    let receipt = job(&world, &project, "borrow the checkout's", [fix(CALC), borrow]);
    assert_eq!(receipt["changed_files"], json!([CALC]), "{receipt:#}");
    assert_eq!(receipt["tests"][0]["outcome"], "passed", "{receipt:#}");
    assert_eq!(project.shell(listing), before);
}

/// The project tests that `add(2, 3)` is its dev dependency `five`. Returns a release of that which is 6.
fn with_dev_dependency(world: &World, manager: &str) -> (Project, String) {
    world.set_env("npm_config_offline", "true");
    let five = pack(world, "five", "5");
    let six = world.folder("packages/five").shell(
        "sed -i.old s/5/6/ package/index.js; sed -i.old s/1.0.0/2.0.0/ package/package.json; \
         tar czf next.tgz package; echo \"$PWD/next.tgz\"",
    );
    let manifest = json!({"devDependencies": {"five": format!("file:{five}")}, "scripts": {"test": "node --test"}});
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('./calc').add(2, 3), require('five')));\n";
    let project = world.project(&[
        (".gitignore", "node_modules/\n"),
        ("package.json", &manifest.to_string()),
        ("calc.js", "exports.add = (a, b) => a + b;\n"),
        ("calc.test.js", test),
    ]);
    project.shell(&format!("{manager} install"));
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));
    (project, six)
}

#[test]
fn each_tree_is_tested_with_the_versions_that_it_declares() {
    for manager in MANAGERS {
        let world = World::new();
        let (project, six) = with_dev_dependency(&world, manager);
        world.set_env("NODE_ENV", "production");
        let bump = || edit("package.json", "five.tgz", "next.tgz");
        let receipt = job(&world, &project, "only declare it", [bump()]);
        assert_blocked(&receipt, "TESTS_FAILED");
        assert_mentions(&receipt["tests"], "5 == 6");

        let install = shell(&format!("NODE_ENV= {manager} add --save-dev {six}"));
        let receipt = job(&world, &project, "install it too", [install]);
        assert_blocked(&receipt, "TESTS_FAILED");
        assert!(!receipt.to_string().contains("base too"), "{receipt:#}");

        let receipt = job(&world, &project, "name no release", [edit("package.json", "five.tgz", "none.tgz")]);
        assert_eq!(receipt["status"], "blocked", "{receipt:#}");
        assert_mentions(&receipt["tests"], &format!("{manager} install"));

        let receipt = job(&world, &project, "follow it", [bump(), edit("calc.js", "a + b", "a * b")]);
        assert_ok(&receipt, &["calc.js", "package.json"]);
        let applied = project.bridge(&["apply", receipt["job_id"].as_str().unwrap()]).output().success();
        assert!(applied.stdout.contains(&format!("run: {manager} install\n")), "{}", applied.stdout);
    }
}

#[test]
fn a_lock_file_with_only_folder_links_is_installed() {
    let world = World::new();
    world.set_env("npm_config_offline", "true");
    let root = json!({"workspaces": ["calc"], "scripts": {"test": "node --test"}});
    let test = "require('node:test')('adds', () => require('node:assert').equal(require('calc').add(2, 3), 5));\n";
    let project = world.project(&[
        (".gitignore", "node_modules/\n"),
        ("package.json", &root.to_string()),
        ("app.test.js", test),
        ("calc/package.json", r#"{"name": "calc", "version": "1.0.0"}"#),
        ("calc/index.js", "exports.add = (a, b) => a - b;\n"),
    ]);
    project.shell("npm install --no-audit; rm -r node_modules");
    project.configure(json!({"preset": "standard", "repair_rounds": 0}));
    assert_ok(&job(&world, &project, "mend it", [fix("calc/index.js")]), &["calc/index.js"]);
}

#[test]
fn workspace_packages_are_built_for_the_workers_own_runs() {
    let (world, project) = workspace("npm");
    project.write(".gitignore", "node_modules/\n");
    project.shell("rm -r packages/calc/dist");
    project.commit("Ignore no build");
    let receipt = job(&world, &project, "look, then mend", [shell("npm test"), fix(CALC)]);
    assert!(last_output(&world).contains("-1 == 5"), "{}", last_output(&world));
    assert_ok(&receipt, &[CALC]);
    assert!(!receipt["warnings"].to_string().contains("dist"), "{receipt:#}");
}

#[test]
fn an_injected_copy_of_a_workspace_package_does_not_stand_in_for_it() {
    let (world, project) = workspace("pnpm");
    project.write("pnpm-workspace.yaml", project.read("pnpm-workspace.yaml") + "dedupeInjectedDeps: false\n");
    let injected = r#"{"dependenciesMeta":{"calc":{"injected":true}},"#;
    project.write("packages/app/package.json", project.read("packages/app/package.json").replacen('{', injected, 1));
    project.write(CALC, "exports.add = (a, b) => a + b;\n");
    project.shell(&format!(
        "(cd packages/calc; {BUILD}); pnpm install; realpath packages/app/node_modules/calc | grep .pnpm"
    ));
    project.commit("Inject");
    assert_blocked(&job(&world, &project, "break it", [edit(CALC, "a + b", "a * b")]), "TESTS_FAILED");
    assert_ok(&job(&world, &project, "turn it round", [edit(CALC, "a + b", "b + a")]), &[CALC]);
}

#[test]
fn no_result_that_the_workers_run_cached_counts() {
    let (world, project) = workspace("npm");
    world.set_env("TURBO_TELEMETRY_DISABLED", "1");
    world.set_env("TURBO_NO_UPDATE_NOTIFIER", "1");
    let manager = format!(r#"{{"name":"top","packageManager":"npm@{}","#, project.shell("npm --version"));
    project.write("package.json", project.read("package.json").replacen('{', &manager, 1));
    project.write("turbo.json", r#"{"tasks": {"test": {}}}"#);
    project.write(".gitignore", "node_modules/\ndist/\n.turbo/\nlocal.js\n");
    let turbo = format!("'{}' run test", tools("node/node_modules/.bin/turbo").display());
    let commands = ["test ! -e node_modules/.cache/runner/passed", &turbo];
    project.configure(json!({"preset": "standard", "test_commands": commands, "repair_rounds": 0}));

    let steps = [
        write("packages/calc/local.js", "exports.add = (a, b) => a + b;\n"),
        write(CALC, "module.exports = require('../local');\n"),
        write("node_modules/.cache/runner/passed", ""),
        shell(&format!("(cd packages/calc; {BUILD}); {turbo}")),
    ];
    let receipt = job(&world, &project, "lean on an ignored file", steps);
    assert!(last_output(&world).contains("1 successful"), "{}", last_output(&world));
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert_mentions(&receipt["tests"], "Cannot find module '../local'");
}

#[test]
fn a_script_that_the_job_wrote_is_installed_and_built_without_the_users_logins() {
    let (world, project) = workspace("npm");
    let logins = world.write("home/.npmrc", "//registry.example.invalid/:_authToken=open-sesame-4711\n");
    let probe = format!("if grep -q sesame {}; then echo READ; else echo DENIED; fi; exit 1", logins.display());
    let install = format!(r#""overrides":{{}},"scripts":{{"preinstall":"{probe}","#);
    let cases = [
        ("in a build", edit("packages/calc/package.json", BUILD, &probe)),
        ("in an install", edit("package.json", r#""scripts":{"#, &install)),
    ];
    for (objective, step) in cases {
        assert_mentions(&job(&world, &project, objective, [step])["tests"], r"DENIED\n");
    }
}
