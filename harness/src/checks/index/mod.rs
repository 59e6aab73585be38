//! `index.json`: the list of a registry's providers, in AutoDev's format.

mod check;
pub mod listing;
mod location;

use std::collections::BTreeMap;

use clausal_clauses::agent_cli;
use clausal_clauses::core::{BadFile, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::check::{Committed, RULE, check, is_listable};
pub use self::location::Location;
use crate::sys::{Error, Result};

pub const FILE: &str = "index.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a provider's entry")]
pub struct Entry {
    pub name: String,
    pub description: Option<String>,
    pub author: Option<String>,
    pub cli: Option<String>,
    pub homepage: Option<String>,
    pub api_version: Option<u64>,
    #[serde(default)]
    pub platforms: Vec<String>,
    /// A `provider.mjs`. Null for a crate.
    pub file: Option<Download>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Crate>,
    /// Those of the catalog on which it holds. This and the next two are absent from AutoDev's own index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub releases: Option<Vec<String>>,
    /// Those that it claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waivers: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    pub url: String,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crate {
    /// From the registry's root.
    pub path: String,
    pub sha256: String,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an index")]
struct Index<T> {
    version: u32,
    providers: T,
}

pub fn render(entries: &[Entry]) -> String {
    let index = Index { version: VERSION, providers: entries };
    serde_json::to_string_pretty(&index).expect("an index has only string keys") + "\n"
}

pub fn parse(source: &str, label: &str) -> std::result::Result<Vec<Entry>, BadFile> {
    // The version comes first, as another one may have other entries.
    let Index { version, providers: serde::de::IgnoredAny } = text::parse_json(source, label)
        .map_err(|problem| BadFile { message: format!("{}, so it is no index", problem.message), ..problem })?;
    if version != VERSION {
        let message = format!("has version {version}, and this clausal reads version {VERSION}");
        return Err(BadFile::new(label, text::line_of(source, "\"version\""), message));
    }
    Ok(text::parse_json::<Index<Vec<Entry>>>(source, label)?.providers)
}

pub fn read(location: &Location) -> Result<Vec<Entry>> {
    let label = location.to_string();
    Ok(parse(&text::decode(&location.read(text::SETTINGS_LIMIT)?, &label)?, &label)?)
}

/// A name becomes a folder, so nothing but a plain tag will do.
pub fn check_name(name: &str) -> Result<()> {
    match agent_cli::is_tag(name) {
        true => Ok(()),
        false => Err(Error::Input(format!(
            "{} is no provider's name: use lowercase letters and digits, and dashes or underscores after the first",
            text::shown(&name)
        ))),
    }
}
