//! A malformed or unknown frame is ignored.

use super::turn::Turn;
use super::turn_ends;
use crate::codebolt::{Clause, Run};
use crate::core::{Code, Finding, Findings, Rule, Waivable, text};
use crate::formats::conversation::Conversation;

const MALFORMED: Code = Code::new(
    "survives-noise/malformed",
    "Parse each frame inside a `try`, and drop what is no object with a `type`. SDK 1.1 cannot: waive this there.",
);
const UNKNOWN: Code = Code::new(
    "survives-noise/unknown",
    "Ignore a frame whose `type` you do not wait for. Never take the next frame for the reply.",
);

const RULE: Rule = Rule {
    id: "survives-noise",
    summary: "A malformed or unknown frame is ignored",
    rule: "Before the prompt and before each reply, the host sends frames that are no JSON, JSON that is no \
           object, and objects of unknown types. The turn goes on as if they had not come. A turn that goes wrong is played \
           again with no noise, and counts only if it then goes otherwise.",
    why: "The server sends pings, and newer versions send frames that an agent has never heard of.",
    codes: &[MALFORMED, UNKNOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, judge).or_skip("it takes a malformed or unknown frame from the host");

/// Whether it takes a run with no noise to know the cause of what went wrong.
pub fn blames_noise(conversation: &Conversation) -> bool {
    CLAUSE.findings(conversation).is_ok_and(|findings| !findings.all().is_empty())
}

fn judge(runs: &[Run], findings: &mut Findings) {
    let turns: Vec<_> = runs.iter().map(Turn::all).collect();
    let quiet = turns.iter().skip(1).find(|turns| !turns.is_empty() && turns.iter().all(|turn| turn.noise.is_empty()));
    for (number, turn) in turns.iter().flat_map(|turns| turns.iter().enumerate()) {
        judge_turn(turn, quiet.and_then(|turns| turns.get(number)), findings);
    }
}

fn harm(turn: &Turn) -> Option<Finding> {
    turn_ends::problem(turn).or_else(|| derailment(turn))
}

/// `quiet` is the same turn with no noise.
fn judge_turn(turn: &Turn, quiet: Option<&Turn>, findings: &mut Findings) {
    let malformed = turn.noise.iter().find(|entry| entry.frame_type().is_empty());
    let Some(noise) = malformed.or(turn.noise.first()) else { return };
    findings.exercise();
    let course = |turn: &Turn| (harm(turn).map(|harm| harm.code), turn.inferences().count());
    let Some(harm) = harm(turn).filter(|_| quiet.is_none_or(|quiet| course(quiet) != course(turn))) else { return };
    let code = if malformed.is_some() { MALFORMED } else { UNKNOWN };
    let message = format!("the host sent frames such as {}, and {}", text::shown(noise.frame()), harm.message);
    findings.fail(Finding { code: code.id, help: code.help.into(), message, ..harm });
}

/// A turn that ends, but not as the model led it to.
fn derailment(turn: &Turn) -> Option<Finding> {
    let end = turn.end()?;
    let last = turn.inferences().next_back().and_then(|inference| inference.reply);
    let had_cause = last.is_some_and(|reply| !super::protocol::model_message(reply.frame()).is_object());
    let message = if turn
        .requests
        .iter()
        .any(|request| request.is_inference() && request.reply.is_none_or(|reply| reply.index > end.index))
    {
        "the turn ended before the model had replied".into()
    } else if !end.frame()["error"].is_null() && !had_cause {
        format!("the turn ended with the error {}", text::shown(&end.frame()["error"]))
    } else {
        return None;
    };
    Some(turn.run.locate(UNKNOWN.finding(message), end))
}
