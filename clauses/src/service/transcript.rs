//! A conversation read as calls and observations, and the findings on its rows.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::values::strings;
use super::{Answer, Category, Does, Method};
use crate::core::{BadFile, Code, Finding, Findings, clause, text};
use crate::formats::conversation::{Conversation, Row};

pub(super) const NO_ANSWER_HELP: &str =
    "Answer every call in time, with a result or an error. Never exit, panic or leave a promise pending.";

/// It returns how many rows it judged.
pub(super) type Clause = clause::Clause<fn(&Transcript, &mut RowFindings) -> usize>;

pub(super) struct Transcript<'a> {
    pub calls: Vec<Call<'a>>,
    pub observations: Vec<Observation<'a>>,
}

/// One instance of one provider. A recording that names no scenario or instance has one per subject.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Instance<'a> {
    pub subject: &'a str,
    pub scenario: &'a str,
    pub name: &'a str,
}

pub(super) struct Call<'a> {
    pub row: &'a Row,
    pub instance: Instance<'a>,
    pub name: &'a str,
    pub args: &'a Value,
    pub outcome: Answer,
    /// `None` also where the instance was made without a dependency, as it may then refuse anything.
    pub category: Option<&'a Category>,
    /// `None` also where the arguments are malformed.
    pub method: Option<&'a Method>,
    /// The instance's folder.
    pub dir: Option<&'a str>,
    /// The dependency that the instance was made without.
    pub without: Option<&'a str>,
    /// A key of a read that this instance never stored.
    pub unknown_key: Option<&'a str>,
    /// A read found what only another instance was given.
    pub finds_anothers: bool,
    /// This method has hung or died before, most likely by the same mistake.
    pub crashes_again: bool,
}

pub(super) struct Observation<'a> {
    pub row: &'a Row,
    pub subject: &'a str,
    pub name: &'a str,
    pub value: &'a Value,
    pub category: Option<&'a Category>,
}

/// The category that a subject such as `memory/files` names.
pub fn category_name(subject: &str) -> Option<&str> {
    subject.split_once('/').map(|(category, _)| category)
}

impl<'a> Transcript<'a> {
    pub fn read(conversation: &'a Conversation, categories: &'a BTreeMap<String, Category>) -> Result<Self, BadFile> {
        let mut transcript = Self { calls: Vec::new(), observations: Vec::new() };
        let mut made = HashMap::new();
        let mut crashed = HashSet::new();
        let mut memory = Memory::default();
        for row in &conversation.rows {
            let bad = |problem: &str| BadFile::new(&conversation.file, row.line, problem);
            let text = |key: &str| row.value[key].as_str();
            let subject = text("subject").ok_or_else(|| bad("a row of a service conversation has a `subject`"))?;
            let category = category_name(subject).and_then(|name| categories.get(name));
            if let Some(name) = text("observe") {
                let value = row.value.get("value").ok_or_else(|| bad("an observation has a `value`"))?;
                if let Some(kind) = misshapen(name, value) {
                    return Err(bad(&format!("the `value` of `{name}` must be {kind}")));
                }
                transcript.observations.push(Observation { row, subject, name, value, category });
                continue;
            }
            let name = text("call").ok_or_else(|| bad("a row has either `call` or `observe`"))?;
            let args =
                Some(&row.value["args"]).filter(|args| args.is_array()).ok_or_else(|| bad("`args` must be a list"))?;
            let outcome = match (row.value.get("result"), text("error"), text("crash")) {
                (Some(result), None, None) => Answer::Result(result.clone()),
                (None | Some(Value::Null), Some(error), None) => Answer::Error(error.into()),
                (None, None, Some(crash)) => Answer::Crash(crash.into()),
                _ => return Err(bad("a call has either a `result`, or the text of an `error` or a `crash`")),
            };
            let instance =
                Instance { subject, scenario: text("scenario").unwrap_or(""), name: text("instance").unwrap_or("") };
            if name == "create" {
                made.insert(instance, (args[0]["dir"].as_str(), text("without")));
            }
            let (dir, without) = made.get(&instance).copied().unwrap_or_default();
            let category = category.filter(|_| without.is_none());
            let method = category.and_then(|category| category.methods.get(name));
            let method = method.filter(|method| method.malformed(args).is_none());
            let crashes_again = matches!(outcome, Answer::Crash(_)) && !crashed.insert((subject, name));
            let mut call = Call {
                row,
                instance,
                name,
                args,
                outcome,
                category,
                method,
                dir,
                without,
                unknown_key: None,
                finds_anothers: false,
                crashes_again,
            };
            memory.follow(&mut call);
            transcript.calls.push(call);
        }
        Ok(transcript)
    }

    pub fn observed(&self, name: &str) -> impl Iterator<Item = &Observation<'a>> {
        self.observations.iter().filter(move |observation| observation.name == name)
    }

    /// The calls of each instance, in order and without `create`.
    pub fn histories(&self) -> BTreeMap<Instance<'a>, Vec<&Call<'a>>> {
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for call in self.calls.iter().filter(|call| call.name != "create") {
            histories.entry(call.instance).or_default().push(call);
        }
        histories
    }
}

