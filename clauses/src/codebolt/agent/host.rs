//! The application's side of an agent's turns: the model, the tools, the files and the state.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Map, Value, json};

use super::event_log::EventLog;
use super::protocol::{self, COMPLETION_TOOL, EVENT_LOG, INFERENCE};
use super::script::{Act, Answer, Fate, Move};
use crate::codebolt::{self, items_of, text_of, type_of};

const FINAL_ANSWER: &str = "The notes say \"ready\" → done.\n\nNothing else is in them.";
const WORDS_WITH_CALLS: &str = "I will read the other notes too.";
/// How many inferences a turn may ask for once the model has nothing more to say.
const SPARE_INFERENCES: usize = 6;

pub struct AgentHost {
    project: String,
    state: Map<String, Value>,
    event_log: EventLog,
    replies: BTreeMap<String, Map<String, Value>>,
    answers: Vec<Answer>,
    moves: VecDeque<Move>,
    /// The calls that the model has made: a text that only their arguments hold, and their fate.
    calls: Vec<(Option<String>, Fate)>,
    /// How many of them have been run.
    calls_run: usize,
    final_answers: usize,
}

impl AgentHost {
    /// `project` is the folder that the agent is told it works in.
    pub fn new(project: &str) -> Self {
        Self {
            project: project.into(),
            state: Map::new(),
            event_log: EventLog::default(),
            replies: BTreeMap::new(),
            answers: Vec::new(),
            moves: VecDeque::new(),
            calls: Vec::new(),
            calls_run: 0,
            final_answers: 0,
        }
    }

    /// Replies to give in place of its own, by what is asked for.
    #[must_use]
    pub fn with_replies(self, replies: BTreeMap<String, Map<String, Value>>) -> Self {
        Self { replies, ..self }
    }

    pub fn begin(&mut self, act: &Act) {
        (self.answers, self.moves, self.final_answers) = (act.answers.clone(), act.moves.clone().into(), 0);
    }

    /// Whether the agent keeps asking a model that has long since finished.
    pub fn is_exhausted(&self) -> bool {
        self.final_answers > SPARE_INFERENCES
    }

    /// The reply to a frame, in that frame's dialect, if it waits for one.
    pub fn answer(&mut self, request: &Value) -> Option<Value> {
        let reply_type = protocol::reply_type(request)?;
        let mut reply = self.recorded(request, &reply_type).unwrap_or_else(|| self.invent(request));
        if reply["type"].is_null() {
            reply["type"] = reply_type.into();
        }
        if type_of(&reply) == "listToolsFromToolBoxesResponse" && !reply["data"].is_null() {
            let tools = reply["data"].get("tools").unwrap_or(&reply["data"]).clone();
            reply["data"] = tool_list(request, tools);
        }
        if protocol::has_ids(request) {
            reply["requestId"] = request["requestId"].clone();
        }
        Some(reply)
    }

    /// The recorded reply to this very request, or else the next of the right type.
    fn recorded(&mut self, request: &Value, reply_type: &str) -> Option<Value> {
        let bare = codebolt::without(request, &["requestId"]);
        let is_alike = |answer: &Answer| {
            let asked = answer.request.as_ref().map(|asked| (type_of(asked), protocol::verb(asked)));
            type_of(&answer.reply) == reply_type || asked == Some((type_of(request), protocol::verb(request)))
        };
        let exact = self.answers.iter().position(|answer| answer.request.as_ref() == Some(&bare));
        Some(self.answers.remove(exact.or_else(|| self.answers.iter().position(is_alike))?).reply)
    }

