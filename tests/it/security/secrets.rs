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

#[track_caller]
fn assert_model_saw_none(world: &World) {
    world.model().requests().iter().for_each(|request| assert_clean(&request.body));
}

/// Lanes are left out, as they hold the `.env` that they were given.
#[track_caller]
fn assert_none_is_in(folder: impl AsRef<std::path::Path>) {
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(|entry| entry.file_name() != "lanes");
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
fn the_worker_gets_no_secret_variable_and_the_tests_keep_theirs() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    for name in ["DB_PASS", "MYSQL_PWD", "GH_PAT", "NPM_CONFIG__AUTH", "GITHUB_TOKEN"] {
        world.set_env(name, "x1");
    }
    world.set_env("DATABASE_URL", "postgres://app:x1y@db/app");
    world.set_env("MIRROR", "https://me:x1y@mirror.test/simple");
    world.set_env("CACHE_URL", "redis://cache:6379");
    world.model().script("", [shell("env"), fixtures::fix("calc.sh")]);
    let check = r#"test "$DB_PASS$MYSQL_PWD$GH_PAT$NPM_CONFIG__AUTH,$GITHUB_TOKEN" = x1x1x1x1, -a -n "$DATABASE_URL""#;

    let receipt = project.run(json!({"objective": "Fix", "test_commands": [check, "make check"]}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    let seen = &world.model().last_request().texts("tool")[0];
    assert!(seen.contains("CACHE_URL=redis") && seen.contains("MIRROR=https://mirror.test/simple"), "{seen}");
    assert!(!seen.contains("=x1") && !seen.contains("DATABASE_URL"), "{seen}");
}

#[test]
fn what_tests_print_is_redacted_for_the_model_and_for_a_process_that_knows_no_secret() {
    let world = World::new();
    let project = project_with_dotenv(&world);
    world.set_env("DATABASE_URL", format!("postgres://app:{OF_VARIABLE}@db/app"));
    let print = r#"echo "saw $(cut -d'"' -f2 .env | tail -1) and $(echo "$DATABASE_URL" | cut -d: -f3 | cut -d@ -f1)""#;
    project.configure(json!({"preset": "cheap", "setup_commands": [print]}));
    world.model().script("", [write("notes.txt", "x")]);

    let receipt = project.run(json!({"objective": "Fix", "test_commands": [format!("{print}; test ! -e notes.txt")]}));

    assert_eq!(receipt["repair_rounds"], 1, "{receipt:#}");
    assert!(world.model().last_request().prompt().contains("saw [REDACTED] and [REDACTED]"));
    assert_model_saw_none(&world);
    assert_clean(&receipt);
    world.remove_env("DATABASE_URL");
    std::fs::remove_file(project.path().join(".env")).unwrap();
    let page = project.mcp().call("poll", json!({"job_id": receipt["job_id"], "part": "tests"}));
    assert!(page.text.contains("saw [REDACTED] and [REDACTED]"), "{}", page.text);
    assert_none_is_in(world.state().join("jobs"));
}

#[test]
fn a_failed_set_up_shows_no_secret() {
    let world = World::new();
    let project = project_with_dotenv(&world);
    project.configure(json!({"preset": "cheap", "setup_commands": ["tail -1 .env | cut -d= -f2; false"]}));

    let receipt = project.run(json!({"objective": "Fix"}));

    assert!(details(&receipt).contains("[REDACTED]"), "{receipt:#}");
    assert_none_is_in(world.state());
}

#[test]
fn the_model_does_not_see_the_secrets_that_the_worker_was_given() {
    let world = World::new();
    let project = project_with_dotenv(&world);
    world.settings("pass_env = [\"LICENCE\"]");
    world.set_env("LICENCE", OF_VARIABLE);
    let steps = [
        read(".env"),
        shell("cat .env; echo \"has $LICENCE of ${#LICENCE}\""),
        tool("grep", json!({"pattern": "SMTP", "path": ".env"})),
        shell("for n in $(seq 900); do echo \"$LICENCE $(printf %060d $n)\"; done > long.txt"),
        read("long.txt"),
        tool("grep", json!({"pattern": "000", "path": "long.txt", "head_limit": 900})),
        shell("rm long.txt; for n in $(seq 900); do echo \"$LICENCE\"; yes é | head -40 | tr -d '\\n'; done"),
        fixtures::fix("calc.sh"),
    ];
    world.model().script("", steps);

    let receipt = project.run(json!({"objective": "Fix"}));

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    assert_model_saw_none(&world);
    let seen = world.model().last_request().texts("tool");
    assert!(seen[..3].iter().all(|output| output.contains("SMTP_PASS=\"[REDACTED]\"")), "{seen:#?}");
    assert!(seen[1].contains("has [REDACTED] of 18") && seen[4].contains("too long"), "{seen:#?}");
}

#[test]
fn what_the_worker_says_and_runs_is_redacted_before_it_is_stored() {
    let world = World::new();
    let project = project_with_dotenv(&world);
    world.model().script("", [shell(&format!("echo {OF_FILE}")), say(&format!("It is {OF_FILE}."))]);

    let receipt = project.run(json!({"objective": "Look"}));

    assert_eq!(receipt["agent_reported"], "It is [REDACTED].");
    assert!(project.bridge(&["show", "--part", "events"]).output().stdout.contains("echo [REDACTED]"));
    assert_none_is_in(world.state());
}

#[test]
fn a_secret_in_a_question_or_a_reviewed_diff_is_not_sent() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.set_env("DB_PASS", OF_VARIABLE);
    project.write("calc.sh", format!("login {OF_VARIABLE}\ncurl 'h/?access_token=abcdefghij'\n"));
    world.model().script("", [say(r#"{"summary": "Fine", "findings": []}"#)]);

    project.json(&["review"]);
    let prompt = world.model().requests()[0].prompt();
    project.json(&["ask", &format!("Is {OF_VARIABLE} strong?")]);

    assert!(prompt.contains("+login [REDACTED]") && prompt.contains("access_token=[REDACTED]"), "{prompt}");
    assert_model_saw_none(&world);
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
    assert_none_is_in(world.state());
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

#[test]
fn the_password_in_a_remotes_address_reaches_no_model() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.git(&["remote", "add", "origin", &format!("https://me:{OF_FILE}@r.test/app.git")]);
    project.git(&["config", "http.extraHeader", &format!("AUTHORIZATION: basic {OF_VARIABLE}")]);
    world.model().script("", [shell("git remote -v; git config --list")]);

    for command in ["run", "ask"] {
        project.json(&[command, "Look"]);
        assert!(world.model().last_request().mentions("https://me:[REDACTED]@r.test"), "{command}");
    }
    assert_model_saw_none(&world);
}
