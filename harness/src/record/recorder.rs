//! A provider that is ready to be recorded: built, described, and with its `record.toml` read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clausal_clauses::agent_cli::subject::{Cli, Subject};
use clausal_clauses::agent_cli::{CONTRACT, Manifest};
use clausal_clauses::core::text;
use clausal_clauses::formats::capture::Capture;
use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Context, Invocation, Output, Request, RunError};
use serde_json::Value;

use super::runner::Bounds;
use crate::launch::install::Install;
use crate::launch::sealed::SealedProvider;
use crate::registry::config::Limits;
use crate::registry::discover::Found;
use crate::registry::provider::{Program, Provider};
use crate::registry::record_config::{self, RecordConfig};
use crate::run::outcome::{Outcome, Status};
use crate::run::plan::{Check, Job, Options};
use crate::sys::error::{Error, Exit, IoContext, Result};
use crate::sys::files::Scratch;

pub struct Recorder {
    pub name: String,
    /// The bare name of its CLI.
    pub binary: String,
    /// This program, which is also the thread's MCP server.
    pub(super) clausal: PathBuf,
    pub(super) record_config: Option<RecordConfig>,
    /// How long one run of the CLI may take.
    pub(super) timeout: Duration,
    manifest: Manifest,
    program: Program,
    limits: Limits,
}

/// Answers every start of the CLI alike.
struct Canned(std::result::Result<Output, RunError>);

impl Cli for Canned {
    fn run(&self, _: Invocation, _: Option<&mut dyn FnMut(&str)>) -> std::result::Result<Output, RunError> {
        self.0.clone()
    }

    fn event(&self) {}
}

fn call(method: Method, host: Context, request: Request) -> Call {
    Call::new(method, 0, host, request)
}

/// Builds the provider, and makes sure that what it would have us start is a CLI, and no shell or path.
fn vet(found: &Found) -> Result<std::result::Result<Program, Outcome>> {
    // A broken capture must not stand in the way of its replacement.
    let no_captures = Scratch::new()?;
    let provider = Provider { captures: no_captures.path().into(), ..found.provider.clone() };
    let job = Job::new(Found { provider, ..found.clone() }, &Options::default());
    if let Some(other) = job.contract().filter(|contract| contract.id != CONTRACT.id) {
        let (name, id) = (&found.provider.name, other.id);
        return Err(Error::Input(format!("{name} is held to the {id} contract, which has no CLI to record")));
    }
    let Ok(admitted) = job.admitted()? else { return Ok(Err(job.run(Check::Gate))) };
    for check in job.checks().into_iter().filter(|check| ["sandbox", "identity"].contains(&check.id())) {
        let mut outcome = job.run(check);
        if let (Status::Error, Some(reason)) = (outcome.status, &outcome.reason) {
            return Err(Error::Unable(reason.clone()));
        }
        outcome.findings.retain(|finding| check == Check::Sandbox || finding.code == "identity/binary");
        if !outcome.findings.is_empty() {
            return Ok(Err(Outcome { status: Status::Fail, exit: Exit::ProviderWrong, ..outcome }));
        }
    }
    Ok(Ok(job.program(admitted)))
}

impl Recorder {
    /// The inner error is the check that the provider must pass first.
    pub fn open(found: &Found, timeout: Option<Duration>) -> Result<std::result::Result<Self, Outcome>> {
        let (provider, limits) = (&found.provider, found.registry.config.limits);
        let working_dir = std::env::current_dir().unwrap_or_default();
        let record_config =
            RecordConfig::read(&provider.dir, &text::label(&provider.dir.join(record_config::FILE), &working_dir))?;
        let program = match vet(found)? {
            Ok(program) => program,
            Err(failed) => return Ok(Err(failed)),
        };
        let describe = call(Method::Describe, Context::default(), Request::default());
        let no_cli = Canned(Err(RunError::new("a manifest needs no CLI")));
        let described = SealedProvider::new(program.clone(), limits).call(&describe, &no_cli);
        let manifest =
            Manifest(described.map_err(|crash| Error::Unable(format!("{}: {}", provider.name, crash.message)))?);
        Ok(Ok(Self {
            name: provider.name.clone(),
            binary: manifest.binary().into(),
            clausal: std::env::current_exe().cannot("find", Path::new("this program"))?,
            timeout: timeout
                .or(record_config.as_ref().and_then(RecordConfig::timeout))
                .unwrap_or(record_config::DEFAULT_TIMEOUT),
            record_config,
            manifest,
            program,
            limits,
        }))
    }

    pub fn claims(&self, capability: &str) -> bool {
        self.manifest.claims(capability)
    }

    pub fn resumes(&self) -> bool {
        self.manifest.has_sessions()
    }

    pub(super) fn subject(&self) -> SealedProvider {
        SealedProvider::new(self.program.clone(), self.limits)
    }

    pub(super) fn bounds(&self) -> Bounds {
        Bounds { time: self.timeout, bytes: self.limits.capture_bytes() }
    }

    pub(super) fn install(&self) -> Result<Install> {
        let package = self.record_config.as_ref().and_then(|record_config| record_config.package.as_ref());
        Install::of_cli(&self.binary, package.map(|package| package.get_ref().as_str()))
    }

    pub(super) fn require_record_config(&self) -> Result<&RecordConfig> {
        self.record_config.as_ref().ok_or_else(|| {
            let (name, binary) = (&self.name, text::shown(&self.binary));
            Error::Input(format!(
                "{name} has no {}, which says how to point {binary} at the scripted model: see docs/record-toml.md",
                record_config::FILE
            ))
        })
    }

    pub fn session_of(&self, capture: &Capture) -> Option<String> {
        self.replay(capture)["sessionId"].as_str().map(String::from)
    }

    /// What the provider makes of a saved capture, or null if it crashes.
    pub fn replay(&self, capture: &Capture) -> Value {
        let (asked, meta) = (capture.asked(), &capture.meta);
        let host = Context {
            binary: self.binary.clone(),
            pin: asked.pin,
            mcp: asked.mcp,
            platform: meta.platform.clone().unwrap_or_else(|| "linux".into()),
            now: meta.captured_at.as_millisecond(),
            time_zone: meta.time_zone.clone().unwrap_or_else(|| "UTC".into()),
        };
        let method = if capture.is_turn() { Method::Execute } else { Method::AuthStatus };
        self.subject().call(&call(method, host, asked.request), &Canned(Ok(capture.output()))).unwrap_or_default()
    }
}
