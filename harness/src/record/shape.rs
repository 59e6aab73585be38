//! The shape of a CLI's output: its kinds of event, and the types of their fields.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Map, Value};

use super::store::is_event;

/// The fields by which CLIs tell their events apart.
const TAGS: [&str; 6] = ["/type", "/event", "/kind", "/method", "/subtype", "/item/type"];

/// Types by JSON pointer, in which `*` stands for every index.
type Fields = BTreeMap<String, BTreeSet<&'static str>>;

#[derive(Debug, Default, PartialEq)]
pub struct Shape(BTreeMap<String, Fields>);

fn events(stdout: &str) -> impl Iterator<Item = Value> {
    stdout.lines().filter_map(|line| serde_json::from_str::<Map<_, _>>(line).ok()).map(Value::Object)
}

pub fn has_events(stdout: &str) -> bool {
    stdout.lines().any(is_event)
}

fn walk<'a>(value: &'a Value, pointer: &str, visit: &mut impl FnMut(&str, &'a Value)) {
    visit(pointer, value);
    match value {
        Value::Array(values) => values.iter().for_each(|value| walk(value, &format!("{pointer}/*"), visit)),
        Value::Object(fields) => {
            for (key, value) in fields {
                walk(value, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), visit);
            }
        }
        _ => {}
    }
}

/// The text of an output, with each field's strings joined, as a reply may come in deltas.
pub fn all_text(stdout: &str) -> String {
    let mut joined = BTreeMap::<String, String>::new();
    for event in events(stdout) {
        walk(&event, "", &mut |pointer, value| joined.entry(pointer.into()).or_default().extend(value.as_str()));
    }
    if joined.is_empty() { stdout.into() } else { joined.into_values().collect::<Vec<_>>().join("\n") }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn kind_of(event: &Value) -> String {
    let tags: Vec<_> = TAGS.iter().filter_map(|tag| event.pointer(tag)?.as_str()).collect();
    if tags.is_empty() { "(untyped)".into() } else { tags.join("/") }
}

pub struct Change {
    kind: String,
    /// Empty for the whole event.
    pointer: String,
    what: String,
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}: {} {}",
            self.kind,
            if self.pointer.is_empty() { "event" } else { &self.pointer },
            self.what
        )
    }
}

impl Change {
    /// The output without this field, or without these events.
    pub fn left_out_of(&self, stdout: &str) -> String {
        let path: Vec<_> =
            self.pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")).collect();
        let line = |line: &str| match serde_json::from_str(line).ok().filter(|event| kind_of(event) == self.kind) {
            Some(_) if path.is_empty() => String::new(),
            Some(mut event) => {
                remove(&mut event, &path);
                format!("{event}\n")
            }
            None => line.into(),
        };
        stdout.split_inclusive('\n').map(line).collect()
    }
}

fn remove(value: &mut Value, path: &[String]) {
    match (value, path) {
        (Value::Array(values), [_]) => values.clear(),
        (Value::Array(values), [_, rest @ ..]) => values.iter_mut().for_each(|value| remove(value, rest)),
        (Value::Object(fields), [key]) => drop(fields.remove(key)),
        (Value::Object(fields), [key, rest @ ..]) => {
            fields.get_mut(key).into_iter().for_each(|value| remove(value, rest))
        }
        _ => {}
    }
}

impl Shape {
    pub fn of(stdout: &str) -> Self {
        let mut shape = Self::default();
        let document = || serde_json::from_str::<Map<_, _>>(stdout).ok().map(Value::Object);
        for event in events(stdout).chain((!has_events(stdout)).then(document).flatten()) {
            let fields = shape.0.entry(kind_of(&event)).or_default();
            walk(&event, "", &mut |pointer, value| {
                fields.entry(pointer.into()).or_default().insert(type_of(value));
            });
        }
        shape
    }

    /// Of a whole object that came or went, only the top is named.
    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for kind in self.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
            let change = |(pointer, what)| Change { kind: kind.clone(), pointer, what };
            match (self.0.get(kind), new.0.get(kind)) {
                (Some(old), Some(new)) => changes.extend(field_changes(old, new).map(change)),
                (old, _) => {
                    changes.push(change((String::new(), if old.is_none() { "added" } else { "removed" }.into())))
                }
            }
        }
        changes
    }
}

fn field_changes<'a>(old: &'a Fields, new: &'a Fields) -> impl Iterator<Item = (String, String)> {
    let listed = |types: &BTreeSet<&str>| types.iter().copied().collect::<Vec<_>>().join(" or ");
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(move |pointer| {
        let parent = pointer.rsplit_once('/').map_or("", |(parent, _)| parent);
        let is_top = old.get(parent).is_some_and(|types| new.get(parent) == Some(types));
        let what = match (old.get(pointer), new.get(pointer)) {
            (Some(old), Some(new)) => (old != new).then(|| format!("retyped from {} to {}", listed(old), listed(new))),
            (None, Some(types)) => is_top.then(|| format!("added ({})", listed(types))),
            _ => is_top.then(|| "removed".into()),
        };
        Some((pointer.clone(), what?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_their_order_are_no_change() {
        let old = Shape::of("{\"type\":\"a\",\"n\":1,\"l\":[1]}\n{\"type\":\"b\"}");
        let new = Shape::of("banner\n{\"type\":\"b\"}\n{\"l\":[2,3],\"n\":2.5,\"type\":\"a\"}\n{\"type\":\"b\"}");
        assert!(old.changes_to(&new).is_empty());
    }

    #[test]
    fn each_kind_of_change_is_named_once() {
        let old = Shape::of("{\"type\":\"a\",\"gone\":{\"x\":1},\"id\":{\"x\":1}}\n{\"type\":\"b\",\"subtype\":\"c\"}");
        let new = Shape::of("{\"type\":\"a\",\"new\":[{\"x\":1}],\"id\":\"1\"}\n{\"event\":\"d\"}");
        let expected = [
            "a: /gone removed",
            "a: /id retyped from object to string",
            "a: /new added (array)",
            "b/c: event removed",
            "d: event added",
        ];
        assert_eq!(old.changes_to(&new).iter().map(Change::to_string).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn deltas_are_joined() {
        assert!(all_text("{\"text\":\"he\",\"id\":\"x\"}\n{\"text\":\"llo\",\"id\":\"x\"}").contains("hello"));
    }
}
