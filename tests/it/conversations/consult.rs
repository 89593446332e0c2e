//! Read-only questions, and answers that must fit a schema.

use serde_json::{Value, json};

use crate::support::*;

fn consult(project: &Project, task: Value) -> Value {
    project.mcp().call("consult", json!({"task": task})).json
}

#[test]
fn a_consult_reads_the_checkout_as_it_is_and_gives_the_final_answer() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.write("notes.txt", "not committed yet");
    world.model().script("", [read("notes.txt"), say("It subtracts.")]);

    let receipt = project.json(&["ask", "What does calc.sh do?"]);

    assert_eq!((&receipt["status"], &receipt["answer"]), (&json!("ok"), &json!("It subtracts.")), "{receipt:#}");
    let request = world.model().last_request();
    assert!(request.mentions("What does calc.sh do?") && request.mentions("not committed yet"));
    let tools = request.tools();
    assert!(
        tools.contains(&"web_search") && !tools.contains(&"write") && !tools.contains(&"search_replace"),
        "{tools:?}"
    );
    assert_eq!(project.branches(), [""; 0]);
}

#[test]
fn a_consult_cannot_write_with_a_tool_or_with_the_shell() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let before = project.checkout_state();
    let writes = "echo x > new.txt; rm Makefile; git commit --allow-empty -m x; git branch x; cat calc.sh";
    world.model().script("", [write("tool.txt", "x"), fixtures::fix("calc.sh"), shell(writes), say("Tried.")]);

    let receipt = consult(&project, json!({"objective": "Look"}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    let output = world.model().last_request().texts("tool").pop().unwrap();
    assert!(output.contains("a - b"), "the shell did not run: {output}");
    assert_eq!(project.checkout_state(), before);
    assert_eq!(project.git(&["branch", "--list", "x"]), "");
}

#[test]
fn without_confinement_a_consult_gets_no_shell() {
    let world = World::new();
    world.settings("sandbox = \"off\"\nsubagents = true");
    let project = world.project(fixtures::MAKE);
    world.model().script("", [shell("touch new.txt"), say("Tried.")]);

    assert_eq!(consult(&project, json!({"objective": "Look"}))["status"], "ok");

    assert_eq!(world.model().last_request().tools(), ["read_file", "list_dir", "grep", "web_search"]);
    assert!(!project.path().join("new.txt").exists());
}

#[test]
fn a_consult_is_shown_an_image_in_a_folder_without_git() {
    let world = World::new();
    let folder = world.folder("plain");
    folder.write(".grok-mcp.json", r#"{"preset": "cheap"}"#);
    // A black square, 32 pixels wide.
    let png = "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR4nGNgGNwAAACgAAGwBmIYAAAAAElFTkSuQmCC";
    folder.shell(&format!("echo {png} | base64 -d > shot.png"));
    world.model().script("", [read("shot.png"), say("Black.")]);

    let receipt = consult(&folder, json!({"objective": "What colour is shot.png?"}));

    assert_eq!(receipt["answer"], "Black.", "{receipt:#}");
    assert!(world.model().last_request().body.to_string().contains("data:image/"));
}

#[test]
fn consults_run_side_by_side() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let gate = Gate::new();
    world.model().script("", [hold(&gate), say("Yes.")]);
    let mcp = project.mcp();

    let calls: Vec<_> =
        (0..5).map(|n| mcp.start("consult", json!({"task": {"objective": format!("Is {n}?")}}))).collect();
    gate.wait_reached_by(5);
    gate.release();

    for call in calls {
        assert_eq!(call.wait().json["answer"], "Yes.");
    }
}

#[test]
fn a_long_answer_is_paged_whole() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let answer = (0..2000).map(|line| format!("Línea \"{line}\" of the answer.")).collect::<Vec<_>>().join("\n");
    world.model().script("", [say(&answer)]);
    let mcp = project.mcp();

    let first = mcp.call("consult", json!({"task": {"objective": "Go on at length"}}));
    assert!(first.bytes <= 8192, "{} bytes", first.bytes);

    let (mut paged, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page = mcp.call("poll", json!({"job_id": first.json["job_id"], "part": "answer", "offset": offset}));
        assert!(page.bytes <= 8192, "{} bytes", page.bytes);
        paged += &page.text;
        offset = page.json["next_offset"].clone();
    }
    assert_eq!(paged.trim_end(), answer);
}

