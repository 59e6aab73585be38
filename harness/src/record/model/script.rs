//! What the model answers, step by step, and the log of it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use clausal_clauses::core::text;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Barrier;

use super::dialect::{Dialect, Heard, Message, Tokens, ToolCall};
use crate::registry::record_config::{DialectName, Stop, template};

/// Past this many requests in one run, a CLI is taken to loop, and is refused.
const MOST_REQUESTS: usize = 200;
pub const SIDE_REPLY: &str = "A short answer";
/// Unlike any other count, so that it shows whether a CLI counts a sub-agent.
const AGENT_OUTPUT: u64 = 7013;

#[derive(Clone, Debug)]
pub enum Step {
    Reply(Reply),
    Fail(HttpError),
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: Option<String>,
    pub call: Option<ToolCall>,
    pub stop: Stop,
    /// Added to its input tokens.
    pub context: u64,
    /// Before it is sent.
    pub wait: Duration,
}

impl Step {
    pub fn say(text: &str) -> Self {
        Self::Reply(Reply { text: Some(text.into()), ..Reply::default() })
    }

    pub fn call(call: ToolCall) -> Self {
        Self::Reply(Reply { call: Some(call), ..Reply::default() })
    }

    pub fn reset(&self) -> Option<Timestamp> {
        if let Self::Fail(error) = self { error.reset } else { None }
    }
}

/// Headers and body may still hold `{{reset:…}}` and `{{reset_in}}`.
#[derive(Clone, Debug, Default)]
pub struct HttpError {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// `None`: the dialect's own for this status.
    pub body: Option<String>,
    pub reset: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// The last one answers all further requests too.
    pub steps: Vec<Step>,
    /// Its headers go with every good answer.
    pub warning: Option<HttpError>,
    /// The answers to the requests that hold this text, of which the last stays. They take no step.
    pub summary: Option<(String, Vec<Step>)>,
    /// The answer to each request whose prompt holds this text, as a sub-agent's does. It takes no step.
    pub agent: Option<(String, Step)>,
    /// Hold each answer until two requests wait, for at most this long.
    pub rendezvous: Option<Duration>,
}

impl Script {
    pub fn of(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }

    pub fn saying(reply: &str) -> Self {
        Self::of([Step::say(reply)])
    }
}

#[derive(Debug, Default)]
pub struct Log {
    /// The requests that took a step.
    pub heard: Vec<Heard>,
    /// The tokens of each of those that was answered in full.
    pub spent: Vec<Tokens>,
    pub agent_spent: Vec<Tokens>,
    /// The text of the last step that was answered in full.
    pub said: Option<String>,
    /// Whether the script's last step was reached.
    pub finished: bool,
    pub side_requests: usize,
    /// The side requests that were taken for such only as they offer no tools.
    pub toolless: usize,
    pub summaries: usize,
    /// Paths that the dialect does not have.
    pub strays: BTreeSet<String>,
    /// A request waited for a second one in vain.
    pub lone_request: bool,
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub rendezvous: Option<(Arc<Barrier>, Duration)>,
    pub wait: Duration,
}

impl Answer {
    fn new(status: u16, body: String) -> Self {
        let is_stream = body.starts_with("data:") || body.starts_with("event:");
        let content_type = if is_stream { "text/event-stream" } else { "application/json" };
        Self {
            status,
            headers: vec![("content-type".into(), content_type.into())],
            body,
            rendezvous: None,
            wait: Duration::ZERO,
        }
    }
}

pub struct Playback {
    dialect: &'static dyn Dialect,
    /// What a side request contains, and its reply.
    sides: Vec<(String, String)>,
    /// The CLI offers no tools even in a turn, so their lack does not mark a side request.
    pub has_no_tools: bool,
    /// The file that gets every request, and the id that each is given there.
    pub kept: Option<(File, String)>,
    script: Script,
    log: Log,
    /// Counts the answers of all scripts, so that ids and tokens differ within a session.
    serial: u64,
    steps_taken: u64,
    barrier: Arc<Barrier>,
}

impl Playback {
    pub fn new(dialect: DialectName, sides: Vec<(String, String)>) -> Self {
        let (script, log, barrier) = (Script::default(), Log::default(), Arc::new(Barrier::new(2)));
        Self {
            dialect: dialect.dialect(),
            sides,
            has_no_tools: false,
            kept: None,
            script,
            log,
            serial: 0,
            steps_taken: 0,
            barrier,
        }
    }

    pub fn begin(&mut self, script: Script) {
        (self.script, self.log, self.barrier) = (script, Log::default(), Arc::new(Barrier::new(2)));
    }

    pub fn end(&mut self) -> Log {
        self.script = Script::default();
        std::mem::take(&mut self.log)
    }

    pub fn note_lone_request(&mut self) {
        self.log.lone_request = true;
    }

