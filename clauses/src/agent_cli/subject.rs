//! The one seam: clauses see a provider through these traits, and never know its language.

use clausal_kit::protocol::Call;
use clausal_kit::{Invocation, Output, RunError};
use serde_json::Value;

/// A provider that takes calls. After a crash, the next call starts it again.
pub trait Subject {
    fn call(&mut self, call: &Call, cli: &dyn Cli) -> Result<Value, Crash>;
}

/// What stands in for the provider's CLI during one call: a capture, or the real thing.
pub trait Cli {
    /// Answers one start of the CLI.
    ///
    /// Where the provider listens for lines, `stream` takes whole lines ahead of the exit and returns once
    /// they are handled. The output then holds only the rest of stdout.
    fn run(&self, invocation: Invocation, stream: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError>;

    /// Notes that the provider emitted an event.
    fn event(&self);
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
}

impl Crash {
    pub fn new(kind: CrashKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), file: None, line: None }
    }
}
