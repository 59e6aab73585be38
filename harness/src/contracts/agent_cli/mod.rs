//! The `agent-cli` contract: each clause replays captures at a sealed child, or at a glue, of its own.

mod first_calls;

use std::sync::{Arc, OnceLock};

use clausal_clauses::agent_cli::adapter::AdapterInfo;
use clausal_clauses::agent_cli::{
    CAPTURES, CONTRACT, CatalogUse, Folder, PROCESS, ProviderInfo, Start, UnknownCase, Verdicts,
};
use clausal_clauses::core::{Contract, Rule, Verdict, text};
use clausal_clauses::formats::capture::Captures;
use clausal_clauses::formats::catalog::{self, VersionRange};
use clausal_kit::Invocation;
use serde_json::Value;

use crate::checks::sandbox;
use crate::contracts::{Driver, ProviderChecks, Setup};
use crate::launch;
use crate::launch::adapter::{AdapterSubject, Prepared};
use crate::registry::record_config::{self, RecordConfig};
use crate::registry::{Adapter, waiver};
use crate::sys::{Error, Result};

pub struct AgentCli;

impl Driver for AgentCli {
    fn contract(&self) -> &'static Contract {
        &CONTRACT
    }

    fn captures_rule(&self) -> &'static Rule {
        &CAPTURES
    }

    fn prepare(&self, setup: Setup) -> Box<dyn ProviderChecks> {
        Box::new(AgentCliChecks {
            setup,
            manifest: OnceLock::new(),
            adapter: OnceLock::new(),
            settings: OnceLock::new(),
            verdicts: OnceLock::new(),
        })
    }
}

struct AgentCliChecks {
    setup: Setup,
    manifest: OnceLock<Value>,
    adapter: OnceLock<(Arc<Prepared>, AdapterInfo)>,
    settings: OnceLock<Result<()>>,
    verdicts: OnceLock<Verdicts>,
}

impl AgentCliChecks {
    fn settings(&self) -> &Result<()> {
        self.settings.get_or_init(|| {
            let provider = &self.setup.provider;
            // Nobody could record the captures again from a broken one.
            if provider.file.is_none() && provider.adapter.is_none() {
                RecordConfig::read(&provider.dir, record_config::FILE)?;
            }
            self.require_release(self.manifest.get().and_then(|it| it["binary"].as_str()).unwrap_or_default())
        })
    }

    /// The one that `--release` names.
    fn release(&self, binary: &str) -> Option<String> {
        let newest = catalog::find(binary).filter(|_| self.setup.release.as_deref() == Some("latest"));
        newest.map(|cli| cli.newest().into()).or(self.setup.release.clone())
    }

    fn require_release(&self, binary: &str) -> Result<()> {
        let releases = catalog::find(binary).map_or(&[][..], |cli| &cli.releases);
        let Some(release) = self.release(binary).filter(|it| !releases.contains(it)) else { return Ok(()) };
        let (binary, known) =
            (text::shown(&binary), if releases.is_empty() { "none".into() } else { releases.join(", ") });
        Err(Error::Input(format!("--release: the catalog has no release {release} of {binary}: it has {known}")))
    }

    fn load_captures(&self) -> Captures {
        let Setup { provider, registry, .. } = &self.setup;
        let label = text::label(&provider.captures, &provider.dir);
        Captures::load(&provider.captures, &label, registry.config.limits.captures())
    }

    fn start_adapter(&self, table: &Adapter) -> Result<Verdict> {
        let Setup { provider, registry, case, .. } = &self.setup;
        self.require_release(&table.cli.name)?;
        if table.captures.is_some() && !provider.captures.is_dir() {
            return Err(table.fault("captures", "`captures` names no folder").into());
        }
        let release = self.release(&table.cli.name);
        let release = release.as_deref().map_or_else(|| table.release(), Ok)?;
        let adapter = Arc::new(Prepared::new(provider, registry, release, case.is_some())?);
        let mut verdict = sandbox::probed(&adapter.access)?;
        let info =
            first_calls::make(&adapter, &self.load_captures(), provider.has_chosen_captures, &mut verdict.notes)?;
        self.manifest.get_or_init(|| info.manifest());
        self.adapter.get_or_init(|| (adapter, info));
        Ok(verdict)
    }

    fn verdicts(&self) -> &Verdicts {
        self.verdicts.get_or_init(|| {
            let Setup { provider, meta, program, registry, case, known, .. } = &self.setup;
            let (limits, is_folder) = (registry.config.limits, provider.file.is_none() && provider.adapter.is_none());
            let adapter = self.adapter.get().cloned();
            let waivable =
                CONTRACT.clauses.iter().chain([&&CAPTURES, &&PROCESS]).flat_map(|rule| rule.waivable_codes());
            let release = self.release(self.manifest.get().and_then(|it| it["binary"].as_str()).unwrap_or_default());
            let release = adapter.as_ref().map(|(adapter, _)| &adapter.release).or(release.as_ref());
            let range = release.and_then(|release| VersionRange::exactly(release).ok());
            let info = ProviderInfo {
                manifest: self.manifest.get().cloned().unwrap_or_default(),
                folder: is_folder.then(|| Folder {
                    name: provider.name.clone(),
                    description: meta.description.clone(),
                    author: meta.author.clone(),
                }),
                is_recordable: is_folder && provider.dir.join(record_config::FILE).is_file(),
                waived: waivable.filter(|code| waiver::names(meta, code)).map(|code| code.id.into()).collect(),
                known: known.clone(),
                catalog: match range.or(meta.cli_versions.clone()) {
                    _ if provider.has_chosen_captures && adapter.is_none() => CatalogUse::Off,
                    Some(range) => CatalogUse::Range(range),
                    None => CatalogUse::Newest,
                },
                adapter: adapter.as_ref().map(|(_, info)| info.clone()),
                case: case.clone(),
            };
            let program = program.clone();
            let start: Start = match adapter {
                Some((adapter, _)) => Box::new(move || Box::new(AdapterSubject::new(&adapter))),
                None => Box::new(move || launch::subject(&program, limits)),
            };
            Verdicts::new(info, self.load_captures(), start)
        })
    }
}

impl ProviderChecks for AgentCliChecks {
    fn sandbox(&self) -> Result<Verdict> {
        if let Some(table) = &self.setup.provider.adapter {
            return self.start_adapter(table);
        }
        let (verdict, manifest) = sandbox::start_sealed(&self.setup.program, self.setup.registry.config.limits)?;
        self.manifest.get_or_init(|| manifest.unwrap_or_default());
        Ok(verdict)
    }

    fn captures(&self) -> Result<Verdict> {
        self.settings().clone().and_then(|()| self.clause(&CAPTURES))
    }

    fn lets_clauses_start(&self) -> bool {
        self.settings().is_ok() && self.setup.case.is_none()
    }

    fn clause(&self, clause: &Rule) -> Result<Verdict> {
        self.verdicts().judge(clause).map_err(|UnknownCase(case)| {
            Error::Input(format!("--case: {} is no case of this provider; a finding names one", text::shown(&case)))
        })
    }

    fn replays_the_catalog(&self) -> bool {
        self.verdicts.get().is_some_and(Verdicts::replays_the_catalog)
    }

    fn summary(&self) -> Option<clausal_clauses::agent_cli::Summary> {
        Some(self.verdicts().summary())
    }

    fn invocations(&self) -> Vec<(String, Invocation)> {
        self.verdicts().invocations()
    }
}
