//! Following a capture at another implementation, whose ids, times and folders differ.

use std::collections::BTreeSet;

use serde_json::Value;

use super::category::{Category, Only, Step};
use super::shape::{self, Field, Shape, Varies, instant};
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
    steps: &'a [Step],
}

impl<'a> Replay<'a> {
    pub fn new(category: &'a Category, steps: &'a [Step]) -> Self {
        let given = steps.iter().flat_map(|step| strings(&step.args));
        let given_times = given.filter_map(|text| text.parse().ok()).collect();
        Self { category, issued: Vec::new(), given_times, steps }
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
            (Some(Value::Array(expected)), Answer::Result(Value::Array(actual)))
                if step.only == Some(Only::Outline) =>
            {
                self.has_outline(item_of(varies), unordered, expected, actual)
            }
            (Some(expected), Answer::Result(actual)) => self.try_alike(varies, unordered, expected, actual),
            (None, Answer::Error(_)) => step.error.is_some(),
            _ => false,
        };
        answered
            && step.callbacks.len() == callbacks.len()
            && step.callbacks.iter().zip(callbacks).all(|(expected, actual)| {
                self.try_alike(self.callback_varies(step, expected).as_ref(), false, expected, actual)
            })
    }

    /// The line of the first step whose answer would hold a provider to less than it seems to, and why.
    pub fn first_uncomparable(&self) -> Option<(usize, String)> {
        self.steps.iter().find_map(|step| {
            let result = step.result.as_ref().filter(|_| step.only != Some(Only::Count));
            let varies = self.category.method_of(step).and_then(|method| method.varies.as_ref());
            let in_callback = |callback| opaque(self.callback_varies(step, callback).as_ref(), callback);
            let what = result.and_then(|it| opaque(varies, it)).or_else(|| step.callbacks.iter().find_map(in_callback))?;
            let problem = format!(
                "the answer holds {what}, which JSON cannot carry. Give plain data, or mark that part as `any` in category.toml"
            );
            Some((step.line, problem))
        })
    }

    fn has_outline(&mut self, item: Option<&Shape<Varies>>, unordered: bool, wanted: &[Value], all: &[Value]) -> bool {
        let Some(((end, wanted), (last, earlier))) = wanted.split_last().zip(all.split_last()) else {
            return wanted.is_empty() && all.is_empty();
        };
        let mut earlier = earlier.iter();
        wanted.iter().all(|wanted| earlier.any(|actual| self.try_alike(item, unordered, wanted, actual)))
            && self.try_alike(item, unordered, end, last)
    }

    /// What varies in one of a step's `callbacks`, by the method that was given that function in the same process.
    pub fn callback_varies(&self, step: &Step, callback: &Value) -> Option<Shape<Varies>> {
        let so_far = &self.steps[..self.steps.partition_point(|other| other.line <= step.line)];
        let since_start = so_far.rsplit(|other| other.restart).next()?;
        let mut givers = since_start.iter().flat_map(|step| std::iter::repeat_n(step, shape::functions(&step.args)));
        let giver = givers.nth(usize::try_from(callback["callback"].as_u64()?.checked_sub(1)?).ok()?)?;
        let each = self.category.method_of(giver)?.callback_varies.clone()?;
        Some(Shape::Fields([("args".into(), Field { shape: Shape::List(Box::new(each)), required: true })].into()))
    }

    /// A result as a capture holds it: ids are `id-1`, `id-2`, … and paths `path-1`, … in order of appearance.
    pub fn normalise(&mut self, varies: Option<&Shape<Varies>>, result: &Value) -> Value {
        let mut named = result.clone();
        for (way, prefix) in [(Varies::Id, "id-"), (Varies::Path, "path-")] {
            for part in varies.map(|varies| varies.varying(result, way)).unwrap_or_default() {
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
                let item = item_of(varies);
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
                        Some(Shape::Fields(fields)) => shape::field(fields, name),
                        _ => None,
                    };
                    let (expected, actual) = (&expected[name], &actual[name]);
                    (member.is_some_and(|field| !field.required) && (expected.is_null() || actual.is_null()))
                        || self.alike(member.map(|field| &field.shape), unordered, expected, actual)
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

fn item_of(varies: Option<&Shape<Varies>>) -> Option<&Shape<Varies>> {
    varies.and_then(|shape| if let Shape::List(item) = shape { Some(&**item) } else { None })
}

/// What could not be turned into JSON, in the parts of a value that are compared.
fn opaque(varies: Option<&Shape<Varies>>, value: &Value) -> Option<String> {
    let mut compared = value.clone();
    for part in varies.into_iter().flat_map(|varies| varies.varying(value, Varies::Any)) {
        compared.pointer_mut(&part.pointer).map(Value::take);
    }
    shape::opaque(&compared).map(String::from)
}
