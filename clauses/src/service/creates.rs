use super::Answer;
use super::transcript::{Call, Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::values::{is_accidental, strings};
use crate::core::{Code, Finding, Rule, Waivable, text};

const FAILED: Code = Code::new(
    "creates/failed",
    "Export `create(config)`, and keep files under `config.dir`. Name what else it needs in `config` or \
     `dependencies` in meta.json.",
);
const MISSING_METHOD: Code =
    Code::new("creates/missing-method", "Add the method. Its arguments are in the category's category.toml.");
const UNCLEAR: Code = Code::new(
    "creates/unclear-error",
    "Check for the dependency in `create`, and fail with an error that names it and says how to supply it.",
);
const LOAD_HELP: &str = "Mend the module so that Node can import it, and install the packages that it imports.";
const NO_ANSWER: Code = Code::new("creates/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "creates",
    summary: "`create` gives every method of the category, or says what it lacks",
    rule: "`create(config)` gives an instance with every method that the category does not mark optional. It is then \
           called without each entry of `config` and `dependencies` in the provider's `meta.json`. It may do without \
           one or fail, but neither it nor the calls that follow may fail by accident, as with \
           `Cannot read properties of undefined`.",
    why: "A host finds a missing method or dependency only when a user first needs it.",
    codes: &[FAILED, MISSING_METHOD, UNCLEAR, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause = Clause::new(RULE, judge).ranked(4).or_skip("`create` is not called");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    let calls = transcript.calls.iter().filter(|call| call.name == "create" || call.without.is_some());
    let judged = calls.clone().filter(|call| !found.has(call.row)).count();
    found.crashes(&NO_ANSWER, calls.clone());
    for call in calls {
        fault(call).into_iter().for_each(|finding| found.fail(call.row, finding));
    }
    judged
}

pub(super) fn fault(call: &Call) -> Option<Finding> {
    // A recording from elsewhere does not say whether `create` was given all that it needs.
    let had_everything = call.without.is_none() && !call.instance.scenario.is_empty();
    match &call.outcome {
        _ if call.name != "create" && call.without.is_none() => None,
        Answer::Error(error) if had_everything => {
            let finding = FAILED.finding(format!("{} failed: {}", call.shown(), text::clip(error, 600)));
            Some(match unloadable(error) {
                Some((file, line)) => finding.at(file, line).help(LOAD_HELP),
                None => finding,
            })
        }
        Answer::Error(error) if is_accidental(error) => {
            let lack = call.without.map(|name| format!(" without `{name}`")).unwrap_or_default();
            Some(UNCLEAR.finding(format!("{} failed{lack}, and said only: {}", call.shown(), text::shown(error))))
        }
        Answer::Result(methods) if methods.is_array() || methods.is_object() => {
            let given = strings(methods);
            let required = call.category?.methods.iter().filter(|(_, method)| !method.optional);
            let missing: Vec<_> =
                required.map(|(name, _)| name.as_str()).filter(|name| !given.contains(name)).collect();
            let message = format!("{} gave an instance without `{}`", call.shown(), missing.join("`, `"));
            (!missing.is_empty()).then(|| MISSING_METHOD.finding(message))
        }
        _ => None,
    }
}

/// The place in the Node bridge's `cannot load FILE[:LINE]: …`.
fn unloadable(error: &str) -> Option<(&str, Option<usize>)> {
    let (place, _) = error.strip_prefix("cannot load ")?.split_once(": ")?;
    let with_line = place.rsplit_once(':').and_then(|(file, line)| Some((file, Some(line.parse().ok()?))));
    let (file, line) = with_line.unwrap_or((place, None));
    // A provider's own error may begin alike.
    file.rsplit_once('.').filter(|(_, ending)| ending.ends_with("js") || ending.ends_with("ts")).map(|_| (file, line))
}
