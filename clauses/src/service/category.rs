//! A category: `category.toml`, and captures of the calls that every implementation must answer alike.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::replay::Replay;
use super::shape::{Arg, Part, Shape, Varies};
use super::values::{INHERITED_NAMES, strings};
use crate::core::{BadFile, text};
use crate::formats::conversation::Conversation;

pub const FILE: &str = "category.toml";
/// Lists are matched in any order, at a cost of their length squared.
const MOST_STEPS: usize = 1000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Category {
    pub description: Option<String>,
    /// What `create` gets besides `dir`.
    #[serde(default)]
    pub config: Map<String, Value>,
    /// The arguments of a module's `create`, where they are not the usual three.
    pub create: Option<Vec<CreateArg>>,
    /// What is stored must survive a restart.
    #[serde(default)]
    pub durable: bool,
    pub methods: BTreeMap<String, Method>,
    #[serde(skip)]
    pub captures: Vec<Capture>,
    /// Keys under which the captures find something that they never stored, such as a wildcard.
    #[serde(skip)]
    pub built_in: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CreateArg {
    Config,
    Name,
    Dependencies,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Method {
    pub does: Option<Does>,
    pub args: Vec<Shape<Arg>>,
    pub optional_args: Vec<Shape<Arg>>,
    pub varies: Option<Shape<Varies>>,
    /// What varies in each argument that a function given to this method is called with.
    pub callback_varies: Option<Shape<Varies>>,
    /// The lists in its result may come in any order.
    pub unordered: bool,
    /// What a read gives for an unknown key, where that is none of the usual empty values.
    pub nothing: Option<Value>,
    /// An implementation may leave it out.
    pub optional: bool,
    /// An implementation may keep no history, and always give nothing.
    pub may_be_empty: bool,
    /// The host does not await it.
    pub sync: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Does {
    Store,
    Read,
    Remove,
    /// It ends the instance, so only a capture calls it.
    Close,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub name: String,
    /// Its name in a finding.
    pub file: String,
    pub steps: Vec<Step>,
}

/// One row of a capture: a call with its answer, a file that the host writes, or a restart.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    #[serde(skip)]
    pub line: usize,
    /// Lets rows be pasted from a recording.
    #[serde(skip_serializing)]
    subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub args: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Only>,
    /// `None` where it has not been recorded, which differs from a result of null.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callbacks: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restart: bool,
}

impl Step {
    pub fn restart_before(line: usize) -> Self {
        Self { line, restart: true, ..Self::default() }
    }

    pub fn is_answered(&self) -> bool {
        self.result.is_some() || self.error.is_some()
    }
}

/// The part of a result that is compared, where not all of it can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Only {
    Count,
    /// The captured items come in this order and the last one comes last, with any others before and between.
    Outline,
}

fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Whether a call is to a function that the provider returned: `$1` is the first.
pub fn is_returned_function(call: &str) -> bool {
    call.strip_prefix('$').is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Category {
    pub fn parse(source: &str, file: &str) -> Result<Self, BadFile> {
        let category: Self = text::parse_toml(source, file)?;
        if category.methods.is_empty() {
            return Err(BadFile::new(file, text::line_of(source, "methods"), "names no method"));
        }
        if category.methods.contains_key("create") {
            let message = "`create` makes an instance, so no method can have that name";
            return Err(BadFile::new(file, text::line_of(source, "methods.create"), message));
        }
        Ok(category)
    }

    pub fn add_capture(&mut self, name: &str, source: &str, file: &str) -> Result<(), BadFile> {
        let rows = Conversation::parse(source, file)?.rows;
        if let Some(row) = rows.get(MOST_STEPS) {
            return Err(BadFile::new(file, row.line, format!("a capture has at most {MOST_STEPS} rows: split it")));
        }
        let steps = rows.into_iter().map(|row| {
            let step = self.step(row.value).map_err(|problem| BadFile::new(file, row.line, problem))?;
            Ok(Step { line: row.line, ..step })
        });
        let capture = Capture { name: name.into(), file: file.into(), steps: steps.collect::<Result<_, _>>()? };
        if let Some((line, problem)) = Replay::new(self, &capture.steps).first_uncomparable() {
            return Err(BadFile::new(file, line, problem));
        }
        self.built_in.extend(self.found_unstored(&capture));
        self.captures.push(capture);
        Ok(())
    }

    fn step(&self, row: Value) -> Result<Step, String> {
        let mut step: Step = serde_json::from_value(row).map_err(|error| error.to_string())?;
        let call = match (&step.call, &step.write, &step.text, step.restart) {
            (Some(call), None, None, false) => call,
            (None, Some(_), Some(_), false) | (None, None, None, true) => return Ok(step),
            _ => return Err("a row has either `call`, or `write` and `text`, or `restart`".into()),
        };
        if step.args.is_null() {
            step.args = Value::Array(Vec::new());
        }
        if !step.args.is_array() {
            return Err("`args` must be a list".into());
        }
        if step.result.is_some() && step.error.is_some() {
            return Err("a call has either `result` or `error`".into());
        }
        match self.methods.get(call) {
            None if is_returned_function(call) => Ok(step),
            None => {
                let methods: Vec<_> = self.methods.keys().map(String::as_str).collect();
                Err(format!("{FILE} has no method `{call}`, only {}", methods.join(", ")))
            }
            Some(method) => match method.malformed(&step.args).filter(|_| step.result.is_some()) {
                Some(problem) => Err(format!("by {FILE}, {problem}")),
                None => Ok(step),
            },
        }
    }

    fn found_unstored(&self, capture: &Capture) -> Vec<String> {
        let mut stored = BTreeSet::new();
        let mut found = Vec::new();
        for step in &capture.steps {
            let (Some(method), Some(result)) = (self.method_of(step), &step.result) else { continue };
            if method.does == Some(Does::Read) && !method.is_nothing(result) {
                let keys = method.keys(&step.args).into_iter();
                found.extend(
                    keys.filter(|key| !stored.contains(key) && !INHERITED_NAMES.contains(key)).map(String::from),
                );
            }
            stored.extend(strings(result));
            if method.does != Some(Does::Read) {
                stored.extend(strings(&step.args));
            }
        }
        found
    }

    /// Whether every captured call has its answer.
    pub fn is_recorded(&self) -> bool {
        self.captures.iter().flat_map(|capture| &capture.steps).all(|step| step.call.is_none() || step.is_answered())
    }

    pub fn method_of(&self, step: &Step) -> Option<&Method> {
        self.methods.get(step.call.as_ref()?)
    }

    /// The arguments of each captured call of a method that gave a result.
    pub fn examples(&self, method: &str) -> impl Iterator<Item = &Value> {
        let steps = self.captures.iter().flat_map(|capture| &capture.steps);
        steps.filter(move |step| step.call.as_deref() == Some(method) && step.result.is_some()).map(|step| &step.args)
    }
}

impl Method {
    /// Every declared part of a call's arguments.
    pub fn parts<'a>(&'a self, args: &'a Value) -> Vec<Part<'a, Arg>> {
        let mut parts = Vec::new();
        for (index, shape) in self.args.iter().chain(&self.optional_args).enumerate() {
            let required = index < self.args.len();
            Part { pointer: format!("/{index}"), shape, value: &args[index], required, optional: !required }
                .gather(&mut parts);
        }
        parts
    }

    /// The strings among the arguments whose kind is `wanted`, each with its part.
    pub fn texts<'a>(&'a self, args: &'a Value, wanted: impl Fn(Arg) -> bool) -> Vec<(Part<'a, Arg>, &'a str)> {
        let parts = self.parts(args).into_iter().filter(|part| part.word().is_some_and(&wanted));
        parts.filter_map(|part| part.value.as_str().map(|text| (part, text))).collect()
    }

    /// The keys, paths and ids that a call cannot do without.
    pub fn keys<'a>(&'a self, args: &'a Value) -> Vec<&'a str> {
        self.texts(args, Arg::is_name).into_iter().filter(|(part, _)| part.required).map(|(_, key)| key).collect()
    }

    /// The parts of a result that vary in this way.
    pub fn varying<'a>(&'a self, result: &'a Value, way: Varies) -> Vec<Part<'a, Varies>> {
        self.varies.as_ref().map(|shape| shape.varying(result, way)).unwrap_or_default()
    }

    /// What is wrong with a call's arguments, if anything.
    pub fn malformed(&self, args: &Value) -> Option<String> {
        self.parts(args).iter().find_map(|part| {
            let kind = part.should_be()?;
            Some(match part.value {
                Value::Null => format!("args{} is missing", part.pointer),
                _ => format!("args{} must be {kind}", part.pointer),
            })
        })
    }

    pub fn is_nothing(&self, result: &Value) -> bool {
        let is_empty_list = result.as_array().is_some_and(Vec::is_empty);
        result.is_null() || is_empty_list || *result == false || *result == 0 || self.nothing.as_ref() == Some(result)
    }
}
