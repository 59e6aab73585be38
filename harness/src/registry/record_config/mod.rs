//! `record.toml`: how to point one CLI at the scripted model.

pub mod template;
mod validate;

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::time::Duration;

use clausal_clauses::core::{BadFile, text};
use clausal_clauses::formats::capture::Scenario;
use clausal_kit::Pin;
use serde::Deserialize;
use toml::Spanned;

pub const FILE: &str = "record.toml";
/// For a provider with no `record.toml`, or one that names no `timeout_s`.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// The MCP server that clausal offers a CLI, and its one tool.
pub const THREAD_SERVER: &str = "thread";
pub const THREAD_TOOL: &str = "post";

/// The API that the scripted model speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DialectName {
    OpenaiResponses,
    OpenaiChat,
    Anthropic,
    Gemini,
}

/// A text that knows its place in the file.
pub type Text = Spanned<String>;
pub type Table = BTreeMap<String, Text>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordConfig {
    pub dialect: DialectName,
    pub package: Option<Text>,
    /// The arguments that print the CLI's version.
    pub version: Option<Vec<String>>,
    pub timeout_s: Option<NonZeroU32>,
    /// How the CLI wraps a prompt, where that is more than lines or tags around it.
    pub prompt: Option<Text>,
    /// What `hello-pinned` is recorded with.
    pub pin: Option<PinTable>,
    #[serde(default)]
    pub env: Table,
    #[serde(default)]
    pub files: Table,
    #[serde(default)]
    pub user_mcp: Table,
    pub shell: Option<Tool>,
    pub write: Option<Tool>,
    pub mcp: Option<Tool>,
    /// Calls by which a model might leave a read-only mode.
    #[serde(default)]
    pub escapes: Vec<Tool>,
    #[serde(default)]
    pub side: Vec<Side>,
    #[serde(default)]
    pub errors: BTreeMap<String, Spanned<HttpAnswer>>,
    #[serde(default)]
    pub captures: BTreeMap<String, Spanned<Overrides>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinTable {
    pub model: String,
    pub effort: Option<String>,
}

/// How the model calls one of the CLI's tools.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub tool: Text,
    pub namespace: Option<Text>,
    pub input: Option<Text>,
    /// The input is text, not JSON: a custom tool of the Responses API.
    #[serde(default)]
    pub freeform: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Side {
    pub contains: Text,
    pub reply: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpAnswer {
    pub status: Option<Spanned<u16>>,
    #[serde(default)]
    pub headers: Table,
    pub body: Option<Text>,
    /// How far ahead the reset time lies.
    pub reset_hours: Option<NonZeroU16>,
    pub first: Option<FirstAnswers>,
}

/// Further headers on the first few answers, to hurry a CLI through its retries.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FirstAnswers {
    pub times: u8,
    pub headers: Table,
}

/// What differs for one capture, or for all of a scenario.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrides {
    #[serde(default)]
    pub env: Table,
    #[serde(default)]
    pub files: Table,
    /// Why this CLI cannot show it.
    pub skip: Option<String>,
}

/// Whether captures of this scenario are ordered by a table in `[errors]`.
pub fn takes_an_error(scenario: Scenario) -> bool {
    matches!(scenario, Scenario::Limit | Scenario::Failure | Scenario::Recovered | Scenario::Warning)
}

impl RecordConfig {
    /// `None` where the provider has no such file.
    pub fn read(provider_dir: &Path, label: &str) -> Result<Option<Self>, BadFile> {
        let path = provider_dir.join(FILE);
        path.exists().then(|| Self::parse(&text::read(&path, label, text::SETTINGS_LIMIT)?, label)).transpose()
    }

    pub fn parse(source: &str, label: &str) -> Result<Self, BadFile> {
        let record_config: Self = text::parse_toml(source, label)?;
        match validate::record_config(&record_config) {
            Ok(()) => Ok(record_config),
            Err(mistake) => {
                let message = format!("`{}`: {}", text::clip(&mistake.key, 120), mistake.problem);
                Err(BadFile::new(label, text::line_at(source, mistake.offset), message))
            }
        }
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout_s.map(|seconds| Duration::from_secs(seconds.get().into()))
    }

    pub fn pin(&self) -> Option<Pin> {
        self.pin.as_ref().map(|pin| Pin { model: Some(pin.model.clone()), effort: pin.effort.clone() })
    }

    pub fn error(&self, capture: &str) -> Option<&HttpAnswer> {
        self.errors.get(capture).map(Spanned::get_ref)
    }

    pub fn overrides(&self, capture: &str) -> Option<&Overrides> {
        self.captures.get(capture).map(Spanned::get_ref)
    }
}
