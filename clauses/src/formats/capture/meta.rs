//! `<name>.meta.json`. Keys that are not named here are ignored, unless they are a slip for one that is.

use std::collections::BTreeMap;

use clausal_kit::{McpServer, Pin, Request};
use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::dialogue::Dialogue;
use crate::core::{BadFile, json_spans, text};

/// The optional keys, by the object that holds them. A slip would silently change a verdict.
const TYPED_KEYS: [(&str, &[&str]); 3] = [
    ("", &["sessionId", "cliVersion", "platform", "origin", "timeZone", "expect", "request", "invocation", "observed"]),
    (
        "/expect",
        &[
            "limit",
            "reply",
            "resetsAt",
            "usage",
            "sessionUsage",
            "model",
            "inferences",
            "contextTokens",
            "loggedIn",
            "hiddenSteps",
        ],
    ),
    ("/expect/usage", &["inputTokens", "cachedInputTokens", "outputTokens", "cumulative"]),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
pub struct Meta {
    #[serde(deserialize_with = "exit_code")]
    pub exit_code: i32,
    /// The id that was passed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    pub cli_version: Option<String>,
    pub platform: Option<String>,
    #[serde(deserialize_with = "instant")]
    pub captured_at: Timestamp,
    pub source: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, deserialize_with = "zone", skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Asked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Built>,
    /// Of a two-way mode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialogue: Option<Dialogue>,
    #[serde(default)]
    pub expect: Expect,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub observed: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digests>,
}

impl Meta {
    pub fn parse(source: &str, file: &str) -> Result<Self, BadFile> {
        let (meta, written): (Self, Value) = (text::parse_json(source, file)?, text::parse_json(source, file)?);
        for (pointer, known) in TYPED_KEYS {
            let Some(object) = written.pointer(pointer).and_then(Value::as_object) else { continue };
            let absent = || known.iter().copied().filter(|key| !object.contains_key(*key));
            if let Some((key, meant)) = object.keys().find_map(|key| Some((key, text::closest(key, absent())?))) {
                let line = text::line_of(source, &format!("\"{key}\""));
                return Err(BadFile::new(file, line, format!("unknown key `{key}`: did you mean `{meant}`?")));
            }
        }
        Ok(meta)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Account,
    ScriptedModel,
    Log,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Account => "account",
            Self::ScriptedModel => "scripted-model",
            Self::Log => "log",
        }
    }
}

/// What the provider was asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    #[serde(flatten)]
    pub request: Request,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<McpServer>,
}

/// What the provider built from that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Built {
    pub args: Vec<String>,
    pub stdin: Option<String>,
    pub env: BTreeMap<String, String>,
}

impl From<clausal_kit::Invocation> for Built {
    fn from(invocation: clausal_kit::Invocation) -> Self {
        Self { args: invocation.args, stdin: invocation.stdin, env: invocation.env }
    }
}

impl Built {
    pub fn into_invocation(self, binary: &str) -> clausal_kit::Invocation {
        clausal_kit::Invocation { binary: binary.into(), args: self.args, stdin: self.stdin, env: self.env }
    }
}

/// What is known to be true of the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Expect {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ok: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    /// `Some(None)`: the CLI gave no time.
    #[serde(deserialize_with = "stated_instant", skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<Option<Timestamp>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<ExpectedUsage>,
    /// The session's total, for a result whose `cumulative` is true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_usage: Option<ExpectedUsage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inferences: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// The output leaves out some of the requests that `usage` counts, such as a sub-agent's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden_steps: bool,
    /// For an `auth` capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logged_in: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExpectedUsage {
    pub input_tokens: Option<u64>,
    pub cached_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cumulative: Option<bool>,
}

/// See [`crate::core::digest::of_stream`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digests {
    pub stdout: String,
    /// Absent for an empty stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
}

impl Digests {
    pub fn of(stdout: &str, stderr: &str) -> Self {
        let stderr = (!stderr.trim().is_empty()).then(|| crate::core::digest::of_stream(stderr));
        Self { stdout: crate::core::digest::of_stream(stdout), stderr }
    }
}

/// Windows exit codes are unsigned, and are kept as their 32 bits.
fn exit_code<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    let value = json_spans::with_whole_numbers(Value::deserialize(deserializer)?);
    let code = value.as_i64().filter(|code| (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(code));
    code.map(|code| code as i32).ok_or_else(|| D::Error::custom("`exitCode` must be a whole number"))
}

/// A time with an offset, in RFC 3339 or RFC 2822 spelling.
pub fn parse_instant(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    text.parse()
        .or_else(|_| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text))
        .map_err(|_| format!("{} is no time with an offset: write it as 2026-12-25T20:23:30Z", text::shown(&text)))
}

fn instant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    parse_instant(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

fn stated_instant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Timestamp>>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.as_deref().map(parse_instant).transpose().map(Some).map_err(D::Error::custom)
}

fn zone<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let Some(name) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    // The first lookup lists every zone of the system, which is a fifth of a mock's whole start.
    if name == "UTC" {
        return Ok(Some(name));
    }
    match jiff::tz::TimeZone::get(name.trim()) {
        Ok(zone) => Ok(Some(zone.iana_name().unwrap_or(&name).into())),
        Err(_) => Err(D::Error::custom(format!("`timeZone` must be an IANA name such as Asia/Tokyo, not {name:?}"))),
    }
}
