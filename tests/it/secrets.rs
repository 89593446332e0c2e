//! Made-up secrets must not reach the model, a host, a terminal, a branch or the bridge's own files.

use serde_json::{Value, json};

use crate::support::*;

/// Neither has the shape of a secret, so only knowing the value can catch it.
const OF_FILE: &str = "walrus-lantern-77";
const OF_VARIABLE: &str = "pelican-harbour-31";

/// A project whose lanes get an ignored `.env`.
fn project_with_dotenv(world: &World) -> Project {
    let files = [fixtures::MAKE, &[(".gitignore", ".env\n"), (".worktreeinclude", ".env\n")]].concat();
    let project = world.project(&files);
    project.write(".env", format!("\u{feff}PORT=3000\r\nexport SMTP_PASS=\"{OF_FILE}\"\r\n"));
    project
}

#[track_caller]
fn assert_clean(text: impl ToString) {
    let text = text.to_string();
    assert!(!text.contains(OF_FILE) && !text.contains(OF_VARIABLE), "a secret is in:\n{text}");
}

/// Lanes are left out, as they hold the `.env` that they were given.
#[track_caller]
fn assert_none_is_stored(world: &World) {
    let entries = walkdir::WalkDir::new(world.state()).into_iter().filter_entry(|entry| entry.file_name() != "lanes");
    for file in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        let content = std::fs::read(file.path()).unwrap_or_default();
        let holds = |secret| String::from_utf8_lossy(&content).contains(secret);
        assert!(!holds(OF_FILE) && !holds(OF_VARIABLE), "a secret is in {}", file.path().display());
    }
}

fn details(receipt: &Value) -> String {
    format!("{}{}", receipt["reasons"], receipt["warnings"])
}

#[test]
fn an_untracked_file_that_holds_a_token_is_left_out_of_the_snapshot() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.write("secrets/db.txt", OF_FILE);
    project.write("todo.md", format!("Use ghp_{}\n", "Zq7Xk2Vb9".repeat(4)));
    project.write("compose.yml", "url: postgres://app:letmein@db/app\n");
    world.model().script("", [fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix"}));

    let files = project.git(&["ls-tree", "-r", "--name-only", receipt["branch"].as_str().unwrap()]);
    assert!(files.contains("compose.yml") && !files.contains("db.txt") && !files.contains("todo.md"), "{files}");
    assert!(details(&receipt).contains("secrets/db.txt (looks like a credential)"), "{receipt:#}");
}

#[test]
fn a_secret_that_the_worker_copies_reaches_no_branch() {
    let world = World::new();
    let project = project_with_dotenv(&world);
    let copies =
        "cp .env .env.bak; echo 'all: # work' >> Makefile; tail -1 .env | cut -d= -f2 | tee -a Makefile > notes";
    world.model().script("", [shell(copies), fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix"}));

    assert_eq!(codes(&receipt["reasons"]), ["UNEXPECTED_FILES"], "{receipt:#}");
    assert!(details(&receipt).contains("holding a secret: .env.bak, Makefile, notes"), "{receipt:#}");
    assert_eq!(receipt["changed_files"], json!(["calc.sh"]));
    assert_clean(project.shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'"));
    let kept = world.state().join(format!("jobs/{}/kept/Makefile", receipt["job_id"].as_str().unwrap()));
    assert!(std::fs::read_to_string(kept).unwrap().contains("all: # work\n\"[REDACTED]\""));
    assert_none_is_stored(&world);
}

#[test]
fn a_password_that_the_project_has_committed_may_be_used_again() {
    let world = World::new();
    let project = project_with_dotenv(&world);
    project.write("compose.yml", format!("password: {OF_FILE}\n"));
    project.commit("Add a password for local tests");
    world.model().script("", [shell("cp compose.yml ci.yml"), fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix"}));

    assert_eq!((&receipt["status"], &receipt["changed_files"]), (&json!("ok"), &json!(["calc.sh", "ci.yml"])));
}
