//! Replies to concurrent requests reach the right caller, in any order.

use std::collections::BTreeMap;

use super::protocol::{self, ToolOutcome};
use super::round::Round;
use super::turn::{Request, Turn};
use crate::codebolt::{self, Clause, Kind};
use crate::core::{Code, Findings, Rule, Waivable, text};

const INDISTINCT: Code = Code::new(
    "replies-matched/indistinct",
    "Give each request a fresh `requestId` and match replies by it. SDK 1.1 has no ids: there, await each request \
     before you send the next.",
);
const CROSSED: Code = Code::new(
    "replies-matched/crossed",
    "Match each reply to its request by `requestId`, never by the order of arrival.",
);

const RULE: Rule = Rule {
    id: "replies-matched",
    summary: "Replies to concurrent requests reach the right caller, in any order",
    rule: "The model makes three calls in one reply. The host holds back its replies until the agent stops \
           asking, then gives them last first. Each result must stand under its own call's id. Requests that \
           are open at once, and wait for the same type of reply, need ids that differ. An agent that asks one \
           thing at a time passes.",
    why: "SDK 1.1 hands a reply to everyone who waits for its type, so two reads at once both get the first \
          file.",
    codes: &[INDISTINCT, CROSSED],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, |runs, findings| Turn::each(runs).for_each(|turn| judge(&turn, findings)))
        .or_skip("it takes two requests at once, or two tool calls in one reply");

fn judge(turn: &Turn, findings: &mut Findings) {
    super::offer::excuse(turn, findings);
    let known = findings.all().len();
    let mut latest: BTreeMap<&str, &Request> = BTreeMap::new();
    for request in &turn.requests {
        let Some(reply) = request.reply else { continue };
        let was_open = |earlier: &&Request| earlier.reply.is_some_and(|reply| reply.index > request.sent.index);
        if let Some(earlier) = latest.insert(reply.frame_type(), request).filter(was_open) {
            findings.exercise();
            judge_pair(turn, [earlier, request], findings);
        }
    }
    if findings.all().len() > known {
        return;
    }
    for round in Round::all(turn) {
        let ran = round.calls.iter().filter(|call| call.outcome().is_some()).count();
        let Some(next) = round.next.filter(|_| ran > 1) else { continue };
        findings.exercise();
        if let Some((call, other)) = round.calls.iter().find_map(|call| Some((call, round.mistaken_for(call)?))) {
            let message =
                format!("{} is answered with the result of {}", text::shown(&call.id), text::shown(&other.id));
            findings.fail(turn.run.locate(CROSSED.finding(message), &next));
        }
    }
}

fn judge_pair(turn: &Turn, [first, second]: [&Request; 2], findings: &mut Findings) {
    let (Some(one), Some(other)) = (first.reply, second.reply) else { return };
    let verb = text::clip(protocol::verb(second.sent.frame()), 60);
    if codebolt::without(one.frame(), &["requestId"]) == codebolt::without(other.frame(), &["requestId"]) {
        return;
    }
    if first.sent.frame()["requestId"] == second.sent.frame()["requestId"] {
        let message = format!("two `{verb}` requests are open at once, and nothing tells their replies apart");
        return findings.fail(turn.run.locate(INDISTINCT.finding(message), &second.sent));
    }
    // Outside a tool call, all that shows is a frame that has one result twice, and the other not at all.
    let results = [one, other].map(|reply| ToolOutcome::of(reply.frame()).text());
    let next = turn
        .after(if one.index < other.index { &one } else { &other })
        .iter()
        .find(|entry| entry.kind == Kind::FromSubject);
    let Some(end) = next.filter(|entry| super::turn::is_end(entry) && !results.contains(&"")) else { return };
    let said = end.frame()["message"].to_string();
    if matches!(results.map(|result| said.matches(result).count()), [0, (2..)] | [(2..), 0]) {
        findings
            .fail(turn.run.locate(CROSSED.finding(format!("two `{verb}` requests were given the same reply")), end));
    }
}
