//! Paths into the checkout, in variables, included files and links, mean the lane.

use serde_json::json;

use super::{assert_blocked, assert_mentions, assert_ok, job, last_output};
use crate::support::fixtures::{MAKE, fix, wrong_fix};
use crate::support::{Project, World, shell};

const CALC: &str = "calc.sh";

pub fn project_that_tests(world: &World, ignored: &str, commands: &[&str]) -> Project {
    let project = world.project_named("home/code/app", &[MAKE, &[(".gitignore", ignored)]].concat());
    project.configure(json!({"preset": "standard", "test_commands": commands, "repair_rounds": 0}));
    project
}

fn adds(script: &str) -> String {
    format!("test \"$(sh {script} 2 3)\" = 5")
}

/// Without the confinement, tests that ran the checkout's code would fail the mend and then pass the break.
fn assert_tests_the_lane(world: &World, project: &Project) {
    assert_ok(&job(world, project, "mend it", [fix(CALC)]), &[CALC]);
    world.settings("sandbox = 'off'");
    assert_ok(&job(world, project, "mend it unconfined", [fix(CALC)]), &[CALC]);
    project.write(CALC, project.read(CALC).replace("a - b", "a + b"));
    assert_blocked(&job(world, project, "break it", [shell("echo 'echo 0' > calc.sh")]), "TESTS_FAILED");
}

#[test]
fn a_variable_of_any_name_that_points_into_the_checkout_means_the_lane() {
    let world = World::new();
    let scripts = ["$ROOT/calc.sh", "${IN_A_LIST#*:}", "$BY_A_LINK/calc.sh", "${AN_OPTION#-I}/calc.sh"].map(adds);
    let project = project_that_tests(&world, "", &[&scripts.join(" && "), "test \"$BESIDE\" = \"$(cat beside)\""]);
    let top = project.path().display();
    project.shell("ln -s code/app ~/current");
    project.write("beside", format!("{top}-old"));
    world.set_env("ROOT", project.path());
    world.set_env("IN_A_LIST", format!("/usr/share:{top}/calc.sh"));
    world.set_env("BY_A_LINK", world.home().join("current"));
    world.set_env("AN_OPTION", format!("-I{top}"));
    world.set_env("BESIDE", format!("{top}-old"));
    assert_tests_the_lane(&world, &project);
}

#[test]
fn uv_works_in_the_lane_when_its_variable_names_the_checkout() {
    let world = World::new();
    let project = project_that_tests(&world, "", &["uv run --offline --no-project make check"]);
    world.set_env("UV_WORKING_DIR", project.path());
    assert_tests_the_lane(&world, &project);
}

#[test]
fn a_variable_that_names_what_the_lane_lacks_is_explained_and_stays_once_that_is_readable() {
    let world = World::new();
    let project = project_that_tests(&world, "data/\n", &["cat \"$DATA/cases\" && make check"]);
    project.write("data/cases", "2 3\n");
    world.set_env("DATA", project.path().join("data"));

    let receipt = job(&world, &project, "go without", [fix(CALC)]);
    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert_mentions(&receipt["hint"], "data/cases is in the checkout and not in the job's lane");
    assert_mentions(&receipt["hint"], ".worktreeinclude");

    world.settings("readable_paths = ['~/code/app/data']");
    assert_ok(&job(&world, &project, "read it in place", [fix(CALC)]), &[CALC]);
}

#[test]
fn a_line_of_an_included_file_means_the_lane_and_a_binary_file_is_copied_as_it_is() {
    let world = World::new();
    let command = format!(". ./.env && {} && {}", adds("$SRC/calc.sh"), adds("$FROM_HOME/calc.sh"));
    let project = project_that_tests(&world, ".env\nblob\n", &[&command, "cksum < blob | diff - blob.sum"]);
    let settings = format!("SRC={}\nFROM_HOME=$HOME/code/app\n", project.path().display());
    project.write(".env", &settings);
    project.write("blob", format!("\0{}\0", project.path().display()));
    project.shell("cksum < blob > blob.sum; printf '.env\\nblob\\n' > .worktreeinclude");
    assert_tests_the_lane(&world, &project);
    assert_eq!(project.read(".env"), settings);
}

fn project_with_a_link(world: &World) -> Project {
    let project = project_that_tests(world, "", &[&adds("linked/calc.sh"), "test -z \"$(git status --short)\""]);
    project.shell("mkdir linked; ln -s \"$PWD/calc.sh\" linked/calc.sh");
    project.commit("Link");
    project
}

#[test]
fn a_tracked_link_into_the_checkout_leads_into_the_lane_and_is_no_change() {
    let world = World::new();
    let project = project_with_a_link(&world);
    let again = shell("ln -sf \"$(readlink linked/calc.sh)\" linked/calc.sh; echo \"[$(git status --short)]\"");
    assert_ok(&job(&world, &project, "make it again", [again, fix(CALC)]), &[CALC]);
    assert!(last_output(&world).contains("[]"), "{}", last_output(&world));
    assert_tests_the_lane(&world, &project);
    assert!(!world.state().join("saved").exists());
}

#[test]
fn a_job_can_move_or_replace_such_a_link() {
    let world = World::new();
    let project = project_with_a_link(&world);
    let relative = job(&world, &project, "make it relative", [fix(CALC), shell("ln -sf ../calc.sh linked/calc.sh")]);
    assert_ok(&relative, &[CALC, "linked/calc.sh"]);
    assert_eq!(project.read_on_branch(&relative, "linked/calc.sh"), "../calc.sh");

    let moved = job(&world, &project, "move it", [wrong_fix(CALC), shell("mv linked/calc.sh moved")]);
    assert_eq!(project.read_on_branch(&moved, "moved"), project.path().join(CALC).to_str().unwrap());
    assert_ok(&job(&world, &project, "leave it", [fix(CALC)]), &[CALC]);
}
