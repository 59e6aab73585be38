//! A service provider with its settings and its category, and the process that serves it.

use std::collections::BTreeMap;
use std::sync::Arc;

use clausal_clauses::core::{BadFile, Known, text};
use clausal_clauses::service::values::map_strings;
use clausal_clauses::service::{Category, MALFORMED};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::categories;
use crate::contracts::Setup;
use crate::registry::{BRIDGE_WORD, META_FILE, waiver};

/// This contract's keys in `meta.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub category: String,
    /// Its name in the map, and the second argument of a module's `create`.
    pub name: Option<String>,
    /// A module that exports `PROVIDER_MAP`, in place of `categories/map.json`.
    pub map: Option<String>,
    pub config: Map<String, Value>,
    /// Modules whose instances a module's `create` gets.
    pub dependencies: BTreeMap<String, Dependency>,
    /// What it stores must survive a restart, though its category does not ask that.
    pub durable: bool,
    /// Whether malformed calls reach it. AX keeps them from a module, and nothing does from a process.
    #[serde(rename = "checksArguments")]
    checks_arguments: Option<bool>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a dependency is a module's path, an object with `module` and perhaps `name` and `dependencies`, or a list of these"
)]
pub enum Dependency {
    Module(String),
    List(Vec<Self>),
    Provider {
        module: String,
        name: Option<String>,
        #[serde(default)]
        dependencies: BTreeMap<String, Self>,
    },
}

pub struct Subject {
    pub setup: Arc<Setup>,
    pub settings: Settings,
    pub category: Category,
}

impl Subject {
    pub fn read(setup: &Arc<Setup>) -> Result<Self, BadFile> {
        let Setup { provider, meta, registry, .. } = &**setup;
        let settings: Settings = text::parse_json(&meta.source, META_FILE)?;
        let known = categories::names(registry);
        if !known.contains(&settings.category) {
            let known = Vec::from_iter(known).join(", ");
            let message = format!("`category` must name a folder in {}/: one of {known}", categories::FOLDER);
            return Err(BadFile::new(META_FILE, meta.line_of("category"), message));
        }
        let for_bridge = [("map", settings.map.is_some()), ("dependencies", !settings.dependencies.is_empty())];
        if let Some((key, _)) = for_bridge.iter().find(|(_, is_set)| *is_set && provider.served_module().is_none()) {
            let message =
                format!("`{key}` is for a module that the Node bridge serves: `command` has no {BRIDGE_WORD}");
            return Err(BadFile::new(META_FILE, meta.line_of(key), message));
        }
        let other_captures =
            Some(provider.captures.as_path()).filter(|folder| *folder != provider.dir.join("captures"));
        let category = categories::load(registry, &settings.category, &provider.dir, other_captures)?;
        Ok(Self { setup: setup.clone(), settings, category })
    }

    pub fn name(&self) -> &str {
        let folder = &self.setup.provider.name;
        let short = || folder.strip_prefix(&self.settings.category)?.strip_prefix('-');
        self.settings.name.as_deref().or_else(short).unwrap_or(folder)
    }

    /// A module that is excused for accepting malformed calls gets them, or its excuse would fail as unused.
    pub fn checks_arguments(&self) -> bool {
        let Setup { provider, meta, known, .. } = &*self.setup;
        let is_known = matches!(known, Known::Listed(codes) if codes.contains_key(MALFORMED.id));
        let is_excused = is_known || waiver::names(meta, &MALFORMED);
        self.settings.checks_arguments.unwrap_or_else(|| is_excused || provider.served_module().is_none())
    }

    pub fn is_durable(&self) -> bool {
        self.settings.durable || self.category.durable
    }

    /// Such as `memory/files`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.settings.category, self.name())
    }

    /// What `create` gets in the folder `dir`, but for one of the provider's own settings.
    pub fn config(&self, dir: &str, without: Option<&str>) -> Value {
        let own = self.settings.config.iter().filter(|(key, _)| Some(key.as_str()) != without);
        let config = self.category.config.iter().chain(own).map(|(key, value)| (key, value.clone())).collect();
        let mut config = map_strings(&config, &|text| text.replace("{dir}", dir).into());
        config["dir"] = dir.into();
        config
    }
}
