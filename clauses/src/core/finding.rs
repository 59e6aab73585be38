//! What a check returns.

use serde::Serialize;

use super::text::{self, BadFile};

/// One way to break a check, and its fix.
#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    /// `<check id>/<name>`. Waivers name it, so it never changes.
    pub id: &'static str,
    pub help: &'static str,
    /// The fix for a program that starts the CLI itself, where that is another.
    pub adapter_help: Option<&'static str>,
}

impl Code {
    pub const fn new(id: &'static str, help: &'static str) -> Self {
        Self { id, help, adapter_help: None }
    }

    pub const fn for_adapters(self, help: &'static str) -> Self {
        Self { adapter_help: Some(help), ..self }
    }

    /// The id of the check that finds it.
    pub fn check(&self) -> &'static str {
        self.id.split('/').next().unwrap_or(self.id)
    }

    pub fn finding(&self, message: impl Into<String>) -> Finding {
        Finding { code: self.id, message: message.into(), help: self.help.into(), ..Finding::default() }
    }

    pub fn in_file(&self, problem: &BadFile) -> Finding {
        self.finding(&problem.message).at(&problem.file, problem.line)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub message: String,
    /// Relative to the provider's folder.
    pub file: Option<String>,
    pub line: Option<usize>,
    /// That line's text, or a tool's output.
    pub excerpt: Option<String>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// How the capture or the request was changed.
    pub variation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Box<Exchange>>,
    pub help: String,
    /// What `--case` takes to replay just this.
    pub case: Option<String>,
    /// The whole command that does so. The harness fills it in.
    pub replay: Option<String>,
    /// The reason of the waiver that covers it. The harness fills it in.
    pub waived: Option<String>,
    /// The baseline lists it. The harness fills it in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
    /// What it is about, where many cases show one mistake.
    #[serde(skip)]
    pub topic: Option<String>,
    /// What the provider did, where a simpler case may show the same under another code.
    #[serde(skip)]
    pub symptom: Option<String>,
}

/// What passed between an adapter and the stand-in for its CLI.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Exchange {
    /// How the stand-in was started.
    pub given: String,
    pub did: String,
    /// What the glue returned.
    pub result: Option<String>,
    /// The end of the glue's stderr, where it returned nothing.
    pub stderr: Option<String>,
}

impl Finding {
    /// Its exchange, under the labels of a report.
    pub fn exchange_fields(&self) -> Vec<(&'static str, &str)> {
        let Some(Exchange { given, did, result, stderr }) = self.exchange.as_deref() else { return Vec::new() };
        let fields = [("given", Some(given)), ("stand-in", Some(did)), ("result", result.as_ref())];
        let fields = fields.into_iter().chain([("stderr", stderr.as_ref())]);
        fields.filter_map(|(label, text)| Some((label, text?.as_str()))).collect()
    }

    /// What tells it from the others of its code, in the baseline.
    pub fn key(&self) -> &str {
        self.topic.as_deref().or(self.case.as_deref()).or(self.file.as_deref()).unwrap_or_default()
    }

    #[must_use]
    pub fn at(self, file: &str, line: impl Into<Option<usize>>) -> Self {
        Self { file: Some(file.into()), line: line.into(), ..self }
    }

    #[must_use]
    pub fn excerpt(self, excerpt: &str) -> Self {
        Self { excerpt: Some(text::clip(excerpt.trim_end(), 4000)), ..self }
    }

    #[must_use]
    pub fn compared(self, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        Self { expected: Some(expected.into()), actual: Some(actual.into()), ..self }
    }

    #[must_use]
    pub fn under(self, variation: impl Into<String>) -> Self {
        Self { variation: Some(variation.into()), ..self }
    }

    #[must_use]
    pub fn symptom(self, symptom: &str) -> Self {
        Self { symptom: Some(symptom.into()), ..self }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// What backs one claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub capability: String,
    /// Such as `captures/hello.stdout.jsonl:4 /usage/input_tokens`.
    pub place: String,
    /// The origin of that capture.
    pub origin: Option<String>,
}

/// The result of one check. With no findings and no skip, it passed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// Why nothing was judged.
    pub skipped: Option<String>,
    /// The skip is for want of a sandbox or a runtime, so `--strict` fails it.
    pub lacking: bool,
    /// The skip is because another check fails, so a run that leaves that check out reports it after all.
    pub blocked: bool,
    pub notes: Vec<String>,
    pub replays: usize,
    pub evidence: Vec<Evidence>,
    /// The whole exchange of each call of an adapter in the one case that was asked for.
    pub transcripts: Vec<String>,
    /// What `coverage` measured.
    pub percent: Option<f64>,
}

impl Verdict {
    pub fn of(findings: impl IntoIterator<Item = Finding>) -> Self {
        Self { findings: findings.into_iter().collect(), ..Self::default() }
    }

    pub fn skip(reason: impl Into<String>) -> Self {
        Self { skipped: Some(reason.into()), ..Self::default() }
    }

    /// A skip because another check fails.
    pub fn blocked(reason: impl Into<String>) -> Self {
        Self { blocked: true, ..Self::skip(reason) }
    }

    /// A skip because this machine lacks something.
    pub fn lacking(reason: impl Into<String>) -> Self {
        Self { lacking: true, ..Self::skip(reason) }
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}
