//! Each tool call runs once, and is answered under its id before the next inference.

use super::offer;
use super::protocol::{self, ToolOutcome};
use super::rejection_told::is_skipped_as_rejected;
use super::round::{Call, Round};
use super::turn::Turn;
use crate::codebolt::{self, Clause, Entry};
use crate::core::{Code, Findings, Rule, Waivable, text};

const NO_ARRAY: Code = Code::new(
    "tools-answered/no-array",
    "Send the array itself as `tools`. In the reply to `listToolsFromToolBoxes` it is `data.tools` if the request had \
     a `requestId`, and else `data`.",
);
const NOT_RUN: Code = Code::new(
    "tools-answered/not-run",
    "Send `executeTool` for every entry of `tool_calls`, also when the message has text as well. Its `toolName` is \
     the name that the model gave.",
);
const RAN_TWICE: Code = Code::new("tools-answered/ran-twice", "Run each call once, also when it fails.");
const ARGUMENTS_CHANGED: Code = Code::new(
    "tools-answered/arguments-changed",
    "Parse `function.arguments`, which is JSON text, and send the object as `params`.",
);
const UNANSWERED: Code = Code::new(
    "tools-answered/unanswered",
    "Add `{role: \"tool\", tool_call_id, content}` for every call, then ask the model again. `executeTool` yields \
     `[rejected, result]` in SDK 1.1, and an object with that pair as `data` in SDK 6.",
);
const ANSWERED_TWICE: Code = Code::new("tools-answered/answered-twice", "Add one `tool` message for each call.");
const CALL_DROPPED: Code = Code::new(
    "tools-answered/call-dropped",
    "Keep the assistant's message, with its `tool_calls`, ahead of the results.",
);
pub const RESULT_LOST: Code = Code::new(
    "tools-answered/result-lost",
    "Wait for the tool's reply, and put its whole result in the `content` of the `tool` message.",
);
const HISTORY_LOST: Code = Code::new(
    "tools-answered/history-lost",
    "Add each round to the messages that you have, and send them all. The model remembers nothing.",
);

