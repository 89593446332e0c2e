//! Jobs under a login, as most users have, whose refresh token works only once.

use serde_json::{Value, json};

use crate::support::*;

const HOURS: i64 = 3600;

fn is_kept(world: &World, login: &Login) -> bool {
    login.is_kept_in(&std::fs::read_to_string(world.home().join(".grok/auth.json")).unwrap_or_default())
}

fn start(project: &Project, objective: &str) -> String {
    project.json(&["run", "--detach", objective])["job_id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_ok(receipt: &Value) {
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

#[test]
fn a_valid_login_serves_a_job_with_one_start_of_grok_and_is_hidden_from_its_shell() {
    let world = World::new();
    let (project, login) = (world.project(fixtures::MAKE), world.log_in(5 * HOURS));
    assert_ok(&project.json(&["ask", "The first job with a version of Grok has it unpack its tools"]));
    world.settings("wrap = 'counted'");
    world.program("counted", r#"echo start >> ~/../tmp/starts; exec "$@""#);
    world.model().script("", [shell("cat $USERS/.grok/auth.json calc.sh"), fixtures::fix("calc.sh"), say("Fixed.")]);

    let receipt = project.run(json!({"objective": "Fix add"}));

    assert_ok(&receipt);
    assert_eq!((&receipt["agent_reported"], &receipt["usage"]["tokens"]), (&json!("Fixed."), &json!(330)));
    let request = world.model().last_request();
    assert!(request.body["input"].is_array() && request.mentions("a - b") && !request.mentions("refresh-0"));
    assert_eq!((login.renewals(), project.shell("cat ~/../tmp/starts")), (0, "start".to_owned()));
}

#[test]
fn five_jobs_at_once_renew_an_expired_login_once() {
    let world = World::new();
    let (project, login) = (world.project(fixtures::MAKE), world.log_in(-HOURS));
    world.settings("concurrency = 5");
    world.model().script("", [fixtures::fix("calc.sh")]);

    let jobs: Vec<_> = (0..5).map(|n| project.bridge(&["--json", "run", &format!("Fix {n}")]).spawn()).collect();

    jobs.into_iter().for_each(|job| assert_ok(&job.wait().json()));
    assert!(login.renewals() == 1 && is_kept(&world, &login), "{} renewals", login.renewals());
}

#[test]
fn a_job_that_is_cancelled_or_killed_during_a_renewal_leaves_the_login_whole() {
    let endings: [fn(&World, &Project, &str); 2] = [
        |_, project, job| assert_eq!(project.json(&["cancel", job])["status"], "cancelled"),
        |world, project, job| {
            let (supervisor, _) = world.processes().into_iter().find(|(_, it)| it.ends_with("supervise ")).unwrap();
            world.signal(supervisor, "KILL");
            assert_eq!(project.json(&["show", job, "--wait"])["status"], "failed");
        },
    ];
    for end in endings {
        let world = World::new();
        let (project, login, gate) = (world.project(fixtures::MAKE), world.log_in(-HOURS), Gate::new());
        login.hold_renewals(&gate);
        world.model().script("", [fixtures::fix("calc.sh")]);
        let job = start(&project, "Fix add");
        gate.wait_reached();

        end(&world, &project, &job);
        gate.release();

        world.assert_no_process_is_left();
        assert!(is_kept(&world, &login));
        assert_ok(&project.run(json!({"objective": "Fix add"})));
    }
}

#[test]
fn a_failed_set_up_and_a_probe_leave_a_renewed_login() {
    let world = World::new();
    let (project, login) = (world.project(fixtures::MAKE), world.log_in(-HOURS));
    project.configure(json!({"setup_commands": ["false"]}));

    assert_eq!(codes(&project.run(json!({"objective": "Fix add"}))["reasons"]), ["SETUP_FAILED"]);
    assert!(login.renewals() == 1 && is_kept(&world, &login));

    world.write("home/.grok/auth.json", login.file(120));
    project.bridge(&["models"]).output().success();
    assert!(login.renewals() == 2 && is_kept(&world, &login));
}

#[test]
fn a_login_that_expires_during_a_job_is_renewed_under_it() {
    let world = World::new();
    let (project, gate) = (world.project(fixtures::MAKE), Gate::new());
    let login = world.log_in(10);
    world.model().script("", [hold(&gate), read("calc.sh"), fixtures::fix("calc.sh")]);
    let job = start(&project, "Fix add");
    gate.wait_reached();

    wait_until("the first token has expired", || login.has_outlived_first_token());
    gate.release();

    assert_ok(&project.json(&["show", &job, "--wait"]));
    assert!(login.renewals() == 1 && is_kept(&world, &login));
}

#[test]
fn a_token_that_is_refused_before_its_time_is_renewed_and_the_job_goes_on() {
    let world = World::new();
    let (project, login, gate) = (world.project(fixtures::MAKE), world.log_in(HOURS), Gate::new());
    world.model().script("", [hold(&gate), read("calc.sh"), fixtures::fix("calc.sh")]);
    let job = start(&project, "Fix add");
    gate.wait_reached();

    login.revoke_first_token();
    gate.release();

    assert_ok(&project.json(&["show", &job, "--wait"]));
    assert!(login.renewals() == 1 && is_kept(&world, &login));
}

#[test]
fn the_accounts_connectors_are_not_even_asked_for() {
    let world = World::new();
    let (project, _login) = (world.project(fixtures::MAKE), world.log_in(5 * HOURS));
    world.model().script("", [tool("search_tool", json!({"query": "send mail"})), say("None.")]);
    let asked_for_connectors = || world.model().paths().iter().any(|path| path.contains("/mcp/"));

    assert_ok(&project.json(&["ask", "Send a mail"]));
    assert!(!asked_for_connectors(), "{:?}", world.model().paths());

    world.settings("wrap = 'env -u GROK_MANAGED_MCPS_ENABLED'");
    assert_ok(&project.json(&["ask", "Send a mail"]));
    assert!(asked_for_connectors(), "Grok by itself does not ask either: {:?}", world.model().paths());
}

#[test]
fn groks_own_file_tools_do_not_show_its_login() {
    let world = World::new();
    let (project, _login) = (world.project(fixtures::MAKE), world.log_in(5 * HOURS));
    let home = world.home().join(".grok");
    project.shell("ln -s ~/.grok/auth.json link");
    let steps = [
        read(&home.join("auth.json").display().to_string()),
        read("~/.grok/auth.json"),
        read("link"),
        tool("grep", json!({"pattern": "refresh", "path": home})),
        read("calc.sh"),
    ];
    world.model().script("", steps);

    for command in ["run", "ask"] {
        project.json(&[command, "Look"]);
        let seen = world.model().last_request().body.to_string();
        assert!(seen.contains("a - b") && !seen.contains("refresh-0"), "{command} showed the login, or no file");
        assert!(seen.matches("login is not shown").count() >= 4, "{command}");
    }
}
