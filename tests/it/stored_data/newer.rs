//! A store that a newer binary has written to, as a server that outlives an update finds it.

use serde_json::json;

use super::released::*;
use super::{edit_document, store};
use crate::support::*;

#[test]
fn unknown_fields_and_codes_are_passed_over() {
    let world = World::new();
    let project = unpack(&world);
    let news = "'$.novel', 1, '$.task.novel', 1, '$.project.novel', 1, '$.warnings[0].code', 'NOVEL'";
    for job in [OK, DEAD] {
        edit_document(&world, job, "spec", &format!("json_set(json, {news})"));
        let reason = "json_object('code', 'NOVEL', 'detail', 'why')";
        edit_document(&world, job, "trail", &format!("json_set(json, '$.novel', 1, '$.incomplete[0]', {reason})"));
    }
    edit_document(&world, BLOCKED, "receipt", "json_set(json, '$.novel', 1, '$.reasons[0].code', 'NOVEL')");
    let rows = "UPDATE sessions SET task = json_set(task, '$.novel', 1);
                UPDATE jobs SET progress = json_set(progress, '$.phase', 'novel'), kind = 'novel' WHERE ended IS NULL";
    store(&world).execute_batch(rows).unwrap();

    let dead = project.json(&["show", DEAD]);
    assert_eq!(project.read_on_branch(&dead, "notes.txt"), "half done\n");
    let warning = json!({"code": "UNKNOWN", "detail": "NOVEL: 12 turns cut to max_turns_cap, 10"});
    assert_eq!(dead["warnings"][0], warning);
    let reason = project.bridge(&["--json", "show", BLOCKED]).output().exits(4).json()["reasons"][0].take();
    assert!(reason["code"] == "UNKNOWN" && reason["detail"].as_str().unwrap().starts_with("NOVEL: "), "{reason}");
    // A reason that this binary does not know still blocks.
    assert_eq!(codes(&project.run(json!({"resume": OK}))["reasons"]), ["UNKNOWN"]);
    assert_eq!(project.mcp().call("session_end", json!({"session_id": SESSION})).json["answer"], "It subtracts.");
}

#[test]
fn a_job_in_a_later_format_is_left_for_the_binary_that_can_read_it() {
    let world = World::new();
    let project = unpack(&world);
    world.model().script("", [fixtures::fix("calc.sh")]);
    edit_document(&world, DEAD, "spec", "json_set(json, '$.format', 2)");

    assert_eq!(project.json(&["show", DEAD])["error"]["code"], "RESTART_NEEDED");
    let receipt = project.run(json!({"objective": "Fix add"}));
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert_eq!(project.json(&["jobs"])["jobs"].as_array().unwrap().len(), 7);
    let formats = "SELECT group_concat(json ->> 'format') FROM documents WHERE job = ?";
    let formats: String = store(&world).query_row(formats, [receipt["job_id"].as_str()], |row| row.get(0)).unwrap();
    assert_eq!(formats, "1,1,1");

    edit_document(&world, DEAD, "spec", "json_remove(json, '$.format')");
    assert_eq!(project.read_on_branch(&project.json(&["show", DEAD]), "notes.txt"), "half done\n");
}
