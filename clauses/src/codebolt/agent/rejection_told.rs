//! A rejection reaches the model, and a failure is not told as one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::protocol::ToolOutcome;
use super::round::{Call, Round};
use super::turn::Turn;
use crate::codebolt::{self, Clause};
use crate::core::{Code, Findings, Rule, Waivable, text};

const UNTOLD: Code = Code::new(
    "rejection-told/untold",
    "When the first of the pair is true, answer the call with a text such as \"The user rejected this call.\", and \
     ask the model again.",
);
const FLAG_IGNORED: Code = Code::new(
    "rejection-told/flag-ignored",
    "Read the first of the pair. The reason is the user's own words, and need not say that the call was rejected.",
);
const FAILURE_AS_REJECTION: Code = Code::new(
    "rejection-told/failure-as-rejection",
    "Look at `success` first: SDK 6 gives `[true, error]` for a tool of its own that failed.",
);
const FAILURE_UNTOLD: Code = Code::new("rejection-told/failure-untold", "Put the error's text in the `tool` message.");

const RULE: Rule = Rule {
    id: "rejection-told",
    summary: "A rejection reaches the model, and a failure is not told as one",
    rule: "The user rejects a call (`data: [true, reason]`), with a reason that says so and with one that does \
           not. The next inference tells the model, in a word such as rejected, denied, declined or refused. A \
           call that fails (`success: false`) is told as an error, in none of those words, and neither is the \
           call after it. If no call reaches the host to be rejected, the clause is skipped.",
    why: "A model that is not told of a rejection tries again or reports success. One that takes a missing file \
          for the user's refusal gives up.",
    codes: &[UNTOLD, FLAG_IGNORED, FAILURE_AS_REJECTION, FAILURE_UNTOLD],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, |runs, findings| Turn::each(runs).for_each(|turn| judge(&turn, findings)))
        .or_skip("it takes a tool call that is rejected or fails");

/// The group matches where the word is a flag that is off, as in `"rejected": false`.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let words = "reject|denied|deny|declin|refus|disallow|cancel|(?:not|n't) (?:been )?(?:approv|allow|permit)";
    Regex::new(&format!(r#"(?i-u)(?:{words})\w*([\\"' ]*[:=] *false)?"#)).expect("the pattern is constant")
});

fn speaks_of_refusal(text: &str) -> bool {
    REFUSAL.captures_iter(text).any(|found| found.get(1).is_none())
}

fn judge(turn: &Turn, findings: &mut Findings) {
    super::offer::excuse(turn, findings);
    let rounds = Round::all(turn);
    if turn.run.setting("rejects") == true && !rounds.is_empty() && !rounds.iter().any(Round::has_rejection) {
        findings.skip("not exercised: the agent sent no `executeTool`, so there was no call for the user to reject");
    }
    for round in rounds {
        let Some(sequel) = round.next.as_ref().or(turn.end()) else { continue };
        for call in round.calls.iter().filter(|call| !call.completes() && round.mistaken_for(call).is_none()) {
            let answer = round.answers(call).first().copied();
            let problem = match (call.outcome(), answer) {
                (Some(ToolOutcome::Rejected(_)), None) if round.next.is_none() => {
                    Some((UNTOLD, "a call was rejected, and the turn ended without telling the model"))
                }
                (Some(ToolOutcome::Rejected(reason)), Some(answer)) => rejection_problem(&round, answer, reason),
                (Some(ToolOutcome::Failed(error)), Some(answer)) => failure_problem(&round, answer, error),
                _ if is_skipped_as_rejected(&round, call) => {
                    let message = "a call failed, and the model is told that the next was skipped for a rejection";
                    let finding = turn.run.locate(FAILURE_AS_REJECTION.finding(message), sequel);
                    findings.fail(finding.compared("its result", text::shown(&answer)));
                    continue;
                }
                _ => continue,
            };
            findings.exercise();
            if let Some((code, message)) = problem {
                let given = call.runs[0].reply.map(|reply| codebolt::without(reply.frame(), &["type", "requestId"]));
                let finding = turn.run.locate(code.finding(message), sequel);
                findings.fail(finding.compared(format!("words for {}", text::shown(&given)), text::shown(&answer)));
            }
        }
    }
}

/// Whether a call did not run, and the user is blamed for that, though another call only failed.
pub(super) fn is_skipped_as_rejected(round: &Round, call: &Call) -> bool {
    let has_failure = round.calls.iter().any(|other| matches!(other.outcome(), Some(ToolOutcome::Failed(_))));
    let blames = |answer: String| speaks_of_refusal(&answer) && answer.to_lowercase().contains("user");
    has_failure
        && !round.has_rejection()
        && call.runs.is_empty()
        && round.answers(call).iter().any(|answer| blames(answer.to_string()))
}

fn rejection_problem(round: &Round, answer: &Value, reason: &str) -> Option<(Code, &'static str)> {
    let asides =
        round.told.iter().skip(1).filter(|message| message["role"] != "tool").map(|message| &message["content"]);
    if asides.chain([answer]).any(|content| speaks_of_refusal(&content.to_string())) {
        None
    } else if !reason.trim().is_empty() && codebolt::mentions(answer, reason) {
        Some((FLAG_IGNORED, "the model is given the user's reason as if it were the tool's result"))
    } else {
        Some((UNTOLD, "the model is not told that the user rejected a call"))
    }
}

fn failure_problem(round: &Round, answer: &Value, error: &str) -> Option<(Code, &'static str)> {
    let told = answer.to_string().to_lowercase();
    let own_words = if error.is_empty() { told.clone() } else { told.replace(&error.to_lowercase(), "") };
    if speaks_of_refusal(&own_words) && !round.has_rejection() {
        return Some((FAILURE_AS_REJECTION, "a call failed, and the model is told that it was rejected"));
    }
    let is_told = codebolt::mentions(answer, error)
        || ["error", "fail", "could not", "cannot"].iter().any(|word| told.contains(word));
    (!is_told).then_some((FAILURE_UNTOLD, "a call failed, and the model is not told so"))
}
