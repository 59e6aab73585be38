//! Agent starts and raw frames cross intact, both ways.

use std::collections::{BTreeMap, VecDeque};

use super::protocol::{self, Op};
use super::timeline::{self, Phase, Timeline};
use crate::codebolt::{self, Clause, Entry, Link, type_of};
use crate::core::{Code, Findings, Rule, Waivable, text};

const LOST: Code = Code::new(
    "relays/lost",
    "Forward every frame that you do not handle. Of `providerAgentStart`, forward the `userMessage` alone.",
);
const ALTERED: Code = Code::new(
    "relays/altered",
    "Forward the frame as it came. Add a `timestamp` only if it has none, and never replace its `requestId`.",
);
const DUPLICATED: Code =
    Code::new("relays/duplicated", "Forward each frame once: look for a listener that is added twice.");
const REORDERED: Code = Code::new("relays/reordered", "Forward frames in the order of their arrival.");
const UNACKNOWLEDGED: Code = Code::new(
    "relays/unacknowledged",
    "Reply `{type: \"remoteProviderEvent\", action: \"providerAgentStartResponse\"}`.",
);
const BROKE_DOWN: Code = Code::new("relays/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "relays",
    summary: "Agent starts and raw frames cross intact, both ways",
    rule: "`providerAgentStart` is acknowledged, and its `userMessage` alone goes to the agent server. Every \
           other frame that is not addressed to the provider crosses once and in order, each way, with its \
           `requestId`. A `timestamp` or `requestId` may be added where there is none. Frames are tried with \
           nested values, non-ASCII text and 200 kB of content, and again after a reconnect.",
    why: "The agent and the application talk only through the provider. A lost frame or a changed id leaves one \
          of them waiting for ever.",
    codes: &[LOST, ALTERED, DUPLICATED, REORDERED, UNACKNOWLEDGED, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a frame to pass on while the link is up");

/// What a provider may add to a frame.
const STAMPS: [&str; 2] = ["timestamp", "requestId"];
/// A recording that ends sooner after a frame does not show that it was lost.
const CROSSING_MS: u64 = 250;

fn judge(timeline: &Timeline, findings: &mut Findings) {
    if !timeline.needs_server(findings) {
        return;
    }
    for link in [Link::App, Link::AgentServer] {
        judge_direction(timeline, link, findings);
    }
    for start in timeline.exchanges.iter().filter(|exchange| exchange.op == Op::AgentStart) {
        if let Some(failure) = timeline.failure(start).filter(|_| is_up(timeline, &start.request)) {
            findings.fail(timeline.failed(&UNACKNOWLEDGED, format!("`providerAgentStart` {failure}"), start));
        }
    }
}

fn is_up(timeline: &Timeline, entry: &Entry) -> bool {
    timeline.phase_after(entry) == Phase::Running && timeline.links_after(entry) > 0
}

fn judge_direction(timeline: &Timeline, from: Link, findings: &mut Findings) {
    let goal = if from == Link::App { "the agent server" } else { "the application" };
    let key = |frame| codebolt::without(frame, &STAMPS).to_string();
    let mut arrived: BTreeMap<String, VecDeque<&Entry>> = BTreeMap::new();
    for entry in timeline.entries.iter().filter(|entry| entry.is_from(from.other())) {
        arrived.entry(key(entry.frame())).or_default().push_back(entry);
    }
    let sent = timeline
        .entries
        .iter()
        .filter(|entry| entry.is_to(from) && !timeline::is_answer(entry))
        .filter_map(|entry| Some((entry, protocol::relayed(from, entry.frame())?)));
    let crossings: Vec<_> =
        sent.map(|(entry, frame)| (entry, frame, arrived.get_mut(&key(frame)).and_then(VecDeque::pop_front))).collect();
    let strays: BTreeMap<_, _> = arrived.values().flatten().map(|stray| (stray.frame_type(), *stray)).collect();
    let mut latest = 0;
    for (entry, frame, copy) in crossings.into_iter().filter(|(entry, ..)| is_up(timeline, entry)) {
        let name = text::shown(&type_of(frame));
        let Some(copy) = copy.or(strays.get(type_of(frame)).copied().filter(|stray| stray.index > entry.index)) else {
            if !timeline.broke_down() && timeline.last().ms_since(entry) >= CROSSING_MS {
                findings.fail(timeline.finding(&LOST, format!("a {name} frame never reached {goal}"), entry));
            }
            continue;
        };
        findings.exercise();
        let added: Vec<_> = STAMPS.into_iter().filter(|stamp| frame.get(stamp).is_none()).collect();
        if let Some((place, expected, actual)) =
            codebolt::first_difference(frame, &codebolt::without(copy.frame(), &added))
        {
            let finding =
                timeline.finding(&ALTERED, format!("a {name} frame reached {goal} changed at `{place}`"), copy);
            findings.fail(finding.compared(text::shown(expected), text::shown(actual)));
        } else if let Some(again) = arrived.get(&key(frame)).and_then(VecDeque::front) {
            findings.fail(timeline.finding(&DUPLICATED, format!("a frame reached {goal} twice"), again));
        } else if entry.frame_type() != Op::AgentStart.name() {
            // An agent start may wait for checks of its own, so only raw frames keep their order.
            if copy.index < latest {
                findings.fail(timeline.finding(
                    &REORDERED,
                    format!("a frame reached {goal} before an earlier one"),
                    copy,
                ));
            }
            latest = latest.max(copy.index);
        }
    }
}