#[test]
fn a_long_prompt_arrives_whole_and_a_slash_command_is_not_run() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let objective = format!("/context {} the end", "word ".repeat(45_000));

    assert_eq!(consult(&project, json!({"objective": objective}))["answer"], "Done.");

    assert!(world.model().last_request().mentions(&objective));
}

#[test]
fn each_shipped_schema_gives_a_structured_answer() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let finding = json!({"file": "calc.sh", "line": 2, "severity": "high", "title": "Sign", "failure_scenario": "2 3"});
    let step = json!({"action": "Mend the sign", "files": ["calc.sh"], "verification": "make check"});
    for (schema, answer) in [
        ("answer", json!({"answer": "It subtracts.", "unverified": []})),
        (
            "Verdict",
            json!({"verdict": "no", "summary": "-", "evidence": [{"source": "calc.sh:2", "observation": "-"}]}),
        ),
        ("findings", json!({"summary": "One.", "findings": [finding]})),
        ("plan", json!({"summary": "Short.", "steps": [step], "risks": []})),
    ] {
        let cue = format!("Use the {schema} form");
        world.model().script(&cue, [read("calc.sh"), say(&answer.to_string())]);

        let receipt = consult(&project, json!({"objective": cue, "schema": schema}));

        assert_eq!((&receipt["status"], &receipt["structured"]), (&json!("ok"), &answer), "{receipt:#}");
        assert_eq!(world.model().last_request().body["response_format"]["type"], "json_schema");
    }
}

fn count_schema() -> Value {
    json!({"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]})
}

#[test]
fn an_answer_that_does_not_fit_is_asked_for_again() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [say("Two."), say(r#"{"count": "two"}"#), say("```json\n{\"count\": 2}\n```")]);

    let receipt = consult(&project, json!({"objective": "How many?", "schema": count_schema()}));

    assert_eq!(receipt["structured"], json!({"count": 2}), "{receipt:#}");
    assert!(world.model().last_request().prompt().contains("/count"));
    assert_eq!(receipt["usage"]["tokens"], 3 * Model::TOKENS_PER_CALL);
}

#[test]
fn an_answer_that_never_fits_fails_and_is_still_shown() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [say("Two."), say("Two!"), say("Two, I said.")]);

    let receipt = consult(&project, json!({"objective": "How many?", "schema": count_schema()}));

    assert_eq!(receipt["status"], "failed");
    assert_eq!(codes(&receipt["reasons"]), ["SCHEMA_MISMATCH"]);
    assert_eq!((&receipt["answer"], &receipt["structured"]), (&json!("Two, I said."), &Value::Null));
}

#[test]
fn a_bad_schema_is_refused_before_any_spend() {
    let world = World::new();
    let mcp = world.project(fixtures::MAKE).mcp();
    for schema in [json!("finding"), json!({"type": "strin"}), json!({"$ref": "#/nowhere"})] {
        let result = mcp.call("consult", json!({"task": {"objective": "How many?", "schema": schema}}));
        assert_eq!(result.refusal(), "TASK_INVALID");
    }
    assert!(world.model().requests().is_empty());
}

#[test]
fn silence_is_no_answer() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.model().script("", [say(" ")]);

    let receipt = consult(&project, json!({"objective": "Well?"}));

    assert_eq!(codes(&receipt["reasons"]), ["WORKER_ERROR"], "{receipt:#}");
}
