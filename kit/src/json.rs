//! Reading a CLI's JSON Lines.
//!
//! Indexing a [`Value`] never panics: `event["item"]["text"]` is null where either is missing.

use alloc::string::String;

pub use serde_json::{Value, json};

/// The events of a stream. Blank lines, banners, cut lines and JSON that is no object are left out.
pub fn events(stream: &str) -> impl DoubleEndedIterator<Item = Value> {
    stream.lines().filter_map(event)
}

/// The event on one line, if the line is a JSON object.
pub fn event(line: &str) -> Option<Value> {
    serde_json::from_str(line).ok().filter(Value::is_object)
}

/// A copy of a JSON string.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// A count, where a missing one is zero.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
