//! What is taken for a secret, and what is left alone.

use std::io::Write;

use super::samples::{private_key, token};
use super::*;

#[test]
fn well_known_tokens_go_and_their_surroundings_stay() {
    let tokens = [
        format!("AKIA{}", "QX7Z".repeat(4)),
        token("ghp_", 36),
        token("github_pat_11", 80),
        token("ghp_", 20),
        token("glpat-", 20),
        token("xoxb-1234-", 24),
        token("xai-", 80),
        token("sk-ant-api03-", 90),
        token("sk-proj-", 120),
        token("sk-", 48),
        token("sk_live_", 24),
        token("AIza", 35),
        token("npm_", 36),
        token("pypi-AgE", 90),
        token("hf_", 34),
        [token("eyJ", 20), token("eyJ", 40), token("", 43)].join("."),
    ];
    for token in tokens {
        assert_eq!(redact(&format!("é = \"{token}\", é")), "é = \"[REDACTED]\", é", "{token}");
    }
}

#[test]
fn a_secret_known_by_its_place_goes_alone() {
    let secret = token("", 40);
    for (before, after) in [
        ("postgres://app:", "@db:5432/app"),
        ("redis://:", "@[::1]"),
        ("https://me@corp:p@ss", "@host/a@b"),
        ("curl -H 'Authorization: Bearer ", "' url"),
        ("{\"authorization\": \"Basic ", "\"}"),
        ("aws_secret_access_key = ", "\n"),
    ] {
        let kept = before.trim_end_matches("p@ss");
        assert_eq!(redact(&format!("{before}{secret}{after}")), format!("{kept}[REDACTED]{after}"));
    }
}

#[test]
fn a_private_key_goes_however_it_is_framed_or_cut() {
    for (prefix, end) in [("", "\n"), ("+", "\r\n"), ("", "\\n"), ("-    \"", "\\n\"\n"), ("E   ", "\n")] {
        let key = private_key(prefix, end);
        let (without_begin, without_end) = (&key[key.find("MII").unwrap()..], &key[..key.rfind('/').unwrap() + 64]);
        for text in [&key, without_begin, without_end] {
            let redacted = redact(text);
            assert!(!redacted.contains("Zq7"), "{redacted}");
            assert_eq!(redacted.lines().count(), text.lines().count());
        }
    }
    assert!(redact(&private_key("+", "\n")).lines().all(|line| line.starts_with('+')));
}

#[test]
fn ordinary_code_is_left_alone() {
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----", token("", 64));
    for code in [
        "token: str = \"\"",
        "password = read_password(prompt)",
        "api_key = os.environ[\"XAI_API_KEY\"]",
        "const task-0123456789abcdef0123456789abcdef = 'sk-learn-is-not-a-secret-but-a-long-name'",
        "f\"postgres://{user}:{password}@{host}\" mysql://root:$PASSWORD@db ftp://%s:%s@%s a://u:<password>@h",
        "http://localhost:5173/@vite/client ssh://git@host:22/repo",
        "headers = {\"Authorization\": f\"Bearer {token}\"}",
        "authorization = buildAuthorizationHeader(user)",
        "authorization: defaultAuthorizationProvider,",
        "if line == \"-----BEGIN PRIVATE KEY-----\": start()\nelif line == \"-----END PRIVATE KEY-----\": stop()",
        "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a098765432",
        &certificate,
        &format!("integrity: {}==", token("sha512-", 86)),
    ] {
        assert_eq!(redact(code), code);
    }
}

/// A quadratic scan of any of these would take minutes.
#[test]
fn long_runs_of_near_misses_finish() {
    let jwt_then_token = format!("eyJ{}-", token("ghp_", 36));
    for unit in ["eyJ", "://a:b", "-----BEGIN PRIVATE KEY-----", "Authorization:", "token=(", "sk-", &jwt_then_token] {
        let text = unit.repeat(300_000 / unit.len());
        assert_eq!(redact(&text).contains(REDACTED), unit == jwt_then_token);
    }
}

