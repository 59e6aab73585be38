//! A mock in a two-way mode.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use clausal_clauses::formats::capture::Capture;
use clausal_clauses::formats::capture::dialogue::{Kind, Protocol};
use clausal_clauses::formats::catalog::{self, Cli, Mode};
use serde_json::{Value, json};

use super::Mock;

struct Client {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    heard: Vec<Value>,
}

impl Client {
    fn start(mock: &Mock, args: &[impl AsRef<std::ffi::OsStr>]) -> Self {
        let mut command = mock.command(args);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child, heard: Vec::new() }
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    #[track_caller]
    fn until(&mut self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        for line in &mut self.lines {
            self.heard.push(serde_json::from_str(&line.unwrap()).unwrap());
            if let Some(message) = self.heard.last().filter(|message| is_awaited(message)) {
                return message.clone();
            }
        }
        panic!("the mock ended after {:#?}", self.heard)
    }

    fn request(&mut self, id: &str, method: &str, params: Value) -> Value {
        self.send(&json!({"id": id, "method": method, "params": params}));
        self.until(|message| message["id"] == id)
    }

    /// With a thread of `codex app-server`, whose id it gives.
    fn of_codex(mock: &Mock) -> (Self, Value) {
        let mut client = Self::start(mock, &["app-server"]);
        client.request("a", "initialize", json!({"clientInfo": {"name": "test", "version": "1"}}));
        let thread = client.request("b", "thread/start", json!({}))["result"]["thread"]["id"].take();
        (client, thread)
    }

