//! Small questions about keys, errors and JSON values.

use serde_json::Value;

/// Names that a JavaScript object has before anything is stored in it.
pub const INHERITED_NAMES: [&str; 5] = ["constructor", "__proto__", "toString", "hasOwnProperty", "valueOf"];

pub const NO_SUCH_METHOD: &str = "noSuchMethod";

/// A key that no implementation has a reason to refuse or to change.
pub fn is_plain(key: &str) -> bool {
    (1..=64).contains(&key.len()) && key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// What is left of a key by the roughest sanitiser.
pub fn letters(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Whether an error is the runtime's complaint about a slip, and not one that an author worded.
pub fn is_accidental(error: &str) -> bool {
    const SLIPS: [&str; 10] = [
        "is not a function",
        "is not a constructor",
        "is not defined",
        "is not iterable",
        "Cannot read propert",
        "Cannot set propert",
        "Cannot destructure",
        "Cannot convert undefined",
        "Received undefined",
        "'NoneType' object",
    ];
    ["", "Error", "undefined", "null"].contains(&error.trim()) || SLIPS.iter().any(|slip| error.contains(slip))
}

/// Every string in a value, the names of its members included.
pub fn strings(value: &Value) -> Vec<&str> {
    let (mut found, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => found.push(text.as_str()),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => {
                found.extend(members.keys().map(String::as_str));
                pending.extend(members.values());
            }
            _ => {}
        }
    }
    found
}

/// The value with each string changed. The names of members stay.
pub fn map_strings(value: &Value, change: &impl Fn(&str) -> Value) -> Value {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(members) => members.iter().map(|(name, member)| (name, map_strings(member, change))).collect(),
        other => other.clone(),
    }
}

/// Replaces each old text that stands as whole words, in one pass and the longest first.
pub fn replace_words<'a>(text: &str, pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let is_edge =
        |at: usize| !(text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric));
    let mut places: Vec<_> = pairs
        .filter(|(old, _)| !old.is_empty())
        .flat_map(|(old, new)| text.match_indices(old).map(move |(start, _)| (start, start + old.len(), new)))
        .filter(|(start, end, _)| is_edge(*start) && is_edge(*end))
        .collect();
    places.sort_by_key(|(start, end, _)| (*start, std::cmp::Reverse(*end)));
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, end, new) in places {
        if start >= done {
            replaced.extend([&text[done..start], new]);
            done = end;
        }
    }
    replaced + &text[done..]
}
