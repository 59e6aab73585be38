//! What a pull request changes, and the rules of the commit that it is made against.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clausal_clauses::core::text;
use serde_json::Value;

use super::{Job, NewWaiver, Options};
use crate::checks::index::FILE as INDEX;
use crate::registry::baseline::{self, Baseline};
use crate::registry::config::{self, Config, PROVIDER_FOLDERS};
use crate::registry::{Found, META_FILE, Meta, Provider, Registry, WorkingDir};
use crate::sys::git::Commit;
use crate::sys::{Error, Result, Scratch};

pub struct Base {
    pub commit: Commit,
    /// The last commit that the branch shares with it.
    pub fork: Commit,
    /// What differs from `fork`, from the root.
    pub files: Vec<String>,
    pub root: PathBuf,
    /// As the pull request has it.
    pub baseline: Baseline,
}

/// A provider as it was when the branch began.
pub struct Earlier {
    pub job: Job,
    _folder: Scratch,
}

/// Whether a file can change nothing but what people read.
pub fn is_prose(file: &str) -> bool {
    let (file, name) = (file.trim_start_matches("../"), file.rsplit('/').next().unwrap_or(file));
    let has_extension = |extensions: &[&str]| extensions.iter().any(|it| name.ends_with(&format!(".{it}")));
    let is_in_docs =
        file.starts_with("docs/") && has_extension(&["txt", "html", "css", "png", "jpg", "gif", "svg", "pdf"]);
    has_extension(&["md"])
        || is_in_docs
        || (name.starts_with("LICENSE") && (!name.contains('.') || has_extension(&["txt"])))
}

impl Base {
    /// A pull request does not loosen its own rules: of each setting, the registry gets the stricter one.
    ///
    /// `is_approved` lets its baseline count, and the settings that are neither stricter nor looser.
    pub fn open(reference: &str, is_approved: bool) -> Result<(Self, WorkingDir)> {
        let mut base = None;
        let working_dir = WorkingDir::with(|root| {
            let Registry { mut baseline, config: own, .. } = Registry::open(root)?;
            let commit = Commit::find(root, reference)?;
            let fork = commit.fork_point()?;
            let files = fork.changed_files()?;
            let base = base.insert(Self { commit, fork, files, root: root.into(), baseline: baseline.clone() });
            if !is_approved {
                baseline.keep_those_of(&base.earlier_baseline()?);
            }
            Ok(Registry { root: root.into(), config: base.config()?.with_stricter(own, is_approved), baseline })
        })?;
        Ok((base.expect("the registry has been opened"), working_dir))
    }

    pub fn earlier_baseline(&self) -> Result<Baseline> {
        let written = self.commit.read(baseline::FILE)?.map(|(source, label)| Baseline::parse(&source, &label));
        Ok(written.transpose()?.unwrap_or_default())
    }

    /// The changed files of a provider, from its folder.
    pub fn files_of(&self, provider: &Provider) -> Vec<&str> {
        let folder = text::label(&provider.dir, &self.root);
        let folder = if folder == "." { String::new() } else { folder + "/" };
        self.files.iter().filter_map(|file| file.strip_prefix(&folder)).collect()
    }

    /// The name of the provider's folder that holds this file.
    pub fn owner<'f>(&self, file: &'f str, registry: &Registry) -> Option<&'f str> {
        let folder = text::label(&registry.providers_dir(), &self.root) + "/";
        Some(file.strip_prefix(folder.trim_start_matches("./"))?.split_once('/')?.0)
    }

    /// The names of the providers that are gone.
    pub fn removed(&self, registry: &Registry) -> BTreeSet<&str> {
        let owners = self.files.iter().filter_map(|file| self.owner(file, registry));
        owners.filter(|name| !registry.providers_dir().join(name).exists()).collect()
    }

    /// `None` for a provider that is new.
    pub fn earlier(&self, Found { provider, registry }: &Found) -> Result<Option<Earlier>> {
        if provider.file.is_some() || !provider.dir.starts_with(&self.root) || registry.root != self.root {
            let path = provider.file.as_ref().unwrap_or(&provider.dir).display();
            return Err(Error::Input(format!(
                "only a provider's folder in this registry can be compared, and not {path}"
            )));
        }
        let (folder, scratch) = (text::label(&provider.dir, &self.root), Scratch::new()?);
        if !self.fork.has(&folder)? {
            return Ok(None);
        }
        let root = scratch.path().join("base");
        let dir = root.join(if folder == "." { &provider.name } else { &folder });
        self.fork.export(&folder, &dir, &scratch.path().join("index"))?;
        let registry = Registry { root: root.clone(), config: registry.config.clone(), baseline: Baseline::default() };
        let found = WorkingDir { dir: root, registry: registry.into() }.provider(&dir)?;
        let job = Job::new(found, &Options { as_committed: true, ..Options::default() });
        Ok(Some(Earlier { job, _folder: scratch }))
    }

    pub fn config(&self) -> Result<Config> {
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
        let (Self { fork, files, .. }, name) = (self, &self.commit.name);
        let (providers, is_own) = (registry.providers_dir(), |file: &str| self.owner(file, registry).is_some());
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