#[test]
fn a_value_under_a_secret_name_goes_where_it_is_data_or_looks_random() {
    let random = token("", 24);
    for (before, value, after) in [
        ("+DB_PASSWORD=", "swordfish", "\n"),
        ("mysql://root:", "secret", "@db"),
        ("export DB_PASS='", "hunter2!", "'"),
        ("X-Api-Key: ", "made-up-value", "\r\n"),
        ("GET /a?b=1&access_token=", "abcdefghij", "&c=2"),
        ("mysql --password=", "letmein", " db"),
        ("Server=db;Pwd=", "letmein", ";Port=1"),
        ("{\\\"apiKey\\\": \\\"", &random, "\\\"}"),
        ("client_secret: ", &random, ""),
        ("https://", &random, "@host/repo"),
    ] {
        assert_eq!(redact(&format!("{before}{value}{after}")), format!("{before}{REDACTED}{after}"));
    }
}

#[test]
fn code_that_handles_secrets_is_left_alone() {
    for code in [
        "http://localhost:3000?user=a@b.c http://localhost:3000#a@b.c",
        "self._password = handler.password",
        "connect(password=password, TOKEN=settings.TOKEN)",
        "def sign(private_key: ed25519.Ed25519PrivateKey, token: OAuth2Token):",
        "let token = AccessToken::new(v1_x509);",
        "DB_PASSWORD=$DB_PASSWORD API_KEY=${API_KEY} API_TOKEN=your-token-here SECRET_KEY=",
        "MAX_TOKENS=100000000 TOKEN_FILE=token.txt PWD=/home/a1b2c3d4e5f6",
        "url = f\"/a?access_token={token}&page=2\"",
        "cache_key = \"9f8e7d6c5b4a39281706\"",
        "{\"access_token\": \"initial-access-token\", \"password\": \"secret123\"}",
        "HEX_PAT = \"[0-9A-Fa-f]{1,4}\"",
        "--- PASS: TestSum2x3 (0.00s)",
        "api-key: ${{ secrets.API_KEY }}",
        "WWW-Authenticate: Bearer resource_metadata",
    ] {
        assert_eq!(redact(code), code);
    }
}

#[test]
fn a_variable_is_secret_by_its_name_or_its_value() {
    let github = token("ghp_", 36);
    for name in ["DB_PASS", "MYSQL_PWD", "GH_PAT", "NPM_CONFIG__AUTH", "npm_token", "PGPASSWORD", "SSH_AUTH_SOCK"] {
        assert!(is_secret_variable(name, "x"), "{name}");
    }
    for value in ["postgres://app:letmein@db/app", &github, "-Dhttp.proxyPassword=Tr0ub4dor3x"] {
        assert!(is_secret_variable("ANY", value) && !is_withheld_from_tests("ANY"), "{value}");
    }
    for name in ["PATH", "PWD", "GIT_AUTHOR_NAME", "XAUTHORITY", "BYPASS_CACHE", "GROK_AUTH_PATH", "DATABASE_URL"] {
        assert!(!is_secret_variable(name, "postgres://app@localhost:5432/app"), "{name}");
    }
    assert!(is_withheld_from_tests("AWS_SECRET_ACCESS_KEY") && !is_withheld_from_tests("DB_PASS"));
}

#[test]
fn a_file_is_a_credential_by_its_name_or_its_content() {
    let top = tempfile::tempdir().unwrap();
    let judge = |path: &str, content: &str| {
        let file = top.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
        is_credential(top.path(), path.as_ref())
    };
    assert!(judge("a/.ENV.local", "") && judge("secrets/db.txt", "letmein"));
    assert!(judge("notes.md", &token("use ghp_", 36)) && judge("deploy", &private_key("", "\r\n")));
    assert!(!judge(".env.example", "DB_PASSWORD=letmein") && !judge("src/secrets/store.c", "int a;"));
    assert!(!judge("compose.yml", "url: postgres://app:letmein@db/app"));
}

#[test]
fn settings_hold_a_secret_only_if_they_give_one_a_value() {
    for login in
        ["//host/:_authToken=abc", "<server><password>abc</password>", "url = https://a:bcd@host", "repoPassword: x"]
    {
        assert!(settings_hold_secret(login), "{login}");
    }
    for plain in
        ["//host/:_authToken=${TOKEN}\nalways-auth=true", "<password>${env.P}</password>", "url = https://host"]
    {
        assert!(!settings_hold_secret(plain), "{plain}");
    }
}

