//! What the four APIs have in common.

use std::ops::Add;

use crate::registry::record_config::{DialectName, Stop};
use serde_json::Value;

impl DialectName {
    /// The dialect that answers a conversation at `path`, as `record.toml` spells it.
    pub fn serving(path: &str) -> Option<&'static str> {
        let all = [
            (Self::OpenaiResponses, "openai-responses"),
            (Self::OpenaiChat, "openai-chat"),
            (Self::Anthropic, "anthropic"),
            (Self::Gemini, "gemini"),
        ];
        all.into_iter().find_map(|(known, name)| known.dialect().hear(path, &Value::Null).map(|_| name))
    }

    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::OpenaiResponses => &super::openai_responses::OpenaiResponses,
            Self::OpenaiChat => &super::openai_chat::OpenaiChat,
            Self::Anthropic => &super::anthropic::Anthropic,
            Self::Gemini => &super::gemini::Gemini,
        }
    }
}

pub trait Dialect: Sync {
    /// `None` if `path` is not where this API answers a conversation.
    fn hear(&self, path: &str, request: &Value) -> Option<Heard>;

    /// The answer to a request that is not streamed.
    fn whole(&self, message: &Message) -> Value;

    fn stream(&self, message: &Message) -> Events;

    /// An error's body.
    fn error(&self, status: u16, message: &str) -> Value;

    /// The list of models. It is empty, so that a CLI keeps to what it knows of each.
    fn models(&self) -> Value {
        serde_json::json!({"object": "list", "data": []})
    }

    /// Whether a request with this query gets its stream as one JSON list.
    fn lists_events(&self, _query: &str) -> bool {
        false
    }

    /// The answer of the endpoint that counts tokens, if `path` is that.
    fn count(&self, _path: &str, _tokens: usize) -> Option<Value> {
        None
    }

    /// Whether the API reports tokens written to the cache.
    fn writes_cache(&self) -> bool {
        false
    }
}

/// One request for an answer.
#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub model: String,
    pub streamed: bool,
    pub wants_a_list: bool,
    /// It asks for the tokens in its stream, where an API sends them only then.
    pub wants_usage: bool,
    pub offers_tools: bool,
    pub tool_names: Vec<String>,
    /// The texts of the user's messages.
    pub prompts: Vec<String>,
    pub tool_results: Vec<String>,
    /// Every string of the request, one after another.
    pub text: String,
}

/// One answer of the model.
pub struct Message<'a> {
    /// Makes its ids differ from those of other answers.
    pub serial: u64,
    pub heard: &'a Heard,
    pub text: Option<&'a str>,
    pub call: Option<&'a ToolCall>,
    pub stop: Stop,
    pub tokens: Tokens,
}

impl Message<'_> {
    /// The text in two deltas, so that a reader which keeps only one shows.
    pub fn deltas(&self) -> Vec<&str> {
        let halves = self.text.map(|text| text.split_at(text.floor_char_boundary(text.len() / 2)));
        halves.into_iter().flat_map(<[&str; 2]>::from).filter(|half| !half.is_empty()).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub name: String,
    pub namespace: Option<String>,
    /// A JSON object, unless `freeform`.
    pub input: String,
    pub freeform: bool,
}

impl ToolCall {
    pub(super) fn arguments(&self) -> Value {
        serde_json::from_str(&self.input).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// With both parts of the cache.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cache_read: self.cache_read + other.cache_read,
            cache_write: self.cache_write + other.cache_write,
            output: self.output + other.output,
        }
    }
}

/// Server-sent events.
#[derive(Default)]
pub struct Events {
    events: Vec<String>,
    /// How many stand up to and with the first piece of text: where a stream is cut.
    first_text: Option<usize>,
}

impl Events {
    pub fn data(&mut self, data: impl std::fmt::Display) {
        self.events.push(format!("data: {data}\n\n"));
    }

    /// An event that is named after its `type`.
    pub fn named(&mut self, data: Value) {
        self.events.push(format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default()));
    }

    pub fn mark_text(&mut self) {
        self.first_text.get_or_insert(self.events.len());
    }

    pub fn body(&self, cut: bool) -> String {
        self.events[..self.first_text.filter(|_| cut).unwrap_or(self.events.len())].concat()
    }

    /// The data of the events as one JSON list.
    pub fn list(&self, cut: bool) -> String {
        let body = self.body(cut);
        let data: Vec<_> = body.lines().filter_map(|line| line.strip_prefix("data: ")).collect();
        format!("[{}{}", data.join(",\r\n"), if cut { "" } else { "]" })
    }
}

/// The members of an array, and nothing for any other value.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Content as a bare string, or as parts that have a `text`.
pub fn texts(content: &Value) -> impl Iterator<Item = String> {
    content.as_str().into_iter().chain(items(content).filter_map(|part| part["text"].as_str())).map(String::from)
}

/// The names in a list of tools, however an API nests them.
pub fn tool_names(tools: &Value) -> Vec<String> {
    let names = |tool: &Value| match tool.get("tools").or(tool.get("functionDeclarations")) {
        Some(group) => tool_names(group),
        None => tool.get("function").unwrap_or(tool)["name"].as_str().map(String::from).into_iter().collect(),
    };
    items(tools).flat_map(names).collect()
}

/// Every string in a value but the tags of its parts, each on a line of its own.
pub fn all_strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(values) => values.iter().map(all_strings).collect(),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "type").map(|(_, value)| all_strings(value)).collect()
        }
        _ => String::new(),
    }
}

impl Heard {
    /// From the fields that all APIs but Gemini's name alike.
    pub(super) fn of(request: &Value, messages: &Value) -> Self {
        let from_user = items(messages).filter(|message| message["role"] == "user");
        Self {
            model: request["model"].as_str().unwrap_or_default().into(),
            streamed: request["stream"] == true,
            wants_a_list: false,
            wants_usage: request["stream_options"]["include_usage"] == true,
            offers_tools: items(&request["tools"]).next().is_some(),
            tool_names: tool_names(&request["tools"]),
            prompts: from_user.flat_map(|message| texts(&message["content"])).collect(),
            tool_results: Vec::new(),
            text: all_strings(request),
        }
    }
}
