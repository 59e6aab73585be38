//! The ids in a recording, and new ones in their place.

use std::hash::{BuildHasher, RandomState};

use clausal_clauses::core::json_spans;
use clausal_clauses::formats::capture::dialogue::Protocol;
use serde_json::Value;

/// Of the same shape: only its last twelve letters and digits differ, and they are hexadecimal.
pub fn fresh(like: &str) -> String {
    let digits = format!("{:016x}", RandomState::new().hash_one(()));
    let mut digits = digits.chars().take(12);
    let new = like.chars().rev().map(|old| old.is_ascii_alphanumeric().then(|| digits.next()).flatten().unwrap_or(old));
    new.collect::<Vec<_>>().into_iter().rev().collect()
}

/// `new` is the client's text, and may need escapes.
pub fn replaced(text: &str, old: Option<&str>, new: &str) -> String {
    let new = json_spans::quoted(new);
    old.filter(|old| !old.is_empty()).map_or_else(|| text.into(), |old| text.replace(old, &new[1..new.len() - 1]))
}

fn first_in(text: &str, find: impl Fn(&Value) -> Option<&str>) -> Option<String> {
    text.lines().find_map(|line| find(&serde_json::from_str(line).ok()?).map(String::from))
}

pub fn session_in(protocol: Protocol, text: &str) -> Option<String> {
    first_in(text, |message| protocol.session(message))
}

/// Only `app-server` gives a turn an id.
pub fn turn_in(text: &str) -> Option<String> {
    let pointers = ["/result/turn/id", "/params/turn/id", "/params/turnId"];
    first_in(text, |message| pointers.iter().find_map(|pointer| message.pointer(pointer)?.as_str()))
}

/// The line with another value at a pointer, and every other byte as it was.
pub fn with_value(line: &str, pointer: &str, value: &Value) -> String {
    match json_spans::scalars(line).into_iter().find(|(at, _)| at == pointer) {
        Some((_, span)) => format!("{}{value}{}", &line[..span.start], &line[span.end..]),
        None => line.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_fresh_id_keeps_the_shape_and_a_value_keeps_its_neighbours() {
        let old = "01a2c1e6-c29d-7291-a308-8828cc65d2b3";
        let (one, two) = (super::fresh(old), super::fresh(old));
        assert!(one != two && one.len() == old.len() && one.starts_with("01a2c1e6-c29d-7291-a308-"));
        let line = r#"{"result": {"id": 4},  "id":4}"#;
        assert_eq!(super::with_value(line, "/id", &json!("a\"b")), r#"{"result": {"id": 4},  "id":"a\"b"}"#);
    }
}
