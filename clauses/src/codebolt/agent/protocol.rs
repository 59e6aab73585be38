//! The frames that an agent sends, and the replies that it waits for.

use serde_json::Value;

use crate::codebolt::{text_of, type_of};

pub const PROMPT: &str = "messageResponse";
pub const INFERENCE: &str = "inference";
/// Codebolt spells it so.
pub const END_OF_TURN: &str = "processStoped";
/// The tool with which the model ends the loop that the SDK ships.
pub const COMPLETION_TOOL: &str = "attempt_completion";
/// Where a scenario's text stands in the `prompt` of a `meta.json`.
pub const TEXT_MARK: &str = "{text}";
/// How the `type` of a request to the event log begins. Its reply has the same one.
pub const EVENT_LOG: &str = "eventLog.";

const ONE_WAY: [&str; 5] = [END_OF_TURN, "sendMessage", "processStarted", "processFinished", "runProject"];

/// Requests whose reply is not named after them, by `action` or else by `type`.
const IRREGULAR: [(&str, &str); 15] = [
    (INFERENCE, "llmResponse"),
    ("Commit", "gitCommitResponse"),
    ("addLog", "debugEventResponse"),
    ("agentsDetail", "listAgentsResponse"),
    ("confirmationRequest", "confirmationResponse"),
    ("executeCommand", "commandFinish"),
    ("findAgent", "findAgentByTaskResponse"),
    ("get", "memoryGetResponse"),
    ("getChatHistory", "getChatHistoryResponse"),
    ("set", "memorySetResponse"),
    ("startAgent", "taskCompletionResponse"),
    ("summarize", "getSummarizeResponse"),
    ("summarizeAll", "getSummarizeAllResponse"),
    ("updateFile", "commandOutput"),
    ("waitforReply", "waitFormessageResponse"),
];

/// Requests that the application knows only as the `action` of a frame of this `type`.
const ACTIONS: [(&str, &str); 3] =
    [("executeTool", "codebolttools"), ("listToolsFromToolBoxes", "codebolttools"), ("readFile", "fsEvent")];

/// The `type` that a frame should have, if it has its `action` there.
pub fn proper_type(frame: &Value) -> Option<&'static str> {
    ACTIONS.iter().find(|(action, _)| *action == type_of(frame)).map(|(_, proper)| *proper)
}

/// What a frame asks for: its `action`, or else its `type`.
pub fn verb(frame: &Value) -> &str {
    frame["action"].as_str().unwrap_or_else(|| type_of(frame))
}

/// The `type` of the reply that a frame waits for, if it waits for one.
pub fn reply_type(frame: &Value) -> Option<String> {
    let name = type_of(frame);
    if name.is_empty() || ONE_WAY.contains(&name) || name.to_lowercase().contains("notif") {
        return None;
    }
    if name.starts_with(EVENT_LOG) {
        return Some(name.into());
    }
    let irregular = IRREGULAR.iter().find(|(request, _)| *request == verb(frame)).map(|(_, reply)| (*reply).into());
    // A request of the wrong type is answered all the same, so that it fails one clause.
    let is_request = frame["action"].is_string() || has_ids(frame) || proper_type(frame).is_some();
    irregular.or_else(|| is_request.then(|| format!("{}Response", verb(frame))))
}

/// Whether frames of this `type` are replies.
pub fn is_reply(name: &str) -> bool {
    name.ends_with("Response") || name.starts_with(EVENT_LOG) || IRREGULAR.iter().any(|(_, reply)| *reply == name)
}

/// Whether it is a heartbeat, or the reply to one. No SDK has any for agents, so each names its own.
pub fn is_heartbeat(frame: &Value) -> bool {
    [type_of(frame), verb(frame)].iter().any(|name| name.to_lowercase().contains("heartbeat"))
}

/// Tells the two dialects apart: SDK 6 puts a `requestId` on every frame, and SDK 1.1 on none.
pub fn has_ids(frame: &Value) -> bool {
    !frame["requestId"].is_null()
}

pub fn user_text(prompt: &Value) -> &str {
    text_of(&prompt["message"]["userMessage"])
}

/// The `{messages, tools}` of an inference, or the bare text that the SDK also accepts.
pub fn prompt_of(inference: &Value) -> &Value {
    inference["message"].get("prompt").unwrap_or(&inference["message"])
}

/// The assistant's message in an `llmResponse`.
pub fn model_message(reply: &Value) -> &Value {
    &reply["completion"]["choices"][0]["message"]
}

/// What the reply to a tool or a file request says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolOutcome<'a> {
    Done(&'a str),
    Failed(&'a str),
    Rejected(&'a str),
}

impl<'a> ToolOutcome<'a> {
    pub fn of(reply: &'a Value) -> Self {
        let text = |values: [&'a Value; 3]| values.into_iter().find_map(Value::as_str).unwrap_or_default();
        match (&reply["success"], &reply["data"]) {
            (Value::Bool(false), data) => Self::Failed(text([&reply["error"], &data[1], &reply["message"]])),
            (_, data) if data[0] == true => Self::Rejected(text_of(&data[1])),
            (_, data) => Self::Done(text([&data[1], &reply["content"], &reply["result"]])),
        }
    }

    pub fn text(self) -> &'a str {
        let (Self::Done(text) | Self::Failed(text) | Self::Rejected(text)) = self;
        text.trim()
    }
}
