//! What each protocol requires of a client's message. A real CLI refuses one that lacks it.

use clausal_clauses::core::text;
use clausal_clauses::formats::capture::dialogue::{Kind, Protocol, Role};
use serde_json::Value;

/// A pointer, what it must hold, and the test of that.
type Field = (&'static str, &'static str, fn(&Value) -> bool);

const CODEX_DECISIONS: [&str; 4] = ["accept", "acceptForSession", "decline", "cancel"];

const fn string(pointer: &'static str) -> Field {
    (pointer, "a string", Value::is_string)
}

const fn list(pointer: &'static str) -> Field {
    (pointer, "a list", Value::is_array)
}

const fn blocks(pointer: &'static str) -> Field {
    let has_types = |value: &Value| value.as_array().is_some_and(|all| all.iter().all(|it| it["type"].is_string()));
    (pointer, "a list of objects with a `type`", has_types)
}

fn required(protocol: Protocol, method: &str) -> Vec<Field> {
    let (thread, session) = (string("/params/threadId"), string("/params/sessionId"));
    let (cwd, servers) = (string("/params/cwd"), list("/params/mcpServers"));
    match (protocol, method) {
        (Protocol::Control, "user") => vec![
            ("/message/role", "\"user\"", |role| role == "user"),
            ("/message/content", "a string or a list", |content| content.is_string() || content.is_array()),
        ],
        (Protocol::AppServer, "initialize") => {
            vec![string("/params/clientInfo/name"), string("/params/clientInfo/version")]
        }
        (Protocol::AppServer, "thread/resume" | "thread/fork") => vec![thread],
        (Protocol::AppServer, "turn/start") => vec![thread, blocks("/params/input")],
        (Protocol::AppServer, "turn/interrupt") => vec![thread, string("/params/turnId")],
        (Protocol::Acp, "initialize") => vec![("/params/protocolVersion", "a number", Value::is_number)],
        (Protocol::Acp, "session/new") => vec![cwd, servers],
        (Protocol::Acp, "session/load") => vec![session, cwd, servers],
        (Protocol::Acp, "session/prompt") => vec![session, blocks("/params/prompt")],
        (Protocol::Acp, "session/cancel") => vec![session],
        _ => Vec::new(),
    }
}

/// What one process knows of its client.
#[derive(Default)]
pub struct Client {
    pub has_greeted: bool,
    /// Those that it has begun or resumed.
    pub sessions: Vec<String>,
}

impl Client {
    /// Why the CLI would refuse this request or notification.
    pub fn fault(&self, protocol: Protocol, message: &Value) -> Option<String> {
        let kind = protocol.kind(message);
        let (method, is_a_request) = (kind.method()?, matches!(kind, Kind::Request { .. }));
        let (role, is_rpc) = (protocol.role(method), protocol != Protocol::Control);
        let lacks = |(pointer, _, fits): &Field| !message.pointer(pointer).is_some_and(fits);
        let is_a_notification = (protocol, role) == (Protocol::Acp, Role::Cancel);
        let unknown = protocol.session(message).filter(|id| self.sessions.iter().all(|known| known != id));
        let fault = match required(protocol, method).into_iter().find(lacks) {
            _ if protocol == Protocol::Acp && message["jsonrpc"] != "2.0" => "lacks `\"jsonrpc\": \"2.0\"`".into(),
            _ if is_rpc && is_a_request && role != Role::Greeting && !self.has_greeted => {
                "comes before `initialize`".into()
            }
            _ if is_a_notification && is_a_request => "is a notification, and must have no `id`".into(),
            _ if is_rpc && role != Role::Other && !is_a_notification && !is_a_request => {
                "is a request, and needs an `id`".into()
            }
            Some((pointer, kind, _)) => format!("needs {kind} as `{}`", pointer[1..].replace('/', ".")),
            None if is_rpc && role == Role::Turn => {
                format!("names the session {}, which was neither begun nor resumed", text::shown(&unknown?))
            }
            None => return None,
        };
        Some(format!("`{}` {fault}", text::clip(method, 80)))
    }
}

/// Whether the answer to a request for permission lets the tool run. The error says why it is neither yes nor no.
pub fn allows(protocol: Protocol, request: &Value, answer: &Value) -> Result<bool, String> {
    if answer.is_null() || answer.get("error").is_some() || answer["response"]["subtype"] == "error" {
        return Ok(false);
    }
    let (outcome, decision) = (&answer["result"]["outcome"], &answer["result"]["decision"]);
    let (allows, wanted) = match protocol {
        Protocol::Control => {
            let behavior =
                answer["response"]["response"]["behavior"].as_str().filter(|it| ["allow", "deny"].contains(it));
            (behavior.map(|it| it == "allow"), "`behavior`, as \"allow\" or \"deny\"".into())
        }
        Protocol::AppServer => {
            let amended = decision.as_object().and_then(|it| it.keys().next()).map(String::as_str);
            let word = decision.as_str().filter(|it| CODEX_DECISIONS.contains(it)).or(amended);
            (word.map(|it| it.starts_with("accept")), format!("`decision`, as one of {}", CODEX_DECISIONS.join(", ")))
        }
        Protocol::Acp => {
            let mut options = request["params"]["options"].as_array().into_iter().flatten();
            let chosen =
                options.find(|option| outcome["outcome"] == "selected" && option["optionId"] == outcome["optionId"]);
            let allows = chosen.and_then(|option| option["kind"].as_str()).map(|kind| kind.starts_with("allow"));
            let wanted = "`outcome`, as `cancelled`, or as `selected` with an `optionId` that was offered";
            (allows.or((outcome["outcome"] == "cancelled").then_some(false)), wanted.into())
        }
    };
    allows.ok_or_else(|| format!("the answer to a request for permission needs {wanted}"))
}
