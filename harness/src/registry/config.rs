//! A registry's root folder and its optional `clausal.toml`.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clausal_clauses::core::text::{self, MIB};
use clausal_clauses::core::{BadFile, Contract};
use serde::Deserialize;

use super::Adapter;
use super::baseline::Baseline;
use crate::sys::Result;

pub const FILE: &str = "clausal.toml";
pub const PROVIDER_FOLDERS: [&str; 2] = ["providers-under-test", "providers"];

#[derive(Clone, Debug)]
pub struct Registry {
    pub root: PathBuf,
    pub config: Config,
    pub baseline: Baseline,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub providers: Option<PathBuf>,
    /// The share of a provider's lines, in percent, that its own tests must reach.
    pub coverage: f64,
    pub index_base: Option<String>,
    /// Further crates that providers may depend on, by contract.
    pub allowlist: BTreeMap<String, Vec<String>>,
    pub limits: Limits,
    pub javascript: JavaScript,
    #[serde(rename = "adapter")]
    pub adapters: BTreeMap<String, Adapter>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub capture_mib: NonZeroU32,
    pub module_mib: NonZeroU32,
    pub json_depth: NonZeroU16,
    pub memory_mib: NonZeroU32,
    pub replay_seconds: NonZeroU32,
    /// For one compilation, or one run of a provider's own tests.
    pub tool_seconds: NonZeroU32,
    pub cache_mib: NonZeroU32,
}

/// Commands, run in the root with no shell. `{dir}` is the provider's folder and `{out}` a path to write.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JavaScript {
    /// Writes the built module to the file `{out}`.
    pub build: Option<Vec<String>>,
    /// Runs the provider's tests, and writes `lcov.info` in the folder `{out}`.
    pub test: Option<Vec<String>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            providers: None,
            coverage: 80.0,
            index_base: None,
            allowlist: BTreeMap::new(),
            limits: Limits::default(),
            javascript: JavaScript::default(),
            adapters: BTreeMap::new(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        let positive = |number| NonZeroU32::new(number).expect("the defaults are positive");
        Self {
            capture_mib: positive(64),
            module_mib: positive(8),
            json_depth: NonZeroU16::new(128).expect("the default is positive"),
            memory_mib: positive(1024),
            replay_seconds: positive(5),
            tool_seconds: positive(900),
            cache_mib: positive(4096),
        }
    }
}

impl Limits {
    pub fn capture_bytes(&self) -> u64 {
        u64::from(self.capture_mib.get()) * MIB
    }

    pub fn captures(&self) -> clausal_clauses::formats::capture::Limits {
        clausal_clauses::formats::capture::Limits {
            bytes: self.capture_bytes(),
            json_depth: self.json_depth.get().into(),
        }
    }

    pub fn module_bytes(&self) -> u64 {
        u64::from(self.module_mib.get()) * MIB
    }

    pub fn memory_bytes(&self) -> u64 {
        u64::from(self.memory_mib.get()) * MIB
    }

    pub fn cache_bytes(&self) -> u64 {
        u64::from(self.cache_mib.get()) * MIB
    }

    pub fn replay_time(&self) -> Duration {
        Duration::from_secs(self.replay_seconds.get().into())
    }

    pub fn tool_time(&self) -> Duration {
        Duration::from_secs(self.tool_seconds.get().into())
    }
}

impl Config {
    /// The settings for a pull request that has `own`, where these are its base's.
    pub fn with_stricter(self, mut own: Self, is_approved: bool) -> Self {
        // An adapter's table changes with its glue. What the glue may read does not.
        for (name, adapter) in own.adapters.iter_mut().filter(|_| !is_approved) {
            adapter.mounts.retain(|mount| self.adapters.get(name).is_some_and(|it| it.mounts.contains(mount)));
        }
        for (contract, crates) in &mut own.allowlist {
            crates.retain(|name| self.allowlist.get(contract).is_some_and(|allowed| allowed.contains(name)));
        }
        let (before, after) = (self.limits, own.limits);
        own.limits = Limits {
            capture_mib: before.capture_mib.min(after.capture_mib),
            module_mib: before.module_mib.min(after.module_mib),
            json_depth: before.json_depth.min(after.json_depth),
            memory_mib: before.memory_mib.min(after.memory_mib),
            replay_seconds: before.replay_seconds.min(after.replay_seconds),
            tool_seconds: before.tool_seconds.min(after.tool_seconds),
            cache_mib: before.cache_mib,
        };
        own.coverage = own.coverage.max(self.coverage);
        match is_approved {
            true => own,
            false => {
                Self { providers: self.providers, index_base: self.index_base, javascript: self.javascript, ..own }
            }
        }
    }

    pub fn parse(source: &str, label: &str) -> Result<Self> {
        let mut config: Self = text::parse_toml(source, label)?;
        config.adapters.iter_mut().try_for_each(|(name, adapter)| adapter.place(name, source, label))?;
        if !(0.0..=100.0).contains(&config.coverage) {
            let line = line_of_key(source, "coverage");
            return Err(BadFile::new(label, line, "`coverage` must be a percentage from 0 to 100").into());
        }
        if config.index_base.as_deref().map(str::trim).is_some_and(|base| !base.is_empty() && !is_base_url(base)) {
            let problem = "`index_base` must be a URL that a path can follow, such as https://HOST/FOLDER";
            return Err(BadFile::new(label, line_of_key(source, "index_base"), problem).into());
        }
        for contract in config.allowlist.keys() {
            clausal_clauses::contract(Some(contract))
                .map_err(|problem| BadFile::new(label, line_of_key(source, contract), problem))?;
        }
        Ok(config)
    }
}

/// A comment above it may name the key too.
pub(super) fn line_of_key(source: &str, key: &str) -> Option<usize> {
    source.lines().position(|line| line.trim_start_matches([' ', '\t', '"', '\'']).starts_with(key)).map(|at| at + 1)
}

fn is_base_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, rest)| {
        ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
            && rest.starts_with(|first| first != '/')
            && !rest.contains(|letter: char| letter.is_whitespace() || "?#".contains(letter))
    })
}

impl Registry {
    /// The nearest folder at or above `start` that has a `clausal.toml` or a folder of providers.
    pub fn root_above(start: &Path) -> Option<&Path> {
        let is_root =
            |dir: &&Path| dir.join(FILE).is_file() || PROVIDER_FOLDERS.iter().any(|name| dir.join(name).is_dir());
        start.ancestors().find(is_root)
    }

    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        let config = match path.exists() {
            true => Config::parse(&text::read(&path, FILE, text::SETTINGS_LIMIT)?, FILE)?,
            false => Config::default(),
        };
        Ok(Self { root: root.into(), config, baseline: Baseline::read(root)? })
    }

    pub fn providers_dir(&self) -> PathBuf {
        let usual =
            || PROVIDER_FOLDERS.into_iter().find(|name| self.root.join(name).is_dir()).unwrap_or(PROVIDER_FOLDERS[0]);
        self.root.join(self.config.providers.clone().unwrap_or_else(|| usual().into()))
    }

    pub fn allowlist(&self, contract: &Contract) -> Vec<&str> {
        let added = self.config.allowlist.iter().filter(|(id, _)| id.trim().eq_ignore_ascii_case(contract.id));
        let added = added.flat_map(|(_, crates)| crates);
        contract.allowlist.iter().copied().chain(added.map(String::as_str)).collect()
    }
}
