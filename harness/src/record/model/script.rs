//! What the model answers, step by step, and the log of it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use clausal_clauses::core::text;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Barrier;

use super::dialect::{Dialect, Heard, Message, Tokens, ToolCall};
use crate::registry::record_config::DialectName;
use crate::registry::record_config::template;

/// Past this many requests in one run, a CLI is taken to loop, and is refused.
const MOST_REQUESTS: usize = 200;
const SIDE_REPLY: &str = "A short answer";

#[derive(Clone, Debug)]
pub enum Step {
    Say(String),
    /// A tool call, after some text or none.
    Call(Option<String>, ToolCall),
    /// The stream ends in the middle of this text.
    Cut(String),
    Fail(HttpError),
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
    /// Added to the input tokens of every answer.
    pub extra_context: u64,
    /// While a request holds the first text, the answer is the second, and takes no step.
    pub summarise: Option<(String, String)>,
    /// Hold each answer until two requests wait, for at most this long.
    pub rendezvous: Option<Duration>,
}

impl Script {
    pub fn of(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }

    pub fn saying(reply: &str) -> Self {
        Self::of([Step::Say(reply.into())])
    }
}

#[derive(Debug, Default)]
pub struct Log {
    /// The requests that took a step.
    pub heard: Vec<Heard>,
    /// The tokens of each of those that was answered in full.
    pub spent: Vec<Tokens>,
    /// Whether the script's last step was reached.
    pub finished: bool,
    pub side_requests: usize,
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
}

impl Answer {
    fn new(status: u16, body: String) -> Self {
        let is_stream = body.starts_with("data:") || body.starts_with("event:");
        let content_type = if is_stream { "text/event-stream" } else { "application/json" };
        Self { status, headers: vec![("content-type".into(), content_type.into())], body, rendezvous: None }
    }
}

pub struct Playback {
    dialect: &'static dyn Dialect,
    /// What a side request contains, and its reply.
    sides: Vec<(String, String)>,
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
        Self { dialect: dialect.dialect(), sides, script, log, serial: 0, steps_taken: 0, barrier }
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

    pub fn answer(&mut self, path: &str, body: &[u8]) -> Answer {
        if let Some(count) = self.dialect.count(path, body.len() / 4) {
            return Answer::new(200, count.to_string());
        }
        let request = serde_json::from_slice::<Value>(body).ok();
        let Some(heard) = request.and_then(|request| self.dialect.hear(path, &request)) else {
            if self.log.strays.len() < 8 {
                self.log.strays.insert(text::clip(path, 120));
            }
            return self.fail(&HttpError { status: 404, ..HttpError::default() });
        };
        self.serial += 1;
        if let Some(reply) = self.aside(&heard) {
            return self.say(&heard, Some(&reply), None, Tokens::default(), false);
        }
        let index = self.log.heard.len();
        let step = self.script.steps.get(index).or(self.script.steps.last()).filter(|_| index < MOST_REQUESTS);
        let Some(step) = step.cloned() else { return self.fail(&HttpError { status: 400, ..HttpError::default() }) };
        let mut answer = self.take_step(&step, &heard);
        self.log.finished = index + 1 >= self.script.steps.len();
        self.log.heard.push(heard);
        answer.rendezvous = self.script.rendezvous.map(|patience| (Arc::clone(&self.barrier), patience));
        answer
    }

    /// The reply to a request that is no step of the script.
    fn aside(&mut self, heard: &Heard) -> Option<String> {
        let side = self.sides.iter().find(|(contains, _)| heard.text.contains(contains));
        if side.is_none()
            && let Some((history, summary)) = &self.script.summarise
            && heard.text.contains(history)
        {
            self.log.summaries += 1;
            return Some(summary.clone());
        }
        let reply = side.map(|(_, reply)| reply.as_str()).or((!heard.offers_tools).then_some(SIDE_REPLY))?;
        self.log.side_requests += 1;
        Some(reply.into())
    }

    fn take_step(&mut self, step: &Step, heard: &Heard) -> Answer {
        let (text, call) = match step {
            Step::Fail(error) => return self.fail(error),
            Step::Cut(text) => return self.say(heard, Some(text), None, Tokens::default(), true),
            Step::Say(text) => (Some(text.as_str()), None),
            Step::Call(text, call) => (text.as_deref(), Some(call)),
        };
        let nth = self.steps_taken;
        self.steps_taken += 1;
        let tokens = Tokens {
            input: 5003 + 611 * nth + self.script.extra_context,
            cache_read: 2048 + 256 * nth,
            cache_write: if self.dialect.writes_cache() { 310 + 53 * nth } else { 0 },
            output: 37 + 22 * nth,
        };
        self.log.spent.push(tokens);
        let mut answer = self.say(heard, text, call, tokens, false);
        answer.headers.extend(self.script.warning.iter().flat_map(headers));
        answer
    }

    fn say(&self, heard: &Heard, text: Option<&str>, call: Option<&ToolCall>, tokens: Tokens, cut: bool) -> Answer {
        let message = Message { serial: self.serial, model: &heard.model, text, call, tokens };
        if heard.streamed {
            return Answer::new(200, self.dialect.stream(&message).body(cut));
        }
        let mut body = self.dialect.whole(&message).to_string();
        if cut {
            body.truncate(body.floor_char_boundary(body.len() / 2));
        }
        Answer::new(200, body)
    }

    fn fail(&self, error: &HttpError) -> Answer {
        let message = match error.status {
            401 => "The API key is not valid.",
            404 => "There is no such endpoint.",
            429 => "Too many requests.",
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