    fn end_of_the_turn(&mut self) -> Value {
        self.until(|message| message["method"] == "turn/completed")["params"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ended_already = (self.child.kill(), self.child.wait());
    }
}

/// Sends what the recorded client sent, under other ids, and gives what came back.
fn play_again(cli: &Cli, mode: &Mode, capture: &Capture) -> Vec<Value> {
    let (mock, dialogue) = (Mock::new(&[&cli.name, &capture.name]), capture.meta.dialogue.as_ref().unwrap());
    let mut client = Client::start(&mock, &capture.meta.invocation.as_ref().unwrap().args);
    let (protocol, recorded) = (mode.protocol.unwrap(), super::events(&capture.stdout));
    let is_fresh = capture.name != "resume";
    for sent in &dialogue.sent {
        let mut message = sent.message.clone();
        if let Some(old) = protocol.session(&message).filter(|_| is_fresh && protocol != Protocol::Control) {
            let given = client.heard.iter().find_map(|it| protocol.session(it).map(String::from));
            let new = given.unwrap_or_else(|| {
                protocol.session(&client.until(|it| protocol.session(it).is_some())).unwrap().into()
            });
            message = serde_json::from_str(&message.to_string().replace(old, &new)).unwrap();
        }
        match protocol.kind(&message) {
            Kind::Request { id, .. } => {
                *message.pointer_mut(protocol.id_pointer(false)).unwrap() = json!(format!("x{id}"))
            }
            Kind::Response { .. } => {
                let asked = client.until(|message| matches!(protocol.kind(message), Kind::Request { .. }));
                *message.pointer_mut(protocol.id_pointer(true)).unwrap() =
                    asked.pointer(protocol.id_pointer(false)).unwrap().clone();
            }
            _ => {}
        }
        client.send(&message);
    }
    drop(client.child.stdin.take());
    let rest = client.lines.by_ref().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    let heard: Vec<Value> = std::mem::take(&mut client.heard).into_iter().chain(rest).collect();
    let answered = |messages: &[Value]| -> Vec<_> {
        messages
            .iter()
            .filter_map(|it| if let Kind::Response { id } = protocol.kind(it) { Some(id) } else { None })
            .collect()
    };
    let own: Vec<_> = answered(&recorded).iter().map(|id| json!(format!("x{id}"))).collect();
    assert_eq!(answered(&heard), own, "{} {} {}", cli.name, mode.name, capture.name);
    heard
}

fn each_dialogue(mut visit: impl FnMut(&Cli, Protocol, &Capture, Vec<Value>)) {
    for cli in catalog::CLIS.iter() {
        for mode in cli.modes.iter().filter(|mode| mode.protocol.is_some()) {
            for name in
                ["hello", "resume", "tool-notice", "permission", "permission-denied", "failure", "limit", "cancel"]
            {
                let capture =
                    cli.capture(cli.newest(), mode, name).unwrap_or_else(|| panic!("{} lacks {name}", cli.name));
                visit(cli, mode.protocol.unwrap(), &capture, play_again(cli, mode, &capture));
            }
        }
    }
}

#[test]
fn each_recorded_client_gets_its_turn_again_under_its_own_ids() {
    each_dialogue(|cli, protocol, capture, heard| {
        let method = |message: &Value| protocol.kind(message).method().map(String::from);
        let turn: Vec<_> = super::events(capture.clone().turn_only().stdout.trim_start()).iter().map(method).collect();
        let heard: Vec<_> = heard.iter().map(method).collect();
        assert!(
            (0..heard.len()).any(|start| heard[start..].starts_with(&turn)),
            "{} {}: {heard:?} lacks {turn:?}",
            cli.name,
            capture.name
        );
    });
}

#[test]
#[ignore = "slow: it installs the protocols' schemas and a validator"]
fn slow_what_it_sends_fits_the_published_schemas_wherever_the_recording_does() {
    let project = crate::support::Project::bare();
    let mut dialogues = Vec::new();
    each_dialogue(|cli, protocol, capture, heard| {
        let sent: Vec<_> = capture.meta.dialogue.iter().flat_map(|it| &it.sent).map(|it| &it.message).collect();
        let (name, recorded) = (format!("{} {}", cli.name, capture.name), super::events(&capture.stdout));
        dialogues
            .push(json!({"name": name, "protocol": protocol, "sent": sent, "recorded": recorded, "mocked": heard}));
    });
    project.write("dialogues.json", json!(dialogues).to_string());
    let mut validate = std::process::Command::new(crate::support::repository().join("ci/schemas/validate.sh"));
    println!("{}", crate::support::Ran::of(validate.current_dir(project.root())).exits(0).stdout);
}

#[test]
fn one_process_plays_the_scenarios_in_turn_and_a_denial_changes_the_rest() {
    let mock = Mock::new(&["codex", "hello", "permission", "permission", "limit", "--reply", "Mine"]);
    let (mut client, thread) = Client::of_codex(&mock);
    let mut turns = Vec::new();
    for decision in [None, Some("accept"), Some("decline"), None] {
        client.request("c", "turn/start", json!({"threadId": thread, "input": []}));
        if let Some(decision) = decision {
            let asked = client.until(|message| message["method"] == "item/commandExecution/requestApproval");
            client.send(&json!({"id": asked["id"], "result": {"decision": decision}}));
            let tool = client.until(|message| message["method"] == "item/completed");
            assert_eq!(tool["params"]["item"]["status"], if decision == "accept" { "completed" } else { "declined" });
        }
        turns.push(client.end_of_the_turn());
    }
    assert!(turns.iter().all(|turn| turn["threadId"] == thread) && turns[1]["turn"]["id"] != turns[2]["turn"]["id"]);
    assert!(turns[..3].iter().all(|turn| turn["turn"]["items"][0]["text"] == "Mine"), "{turns:#?}");
    assert_eq!(turns[3]["turn"]["status"], "failed");
    assert!(mock.calls()[0]["stdin"].as_str().unwrap().contains("decline"));
}

#[test]
fn a_turn_can_be_cancelled_and_an_unrecorded_request_gets_an_error() {
    let mock = Mock::new(&["codex", "cancel"]);
    let (mut client, thread) = Client::of_codex(&mock);
    let turn =
        client.request("c", "turn/start", json!({"threadId": thread, "input": []}))["result"]["turn"]["id"].take();
    assert_eq!(client.request("d", "x/none", json!({}))["error"]["code"], -32601);
    client.send(&json!({"id": "e", "method": "turn/interrupt", "params": {"threadId": thread, "turnId": turn}}));
    let end = client.end_of_the_turn();
    assert_eq!((&end["turn"]["status"], &end["turn"]["id"]), (&json!("interrupted"), &turn));
}

#[test]
fn claude_calls_only_the_hooks_that_the_client_has() {
    let mock = Mock::new(&["claude", "permission"]);
    let args = ["--output-format=stream-json", "--input-format=stream-json", "--verbose"];
    let hooks = json!({"PreToolUse": [{"matcher": "Edit", "hookCallbackIds": ["no"]}, {"matcher": "Bash", "hookCallbackIds": ["mine"]}]});
    for (hooks, first) in [(hooks, json!("mine")), (Value::Null, Value::Null)] {
        let mut client = Client::start(&mock, &args);
        client.send(&json!({"type": "control_request", "request_id": "a", "request": {"subtype": "initialize", "hooks": hooks}}));
        client.send(&json!({"type": "user", "message": {"role": "user", "content": "hi"}}));
        let next = client.until(|message| message["type"] == "control_request" || message["type"] == "result");
        assert_eq!(next["request"]["callback_id"], first);
    }
}

#[test]
fn a_message_that_the_cli_would_refuse_gets_an_error_that_says_why() {
    let mock = Mock::new(&["gemini"]);
    let mut client = Client::start(&mock, &["--acp"]);
    let mut ask = |method: &str, params: Value| {
        client.send(&json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
        client.until(|message| message["id"] == method)["error"]["message"].to_string()
    };
    assert!(ask("session/new", json!({})).contains("before `initialize`"));
    assert_eq!(ask("initialize", json!({"protocolVersion": 1})), "null");
    assert!(ask("session/new", json!({"cwd": "/"})).contains("needs a list as `params.mcpServers`"));
    assert!(ask("session/prompt", json!({"sessionId": "x", "prompt": []})).contains("neither begun nor resumed"));
    assert!(ask("session/cancel", json!({"sessionId": "x"})).contains("is a notification"));
}
