//! Keeps `schemas/` and the reference pages true. `UPDATE=1` rewrites the schemas.

use std::fs;
use std::path::PathBuf;

use grok_delegate::contract::{Part, ProjectFile, ReasonCode, Receipt, RefusalCode, Status, Task, WarningCode};
use grok_delegate::settings::Settings;
use schemars::schema_for;
use serde_json::{Value, json};
use strum::VariantNames;

use crate::support::*;

fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[track_caller]
fn assert_documented(page: &str, names: impl IntoIterator<Item = impl AsRef<str>>) {
    let text = text(page);
    let names = names.into_iter().map(|name| format!("`{}`", name.as_ref()));
    assert_eq!(names.filter(|name| !text.contains(name)).collect::<Vec<_>>(), [""; 0], "missing from {page}");
}

#[test]
fn the_schemas_are_current() {
    for (name, schema) in
        [("task", schema_for!(Task)), ("receipt", schema_for!(Receipt)), ("project", schema_for!(ProjectFile))]
    {
        let (file, current) = (format!("schemas/{name}.json"), format!("{:#}\n", schema.as_value()));
        if std::env::var_os("UPDATE").is_some() {
            fs::write(path(&file), &current).unwrap();
        }
        assert!(text(&file) == current, "{file} is out of date: run UPDATE=1 scripts/test.sh");
    }
}

#[test]
fn every_setting_field_and_code_is_documented() {
    assert_documented("docs/configuration.md", Settings::keys());
    assert_documented("docs/configuration.md", keys(&schema_for!(ProjectFile).as_value()["properties"]));
    assert_documented("docs/tools.md", keys(&schema_for!(Task).as_value()["properties"]));
    assert_documented("docs/tools.md", [RefusalCode::VARIANTS, Part::VARIANTS].concat());
    assert_documented("docs/receipts.md", keys(&schema_for!(Receipt).as_value()["properties"]));
    assert_documented("docs/receipts.md", [Status::VARIANTS, ReasonCode::VARIANTS, WarningCode::VARIANTS].concat());
}

#[test]
fn the_tool_list_is_small_valid_and_documented() {
    let world = World::new();
    let mcp = world.mcp(Host::claude(&[]));
    let listed = mcp.request("tools/list", json!({}));
    assert!(listed.to_string().len() < 10_000, "{} bytes", listed.to_string().len());

    let tools = listed["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 14);
    for tool in tools {
        jsonschema::draft7::meta::validate(&tool["inputSchema"]).unwrap();
        assert_documented("docs/tools.md", tool["name"].as_str().unwrap().strip_prefix("grok_agent_"));
        assert_documented("docs/tools.md", keys(&tool["inputSchema"]["properties"]));
    }
    // Codex shows its model no more than this.
    let opening = &mcp.greeting["instructions"].as_str().unwrap()[..250];
    assert!(
        ["execute", "poll", "consult", "review"].iter().all(|tool| opening.contains(&format!("grok_agent_{tool}")))
    );
}

#[test]
fn the_readmes_receipt_has_the_fields_of_a_real_one() {
    let world = World::new();
    let project = world.project(fixtures::PYTEST);
    world.model().script("", [fixtures::fix("calc.py"), say("Fixed the sign.")]);
    let real = project.mcp().execute(json!({"objective": "Fix the sign in add"}));
    jsonschema::validate(schema_for!(Receipt).as_value(), &real.json).unwrap();

    let readme = text("README.md");
    let shown = readme.split("```json\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(keys(&serde_json::from_str(shown).unwrap()), keys(&real.json));
}

#[test]
fn every_page_is_listed_and_every_link_leads_somewhere() {
    let pages = fs::read_dir(path("docs")).unwrap().map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    let link = regex::Regex::new(r"\]\(([^):#]+)[)#]").unwrap();
    for page in pages.chain(["README.md".to_owned(), "AGENTS.md".to_owned()]) {
        assert!(page == "README.md" || text("README.md").contains(&format!("({page})")), "{page} is not in the README");
        for found in link.captures_iter(&text(&page)) {
            assert!(path(&page).with_file_name(&found[1]).exists(), "{page} links to {}", &found[1]);
        }
    }
}

#[test]
fn nothing_outside_ecosystem_names_a_language_or_one_of_its_tools() {
    /// These are about the product itself, which is built with one such tool.
    const EXEMPT: [&str; 3] = ["ecosystem", "setup/update", "cli/reference.rs"];
    let name = regex::Regex::new(
        r"(?x) (?i: \b(?: python\d? | pytest | unittest | pip | uv | venv | poetry | pyproject | __pycache__
            | javascript | typescript | node_modules | npm | pnpm | yarn | bun | deno | jest | vitest | mocha | turbo
            | rust | rustc | cargo | sccache | golang | java | kotlin | maven | mvn | gradle | dotnet | msbuild | nuget
            | ruby | rspec | bundler | gemfile | php | phpunit | composer | cmake | ctest | makefile )\b )
        | package\.json | \bgo\.(?:mod|sum) | \bgo\ test | [a-z]\ (?:Go|Node)(?:'s|[\ .,])",
    )
    .unwrap();
    let mut found = Vec::new();
    for file in walkdir::WalkDir::new(path("src")).into_iter().map(|entry| entry.unwrap().into_path()) {
        let inner = file.strip_prefix(path("src")).unwrap();
        let is_test = inner.iter().any(|part| part == "tests" || part == "tests.rs");
        if file.is_dir() || is_test || EXEMPT.iter().any(|exempt| inner.starts_with(exempt)) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        // Grok itself is installed with a package manager.
        let lines = lines.filter(|line| !line.contains("@xai-official/grok"));
        found.extend(lines.filter(|line| name.is_match(line)).map(|line| format!("{}: {line}", inner.display())));
    }
    assert_eq!(found, [""; 0]);
}
