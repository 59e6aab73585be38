//! OpenAI's Chat Completions API.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::dialect::{Dialect, Events, Heard, Message, ToolCall, all_strings, items};
use crate::registry::record_config::Stop;

pub struct OpenaiChat;

impl Dialect for OpenaiChat {
    fn hear(&self, path: &str, request: &Value) -> Option<Heard> {
        let results = items(&request["messages"]).filter(|message| message["role"] == "tool");
        path.ends_with("/chat/completions").then(|| Heard {
            tool_results: results.map(|message| all_strings(&message["content"])).collect(),
            ..Heard::of(request, &request["messages"])
        })
    }

    fn whole(&self, message: &Message) -> Value {
        let mut said = json!({"role": "assistant", "content": message.text});
        if let Some(call) = message.call {
            said["tool_calls"] = tool_calls(message, call);
        }
        let choice = json!({"index": 0, "message": said, "finish_reason": finish_reason(message)});
        envelope(message, "chat.completion", json!([choice]), usage(message))
    }

    fn stream(&self, message: &Message) -> Events {
        let chunk = |choices, usage| envelope(message, "chat.completion.chunk", choices, usage);
        let delta = |delta: Value, finish: Option<&str>| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
        };
        let mut events = Events::default();
        events.data(delta(json!({"role": "assistant", "content": ""}), None));
        for text in message.deltas() {
            events.data(delta(json!({"content": text}), None));
            events.mark_text();
        }
        if let Some(call) = message.call {
            events.data(delta(json!({"tool_calls": tool_calls(message, call)}), None));
        }
        events.data(delta(json!({}), Some(finish_reason(message))));
        if message.heard.wants_usage {
            events.data(chunk(json!([]), usage(message)));
        }
        events.data("[DONE]");
        events
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let (kind, code) = match status {
            401 => ("invalid_request_error", Some("invalid_api_key")),
            429 => ("requests", Some("rate_limit_exceeded")),
            500.. => ("server_error", None),
            _ => ("invalid_request_error", None),
        };
        json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
    }
}

fn envelope(message: &Message, object: &str, choices: Value, usage: Value) -> Value {
    json!({
        "id": format!("chatcmpl-scripted{}", message.serial),
        "object": object,
        "created": Timestamp::now().as_second(),
        "model": message.heard.model,
        "choices": choices,
        "usage": usage,
    })
}

fn tool_calls(message: &Message, call: &ToolCall) -> Value {
    let function = json!({"name": call.name, "arguments": call.input});
    json!([{"index": 0, "id": format!("call_scripted{}", message.serial), "type": "function", "function": function}])
}

fn usage(Message { tokens, .. }: &Message) -> Value {
    json!({
        "prompt_tokens": tokens.input,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
    })
}

fn finish_reason(message: &Message) -> &'static str {
    match message.stop {
        Stop::Length => "length",
        Stop::Refusal => "content_filter",
        _ if message.call.is_some() => "tool_calls",
        _ => "stop",
    }
}
