//! `[adapter.NAME]` in `clausal.toml`: a program that starts its CLI itself.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clausal_clauses::agent_cli::adapter::Offer;
use clausal_clauses::agent_cli::is_tag;
use clausal_clauses::core::{BadFile, text};
use clausal_clauses::formats::catalog::probes::Probe;
use clausal_clauses::formats::catalog::{self, Cli, VersionRange};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Meta, Provider, config};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a table such as [adapter.mine]")]
pub struct Adapter {
    #[serde(deserialize_with = "cli")]
    pub cli: &'static Cli,
    /// What starts the glue, in the root and with no shell.
    #[serde(deserialize_with = "command")]
    pub command: Vec<String>,
    #[serde(default)]
    pub reports: BTreeSet<Offer>,
    /// More folders to read.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "probes")]
    pub probes: Vec<Probe>,
    #[serde(default)]
    pub waivers: BTreeMap<String, String>,
    pub captures: Option<PathBuf>,
    pub cli_versions: Option<VersionRange>,
    #[serde(default)]
    pub deadlines: Deadlines,
    /// The file's text from this table on, with its lines where they are.
    #[serde(skip)]
    source: String,
}

/// In seconds.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deadlines {
    ready: Option<NonZeroU16>,
    call: Option<NonZeroU16>,
    cancel: Option<NonZeroU16>,
}

impl Deadlines {
    pub fn ready(self) -> Duration {
        seconds(self.ready, 20)
    }

    /// From the last thing that the stand-in did.
    pub fn call(self) -> Duration {
        seconds(self.call, 10)
    }

    pub fn cancel(self) -> Duration {
        seconds(self.cancel, 15)
    }
}

fn seconds(written: Option<NonZeroU16>, usual: u16) -> Duration {
    Duration::from_secs(written.map_or(usual, NonZeroU16::get).into())
}

fn cli<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'static Cli, D::Error> {
    catalog::require(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// A list of words. One string is what a shell would take.
fn words(written: Value) -> Result<Vec<String>, String> {
    let words: Vec<String> = match written.as_str() {
        Some(line) => {
            let split = text::shown(&shlex::split(line).unwrap_or_default());
            return Err(format!("no shell runs it, so split it into words: {split}"));
        }
        None => serde_json::from_value(written).map_err(|_| "write a list of strings")?,
    };
    if words.is_empty() { Err("the list is empty".into()) } else { Ok(words) }
}

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    words(Value::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// Each is its arguments, or a table that has the answer too.
fn probes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Probe>, D::Error> {
    let probe = |written: Value| match written {
        Value::Object(_) => {
            let probe: Probe = serde_json::from_value(written).map_err(|error| error.to_string())?;
            words(probe.args.clone().into()).map(|_| probe)
        }
        Value::String(line) => words(shlex::split(&line).into()).map(|args| Probe { args, ..Probe::default() }),
        list => words(list).map(|args| Probe { args, ..Probe::default() }),
    };
    Vec::deserialize(deserializer)?.into_iter().map(probe).collect::<Result<_, _>>().map_err(D::Error::custom)
}

impl Adapter {
    /// Finishes a table that was read from `source`.
    pub(super) fn place(&mut self, name: &str, source: &str, label: &str) -> Result<(), BadFile> {
        let is_its_heading = |line: &str| line.replace([' ', '"', '\''], "").starts_with(&format!("[adapter.{name}]"));
        let before = source.lines().position(is_its_heading).unwrap_or(0);
        self.source = "\n".repeat(before) + &source.split_inclusive('\n').skip(before).collect::<String>();
        if !is_tag(&name.to_ascii_lowercase().replace(['_', '.'], "-")) {
            let problem = format!("{} is no name for an adapter: use letters, digits and dashes", text::shown(&name));
            return Err(BadFile::new(label, before + 1, problem));
        }
        Ok(())
    }

    /// An error at one of its keys.
    pub fn fault(&self, key: &str, problem: impl std::fmt::Display) -> BadFile {
        BadFile::new(config::FILE, config::line_of_key(&self.source, key), problem)
    }

    /// The newest that it is held to.
    pub fn release(&self) -> Result<&'static str, BadFile> {
        let mut releases = self.cli.releases.iter();
        let newest = releases.find(|release| self.cli_versions.as_ref().is_none_or(|range| range.holds(release)));
        newest.map(String::as_str).ok_or_else(|| {
            let known = self.cli.releases.join(", ");
            self.fault("cliVersions", format!("`cliVersions` holds none of the catalog's releases: {known}"))
        })
    }

    pub fn provider(&self, name: &str, root: &Path, selector: String) -> Provider {
        let meta = Meta {
            waivers: self.waivers.clone(),
            command: Some(self.command.clone()),
            source: self.source.clone(),
            is_an_adapters: true,
            ..Meta::default()
        };
        Provider {
            name: name.into(),
            dir: root.into(),
            file: None,
            captures: self.captures.as_ref().map(|folder| root.join(folder)).unwrap_or_default(),
            has_chosen_captures: false,
            meta: Ok(meta),
            selector: vec![selector],
            adapter: Some(Arc::new(self.clone())),
        }
    }
}
