//! The client that holds a dialogue with a real CLI, for the catalog. It sends one request at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::ChildStdin;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use clausal_clauses::formats::capture::dialogue::{Dialogue, Kind, Protocol, Sent};
use clausal_kit::{Invocation, Request};
use serde_json::{Value, json};

use super::runner::{Bounds, CliOutput, Launcher};
use crate::launch::sealed::Pipes;
use crate::registry::record_config::template;
use crate::sys::process::Tail;

/// What comes this soon after an answer still belongs to its request.
const QUIET: Duration = Duration::from_millis(400);
/// By then the CLI waits for its model.
const BEFORE_A_CANCEL: Duration = Duration::from_secs(8);
const EXIT_PATIENCE: Duration = Duration::from_secs(20);
const HOOKS: [&str; 4] = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];

/// What the client does beside one turn.
#[derive(Clone, Debug, Default)]
pub struct Way {
    /// It has the CLI ask before a command that writes.
    pub is_asked: bool,
    pub denies: bool,
    pub cancels: bool,
    /// Sent after the turn.
    pub requests: Vec<(String, Value)>,
}

pub struct Held {
    pub output: CliOutput,
    pub dialogue: Dialogue,
    pub session: Option<String>,
}

struct Client<'a> {
    protocol: Protocol,
    way: &'a Way,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stdout: Vec<String>,
    sent: Vec<Sent>,
    deadline: Instant,
    session: Option<String>,
    turn: Value,
}

pub struct Asking<'a> {
    pub protocol: Protocol,
    pub way: &'a Way,
    pub request: &'a Request,
    pub workspace: &'a str,
}

pub fn hold(
    launcher: &dyn Launcher,
    invocation: &Invocation,
    asking: &Asking<'_>,
    bounds: Bounds,
) -> Result<Held, String> {
    let mut started =
        launcher.launch(invocation).spawn(Pipes::streams()).map_err(|it| format!("could not start: {it}"))?;
    started.listeners.into_iter().for_each(|listener| launcher.serve(listener));
    let child = &mut started.group.child;
    let (stderr, stdout) =
        (Tail::of(child.stderr.take(), bounds.bytes as usize), child.stdout.take().expect("it is piped"));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(stdout).lines().map_while(Result::ok).all(|line| sender.send(line).is_ok())
    });
    let mut client = Client {
        protocol: asking.protocol,
        way: asking.way,
        stdin: child.stdin.take(),
        lines,
        stdout: Vec::new(),
        sent: Vec::new(),
        deadline: Instant::now() + bounds.time,
        session: asking.request.session_id.clone(),
        turn: Value::Null,
    };
    // It ends early at a refusal, and the recording shows which.
    let _went_through = client.converse(asking);
    let is_late = Instant::now() >= client.deadline;
    client.stdin = None;
    let status = started.group.wait(EXIT_PATIENCE).ok().flatten().filter(|_| !is_late);
    drop(started.group);
    client.stdout.extend(client.lines.iter());
    let exit = status.and_then(|status| status.code()).ok_or_else(|| "was stopped, as it did not end".into());
    Ok(Held {
        output: CliOutput {
            stdout: client.stdout.iter().flat_map(|line| [line, "\n"]).collect(),
            stderr: stderr.text(),
            exit,
        },
        dialogue: Dialogue { protocol: client.protocol, sent: client.sent },
        session: client.session,
    })
}

