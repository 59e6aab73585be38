//! Whether events come once and in order. Their shape is the provider's own: the CLI's lines, or something made of them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::EVENTS;
use crate::agent_cli::{ClauseRun, ParsedCapture};
use crate::core::{Finding, text};
use crate::formats::capture::NOTICE;

/// Two characters, so that a piece of it is still known for the reply.
const REPLY: [char; 2] = ['🦓', '🦒'];

pub fn garbled(run: &mut ClauseRun<'_>, capture: &ParsedCapture) -> Option<Finding> {
    let stdout = capture.stdout.planted(&run.suite.reply_places(capture), &String::from_iter(REPLY));
    let mut replay = run.suite.replay(capture).stdout(&stdout).under("the lines arrive while the CLI still runs");
    replay.early_bytes = stdout.len();
    let replayed = run.peek(&replay)?;
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let lines: Vec<Value> = stdout.lines().filter(|line| !line.trim().is_empty()).map(parsed).collect();
    let events: Vec<Value> = replayed.events.iter().map(|event| parsed(event)).collect();
    let (message, event) = match repeated(&events, &lines) {
        Some(event) => ("an event is emitted twice", event),
        None => ("events are emitted in another order than the CLI's", early(&events, &lines)?),
    };
    Some(
        replayed
            .finding(&EVENTS, message)
            .at(&capture.saved.stdout_file, None)
            .excerpt(&text::clip(&event.to_string(), 200)),
    )
}

/// Whether the event is that line, or holds it in one of its fields.
fn carries(event: &Value, line: &Value) -> bool {
    let mut parts = [event].into_iter().chain(event.as_object().into_iter().flat_map(|fields| fields.values()));
    parts.any(|part| {
        part == line || part.as_str().is_some_and(|text| serde_json::from_str(text).ok().as_ref() == Some(line))
    })
}

fn repeated<'e>(events: &'e [Value], lines: &[Value]) -> Option<&'e Value> {
    let mut counts = BTreeMap::<String, (usize, &Value)>::new();
    events.iter().for_each(|event| counts.entry(event.to_string()).or_insert((0, event)).0 += 1);
    let are_all_doubled = counts.len() > 1 && counts.values().all(|(count, _)| count % 2 == 0);
    let with_the_reply = lines.iter().filter(|line| line.to_string().contains(REPLY)).count();
    let is_repeated = |(text, (count, event)): &(&String, &(usize, &Value))| {
        let carried = lines.iter().filter(|line| carries(event, line)).count();
        are_all_doubled || (1..*count).contains(&carried) || (text.contains(REPLY) && *count > with_the_reply)
    };
    counts.iter().filter(|(_, (count, _))| *count > 1).find(is_repeated).map(|(_, (_, event))| *event)
}

/// An event that comes after one of a later line.
fn early<'e>(events: &'e [Value], lines: &[Value]) -> Option<&'e Value> {
    let mut reached = 0;
    let is_behind = |event: &&Value| match lines[reached..].iter().position(|line| carries(event, line)) {
        Some(further) => {
            reached += further;
            false
        }
        None => lines[..reached].iter().any(|line| carries(event, line)),
    };
    let first = |values: &[Value], holds: fn(&str) -> bool| values.iter().position(|value| holds(&value.to_string()));
    let order = |values: &[Value]| {
        Some((first(values, |text| text.contains(NOTICE))?, first(values, |text| text.contains(REPLY))?))
    };
    let tool_after_reply =
        || order(lines).zip(order(events)).filter(|(own, emitted)| own.0 < own.1 && emitted.0 > emitted.1);
    events.iter().find(is_behind).or_else(|| tool_after_reply().map(|(_, (tool, _))| &events[tool]))
}
