use std::collections::HashMap;

use super::shape::is_function;
use super::transcript::{Call, Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::values::{INHERITED_NAMES, is_accidental, is_plain};
use super::{Answer, Arg, Does};
use crate::core::{Code, Rule, Waivable, text};

const INHERITED: Code = Code::new(
    "unknown-keys/inherited",
    "Keep entries in a `Map`, or test with `Object.hasOwn`: a plain object inherits `constructor` and more.",
);
const FOUND: Code = Code::new(
    "unknown-keys/found",
    "Give null or an empty list for a key that was never stored. If the category has another way to say so, set \
     `nothing` on the method.",
);
const THREW: Code = Code::new("unknown-keys/threw", "An unknown key is no error: give null or an empty list.");
const NO_ANSWER: Code = Code::new("unknown-keys/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "unknown-keys",
    summary: "A key that was never stored gives nothing, `constructor` included",
    rule: "Each method that reads is called with keys that were never stored, before and after something else is: \
           a made-up one, the start of a stored one, and `constructor`, `__proto__` and their like. The answer is null, \
           `[]`, false, 0 or the method's `nothing`. A `path` or `id` argument may be an error instead.",
    why: "Keys come from a model. A function or a stranger's entry in place of nothing is passed on as if it were real.",
    codes: &[INHERITED, FOUND, THREW, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause =
    Clause::new(RULE, judge).ranked(6).or_skip("no call reads a key that was never stored");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    found.crashes(&NO_ANSWER, transcript.calls.iter().filter(|call| call.instance.scenario == RULE.id));
    // A method that fails for stored keys too is broken as a whole, and that is for `answers-captures` to say.
    let mut works = HashMap::<_, bool>::new();
    for call in transcript.calls.iter().filter(|call| call.does(Does::Read) && call.unknown_key.is_none()) {
        *works.entry((call.instance.subject, call.name)).or_default() |= call.result().is_some();
    }
    let mut judged = 0;
    for call in &transcript.calls {
        let Some(key) = call.unknown_key.or_else(|| inherited_without_category(call)) else { continue };
        judged += 1;
        let is_inherited = INHERITED_NAMES.contains(&key);
        let finding = match &call.outcome {
            Answer::Result(result) if call.method.is_some_and(|method| method.is_nothing(result)) => continue,
            Answer::Result(result) => {
                let found = if is_function(result) { "a function".into() } else { described(call) };
                let code = if is_inherited { INHERITED } else { FOUND };
                code.finding(format!("{} returned {found}, though that key was never stored", call.shown()))
            }
            Answer::Error(_) if works.get(&(call.instance.subject, call.name)) == Some(&false) => continue,
            Answer::Error(error) if is_inherited && is_accidental(error) => {
                INHERITED.finding(format!("{} failed: {}", call.shown(), text::clip(error, 300)))
            }
            Answer::Error(error) if !is_inherited && must_answer(call) => THREW.finding(format!(
                "{} failed for a key that was never stored: {}",
                call.shown(),
                text::clip(error, 300)
            )),
            _ => continue,
        };
        found.fail(call.row, finding);
    }
    judged
}

/// Without a category nothing says which arguments are keys, but this fault speaks for itself.
fn inherited_without_category<'a>(call: &Call<'a>) -> Option<&'a str> {
    let key = call.args[0].as_str().filter(|key| INHERITED_NAMES.contains(key));
    key.filter(|_| call.category.is_none() && call.result().is_some_and(is_function))
}

fn must_answer(call: &Call) -> bool {
    let names = call.method.map(|method| method.texts(call.args, Arg::is_name)).unwrap_or_default();
    names.iter().all(|(part, key)| part.word() == Some(Arg::Key) && is_plain(key))
}

/// The result, unless it could be somebody's secret.
fn described(call: &Call) -> String {
    let holds_secrets = call.category.is_some_and(super::no_ambient_secrets::holds_secrets);
    match call.result() {
        Some(result) if !holds_secrets || result.as_object().is_some_and(|members| members.is_empty()) => {
            text::shown(result)
        }
        _ => "a value".into(),
    }
}
