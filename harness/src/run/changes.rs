//! What a pull request changes, and the rules of the commit that it is made against.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clausal_clauses::core::text;
use serde_json::Value;

use super::NewWaiver;
use crate::checks::index::FILE as INDEX;
use crate::registry::baseline::{self, Baseline};
use crate::registry::config::{self, Config, PROVIDER_FOLDERS};
use crate::registry::{Found, META_FILE, Meta, Provider, Registry, WorkingDir};
use crate::sys::Result;
use crate::sys::git::Commit;

pub struct Base {
    commit: Commit,
    root: PathBuf,
}

impl Base {
    /// The registry has the settings of that commit: a pull request does not set its own rules.
    pub fn open(reference: &str) -> Result<(Self, WorkingDir)> {
        let mut base = None;
        let working_dir = WorkingDir::with(|root| {
            // Its own settings decide nothing, but they must open once it is merged.
            let Registry { mut baseline, config: own, .. } = Registry::open(root)?;
            let base = base.insert(Self { commit: Commit::find(root, reference)?, root: root.into() });
            let before = base.commit.read(baseline::FILE)?.map(|(source, label)| Baseline::parse(&source, &label));
            baseline.keep_those_of(&before.transpose()?.unwrap_or_default());
            // An adapter's table changes with its glue. What the glue may read does not.
            let (config, mut adapters) = (base.config()?, own.adapters);
            for (name, adapter) in &mut adapters {
                adapter.mounts.retain(|mount| config.adapters.get(name).is_some_and(|it| it.mounts.contains(mount)));
            }
            Ok(Registry { root: root.into(), config: Config { adapters, ..config }, baseline })
        })?;
        Ok((base.expect("the registry has been opened"), working_dir))
    }

    fn config(&self) -> Result<Config> {
        let written = self.commit.read(config::FILE)?.map(|(source, label)| Config::parse(&source, &label));
        let mut config = written.transpose()?.unwrap_or_default();
        for folder in PROVIDER_FOLDERS {
            if config.providers.is_none() && self.commit.has(folder)? {
                config.providers = Some(folder.into());
            }
        }
        Ok(config)
    }

    /// Those of `all` that must be checked again, and a note that says why.
    pub fn changed(&self, mut all: Vec<Found>, registry: &Registry) -> Result<(Vec<Found>, String)> {
        let (fork, name) = (self.commit.fork_point()?, &self.commit.name);
        let files = fork.changed_files()?;
        let providers = registry.providers_dir();
        let is_own = |file: &str| {
            self.root.join(file).parent().is_some_and(|dir| dir.starts_with(&providers) && dir != providers)
        };
        let is_prose = |file: &str| file.ends_with(".md") || file.starts_with("docs/") || file.starts_with("LICENSE");
        if let Some(shared) = files.iter().find(|file| !is_own(file) && !is_prose(file) && *file != INDEX) {
            return Ok((all, format!("{shared} has changed since {name}, so all providers were checked")));
        }

        let before = entries(fork.read(INDEX)?.map(|(source, _)| source));
        let after = entries(text::read(&self.root.join(INDEX), INDEX, text::SETTINGS_LIMIT).ok());
        let is_touched = |provider: &Provider| {
            files.iter().any(|file| self.root.join(file).starts_with(&provider.dir))
                || before.get(&provider.name) != after.get(&provider.name)
        };
        let total = all.len();
        let is_listed_in_vain = |name: &String| !providers.join(name).join(META_FILE).exists();
        let is_index_alone = files.iter().any(|file| file == INDEX) && before == after;
        if is_index_alone || after.keys().any(is_listed_in_vain) {
            return Ok((
                all,
                format!("{INDEX} and the providers have not changed in step since {name}, so all were checked"),
            ));
        }
        all.retain(|found| is_touched(&found.provider));
        let note = format!("{} of {total} providers changed since {name}", all.len());
        Ok((all, note))
    }

    /// A waiver with another reason is new too.
    pub fn new_waivers(&self, provider: &Provider) -> Vec<NewWaiver> {
        let path = text::label(&provider.dir.join(META_FILE), &self.root);
        let of_meta = || {
            let (source, label) = self.commit.read(&path).ok()??;
            Some(text::parse_json::<Meta>(&source, &label).ok()?.waivers)
        };
        let of_table = || Some(self.config().ok()?.adapters.remove(&provider.name)?.waivers);
        let before = if provider.adapter.is_some() { of_table() } else { of_meta() }.unwrap_or_default();
        let waivers = provider.meta.iter().flat_map(|meta| &meta.waivers);
        waivers
            .filter(|(code, reason)| before.get(*code) != Some(reason))
            .map(|(code, reason)| NewWaiver {
                provider: provider.name.clone(),
                code: code.clone(),
                reason: reason.clone(),
            })
            .collect()
    }
}

/// An index's entries by name. One that does not parse has none, and so every provider's has changed.
fn entries(index: Option<String>) -> BTreeMap<String, Value> {
    let index: Value = index.and_then(|source| serde_json::from_str(&source).ok()).unwrap_or_default();
    let listed = index["providers"].as_array().into_iter().flatten();
    listed.map(|entry| (entry["name"].as_str().unwrap_or_default().into(), entry.clone())).collect()
}
