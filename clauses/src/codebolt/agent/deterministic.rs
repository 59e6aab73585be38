//! The same log gives the same frames, ids and times aside.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::codebolt::{self, Clause, Entry, Event, Kind, Run};
use crate::core::{Code, Findings, Rule, Waivable, text};

const DIFFERS: Code =
    Code::new("deterministic/differs", "Keep chance, process ids and the order of hash maps out of what you send.");
const EXPECTATION_MISSED: Code = Code::new(
    "deterministic/expectation-missed",
    "Mend the agent or, if it is meant to have changed, the capture's `expect` row.",
);

const RULE: Rule = Rule {
    id: "deterministic",
    summary: "The same log gives the same frames, ids and times aside",
    rule: "A conversation is played at two fresh processes, which must send the same frames. Heartbeats, UUIDs, dates, \
           clock times and members that are named as ids, times or durations may differ. Where a capture has \
           `expect` rows, the agent must also send frames that contain those, in that order.",
    why: "An agent whose requests vary by chance cannot be replayed, cached or tested.",
    codes: &[DIFFERS, EXPECTATION_MISSED],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, judge).or_skip("it takes two runs that are sent the same frames, or an `expect` row");

static VARYING_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
    let time = r"\d{4}-\d\d-\d\d|\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?|\b[12]\d{9}(?:\d{3})?\b|\b\d+(?:\.\d+)? ?ms\b";
    Regex::new(&format!("(?-u){uuid}|{time}")).expect("the pattern is constant")
});

fn judge(runs: &[Run], findings: &mut Findings) {
    runs.iter().for_each(|run| judge_expectations(run, findings));
    let whole = |run: &&Run| run.entries.iter().any(super::turn::is_end);
    let runs: Vec<_> = runs.iter().filter(whole).collect();
    for pair in runs.windows(2) {
        let prompts = |run: &'_ Run| -> Vec<Value> {
            let sent = frames(run, Kind::ToSubject).into_iter().map(|(_, frame)| frame);
            sent.filter(|frame| codebolt::type_of(frame) == super::protocol::PROMPT).collect()
        };
        if prompts(pair[0]) == prompts(pair[1]) {
            findings.exercise();
            compare(pair[0], pair[1], findings);
        }
    }
}

fn compare(first: &Run, second: &Run, findings: &mut Findings) {
    let (before, after) = (frames(first, Kind::FromSubject), frames(second, Kind::FromSubject));
    let (heard_before, heard_after) = (frames(first, Kind::ToSubject), frames(second, Kind::ToSubject));
    // Once the host has said something else, the agent may too.
    let parted = heard_before.iter().zip(&heard_after).find(|(one, other)| one.1 != other.1);
    let parted = parted.map_or(usize::MAX, |(_, (entry, _))| entry.index);
    for ((_, expected), (entry, actual)) in before.iter().zip(&after).take_while(|(_, (entry, _))| entry.index < parted)
    {
        if let Some((place, expected, actual)) = codebolt::first_difference(expected, actual) {
            let message = format!("the second run's `{}` differs at `{}`", entry.frame_type(), text::clip(&place, 200));
            let finding = second.locate(DIFFERS.finding(message), entry);
            return findings.fail(finding.compared(text::shown(expected), text::shown(actual)));
        }
    }
    if let Some((entry, _)) = after.last().filter(|_| parted == usize::MAX && before.len() != after.len()) {
        let finding = second.locate(DIFFERS.finding("the second run has another number of frames"), entry);
        findings.fail(finding.compared(before.len().to_string(), after.len().to_string()));
    }
}

/// The frames that went one way up to the last end of a turn, without what may vary.
fn frames<'a>(run: &'a Run, kind: Kind) -> Vec<(&'a Entry<'a>, Value)> {
    let end = run.entries.iter().rposition(super::turn::is_end).map_or(0, |end| end + 1);
    let scratch = run.setting("scratch").as_str();
    run.entries[..end]
        .iter()
        .filter(|entry| entry.kind == kind && !super::protocol::is_heartbeat(entry.frame()))
        .map(|entry| (entry, steady(entry.frame(), scratch)))
        .collect()
}

fn steady(value: &Value, scratch: Option<&str>) -> Value {
    let varies = |key: &str| {
        let endings = ["Id", "ID", "_id", "At", "_at", "Ms", "_ms", "Time", "_time", "imestamp", "uration"];
        ["id", "time", "ts", "date", "elapsed"].contains(&key) || endings.iter().any(|ending| key.ends_with(ending))
    };
    match value {
        Value::String(text) => {
            let text = scratch.map_or(text.clone(), |scratch| text.replace(scratch, "<scratch>"));
            VARYING_TEXT.replace_all(&text, "…").into()
        }
        Value::Array(items) => items.iter().map(|item| steady(item, scratch)).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !varies(key))
            .map(|(key, member)| (key.clone(), steady(member, scratch)))
            .collect(),
        _ => value.clone(),
    }
}

fn judge_expectations(run: &Run, findings: &mut Findings) {
    let mut sent = run.entries.iter().filter(|entry| entry.kind == Kind::FromSubject);
    for expectation in run.entries.iter().filter(|entry| entry.is(Event::Expect)) {
        findings.exercise();
        let nearest = sent.clone().find(|entry| entry.frame_type() == expectation.frame_type());
        if !sent.any(|entry| contains(entry.frame(), expectation.frame())) {
            let finding = EXPECTATION_MISSED.finding("the agent did not send a frame that the capture expects");
            let actual = nearest.map_or("no further frame of that type".into(), |entry| text::shown(entry.frame()));
            return findings.fail(run.locate(finding, expectation).compared(text::shown(expectation.frame()), actual));
        }
    }
}

/// An object may have more members, and an array more items between those of `part`.
fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(members)) => members.iter().all(|(key, member)| contains(&whole[key], member)),
        (Value::Array(items), Value::Array(parts)) => {
            let mut items = items.iter();
            parts.iter().all(|part| items.any(|item| contains(item, part)))
        }
        _ => whole == part,
    }
}
