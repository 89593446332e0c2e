//! What Grok reports, reduced to the little that the bridge acts on. Both transports end up here.

use serde_json::Value;

use super::shell;

const EXCERPT_BYTES: usize = 300;

#[derive(Debug, PartialEq)]
pub(super) enum GrokUpdate {
    Text(String),
    /// A model call has finished.
    Responded {
        tokens: u64,
    },
    Retrying(String),
    ToolStarted {
        id: String,
        title: String,
    },
    ToolDescribed {
        id: String,
        title: String,
    },
    ToolEnded {
        id: String,
        was_refused: bool,
    },
    /// A command has ended without having run.
    ShellFailed {
        id: String,
        cause: String,
    },
    PermissionRefused(String),
    /// Grok also starts turns by itself: for a late steering message, or when a subagent has finished.
    TurnStarted(String),
    TurnEnded {
        id: String,
        stop_reason: String,
        error: String,
    },
    SubagentStarted(String),
    SubagentEnded(String),
    /// Grok has said which MCP servers it has, so it will also say when a session has started them.
    ServersListed,
    ServersStarting,
    ServersStarted,
    /// The model or a command is producing something.
    Alive,
}

impl GrokUpdate {
    /// Reads an ACP notification.
    pub fn from_notification(method: &str, params: &Value) -> Option<Self> {
        match method {
            "_x.ai/queue/changed" => return params["runningPromptId"].as_str().map(|id| Self::TurnStarted(id.into())),
            "_x.ai/mcp/servers_updated" => return Some(Self::ServersListed),
            "_x.ai/mcp/init_progress" => return Some(Self::ServersStarting),
            "_x.ai/mcp_initialized" => return Some(Self::ServersStarted),
            _ => {}
        }
        let update = &params["update"];
        Some(match update["sessionUpdate"].as_str()? {
            "agent_message_chunk" => Self::Text(text(&update["content"]["text"])),
            "agent_thought_chunk" | "tool_call_delta_chunk" => Self::Alive,
            "response_completed" => Self::responded(update),
            "retry_state" if update["type"] == "retrying" => Self::Retrying(excerpt(&text(&update["reason"]))),
            "tool_call" => Self::tool_started(update),
            "tool_call_update" => Self::tool_changed(update),
            "turn_completed" => Self::TurnEnded {
                id: text(&update["prompt_id"]),
                stop_reason: text(&update["stop_reason"]),
                error: text(&update["agent_result"]),
            },
            "subagent_spawned" => Self::SubagentStarted(text(&update["subagent_id"])),
            "subagent_finished" => Self::SubagentEnded(text(&update["subagent_id"])),
            _ => return None,
        })
    }

    /// Reads a line of print mode's `streaming-json`.
    pub fn from_printed(line: &Value) -> Option<Self> {
        Some(match line["type"].as_str()? {
            "text" => Self::Text(text(&line["data"])),
            "thought" => Self::Alive,
            "usage" => Self::responded(line),
            "tool_call" => Self::tool_started(line),
            "tool_call_update" => Self::tool_changed(line),
            _ => return None,
        })
    }

    fn responded(update: &Value) -> Self {
        let parts = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        let counts = parts.iter().filter_map(|part| update["usage"][part].as_u64());
        Self::Responded { tokens: counts.fold(0, u64::saturating_add) }
    }

    fn tool_started(update: &Value) -> Self {
        let subject = ["command", "file_path", "target_file", "target_directory", "pattern", "query"]
            .iter()
            .find_map(|argument| update["rawInput"][argument].as_str());
        let title = format!("{} {}", text(&update["title"]), subject.unwrap_or_default());
        Self::ToolStarted { id: text(&update["toolCallId"]), title: excerpt(&title) }
    }

    fn tool_changed(update: &Value) -> Self {
        let id = text(&update["toolCallId"]);
        let said = update["content"][0]["content"]["text"].as_str().unwrap_or_default();
        // Only these words show that a deny rule stopped the call, or that print mode had nobody to ask.
        let was_refused = said.contains("` was not executed: ") || said.starts_with("User cancelled the execution");
        match (update["status"].as_str(), update["title"].as_str()) {
            (Some(status @ ("completed" | "failed")), _) if shell::did_not_start(said, status == "failed") => {
                Self::ShellFailed { id, cause: excerpt(said) }
            }
            (Some("completed"), _) => Self::ToolEnded { id, was_refused: false },
            (Some("failed"), _) => Self::ToolEnded { id, was_refused },
            (_, Some(title)) => Self::ToolDescribed { id, title: excerpt(title) },
            _ => Self::Alive,
        }
    }
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The start of a text, on one line. It ends at a word, since half of a secret would not be recognised and redacted.
pub(super) fn excerpt(text: &str) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() + word.len() > EXCERPT_BYTES {
            return line + "...";
        }
        line.extend([word, " "]);
    }
    line.pop();
    line
}
