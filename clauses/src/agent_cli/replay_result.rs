//! What came of one replay. The result is untrusted JSON.

use clausal_kit::Invocation;
use clausal_kit::protocol::{Call, Method};
use serde_json::Value;

use super::adapter::Observed;
use super::invocation_args;
use super::replay::{Ending, Replay, Seen};
use super::subject::{CallResult, Crash, CrashKind, is_probe, turn_among};
use crate::core::{Code, Exchange, Finding, text};

const LAST_LINES: usize = 4;

/// The fields that we name, apart from the streams.
pub const FIELDS: [&str; 13] = [
    "ok",
    "exitCode",
    "sessionId",
    "rateLimit",
    "reply",
    "usage",
    "costUsd",
    "costCumulative",
    "model",
    "quota",
    "inferences",
    "contextTokens",
    "compacted",
];

#[derive(Clone, Debug)]
pub struct ReplayResult {
    /// Without its streams. Null after a crash.
    pub result: CallResult,
    pub crash: Option<Crash>,
    pub invocations: Vec<Invocation>,
    pub prompt: String,
    /// Without its prompt.
    pub call: Call,
    pub live_events: usize,
    pub events: Vec<String>,
    /// Of a failed turn: its texts, without what the CLI printed.
    pub own_words: String,
    /// The first stream that the result does not hold as the CLI printed it.
    pub altered: Option<Altered>,
    /// The index of its capture.
    pub capture: usize,
    pub variation: Option<String>,
    /// Of an adapter.
    pub observed: Option<Observed>,
}

#[derive(Clone, Debug)]
pub struct Altered {
    pub stream: &'static str,
    /// Part of it is gone. Otherwise it was only trimmed or added to.
    pub is_lost: bool,
    pub expected: String,
    pub actual: String,
}

impl Altered {
    fn between(stream: &'static str, printed: &str, returned: &Value) -> Option<Self> {
        let (expected, actual) = match returned.as_str() {
            Some(text) if text == printed => return None,
            Some(text) => from_first_difference(printed, text),
            None => (text::shown(&text::clip(printed, 120)), text::shown(returned)),
        };
        let is_lost = !returned.as_str().unwrap_or_default().contains(printed.trim());
        Some(Self { stream, is_lost, expected, actual })
    }
}

/// Two texts, each shown from just before the byte at which they part.
pub fn from_first_difference(expected: &str, actual: &str) -> (String, String) {
    let same = expected.bytes().zip(actual.bytes()).take_while(|(a, b)| a == b).count();
    // From the start of a word, as a cut would disguise a secret.
    let near = expected.floor_char_boundary(same.saturating_sub(40));
    let start = expected[..near].rfind([' ', '"', '\n']).map_or(0, |gap| gap + 1);
    let start = if same - start > 200 { near } else { start };
    let mark = if start > 0 { "…" } else { "" };
    let show = |whole: &str| text::shown(&format!("{mark}{}", text::clip(&whole[start..], 240)));
    (show(expected), show(actual))
}

/// `str::replace` would first study all of a long `part`, even where `text` is shorter or opens with it.
fn without(text: &str, part: &str) -> String {
    let rest = text.strip_prefix(part).unwrap_or(text);
    if rest.len() < part.len() { rest.into() } else { rest.replace(part, "") }
}

impl ReplayResult {
    pub fn new(replay: &Replay<'_>, outcome: Result<CallResult, Crash>, seen: Seen) -> Self {
        let is_turn = replay.call.method == Method::Execute;
        let (mut result, crash) = match outcome {
            Ok(result) if is_turn && result.ok().is_none() => {
                let message =
                    format!("`execute` gave {}, which is no result with a boolean `ok`", text::shown(&result.json));
                (CallResult::default(), Some(Crash::new(CrashKind::Threw, message)))
            }
            Ok(result) => (result, None),
            Err(crash) => (CallResult::default(), Some(crash)),
        };
        let printed = match &seen.echoed {
            Some([stdout, stderr]) => [stdout.as_str(), stderr],
            None => [&*replay.stdout, &*replay.stderr],
        };
        let fields = result.json.as_object().filter(|_| result.ok() == Some(false)).into_iter().flatten();
        let own_words = fields.filter_map(|(key, value)| match (value, key.as_str()) {
            (Value::String(text), "stdout") => Some(without(text, printed[0].trim())),
            (Value::String(text), "stderr") => Some(without(text, printed[1].trim())),
            _ => (value.is_string() || value.is_object() || value.is_array()).then(|| value.to_string()),
        });
        let (own_words, mut altered, mut call) = (own_words.collect(), None, replay.call.clone());
        if let Some(fields) = result.json.as_object_mut().filter(|_| is_turn && seen.observed.is_none()) {
            for (stream, printed) in ["stdout", "stderr"].into_iter().zip(printed) {
                let returned = fields.remove(stream).unwrap_or_default();
                if altered.is_none() && matches!(replay.ending, Ending::Exit(_)) {
                    altered = Altered::between(stream, printed, &returned);
                }
            }
        }
        Self {
            result,
            crash,
            invocations: seen.invocations,
            prompt: std::mem::take(&mut call.request.prompt),
            call,
            own_words,
            events: seen.events,
            live_events: seen.live_events,
            altered,
            capture: replay.capture.index,
            variation: replay.variation(),
            observed: seen.observed,
        }
    }

