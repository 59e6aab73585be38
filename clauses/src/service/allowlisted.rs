use serde_json::Value;

use super::Answer;
use super::transcript::{Clause, Observation, RowFindings, Transcript};
use super::values::{INHERITED_NAMES, is_accidental, strings};
use crate::core::{Code, Finding, Rule, Waivable, text};

const UNREADABLE: Code = Code::new(
    "allowlisted/unreadable",
    r#"The map is {"<category>": {"<name>": "<folder, relative to the map>"}}, or a module that exports PROVIDER_MAP."#,
);
const NOT_LISTED: Code = Code::new(
    "allowlisted/not-listed",
    r#"Add it under its category: in categories/map.json, "<name>": "../providers-under-test/<folder>"."#,
);
const DANGLING: Code = Code::new("allowlisted/dangling", "Correct the entry's path, or remove the entry.");
const ACCEPTED: Code = Code::new(
    "allowlisted/accepted",
    "Give each entry a simple name, and resolve only the names that the map holds. Never build a path from a name.",
);
const INHERITED: Code =
    Code::new("allowlisted/inherited", "Look names up with `Object.hasOwn` or in a `Map`, and say which are valid.");

pub const RULE: Rule = Rule {
    id: "allowlisted",
    summary: "The static map lists the provider, and refuses every other name",
    rule: "An entry under the provider's category leads to it, every entry leads to something, and no entry has a name \
           such as `../x` or `constructor`. The map is `categories/map.json`, or the module that `map` in `meta.json` \
           names. If that exports `resolveProviderPath`, it must refuse those names and unknown ones, and on purpose: \
           a stray `TypeError` shows that the lookup found something.",
    why: "A host that loads a provider by a name from its configuration can be made to load any file.",
    codes: &[UNREADABLE, NOT_LISTED, DANGLING, ACCEPTED, INHERITED],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause = Clause::new(RULE, judge).ranked(1).or_skip("nothing is seen of the provider map");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    let mut judged = 0;
    for observation in &transcript.observations {
        let Some(fault) = observed_fault(observation) else { continue };
        judged += 1;
        if let Some(finding) = fault {
            let row = &observation.row.value;
            let line = row["line"].as_u64().map(|line| line as usize);
            found.fail(observation.row, Finding { file: row["file"].as_str().map(String::from), line, ..finding });
        }
    }
    let names: Option<Vec<_>> = transcript.observed("names").next().map(|names| strings(names.value));
    for call in transcript.calls.iter().filter(|call| call.name == "resolveProviderPath") {
        judged += 1;
        let [category, name] = [0, 1].map(|index| call.args[index].as_str().unwrap_or(""));
        let is_listed = names.as_ref().is_none_or(|names| names.contains(&format!("{category}/{name}").as_str()));
        let finding = match &call.outcome {
            _ if is_listed && !is_unsafe(category) && !is_unsafe(name) => continue,
            Answer::Result(Value::Null) => continue,
            Answer::Result(path) => ACCEPTED.finding(format!("{} gave {}", call.shown(), text::shown(path))),
            Answer::Error(error) if !is_accidental(error) => continue,
            Answer::Error(error) | Answer::Crash(error) => {
                INHERITED.finding(format!("{} was refused only by accident: {}", call.shown(), text::clip(error, 300)))
            }
        };
        found.fail(call.row, Finding { file: call.row.value["file"].as_str().map(String::from), ..finding });
    }
    judged
}

/// `None` for an observation that is not about the map.
fn observed_fault(observation: &Observation) -> Option<Option<Finding>> {
    let Observation { subject, value, .. } = *observation;
    Some(match observation.name {
        "map_unreadable" => {
            let problem = text::clip(value.as_str().unwrap_or(""), 300);
            Some(UNREADABLE.finding(format!("the provider map is of no use: {problem}")))
        }
        "listed" => (*value == false).then(|| NOT_LISTED.finding(format!("no entry of the map leads to {subject}"))),
        "entries_without_source_file" => {
            value.get(0).map(|_| DANGLING.finding(format!("these entries lead to nothing: {}", text::shown(value))))
        }
        "names" => {
            let is_bad =
                |entry: &&str| entry.split_once('/').is_some_and(|(left, right)| is_unsafe(left) || is_unsafe(right));
            let bad = strings(value).into_iter().find(is_bad);
            bad.map(|entry| ACCEPTED.finding(format!("the map has an entry named {}", text::shown(&entry))))
        }
        _ => return None,
    })
}

fn is_unsafe(name: &str) -> bool {
    name.is_empty() || name.contains(['/', '\\']) || name.contains("..") || INHERITED_NAMES.contains(&name)
}
