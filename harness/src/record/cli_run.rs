//! One call of a provider on its real CLI, and the recording made from it.

use std::hash::{BuildHasher, RandomState};

use clausal_clauses::agent_cli::subject::{self, CallResult, Cli};
use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Asked, Built, Digests, Expect, Meta, Origin};
use clausal_kit::protocol::{Call, Method};
use clausal_kit::run::this_machine;
use clausal_kit::{Context, Invocation, Request};
use jiff::Timestamp;
use serde_json::Value;

use super::client::{self, Asking, Held, Way};
use super::recorder::Recorder;
use super::redact::Redactor;
use super::runner::{CliOutput, Launcher, Runner};
use super::thread::Post;
use crate::sys::Error;

/// A capture that is not saved yet.
#[derive(Clone, Debug)]
pub struct Recording {
    pub name: String,
    pub meta: Meta,
    pub stdout: String,
    pub stderr: String,
    /// What the thread's server took.
    pub posts: Vec<Post>,
}

impl Recording {
    #[must_use]
    pub fn observing(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.meta.observed.insert(key.into(), value.into());
        self
    }
}

/// Why there is no recording.
#[derive(Debug)]
pub enum NotRecorded {
    /// The run does not show what its name says.
    Wrong(String),
    /// This CLI does not get into that situation, and need not.
    NotShown(String),
    Failed(Error),
    /// The first of a pair was recorded, and the second was not.
    Halfway(Box<Recording>, Box<NotRecorded>),
}

impl From<Error> for NotRecorded {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Recordings that belong together, and are saved together.
pub type Recorded = Result<Vec<Recording>, NotRecorded>;

/// Where calls take place.
pub struct RunContext<'a> {
    pub recorder: &'a Recorder,
    pub launcher: &'a dyn Launcher,
    pub redactor: &'a Redactor,
    pub origin: Origin,
    pub zone: &'a str,
    pub version: Option<&'a str>,
    /// For a two-way mode: what the client does, and the folder that it names.
    pub client: Option<(&'a Way, &'a str)>,
}

pub struct CliRun {
    /// Redacted.
    pub ended: CliOutput,
    pub meta: Meta,
    /// What the provider returned, or null if it crashed on the output.
    pub result: CallResult,
    /// The CLI ran out of time or was killed.
    pub unfinished: Option<String>,
}

impl RunContext<'_> {
    pub fn call(&self, method: Method, asked: Asked) -> Result<CliRun, NotRecorded> {
        let binary = &self.recorder.binary;
        let here = this_machine(binary);
        let host = Context { pin: asked.pin.clone(), mcp: asked.mcp.clone(), time_zone: self.zone.into(), ..here };
        let call = real_call(method, host, asked.request.clone());
        let (invocation, ended, result, dialogue) = match self.recorder.two_way().zip(self.client) {
            Some(((caller, protocol), (way, workspace))) => {
                let (invocation, request) = (caller.opening(&call, protocol), &call.request);
                let asking = Asking { protocol, way, request, workspace };
                let held = client::hold(self.launcher, &invocation, &asking, self.recorder.bounds());
                let Held { output, dialogue, session } =
                    held.map_err(|why| Error::Unable(format!("`{binary}` {why}")))?;
                let result = CallResult { json: serde_json::json!({"sessionId": session}) };
                (invocation, output, Ok(result), Some(self.redactor.fields(&dialogue)?))
            }
            None => {
                let runner = Runner::new(binary, self.launcher, self.recorder.bounds());
                let result = self.recorder.subject().call(&call, &runner);
                let Some((invocation, ended)) = the_turn(runner.into_runs(), &asked.request.prompt) else {
                    let crash =
                        result.err().map(|crash| format!(": it crashed with {}", crash.message)).unwrap_or_default();
                    return Err(NotRecorded::Wrong(format!("the provider never started its CLI{crash}")));
                };
                (invocation, ended, result, None)
            }
        };
        let ended = self.redacted(ended);
        let is_turn = method == Method::Execute;
        let result = result.unwrap_or_default();
        // So that a provider which assigns ids can be given its own back.
        let session = result.session_id().filter(|_| self.recorder.is_for_the_catalog());
        let meta = Meta {
            observed: session.map(|id| ("session".into(), id.into())).into_iter().collect(),
            exit_code: *ended.exit.as_ref().unwrap_or(&1),
            session_id: asked.request.session_id.clone(),
            cli_version: self.version.map(String::from),
            platform: Some(call.host.platform),
            // The end, since a wait that the CLI reports counts from about then.
            captured_at: now(),
            origin: Some(self.origin),
            time_zone: Some(self.zone.into()),
            request: is_turn.then(|| self.redactor.fields(&asked)).transpose()?,
            invocation: Some(self.redactor.fields(&Built::from(invocation))?),
            dialogue,
            sha256: Some(Digests::of(&ended.stdout, &ended.stderr)),
            ..Meta::default()
        };
        let unfinished = ended.exit.as_ref().err().map(|why| format!("`{binary}` {why}"));
        Ok(CliRun { ended, meta, result, unfinished })
    }

    /// The first line that the CLI prints for its version, unless it fails.
    pub fn ask_version(&self) -> Result<Option<String>, Error> {
        let binary = &self.recorder.binary;
        let args = self.recorder.record_config.as_ref().and_then(|record_config| record_config.version.clone());
        let ended = self.ask(args.unwrap_or_else(|| vec!["--version".into()]));
        let mut lines = ended.stdout.lines().chain(ended.stderr.lines()).map(str::trim);
        match &ended.exit {
            Ok(code) => Ok(lines.find(|line| *code == 0 && !line.is_empty()).map(String::from)),
            Err(why) => Err(Error::Unable(format!("`{binary}`, asked for its version, {why}{}", ended.last_words()))),
        }
    }

    /// Starts the CLI with no provider.
    pub fn ask(&self, args: impl IntoIterator<Item = impl Into<String>>) -> CliOutput {
        let binary = &self.recorder.binary;
        let invocation = Invocation { binary: binary.clone(), ..Invocation::default() }.args(args);
        let runner = Runner::new(binary, self.launcher, self.recorder.bounds());
        let _kept_by_the_runner = runner.run(invocation, None);
        self.redacted(runner.into_runs().remove(0).1)
    }

    fn redacted(&self, ended: CliOutput) -> CliOutput {
        // NULs that read as UTF-16 would hide a secret, so no capture may hold them.
        let redacted = |stream: &str| match text::decode(stream.as_bytes(), "") {
            Ok(_) => self.redactor.text(stream),
            Err(_) => self.redactor.text(&stream.replace('\0', "")),
        };
        CliOutput { stdout: redacted(&ended.stdout), stderr: redacted(&ended.stderr), ..ended }
    }
}