    /// `target` is the path, and any query.
    pub fn answer(&mut self, target: &str, body: &[u8]) -> Answer {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        if path.ends_with("/models") {
            return Answer::new(200, self.dialect.models().to_string());
        }
        if let Some(count) = self.dialect.count(path, body.len() / 4) {
            return Answer::new(200, count.to_string());
        }
        let request = serde_json::from_slice::<Value>(body).ok();
        if let Some((file, id)) = &mut self.kept {
            let line = format!("{}\n", serde_json::json!({"id": id, "path": path, "body": request}));
            let _the_turn_matters_more = file.write_all(line.as_bytes());
        }
        let Some(mut heard) = request.and_then(|request| self.dialect.hear(path, &request)) else {
            if self.log.strays.len() < 8 {
                self.log.strays.insert(text::clip(path, 120));
            }
            return self.fail(&HttpError { status: 404, ..HttpError::default() });
        };
        self.serial += 1;
        heard.wants_a_list = self.dialect.lists_events(query);
        if let Some(answer) = self.aside(&heard) {
            return answer;
        }
        let index = self.log.heard.len();
        let step = self.script.steps.get(index).or(self.script.steps.last()).filter(|_| index < MOST_REQUESTS);
        let Some(step) = step.cloned() else { return self.fail(&HttpError { status: 400, ..HttpError::default() }) };
        let tokens = self.tokens(&step);
        let mut answer = self.give(&step, &heard, tokens.unwrap_or_default());
        if let (Step::Reply(reply), Some(tokens)) = (step, tokens) {
            self.log.spent.push(tokens);
            self.log.said = reply.text;
            answer.headers.extend(self.script.warning.iter().flat_map(headers));
        }
        self.log.finished = index + 1 >= self.script.steps.len();
        self.log.heard.push(heard);
        answer.rendezvous = self.script.rendezvous.map(|patience| (Arc::clone(&self.barrier), patience));
        answer
    }

    /// The answer to a request that is no step of the script.
    fn aside(&mut self, heard: &Heard) -> Option<Answer> {
        let side = self.sides.iter().find(|(contains, _)| heard.text.contains(contains));
        let side = side.map(|(_, reply)| Step::say(reply));
        let is_a_turn = heard.offers_tools || self.has_no_tools;
        let summary = self.script.summary.clone().filter(|(history, _)| heard.text.contains(history));
        // The agent's own requests hold the task too, in the call that a tool has answered.
        let is_given = |task: &String| {
            heard.prompts.iter().any(|it| it.contains(task))
                || (heard.tool_results.is_empty() && heard.text.contains(task))
        };
        let agent = self.script.agent.clone().filter(|(task, _)| is_given(task));
        let (step, tokens) = match (side, summary, agent.filter(|_| is_a_turn)) {
            (None, Some((_, steps)), _) => {
                self.log.summaries += 1;
                (steps.into_iter().take(self.log.summaries).next_back()?, None)
            }
            (None, _, Some((_, step))) => {
                let tokens = self.tokens(&step).map(|tokens| Tokens { output: AGENT_OUTPUT, ..tokens });
                self.log.agent_spent.extend(tokens);
                (step, tokens)
            }
            (None, ..) if is_a_turn => return None,
            (side, ..) => {
                self.log.side_requests += 1;
                self.log.toolless += usize::from(side.is_none());
                (side.unwrap_or_else(|| Step::say(SIDE_REPLY)), None)
            }
        };
        Some(self.give(&step, heard, tokens.unwrap_or_default()))
    }

    /// `None` for an answer that is not given in full.
    fn tokens(&mut self, step: &Step) -> Option<Tokens> {
        let Step::Reply(reply @ Reply { stop: Stop::End | Stop::Length | Stop::Refusal, .. }) = step else {
            return None;
        };
        let nth = self.steps_taken;
        self.steps_taken += 1;
        Some(Tokens {
            input: 5003 + 611 * nth + reply.context,
            cache_read: 2048 + 256 * nth,
            cache_write: if self.dialect.writes_cache() { 310 + 53 * nth } else { 0 },
            output: 37 + 22 * nth,
        })
    }

    fn give(&self, step: &Step, heard: &Heard, tokens: Tokens) -> Answer {
        let Reply { text, call, stop, wait, .. } = match step {
            Step::Reply(reply) => reply,
            Step::Fail(error) => return self.fail(error),
        };
        let (text, is_cut) = (text.as_deref().filter(|text| !text.is_empty()), *stop == Stop::Cut);
        let message = Message { serial: self.serial, heard, text, call: call.as_ref(), stop: *stop, tokens };
        let mut body = match heard.streamed {
            true if heard.wants_a_list => self.dialect.stream(&message).list(is_cut),
            true => self.dialect.stream(&message).body(is_cut),
            false => self.dialect.whole(&message).to_string(),
        };
        if is_cut && !heard.streamed {
            body.truncate(body.floor_char_boundary(body.len() / 2));
        }
        Answer { wait: *wait, ..Answer::new(200, body) }
    }

    fn fail(&self, error: &HttpError) -> Answer {
        let message = match error.status {
            401 => "The API key is not valid.",
            404 => "There is no such model or endpoint.",
            429 => "Too many requests.",
            503 | 529 => "The model is overloaded.",
            500.. => "The server had an error.",
            _ => "The request was refused.",
        };
        let usual = || self.dialect.error(error.status, message).to_string();
        let mut answer = Answer::new(error.status, error.body.as_deref().map_or_else(usual, |body| timed(body, error)));
        answer.headers.extend(headers(error));
        answer
    }
}

fn headers(error: &HttpError) -> Vec<(String, String)> {
    error.headers.iter().map(|(name, value)| (name.clone(), timed(value, error))).collect()
}

/// The wait is counted when the answer is sent, however long the CLI took to ask.
fn timed(text: &str, error: &HttpError) -> String {
    let wait = error.reset.map(|reset| ("reset_in", (reset.as_second() - Timestamp::now().as_second()).to_string()));
    template::fill(text, &wait.into_iter().collect(), error.reset)
}
