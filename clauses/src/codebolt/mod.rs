//! What Codebolt's two contracts share: a conversation's rows as runs of a process, and the shape of a clause.

pub mod agent;
pub mod captures;
mod clause;
pub mod environment;
mod recognition;
mod row;
mod run;
pub(crate) mod typos;

pub use clause::{Clause, RootCause};
pub use recognition::contract_of;
pub use row::{Event, Kind, received, sent};
pub use run::{Breakdown, Entry, Link, Run};
use serde_json::Value;

/// The crates that a Rust provider or agent may depend on.
pub(crate) const ALLOWLIST: &[&str] =
    &["form_urlencoded", "humantime", "serde", "serde_json", "tempfile", "tungstenite"];

/// A frame's `type`, or the empty string.
pub fn type_of(frame: &Value) -> &str {
    text_of(&frame["type"])
}

/// A JSON string, or the empty one for any other value.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items, or none for any other value.
pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A frame without some of its top-level members.
pub fn without(frame: &Value, keys: &[&str]) -> Value {
    let mut frame = frame.clone();
    if let Some(members) = frame.as_object_mut() {
        members.retain(|key, _| !keys.contains(&key.as_str()));
        members.sort_keys();
    }
    frame
}

/// Whether some string in `value` holds `text`, as it is or as JSON spells it.
pub fn mentions(value: &Value, text: &str) -> bool {
    fn holds(value: &Value, spellings: [&str; 2]) -> bool {
        match value {
            Value::String(string) => spellings.iter().any(|spelling| string.contains(spelling)),
            Value::Array(items) => items.iter().any(|item| holds(item, spellings)),
            Value::Object(members) => members.values().any(|member| holds(member, spellings)),
            _ => false,
        }
    }
    let quoted = Value::from(text.trim()).to_string();
    holds(value, [text.trim(), &quoted[1..quoted.len() - 1]])
}

/// The first place where two values differ, as a JSON pointer, with what each has there.
pub fn first_difference<'a>(left: &'a Value, right: &'a Value) -> Option<(String, &'a Value, &'a Value)> {
    let below = |key: &dyn std::fmt::Display, left, right| {
        first_difference(left, right).map(|(place, left, right)| (format!("/{key}{place}"), left, right))
    };
    let inner = match (left, right) {
        _ if left == right => return None,
        (Value::Object(one), Value::Object(other)) => {
            one.keys().chain(other.keys()).find_map(|key| below(key, &left[key], &right[key]))
        }
        (Value::Array(one), Value::Array(other)) => {
            (0..one.len().max(other.len())).find_map(|index| below(&index, &left[index], &right[index]))
        }
        _ => None,
    };
    inner.or(Some((String::new(), left, right)))
}
