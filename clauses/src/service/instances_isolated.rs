use std::collections::HashMap;

use super::Does;
use super::paths_contained::is_inside;
use super::shape::Varies;
use super::transcript::{Clause, NO_ANSWER_HELP, RowFindings, Transcript};
use super::values::is_plain;
use crate::core::{Code, Rule, Waivable, text};

const SHARED: Code = Code::new(
    "instances-isolated/shared",
    "Keep state in the instance or under `config.dir`: not in a variable of the module, a static, the environment, \
     the home folder or a fixed path.",
);
const NO_ANSWER: Code = Code::new("instances-isolated/no-answer", NO_ANSWER_HELP);

pub const RULE: Rule = Rule {
    id: "instances-isolated",
    summary: "Two instances with different folders share nothing",
    rule: "One instance stores something. Three others, each with a folder of its own, then read: one made before, one \
           made after, and one in a new process. None finds it, and no instance returns a path in another's folder. \
           No file is left in the home folder, and no stored text in `~/.cache` or among the temporary files.",
    why: "A host runs several agents, and its tests run side by side. Each must see only its own data.",
    codes: &[SHARED, NO_ANSWER],
    waivable: Waivable::All,
};

pub(super) static CLAUSE: Clause =
    Clause::new(RULE, judge).ranked(2).or_skip("no instance reads after another has stored");

fn judge(transcript: &Transcript, found: &mut RowFindings) -> usize {
    found.crashes(&NO_ANSWER, transcript.calls.iter().filter(|call| call.instance.scenario == RULE.id));
    for seen in transcript.observed("left_at_home").filter(|seen| seen.value.get(0).is_some()) {
        let message = format!("{} left {} in a folder that all instances share", seen.subject, text::shown(seen.value));
        found.fail(seen.row, SHARED.finding(message));
    }
    let mut first_to_store = HashMap::new();
    let mut folders = HashMap::<_, Vec<_>>::new();
    let mut judged = 0;
    // What a path-like key reaches is a matter for `paths-contained`.
    for call in transcript
        .calls
        .iter()
        .filter(|call| call.keys().iter().all(|key| is_plain(key)) || call.instance.scenario == RULE.id)
    {
        let scenario = (call.instance.subject, call.instance.scenario);
        let folders = folders.entry(scenario).or_default();
        folders.extend(call.dir.filter(|_| call.name == "create"));
        if let Some(error) = call.outcome.error().filter(|_| call.name == "create" && call.instance.scenario == RULE.id)
            && folders.len() > 1
        {
            let message = format!("{} failed beside another instance: {}", call.shown(), text::clip(error, 300));
            found.fail(call.row, SHARED.finding(message));
        }
        if call.does(Does::Store) {
            first_to_store.entry(scenario).or_insert(call.instance);
        }
        let is_another = first_to_store.get(&scenario).is_some_and(|first| *first != call.instance);
        judged += usize::from(is_another && call.does(Does::Read));
        if call.finds_anothers {
            found.fail(call.row, SHARED.finding(format!("{} found what another instance stored", call.shown())));
        }
        let paths = call.method.zip(call.result()).map(|(method, result)| method.varying(result, Varies::Path));
        let mut paths = paths.iter().flatten().filter_map(|part| part.value.as_str());
        let is_anothers =
            |path| call.dir.is_some_and(|own| !is_inside(path, own)) && folders.iter().any(|dir| is_inside(path, dir));
        if call.instance.scenario == RULE.id && paths.any(is_anothers) {
            found.fail(call.row, SHARED.finding(format!("{} gave a path in another instance's folder", call.shown())));
        }
    }
    judged
}