impl Client<'_> {
    fn converse(&mut self, Asking { request, workspace, .. }: &Asking<'_>) -> Option<()> {
        let (about, text) =
            (json!({"name": "clausal", "version": "1"}), json!([{"type": "text", "text": request.prompt}]));
        let turn = match self.protocol {
            Protocol::Control => {
                let hooks = HOOKS.map(|event| (event, json!([{"hookCallbackIds": [event]}])));
                self.ask("initialize", json!({"hooks": Value::from_iter(hooks)}))?;
                self.send(
                    json!({"type": "user", "message": {"role": "user", "content": text}, "parent_tool_use_id": null}),
                );
                Value::Null
            }
            Protocol::AppServer => {
                self.ask("initialize", json!({"clientInfo": about}))?;
                self.notify("initialized", Value::Null);
                match &self.session {
                    Some(id) => self.ask("thread/resume", json!({"threadId": id}))?,
                    None if self.way.is_asked => self.ask("thread/start", json!({"approvalPolicy": "untrusted"}))?,
                    None => self.ask("thread/start", json!({}))?,
                };
                self.begin("turn/start", json!({"threadId": self.session, "input": text}))
            }
            Protocol::Acp => {
                self.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": about}))?;
                match &self.session {
                    Some(id) => {
                        self.ask("session/load", json!({"sessionId": id, "cwd": workspace, "mcpServers": []}))?
                    }
                    None => self.ask("session/new", json!({"cwd": workspace, "mcpServers": []}))?,
                };
                self.begin("session/prompt", json!({"sessionId": self.session, "prompt": text}))
            }
        };
        if self.way.cancels {
            self.settle(BEFORE_A_CANCEL);
            match self.protocol {
                Protocol::Control => drop(self.begin("interrupt", json!({}))),
                Protocol::AppServer => {
                    drop(self.begin("turn/interrupt", json!({"threadId": self.session, "turnId": self.turn})))
                }
                Protocol::Acp => self.notify("session/cancel", json!({"sessionId": self.session})),
            }
        }
        self.read_until(|protocol, message| match protocol.kind(message) {
            Kind::Response { id } => id == turn && (protocol == Protocol::Acp || message.get("error").is_some()),
            kind => matches!(kind.method(), Some("result" | "turn/completed")),
        })?;
        let values = vec![("session", self.session.clone().unwrap_or_default()), ("workspace", (*workspace).into())];
        for (method, params) in &self.way.requests {
            let params = serde_json::from_str(&template::fill(&params.to_string(), &values, None)).ok()?;
            let _an_error_is_an_answer_too = self.ask(method, params);
        }
        Some(())
    }

    fn send(&mut self, mut message: Value) {
        if self.protocol == Protocol::Acp {
            message["jsonrpc"] = "2.0".into();
        }
        let _its_exit_tells_more = self.stdin.as_mut().map(|stdin| stdin.write_all(format!("{message}\n").as_bytes()));
        self.sent.push(Sent { after: self.stdout.len(), message });
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(if params.is_null() {
            json!({"method": method})
        } else {
            json!({"method": method, "params": params})
        });
        if !self.way.cancels || self.session.is_none() {
            self.settle(QUIET);
        }
    }

    /// Gives the request's id.
    fn begin(&mut self, method: &str, mut params: Value) -> Value {
        let id = self.sent.len() + 1;
        if self.protocol != Protocol::Control {
            self.send(json!({"id": id, "method": method, "params": params}));
            return id.into();
        }
        params["subtype"] = method.into();
        self.send(json!({"type": "control_request", "request_id": format!("request-{id}"), "request": params}));
        format!("request-{id}").into()
    }

    /// `None` where it is refused.
    fn ask(&mut self, method: &str, params: Value) -> Option<()> {
        let answer = Kind::Response { id: self.begin(method, params) };
        self.read_until(|protocol, message| protocol.kind(message) == answer)?.get("error").is_none().then_some(())
    }

    fn read_until(&mut self, is_last: impl Fn(Protocol, &Value) -> bool) -> Option<Value> {
        loop {
            let message = self.read(self.deadline.saturating_duration_since(Instant::now()))?;
            if is_last(self.protocol, &message) {
                self.settle(QUIET);
                return Some(message);
            }
        }
    }

    fn settle(&mut self, quiet: Duration) {
        while Instant::now() < self.deadline && self.read(quiet).is_some() {}
    }

    fn read(&mut self, patience: Duration) -> Option<Value> {
        let line = self.lines.recv_timeout(patience).ok()?;
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        self.stdout.push(line);
        self.session = self.session.take().or_else(|| self.protocol.session(&message).map(String::from));
        if let Some(id) = message.pointer("/result/turn/id") {
            self.turn = id.clone();
        }
        if let Kind::Request { id, method } = self.protocol.kind(&message) {
            self.answer(&id, &method, &message);
        }
        Some(message)
    }

    fn answer(&mut self, id: &Value, method: &str, request: &Value) {
        let denies = self.way.denies;
        let result = match self.protocol {
            _ if !self.protocol.asks_permission(method) => json!({}),
            Protocol::Control if denies => json!({"behavior": "deny", "message": "The user denied it."}),
            Protocol::Control => json!({"behavior": "allow", "updatedInput": request["request"]["input"]}),
            Protocol::AppServer => json!({"decision": if denies { "decline" } else { "accept" }}),
            Protocol::Acp => {
                let mut options = request["params"]["options"].as_array().into_iter().flatten();
                let chosen = options.find(|option| option["kind"] == if denies { "reject_once" } else { "allow_once" });
                json!({"outcome": {"outcome": "selected", "optionId": chosen.map(|option| &option["optionId"])}})
            }
        };
        self.send(match self.protocol {
            Protocol::Control => {
                json!({"type": "control_response", "response": {"subtype": "success", "request_id": id, "response": result}})
            }
            _ => json!({"id": id, "result": result}),
        });
    }
}
