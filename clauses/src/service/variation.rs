//! A capture with its values replaced, so that a provider cannot pass by knowing them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::category::{Capture, Category, Does, Step, is_returned_function};
use super::shape::{self, Arg, Varies};
use super::values::{map_strings, replace_words, strings};

pub(super) const SCENARIO_PREFIX: &str = "capture:";

/// What breaks a provider that builds SQL, YAML or lines by hand. It has no letter that a search could find.
const AWKWARD_ENDING: &str = " \"'\\ %_ $& <雪😀>: #\n= ;";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    AsRecorded,
    Shifted,
    Awkward,
    /// Only for a provider whose data must last.
    Restarted,
}

impl Variation {
    pub const ALL: [Self; 4] = [Self::AsRecorded, Self::Shifted, Self::Awkward, Self::Restarted];

    /// The scenario in which a capture is played this way.
    pub fn scenario(self, capture: &Capture) -> String {
        let ending = ["", ":shifted", ":awkward", ":restarted"][self as usize];
        format!("{SCENARIO_PREFIX}{}{ending}", capture.name)
    }

    pub fn description(self) -> Option<&'static str> {
        match self {
            Self::AsRecorded => None,
            Self::Shifted => Some("each letter of the keys and texts replaced by the next"),
            Self::Awkward => Some("quotes, a backslash, a newline and Unicode added to each stored text"),
            Self::Restarted => Some("a restart in the same folder between each change and the next read"),
        }
    }

    /// The capture's steps, changed. `None` where this variation finds nothing to change.
    pub fn apply(self, category: &Category, capture: &Capture) -> Option<Vec<Step>> {
        let replacements = match self {
            Self::AsRecorded => return Some(capture.steps.clone()),
            Self::Restarted => return restarted(category, &capture.steps),
            Self::Shifted => shifted(replaceable(category, capture, |kind, _| kind.is_name() || kind.is_content())),
            Self::Awkward => replaceable(category, capture, |kind, does| kind.is_content() && does != Some(Does::Read))
                .into_iter()
                .map(|text| (text, format!("{text}{AWKWARD_ENDING}")))
                .collect(),
        };
        let given: BTreeSet<_> = capture.steps.iter().flat_map(|step| strings(&step.args)).collect();
        let whole = |text: &str| replacements.get(text).map_or(text, String::as_str).into();
        let changed = |step: &Step| {
            let mut step = step.clone();
            step.args = map_strings(&step.args, &whole);
            let answers = step.result.iter_mut().chain(&mut step.callbacks);
            answers.for_each(|answer| *answer = in_answer(answer, &replacements, &given));
            step
        };
        (!replacements.is_empty()).then(|| capture.steps.iter().map(changed).collect())
    }
}

/// No function outlives its process, so a capture that passes one gets only the restarts that it holds itself.
fn restarted(category: &Category, steps: &[Step]) -> Option<Vec<Step>> {
    if steps
        .iter()
        .any(|step| shape::functions(&step.args) > 0 || step.call.as_deref().is_some_and(is_returned_function))
    {
        return None;
    }
    let (mut all, mut is_changed) = (Vec::new(), false);
    for step in steps {
        let does = category.method_of(step).and_then(|method| method.does);
        if does == Some(Does::Read) && std::mem::take(&mut is_changed) {
            all.push(Step::restart_before(step.line));
        }
        is_changed |= matches!(does, Some(Does::Store | Does::Remove));
        all.push(step.clone());
    }
    (all.len() > steps.len()).then_some(all)
}

/// An answer holds a value whole, inside a text that the provider made, or as the name of a member.
fn in_answer(answer: &Value, replacements: &BTreeMap<&str, String>, given: &BTreeSet<&str>) -> Value {
    let renamed = |name: &str| replacements.get(name).map_or(name, String::as_str).to_owned();
    match answer {
        Value::String(text) if given.contains(text.as_str()) => renamed(text).into(),
        Value::String(text) => replace_words(text, replacements.iter().map(|(old, new)| (*old, new.as_str()))).into(),
        Value::Array(items) => items.iter().map(|item| in_answer(item, replacements, given)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| (renamed(name), in_answer(member, replacements, given))).collect()
        }
        other => other.clone(),
    }
}

/// The strings that stand only in `wanted` arguments, and mean nothing to the provider.
fn replaceable<'a>(
    category: &'a Category,
    capture: &'a Capture,
    wanted: impl Fn(Arg, Option<Does>) -> bool,
) -> BTreeSet<&'a str> {
    let mut elsewhere = BTreeMap::<&str, isize>::new();
    let mut meaningful: BTreeSet<_> = category.built_in.iter().map(String::as_str).chain([""]).collect();
    meaningful.extend(category.config.values().flat_map(strings));
    let mut issued = Vec::new();
    for step in &capture.steps {
        strings(&step.args).into_iter().for_each(|text| *elsewhere.entry(text).or_default() += 1);
        let Some(method) = category.method_of(step) else { continue };
        for (_, text) in method.texts(&step.args, |kind| wanted(kind, method.does)) {
            *elsewhere.entry(text).or_default() -= 1;
        }
        for (result, way) in step.result.iter().flat_map(|result| [(result, Varies::Id), (result, Varies::Path)]) {
            issued.extend(method.varying(result, way).iter().filter_map(|part| part.value.as_str()));
        }
    }
    let holds_issued = |text: &str| replace_words(text, issued.iter().map(|name| (*name, ""))) != text;
    let free = elsewhere.into_iter().filter(|(text, uses)| *uses == 0 && !meaningful.contains(text));
    free.map(|(text, _)| text).filter(|text| !holds_issued(text)).collect()
}

/// Moves letters up to the last unused one. That keeps each text's length, case, order and substrings.
fn shifted(texts: BTreeSet<&str>) -> BTreeMap<&str, String> {
    let used: BTreeSet<_> =
        texts.iter().flat_map(|text| text.chars()).map(|letter| letter.to_ascii_lowercase()).collect();
    let gap = ('a'..='z').rfind(|letter| !used.contains(letter)).unwrap_or('a');
    let shift = |letter: char| match ('a'..gap).contains(&letter.to_ascii_lowercase()) {
        true => char::from(letter as u8 + 1),
        false => letter,
    };
    texts.into_iter().map(|text| (text, text.chars().map(shift).collect())).filter(|(old, new)| old != new).collect()
}
