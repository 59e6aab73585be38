//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::dialect::{Dialect, Events, Heard, Message, ToolCall, all_strings, items};
use crate::registry::record_config::Stop;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn hear(&self, path: &str, request: &Value) -> Option<Heard> {
        let blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
        let results = blocks.filter(|block| block["type"] == "tool_result");
        path.ends_with("/messages").then(|| Heard {
            tool_results: results.map(|block| all_strings(&block["content"])).collect(),
            ..Heard::of(request, &request["messages"])
        })
    }

    fn whole(&self, message: &Message) -> Value {
        let text = message.text.map(|text| json!({"type": "text", "text": text}));
        let call = message.call.map(|call| tool_use(message, call, call.arguments()));
        envelope(message, text.into_iter().chain(call).collect(), Some(stop_reason(message)), message.tokens.output)
    }

    fn stream(&self, message: &Message) -> Events {
        let mut events = Events::default();
        let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = |index| json!({"type": "content_block_stop", "index": index});
        // As in the real API, the first count of the output is not the final one.
        let opening = envelope(message, Vec::new(), None, message.tokens.output.min(1));
        events.named(json!({"type": "message_start", "message": opening}));
        if message.text.is_some() {
            events.named(start(0, json!({"type": "text", "text": ""})));
            for text in message.deltas() {
                events.named(delta(0, json!({"type": "text_delta", "text": text})));
                events.mark_text();
            }
            events.named(stop(0));
        }
        if let Some(call) = message.call {
            let index = usize::from(message.text.is_some());
            events.named(start(index, tool_use(message, call, json!({}))));
            events.named(delta(index, json!({"type": "input_json_delta", "partial_json": call.input})));
            events.named(stop(index));
        }
        events.named(json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason(message), "stop_sequence": null},
            "usage": {"output_tokens": message.tokens.output},
        }));
        events.named(json!({"type": "message_stop"}));
        events
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }

    fn models(&self) -> Value {
        json!({"data": [], "has_more": false, "first_id": null, "last_id": null})
    }

    fn count(&self, path: &str, tokens: usize) -> Option<Value> {
        path.ends_with("/count_tokens").then(|| json!({"input_tokens": tokens}))
    }

    fn writes_cache(&self) -> bool {
        true
    }
}

fn envelope(message: &Message, content: Vec<Value>, stop_reason: Option<&str>, output_tokens: u64) -> Value {
    let tokens = message.tokens;
    json!({
        "id": format!("msg_scripted{}", message.serial),
        "type": "message",
        "role": "assistant",
        "model": message.heard.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {
            "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
            "output_tokens": output_tokens,
        },
    })
}

fn tool_use(message: &Message, call: &ToolCall, input: Value) -> Value {
    json!({"type": "tool_use", "id": format!("toolu_scripted{}", message.serial), "name": call.name, "input": input})
}

fn stop_reason(message: &Message) -> &'static str {
    match message.stop {
        Stop::Length => "max_tokens",
        Stop::Refusal => "refusal",
        _ if message.call.is_some() => "tool_use",
        _ => "end_turn",
    }
}
