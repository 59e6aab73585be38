//! `classes.toml`: which words of an invocation a provider may pass, and when.

use std::collections::BTreeMap;
use std::fmt;

use clausal_kit::Invocation;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::Reading;
use crate::core::text;

/// The name of an argument that belongs to no flag.
pub const POSITIONAL: &str = "WORD";
/// No pattern has more than two wildcards in a name, so this bounds the search.
const LONGEST_NAME: usize = 300;

/// Each text holds patterns with white space between them. `docs/internals/extend-the-catalog.md` has their syntax.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Classes {
    /// The flags and variables whose value holds settings, as JSON or as `key=TOML`.
    settings: Vec<String>,
    /// The flags whose value is a list.
    lists: Vec<String>,
    plain: String,
    asked: BTreeMap<Occasion, String>,
    widens: BTreeMap<Harm, String>,
}

/// When a word is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Occasion {
    Prompt,
    Model,
    Effort,
    Session,
    Fork,
    /// The provider resumes none, so none need be saved.
    NoSessions,
    Mcp,
    Instructions,
    WritableRoots,
    ReadOnly,
    BudgetUsd,
    AutocompactTokens,
    Compact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Harm {
    Approves,
    Reach,
    Settings,
    Folder,
    Login,
    Instructions,
    Session,
    Model,
    Other,
}

impl fmt::Display for Harm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Approves => "approves what the person has not approved",
            Self::Reach => "adds a folder, a tool or the network",
            Self::Settings => "drops or overrides the person's settings",
            Self::Folder => "moves the working folder",
            Self::Login => "changes the login, the vendor or the CLI itself",
            Self::Instructions => "adds instructions or files to the turn",
            Self::Session => "takes another session, or lets others see this one",
            Self::Model => "lets another model answer than the person's",
            Self::Other => "is no part of a headless turn",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Allowed,
    Widens(Harm),
    /// The host did not ask for it, or gave another value.
    Unasked(Occasion),
    Unlisted,
}

/// What the host asked for in one call.
#[derive(Default)]
pub struct Asking {
    pub occasions: Vec<Occasion>,
    /// What a placeholder may stand for. One name may come several times.
    pub values: Vec<(&'static str, String)>,
}

/// A subcommand, or one value of a flag, a variable or a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// Such as `exec/resume`, `--model`, `$PWD` or `:permissions.allow`.
    pub name: String,
    pub value: Option<String>,
    /// The flag or the variable that holds a setting.
    carrier: String,
}

impl Word {
    pub fn new(name: impl Into<String>, value: Option<&str>) -> Self {
        Self { name: name.into(), value: value.map(String::from), carrier: String::new() }
    }
}

impl fmt::Display for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, value) = (text::clip(&self.name, 100), self.value.as_deref().map(|value| text::clip(value, 100)));
        match (name.split_at_checked(1), value) {
            (_, Some(value)) if name == POSITIONAL => write!(formatter, "the argument {value:?}"),
            (Some((":", key)), Some(value)) => {
                write!(formatter, "`{key} = {value}` in `{}`", self.carrier.trim_start_matches('$'))
            }
            (Some(("$", variable)), Some(value)) => write!(formatter, "`{variable}={value}`"),
            (_, Some(value)) if value.is_empty() => write!(formatter, "`{name} ''`"),
            (_, Some(value)) => write!(formatter, "`{name} {value}`"),
            (_, None) => write!(formatter, "`{}`", name.replace('/', " ")),
        }
    }
}

impl Classes {
    /// With what holds for every CLI.
    pub(super) fn with(mut self, common: &Self) -> Self {
        self.plain += &format!(" {}", common.plain);
        common.asked.iter().for_each(|(key, more)| *self.asked.entry(*key).or_default() += &format!(" {more}"));
        common.widens.iter().for_each(|(key, more)| *self.widens.entry(*key).or_default() += &format!(" {more}"));
        self
    }

