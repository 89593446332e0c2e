//! What a person sees at the command line.

use std::process::Stdio;

use regex::Regex;
use serde_json::json;

use crate::support::fixtures::{MAKE, fix, wrong_fix};
use crate::support::{Gate, Output, Project, World, codes, hold, say, shell};

/// The session without what differs from run to run: ids, times and the scratch folder.
fn steady(world: &World, output: &Output) -> String {
    let text = format!("exit {}\n{}", output.code.unwrap(), output.stdout).replace(world.root().to_str().unwrap(), "");
    let rules =
        [(r"(job|apply|show|resume) [0-9a-z]{8}\b", "$1 ID"), (r"(grok/\S+)-\w{4}", "$1-ID"), (r"\b[\d.]+s\b", "1s")];
    rules.iter().fold(text, |text, (pattern, with)| Regex::new(pattern).unwrap().replace_all(&text, *with).into())
}

/// Runs the binary on a pseudo-terminal, and gives all that it drew.
fn on_terminal(project: &Project, arguments: &[&str]) -> crate::support::Run {
    let script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let binary = env!("CARGO_BIN_EXE_grok-delegate");
    project.command("python3").args(["-c", script, binary]).args(arguments).env("TERM", "xterm")
}

#[test]
fn init_then_run_reads_well() {
    let world = World::new();
    let project = world.repository("project", MAKE);
    world.model().script("", [fix("calc.sh"), say("Fixed the sign.")]);

    let init = project.bridge(&["init"]).output();
    let run = project.bridge(&["run", "-"]).stdin("Fix the sign\n").output();

    insta::assert_snapshot!(steady(&world, &init), @r#"
    exit 0
    jobs are on  /project/.grok-mcp.json
      preset   standard
      tests    make check
      next     grok-delegate run "what to do"
    "#);
    insta::assert_snapshot!(steady(&world, &run), @r"
    exit 0
    ok  job ID
      branch   grok/fix-the-sign-ID
      changed  1 file, +1 -1: calc.sh
      tests    passed  make check  (1s)
      Grok     “Fixed the sign.”
      usage    scripted, high effort, 2 turns, 1 tool call, 220 tokens, $0.002, 1s
      sandbox  workspace

    diff --git a/calc.sh b/calc.sh
    --- a/calc.sh
    +++ b/calc.sh
    @@ -1,2 +1,2 @@
     a=$1 b=$2
    -echo $((a - b))
    +echo $((a + b))

      next     grok-delegate apply ID
    ");
    assert_eq!(project.bridge(&["show"]).output().stdout, run.stdout);
}

#[test]
fn a_blocked_job_shows_why() {
    let world = World::new();
    let project = world.project(MAKE);
    project.configure(json!({"repair_rounds": 0}));
    world.model().script("", [wrong_fix("calc.sh"), say("All tests pass.")]);

    let run =
        project.bridge(&["run", "Fix the sign", "--test", "test $(sh calc.sh 2 3 | tee /dev/stderr) = 5"]).output();

    let text = steady(&world, &run);
    assert!(text.starts_with("exit 4\nblocked  job ID\n  reason   TESTS_FAILED "), "{text}");
    assert!(text.contains("= 5  (exit 1, 1s)\n           │ 6\n  Grok     “All tests pass.”\n"), "{text}");
}

#[test]
fn init_keeps_an_existing_file_and_can_check_the_tests_at_no_cost() {
    let world = World::new();
    let project = world.project(MAKE);
    project.configure(json!({"preset": "max", "note": "ours"}));

    assert_eq!(project.json(&["init"])["preset"], "max");
    let red = project.bridge(&["init", "--check", "--json", "--preset", "Cheap"]).output().exits(4).json();
    project.write("calc.sh", "echo 5\n");
    project.bridge(&["init", "--check"]).output().success();

    assert_eq!(codes(&red["reasons"]), ["TESTS_FAILED"]);
    assert_eq!(project.read(".grok-mcp.json"), "{\n  \"preset\": \"cheap\",\n  \"note\": \"ours\"\n}\n");
    assert!(world.model().requests().is_empty() && project.branches().is_empty());
}

#[test]
fn init_outside_a_repository_suggests_only_what_works_there() {
    let folder = World::new().folder("notes");

    let init = folder.bridge(&["init"]).output().success();

    assert!(init.stdout.contains("only `ask` works here") && !init.stdout.contains(" run "), "{init}");
    folder.bridge(&["ask", "What is here?"]).output().success();
}

#[test]
fn flags_override_a_task_file_and_work_from_a_subfolder() {
    let world = World::new();
    let project = world.project(MAKE);
    world.model().script("From the flag", [fix("calc.sh")]);
    let task = json!({"objective": "From the file", "model": "scripted-small", "expected_artifacts": ["other"]});
    world.write("project/sub/task.json", format!("\u{feff}{task:#}").replace('\n', "\r\n"));
    let flags = ["--task", "@task.json", "--expect", "calc.sh", "--effort", "LOW", "--test", "true"];

    let receipt = world.folder("project/sub").json(&[&["run", "From the flag"], &flags[..]].concat());

    assert_eq!((&receipt["status"], &receipt["tests"][0]["command"]), (&json!("ok"), &json!("true")), "{receipt:#}");
    assert_eq!((&receipt["usage"]["model"], &receipt["usage"]["effort"]), (&json!("scripted-small"), &json!("low")));
    assert!(receipt["unified_diff"].as_str().unwrap().ends_with("-echo $((a - b))\n+echo $((a + b))\n"));
    assert_eq!(project.branches().len(), 1);
}

#[test]
fn no_tests_is_for_a_project_without_any_and_skips_none() {
    let world = World::new();
    let (untested, tested) = (world.project_named("untested", &MAKE[1..]), world.project(MAKE));
    world.model().script("", [wrong_fix("calc.sh")]);

    let receipt = untested.bridge(&["run", "Fix add", "--no-tests", "--json"]).output().success().json();

    assert_eq!(codes(&receipt["warnings"]), ["NOT_TESTED"]);
    tested.bridge(&["run", "Fix add", "--no-tests"]).output().exits(4);
}

#[test]
fn an_answer_alone_goes_to_stdout_and_findings_read_as_a_list() {
    let world = World::new();
    let project = world.project(MAKE);
    let finding =
        json!({"file": "calc.sh", "line": 2, "severity": "high", "title": "It divides", "failure_scenario": "b=0"});
    world.model().script("What is", [say("A calculator.")]);
    world.model().script("Look hard", [say(&json!({"summary": "One defect.", "findings": [finding]}).to_string())]);
    project.write("calc.sh", "a=$1 b=$2\necho $((a / b))\n");

    let ask = project.bridge(&["ask", "What is this?"]).output().success();
    let review = project.bridge(&["review", "Look hard"]).output().success();

    assert_eq!(ask.stdout, "A calculator.\n");
    assert!(ask.stderr.contains("1 turn, 0 tool calls, 110 tokens, $0.001"), "{ask}");
    assert_eq!(review.stdout, "One defect.\n\ncalc.sh:2: high: It divides\n  b=0\n");
}

#[test]
fn a_detached_job_can_be_listed_watched_steered_and_cancelled() {
    let (world, first, second) = (World::new(), Gate::new(), Gate::new());
    let project = world.project(MAKE);
    world.model().script("Fix add", [hold(&first), shell("echo one")]);
    world.model().script("Use plus", [fix("calc.sh"), hold(&second)]);

    let id = project.bridge(&["run", "--detach", "Fix add"]).output().success().stdout.trim().to_owned();
    first.wait_reached();
    let watch = project.bridge(&["watch", "--json", "--until-idle"]).spawn();
    watch.wait_for("\"working\"");
    let listed = project.bridge(&["jobs"]).output().success().stdout;
    project.bridge(&["steer", &id, "Use plus"]).output().success();
    first.release();
    second.wait_reached();
    watch.wait_for("calc.sh");
    let receipt = project.bridge(&["cancel", &id, "--json"]).output().success().json();

    assert!(
        listed.contains(&format!("{id}  running     execute")) && listed.contains("Fix add\n          └ working"),
        "{listed}"
    );
    assert!(project.read_on_branch(&receipt, "calc.sh").contains("a + b"));
    let last = watch.wait().success().json_lines().pop().unwrap();
    assert_eq!((&last["job_id"], &last["status"]), (&json!(id), &json!("cancelled")));
    assert!(last["cost_usd"].as_f64().unwrap() > 0.0, "{last}");
    project.bridge(&["show", &id]).output().exits(130);
}

#[test]
fn a_terminal_gets_help_live_views_and_colour_unless_it_asks_for_none() {
    let (world, gate) = (World::new(), Gate::new());
    let project = world.project(MAKE);
    world.model().script("", [fix("calc.sh"), hold(&gate)]);
    let green_ok = "\x1b[32m\x1b[1mok";

    let run = on_terminal(&project, &["run", "Fix add"]).spawn();
    run.wait_for("calc.sh");
    let watch = on_terminal(&project, &["watch", "--until-idle"]).spawn();
    watch.wait_for("running");
    gate.release();

    assert!(run.wait().success().stdout.contains(green_ok));
    assert!(watch.wait().success().stdout.rsplit("STATUS").next().unwrap().contains(green_ok));
    assert!(!on_terminal(&project, &["show"]).env("NO_COLOR", "1").output().success().stdout.contains('\x1b'));
    assert!(on_terminal(&project, &[]).output().success().stdout.contains("Exit codes"));
}

#[test]
fn a_closed_pipe_is_quiet_and_leaves_the_exit_code_alone() {
    let world = World::new();
    let project = world.project(MAKE);
    project.bridge(&["run", "Change nothing"]).output().exits(3);

    for (arguments, code) in
        [(&["show"][..], 3), (&["show", "--json"], 3), (&["jobs"], 0), (&["completions", "zsh"], 0)]
    {
        let (_, closed) = std::io::pipe().unwrap();
        let output = project.bridge(arguments).into_command().stdout(closed).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(code), &b""[..]), "{arguments:?}");
    }
}

