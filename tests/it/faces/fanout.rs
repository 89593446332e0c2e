//! `grok-delegate fanout`

use serde_json::{Value, json};

use crate::support::fixtures::{MAKE, fix};
use crate::support::{Gate, Output, World, codes, fail, hold, say};

fn by_label(output: &Output, label: &str) -> Value {
    output
        .json_lines()
        .into_iter()
        .find(|line| line["label"] == label)
        .unwrap_or_else(|| panic!("no {label}: {output}"))
}

#[test]
fn each_job_gets_a_line_and_one_failure_stops_no_other() {
    let world = World::new();
    let project = world.project(MAKE);
    world.model().script("Break", [fail(400)]);
    world.model().script("Explain", [say("It subtracts.")]);
    world.model().script("Fix add", [fix("calc.sh")]);
    world.write("batch/fix.md", "\u{feff}Fix add\r\n");
    let lines = [
        "\u{feff}{\"label\": \"broken\", \"prompt\": \"Break\"}",
        "  ",
        r#"{"prompt": "Explain"}"#,
        r#"{"label": 7, "kind": "Execute", "prompt_file": "fix.md", "expected_artifacts": ["calc.sh"]}"#,
    ];
    world.write("batch/jobs.jsonl", lines.join("\r\n"));

    let output = project.bridge(&["fanout", "../batch/jobs.jsonl", "-p", "1"]).output().exits(1);

    assert_eq!(codes(&by_label(&output, "broken")["reasons"]), ["WORKER_ERROR"]);
    assert_eq!(by_label(&output, "3")["answer"], "It subtracts.");
    assert!(by_label(&output, "7")["unified_diff"].as_str().unwrap().contains("+echo $((a + b))"));
    insta::assert_snapshot!(output.stderr, @r"
    3 jobs, 1 at a time
    [1/3] broken: failed
    [2/3] 3: ok
    [3/3] 7: ok
    2 ok, 1 failed; total cost $0.003
    ");
}

#[test]
fn a_bad_line_is_named_before_anything_is_spent() {
    let world = World::new();
    let project = world.project(MAKE);

    for (line, cause) in [
        (r#"{"prompt": "x""#, "column 14"),
        (r#"[{"prompt": "x"}]"#, "no JSON object"),
        (r#"{"prompt": "x", "kind": "write"}"#, "execute, consult, review"),
        (r#"{"prompt": "x", "modle": "y"}"#, "modle"),
        (r#"{"prompt": "x", "objective": "y"}"#, "more than one"),
        (r#"{"prompt_file": "absent.md"}"#, "absent.md"),
        (r#"{"label": "x"}"#, "objective"),
        (r#"{"prompt": "x", "test_commands": []}"#, "test_commands"),
        (r#"{"prompt": "x", "kind": "execute", "base_ref": "nowhere"}"#, "nowhere"),
        (r#"{"prompt": "x", "schema": "essay"}"#, "`schema`"),
    ] {
        let file = format!("{{\"prompt\": \"Fine\"}}\n\n{line}\n");
        let output = project.bridge(&["fanout", "-"]).stdin(file).output().exits(2);
        assert!(output.stderr.contains("line 3: ") && output.stderr.contains(cause), "{output}");
    }
    assert_eq!(project.json(&["jobs"]), json!({"jobs": []}));
}

#[test]
fn jobs_run_together_up_to_the_limit_and_ctrl_c_starts_no_more() {
    let (world, gate) = (World::new(), Gate::new());
    let project = world.project(MAKE);
    world.model().script("", [hold(&gate)]);
    let fanout = project.bridge(&["fanout", "-", "-p", "2"]).stdin("{\"prompt\": \"Wait\"}\n".repeat(5)).spawn();
    gate.wait_reached_by(2);

    fanout.signal("INT");

    let output = fanout.wait().exits(130);
    assert!(output.stderr.contains("2 cancelled, 3 not started"), "{output}");
    assert_eq!(project.json(&["jobs"])["jobs"].as_array().unwrap().len(), 2);
    world.assert_no_process_is_left();
}

#[test]
fn a_line_may_name_another_project_and_an_unknown_cost_is_not_zero() {
    let world = World::new();
    world.project_named("other", MAKE);
    world.model().hide_cost();
    let file = world.write("jobs.jsonl", r#"{"prompt": "Look", "project_root": "other"}"#);

    let output = world.bridge(&["fanout"]).arg(file).dir(world.home()).output().success();

    assert!(output.stderr.ends_with("1 ok; total cost unknown\n"), "{output}");
}