    fn invent(&mut self, request: &Value) -> Value {
        match protocol::verb(request) {
            INFERENCE => self.infer(protocol::prompt_of(request)),
            verb if self.replies.contains_key(verb) => self.replies[verb].clone().into(),
            verb if verb.starts_with(EVENT_LOG) => {
                json!({"success": true, "data": self.event_log.answer(&verb[EVENT_LOG.len()..], &request["params"])})
            }
            // Both SDKs take a bare array here.
            "getTools" => {
                let boxes = items_of(&request["toolboxes"]).iter().filter_map(|asked| asked["toolbox"].as_str());
                json!({"success": true, "data": boxes.map(read_file_tool).collect::<Value>()})
            }
            "listToolsFromToolBoxes" | "getMcpTools" => {
                let boxes = items_of(&request["toolBoxes"]).iter().map(text_of).filter(|name| !name.is_empty());
                let mut tools: Vec<_> = boxes.map(read_file_tool).collect();
                tools.extend(tools.is_empty().then(|| read_file_tool("files")));
                json!({"success": true, "data": tool_list(request, tools.into())})
            }
            "executeTool" if text_of(&request["toolName"]).contains(COMPLETION_TOOL) => {
                json!({"success": true, "data": [false, ""]})
            }
            "executeTool" => match self.run(&request["params"], true) {
                (Fate::Done | Fate::DoneAtLength, text) => json!({"success": true, "data": [false, text]}),
                (Fate::Failed, error) => json!({"success": false, "error": error, "data": [false, error]}),
                (Fate::Rejected { reason }, _) => json!({"success": true, "data": [true, reason]}),
            },
            "readFile" => match self.run(&request["message"], false) {
                (Fate::Done, text) => json!({"success": true, "content": text, "result": text}),
                (_, error) => json!({"success": false, "error": error}),
            },
            "getProjectPath" => json!({"success": true, "projectPath": self.project}),
            "fileList" | "listFiles" => json!({"success": true, "result": "notes.txt", "files": ["notes.txt"]}),
            "getChatHistory" => json!({"success": true, "chats": [], "messages": []}),
            "addToAgentState" => {
                self.state.insert(text_of(&request["payload"]["key"]).into(), request["payload"]["value"].clone());
                json!({"success": true})
            }
            "getAgentState" => json!({"success": true, "payload": self.state}),
            _ => json!({"success": true}),
        }
    }

    /// The fate and the text of the call that these arguments belong to.
    fn run(&mut self, arguments: &Value, is_tool: bool) -> (Fate, String) {
        let is_marked =
            |(mark, _): &(Option<String>, Fate)| mark.as_ref().is_some_and(|mark| codebolt::mentions(arguments, mark));
        let in_turn = Some(self.calls_run).filter(|next| is_tool && *next < self.calls.len());
        let Some(index) = self.calls.iter().position(is_marked).or(in_turn) else {
            let name = text_of(&arguments["filePath"]).rsplit(['/', '\\']).next().unwrap_or_default();
            return (Fate::Done, format!("The text of <{name}>."));
        };
        self.calls_run = index + 1;
        let (fate, number) = (self.calls[index].1, index + 1);
        match fate {
            Fate::Done => (fate, format!("Note {number} of the café says \"ready\".")),
            Fate::DoneAtLength => (Fate::Done, format!("Note {number}: {}And it ends.", "It goes on. ".repeat(50))),
            _ => (fate, format!("ENOENT: note {number} is not there")),
        }
    }

    fn infer(&mut self, prompt: &Value) -> Value {
        let tools = items_of(&prompt["tools"]);
        let next = self.moves.pop_front();
        let words = matches!(next, Some(Move::SayAndCall(_))).then_some(WORDS_WITH_CALLS);
        let (fates, is_garbled) = match next {
            Some(Move::Reply(frame)) => return frame,
            Some(Move::AnswerWithEmptyCalls) => {
                let mut reply = self.finish(tools);
                reply["completion"]["choices"][0]["message"]["tool_calls"] = json!([]);
                return reply;
            }
            Some(Move::Call(fates) | Move::SayAndCall(fates)) => (fates, false),
            Some(Move::CallBadly) => (vec![Fate::Failed], true),
            None => (Vec::new(), false),
        };
        let wants_rejection = fates.iter().any(|fate| matches!(fate, Fate::Rejected { .. }));
        match pick_tool(tools, wants_rejection).filter(|_| !fates.is_empty()) {
            Some(tool) => completion(words, fates.into_iter().map(|fate| self.call(tool, fate, is_garbled)).collect()),
            None => self.finish(tools),
        }
    }

    fn call(&mut self, tool: &Value, fate: Fate, is_garbled: bool) -> Value {
        let mark = format!("note-{}.txt", self.calls.len() + 1);
        let arguments = example(&tool["parameters"], &format!("{}/{mark}", self.project), 0);
        let arguments = if arguments.is_object() { arguments } else { json!({}) };
        self.calls.push((Some(mark).filter(|mark| codebolt::mentions(&arguments, mark)), fate));
        let arguments = if is_garbled { "{\"path\": \"cut off".into() } else { arguments.to_string() };
        tool_call(&format!("call_{}", self.calls.len()), text_of(&tool["name"]), &arguments)
    }

