//! The answer, then exactly one end-of-turn frame.

use std::collections::BTreeMap;

use serde_json::Value;

use super::protocol::{self, INFERENCE};
use super::turn::{self, Turn};
use crate::codebolt::{self, Breakdown, Clause, Entry, Event, Kind, Run, items_of, text_of};
use crate::core::{Code, Finding, Findings, Rule, Waivable, text};
use crate::formats::conversation::Conversation;

const DIED: Code = Code::new(
    "turn-ends/died",
    "Catch every error of a turn, and send `{type: \"processStoped\", error}`. SDK 1.1 does not do this for you.",
);
const NEVER_ENDED: Code = Code::new(
    "turn-ends/never-ended",
    "Send `{type: \"processStoped\"}` (with one \"p\") on every path out of the loop. Listen for messages before \
     the socket opens.",
);
const EMPTY_CALLS_HELP: &str = "End the loop on `tool_calls: []`, as on a message with no `tool_calls`.";
const ENDED_TWICE: Code = Code::new(
    "turn-ends/ended-twice",
    "End the turn once. SDK 6 sends `processStoped` itself when your handler returns.",
);
const ANSWER_MISSING: Code = Code::new(
    "turn-ends/answer-missing",
    "Send all of the model's last text with `sendMessage`, or as the `message` of `processStoped`.",
);
const ERROR_UNTOLD: Code = Code::new(
    "turn-ends/error-untold",
    "Tell the user why there is no answer: give the text as the `error` of `processStoped`, or send it with \
     `sendMessage`. An `Error` becomes `{}` in JSON, so send its `message`.",
);
const SPOKE_AFTER_END: Code =
    Code::new("turn-ends/spoke-after-end", "Await the answer and every request before you end the turn.");

const RULE: Rule = Rule {
    id: "turn-ends",
    summary: "The answer, then exactly one end-of-turn frame",
    rule: "Each turn gives the model's answer to the user, in one `sendMessage`, several or the end-of-turn frame, and \
           ends with exactly one `processStoped`. It also ends so when the model's reply has no choices, no message, an error, \
           or arguments that are no JSON. If the model's last reply has no message, the user is told so in words. An agent that dies, or \
           cannot finish a plain turn, fails here alone.",
    why: "Until that frame the application shows the agent as working. A second one ends the next turn.",
    codes: &[DIED, NEVER_ENDED, ENDED_TWICE, ANSWER_MISSING, ERROR_UNTOLD, SPOKE_AFTER_END],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, |runs, findings| runs.iter().for_each(|run| judge(run, findings))).or_skip("it takes a turn");

/// A recording that goes on this long after the last frame shows that no more was coming.
const SILENCE_MS: u64 = 1000;

fn judge(run: &Run, findings: &mut Findings) {
    let turns = Turn::all(run);
    if let Some((entry, Breakdown::Died)) =
        run.breakdown().filter(|_| turns.is_empty() && run.never_connected().is_none())
        && !run.entries.iter().any(|entry| entry.kind == Kind::ToSubject)
    {
        let finding = DIED.finding(format!("before any turn, the agent {}", run.describe(entry, Breakdown::Died)));
        findings.fail(run.locate_with_output(finding, entry));
    }
    for (number, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.noise.is_empty()) {
        // An agent may be made for one turn, and exit after it.
        let had_left =
            number > 0 && run.exited_well() && turn.entries.iter().all(|entry| entry.kind != Kind::FromSubject);
        match problem(turn).filter(|_| !had_left) {
            Some(finding) => findings.fail(finding),
            None if turn.end().is_some() => findings.exercise(),
            None => {}
        }
    }
}

/// The clause that says why a turn did not get to its end.
pub fn obstacle(conversation: &Conversation) -> Option<&'static str> {
    Run::all(conversation).ok()?.iter().find_map(|run| match run.breakdown() {
        _ if run.entries.iter().any(|entry| entry.is(Event::EntryPoint)) => Some("manifest"),
        _ if run.never_connected().is_some() => Some("connects"),
        Some((_, Breakdown::Untyped | Breakdown::Flooded)) => Some("frames-typed"),
        _ => (!run.entries.iter().any(turn::is_end)).then_some(CLAUSE.rule.id),
    })
}

