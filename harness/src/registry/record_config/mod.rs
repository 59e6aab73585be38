//! `record.toml`: how to point one CLI at the scripted model.

mod scenario;
pub mod template;
mod validate;

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::time::Duration;

use clausal_clauses::core::{BadFile, text};
use clausal_clauses::formats::capture::Scenario;
use clausal_clauses::formats::catalog::{self, Cli};
use clausal_kit::Pin;
use serde::Deserialize;
use toml::Spanned;

pub use self::scenario::{ScenarioTable, StepTable, Stop};

const SCENARIOS_FILE: &str = "scenarios.toml";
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
    /// A CLI of the catalog, whose `record.toml` lies beneath this one.
    pub extends: Option<Text>,
    dialect: Option<DialectName>,
    pub package: Option<Text>,
    /// A package that the CLI needs to run.
    pub runtime: Option<Text>,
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
    /// Further tools, for a scenario's steps to name.
    #[serde(default)]
    pub tools: BTreeMap<String, Tool>,
    /// Calls by which a model might leave a read-only mode.
    #[serde(default)]
    pub escapes: Vec<Tool>,
    #[serde(default)]
    pub side: Vec<Side>,
    #[serde(default)]
    pub errors: BTreeMap<String, Spanned<HttpAnswer>>,
    #[serde(default)]
    pub captures: BTreeMap<String, Spanned<Overrides>>,
    #[serde(default)]
    pub scenarios: BTreeMap<String, Spanned<ScenarioTable>>,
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
        let Some(name) = text::parse_toml::<Self>(source, label)?.extends else {
            return Self::built_in().with(source, label);
        };
        let Some(cli) = catalog::find(name.get_ref().trim()) else {
            let known: Vec<_> = catalog::CLIS.iter().map(|cli| cli.name.as_str()).collect();
            let message = format!("`extends`: the catalog has only {}", known.join(", "));
            return Err(BadFile::new(label, text::line_at(source, name.span().start), message));
        };
        Self::of_catalog(cli)?.with(source, label)
    }

    /// The scenarios that every CLI is put through.
    fn built_in() -> Self {
        let source = catalog::file(SCENARIOS_FILE).unwrap_or_default();
        text::parse_toml(source, SCENARIOS_FILE).expect("a test reads the whole catalog")
    }

    /// What a `cli.toml` settles, for a `record.toml` to go on from.
    pub fn for_cli(cli: &Cli) -> Self {
        let text = |text: &String| Spanned::new(0..0, text.clone());
        Self { package: Some(text(&cli.package)), runtime: cli.runtime.as_ref().map(text), ..Self::built_in() }
    }

    pub fn of_catalog(cli: &Cli) -> Result<Self, BadFile> {
        let path = format!("{}/{FILE}", cli.name);
        Self::for_cli(cli).with(catalog::file(&path).unwrap_or_default(), &format!("{}/{path}", catalog::FOLDER))
    }

    /// With another file above it. A key there replaces this one's, and a table or a list adds to it.
    pub fn with(mut self, source: &str, label: &str) -> Result<Self, BadFile> {
        let mut above: Self = text::parse_toml(source, label)?;
        above.dialect = above.dialect.or(self.dialect);
        if above.dialect.is_none() {
            let message = "missing field `dialect`: name the CLI's API, or its entry in the catalog as `extends`";
            return Err(BadFile::new(label, 1, message));
        }
        validate::record_config(&above).map_err(|mistake| {
            let message = format!("`{}`: {}", text::clip(&mistake.key, 120), mistake.problem);
            BadFile::new(label, text::line_at(source, mistake.offset), message)
        })?;
        macro_rules! lay {
            (replace $($key:ident)*; add $($table:ident)*) => {
                $(self.$key = above.$key.or(self.$key);)*
                $(self.$table.extend(above.$table);)*
            };
        }
        lay!(
            replace dialect package runtime version timeout_s prompt pin shell write mcp;
            add env files user_mcp tools escapes side errors scenarios
        );
        for (name, mut overrides) in above.captures {
            if let Some(below) = self.captures.remove(&name).map(Spanned::into_inner) {
                let Overrides { env, files, .. } = overrides.get_mut();
                *env = below.env.into_iter().chain(std::mem::take(env)).collect();
                *files = below.files.into_iter().chain(std::mem::take(files)).collect();
            }
            self.captures.insert(name, overrides);
        }
        Ok(self)
    }

    pub fn dialect(&self) -> DialectName {
        self.dialect.expect("a file with none is refused")
    }

    /// Its table, or else what the error of that name orders.
    pub fn scenario(&self, name: &str) -> ScenarioTable {
        self.scenarios.get(name).map_or_else(|| ScenarioTable::of_error(name), |table| table.get_ref().clone())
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
