use std::collections::HashSet;

use serde_json::{Value, json};

use super::category::{Capture, Only, Step};
use super::register::{self, Register};
use super::replay::Replay;
use super::transcript::{Call, Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::{Answer, Category, Does, Variation, shape};
use crate::core::{Code, Finding, Rule, Waivable, text};

pub(super) const DIFFERS: Code = Code::new(
    "answers-captures/differs",
    "Answer as the capture does. If implementations may differ here, say so in category.toml with `varies` or \
     `unordered`. If the answer is computed from a text, make that argument a `string`, which is never replaced.",
);
const LOST: Code = Code::new(
    "answers-captures/lost",
    "Write each change under `config.dir` before the call returns. In `create`, read what is there, and wipe nothing.",
);
const THREW: Code = Code::new("answers-captures/threw", "The call is well formed, so answer it as the capture does.");
const OPAQUE_HELP: &str = "Give plain data, and await every promise in it. Or mark that part as `any` under `varies`.";
const NO_ANSWER: Code = Code::new("answers-captures/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "answers-captures",
    summary: "The category's captures replay alike, also with their values replaced",
    rule: "Each capture is played at a new instance three times: as recorded, with other letters in every key and text, \
           and with quotes, a newline and Unicode in every stored text. Each answer must be the captured one. \
           Where the category says that a part varies, an id or path must only be consistent and distinct, and a time \
           must be a time. An error may have any wording, and a member that is null counts as absent. A stream is \
           read to its end and compared as a list, and what JSON cannot carry equals nothing.\n\n\
           Where the category or `meta.json` says `durable`, each capture is played once more, with a new process in \
           the same folder between each change and the next read.\n\n\
           A recording from elsewhere is compared for as long as it makes a capture's calls. Where the captures show \
           that a method gives what was last stored under its key, it must do so throughout.",
    why: "A host swaps one implementation for another by changing a name, and its callers must not notice.",
    codes: &[DIFFERS, LOST, THREW, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause =
    Clause::new(RULE, judge).ranked(8).or_skip("no instance makes the calls of a capture");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    // Every other clause has had its turn at these.
    found.crashes(&NO_ANSWER, transcript.calls.iter());
    for seen in transcript.observed("lacks") {
        let scenario = seen.row.value["scenario"].as_str().and_then(|name| name.split(':').nth(1)).unwrap_or("");
        let method = text::shown(seen.value);
        found.findings.note(format!("the capture `{scenario}` ends early, as there is no optional method {method}"));
    }
    let histories = transcript.histories();
    let mut plays = Vec::new();
    for (instance, calls) in &histories {
        let Some(category) = calls[0].category else { continue };
        for capture in &category.captures {
            let is_played = |variation: &Variation| match instance.scenario {
                "" => *variation == Variation::AsRecorded,
                scenario => scenario == variation.scenario(capture),
            };
            let Some(variation) = Variation::ALL.into_iter().find(is_played) else { continue };
            let steps = variation.apply(category, capture).unwrap_or_default();
            plays.push(Play { category, capture, variation, steps, calls });
        }
    }
    // A method that is wrong without a restart has lost nothing by one.
    plays.sort_by_key(|play| play.steps.iter().any(|step| step.restart));
    let mut methods = Methods { always_empty: always_empty(transcript), wrong: HashSet::new() };
    let judged = plays.iter().map(|play| follow(play, &mut methods, found)).sum();
    for (_, calls) in histories.iter().filter(|(instance, _)| instance.scenario.is_empty()) {
        calls[0].category.into_iter().for_each(|category| recall(category, calls, found));
    }
    judged
}

/// The calls of one instance, and the capture that they may follow.
struct Play<'a> {
    category: &'a Category,
    capture: &'a Capture,
    variation: Variation,
    steps: Vec<Step>,
    calls: &'a [&'a Call<'a>],
}

/// Each is a subject and a method's name.
struct Methods<'a> {
    always_empty: HashSet<(&'a str, &'a str)>,
    wrong: HashSet<(&'a str, &'a str)>,
}

/// The methods that may keep no history, and never showed one.
fn always_empty<'a>(transcript: &Transcript<'a>) -> HashSet<(&'a str, &'a str)> {
    let (mut empty, mut filled) = (HashSet::new(), HashSet::new());
    for call in &transcript.calls {
        let Some((method, result)) = call.method.filter(|it| it.may_be_empty).zip(call.result()) else { continue };
        let seen = if method.is_nothing(result) { &mut empty } else { &mut filled };
        seen.insert((call.instance.subject, call.name));
    }
    &empty - &filled
}

