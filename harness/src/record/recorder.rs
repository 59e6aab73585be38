//! A provider that is ready to be recorded: built, described, and with its `record.toml` read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clausal_clauses::agent_cli::subject::{self, CallResult, Canned, Subject};
use clausal_clauses::agent_cli::{CONTRACT, Manifest, binary_finding};
use clausal_clauses::core::{Verdict, text};
use clausal_clauses::formats::capture::Capture;
use clausal_clauses::formats::capture::dialogue::Protocol;
use clausal_clauses::formats::catalog;

use super::caller::Caller;
use super::release;
use super::runner::Bounds;
use crate::launch::{self, Install};
use crate::registry::record_config::{self, RecordConfig};
use crate::registry::{Found, Limits, Program};
use crate::run::{Check, Job, Options, Outcome, Status};
use crate::sys::{Error, IoContext, Result};

pub struct Recorder {
    pub name: String,
    /// The bare name of its CLI.
    pub binary: String,
    /// This program, which is also the thread's MCP server.
    pub(super) clausal: PathBuf,
    pub(super) record_config: Option<RecordConfig>,
    /// How long one run of the CLI may take.
    pub(super) timeout: Duration,
    /// The catalog's, for a provider whose CLI it has.
    pub(super) catalog_config: Option<RecordConfig>,
    pub(super) manifest: Manifest,
    calls: Calls,
    limits: Limits,
}

/// What builds the CLI's invocations.
enum Calls {
    Provider(Program),
    Catalog(Caller),
}

/// Builds the provider, and makes sure that what it would have us start is a CLI, and no shell or path.
fn vet(found: &Found) -> Result<std::result::Result<(Program, Manifest), Outcome>> {
    if found.provider.adapter.is_some() {
        let name = &found.provider.name;
        return Err(Error::Input(format!("{name} is an adapter, and only a provider can be run or recorded through")));
    }
    let job = Job::new(found.clone(), &Options::default());
    if let Some(other) = job.contract().filter(|contract| contract.id != CONTRACT.id) {
        let (name, id) = (&found.provider.name, other.id);
        return Err(Error::Input(format!("{name} is held to the {id} contract, which has no CLI to record")));
    }
    let Ok(admitted) = job.admitted()? else { return Ok(Err(job.run(Check::Gate))) };
    let started = job.run(Check::Sandbox);
    match (started.status, &started.reason) {
        (Status::Error, Some(reason)) => return Err(Error::Unable(reason.clone())),
        (Status::Fail, _) => return Ok(Err(started)),
        _ => {}
    }
    let program = job.program(admitted);
    let described = subject::describe(&mut *launch::subject(&program, found.registry.config.limits));
    let manifest =
        Manifest(described.map_err(|crash| Error::Unable(format!("{}: {}", found.provider.name, crash.message)))?);
    Ok(match binary_finding(&manifest) {
        Some(finding) => Err(Outcome::of("identity", Ok(Verdict::of([finding])), false)),
        None => Ok((program, manifest)),
    })
}

impl Recorder {
    /// The inner error is the check that the provider must pass first.
    pub fn open(found: &Found, timeout: Option<Duration>) -> Result<std::result::Result<Self, Outcome>> {
        let (provider, limits) = (&found.provider, found.registry.config.limits);
        let working_dir = std::env::current_dir().unwrap_or_default();
        let record_config =
            RecordConfig::read(&provider.dir, &text::label(&provider.dir.join(record_config::FILE), &working_dir))?;
        let (program, manifest) = match vet(found)? {
            Ok(vetted) => vetted,
            Err(failed) => return Ok(Err(failed)),
        };
        let catalog_config = catalog::find(manifest.binary()).map(RecordConfig::of_catalog).transpose()?;
        let recorder = Self::new(&provider.name, manifest, Calls::Provider(program), record_config, timeout)?;
        Ok(Ok(Self { catalog_config, limits, ..recorder }))
    }

    pub fn of_catalog(caller: Caller, record_config: RecordConfig, timeout: Option<Duration>) -> Result<Self> {
        Self::new(&caller.cli.name.clone(), caller.manifest(), Calls::Catalog(caller), Some(record_config), timeout)
    }

    fn new(
        name: &str,
        manifest: Manifest,
        calls: Calls,
        record_config: Option<RecordConfig>,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            binary: manifest.binary().into(),
            clausal: std::env::current_exe().cannot("find", Path::new("this program"))?,
            timeout: timeout
                .or(record_config.as_ref().and_then(RecordConfig::timeout))
                .unwrap_or(record_config::DEFAULT_TIMEOUT),
            record_config,
            catalog_config: None,
            manifest,
            calls,
            limits: Limits::default(),
        })
    }

    pub(super) fn is_for_the_catalog(&self) -> bool {
        matches!(self.calls, Calls::Catalog(_))
    }

    /// What calls the CLI in a two-way mode, and its protocol.
    pub(super) fn two_way(&self) -> Option<(&Caller, Protocol)> {
        let Calls::Catalog(caller) = &self.calls else { return None };
        Some((caller, caller.protocol.as_ref()?.0))
    }

    pub fn claims(&self, capability: &str) -> bool {
        self.manifest.claims(capability)
    }

    pub fn resumes(&self) -> bool {
        self.manifest.has_sessions()
    }

    pub(super) fn subject(&self) -> Box<dyn Subject> {
        match &self.calls {
            Calls::Provider(program) => launch::subject(program, self.limits),
            Calls::Catalog(caller) => Box::new(caller.clone()),
        }
    }

    pub(super) fn bounds(&self) -> Bounds {
        Bounds { time: self.timeout, bytes: self.limits.capture_bytes() }
    }

    pub(super) fn install(&self) -> Result<Install> {
        let package = self.record_config.as_ref().and_then(|record_config| record_config.package.as_ref());
        Install::of_cli(&self.binary, package.map(|package| package.get_ref().as_str()))
    }

    pub(super) fn install_release(&self, version: &str) -> Result<Install> {
        let RecordConfig { package, runtime, .. } = self.require_record_config()?;
        let package = package.as_ref().ok_or_else(|| {
            Error::Input(format!("--release: the {} of {} names no `package`", record_config::FILE, self.name))
        })?;
        release::install(&self.binary, package.get_ref(), runtime.as_ref().map(|it| it.get_ref().as_str()), version)
    }

    pub(super) fn require_record_config(&self) -> Result<&RecordConfig> {
        self.record_config.as_ref().ok_or_else(|| {
            let (name, binary) = (&self.name, text::shown(&self.binary));
            let remedy = match self.catalog_config {
                Some(_) => format!("write one that holds `extends = {binary}`"),
                None => "see docs/reference/record-toml.md".into(),
            };
            Error::Input(format!(
                "{name} has no {}, which says how to point {binary} at the scripted model: {remedy}",
                record_config::FILE
            ))
        })
    }

    pub fn session_of(&self, capture: &Capture) -> Option<String> {
        self.replay(capture).session_id().map(String::from)
    }

    /// What the provider makes of a saved capture, or null if it crashes.
    pub fn replay(&self, capture: &Capture) -> CallResult {
        self.subject().call(&capture.call(&self.binary, 0), &Canned(Ok(capture.output()))).unwrap_or_default()
    }
}
