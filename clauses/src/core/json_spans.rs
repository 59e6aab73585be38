//! Where the parts of a JSON text stand, so that one can change while every other byte stays.

use std::ops::Range;

use serde_json::Value;

/// The strings, numbers, words and brackets of valid JSON. Commas, colons and space are left out.
pub fn tokens(json: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = json.as_bytes();
    let is_gap = |byte: &u8| matches!(byte, b',' | b':') || byte.is_ascii_whitespace();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| !is_gap(byte))?;
        let rest = &json[start..];
        end = start
            + match bytes[start] {
                b'{' | b'}' | b'[' | b']' => 1,
                b'"' => string_length(rest),
                _ => rest.bytes().position(|byte| is_gap(&byte) || matches!(byte, b'}' | b']')).unwrap_or(rest.len()),
            };
        Some(start..end)
    })
}

fn string_length(json: &str) -> usize {
    let is_escaped = |quote: usize| json[..quote].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
    let mut quotes = json.match_indices('"').skip(1).map(|(offset, _)| offset);
    quotes.find(|quote| !is_escaped(*quote)).map_or(json.len(), |quote| quote + 1)
}

/// How deep valid JSON is nested.
pub fn depth(json: &str) -> usize {
    let depths = tokens(json).scan(0_usize, |depth, token| {
        match json.as_bytes()[token.start] {
            b'{' | b'[' => *depth += 1,
            b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// Pointers are cut at this length, so that a huge key is not copied for each value below it.
const LONGEST_POINTER: usize = 256;

/// The pointer and the span of each string, number and word of valid JSON, in order. Keys are left out.
pub fn scalars(json: &str) -> Vec<(String, Range<usize>)> {
    struct Open {
        pointer_length: usize,
        /// `None` in an object.
        next_index: Option<usize>,
    }
    let mut found = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    let mut pointer = String::new();
    let mut tokens = tokens(json);
    while let Some(mut token) = tokens.next() {
        if matches!(&json[token.clone()], "}" | "]") {
            open.pop();
            continue;
        }
        if let Some(parent) = open.last_mut() {
            pointer.truncate(parent.pointer_length);
            pointer.push('/');
            if let Some(index) = &mut parent.next_index {
                pointer += &index.to_string();
                *index += 1;
            } else {
                pointer += json[token].trim_matches('"');
                let Some(value) = tokens.next() else { break };
                token = value;
            }
            pointer.truncate(pointer.floor_char_boundary(LONGEST_POINTER));
        }
        match &json[token.clone()] {
            "{" => open.push(Open { pointer_length: pointer.len(), next_index: None }),
            "[" => open.push(Open { pointer_length: pointer.len(), next_index: Some(0) }),
            _ => found.push((pointer.clone(), token)),
        }
    }
    found
}

/// The `"key":value` members of a valid JSON object.
pub fn members(object: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut depth = 0_usize;
    let mut key_start = None;
    for token in tokens(object).skip(1) {
        let Some(start) = key_start else {
            key_start = Some(token.start);
            continue;
        };
        match &object[token.clone()] {
            "{" | "[" => depth += 1,
            "}" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 {
            found.push(&object[start..token.end]);
            key_start = None;
        }
    }
    found
}

pub fn is_valid(json: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(json).is_ok()
}

/// Whether a line of output is a JSON object.
pub fn is_event(line: &str) -> bool {
    line.trim_start().starts_with('{') && is_valid(line)
}

pub fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// JSON has one kind of number, so `1.0` is `1`.
pub fn with_whole_numbers(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_whole_numbers).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, with_whole_numbers(value))).collect(),
        Value::Number(number) => match number.as_f64().filter(|real| real.fract() == 0.0 && real.abs() < 9e15) {
            Some(whole) => (whole as i64).into(),
            None => number.into(),
        },
        other => other,
    }
}
