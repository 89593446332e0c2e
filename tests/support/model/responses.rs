//! The Responses API, which Grok uses with a login, translated to and from the chat completions that scripts work on.

use serde_json::{Value, json};

use super::Model;

/// Adds the `messages` that the request's `input` amounts to, and gives its tools their chat form.
pub(super) fn as_chat(mut body: Value) -> Value {
    let message = |item: &Value| match item["type"].as_str() {
        Some("function_call") => json!({"role": "assistant"}),
        Some("function_call_output") => json!({"role": "tool", "content": item["output"]}),
        _ => item.clone(),
    };
    body["messages"] = body["input"].as_array().into_iter().flatten().map(message).collect();
    body["tools"] = body["tools"].as_array().into_iter().flatten().map(|tool| json!({"function": tool})).collect();
    body
}

/// The events that give a chat-completions `delta` as a response.
pub(super) fn stream(model: &Value, delta: &Value) -> String {
    let (call, text) = (&delta["tool_calls"][0], &delta["content"]);
    let item = if call.is_null() {
        json!({
            "type": "message", "id": "message", "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        })
    } else {
        json!({
            "type": "function_call", "call_id": call["id"],
            "name": call["function"]["name"], "arguments": call["function"]["arguments"],
        })
    };
    let usage = json!({
        "input_tokens": Model::TOKENS_PER_CALL - 10, "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": 10, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": Model::TOKENS_PER_CALL,
    });
    let response = |status: &str, output: &[Value], usage: Value| {
        json!({
            "id": "scripted", "object": "response", "created_at": 0, "model": model,
            "status": status, "output": output, "usage": usage,
        })
    };
    let said = json!({
        "type": "response.output_text.delta", "item_id": "message", "output_index": 0, "content_index": 0, "delta": text,
    });
    let events = [
        Some(json!({"type": "response.created", "response": response("in_progress", &[], Value::Null)})),
        call.is_null().then_some(said),
        Some(json!({"type": "response.completed", "response": response("completed", &[item], usage)})),
    ];
    let numbered = events.into_iter().flatten().enumerate().map(|(number, mut event)| {
        event["sequence_number"] = number.into();
        format!("data: {event}\n\n")
    });
    numbered.collect()
}
