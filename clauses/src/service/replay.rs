//! Following a capture at another implementation, whose ids, times and folders differ.

use std::collections::BTreeSet;

use serde_json::Value;

use super::category::{Category, Method, Only, Step};
use super::shape::{self, Shape, Varies, instant};
use super::values::{map_strings, replace_words, strings};

/// What a call came to.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Result(Value),
    Error(String),
    /// The provider hung or died.
    Crash(String),
}

impl Answer {
    pub fn result(&self) -> Option<&Value> {
        match self {
            Self::Result(result) => Some(result),
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Error(error) => Some(error),
            _ => None,
        }
    }
}

pub struct Replay<'a> {
    category: &'a Category,
    /// Each id and path of the capture, and what this implementation gave in its place.
    issued: Vec<(Value, Value)>,
    /// The times that the capture hands in, which must come back as they are.
    given_times: BTreeSet<jiff::Timestamp>,
}

impl<'a> Replay<'a> {
    pub fn new(category: &'a Category, steps: &[Step]) -> Self {
        let given = steps.iter().flat_map(|step| strings(&step.args));
        Self { category, issued: Vec::new(), given_times: given.filter_map(|text| text.parse().ok()).collect() }
    }

    /// A value of the capture, with this implementation's ids and paths.
    pub fn translate(&self, value: &Value) -> Value {
        map_strings(value, &|text| match self.issued.iter().find(|(name, _)| name == text) {
            Some((_, actual)) => actual.clone(),
            None => {
                let pairs = self.issued.iter().filter_map(|(name, actual)| name.as_str().zip(actual.as_str()));
                replace_words(text, pairs).into()
            }
        })
    }

    /// Whether this is the captured answer. If so, its new ids and paths are kept for later calls.
    pub fn accepts(&mut self, step: &Step, outcome: &Answer, callbacks: &[Value]) -> bool {
        let method = self.category.method_of(step);
        let (varies, unordered) = method.map_or((None, false), |method| (method.varies.as_ref(), method.unordered));
        let answered = match (&step.result, outcome) {
            (Some(expected), Answer::Result(actual)) if step.only == Some(Only::Count) => {
                expected.as_array().map(Vec::len) == actual.as_array().map(Vec::len)
            }
            (Some(expected), Answer::Result(actual)) => self.try_alike(varies, unordered, expected, actual),
            (None, Answer::Error(_)) => step.error.is_some(),
            _ => false,
        };
        answered && self.try_alike(None, false, &step.callbacks.clone().into(), &callbacks.into())
    }

    /// A result as a capture holds it: ids are `id-1`, `id-2`, … and paths `path-1`, … in order of appearance.
    pub fn normalise(&mut self, method: Option<&Method>, result: &Value) -> Value {
        let mut named = result.clone();
        for (way, prefix) in [(Varies::Id, "id-"), (Varies::Path, "path-")] {
            for part in method.map(|method| method.varying(result, way)).unwrap_or_default() {
                let earlier = self.issued.iter().find(|(_, actual)| actual == part.value).map(|(name, _)| name.clone());
                let name = earlier.unwrap_or_else(|| {
                    let mut names = (1..).map(|number| Value::from(format!("{prefix}{number}")));
                    let name =
                        names.find(|name| self.issued.iter().all(|(taken, _)| taken != name)).unwrap_or_default();
                    self.issued.push((name.clone(), part.value.clone()));
                    name
                });
                named.pointer_mut(&part.pointer).into_iter().for_each(|place| *place = name.clone());
            }
        }
        // A short id, such as a counter, turns up inside other texts by chance.
        let pairs = || self.issued.iter().filter_map(|(name, actual)| actual.as_str().zip(name.as_str()));
        map_strings(&named, &|text| replace_words(text, pairs().filter(|(actual, _)| actual.len() >= 8)).into())
    }

    fn try_alike(&mut self, varies: Option<&Shape<Varies>>, unordered: bool, expected: &Value, actual: &Value) -> bool {
        let known = self.issued.len();
        let alike = self.alike(varies, unordered, expected, actual);
        if !alike {
            self.issued.truncate(known);
        }
        alike
    }

    fn alike(&mut self, varies: Option<&Shape<Varies>>, unordered: bool, expected: &Value, actual: &Value) -> bool {
        match (varies, expected, actual) {
            (_, Value::Null, _) | (_, _, Value::Null) => expected == actual,
            (Some(Shape::Word(Varies::Any)), ..) => true,
            (Some(Shape::Word(Varies::Time)), ..) => match instant(expected) {
                Some(given) if self.given_times.contains(&given) => instant(actual) == Some(given),
                Some(_) => instant(actual).is_some(),
                None => expected.is_number() == actual.is_number() && (actual.is_number() || actual.is_string()),
            },
            (Some(Shape::Word(Varies::Id | Varies::Path)), ..) => self.issue(expected, actual),
            (_, Value::Array(expected), Value::Array(actual)) => {
                let item = varies.and_then(|shape| if let Shape::List(item) = shape { Some(&**item) } else { None });
                let mut unmatched: Vec<_> = actual.iter().collect();
                expected.len() == actual.len()
                    && expected.iter().all(|wanted| {
                        let mut candidates = unmatched.iter().take(if unordered { usize::MAX } else { 1 });
                        let found = candidates.position(|candidate| self.try_alike(item, unordered, wanted, candidate));
                        found.map(|index| unmatched.remove(index)).is_some()
                    })
            }
            (_, Value::Object(wanted), Value::Object(members)) => {
                let extra = members.keys().filter(|name| !wanted.contains_key(*name));
                wanted.keys().chain(extra).all(|name| {
                    let member = match varies {
                        Some(Shape::Fields(fields)) => shape::field(fields, name).map(|field| &field.shape),
                        _ => None,
                    };
                    self.alike(member, unordered, &expected[name], &actual[name])
                })
            }
            (_, Value::Number(expected), Value::Number(actual)) => expected.as_f64() == actual.as_f64(),
            _ => {
                let same_time = || instant(expected).is_some_and(|time| instant(actual) == Some(time));
                expected == actual || self.translate(expected) == *actual || same_time()
            }
        }
    }

    /// One name stands for one value, and one value for one name.
    fn issue(&mut self, name: &Value, actual: &Value) -> bool {
        if let Some((known, value)) = self.issued.iter().find(|(known, value)| known == name || value == actual) {
            return known == name && value == actual;
        }
        self.issued.push((name.clone(), actual.clone()));
        actual.is_number() || actual.as_str().is_some_and(|text| !text.is_empty())
    }
}
