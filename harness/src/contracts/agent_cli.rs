//! The `agent-cli` contract: each clause replays captures at a sealed child of its own.

use std::sync::OnceLock;

use clausal_clauses::agent_cli::{CAPTURES, CONTRACT, CatalogUse, Folder, ProviderInfo, UnknownCase, Verdicts};
use clausal_clauses::core::{Contract, Rule, Verdict, text};
use clausal_clauses::formats::capture::Captures;
use clausal_clauses::formats::catalog::{self, VersionRange};
use clausal_kit::Invocation;
use serde_json::Value;

use super::{Driver, ProviderChecks, Setup};
use crate::checks::sandbox;
use crate::launch;
use crate::registry::record_config::{self, RecordConfig};
use crate::registry::waiver;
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
            settings: OnceLock::new(),
            verdicts: OnceLock::new(),
        })
    }
}

struct AgentCliChecks {
    setup: Setup,
    manifest: OnceLock<Value>,
    settings: OnceLock<Result<()>>,
    verdicts: OnceLock<Verdicts>,
}

impl AgentCliChecks {
    fn settings(&self) -> &Result<()> {
        self.settings.get_or_init(|| {
            let provider = &self.setup.provider;
            // Nobody could record the captures again from a broken one.
            if provider.file.is_none() {
                RecordConfig::read(&provider.dir, record_config::FILE)?;
            }
            let binary = self.manifest.get().and_then(|manifest| manifest["binary"].as_str()).unwrap_or_default();
            let releases = catalog::find(binary).map_or(&[][..], |cli| &cli.releases);
            let Some(release) = self.setup.release.as_ref().filter(|it| !releases.contains(it)) else { return Ok(()) };
            let (binary, known) =
                (text::shown(&binary), if releases.is_empty() { "none".into() } else { releases.join(", ") });
            Err(Error::Input(format!("--release: the catalog has no release {release} of {binary}: it has {known}")))
        })
    }

    fn verdicts(&self) -> &Verdicts {
        self.verdicts.get_or_init(|| {
            let Setup { provider, meta, program, registry, case, release, known, .. } = &self.setup;
            let (limits, is_folder) = (registry.config.limits, provider.file.is_none());
            let waivable = CONTRACT.clauses.iter().chain([&&CAPTURES]).flat_map(|rule| rule.waivable_codes());
            let range = release.as_deref().and_then(|release| VersionRange::exactly(release).ok());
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
                    _ if provider.has_chosen_captures => CatalogUse::Off,
                    Some(range) => CatalogUse::Range(range),
                    None => CatalogUse::Newest,
                },
                lacks: Default::default(),
                case: case.clone(),
            };
            let reading = limits.captures();
            let captures = Captures::load(&provider.captures, &text::label(&provider.captures, &provider.dir), reading);
            let program = program.clone();
            Verdicts::new(info, captures, Box::new(move || launch::subject(&program, limits)))
        })
    }
}

impl ProviderChecks for AgentCliChecks {
    fn sandbox(&self) -> Result<Verdict> {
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

    fn invocations(&self) -> Vec<(String, Invocation)> {
        self.verdicts().invocations()
    }
}
