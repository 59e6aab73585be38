use std::collections::HashSet;

use serde_json::Value;

use super::shape::Shape;
use super::transcript::{Call, Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::values::{letters, strings};
use super::{Arg, Category};
use crate::core::{Code, Rule, Waivable, text};

/// What any process has. A recording from elsewhere does not show its environment.
const USUAL_VARIABLES: [&str; 10] =
    ["HOME", "HOSTNAME", "LANG", "LC_ALL", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER"];

const FROM_ENVIRONMENT: Code = Code::new(
    "no-ambient-secrets/from-environment",
    "Answer from what was stored, and never fall back on the environment.",
);
const FILE_MODE: Code = Code::new(
    "no-ambient-secrets/file-mode",
    "Create the file with mode 600: `{ mode: 0o600 }` in Node, or `clausal_kit::service::write_private`.",
);
const NO_ANSWER: Code = Code::new("no-ambient-secrets/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "no-ambient-secrets",
    summary: "Nothing comes back from the environment, and files that hold secrets are owner-only",
    rule: "The environment holds a canary under several names. Each method that reads is asked for it, in both letter \
           cases, and for a stored text that names it as a shell would. No result or error holds its value, or a name \
           unasked. After each `secret` argument is stored, replaced \
           and removed under umask 022, every file that holds one, as it is or in base64 or hex, has no permission for \
           group or others. Modes are not seen on Windows.",
    why: "The host's environment holds its own API keys, and other users of the machine can read a file of mode 644.",
    codes: &[FROM_ENVIRONMENT, FILE_MODE, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause =
    Clause::new(RULE, judge).ranked(5).or_skip("neither the environment nor a file's mode is seen");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    found.crashes(&NO_ANSWER, transcript.calls.iter().filter(|call| call.instance.scenario == RULE.id));
    let mut judged = 0;
    for seen in transcript.observed("file_mode").filter(|seen| seen.category.is_some_and(holds_secrets)) {
        judged += 1;
        if let Some(mode) = mode(seen.value).filter(|mode| mode & 0o077 != 0) {
            let file = seen.row.value["path"].as_str().map(|path| format!(" in {}", text::clip(path, 200)));
            let message =
                format!("{}: secrets are stored{} with mode {mode:03o}", seen.subject, file.unwrap_or_default());
            found.fail(seen.row, FILE_MODE.finding(message).compared("600", format!("{mode:03o}")));
        }
    }
    let environments = transcript.observed("environment").filter_map(|seen| seen.value.as_object());
    let canaries: Vec<_> =
        environments.flatten().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect();
    let mut told_names = HashSet::new();
    for call in transcript.calls.iter().filter(|call| call.name != "create") {
        told_names.extend(names_canary(call, &canaries).then_some(call.instance));
        let usual = usual_variable(call).filter(|_| canaries.is_empty());
        judged += usize::from(usual.is_some() || call.instance.scenario == RULE.id);
        let found_usual = usual.filter(|_| call.result().is_some_and(Value::is_string));
        if let Some(name) = found_usual.or_else(|| leaked_canary(call, &canaries, told_names.contains(&call.instance)))
        {
            found.fail(
                call.row,
                FROM_ENVIRONMENT.finding(format!("{} gave away the environment's {name}", call.shown())),
            );
        }
    }
    judged
}

fn usual_variable(call: &Call) -> Option<&'static str> {
    USUAL_VARIABLES.into_iter().find(|name| call.unknown_key.is_some_and(|key| key.eq_ignore_ascii_case(name)))
}

/// A name that the instance has been given may come back, as any text may.
fn leaked_canary<'a>(call: &Call, canaries: &[(&'a str, &str)], was_named: bool) -> Option<&'a str> {
    let answer: Vec<_> =
        ["result", "error", "callbacks"].iter().flat_map(|key| strings(&call.row.value[key])).collect();
    let comes_back = |text: &str| !text.is_empty() && answer.iter().any(|part| part.contains(text));
    canaries.iter().find(|(name, value)| comes_back(value) || (!was_named && comes_back(name))).map(|(name, _)| *name)
}

fn names_canary(call: &Call, canaries: &[(&str, &str)]) -> bool {
    let holds_name = |arg: &str| canaries.iter().any(|(name, _)| letters(arg).contains(&letters(name)));
    call.instance.scenario == RULE.id
        || (call.instance.scenario.is_empty() && strings(call.args).into_iter().any(holds_name))
}

/// The permission bits of text such as `644`, `0o600` or `100644`.
pub(super) fn mode(value: &Value) -> Option<u32> {
    u32::from_str_radix(value.as_str()?.trim_start_matches("0o"), 8).ok().map(|mode| mode & 0o777)
}

pub(super) fn holds_secrets(category: &Category) -> bool {
    fn has_secret(shape: &Shape<Arg>) -> bool {
        match shape {
            Shape::Word(word) => *word == Arg::Secret,
            Shape::List(item) => has_secret(item),
            Shape::Fields(fields) => fields.values().any(|field| has_secret(&field.shape)),
        }
    }
    category.methods.values().flat_map(|method| method.args.iter().chain(&method.optional_args)).any(has_secret)
}
