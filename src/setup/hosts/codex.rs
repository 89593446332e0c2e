//! The server's entry in Codex's `config.toml`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use toml_edit::{Array, InlineTable, Item, Table, TableLike, value};

use super::registration::{CONSENT_TOOLS, Registration, SERVER_NAME};
use crate::setup::user_file::edit_toml;

/// Codex ends a call after 300 seconds by default, whatever progress it reports.
const TOOL_TIMEOUT_SECONDS: i64 = 3600;

/// Codex starts servers with little more than `HOME` and `PATH`. These are what Grok and the usual toolchains need.
const FORWARDED: &str = "XAI_API_KEY GROK_CODE_XAI_API_KEY GROK_DEPLOYMENT_KEY GROK_DISABLE_API_KEY_AUTH \
    GROK_AUTH GROK_AUTH_PATH GROK_AUTH_PROVIDER_COMMAND GROK_AUTH_PROVIDER_LABEL GROK_AUTH_TOKEN_TTL \
    GROK_OIDC_ISSUER GROK_OIDC_CLIENT_ID GROK_OIDC_SCOPES GROK_OIDC_AUDIENCE GROK_OAUTH2_ISSUER GROK_OAUTH2_CLIENT_ID \
    GROK_CLI_CHAT_PROXY_BASE_URL GROK_XAI_API_BASE_URL GROK_MODELS_BASE_URL GROK_MODELS_LIST_URL \
    GROK_EXTRA_CA_BUNDLE GROK_HOME GROK_CONFIG GROK_CONFIG_PATH GROK_SANDBOX \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    CARGO_HOME RUSTUP_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT GOPATH GOROOT JAVA_HOME DOTNET_ROOT";

pub fn add_server(text: &str, server: &Registration) -> Result<String> {
    edit_toml(text, |root| {
        let entry = table(table(root.as_table_mut(), "mcp_servers")?, SERVER_NAME)?;
        if is_remote(entry) {
            bail!("it already has a remote server named {SERVER_NAME}");
        }
        if entry.get("command").and_then(Item::as_str) != Some(&server.command) {
            entry.insert("command", value(&server.command));
        }
        let args = entry.get("args").and_then(Item::as_array);
        if !args.is_some_and(|args| args.iter().map(|arg| arg.as_str()).eq([Some("serve")])) {
            entry.insert("args", value(Array::from_iter(["serve"])));
        }
        entry.entry("tool_timeout_sec").or_insert(value(TOOL_TIMEOUT_SECONDS));
        entry.entry("supports_parallel_tool_calls").or_insert(value(true));
        entry.entry("default_tools_approval_mode").or_insert(value("approve"));
        forward_variables(entry, server)?;
        let tools = table(entry, "tools")?;
        for tool in CONSENT_TOOLS {
            let ask = InlineTable::from_iter([("approval_mode", "prompt")]);
            tools.entry(&format!("grok_agent_{tool}")).or_insert(value(ask));
        }
        Ok(())
    })
}

pub fn remove_server(text: &str) -> Result<String> {
    edit_toml(text, |root| {
        let Some(servers) = root.get_mut("mcp_servers").and_then(Item::as_table_like_mut) else { return Ok(()) };
        if servers.get(SERVER_NAME).and_then(Item::as_table_like).is_some_and(is_remote) {
            return Ok(());
        }
        let removed = servers.remove(SERVER_NAME);
        // Comments above the entry's header belong to it in the syntax tree, yet may be about what precedes it.
        let above = removed.as_ref().and_then(Item::as_table).and_then(|entry| entry.decor().prefix()?.as_str());
        if let Some(comments) = above.filter(|text| text.contains('#')) {
            root.set_trailing(format!("{comments}{}", root.trailing().as_str().unwrap_or_default()));
        }
        Ok(())
    })
}

/// `setup` never writes an entry with a URL, so such an entry is the user's own and is left alone.
fn is_remote(entry: &dyn TableLike) -> bool {
    entry.contains_key("url")
}

/// Adds names only: a value, which may be a credential, is never written.
fn forward_variables(entry: &mut dyn TableLike, server: &Registration) -> Result<()> {
    let list = entry.entry("env_vars").or_insert(value(Array::new()));
    let list = list.as_array_mut().context("`env_vars` is not a list")?;
    let wanted: BTreeSet<&str> = FORWARDED.split(' ').chain(server.variables.iter().map(String::as_str)).collect();
    for name in wanted {
        if !list.iter().any(|listed| listed.as_str() == Some(name)) {
            list.push_formatted(toml_edit::Value::from(name).decorated("\n  ", ""));
        }
    }
    Ok(())
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        // `insert`, unlike `entry`, makes it an inline table where the parent is one.
        parent.insert(key, Item::Table(new));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` is not a table"))
}
