//! Dropping the middle of a chat request, so that what is left is still a request that a model accepts.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::Value;
use serde_json::value::RawValue;

/// Where Chat Completions and Messages, Responses, and Gemini keep the conversation.
const CONVERSATIONS: [&str; 3] = ["messages", "input", "contents"];

/// Keeps the system messages, the first message after them and the last turn. Every other byte stays.
pub fn drop_middle(body: &[u8]) -> Result<Bytes, &'static str> {
    const NOT_CHAT: &str = "the request has no list of messages";
    let text = str::from_utf8(body).map_err(|_| NOT_CHAT)?;
    let raw = conversation(text).ok_or(NOT_CHAT)?;
    let messages: Vec<Value> = raw.iter().filter_map(|message| serde_json::from_str(message.get()).ok()).collect();
    if messages.len() != raw.len() || !messages.iter().all(Value::is_object) {
        return Err(NOT_CHAT);
    }
    let system = messages.iter().take_while(|message| is_any(&message["role"], &["system", "developer"])).count();
    let tail = last_turn(&messages);
    let head = if system + 1 < tail { system + 1 } else { system.max(1) };
    if head >= tail {
        return Err("the conversation is too short to have a middle");
    }
    let start = |message: &RawValue| message.get().as_ptr().addr() - text.as_ptr().addr();
    Ok([&body[..start(raw[head])], &body[start(raw[tail])..]].concat().into())
}

/// Looks inside an MCP call's arguments too.
fn conversation(object: &str) -> Option<Vec<&RawValue>> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    let own = CONVERSATIONS.iter().find_map(|name| serde_json::from_str(fields.get(*name)?.get()).ok());
    own.or_else(|| ["params", "arguments"].iter().find_map(|name| conversation(fields.get(*name)?.get())))
}

/// A model refuses a tool's result without the call that asked for it, so the two stay together.
fn last_turn(messages: &[Value]) -> usize {
    let asked = messages.iter().rposition(|message| !is_tool_result(message)).unwrap_or(0);
    let is_part_of_call = |message: &&Value| is_any(&message["type"], &["function_call", "reasoning"]);
    let earlier = messages.iter().take(asked + 1).rev().take_while(is_part_of_call).count();
    asked - earlier.saturating_sub(1)
}

fn is_tool_result(message: &Value) -> bool {
    let mut parts = ["content", "parts"].into_iter().filter_map(|name| message[name].as_array()).flatten();
    is_any(&message["role"], &["tool", "function"])
        || message["type"] == "function_call_output"
        || parts.any(|part| part["type"] == "tool_result" || part.get("functionResponse").is_some())
}

fn is_any(value: &Value, words: &[&str]) -> bool {
    value.as_str().is_some_and(|word| words.contains(&word))
}
