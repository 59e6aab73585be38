//! OpenAI's Responses API.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::dialect::{Dialect, Events, Heard, Message, ToolCall, all_strings, items, tool_names};
use super::openai_chat::OpenaiChat;
use crate::registry::record_config::Stop;

pub struct OpenaiResponses;

impl Dialect for OpenaiResponses {
    fn hear(&self, path: &str, request: &Value) -> Option<Heard> {
        let input = &request["input"];
        let mut heard = path.ends_with("/responses").then(|| Heard::of(request, input))?;
        heard.prompts.extend(input.as_str().map(String::from));
        heard.offers_tools |= items(input).any(|item| item["type"] == "additional_tools" && item["tools"] != json!([]));
        let further_tools = items(input).filter(|item| item["type"] == "additional_tools");
        heard.tool_names.extend(further_tools.flat_map(|item| tool_names(&item["tools"])));
        let results = items(input).filter(|item| item["type"].as_str().is_some_and(|kind| kind.ends_with("_output")));
        heard.tool_results = results.map(|item| all_strings(&item["output"])).collect();
        Some(heard)
    }

    fn whole(&self, message: &Message) -> Value {
        let tokens = message.tokens;
        let text = message.text.map(|text| text_item(message, json!([text_part(text)]), "completed"));
        let call = message.call.map(|call| call_item(message, call, &call.input, "completed"));
        let usage = json!({
            "input_tokens": tokens.input,
            "input_tokens_details": {"cached_tokens": tokens.cache_read},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens.input + tokens.output,
        });
        let status = if why_incomplete(message).is_some() { "incomplete" } else { "completed" };
        response(message, status, text.into_iter().chain(call).collect(), usage)
    }

    fn stream(&self, message: &Message) -> Events {
        let mut stream = Numbered::default();
        let whole = self.whole(message);
        stream.add("created", json!({"response": response(message, "in_progress", Vec::new(), Value::Null)}));
        for (index, item) in items(&whole["output"]).enumerate() {
            let within = |mut event: Value| {
                event["item_id"] = item["id"].clone();
                event["output_index"] = index.into();
                event
            };
            match (message.text.filter(|_| index == 0), message.call) {
                (Some(text), _) => {
                    let opening = text_item(message, json!([]), "in_progress");
                    stream.add("output_item.added", json!({"output_index": index, "item": opening}));
                    stream.add("content_part.added", within(json!({"content_index": 0, "part": text_part("")})));
                    for delta in message.deltas() {
                        stream.add(
                            "output_text.delta",
                            within(json!({"content_index": 0, "delta": delta, "logprobs": []})),
                        );
                        stream.events.mark_text();
                    }
                    stream.add("output_text.done", within(json!({"content_index": 0, "text": text, "logprobs": []})));
                    stream.add("content_part.done", within(json!({"content_index": 0, "part": text_part(text)})));
                }
                (None, Some(call)) => {
                    let (kind, field) = call_names(call);
                    let opening = call_item(message, call, "", "in_progress");
                    stream.add("output_item.added", json!({"output_index": index, "item": opening}));
                    stream.add(&format!("{kind}_{field}.delta"), within(json!({"delta": call.input})));
                    stream.add(&format!("{kind}_{field}.done"), within(json!({field: call.input})));
                }
                (None, None) => {}
            }
            stream.add("output_item.done", json!({"output_index": index, "item": item}));
        }
        stream.add(whole["status"].as_str().unwrap_or_default(), json!({"response": whole}));
        stream.events
    }

    fn error(&self, status: u16, message: &str) -> Value {
        OpenaiChat.error(status, message)
    }
}

#[derive(Default)]
struct Numbered {
    events: Events,
    next: usize,
}

impl Numbered {
    fn add(&mut self, kind: &str, mut event: Value) {
        event["type"] = format!("response.{kind}").into();
        event["sequence_number"] = self.next.into();
        self.next += 1;
        self.events.named(event);
    }
}

fn response(message: &Message, status: &str, output: Vec<Value>, usage: Value) -> Value {
    json!({
        "id": format!("resp_scripted{}", message.serial),
        "object": "response",
        "created_at": Timestamp::now().as_second(),
        "status": status,
        "model": message.heard.model,
        "output": output,
        "usage": usage,
        "error": null,
        "incomplete_details": why_incomplete(message).filter(|_| status == "incomplete").map(|why| json!({"reason": why})),
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": true,
    })
}

fn why_incomplete(message: &Message) -> Option<&'static str> {
    match message.stop {
        Stop::Length => Some("max_output_tokens"),
        Stop::Refusal => Some("content_filter"),
        Stop::End | Stop::Cut => None,
    }
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn text_item(message: &Message, content: Value, status: &str) -> Value {
    let id = format!("msg_scripted{}", message.serial);
    json!({"type": "message", "id": id, "status": status, "role": "assistant", "content": content})
}

/// The item's type, and the field that holds the tool's input.
fn call_names(call: &ToolCall) -> (&'static str, &'static str) {
    if call.freeform { ("custom_tool_call", "input") } else { ("function_call", "arguments") }
}

fn call_item(message: &Message, call: &ToolCall, input: &str, status: &str) -> Value {
    let (kind, field) = call_names(call);
    let mut item = json!({
        "type": kind,
        "id": format!("fc_scripted{}", message.serial),
        "call_id": format!("call_scripted{}", message.serial),
        "status": status,
        "name": call.name,
        field: input,
    });
    if let Some(namespace) = &call.namespace {
        item["namespace"] = namespace.as_str().into();
    }
    item
}