    /// Plain text first. The loop that the SDK ships then asks again, and ends only on its completion tool.
    fn finish(&mut self, tools: &[Value]) -> Value {
        self.final_answers += 1;
        let mut names = tools.iter().map(|tool| text_of(&tool["function"]["name"]));
        let name = names.find(|name| name.contains(COMPLETION_TOOL)).unwrap_or("codebolt--attempt_completion");
        let id = format!("finish_{}", self.final_answers);
        let call = (self.final_answers > 1).then(|| tool_call(&id, name, &json!({"result": FINAL_ANSWER}).to_string()));
        completion(Some(FINAL_ANSWER), call.into_iter().collect())
    }
}

fn tool_list(request: &Value, tools: Value) -> Value {
    if protocol::has_ids(request) { json!({"tools": tools}) } else { tools }
}

fn read_file_tool(toolbox: &str) -> Value {
    let parameters =
        json!({"type": "object", "properties": {"absolute_path": {"type": "string"}}, "required": ["absolute_path"]});
    let name = format!("{toolbox}--read_file");
    json!({"type": "function", "function": {"name": name, "description": "Read a file", "parameters": parameters}})
}

/// The offered tool that is safest to call and most likely to be run through the host.
fn pick_tool(tools: &[Value], wants_rejection: bool) -> Option<&Value> {
    let functions = tools.iter().map(|tool| &tool["function"]);
    let callable = functions.filter(|tool| tool["name"].as_str().is_some_and(|name| !name.contains(COMPLETION_TOOL)));
    callable.min_by_key(|tool| {
        let name = text_of(&tool["name"]);
        // SDK 6 runs the box `codebolt` itself, where no user can reject a call.
        (!name.contains("--"), wants_rejection && name.starts_with("codebolt--"), !name.ends_with("read_file"))
    })
}

/// A value that fits a JSON schema, with `text` for every string.
fn example(schema: &Value, text: &str, depth: usize) -> Value {
    if let Some(choice) = items_of(&schema["enum"]).first() {
        return choice.clone();
    }
    match (text_of(&schema["type"]), schema["properties"].as_object()) {
        (_, Some(properties)) if depth < 8 => {
            let required = items_of(&schema["required"]);
            let needed =
                properties.iter().filter(|(key, _)| required.is_empty() || required.iter().any(|name| name == *key));
            needed.map(|(key, schema)| (key.clone(), example(schema, text, depth + 1))).collect::<Map<_, _>>().into()
        }
        ("object", _) => json!({}),
        ("array", _) => json!([example(&schema["items"], text, depth + 1)]),
        ("number" | "integer", _) => json!(1),
        ("boolean", _) => json!(false),
        _ => text.into(),
    }
}

fn tool_call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn completion(content: Option<&str>, calls: Vec<Value>) -> Value {
    let mut message = json!({"role": "assistant", "content": content});
    let finish_reason = if calls.is_empty() { "stop" } else { "tool_calls" };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choices = json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
    json!({"success": true, "role": "assistant", "content": content.unwrap_or_default(), "completion": {"choices": choices}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_tool_list_is_given_in_the_dialect_of_the_request() {
        let reply = json!({"type": "listToolsFromToolBoxesResponse", "data": {"tools": [1]}});
        let mut host = AgentHost::new("/project");
        host.begin(&Act { answers: vec![Answer { request: None, reply }; 2], ..Act::default() });
        let mut request = json!({"type": "codebolttools", "action": "listToolsFromToolBoxes"});
        assert_eq!(host.answer(&request).unwrap(), json!({"type": "listToolsFromToolBoxesResponse", "data": [1]}));
        request["requestId"] = "r".into();
        let reply = host.answer(&request).unwrap();
        assert_eq!((&reply["data"], &reply["requestId"]), (&json!({"tools": [1]}), &json!("r")));
    }

    #[test]
    fn state_is_kept_and_notices_get_no_reply() {
        let mut host = AgentHost::new("/project");
        host.answer(
            &json!({"type": "agentStateEvent", "action": "addToAgentState", "payload": {"key": "k", "value": 1}}),
        );
        let state = host.answer(&json!({"type": "agentStateEvent", "action": "getAgentState"})).unwrap();
        assert_eq!(state["payload"], json!({"k": 1}));
        assert_eq!(host.answer(&json!({"type": "fsnotify", "action": "readFileRequest", "requestId": "r"})), None);
    }

    #[test]
    fn arguments_fit_the_schema_of_the_tool() {
        let properties =
            json!({"n": {"type": "integer"}, "mode": {"enum": ["a"]}, "paths": {"type": "array"}, "x": {}});
        let schema = json!({"properties": properties, "required": ["n", "mode", "paths"]});
        assert_eq!(example(&schema, "p", 0), json!({"n": 1, "mode": "a", "paths": ["p"]}));
    }
}
