use std::collections::HashSet;

use super::category::is_returned_function;
use super::transcript::{Call, Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::values::{INHERITED_NAMES, NO_SUCH_METHOD, is_accidental};
use super::{Answer, Arg};
use crate::core::{Code, Rule, Waivable, text};

const UNKNOWN_METHOD: Code =
    Code::new("strict-calls/unknown-method", "Answer a method that you do not have with an error that names it.");
pub const MALFORMED: Code = Code::new(
    "strict-calls/malformed",
    "Check each argument's type before using it, and fail if it is wrong. TypeScript's types are gone at run time.",
);
const TRIPPED: Code = Code::new(
    "strict-calls/tripped",
    "The host lets this call through. Give each optional part a default, and expect a text to be empty.",
);
const NEXT_CALL: Code =
    Code::new("strict-calls/next-call", "Check the arguments before changing anything, and release locks on an error.");
const NO_ANSWER: Code = Code::new("strict-calls/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "strict-calls",
    summary: "An odd call is answered or refused on purpose, and the next call works",
    rule: "Each method is called with each optional argument and field left out, and with its texts empty. It may \
           refuse, but not by accident, as with `Cannot read properties of undefined`.\n\n\
           AX checks the types of arguments before a module gets them. So the rest holds for a provider that speaks the \
           protocol itself, or has `checksArguments` in its `meta.json`. `noSuchMethod`, `constructor` and `toString` are \
           called as methods. Each real method is called with each required argument and field left out, and with a \
           value of another type in its place. Each such call is an error, of any wording.\n\n\
           A call that worked before any of these still works after it.",
    why: "Arguments come from a model. One that is stored as `undefined` or `[object Object]` is found much later.",
    codes: &[UNKNOWN_METHOD, MALFORMED, TRIPPED, NEXT_CALL, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause =
    Clause::new(RULE, judge).ranked(7).or_skip("no call is malformed, lacks an optional part or has an empty text");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    found.crashes(&NO_ANSWER, transcript.calls.iter().filter(|call| call.instance.scenario == RULE.id));
    // A method that fails for every call is broken as a whole, and that is for `answers-captures` to say.
    let answered = transcript.calls.iter().filter(|call| call.method.is_some() && call.result().is_some());
    let answered: HashSet<_> = answered.map(|call| (call.instance.subject, call.name)).collect();
    let mut judged = 0;
    for calls in transcript.histories().values() {
        let mut working = HashSet::new();
        let mut refused: Option<&Call> = None;
        for call in calls {
            let Some((code, problem)) = wrong(call) else {
                let is_sparse = call.instance.scenario == RULE.id && is_sparse(call);
                judged += usize::from(is_sparse);
                let same = (call.name, call.args.to_string());
                match (&call.outcome, refused.take()) {
                    (Answer::Result(_), _) => drop(working.insert(same)),
                    (Answer::Error(error), before) => {
                        if let Some(before) = before.filter(|_| working.remove(&same)) {
                            let message = format!("{} worked until it came after {}", call.shown(), before.shown());
                            found.fail(
                                call.row,
                                NEXT_CALL.finding(message).compared("a result", text::clip(error, 300)),
                            );
                        }
                        working.remove(&same);
                        if is_sparse && is_accidental(error) && answered.contains(&(call.instance.subject, call.name)) {
                            found.fail(
                                call.row,
                                TRIPPED.finding(format!("{} failed: {}", call.shown(), text::clip(error, 300))),
                            );
                        }
                        refused = is_sparse.then_some(call);
                    }
                    (Answer::Crash(_), _) => {}
                }
                continue;
            };
            judged += 1;
            refused = Some(call);
            if call.result().is_some() {
                found.fail(call.row, code.finding(format!("{} was accepted, though {problem}", call.shown())));
            }
        }
    }
    judged
}

/// Whether a call lacks an optional part, or has an empty text.
fn is_sparse(call: &Call) -> bool {
    let parts = call.method.map(|method| method.parts(call.args)).unwrap_or_default();
    parts.iter().any(|part| match part.value.as_str() {
        Some(text) => text.is_empty() && part.word().is_some_and(Arg::is_content),
        None => part.optional && part.value.is_null(),
    })
}

/// Why a call should be refused.
fn wrong(call: &Call) -> Option<(Code, String)> {
    match call.category?.methods.get(call.name) {
        Some(method) => Some((MALFORMED, method.malformed(call.args)?)),
        None if is_returned_function(call.name) => None,
        None => {
            // A recording from elsewhere may well call real methods that the category lacks.
            let is_unknown = call.name == NO_SUCH_METHOD || INHERITED_NAMES.contains(&call.name);
            (is_unknown || call.result().is_none()).then(|| (UNKNOWN_METHOD, "there is no such method".into()))
        }
    }
}