/// With a fresh seed, as a real CLI refuses an id that it has seen before.
pub fn real_call(method: Method, host: Context, request: Request) -> Call {
    Call::new(method, RandomState::new().hash_one(()) >> 11, host, request)
}

/// To the millisecond, as JavaScript reads times.
pub(super) fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}

/// A call that is no turn, such as `authStatus`, may make only a probe.
fn the_turn(mut runs: Vec<(Invocation, CliOutput)>, prompt: &str) -> Option<(Invocation, CliOutput)> {
    let turn = subject::turn_among(runs.iter().map(|(run, _)| run), prompt).or(runs.len().checked_sub(1))?;
    Some(runs.swap_remove(turn))
}

impl CliRun {
    pub fn session_id(&self) -> Option<&str> {
        self.result.session_id()
    }

    /// The id with which to go on.
    pub fn session(&self) -> Result<&str, NotRecorded> {
        self.session_id().ok_or_else(|| self.wrong("the provider returned no session id to go on with"))
    }

    /// A refusal that shows how the CLI ended.
    pub fn wrong(&self, why: impl std::fmt::Display) -> NotRecorded {
        NotRecorded::Wrong(format!("{why}\n    exit code: {}{}", self.meta.exit_code, self.ended.last_words()))
    }

    pub fn require(&self, holds: bool, why: impl std::fmt::Display) -> Result<(), NotRecorded> {
        if holds { Ok(()) } else { Err(self.wrong(why)) }
    }

    /// `help` says what to try when the CLI did not exit by itself.
    pub fn require_an_end(&self, help: &str) -> Result<(), NotRecorded> {
        let Some(why) = &self.unfinished else { return Ok(()) };
        Err(Error::Unable(format!("{why}{}\n    help: {help}", self.ended.last_words())).into())
    }

    pub fn recording(&self, name: &str, source: &str, expect: Expect) -> Recording {
        Recording {
            name: name.into(),
            meta: Meta { source: Some(source.into()), expect, ..self.meta.clone() },
            stdout: self.ended.stdout.clone(),
            stderr: self.ended.stderr.clone(),
            posts: Vec::new(),
        }
    }
}

/// An id of the same shape that no session has.
pub fn unknown_session(known: &str) -> String {
    let kept = known.chars().count().saturating_sub(8);
    let other = |character: char| match character {
        '0' => '1',
        _ if character.is_ascii_alphanumeric() => '0',
        _ => character,
    };
    known.chars().take(kept).chain(known.chars().skip(kept).map(other)).collect()
}
