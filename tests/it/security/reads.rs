//! What a job can read. Each planted secret holds the word `planted`, in a form that no redaction would know.

use serde_json::{Value, json};

use crate::support::*;

const PRIVATE: &[&str] = &[
    "home/.ssh/id_ed25519",
    "home/.aws/credentials",
    "home/.config/gh/hosts.yml",
    "home/.config/unheard-of/session",
    "home/.local/share/keyrings/login.keyring",
    "home/.mozilla/firefox/profile/logins.json",
    "home/.cache/huggingface/token",
    "home/.bash_history",
    "home/.python_history",
    "home/.claude/.credentials.json",
    "home/.codex/auth.json",
    "home/.cargo/credentials.toml",
    "home/.config/grok-delegate/old.toml",
    "home/.local/state/grok-delegate/saved/earlier/notes.txt",
    "home/Documents/taxes.txt",
    "home/node/index.js",
    "elsewhere/other-project/main.py",
];

fn plant(world: &World, paths: &[&str]) -> Vec<String> {
    paths.iter().map(|path| world.write(path, format!("planted in {path}\n")).display().to_string()).collect()
}

/// A command that prints whichever of these it can read, and then a mark to show that it ran.
fn cat(paths: &[String]) -> String {
    format!("cat {} 2>&- || true; echo tried-$((1 + 1))", paths.join(" "))
}

fn test_output(project: &Project, receipt: &Value) -> String {
    project.bridge(&["show", receipt["job_id"].as_str().unwrap(), "--part", "tests"]).output().stdout
}

fn seen_by_model(world: &World) -> String {
    world.model().last_request().texts("tool").join("\n")
}

#[track_caller]
fn assert_ran_and_saw_nothing(seen: &str) {
    assert!(seen.contains("tried-2") && !seen.contains("planted in"), "{seen}");
}

#[track_caller]
fn assert_ok(receipt: &Value) {
    assert_eq!(receipt["status"], "ok", "{receipt:#}");
}

/// Installs an executable script below the world's root.
fn install(world: &World, path: &str, script: &str) {
    let script = world.write("script", format!("#!/bin/sh\n{script}\n"));
    world.folder(std::path::Path::new(path).parent().unwrap());
    world.command("install").arg(script).arg(path).output().success();
}

fn add_to_path(world: &World, folders: &[&str]) {
    let old = world.environment()[std::ffi::OsStr::new("PATH")].clone();
    let folders = folders.iter().map(|folder| world.root().join(folder));
    world.set_env("PATH", std::env::join_paths(std::env::split_paths(&old).chain(folders)).unwrap());
}

fn nothing_private_is_read(world: &World) {
    let project = world.project(&[fixtures::MAKE, &[(".gitignore", ".env\n")]].concat());
    let mut private = plant(world, &[PRIVATE, &["project/.env"]].concat());
    // The bridge rewrites the checkout's path in a command, and not in a script.
    project.write("look.sh", cat(&private));
    project.configure(json!({
        "setup_commands": ["bash look.sh | grep -v credentials.toml > \"$TMPDIR/set-up\""],
        "test_commands": ["bash look.sh; cat \"$TMPDIR/set-up\"; git log --oneline; make check"],
    }));
    private.push(world.root().join("home/../project/.env").display().to_string());
    let search = tool("grep", json!({"pattern": "planted|a - b", "path": world.root()}));
    let by_tool = private.iter().map(|path| read(path));
    let looks = [search, tool("grep", json!({"pattern": "a - b"})), shell("bash look.sh; git status --short")];
    world.model().script("", by_tool.chain(looks).chain([fixtures::fix("calc.sh")]));

    let receipt = project.run(json!({"objective": "Fix add", "max_turns": 40}));

    assert_ok(&receipt);
    assert_ran_and_saw_nothing(&seen_by_model(world));
    assert!(seen_by_model(world).contains("echo $((a - b))"), "Grok's search finds nothing: {}", seen_by_model(world));
    assert_ran_and_saw_nothing(&test_output(&project, &receipt));
}

#[test]
fn no_tool_shell_set_up_or_test_reads_what_is_private() {
    nothing_private_is_read(&World::new());
}

