//! Two-way modes: what a message of each protocol is, and a capture that holds both directions.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Capture;

/// The captures that only a two-way mode has.
pub const PERMISSION: &str = "permission";
pub const DENIED: &str = "permission-denied";
pub const CANCEL: &str = "cancel";
pub const REQUESTS: &str = "requests";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// Claude's `--input-format stream-json`.
    Control,
    /// `codex app-server`: JSON-RPC with no `jsonrpc` key.
    AppServer,
    /// The Agent Client Protocol, version 1.
    Acp,
}

/// One line, of either side.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Request { id: Value, method: String },
    Notification { method: String },
    Response { id: Value },
    Other,
}

/// What a client's method does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Greeting,
    NewSession,
    OldSession,
    Turn,
    Cancel,
    Other,
}

impl Kind {
    pub fn method(&self) -> Option<&str> {
        match self {
            Self::Request { method, .. } | Self::Notification { method } => Some(method),
            _ => None,
        }
    }
}

impl Protocol {
    pub fn kind(self, message: &Value) -> Kind {
        let text = |value: &Value| value.as_str().map(String::from);
        let (method, id) = match (self, message["type"].as_str()) {
            (Self::Control, Some("control_request")) => (text(&message["request"]["subtype"]), &message["request_id"]),
            (Self::Control, Some("control_response")) => (None, &message["response"]["request_id"]),
            (Self::Control, _) => (text(&message["type"]), &Value::Null),
            _ => (text(&message["method"]), &message["id"]),
        };
        match (method, id.clone()) {
            (Some(method), Value::Null) => Kind::Notification { method },
            (Some(method), id) => Kind::Request { id, method },
            (None, Value::Null) => Kind::Other,
            (None, id) => Kind::Response { id },
        }
    }

    /// Where the id of a request or of a response stands.
    pub fn id_pointer(self, is_response: bool) -> &'static str {
        match (self, is_response) {
            (Self::Control, true) => "/response/request_id",
            (Self::Control, false) => "/request_id",
            _ => "/id",
        }
    }

    pub fn role(self, method: &str) -> Role {
        match (self, method) {
            (_, "initialize") => Role::Greeting,
            (Self::Control, "user") | (Self::AppServer, "turn/start") | (Self::Acp, "session/prompt") => Role::Turn,
            (Self::Control, "interrupt") | (Self::AppServer, "turn/interrupt") | (Self::Acp, "session/cancel") => {
                Role::Cancel
            }
            (Self::AppServer, "thread/start" | "thread/fork") | (Self::Acp, "session/new" | "session/fork") => {
                Role::NewSession
            }
            (Self::AppServer, "thread/resume") | (Self::Acp, "session/load" | "session/resume") => Role::OldSession,
            _ => Role::Other,
        }
    }

    /// The session that a message names.
    pub fn session(self, message: &Value) -> Option<&str> {
        let pointers: &[&str] = match self {
            Self::Control => &["/session_id"],
            Self::AppServer => &["/params/threadId", "/result/thread/id"],
            Self::Acp => &["/params/sessionId", "/result/sessionId"],
        };
        pointers.iter().find_map(|pointer| message.pointer(pointer)?.as_str().filter(|id| !id.is_empty()))
    }

    /// Whether the CLI's request asks if a tool may run.
    pub fn asks_permission(self, method: &str) -> bool {
        ["can_use_tool", "session/request_permission"].contains(&method) || method.ends_with("/requestApproval")
    }
}

/// The client's side of a capture. The CLI's side is its stdout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialogue {
    pub protocol: Protocol,
    pub sent: Vec<Sent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    /// How many lines of stdout had come before it.
    pub after: usize,
    pub message: Value,
}

/// A message of the client, and what the CLI printed up to the client's next one that is no answer.
pub struct Part<'a> {
    pub method: String,
    pub role: Role,
    pub message: &'a Value,
    pub lines_before: usize,
    pub text: String,
}

impl Capture {
    /// None for a one-way capture.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let Some(Dialogue { protocol, sent }) = &self.meta.dialogue else { return Vec::new() };
        let asking = sent.iter().filter_map(|sent| Some((protocol.kind(&sent.message).method()?.to_owned(), sent)));
        let asking: Vec<_> = asking.collect();
        let mut lines = self.stdout.split_inclusive('\n').enumerate().peekable();
        let part = |(at, (method, sent)): (usize, &(String, &'_ Sent))| {
            let end = asking.get(at + 1).map_or(usize::MAX, |(_, next)| next.after);
            let lines_before = lines.peek().map_or(sent.after, |(number, _)| *number);
            let text =
                std::iter::from_fn(|| lines.next_if(|(number, _)| *number < end)).map(|(_, line)| line).collect();
            Part {
                method: method.clone(),
                role: protocol.role(method),
                message: &asking[at].1.message,
                lines_before,
                text,
            }
        };
        asking.iter().enumerate().map(part).collect()
    }

    /// With only the turn on stdout, or else the request at which the dialogue ended. Its lines keep their numbers.
    pub fn turn_only(self) -> Self {
        let parts = self.parts();
        let turn = parts.iter().find(|part| part.role == Role::Turn).or(parts.last());
        let stdout = turn.map(|turn| "\n".repeat(turn.lines_before) + &turn.text);
        Self { stdout: stdout.unwrap_or_else(|| self.stdout.clone()), ..self }
    }
}
