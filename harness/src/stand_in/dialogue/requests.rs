//! The CLI's own requests: which of them a client gets.

use regex::Regex;
use serde_json::Value;

use crate::stand_in::{Called, ids};

/// The lines that a client gets for a recorded request. `hooks` is what its greeting registered.
pub fn for_client(called: Called<'_>, hooks: &Value, line: &str, request: &Value) -> Vec<String> {
    let own = &request["request"];
    match own["subtype"].as_str() {
        // With nobody to ask, the CLI follows its settings.
        Some("can_use_tool") if !called.reading.has("--permission-prompt-tool") => Vec::new(),
        Some("hook_callback") => {
            let (event, tool) = (own["input"]["hook_event_name"].as_str(), own["input"]["tool_name"].as_str());
            let matchers = event.and_then(|event| hooks[event].as_array()).into_iter().flatten();
            let fitting = matchers.filter(|matcher| tool.is_none_or(|tool| fits(&matcher["matcher"], tool)));
            let callbacks = fitting.filter_map(|matcher| matcher["hookCallbackIds"].as_array()).flatten();
            let id = || ids::fresh(request["request_id"].as_str().unwrap_or_default()).into();
            let line = |callback| {
                ids::with_value(&ids::with_value(line, "/request/callback_id", callback), "/request_id", &id())
            };
            callbacks.map(line).collect()
        }
        _ => vec![line.into()],
    }
}

fn fits(matcher: &Value, tool: &str) -> bool {
    let pattern = matcher.as_str().filter(|pattern| !["", "*"].contains(pattern));
    pattern.is_none_or(|pattern| Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(tool)))
}