/// What an observation that a clause reads should have been. One that is misread would pass in silence.
fn misshapen(name: &str, value: &Value) -> Option<&'static str> {
    let (fits, kind) = match name {
        "file_mode" => (super::no_ambient_secrets::mode(value).is_some(), r#"octal text, such as "600""#),
        "changed_outside" | "left_at_home" | "entries_without_source_file" | "names" | "tests" => {
            (value.is_array(), "a list")
        }
        "environment" => (value.is_object(), "an object"),
        "listed" => (value.is_boolean(), "true or false"),
        _ => return None,
    };
    (!fits).then_some(kind)
}

/// What each instance has been told so far.
#[derive(Default)]
struct Memory<'a> {
    stored: HashSet<(Instance<'a>, &'a str)>,
    /// By subject and scenario, as no two scenarios have a folder or a process in common.
    stored_by_any: HashSet<(&'a str, &'a str, &'a str)>,
}

impl<'a> Memory<'a> {
    fn follow(&mut self, call: &mut Call<'a>) {
        let (Some(category), instance) = (call.category, call.instance) else { return };
        let result = &call.row.value["result"];
        let Some(method) = call.method.filter(|method| method.does == Some(Does::Read)) else {
            self.stored.extend(strings(call.args).into_iter().chain(strings(result)).map(|text| (instance, text)));
            let method = call.method.filter(|method| method.does == Some(Does::Store));
            let given = method
                .into_iter()
                .flat_map(|method| method.texts(call.args, |kind| kind.is_name() || kind.is_content()));
            self.stored_by_any.extend(given.map(|(_, text)| (instance.subject, instance.scenario, text)));
            return;
        };
        let is_new = |text: &str| !self.stored.contains(&(instance, text)) && !category.built_in.contains(text);
        let is_anothers =
            |text: &str| is_new(text) && self.stored_by_any.contains(&(instance.subject, instance.scenario, text));
        call.unknown_key = method.keys(call.args).into_iter().find(|key| is_new(key));
        call.finds_anothers = !method.is_nothing(result)
            && (call.unknown_key.is_some_and(is_anothers) || strings(result).into_iter().any(is_anothers));
        if call.unknown_key.is_none() && !call.finds_anothers {
            self.stored.extend(strings(result).into_iter().map(|text| (instance, text)));
        }
    }
}

impl<'a> Call<'a> {
    pub fn does(&self, what: Does) -> bool {
        self.method.is_some_and(|method| method.does == Some(what))
    }

    pub fn keys(&self) -> Vec<&'a str> {
        self.method.map(|method| method.keys(self.args)).unwrap_or_default()
    }

    pub fn result(&self) -> Option<&'a Value> {
        self.outcome.result().map(|_| &self.row.value["result"])
    }

    /// Such as `credentials/file: get("constructor")`. Secrets are left out.
    pub fn shown(&self) -> String {
        let secrets = self.secrets();
        let arg = |arg: &Value| match arg.as_str() {
            Some(text) if secrets.contains(&text) => "…".into(),
            _ if strings(arg).iter().any(|text| secrets.contains(text)) || self.name == "create" => "…".into(),
            _ => text::clip(&arg.to_string(), 120),
        };
        let args: Vec<String> = self.args.as_array().into_iter().flatten().map(arg).collect();
        format!("{}: {}({})", self.instance.subject, text::clip(self.name, 60), args.join(", "))
    }

    fn secrets(&self) -> Vec<&'a str> {
        let method = self.category.and_then(|category| category.methods.get(self.name));
        let secrets = method.map(|method| method.texts(self.args, |kind| kind == super::shape::Arg::Secret));
        secrets.into_iter().flatten().map(|(_, secret)| secret).collect()
    }
}

/// The findings of one clause. A row fails one clause only, so that one mistake fails one check.
pub(super) struct RowFindings<'a> {
    file: &'a str,
    /// The lines that this clause or one of a lower rank has found fault with.
    lines: HashSet<usize>,
    pub findings: Findings,
}

impl<'a> RowFindings<'a> {
    pub fn new(conversation: &'a Conversation) -> Self {
        Self { file: &conversation.file, lines: HashSet::new(), findings: Findings::default() }
    }

    pub fn has(&self, row: &Row) -> bool {
        self.lines.contains(&row.line)
    }

    /// Only the first finding of a code is told for each subject and method.
    pub fn fail(&mut self, row: &Row, mut finding: Finding) {
        let text = |key: &str| row.value[key].as_str();
        let topic = [text("subject"), text("call").or(text("observe")), finding.file.as_deref()]
            .map(Option::unwrap_or_default)
            .join("\n");
        if self.lines.insert(row.line) {
            if finding.file.is_none() && !self.file.is_empty() {
                finding = finding.at(self.file, row.line);
            }
            self.findings.fail_once(topic, Finding { case: text("scenario").map(String::from), ..finding });
        }
    }

    /// Fails each hang or death among `calls`.
    pub fn crashes<'b>(&mut self, code: &Code, calls: impl Iterator<Item = &'b Call<'b>>) {
        for call in calls.filter(|call| !call.crashes_again) {
            if let Answer::Crash(crash) = &call.outcome {
                let message = format!("{} got no answer, as the provider {}", call.shown(), text::clip(crash, 400));
                self.fail(call.row, code.finding(message));
            }
        }
    }
}