pub(super) fn problem(turn: &Turn) -> Option<Finding> {
    let Some(end) = turn.end() else { return unended(turn) };
    let mut later = turn.after(end).iter().filter(|entry| entry.kind == Kind::FromSubject);
    if let Some(again) = later.clone().find(|entry| turn::is_end(entry)) {
        return Some(turn.run.locate(ENDED_TWICE.finding("the turn has a second `processStoped`"), again));
    }
    if let Some(late) = later.find(|entry| matches!(entry.frame_type(), "sendMessage" | INFERENCE)) {
        let finding = SPOKE_AFTER_END.finding(format!("`{}` comes after the end of the turn", late.frame_type()));
        return Some(turn.run.locate(finding, late));
    }
    let reply = turn.inferences().next_back()?.reply?;
    let message = protocol::model_message(reply.frame());
    let answer = text_of(&message["content"]).trim();
    let completes = |call| codebolt::mentions(call, protocol::COMPLETION_TOOL);
    let is_final = !answer.is_empty() && items_of(&message["tool_calls"]).iter().all(completes);
    let sent = || turn.after(&reply).iter().filter(|entry| entry.kind == Kind::FromSubject).map(Entry::frame);
    if !message.is_object() && text_of(&reply.frame()["content"]).is_empty() && !sent().any(tells_the_user) {
        let finding = ERROR_UNTOLD.finding("the model gave no answer, and the turn ended without a word to the user");
        return Some(turn.run.locate(finding, end));
    }
    let mut streams = BTreeMap::new();
    sent().for_each(|frame| join_texts(frame, String::new(), &mut streams));
    let is_given = |line: &str| {
        let line_squeezed = squeezed(line);
        sent().any(|frame| codebolt::mentions(frame, line))
            || streams.values().any(|text| text.contains(&line_squeezed))
    };
    let missing = answer.lines().find(|line| is_final && !is_given(line))?;
    let what = if answer.starts_with(missing) { "the model's answer" } else { "the rest of the model's answer" };
    let said: Vec<_> = sent().map(|frame| &frame["message"]).filter(|said| !said.is_null()).collect();
    let finding = turn.run.locate(ANSWER_MISSING.finding(format!("{what} never reached the user")), end);
    Some(finding.compared(text::shown(&answer), if said.is_empty() { "no message".into() } else { text::shown(&said) }))
}

fn tells_the_user(frame: &Value) -> bool {
    fn has_words(value: &Value) -> bool {
        match value {
            Value::String(text) => !["", "[object Object]", "undefined"].contains(&text.trim()),
            Value::Array(items) => items.iter().any(has_words),
            Value::Object(members) => members.values().any(has_words),
            _ => false,
        }
    }
    let name = format!("{} {}", codebolt::type_of(frame), protocol::verb(frame)).to_lowercase();
    let is_shown = ["processstoped", "sendmessage", "notif", "error"].iter().any(|kind| name.contains(kind));
    is_shown && ["message", "error", "data", "content"].iter().any(|key| has_words(&frame[key]))
}

/// Adds each string to those that earlier frames had at the same place, as an answer may come in pieces.
fn join_texts(value: &Value, place: String, streams: &mut BTreeMap<String, String>) {
    match value {
        Value::String(text) => streams.entry(place).or_default().push_str(&squeezed(text)),
        Value::Array(items) => items.iter().for_each(|item| join_texts(item, place.clone(), streams)),
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| join_texts(member, format!("{place}/{key}"), streams));
        }
        _ => {}
    }
}

/// Without white space, which pieces may lose at their ends.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn unended(turn: &Turn) -> Option<Finding> {
    let last = turn.entries.last()?;
    let last_frame = turn.entries.iter().rfind(|entry| !matches!(entry.kind, Kind::Event(_)))?;
    let when = match turn.entries.iter().rfind(|entry| entry.kind == Kind::ToSubject) {
        Some(sent) if sent.frame_type() == "llmResponse" && !protocol::model_message(sent.frame()).is_object() => {
            "after a model reply with no message".into()
        }
        Some(sent) if !sent.frame_type().is_empty() => format!("after `{}`", text::clip(sent.frame_type(), 60)),
        _ => "then".to_owned(),
    };
    match turn.run.breakdown().filter(|(entry, _)| entry.index <= last.index) {
        Some((entry, Breakdown::Died)) => {
            let message =
                format!("{when}, the agent {} without ending its turn", turn.run.describe(entry, Breakdown::Died));
            Some(turn.run.locate_with_output(DIED.finding(message), entry))
        }
        Some(_) => None,
        None if turn.entries.iter().any(|entry| entry.is(Event::GaveUp)) => {
            let finding = NEVER_ENDED.finding("the agent keeps asking a model that has answered");
            let mut replies = turn.inferences().filter_map(|inference| inference.reply);
            let has_empty_calls = |reply: &Entry| {
                protocol::model_message(reply.frame())["tool_calls"].as_array().is_some_and(Vec::is_empty)
            };
            Some(match replies.find(has_empty_calls) {
                Some(reply) => turn.run.locate(finding.help(EMPTY_CALLS_HELP), &reply),
                None => turn.run.locate(finding, last_frame),
            })
        }
        None => {
            let left =
                turn.entries.iter().find(|entry| entry.is_host_leaving() || entry.is(Event::NoReply)).unwrap_or(last);
            let is_owed = turn.requests.iter().any(|request| request.reply.is_none());
            let waited = left.is(Event::NoReply) || (!is_owed && left.ms_since(last_frame) >= SILENCE_MS);
            let finding = NEVER_ENDED.finding(format!("{when}, the agent never sent `processStoped`"));
            waited.then(|| turn.run.locate_with_output(finding, last_frame))
        }
    }
}
