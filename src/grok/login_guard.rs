//! Keeps Grok's own file tools from its login and its configuration, which Grok itself must be able to read.
//!
//! Grok asks the bridge before each tool call, over the connection that they have. So no process is started for it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{config, login};
use crate::process::real_path;

/// The request by which Grok asks.
pub(super) const METHOD: &str = "_x.ai/hooks/run";
const REFUSAL: &str = "Grok's login is not shown to a job. Name a path that does not hold it.";

/// What a session is opened with, under `x.ai/hooks`.
pub(super) fn registration() -> Value {
    json!({"PreToolUse": [{"hookCallbackIds": ["login-guard"]}]})
}

pub(super) fn answer(call: &Value) -> Value {
    let (input, directory) = (&call["toolInput"], Path::new(call["cwd"].as_str().unwrap_or_default()));
    let named = ["target_file", "file_path", "path"].into_iter().filter_map(|key| input[key].as_str());
    let searched = call["toolName"].as_str().is_some_and(|name| name.ends_with("grep")) && !input["path"].is_string();
    if named.chain(searched.then_some(".")).any(|path| holds_login(&as_grok_reads(path, directory))) {
        json!({"decision": "deny", "systemMessage": REFUSAL})
    } else {
        json!({})
    }
}

fn as_grok_reads(path: &str, directory: &Path) -> PathBuf {
    let path = Path::new(path.trim().trim_matches(['"', '\'']));
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    real_path(&in_home.unwrap_or_else(|| directory.join(path)))
}

/// The files at the top of Grok's home hold its keys and those of MCP servers. Its variables may hold a key too.
fn holds_login(path: &Path) -> bool {
    let Some(home) = config::home_path().map(|home| real_path(&home)) else { return false };
    let at_top = crate::fs::entries(&home).map(|entry| entry.path());
    let mut private = at_top.chain([login::file(&home)]).filter(|file| file.is_file());
    path.starts_with("/proc") || private.any(|file| real_path(&file).starts_with(path))
}
