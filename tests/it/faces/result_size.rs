//! What a host pays for a result, and that nothing is lost or leaked by keeping it small.

use serde_json::{Value, json};

use crate::support::fixtures::{MAKE, PYTEST, fix, wrong_fix};
use crate::support::{Mcp, World, say, shell, write};

/// All of a part from `offset` on.
fn page_through(mcp: &Mcp, receipt: &Value, part: &str, offset: usize, budget: usize) -> String {
    let poll = |offset| mcp.call("poll", json!({"job_id": receipt["job_id"], "part": part, "offset": offset}));
    let pages = std::iter::successors(Some(poll(offset as u64)), |last| last.json["next_offset"].as_u64().map(poll));
    pages.inspect(|page| assert!(page.bytes <= budget && !page.is_error, "{page:?}")).map(|page| page.text).collect()
}

#[test]
fn a_one_line_fix_costs_under_900_bytes() {
    let world = World::new();
    let project = world.project(PYTEST);
    world.model().script("", [fix("calc.py"), say("Fixed the sign.")]);

    let result = project.mcp().execute(json!({"objective": "Fix the sign"}));

    assert_eq!(result.json["status"], "ok", "{result:?}");
    assert!(result.text.contains("-    return a - b\n+    return a + b\n"));
    // The path of the scratch home differs from machine to machine.
    let bytes = result.bytes - world.home().as_os_str().len() + "/home/someone".len();
    assert!(bytes < 900, "{bytes} bytes: {}", result.raw);
}

#[test]
fn a_huge_change_with_megabytes_of_output_stays_small_and_pages_intact() {
    let world = World::new();
    let project = world.project(MAKE);
    world.model().script("", [shell("seq 20000 > a-table.txt; seq 50 > a.lock"), fix("calc.sh")]);
    let mcp = project.mcp();

    let result = mcp.execute(json!({"objective": "Fix add", "test_commands": ["seq 400000; make check"]}));

    assert_eq!((&result.json["status"], &result.json["diffstat"]), (&json!("ok"), &json!("3 files, +20051 -1")));
    assert!(result.bytes <= 8192 && result.text.contains("+echo $((a + b))"), "{result:?}");
    let offset = result.text.len();
    assert!(result.json["omitted"][0].as_str().unwrap().ends_with(&format!("part=diff offset={offset}")));
    let diff = result.text + &page_through(&mcp, &result.json, "diff", offset, 8192);
    project.command("git").args(["apply", "--cached"]).stdin(diff).output().success();
    let tree = format!("{}^{{tree}}", result.json["branch"].as_str().unwrap());
    assert_eq!(project.git(&["write-tree"]), project.git(&["rev-parse", &tree]));
    let numbers: String = (1..=400_000).map(|number| format!("{number}\n")).collect();
    assert!(page_through(&mcp, &result.json, "tests", 0, 8192).contains(&numbers));
}

#[test]
fn under_economy_a_failure_and_its_hunk_survive_thousands_of_files() {
    let world = World::new();
    let project = world.project(PYTEST);
    project.configure(json!({"repair_rounds": 0}));
    world.settings("economy = true");
    let bulk = "mkdir bulk; text=$(seq 99); for n in $(seq 1000); do echo \"$text\" > bulk/$n; done";
    world.model().script("", [shell(bulk), wrong_fix("calc.py"), say(&"All is well. ".repeat(2000))]);
    let mcp = project.mcp();

    let result = mcp.execute(json!({"objective": "Fix add"}));

    assert!(result.bytes <= 4096 && result.text.contains("+    return a * b"), "{result:?}");
    assert!(result.json["tests"][0]["output"].as_str().unwrap().contains("assert 6 == 5"), "{result:?}");
    assert_eq!(page_through(&mcp, &result.json, "files", 0, 4096).lines().count(), 1001);
    let whole: Value = serde_json::from_str(&page_through(&mcp, &result.json, "receipt", 0, 4096)).unwrap();
    assert_eq!(whole["changed_files"].as_array().unwrap().len(), 1001);
}

#[test]
fn secrets_and_control_sequences_stay_behind_and_the_branch_keeps_its_bytes() {
    let world = World::new();
    let project = world.project(MAKE);
    project.configure(json!({"repair_rounds": 0}));
    let token = format!("ghp_{}", "Zq7x".repeat(9));
    let content = format!("token: str = \"\"\nkey = \"{token}\"\n\x1b]0;title\x07\x1b[2J\u{9b}2J\n");
    world
        .model()
        .script("", [write("key\x1b[2J.txt", &content), say(&format!("{content}{}", token.replace('_', "_\x1b[0m")))]);
    let mcp = project.mcp();

    let result =
        mcp.execute(json!({"objective": format!("Add {content}"), "test_commands": ["! cat key*.txt && true"]}));

    let id = result.json["job_id"].as_str().unwrap();
    let parts = ["diff", "tests", "answer", "files", "events", "receipt"];
    for text in parts.map(|part| page_through(&mcp, &result.json, part, 0, 8192)) {
        assert!(!text.contains("Zq7x"), "{text}");
    }
    assert!(!format!("{result:?}{:?}", mcp.notifications()).to_lowercase().contains("zq7x"), "{result:?}");
    assert!(result.text.contains("+token: str = \"\"\n+key = \"[REDACTED]\"\n"), "{result:?}");
    let shows = parts.map(|part| vec!["show", id, "--part", part]);
    for arguments in shows.into_iter().chain([vec!["show", id], vec!["show", id, "--json"], vec!["jobs"]]) {
        let printed = project.bridge(&arguments).output().to_string();
        assert!(
            !printed.to_lowercase().contains("zq7x") && !printed.contains(['\x1b', '\x07', '\u{9b}']),
            "{printed:?}"
        );
    }
    assert_eq!(project.read_on_branch(&result.json, "key\x1b[2J.txt"), content);
}
