//! The skill tells a model only things that work.

use regex::Regex;
use serde_json::json;

use crate::support::{Host, World, edit, say};

const SKILL: &str = include_str!("../../../skills/grok-mcp/SKILL.md");

#[test]
fn every_tool_that_it_names_is_offered() {
    let tools = World::new().mcp(Host::rootless()).request("tools/list", json!({}));
    let named = Regex::new("grok_agent_[a-z_]+").unwrap();

    for name in named.find_iter(SKILL).map(|found| found.as_str()) {
        assert!(tools["result"]["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == name), "{name}");
    }
}

#[test]
fn its_example_ends_ok_and_next_takes_the_work() {
    let world = World::new();
    let project = world.project(&[("shop/price.py", "def parse_price(text):\n    return abs(float(text))\n")]);
    project.configure(json!({"test_commands": ["! grep abs shop/price.py"]}));
    world.model().script("parse_price", [edit("shop/price.py", "abs(float(text))", "float(text)"), say("Kept.")]);
    let example = SKILL.split_once("```json").unwrap().1.split_once("```").unwrap().0;

    let receipt = project.mcp().call("execute", serde_json::from_str(example).unwrap()).json;

    assert_eq!(receipt["status"], "ok", "{receipt:#}");
    let next: Vec<&str> = receipt["next"].as_str().unwrap().split(' ').skip(1).collect();
    project.bridge(&next).output().success();
    assert!(project.read("shop/price.py").contains("return float(text)"));
}