#[test]
fn a_learned_value_goes_in_any_spelling_and_a_common_word_stays() {
    let top = tempfile::tempdir().unwrap();
    let dotenv = "\u{feff}A_PASS=wombat-lamp # note\r\nexport B_KEY=\"otter 71/lamp\"\r\nC=redis://:p%40ss-heron@db\r\n\
        PGPASSWORD=postgres\r\nDB_USER=shopfront\r\nDB_PASSWORD=shopfront\r\nPORT=30001234\r\nAPI_KEY=anything\r\n";
    std::fs::write(top.path().join(".env"), dotenv).unwrap();
    learn_file(top.path(), ".env".as_ref());

    for secret in ["wombat-lamp", "otter 71/lamp", "otter+71%2Flamp", "p%40ss-heron", "p@ss-heron"] {
        assert_eq!(redact_known(&format!("<{secret}>")), "<[REDACTED]>");
    }
    let ordinary = "postgres shopfront 30001234 anything note";
    assert_eq!(redact(ordinary), ordinary);
    assert!(is_copy_of_credential(&top.path().join(".env")));
}

#[test]
fn a_stream_is_redacted_across_writes_colours_and_overlong_lines() {
    let top = tempfile::tempdir().unwrap();
    std::fs::write(top.path().join(".env"), "PASSWORD=badger-9-kettle").unwrap();
    learn_file(top.path(), ".env".as_ref());
    let many = |secret: &str| format!("{secret}\u{e9}").repeat(200_000);
    let text = format!("\x1b[1mkept\x1b[0m\nbadger-\x1b[31m9\x1b[0m-kettle\n{}", many("badger-9-kettle"));

    let mut output = Vec::new();
    let mut redacting = Redacting::new(&mut output);
    text.as_bytes().chunks(4099).for_each(|chunk| redacting.write_all(chunk).unwrap());
    redacting.flush().unwrap();

    assert!(output == format!("\x1b[1mkept\x1b[0m\n{REDACTED}\n{}", many(REDACTED)).as_bytes());
}

#[test]
fn a_password_among_the_words_of_a_variable_is_found() {
    for (name, value) in [
        ("PG_DSN", "host=db user=app password=correct-horse-battery"),
        ("PG_DSN", "host=db password='correct-horse-battery' port=1"),
        ("MYSQL_DSN", "app:correct-horse-battery@tcp(db:3306)/shop"),
        ("JAVA_OPTS", "-Xmx1g -Ddb.password=correct-horse-battery -ea"),
        ("TOOL_OPTS", "--password correct-horse-battery --fast"),
        ("APP_JSON", r#"{"db": {"password": "correct-horse-battery"}}"#),
        ("BUNDLE_GEMS__CONTRIBSYS__COM", "me:correct-horse-battery"),
    ] {
        assert!(is_secret_variable(name, value) && !is_withheld_from_tests(name), "{value}");
        assert_eq!(variables::secret_parts(name, value, false)[0], "correct-horse-battery");
    }
    assert!(is_secret_variable("MYSQL_DSN", "app:pw@tcp(db:3306)/shop"));
    for (name, value) in [
        ("PG_DSN", "host=db user=app passfile=/a/b"),
        ("JAVA_OPTS", "-Dtoken.enabled=yes -Dcache.key=users -Ddb.password=${DB}"),
        ("PATH", "/opt/secret:node_modules/.bin:/opt/node@22/bin"),
        ("Redis__Host", "cache:6379"),
        ("BUNDLE_WITHOUT", "development:test"),
        ("REMOTE", "git@r.test:me/app.git"),
    ] {
        assert!(!is_secret_variable(name, value), "{value}");
    }
}

#[test]
fn a_credential_is_known_at_any_depth_of_its_folder_and_as_a_backup() {
    let credentials = "deploy/secrets/prod/db_password.txt secrets/prod/db.txt.bak .env-prod .env~ .envrc.local \
        terraform.tfstate.backup terraform.tfstate.1700000000.backup credentials.toml.bak .npmrc.old id_rsa_old a.p12";
    for path in credentials.split(' ') {
        assert!(has_credential_name(path.as_ref()), "{path}");
    }
    let others = "src/secrets/vault/mod.rs src/secrets/mod.rs.bak secrets/Makefile .env-example .env.example.bak \
        .environment notes.txt.bak docs/secrets";
    for path in others.split(' ') {
        assert!(!has_credential_name(path.as_ref()), "{path}");
    }
}