#[test]
fn mistakes_exit_with_2_and_are_json_when_asked() {
    let world = World::new();
    let project = world.project(MAKE);

    for (arguments, code) in [
        (&["show", "zzzzzzzz", "--part", "diff"][..], "JOB_UNKNOWN"),
        (&["show"], "JOB_UNKNOWN"),
        (&["cancel", "../x"], "JOB_UNKNOWN"),
        (&["run", "x", "--max-turns", "0"], "TASK_INVALID"),
        (&["run", "x", "--no-such-flag"], "TASK_INVALID"),
        (&["run", "--task", "@absent.json"], "TASK_INVALID"),
        (&["ask", "x", "--effort", "lots"], "REASONING_EFFORT_INVALID"),
    ] {
        assert_eq!(project.bridge(arguments).output().exits(2).stdout, "");
        assert_eq!(project.bridge(arguments).arg("--json").output().exits(2).json()["error"]["code"], code);
    }
}

#[test]
fn logs_go_to_stderr_and_completions_load() {
    let world = World::new();
    let project = world.project(MAKE);
    world.set_env("GROK_DELEGATE_LOG", "trace");

    let models = project.bridge(&["models"]).output().success();
    let script = project.bridge(&["completions", "bash"]).output().success().stdout;

    assert_eq!(models.stdout, "scripted        low, medium, high, xhigh  (default)\nscripted-small  low, high\n");
    assert!(models.stderr.contains("DEBUG") || models.stderr.contains("TRACE"), "{models}");
    project.command("bash").stdin(script + "\ncomplete -p grok-delegate").output().success();
}
