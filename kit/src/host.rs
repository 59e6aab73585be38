use alloc::string::String;
use alloc::vec::Vec;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Invocation, Output, RunError, json};

/// All that a provider can reach: the settings of this call, and a way to start its CLI.
pub struct Host<'a> {
    context: &'a Context,
    runner: &'a dyn Runner,
}

impl<'a> Host<'a> {
    /// For an application that embeds providers. A provider is handed its host.
    pub fn new(context: &'a Context, runner: &'a dyn Runner) -> Self {
        Self { context, runner }
    }

    /// An invocation of the provider's own CLI with these first arguments.
    pub fn invocation(&self, args: impl IntoIterator<Item = impl Into<String>>) -> Invocation {
        Invocation { binary: self.context.binary.clone(), ..Invocation::default() }.args(args)
    }

    /// Starts the CLI and waits for its end.
    pub fn run(&self, invocation: &Invocation) -> Result<Output, RunError> {
        self.runner.run(invocation, None)
    }

    /// As [`run`](Self::run), and calls `on_line` with each line of stdout as it comes.
    pub fn run_live(&self, invocation: &Invocation, mut on_line: impl FnMut(&str)) -> Result<Output, RunError> {
        self.runner.run(invocation, Some(&mut on_line))
    }

    /// As [`run`](Self::run), and emits each JSON event of stdout as it comes. This backs `live_events`.
    pub fn run_emitting(&self, invocation: &Invocation) -> Result<Output, RunError> {
        self.run_live(invocation, |line| self.runner.emit_line(line))
    }

    /// Tells the host of an event in the turn.
    pub fn emit(&self, event: Value) {
        self.runner.emit(event);
    }

    /// A new UUID, for a CLI that is told its session id.
    pub fn new_id(&self) -> String {
        self.runner.new_id()
    }

    /// The pinned model, to pass on as it is.
    pub fn model(&self) -> Option<&str> {
        self.context.pin.as_ref()?.model.as_deref().filter(|model| !model.is_empty())
    }

    /// The pinned effort, to pass on as it is.
    pub fn effort(&self) -> Option<&str> {
        self.context.pin.as_ref()?.effort.as_deref().filter(|effort| !effort.is_empty())
    }

    /// The MCP server to add to the person's own.
    pub fn mcp(&self) -> Option<&McpServer> {
        self.context.mcp.as_ref()
    }

    /// `linux`, `darwin` or `win32`.
    pub fn platform(&self) -> &str {
        &self.context.platform
    }

    /// The time of the call. In a replay it is the capture's.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.context.now).unwrap_or_default()
    }

    /// The IANA name of the zone that the CLI runs in.
    pub fn time_zone(&self) -> &str {
        &self.context.time_zone
    }
}

/// The part of a host that acts.
pub trait Runner {
    /// Starts the CLI, passes each line of stdout to `on_line`, and waits for its end.
    fn run(&self, invocation: &Invocation, on_line: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError>;
    /// Takes an event of the turn.
    fn emit(&self, event: Value);
    /// Takes a line of stdout as an event, if it is a JSON object.
    #[doc(hidden)]
    fn emit_line(&self, line: &str) {
        if let Some(event) = json::event(line) {
            self.emit(event);
        }
    }
    /// Makes a UUID.
    fn new_id(&self) -> String;
}

/// The part of a host that is data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    /// The CLI, as found on this machine.
    pub binary: String,
    /// The model and effort that the person chose.
    pub pin: Option<Pin>,
    /// The host's MCP server.
    pub mcp: Option<McpServer>,
    /// `linux`, `darwin` or `win32`.
    pub platform: String,
    /// Milliseconds since 1970.
    pub now: i64,
    /// An IANA zone name.
    pub time_zone: String,
}

impl Default for Context {
    fn default() -> Self {
        Self { binary: String::new(), pin: None, mcp: None, platform: "linux".into(), now: 0, time_zone: "UTC".into() }
    }
}

/// The model and effort that the person chose.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// Any text: a provider keeps no list of models.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Any text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
}

/// An MCP server that the CLI starts over stdio.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct McpServer {
    /// The name to register it under.
    pub name: String,
    /// Its program.
    pub command: String,
    /// The program's arguments.
    pub args: Vec<String>,
    /// A JSON file that describes the same server, if the host wrote one.
    pub file: Option<String>,
}