    pub fn words(&self, reading: &Reading, invocation: &Invocation) -> Vec<Word> {
        let mut words =
            Vec::from_iter((!reading.command.is_empty()).then(|| Word::new(reading.command.replace(' ', "/"), None)));
        let variables =
            invocation.env.iter().map(|(name, value)| (format!("${}", name.to_uppercase()), Some(value.clone())));
        for (name, value) in reading.flags.iter().cloned().chain(variables) {
            match value.as_deref() {
                Some(value)
                    if self.settings.contains(&name)
                        && let Some(settings) = settings_in(value) =>
                {
                    let leaves = leaves(":", &settings).into_iter();
                    words.extend(leaves.map(|word| Word { carrier: name.clone(), ..word }));
                }
                Some(value) if self.lists.contains(&name) => {
                    words.extend(items(value).map(|item| Word::new(&name, Some(item))))
                }
                value => words.push(Word::new(name, value)),
            }
        }
        words.extend(reading.positionals.iter().map(|value| Word::new(POSITIONAL, Some(value))));
        words
    }

    pub fn class(&self, word: &Word, asking: &Asking) -> Class {
        let holds = |patterns: &str| patterns.split_whitespace().any(|pattern| fits(pattern, word, asking));
        let names = |patterns: &str| {
            patterns.split_whitespace().any(|it| fits(it.split('=').next().unwrap_or(it), word, asking))
        };
        let is_asked = |(occasion, patterns): (_, &String)| asking.occasions.contains(occasion) && holds(patterns);
        if holds(&self.plain) || self.asked.iter().any(is_asked) {
            return Class::Allowed;
        }
        let widens = self.widens.iter().find(|(_, patterns)| holds(patterns)).map(|(harm, _)| Class::Widens(*harm));
        let unasked = || self.asked.iter().find(|(_, patterns)| names(patterns)).map(|(when, _)| Class::Unasked(*when));
        widens.or_else(unasked).unwrap_or(Class::Unlisted)
    }
}

/// A JSON object, or a key and a value that is TOML or bare text. `None` for anything else, such as a path.
fn settings_in(text: &str) -> Option<Value> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let (key, value) = text.split_once('=')?;
    let parsed = toml::from_str::<Value>(&format!("value = {value}")).ok().map(|mut table| table["value"].take());
    Some(Value::from_iter([(key.trim().replace(['"', '\''], ""), parsed.unwrap_or_else(|| value.trim().into()))]))
}

/// Each element of a list is a word of the list's name. What is empty sets nothing.
fn leaves(name: &str, value: &Value) -> Vec<Word> {
    let below =
        |key: &str| if name == ":" { format!(":{key}") } else { format!("{}.{key}", text::clip(name, LONGEST_NAME)) };
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| leaves(&below(key), value)).collect(),
        Value::Array(values) => values.iter().flat_map(|value| leaves(name, value)).collect(),
        Value::String(text) => vec![Word::new(name, Some(text))],
        other => vec![Word::new(name, Some(&other.to_string()))],
    }
}

/// Commas and white space part them, except in brackets.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_in_brackets = false;
    let items = list.split(move |character: char| {
        is_in_brackets = character == '(' || (is_in_brackets && character != ')');
        !is_in_brackets && (character == ',' || character.is_whitespace())
    });
    items.filter(move |item| !item.is_empty() || list.is_empty())
}

fn fits(pattern: &str, word: &Word, asking: &Asking) -> bool {
    let (name, values) = pattern.split_once('=').map_or((pattern, None), |(name, values)| (name, Some(values)));
    let value = word.value.as_deref().unwrap_or_default();
    word.name.len() <= LONGEST_NAME
        && matches(name, &word.name, asking)
        && values.is_none_or(|values| values.split('|').any(|pattern| matches(pattern, value, asking)))
}

/// `%` is any text, and `{name}` one of the host's values.
fn matches(pattern: &str, text: &str, asking: &Asking) -> bool {
    let Some(at) = pattern.find(['%', '{']) else { return pattern == text };
    let Some(text) = text.strip_prefix(&pattern[..at]) else { return false };
    match pattern[at + 1..].split_once('}').filter(|_| pattern[at..].starts_with('{')) {
        Some((name, rest)) => asking.values.iter().filter(|(own, _)| *own == name).any(|(_, value)| {
            let is_that_number = rest.is_empty() && value.parse::<f64>().is_ok_and(|number| text.parse() == Ok(number));
            is_that_number || text.strip_prefix(value.as_str()).is_some_and(|text| matches(rest, text, asking))
        }),
        None => (0..=text.len())
            .rev()
            .filter_map(|skip| text.get(skip..))
            .any(|text| matches(&pattern[at + 1..], text, asking)),
    }
}
