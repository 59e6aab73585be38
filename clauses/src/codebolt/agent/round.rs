//! One round of the loop: the model's tool calls, what ran for them, and what the model was then told.

use serde_json::Value;

use super::protocol::{self, COMPLETION_TOOL, ToolOutcome};
use super::turn::{Request, Turn};
use crate::codebolt::{self, Entry, items_of, text_of};

pub struct Call<'a> {
    pub id: &'a str,
    pub name: &'a str,
    /// `None` where the model's text is no JSON object.
    pub arguments: Option<Value>,
    pub is_offered: bool,
    /// The requests that ran it.
    pub runs: Vec<Request<'a>>,
}

impl<'a> Call<'a> {
    pub fn outcome(&self) -> Option<ToolOutcome<'a>> {
        Some(ToolOutcome::of(self.runs.first()?.reply?.frame()))
    }

    pub fn is_well_formed(&self) -> bool {
        self.arguments.is_some() && !self.id.is_empty() && !self.name.is_empty()
    }

    pub fn completes(&self) -> bool {
        self.name.contains(COMPLETION_TOOL)
    }

    /// Whether a request names this call's tool. SDK 6 runs its own `read_file` as a file request.
    fn is_named_by(&self, request: &Value) -> bool {
        match protocol::verb(request) {
            "executeTool" => {
                let named = text_of(&request["toolName"]);
                named == self.name || (!self.name.contains("--") && named.split("--").any(|part| part == self.name))
            }
            "readFile" => self.name.ends_with("read_file"),
            _ => false,
        }
    }

    /// Whether a request carries this call's arguments. An agent may add to them.
    pub fn is_carried_by(&self, request: &Value) -> bool {
        let mut arguments = self.arguments.iter().filter_map(Value::as_object).flatten();
        match request["message"]["filePath"].as_str() {
            Some(path) => arguments.any(|(_, value)| value.as_str().is_some_and(|value| path.ends_with(value))),
            None => arguments.all(|(key, value)| request["params"][key] == *value),
        }
    }
}

pub struct Round<'a> {
    /// The inference that the model answered with these calls.
    pub asked: Entry<'a>,
    pub reply: Entry<'a>,
    pub calls: Vec<Call<'a>>,
    /// The next inference.
    pub next: Option<Entry<'a>>,
    /// Its messages, from the assistant's one that holds these calls.
    pub told: &'a [Value],
    pub keeps_calls: bool,
    /// An `executeTool` that does not say which tool.
    pub nameless: Option<Entry<'a>>,
}

impl<'a> Round<'a> {
    /// The rounds of a turn in which the model called tools.
    pub fn all(turn: &Turn<'a>) -> Vec<Self> {
        let round = |(index, request): (usize, &Request<'a>)| Self::of(request, &turn.requests[index + 1..]);
        turn.requests.iter().enumerate().filter(|(_, request)| request.is_inference()).filter_map(round).collect()
    }

    fn of(inference: &Request<'a>, later: &[Request<'a>]) -> Option<Self> {
        let reply = inference.reply?;
        let offered = items_of(&protocol::prompt_of(inference.sent.frame())["tools"]);
        let call = |call: &'a Value| {
            let (name, arguments) = (text_of(&call["function"]["name"]), text_of(&call["function"]["arguments"]));
            let arguments = serde_json::from_str(arguments).ok().filter(Value::is_object);
            let is_offered = offered.iter().any(|tool| tool["function"]["name"] == name);
            Call { id: text_of(&call["id"]), name, arguments, is_offered, runs: Vec::new() }
        };
        let mut calls: Vec<_> =
            items_of(&protocol::model_message(reply.frame())["tool_calls"]).iter().map(call).collect();
        let first_id = calls.first()?.id;
        let mut later = later.iter().filter(|request| request.sent.index > reply.index);
        let mut nameless = None;
        for request in later.clone().take_while(|request| !request.is_inference()) {
            let frame = request.sent.frame();
            if protocol::verb(frame) == "executeTool" && !frame["toolName"].is_string() {
                nameless.get_or_insert(request.sent);
            }
            // A file request with another path is the agent's own affair.
            let fitting = calls.iter_mut().filter(|call| call.is_named_by(frame));
            let fitting = fitting.filter(|call| call.is_carried_by(frame) || protocol::verb(frame) == "executeTool");
            if let Some(call) = fitting.min_by_key(|call| (!call.is_carried_by(frame), call.runs.len())) {
                call.runs.push(*request);
            }
        }
        let next = later.find(|request| request.is_inference()).map(|request| request.sent);
        let messages = next.map_or(&[][..], |next| items_of(&protocol::prompt_of(next.frame())["messages"]));
        let holds_calls = |message: &Value| items_of(&message["tool_calls"]).iter().any(|call| call["id"] == first_id);
        let kept = messages.iter().rposition(holds_calls);
        let told = &messages[kept.unwrap_or(0)..];
        Some(Self { asked: inference.sent, reply, calls, next, told, keeps_calls: kept.is_some(), nameless })
    }

    /// The content of each `tool` message under a call's id.
    pub fn answers(&self, call: &Call) -> Vec<&'a Value> {
        let is_answer = |message: &&Value| message["role"] == "tool" && message["tool_call_id"] == call.id;
        self.told.iter().filter(is_answer).map(|message| &message["content"]).collect()
    }

    /// The other call whose result stands under this one's id in place of its own.
    pub fn mistaken_for(&self, call: &Call) -> Option<&Call<'a>> {
        let answer = *self.answers(call).first()?;
        let holds = |call: &Call| {
            call.outcome()
                .map(ToolOutcome::text)
                .filter(|text| !text.is_empty())
                .map(|text| codebolt::mentions(answer, text))
        };
        self.calls.iter().find(|other| holds(other) == Some(true)).filter(|_| holds(call) == Some(false))
    }

    pub fn has_rejection(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.outcome(), Some(ToolOutcome::Rejected(_))))
    }
}