fn recall(category: &Category, calls: &[&Call], found: &mut RowFindings) {
    let (readers, mut register) = (register::readers(category), Register::default());
    for call in calls {
        let Some((method, result)) = call.method.zip(call.result()) else { continue };
        if let Some(held) =
            register.follow(method, call.args).filter(|held| *held != result && readers.contains(&call.name))
        {
            let what = if held.is_null() { "gave what had been removed" } else { "did not give what was last stored" };
            found.fail(call.row, DIFFERS.finding(format!("{} {what}", call.shown())));
        }
    }
}

/// Compares the calls with a capture for as long as they are its calls, and returns how many were.
fn follow<'a>(play: &Play<'a>, methods: &mut Methods<'a>, found: &mut RowFindings) -> usize {
    let Play { category, capture, variation, ref steps, calls } = *play;
    let is_live = !calls[0].instance.scenario.is_empty();
    let mut replay = Replay::new(category, steps);
    let mut judged = 0;
    // A method that is wrong about an unknown key is wrong about a removed one by the same mistake.
    let mut mishandle_absence = HashSet::new();
    // A recording from elsewhere cannot show that its host wrote the same files.
    let called = steps.iter().take_while(|step| is_live || step.call.is_some()).filter(|step| step.call.is_some());
    for (step, call) in called.zip(calls) {
        if !step.is_answered() || step.call.as_deref() != Some(call.name) || replay.translate(&step.args) != *call.args
        {
            break;
        }
        judged += 1;
        let callbacks = call.row.value["callbacks"].as_array().map_or(&[][..], Vec::as_slice);
        if replay.accepts(step, &call.outcome, callbacks) {
            continue;
        }
        let method = (call.instance.subject, call.name);
        let is_empty_list = |result: &Value| result.as_array().is_some_and(Vec::is_empty);
        let is_same_kind = call
            .result()
            .zip(step.result.as_ref())
            .is_some_and(|(actual, expected)| is_empty_list(actual) == expected.is_array());
        if methods.always_empty.contains(&method) && is_same_kind {
            found.findings.note(format!("`{}` never gives anything, which the category allows", call.name));
            continue;
        }
        let is_after_restart = steps.iter().any(|other| other.restart && other.line <= step.line);
        if !methods.wrong.insert(method) && is_after_restart {
            break;
        }
        // What follows a wrong read still means something. What follows a wrong write does not.
        if found.has(call.row) && call.does(Does::Read) {
            mishandle_absence.extend(call.unknown_key.map(|_| call.name));
            continue;
        }
        let expects_nothing =
            call.method.zip(step.result.as_ref()).is_some_and(|(method, result)| method.is_nothing(result));
        if expects_nothing && mishandle_absence.contains(call.name) {
            continue;
        }
        if found.has(call.row) || call.crashes_again {
            found.findings.block(format!("not reached: {} fails another check", call.shown()));
            break;
        }
        let mut finding = mismatch(step, call, &replay);
        finding.variation = variation.description().map(String::from);
        if is_after_restart {
            let message = format!("after a restart, {}", finding.message);
            finding = Finding { code: LOST.id, help: LOST.help.into(), message, ..finding };
        }
        let place = format!("{}:{}", capture.file, step.line);
        let finding = match is_live {
            true => finding.at(&capture.file, step.line),
            false => Finding { message: format!("{} ({place})", finding.message), ..finding },
        };
        found.fail(call.row, finding);
        break;
    }
    judged
}

fn mismatch(step: &Step, call: &Call, replay: &Replay) -> Finding {
    let with_callbacks =
        |result: &Value, callbacks: &Value| match step.callbacks.is_empty() && call.row.value["callbacks"].is_null() {
            true => text::clip(&result.to_string(), 1000),
            false => text::clip(&json!({"result": result, "callbacks": callbacks}).to_string(), 1000),
        };
    let expected = match (&step.result, step.only) {
        (None, _) => "an error".into(),
        (Some(Value::Array(items)), Some(Only::Count)) => format!("a list of {}", items.len()),
        (Some(result), Some(Only::Outline)) => format!("a list with {}, which ends with the last", text::shown(result)),
        (Some(result), _) => with_callbacks(&replay.translate(result), &json!(step.callbacks)),
    };
    match &call.outcome {
        Answer::Result(result) => {
            let finding = match shape::opaque(result) {
                Some(what) => {
                    DIFFERS.finding(format!("{} gave {what}, which JSON cannot carry", call.shown())).help(OPAQUE_HELP)
                }
                None => DIFFERS.finding(format!("{} does not answer as the capture does", call.shown())),
            };
            finding.compared(expected, with_callbacks(result, &call.row.value["callbacks"]))
        }
        Answer::Error(error) | Answer::Crash(error) => {
            THREW.finding(format!("{} failed", call.shown())).compared(expected, text::clip(error, 600))
        }
    }
}
