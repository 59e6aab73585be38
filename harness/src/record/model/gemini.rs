//! Google's Gemini API.

use serde_json::{Value, json};

use super::dialect::{Dialect, Events, Heard, Message, all_strings, items, texts, tool_names};
use crate::registry::record_config::Stop;

pub struct Gemini;

impl Dialect for Gemini {
    fn hear(&self, path: &str, request: &Value) -> Option<Heard> {
        let (model, method) = path.rsplit_once("/models/")?.1.rsplit_once(':')?;
        let contents = || items(&request["contents"]);
        let results = contents().flat_map(|content| items(&content["parts"]));
        let results = results.filter_map(|part| part.pointer("/functionResponse/response"));
        let from_user = contents().filter(|content| content["role"] != "model");
        ["generateContent", "streamGenerateContent"].contains(&method).then(|| Heard {
            model: model.into(),
            streamed: method.starts_with("stream"),
            offers_tools: items(&request["tools"]).any(|tool| items(&tool["functionDeclarations"]).next().is_some()),
            tool_names: tool_names(&request["tools"]),
            prompts: from_user.flat_map(|content| texts(&content["parts"])).collect(),
            tool_results: results.map(all_strings).collect(),
            text: all_strings(request),
            ..Heard::default()
        })
    }

    fn whole(&self, message: &Message) -> Value {
        chunk(message, parts(message, message.text), true)
    }

    fn stream(&self, message: &Message) -> Events {
        let mut events = Events::default();
        let mut parts = parts(message, message.deltas());
        let last = parts.pop();
        for part in parts {
            events.data(chunk(message, vec![part], false));
            events.mark_text();
        }
        events.data(chunk(message, last.into_iter().collect(), true));
        events
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": status, "message": message, "status": kind}})
    }

    fn models(&self) -> Value {
        json!({"models": []})
    }

    fn lists_events(&self, query: &str) -> bool {
        !query.split('&').any(|pair| pair == "alt=sse")
    }

    fn count(&self, path: &str, tokens: usize) -> Option<Value> {
        path.ends_with(":countTokens").then(|| json!({"totalTokens": tokens}))
    }
}

fn parts<'a>(message: &Message, texts: impl IntoIterator<Item = &'a str>) -> Vec<Value> {
    let call = message.call.map(|call| json!({"functionCall": {"name": call.name, "args": call.arguments()}}));
    texts.into_iter().map(|text| json!({"text": text})).chain(call).collect()
}

fn chunk(message: &Message, parts: Vec<Value>, is_last: bool) -> Value {
    let mut chunk = json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0}],
        "modelVersion": message.heard.model,
        "responseId": format!("scripted{}", message.serial),
    });
    if is_last {
        let tokens = message.tokens;
        chunk["candidates"][0]["finishReason"] = match message.stop {
            Stop::Length => "MAX_TOKENS".into(),
            Stop::Refusal => "SAFETY".into(),
            _ => "STOP".into(),
        };
        chunk["usageMetadata"] = json!({
            "promptTokenCount": tokens.input,
            "cachedContentTokenCount": tokens.cache_read,
            "candidatesTokenCount": tokens.output,
            "totalTokenCount": tokens.input + tokens.output,
        });
    }
    chunk
}
