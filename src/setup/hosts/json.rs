//! Edits to the hosts' JSON files. They go through a syntax tree, so comments, order and layout stay as they were.

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::registration::{JOB_TOOLS, Registration, SERVER_NAME};

const HOOK_EVENTS: [&str; 3] = ["PostToolUse", "UserPromptSubmit", "Stop"];
const HOOK_TOOL: &str = "grok_agent_collect";
/// A call waits for its whole job, so it must outlast a lower `MCP_TOOL_TIMEOUT` set for other servers.
const CLAUDE_TIMEOUT_MS: u64 = 24 * 60 * 60 * 1000;

pub fn add_server(text: &str, server: &Registration) -> Result<String> {
    edit(text, |root| server_entry(root, server).map(drop))
}

pub fn add_claude_server(text: &str, server: &Registration) -> Result<String> {
    edit(text, |root| {
        let entry = server_entry(root, server)?;
        if entry.get("timeout").is_none() {
            entry.append("timeout", input(&json!(CLAUDE_TIMEOUT_MS)));
        }
        Ok(())
    })
}

pub fn remove_server(text: &str) -> Result<String> {
    edit(text, |root| {
        let entry = root.object_value("mcpServers").and_then(|servers| servers.get(SERVER_NAME));
        if let Some(entry) = entry.filter(|entry| !entry.object_value().is_some_and(|entry| is_remote(&entry))) {
            entry.remove();
            remove_if_empty(root, "mcpServers");
        }
        Ok(())
    })
}

pub fn add_hooks(text: &str, _: &Registration) -> Result<String> {
    edit(text, |root| {
        let hooks = object(root, "hooks")?;
        for event in HOOK_EVENTS {
            let groups = array(&hooks, event)?;
            if groups.elements().iter().all(|group| own_handlers(group).is_empty()) {
                groups.append(input(&json!({ "hooks": [handler(event)] })));
            }
        }
        Ok(())
    })
}

pub fn remove_hooks(text: &str) -> Result<String> {
    edit(text, |root| {
        let Some(hooks) = root.object_value("hooks") else { return Ok(()) };
        for event in HOOK_EVENTS {
            let groups = hooks.array_value(event).map(|groups| groups.elements()).unwrap_or_default();
            for group in groups.into_iter().filter(|group| !own_handlers(group).is_empty()) {
                own_handlers(&group).into_iter().for_each(CstNode::remove);
                if handlers(&group).is_empty() {
                    group.remove();
                    remove_if_empty(&hooks, event);
                    remove_if_empty(root, "hooks");
                }
            }
        }
        Ok(())
    })
}

pub fn add_claude_settings(text: &str, server: &Registration) -> Result<String> {
    edit(&add_hooks(text, server)?, |root| {
        let allowed = array(&object(root, "permissions")?, "allow")?;
        let present: Vec<Value> = allowed.elements().iter().filter_map(CstNode::to_serde_value).collect();
        for rule in allow_rules().iter().filter(|rule| !present.contains(rule)) {
            allowed.ensure_multiline();
            allowed.append(input(rule));
        }
        Ok(())
    })
}

pub fn remove_claude_settings(text: &str) -> Result<String> {
    edit(&remove_hooks(text)?, |root| {
        let Some(permissions) = root.object_value("permissions") else { return Ok(()) };
        let own = allow_rules();
        for rule in permissions.array_value("allow").map(|allowed| allowed.elements()).unwrap_or_default() {
            if rule.to_serde_value().is_some_and(|rule| own.contains(&rule)) {
                rule.remove();
                remove_if_empty(&permissions, "allow");
                remove_if_empty(root, "permissions");
            }
        }
        Ok(())
    })
}

/// Whether Claude Code's settings enable this project's plugin, from any marketplace.
pub fn enables_plugin(text: &str) -> bool {
    let settings = parse(text).ok().and_then(|file| file.to_serde_value()).unwrap_or_default();
    let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    plugins.any(|(id, enabled)| id.split('@').next() == Some(SERVER_NAME) && enabled == true)
}

fn server_entry(root: &CstObject, server: &Registration) -> Result<CstObject> {
    let entry = object(&object(root, "mcpServers")?, SERVER_NAME)?;
    if is_remote(&entry) {
        bail!("it already has a remote server named {SERVER_NAME}");
    }
    for (key, value) in [("command", json!(server.command)), ("args", json!(["serve"]))] {
        match entry.get(key) {
            Some(old) if old.to_serde_value().as_ref() == Some(&value) => {}
            Some(old) => old.set_value(input(&value)),
            None => drop(entry.append(key, input(&value))),
        }
    }
    Ok(entry)
}

/// `setup` never writes an entry with a URL, so such an entry is the user's own and is left alone.
fn is_remote(entry: &CstObject) -> bool {
    entry.get("url").is_some()
}

fn handler(event: &str) -> Value {
    let mut input = json!({ "event": event, "session": "${session_id}" });
    if event == "Stop" {
        input["stop_hook_active"] = json!("${stop_hook_active}");
    }
    json!({ "type": "mcp_tool", "server": SERVER_NAME, "tool": HOOK_TOOL, "timeout": 10, "input": input })
}

fn handlers(group: &CstNode) -> Vec<CstNode> {
    group.as_object().and_then(|group| group.array_value("hooks")).map(|list| list.elements()).unwrap_or_default()
}

fn own_handlers(group: &CstNode) -> Vec<CstNode> {
    let is_own = |handler: Value| handler["server"] == SERVER_NAME && handler["tool"] == HOOK_TOOL;
    handlers(group).into_iter().filter(|handler| handler.to_serde_value().is_some_and(is_own)).collect()
}

fn allow_rules() -> Vec<Value> {
    JOB_TOOLS.iter().map(|tool| json!(format!("mcp__{SERVER_NAME}__grok_agent_{tool}"))).collect()
}

/// Applies `change`, and gives the text back untouched if that made no difference to its meaning.
fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let file = parse(text)?;
    let root = file.object_value_or_create().context("it does not hold a JSON object")?;
    let before = root.to_string();
    change(&root)?;
    Ok(if root.to_string() == before { text.to_owned() } else { file.to_string() })
}

/// Takes comments and trailing commas, which editors allow, but not the slips that no host would read.
fn parse(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    Ok(CstRootNode::parse(text, &options)?)
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject> {
    require_unique(parent, key)?;
    parent.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))
}

fn array(parent: &CstObject, key: &str) -> Result<CstArray> {
    require_unique(parent, key)?;
    parent.array_value_or_create(key).with_context(|| format!("`{key}` is not a list"))
}

/// Of two equal keys the hosts read the last, and the syntax tree finds the first.
fn require_unique(parent: &CstObject, key: &str) -> Result<()> {
    if parent.properties().iter().filter(|property| property.decoded_name().as_deref() == Some(key)).count() > 1 {
        bail!("`{key}` is there twice");
    }
    Ok(())
}

/// Removes an empty object or list. It looks at the text, so one that holds only a comment stays.
fn remove_if_empty(parent: &CstObject, key: &str) {
    let Some(property) = parent.get(key) else { return };
    let text: String = property.value().map(|value| value.to_string().split_whitespace().collect()).unwrap_or_default();
    if text == "{}" || text == "[]" {
        property.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect()),
    }
}
