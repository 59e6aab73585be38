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

/// The sum of the counts at `pointers`, such as `/tokens/input`, in each of `values`. It never overflows.
pub fn total<'a>(values: impl IntoIterator<Item = &'a Value>, pointers: &[&str]) -> u64 {
    let counts = values.into_iter().flat_map(|value| pointers.iter().filter_map(|pointer| value.pointer(pointer)));
    counts.map(count).fold(0, u64::saturating_add)
}

/// The last event whose `type` is one of `types`, or null.
pub fn last<'a>(events: &'a [Value], types: &[&str]) -> &'a Value {
    events.iter().rfind(|event| types.iter().any(|name| event["type"] == *name)).unwrap_or(&Value::Null)
}