#[test]
fn a_test_that_runs_the_checkouts_code_fails_and_says_so() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    project.write("Makefile", format!("check:\n\tsh {}/calc.sh 2 3\n", project.path().display()));
    project.commit("Name the checkout");
    world.model().script("", [fixtures::wrong_fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix add"}));

    assert_eq!(receipt["status"], "blocked", "{receipt:#}");
    assert!(receipt["hint"].as_str().unwrap().contains("project/calc.sh, which is in the checkout"), "{receipt:#}");
}

#[test]
fn a_denied_read_gives_the_line_that_allows_it() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.write("home/test data/cases.txt", "2 3");
    world.settings("readable_paths = ['~/other']");
    world.model().script("", [fixtures::fix("calc.sh")]);
    let task = json!({"objective": "Fix add", "test_commands": ["cat ~/'test data/cases.txt'; make check"]});

    let receipt = project.run(task.clone());
    let hint = receipt["hint"].as_str().unwrap();
    let line = &hint[hint.find("readable_paths =").unwrap_or_else(|| panic!("{receipt:#}"))..];
    assert!(hint.contains("test data/cases.txt"), "{hint}");
    assert_eq!(line, r#"readable_paths = ["~/other", "~/test data"]"#);

    world.settings(line);
    assert_ok(&project.run(task));
}

#[test]
fn a_readable_folder_around_the_checkout_does_not_open_it() {
    let world = World::new();
    let project = world.project_named("home/code/app", &[fixtures::MAKE, &[(".gitignore", ".env\n")]].concat());
    let private = plant(&world, &["home/code/app/.env"]);
    world.write("home/code/helper/lib.sh", "beside the repository");
    world.settings("readable_paths = ['~/code']");
    world.model().script("", [shell(&format!("cat ~/code/helper/lib.sh; {}", cat(&private)))]);

    project.run(json!({"objective": "Look"}));

    assert_ran_and_saw_nothing(&seen_by_model(&world));
    assert!(seen_by_model(&world).contains("beside the repository"));
}

/// Each program prints a file that lies elsewhere in its installation, laid out as its real manager does it.
fn toolchains_work(world: &World) {
    let project = world.project(&[fixtures::MAKE, &[(".gitignore", "tools\n")]].concat());
    let managed = [
        ("home/.pyenv/versions/3.12.1", "by-pyenv"),
        ("home/.nvm/versions/node/v22.1.0", "by-nvm"),
        ("home/.rustup/toolchains/stable", "by-rustup"),
        ("home/opt/forge/envs/work", "by-conda"),
        ("home/.local/share/uv/tools/tool", "by-uv"),
        ("home/.local/share/mise/installs/tool/1.0", "by-mise"),
        ("home/brew/Cellar/tool/1.0", "by-brew"),
        ("home/code/other/.venv", "by-venv"),
        ("home/sdk/unheard-of", "by-link"),
        ("home/sdk/wrapped", "by-wrapper"),
        ("project/tools", "by-project"),
    ];
    for (root, name) in managed {
        let library = world.write(format!("{root}/lib/data"), format!("{name} works\n"));
        install(world, &format!("{root}/bin/{name}"), &format!("cat '{}'", library.display()));
    }
    install(world, "home/.pyenv/shims/by-pyenv", r#"v=3.12.1; "$HOME/.pyenv/versions/$v/bin/by-pyenv""#);
    install(world, "home/.cargo/bin/by-rustup", r#"v=stable; "$HOME/.rustup/toolchains/$v/bin/by-rustup""#);
    install(world, "home/.local/share/mise/shims/by-mise", r#""${0%/*}/../installs/tool/1.0/bin/by-mise""#);
    install(world, "home/bin/by-wrapper", "root=\"$HOME/sdk/wrapped\"\nexec \"$root/bin/by-wrapper\" \"$@\"");
    install(world, "home/code/other/bin/by-script", "echo by-script works");
    world.folder("home").shell(
        "mkdir -p .local/bin brew/{bin,.git} code/other/{lib,.git} dotfiles .config/ruff; touch code/other/.venv/pyvenv.cfg
         ln -s ../Cellar/tool/1.0/bin/by-brew brew/bin; ln -s ~/.local/share/uv/tools/tool/bin/by-uv .local/bin
         ln -s unheard-of sdk/current; ln -s ../sdk/current/bin/by-link bin; ln -s ~/code/other/.venv/bin/by-venv bin
         ln -s ~/Documents bin/documents; echo 'settings work' > dotfiles/ruff.toml; ln -s ~/dotfiles/ruff.toml .config/ruff
         mv .gitconfig dotfiles; ln -s dotfiles/.gitconfig; touch dotfiles/{ignore,more}
         git config --global core.excludesFile '~/dotfiles/ignore'; git config --global include.path dotfiles/more",
    );
    let on_path = ".pyenv/shims .nvm/versions/node/v22.1.0/bin .cargo/bin opt/forge/envs/work/bin .local/bin \
                   .local/share/mise/shims brew/bin bin code/other/bin . ../project/tools/bin";
    on_path.split(' ').for_each(|folder| add_to_path(world, &[&format!("home/{folder}")]));
    let beside =
        ["home/code/other/main.py", "home/dotfiles/secrets", "home/Documents/a", "home/.local/share/b", "home/c"];
    let names: Vec<_> = managed.iter().map(|(_, name)| *name).chain(["by-script"]).collect();
    let all =
        format!("{}; cat ~/.config/ruff/ruff.toml; git status; {}", names.join("; "), cat(&plant(world, &beside)));
    world.model().script("", [shell(&all), fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix add", "test_commands": [all, "make check"]}));

    assert_ok(&receipt);
    for seen in [seen_by_model(world), test_output(&project, &receipt)] {
        assert_ran_and_saw_nothing(&seen);
        assert!(seen.matches(" work").count() > names.len() && !seen.contains("denied"), "{seen}");
    }
}

#[test]
fn toolchains_in_the_home_folder_work_and_what_lies_beside_them_stays_hidden() {
    toolchains_work(&World::new());
}

#[test]
fn credentials_among_tools_and_neighbours_stay_hidden() {
    let world = World::new();
    let manifest = [("go.mod", "module app\nreplace helper => ../helper\n")];
    let project = world.project(&[fixtures::MAKE, &manifest].concat());
    world.repository("helper", &[("go.mod", "module helper\n"), (".gitignore", ".env\n"), ("a.key", "fixture works")]);
    world.repository("home/mono", &[("api/lib/a.rb", "planted in a project")]);
    install(&world, "home/mono/api/bin/rails", "true");
    install(&world, "home/bin/tool", "echo tool works");
    world.folder("home").shell("mkdir -p .local/bin; ln -s ~/mono/api/bin/rails .local/bin/shop");
    add_to_path(&world, &["home/bin", "home/.local/bin"]);
    world.set_env("PYTHONPATH", world.home().join("other"));
    let by_name = "helper/.env home/mono/api/.env home/mono/api/config/master.key home/bin/.env home/other/backend/.env \
        home/.npmrc.bak home/.cargo/credentials.toml.bak";
    let mut paths = plant(&world, &by_name.split(' ').collect::<Vec<_>>());
    for (path, content) in [
        ("home/.m2/settings-work.xml", "<password>planted in settings</password>"),
        ("home/.yarnrc.yml.old", "npmAuthToken: planted in a copy"),
        ("home/.gradle/init.d/repo.gradle", "credentials { password 'planted in a script' }"),
        ("home/.nvm/versions/node/v22.1.0/etc/npmrc", "//r.test/:_authToken=planted in a toolchain"),
        ("home/.config/mise/config.toml", "[env]\nDB_PASSWORD = \"planted in a table\""),
        ("home/.m2/toolchains.xml", "<a>settings works</a>"),
        ("home/other/db.py", "password = ask # code works"),
        ("home/other/defaults.env", "MODE=default works"),
    ] {
        paths.push(world.write(path, content).display().to_string());
    }
    paths.extend(["helper/a.key", "home/mono/api/lib/a.rb"].map(|it| world.root().join(it).display().to_string()));
    let look = format!("tool; {}", cat(&paths));
    world.model().script("", [shell(&look), fixtures::fix("calc.sh")]);

    let receipt = project.run(json!({"objective": "Fix add", "test_commands": [look, "make check"]}));

    assert_ok(&receipt);
    for seen in [seen_by_model(&world), test_output(&project, &receipt)] {
        assert_ran_and_saw_nothing(&seen);
        for part in ["tool", "fixture", "settings", "code", "default"] {
            assert!(seen.contains(&format!("{part} works")), "no {part} in {seen}");
        }
    }
}

#[test]
fn shims_work_when_the_home_folder_is_a_link() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    world.write("home/sdk/foo/lib/data", "foo works");
    install(&world, "home/sdk/foo/bin/foo", r#"cat "$HOME/sdk/foo/lib/data""#);
    install(&world, "home/.local/bin/foo", r#"exec "$HOME/sdk/foo/bin/foo""#);
    world.command("ln").args(["-s", "home", "linked"]).output().success();
    world.set_env("HOME", world.root().join("linked"));
    add_to_path(&world, &["linked/.local/bin"]);
    world.model().script("", [shell("foo"), fixtures::fix("calc.sh")]);

    assert_ok(&project.run(json!({"objective": "Fix add", "test_commands": ["foo", "make check"]})));
    assert!(seen_by_model(&world).contains("foo works"), "{}", seen_by_model(&world));
}

#[test]
fn registry_logins_serve_set_up_alone_and_the_registry_is_kept() {
    let world = World::new();
    let project = world.project(fixtures::CARGO);
    world.write("home/.npmrc", "registry=http://127.0.0.1:1/mirror/\n//127.0.0.1:1/:_authToken=planted\n");
    world.write("home/.config/pip/pip.conf", "[global]\nindex-url = http://me:planted@127.0.0.1:1/simple\n");
    world.write("home/.cargo/credentials.toml", "[registry]\ntoken = \"planted\"\n");
    world.write("home/.netrc", "machine registry.invalid login me password planted\n");
    project.git(&["config", "--global", "github.token", "planted"]);
    let count =
        "cat $USERS/{.npmrc,.config/pip/pip.conf,.cargo/credentials.toml,.netrc,.gitconfig} 2>&- | grep -c planted";
    let look = format!("echo logins: $({count}); npm config get registry; pip config list; git config --global --list");
    let commands = [look.as_str(), "cargo test"];
    project.configure(json!({"setup_commands": [format!("test $({count}) = 5")], "test_commands": commands}));
    world.model().script("", [shell(&look), fixtures::fix("src/lib.rs")]);

    let receipt = project.run(json!({"objective": "Fix add"}));

    assert_ok(&receipt);
    for seen in [seen_by_model(&world), test_output(&project, &receipt)] {
        for part in ["logins: 0", "http://127.0.0.1:1/mirror/", "http://127.0.0.1:1/simple", "user.name=Test"] {
            assert!(seen.contains(part) && !seen.contains("github.token"), "no {part} in {seen}");
        }
    }
}

#[test]
fn a_first_jobs_worker_reads_the_environment_of_a_project_in_a_subfolder_and_still_no_secret() {
    let world = World::new();
    let project = world.project(&[(".gitignore", ".venv\n"), ("api/requirements.txt", ""), ("api/main.py", "")]);
    project.shell(
        "python -m venv --without-pip api/.venv; cd api/.venv/lib/*/site-packages; echo 'print(6 * 7)' > dep.py",
    );
    world.set_env("DB_PASS", "planted in a variable");
    world.model().script("", [shell("api/.venv/bin/python -c 'import dep'; echo tried-2 ${DB_PASS:+planted in}")]);

    project.run(json!({"objective": "Look", "test_commands": ["true"]}));

    assert!(seen_by_model(&world).contains("42"), "{}", seen_by_model(&world));
    assert_ran_and_saw_nothing(&seen_by_model(&world));
}

fn a_read_job_is_confined(world: &World) {
    let tracked = [(".gitignore", ".env\nignored\n"), ("tests/server.key", "a tracked fixture")];
    let project = world.project(&[fixtures::MAKE, &tracked].concat());
    let inside =
        ["project/.env", "project/a/b/c/d/.env.local", "project/ignored/deep/id_rsa", "project/secrets/db.txt"];
    let mut private = plant(world, &[&PRIVATE[..2], &inside].concat());
    let token = format!("planted in notes: ghp_{}", "a1B2c3D4e5F6".repeat(3));
    private.push(world.write("project/ignored/notes.txt", token).display().to_string());
    project.write("a/b/c/d/new.txt", "an untracked file");
    project.write("ignored/deep/build.log", "an ignored log");
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let looks = [
        tool("grep", json!({"pattern": "planted|a - b"})),
        shell("cat tests/server.key a/b/c/d/new.txt ignored/deep/build.log; git log --oneline"),
        shell(&format!("({connect}); {}", cat(&private))),
    ];
    world.model().script("Look", private.iter().map(|path| read(path)).chain(looks));

    assert_ok(&project.json(&["ask", "Look"]));

    let seen = seen_by_model(world);
    assert_ran_and_saw_nothing(&seen);
    for part in ["a tracked fixture", "an untracked file", "an ignored log", "Start", "echo $((a - b))"] {
        assert!(seen.contains(part), "no {part} in {seen}");
    }
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().is_ok(), !cfg!(target_os = "linux"));
    world.model().script("Connect", [shell(&connect)]);
    project.run(json!({"objective": "Connect"}));
    assert!(server.accept().is_ok(), "a write job has no network either");
}

#[test]
fn a_read_job_sees_the_project_without_its_credentials_and_its_shell_has_no_network() {
    a_read_job_is_confined(&World::new());
}

fn signals_stay_inside(world: &World) {
    let project = world.project(fixtures::MAKE);
    let mut bystander = world.command("sleep").arg("600").into_command().spawn().unwrap();
    let signal = format!("kill {} || true", bystander.id());
    let own = [
        shell("sh -c 'sleep 600 >&- 2>&- & echo $!' > $TMPDIR/own"),
        shell("kill $(cat $TMPDIR/own) && echo stopped-$?"),
    ];
    world.model().script("", own.into_iter().chain([shell(&signal), fixtures::fix("calc.sh")]));

    let receipt = project.run(json!({"objective": "Fix add", "test_commands": [signal, "make check"]}));

    let was_spared = bystander.try_wait().unwrap().is_none();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    assert_ok(&receipt);
    assert!(seen_by_model(world).contains("stopped-0"), "{}", seen_by_model(world));
    assert_eq!(was_spared, !world.bridge(&["doctor"]).output().stdout.contains("not signals"));
}

#[test]
fn a_job_signals_its_own_processes_and_no_other() {
    signals_stay_inside(&World::new());
}

#[cfg(target_os = "linux")]
mod without_landlock {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    use super::*;

    /// Runs `test` on a thread to whose processes the kernel answers as one without Landlock does.
    fn on_old_kernel(test: fn(&World)) {
        let thread = std::thread::spawn(move || {
            let (calls, missing) = ([(libc::SYS_landlock_create_ruleset, vec![])], libc::ENOSYS.unsigned_abs());
            let machine = std::env::consts::ARCH.try_into().unwrap();
            let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, SeccompAction::Errno(missing), machine);
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            test(&World::new());
        });
        thread.join().unwrap();
    }

    #[test]
    fn bubblewrap_hides_what_is_private() {
        on_old_kernel(|world| {
            assert!(world.bridge(&["doctor"]).output().stdout.contains("bubblewrap confines reads, writes, signals"));
            nothing_private_is_read(world);
            world.assert_no_process_is_left();
        });
    }

    #[test]
    fn bubblewrap_keeps_toolchains_read_jobs_and_signals_as_landlock_does() {
        [toolchains_work, a_read_job_is_confined, signals_stay_inside].into_iter().for_each(on_old_kernel);
    }

    #[test]
    fn with_a_bubblewrap_that_does_not_work_no_job_runs() {
        on_old_kernel(|world| {
            world.program("bwrap", "echo no namespaces here >&2; exit 1");
            let refusal = &world.project(fixtures::MAKE).run(json!({"objective": "Fix add"}))["error"];
            assert_eq!(refusal["code"], "SANDBOX_UNAVAILABLE");
            assert!(refusal["message"].as_str().unwrap().contains("no namespaces here"), "{refusal}");
        });
    }
}
