//! The host's side of a conversation, as something to play at an agent.

use serde_json::{Value, json};

use super::protocol::{self, PROMPT};
use super::turn::Turn;
use crate::codebolt::{self, Entry, Event, Kind, Link, Run, type_of, typos};
use crate::core::BadFile;
use crate::formats::conversation::Conversation;

/// What the model does with an inference for which the script has no recorded reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// Calls one of the tools that the agent offers, once for each fate.
    Call(Vec<Fate>),
    /// Likewise, with some words for the user in the same message.
    SayAndCall(Vec<Fate>),
    /// Gives its final answer with `tool_calls: []`, as some APIs do.
    AnswerWithEmptyCalls,
    /// Calls one with arguments that are no JSON.
    CallBadly,
    /// Sends this frame as it is.
    Reply(Value),
}

/// How the host answers a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Done,
    /// Its result is a paragraph long.
    DoneAtLength,
    Failed,
    Rejected {
        reason: &'static str,
    },
}

/// A recorded reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// What it was the reply to, without its id, if the conversation has that.
    pub request: Option<Value>,
    pub reply: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Act {
    pub prompt: Value,
    /// Sent before the prompt, and again before each reply.
    pub noise: Vec<Value>,
    pub answers: Vec<Answer>,
    /// Once these are used up, the model gives its final answer.
    pub moves: Vec<Move>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    /// One for each turn.
    pub acts: Vec<Act>,
    /// Parts of frames that the agent must send, in order, each after its line in the capture.
    pub expected: Vec<(usize, Value)>,
}

impl Act {
    pub fn new(user_text: &str, moves: impl Into<Vec<Move>>) -> Self {
        let message = json!({
            "userMessage": user_text,
            "messageId": "m-1",
            "threadId": "thread-1",
            "selectedAgent": {"id": "agent-1", "name": "agent"},
            "mentionedFiles": [],
        });
        Self { prompt: json!({"type": PROMPT, "message": message}), moves: moves.into(), ..Self::default() }
    }

    /// The user also names a tool of an MCP server.
    #[must_use]
    pub fn mentioning(mut self, toolbox: &str, tool: &str) -> Self {
        self.prompt["message"]["mentionedMCPs"] = json!([{"toolbox": toolbox, "toolName": tool}]);
        self
    }
}

impl Script {
    /// The first run of a capture. It may leave out the agent's own frames. A saved look at its folder has no acts.
    pub fn of(capture: &Conversation) -> Result<Self, BadFile> {
        let runs = Run::all(capture)?;
        typos::refuse(&runs, slip)?;
        let acts: Vec<_> = runs.first().map(Turn::all).unwrap_or_default().iter().map(act).collect();
        if acts.is_empty() && !capture.rows.iter().any(|row| Event::Manifest.is_of(&row.value)) {
            return Err(BadFile::new(&capture.file, None, format!("sends the agent no `{PROMPT}`, so no turn begins")));
        }
        let expected = runs[0].entries.iter().filter(|entry| entry.kind == Kind::Event(Event::Expect)).map(|entry| {
            let problem = || BadFile::new(&capture.file, entry.row.line, "an `expect` needs an object as its `frame`");
            entry.frame().is_object().then(|| (entry.row.line, entry.frame().clone())).ok_or_else(problem)
        });
        Ok(Self { acts, expected: expected.collect::<Result<_, _>>()? })
    }

    pub fn without_noise(&self) -> Self {
        let acts = self.acts.iter().map(|act| Act { noise: Vec::new(), ..act.clone() });
        Self { acts: acts.collect(), expected: Vec::new() }
    }

    /// Whether the user is to reject a call.
    pub fn rejects(&self) -> bool {
        let is_rejection = |fate: &Fate| matches!(fate, Fate::Rejected { .. });
        let mut moves = self.acts.iter().flat_map(|act| &act.moves);
        moves.any(|next| matches!(next, Move::Call(fates) if fates.iter().any(is_rejection)))
    }

    /// The same moves with other call ids, tool results and words from the model, and so with nothing expected.
    pub fn varied(&self) -> Self {
        let mut acts = self.acts.clone();
        acts.iter_mut()
            .flat_map(|act| &mut act.answers)
            .enumerate()
            .for_each(|(number, answer)| vary(&mut answer.reply, number));
        Self { acts, expected: Vec::new() }
    }
}

fn slip(entry: &Entry) -> Option<String> {
    match entry.frame_type() {
        _ if !entry.is_to(Link::App) => None,
        PROMPT if !entry.frame()["message"]["userMessage"].is_string() => {
            Some(format!("a `{PROMPT}` needs the user's text as `message.userMessage`"))
        }
        name => typos::misspelt("type", name, [PROMPT, "llmResponse", "executeToolResponse"]),
    }
}

fn vary(reply: &mut Value, number: usize) {
    const MESSAGE: &str = "/completion/choices/0/message";
    for place in [&format!("{MESSAGE}/content"), "/content", "/data/1"] {
        // An agent may parse what is JSON, and an empty result ends the loop that the SDK ships.
        let is_prose = |text: &str| !text.is_empty() && serde_json::from_str::<Value>(text).is_err();
        if let Some(Value::String(text)) = reply.pointer_mut(place).filter(|value| is_prose(codebolt::text_of(value))) {
            text.insert_str(0, &format!("№{number} \"naïve\" $&: "));
        }
    }
    let calls = reply.pointer_mut(&format!("{MESSAGE}/tool_calls")).and_then(Value::as_array_mut);
    for id in calls.into_iter().flatten().filter_map(|call| call.get_mut("id")) {
        *id = format!("toolu_{number}_{}", codebolt::text_of(id)).into();
    }
}

fn act(turn: &Turn) -> Act {
    let bare = |frame| codebolt::without(frame, &["requestId"]);
    let paired = turn.requests.iter().filter_map(|request| Some((request.reply?, Some(bare(request.sent.frame())))));
    let (unpaired, noise): (Vec<_>, Vec<_>) =
        turn.noise.iter().partition(|entry| protocol::is_reply(type_of(entry.frame())));
    let mut answers: Vec<_> = paired.chain(unpaired.into_iter().map(|entry: &&Entry| (**entry, None))).collect();
    answers.sort_by_key(|(reply, _)| reply.index);
    Act {
        prompt: turn.prompt.frame().clone(),
        noise: noise.into_iter().map(|entry| entry.frame().clone()).collect(),
        answers: answers.into_iter().map(|(reply, request)| Answer { request, reply: bare(reply.frame()) }).collect(),
        moves: Vec::new(),
    }
}
