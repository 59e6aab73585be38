//! The one seam: clauses see a provider through these traits, and never know its language.

use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Context, Invocation, Output, Request, RunError};
use serde_json::Value;

use super::adapter::{Conduct, Observed, Offer};
use super::invocation_args;

/// A provider that takes calls. After a crash, the next call starts it again.
pub trait Subject {
    fn call(&mut self, call: &Call, cli: &dyn Cli) -> Result<CallResult, Crash>;
}

/// What a case may ask of a provider, and not every kind of provider can offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It takes the time and the zone from its host.
    Clock,
    /// It takes the platform from its host.
    Platform,
    /// Its result holds the CLI's streams and exit code.
    RawStreams,
    /// Its host runs the CLI, and hands it an effort or a server. It also has methods beside a turn.
    Host,
    /// The CLI's exit comes before the end of its call.
    ExitCode,
    /// Its `reports` has this word.
    Reported(Offer),
}

impl Need {
    /// What is left untried without it. `None` for what an adapter has no word for.
    pub fn untried(self) -> Option<String> {
        match self {
            Self::Clock => Some("other times and zones, as an adapter reads the real clock".into()),
            Self::Platform => Some("other platforms".into()),
            Self::ExitCode => Some("other exit codes, which come after a two-way turn is over".into()),
            Self::Reported(offer) => Some(format!("`{}`, which `reports` does not list", offer.name())),
            Self::RawStreams | Self::Host => None,
        }
    }
}

/// What a call returned. Any field may be missing or of the wrong type, which reads as `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallResult {
    /// For comparing whole results, and for a provider that names its fields in another way.
    pub json: Value,
}

impl CallResult {
    pub fn ok(&self) -> Option<bool> {
        self.json["ok"].as_bool()
    }

    pub fn exit_code(&self) -> Option<f64> {
        self.json["exitCode"].as_f64()
    }

    pub fn session_id(&self) -> Option<&str> {
        self.json["sessionId"].as_str().filter(|id| !id.is_empty())
    }

    pub fn reply(&self) -> Option<&str> {
        self.json["reply"].as_str()
    }

    pub fn has_limit(&self) -> bool {
        !matches!(self.json["rateLimit"], Value::Null | Value::Bool(false))
    }

    pub fn model(&self) -> Option<&str> {
        self.json["model"].as_str()
    }

    pub fn cost_usd(&self) -> Option<f64> {
        self.json["costUsd"].as_f64()
    }
}

/// Answers every start of the CLI alike.
pub struct Canned(pub Result<Output, RunError>);

impl Cli for Canned {
    fn run(&self, _: Invocation, _: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        self.0.clone()
    }
}

/// What a provider says of itself.
pub fn describe(subject: &mut dyn Subject) -> Result<Value, Crash> {
    let call = Call::new(Method::Describe, 0, Context::default(), Request::default());
    Ok(subject.call(&call, &Canned(Err(RunError::new("no CLI runs while a provider describes itself"))))?.json)
}

/// Whether it only asks for the version or for help.
pub fn is_probe(invocation: &Invocation) -> bool {
    let asks =
        |word: &String| matches!(word.as_str(), "--version" | "-V" | "-v" | "version" | "--help" | "-h" | "help");
    invocation.stdin.as_deref().is_none_or(str::is_empty)
        && invocation.args.len() <= 2
        && invocation.args.last().is_some_and(asks)
}

/// The start of the CLI that is the turn: of those that are no probes, the first with the prompt, or else the last.
pub fn turn_among<'a>(invocations: impl Iterator<Item = &'a Invocation> + Clone, prompt: &str) -> Option<usize> {
    let runs = invocations.enumerate().filter(|(_, run)| !is_probe(run));
    let has_prompt =
        |(_, run): &(usize, &Invocation)| invocation_args::texts(run).iter().any(|text| text.contains(prompt));
    runs.clone().find(has_prompt).or(runs.last()).map(|(index, _)| index)
}

/// What stands in for the provider's CLI during one call: a capture, or the real thing.
pub trait Cli {
    /// Answers one start of the CLI.
    ///
    /// Where the provider listens for lines, `stream` takes whole lines ahead of the exit and returns once
    /// they are handled. The output then holds only the rest of stdout.
    fn run(&self, invocation: Invocation, stream: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError>;

    /// Takes an event that the provider emitted, as JSON.
    fn event(&self, _event: &str) {}

    /// For an adapter, whose CLI is a process.
    fn conduct(&self) -> Conduct {
        Conduct::Plain
    }

    fn observe(&self, _observed: Observed) {}
}

/// A call that gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crash {
    pub kind: CrashKind,
    pub message: String,
    /// Where in the provider's source, relative to its folder.
    pub file: Option<String>,
    pub line: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrashKind {
    /// An exception or a panic.
    Threw,
    /// It hung, flooded, died or used up a limit. More calls could cost as much again, so a clause stops.
    Runaway,
    /// It used something that its runtime lacks. That is no fault of the clause at hand.
    Unsupported,
    /// An adapter's process ended, as the program around it would have.
    Died,
    /// The stand-in refused an adapter's arguments, as the CLI does.
    Refused,
    /// An adapter hung while the stand-in waited for the end of stdin.
    StdinOpen,
    /// An adapter hung while the stand-in waited for its answer to a request.
    Unanswered,
    /// The stand-in refused a message of an adapter, as the CLI does.
    Invalid,
}

impl CrashKind {
    /// Whether each further call could take the whole deadline again.
    pub fn stops_a_clause(self) -> bool {
        matches!(self, Self::Runaway | Self::StdinOpen | Self::Unanswered)
    }
}

impl Crash {
    pub fn new(kind: CrashKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), file: None, line: None }
    }
}