const RULE: Rule = Rule {
    id: "tools-answered",
    summary: "Each tool call runs once, and is answered under its id before the next inference",
    rule: "The model calls a tool that the agent offered in the array `tools`: once, several times in one reply, \
           with text beside the calls, and in several rounds. Each call runs once with the model's arguments. The \
           next inference still holds the user's text and the earlier rounds, then the assistant's message with \
           the calls, and after it one `tool` message for each id, with that call's result. Only a result of more \
           than 800 bytes may be shortened. Calls may be skipped after a rejection, and `attempt_completion` needs no answer. Of a tool that runs \
           inside the agent, only the answer can be seen.",
    why: "Model APIs refuse a history in which a call has no answer, and a call that runs twice writes or \
          deletes twice.",
    codes: &[
        NO_ARRAY,
        NOT_RUN,
        RAN_TWICE,
        ARGUMENTS_CHANGED,
        UNANSWERED,
        ANSWERED_TWICE,
        CALL_DROPPED,
        RESULT_LOST,
        HISTORY_LOST,
    ],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause =
    Clause::new(RULE, |runs, findings| Turn::each(runs).for_each(|turn| judge(&turn, findings)))
        .or_skip("it takes a tool call from the model");

/// An agent may shorten a result that is longer than this, down to its prefix.
const SHORT_RESULT: usize = 800;
const RESULT_PREFIX: usize = 200;

fn judge(turn: &Turn, findings: &mut Findings) {
    offer::excuse(turn, findings);
    if let Some(inference) = turn.inferences().find(|inference| offer::is_malformed(offer::tools(inference))) {
        let finding = turn.run.locate(NO_ARRAY.finding("the `tools` of an inference is no array"), &inference.sent);
        findings.fail(finding.compared("an array", text::shown(offer::tools(inference))));
    }
    let rounds = Round::all(turn);
    // Only in the short turn that was made for this clause: a long one may rightly be summarised.
    if turn.run.setting("clause") == CLAUSE.rule.id {
        judge_history(turn, &rounds, findings);
    }
    for round in rounds {
        // A turn that broke off is the matter of `turn-ends`.
        let Some(sequel) = round.next.as_ref().or(turn.end()) else { continue };
        let is_last_word =
            round.next.is_none() && round.calls.iter().any(|call| call.completes() || !call.is_well_formed());
        for call in round.calls.iter().filter(|call| !call.id.is_empty()) {
            findings.exercise();
            let problem = run_problem(&round, call, sequel).filter(|_| call.is_well_formed() && !call.completes());
            let may_end = is_last_word || (round.next.is_none() && (round.has_rejection() || !call.is_offered));
            let problem = problem.or_else(|| answer_problem(&round, call, sequel).filter(|_| !may_end));
            if let Some((code, problem, entry)) = problem {
                let message = format!("the call {} of {} {problem}", text::shown(&call.id), text::shown(&call.name));
                findings.fail(turn.run.locate(code.finding(message), entry));
            }
        }
    }
}

/// What the model knew when it made its calls, it must still know when it reads their results.
fn judge_history(turn: &Turn, rounds: &[Round], findings: &mut Findings) {
    for (number, round) in rounds.iter().enumerate().filter(|(_, round)| round.keeps_calls) {
        let Some(next) = &round.next else { continue };
        let is_lost =
            |text: &str| codebolt::mentions(round.asked.frame(), text) && !codebolt::mentions(next.frame(), text);
        let is_forgotten = |call: &Call| is_lost(call.id) && call.outcome().is_none_or(|ran| is_lost(ran.text()));
        let lost = if is_lost(protocol::user_text(turn.prompt.frame())) {
            "the user's text"
        } else if rounds[..number].iter().flat_map(|earlier| &earlier.calls).any(is_forgotten) {
            "the earlier round"
        } else {
            continue;
        };
        let finding = HISTORY_LOST.finding(format!("the inference after a tool call no longer holds {lost}"));
        findings.fail(turn.run.locate(finding, next));
    }
}

type Problem<'a> = Option<(Code, String, &'a Entry<'a>)>;

fn run_problem<'a>(round: &'a Round, call: &'a Call, sequel: &'a Entry) -> Problem<'a> {
    // SDK 6, known by its ids, runs the box `codebolt` itself, and only its `read_file` shows.
    let is_in_sdk = protocol::has_ids(sequel.frame()) && call.name.starts_with("codebolt--");
    let must_show = call.is_offered && call.name.contains("--") && (!is_in_sdk || call.name.ends_with("--read_file"));
    match call.runs.as_slice() {
        [] if must_show && !round.has_rejection() && !is_skipped_as_rejected(round, call) => {
            Some(match &round.nameless {
                Some(request) => (NOT_RUN, "never ran, as the `executeTool` has no `toolName`".into(), request),
                None => (NOT_RUN, "never ran".into(), &round.reply),
            })
        }
        [run] if !call.is_carried_by(run.sent.frame()) => {
            Some((ARGUMENTS_CHANGED, "ran with other arguments".into(), &run.sent))
        }
        [_, again, ..] => Some((RAN_TWICE, "ran twice".into(), &again.sent)),
        _ => None,
    }
}

fn answer_problem<'a>(round: &Round, call: &Call, sequel: &'a Entry) -> Problem<'a> {
    let (code, problem) = match round.answers(call).as_slice() {
        [] if round.next.is_some() => (UNANSWERED, "has no `tool` message in the next inference".into()),
        [] => match &sequel.frame()["error"] {
            serde_json::Value::Null => (UNANSWERED, "was never answered: the turn ended".into()),
            error => (UNANSWERED, format!("was never answered: the turn ended with the error {}", text::shown(error))),
        },
        [_] if !round.keeps_calls => (CALL_DROPPED, "is answered, but the assistant's message with it is gone".into()),
        [answer] => {
            let ToolOutcome::Done(result) = call.outcome()? else { return None };
            let beginning = &result[..result.floor_char_boundary(RESULT_PREFIX)];
            let needed = if result.len() > SHORT_RESULT { beginning } else { result };
            if codebolt::mentions(answer, needed) || needed.trim().is_empty() || round.mistaken_for(call).is_some() {
                return None;
            }
            let problem = match codebolt::mentions(answer, beginning) {
                true => format!("gave {} bytes, but the model is told only their beginning", result.len()),
                false => format!("gave {}, but the model is told {}", text::shown(&result), text::shown(answer)),
            };
            (RESULT_LOST, problem)
        }
        _ => (ANSWERED_TWICE, "has two `tool` messages".into()),
    };
    Some((code, problem, sequel))
}
