//! `grok_agent_collect`, which hosts call from their hooks. It answers in their hook JSON.

use anyhow::Result;
use rmcp::model::RequestMetaObject;
use serde_json::{Value, json};

use super::arguments::{CollectCall, HookEvent};
use super::conversation::{self, Conversations};
use crate::bridge::{Bridge, Collected};
use crate::contract::Reason;

pub(super) fn collect(
    bridge: &mut Bridge,
    conversations: &Conversations,
    meta: &RequestMetaObject,
    hook: CollectCall,
) -> Result<Value> {
    // A host that does not know a placeholder passes it on as it is.
    let session = hook.session.filter(|session| !session.is_empty() && !session.starts_with("${"));
    let claimed = match session.filter(|_| conversation::thread(meta).is_none()) {
        Some(session) => conversations.hear(session, hook.event == HookEvent::UserPromptSubmit),
        None => Vec::new(),
    };
    bridge.name_conversation(conversations.owner(meta), &claimed)?;
    // A receipt is escaped once more here than in a result of its own, which can double it.
    let collected = bridge.collect(bridge.settings().result_bytes() / 2 - 256)?;
    // Claude Code sends a string and Codex a boolean.
    let was_held_back = hook.stop_hook_active.is_some_and(|active| active == true || active == "true");
    Ok(match (message(collected, hook.event == HookEvent::Stop && !was_held_back), hook.event) {
        (text, _) if text.is_empty() => json!({}),
        (text, HookEvent::Stop) => json!({"decision": "block", "reason": text}),
        (text, event) => json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}),
    })
}

fn message(collected: Collected, asks_to_wait: bool) -> String {
    let mut text = String::new();
    for result in collected.results {
        text += &format!("A Grok job has ended:\n{}\n{}", result.json, result.text.unwrap_or_default());
    }
    if asks_to_wait && !collected.unfinished.is_empty() {
        let jobs = Reason::list(&collected.unfinished);
        text +=
            &format!("Grok is still working on {jobs}. Wait with grok_agent_poll, or tell the user that it goes on.");
    }
    text
}