    pub fn is_ok(&self) -> bool {
        self.result.ok() == Some(true)
    }

    pub fn shown(&self, field: &str) -> String {
        format!("{field}: {}", text::shown(&self.result.json[field]))
    }

    /// The starts of the CLI that are no probes.
    pub fn runs(&self) -> impl Iterator<Item = &Invocation> {
        self.invocations.iter().filter(|invocation| !is_probe(invocation))
    }

    pub fn turn(&self) -> Option<&Invocation> {
        self.invocations.get(turn_among(self.invocations.iter(), &self.prompt)?)
    }

    /// The turn's arguments, variables and stdin as texts, without the prompt.
    pub fn options(&self) -> Vec<String> {
        let texts = self.turn().map_or_else(Vec::new, |turn| invocation_args::texts_without(turn, &self.prompt));
        // In a message of a dialogue, null is a fair way to say that there is no value.
        let without_nulls = |text: &String| text.replace("\":null", "\":").replace("\": null", "\":");
        if self.observed.is_some() { texts.iter().map(without_nulls).collect() } else { texts }
    }

    /// The texts beside the prompt that a provider only passes on.
    pub fn given(&self) -> impl Iterator<Item = &String> {
        let server = self.call.host.mcp.iter().flat_map(|server| server.args.iter().chain([&server.command]));
        server.chain(&self.call.request.instructions)
    }

    /// The arguments and variables that the provider chose, without what the host handed it.
    pub fn own_part(&self, invocation: &Invocation) -> Invocation {
        let unless_given = |text: String, given: &String| {
            if text == *given { String::new() } else { without(&text, &crate::core::json_spans::quoted(given)) }
        };
        let own = |text: &String| self.given().fold(without(text, &self.prompt), unless_given);
        Invocation {
            args: invocation.args.iter().map(own).collect(),
            env: invocation.env.iter().map(|(name, value)| (name.clone(), own(value))).collect(),
            ..Invocation::default()
        }
    }

    pub fn shown_turn(&self) -> String {
        self.turn().map_or_else(|| "no turn was begun".into(), invocation_args::shown)
    }

    /// The path and value of each leaf of the result, for a provider that names its fields in another way.
    pub fn leaves(&self) -> Vec<(String, &Value)> {
        let mut leaves = Vec::new();
        let mut open = vec![(String::new(), &self.result.json)];
        while let Some((path, value)) = open.pop() {
            let below = |key: &str| format!("{}/{key}", &path[..path.floor_char_boundary(200)]);
            match value {
                Value::Object(fields) => open.extend(fields.iter().map(|(key, value)| (below(key), value))),
                Value::Array(items) => {
                    open.extend(items.iter().enumerate().map(|(index, item)| (below(&index.to_string()), item)));
                }
                Value::Null => {}
                _ => leaves.push((path, value)),
            }
        }
        leaves
    }

    pub fn finding(&self, code: &Code, message: impl Into<String>) -> Finding {
        Finding { variation: self.variation.clone(), exchange: self.exchange(), ..code.finding(message) }
    }

    pub fn exchange(&self) -> Option<Box<Exchange>> {
        let Observed { did, stderr, returned, .. } = self.observed.as_ref()?;
        let lines: Vec<_> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        // A runtime prints an error's words above its stack, or below it.
        let error = lines.iter().position(|line| line.contains("Error") || line.contains("panic"));
        let is_shown = |at: &usize| Some(*at) == error || at + LAST_LINES >= lines.len();
        let last_words: Vec<_> = (0..lines.len()).filter(is_shown).map(|at| text::clip(lines[at], 200)).collect();
        Some(Box::new(Exchange {
            given: self.shown_turn(),
            did: if did.is_empty() { "nothing".into() } else { text::clip(&did.join("; then "), 600) },
            result: returned.as_ref().map(|returned| text::clip(returned, 500)),
            stderr: (returned.is_none() && !last_words.is_empty()).then(|| last_words.join("\n")),
        }))
    }

    /// Adds the turn's invocation, unless the exchange shows it.
    pub fn showing_turn(&self, finding: Finding) -> Finding {
        if finding.exchange.is_some() { finding } else { finding.excerpt(&self.shown_turn()) }
    }
}
