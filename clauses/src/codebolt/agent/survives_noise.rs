//! A malformed or unknown frame is ignored.

use super::turn::Turn;
use super::turn_ends;
use crate::codebolt::Clause;
use crate::core::{Code, Finding, Findings, Rule, Waivable, text};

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
           object, and objects of unknown types. The turn goes on as if they had not come.",
    why: "The server sends pings, and newer versions send frames that an agent has never heard of.",
    codes: &[MALFORMED, UNKNOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, |runs, findings| Turn::each(runs).for_each(|turn| judge(&turn, findings)))
        .or_skip("it takes a malformed or unknown frame from the host");

fn judge(turn: &Turn, findings: &mut Findings) {
    let malformed = turn.noise.iter().find(|entry| entry.frame_type().is_empty());
    let Some(noise) = malformed.or(turn.noise.first()) else { return };
    findings.exercise();
    let Some(harm) = turn_ends::problem(turn).or_else(|| derailment(turn)) else { return };
    let code = if malformed.is_some() { MALFORMED } else { UNKNOWN };
    let message = format!("the host sent frames such as {}, and {}", text::shown(noise.frame()), harm.message);
    findings.fail(Finding { code: code.id, help: code.help.into(), message, symptom: Some(harm.code.into()), ..harm });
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
