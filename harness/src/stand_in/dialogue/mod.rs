//! A two-way mode. A request gets what followed the same method in a recording, under the client's id.

mod recorded;
mod requests;
mod turn;
mod validation;

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use clausal_clauses::agent_cli::adapter::Conduct;
use clausal_clauses::formats::capture::dialogue::{Kind, Protocol, Role};
use serde_json::{Value, json};

use self::recorded::Recorded;
use super::input::Lines;
use super::messages::{Input, Note};
use super::{StandIn, ids, output};

/// Requests that come this close together can be answered in the other order.
const TOGETHER: Duration = Duration::from_millis(100);
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;

struct Dialogue<'s, 'a> {
    stand_in: &'s mut StandIn<'a>,
    protocol: Protocol,
    /// What holds from the start, before any turn says otherwise.
    conduct: Conduct,
    lines: Lines,
    /// Turns that were asked for while another one ran.
    waiting: VecDeque<Value>,
    /// What it has read since the last turn began.
    heard: Vec<String>,
    hooks: Value,
    client: validation::Client,
    /// Once it is set, the CLI ends.
    exit_code: Option<u8>,
    last_exit_code: u8,
}

pub fn serve(stand_in: &mut StandIn<'_>, protocol: Protocol, conduct: Conduct) -> io::Result<u8> {
    let (lines, waiting, heard, hooks, client) = Default::default();
    let mut dialogue = Dialogue {
        stand_in,
        protocol,
        conduct,
        lines,
        waiting,
        heard,
        hooks,
        client,
        exit_code: None,
        last_exit_code: 0,
    };
    while dialogue.exit_code.is_none() {
        match dialogue.waiting.pop_front().map_or_else(|| dialogue.read(None), |turn| Ok(Some(turn)))? {
            Some(message) if dialogue.role(&message) == Role::Turn => turn::play(&mut dialogue, &message)?,
            Some(message) => dialogue.answer(&message)?,
            None => break,
        }
    }
    Ok(dialogue.exit_code.unwrap_or(dialogue.last_exit_code))
}

impl Dialogue<'_, '_> {
    fn role(&self, message: &Value) -> Role {
        self.protocol.kind(message).method().map_or(Role::Other, |method| self.protocol.role(method))
    }

    fn note(&mut self, note: &Note) -> io::Result<()> {
        self.stand_in.source.note(note)
    }

    fn read(&mut self, patience: Option<Duration>) -> io::Result<Option<Value>> {
        let Some(line) = self.lines.next(patience)? else { return Ok(None) };
        let message = serde_json::from_str(&line).unwrap_or_default();
        self.note(&Note::Heard(line.clone()))?;
        self.heard.push(line);
        let Some(why) = self.client.fault(self.protocol, &message) else {
            self.client.has_greeted |= self.role(&message) == Role::Greeting;
            return Ok(Some(message));
        };
        self.refuse(&why)?;
        match self.protocol.kind(&message) {
            Kind::Request { id, .. } => self.say(&self.error(&id, INVALID_REQUEST, &why), Conduct::Plain)?,
            // Claude exits on a turn that it cannot read.
            _ if self.protocol == Protocol::Control => return Err(io::Error::other("it cannot go on")),
            _ => {}
        }
        Ok(Some(Value::Null))
    }

    fn refuse(&mut self, why: &str) -> io::Result<()> {
        super::decline(why);
        self.note(&Note::Invalid(why.into()))
    }

    fn input(&self, message: &Value) -> Input {
        let session = self.protocol.session(message).filter(|_| self.protocol != Protocol::Control);
        Input { stdin: self.heard.join("\n"), session: session.map(String::from), ..Input::default() }
    }

    fn say(&mut self, text: &str, conduct: Conduct) -> io::Result<()> {
        if !text.is_empty() {
            self.note(&Note::Said(text[..text.floor_char_boundary(1 << 16)].into()))?;
            output::deliver(text, conduct);
        }
        Ok(())
    }

    /// With each response under the id that `id_for` gives for its recorded one.
    fn under(&self, text: &str, id_for: impl Fn(&Value) -> Option<Value>) -> String {
        let line = |line: &str| match self.protocol.kind(&serde_json::from_str(line).unwrap_or_default()) {
            Kind::Response { id } => id_for(&id).map(|id| ids::with_value(line, self.protocol.id_pointer(true), &id)),
            _ => Some(line.into()),
        };
        text.trim_start_matches('\n').split_inclusive('\n').filter_map(line).collect()
    }

    /// Any message of the client but a turn.
    fn answer(&mut self, message: &Value) -> io::Result<()> {
        let (kind, role) = (self.protocol.kind(message), self.role(message));
        let Some(method) = kind.method() else { return Ok(()) };
        let id = if let Kind::Request { id, .. } = &kind { Some(id.clone()) } else { None };
        if role == Role::Greeting {
            self.hooks = message["request"]["hooks"].clone();
        }
        let is_after_the_greeting = role != Role::Greeting || self.protocol == Protocol::Control;
        match self.conduct {
            Conduct::DiesAsked if id.is_some() && is_after_the_greeting => return output::end(self.conduct),
            Conduct::OutOfOrder if id.is_some() && is_after_the_greeting => match self.read(Some(TOGETHER))? {
                Some(next) if self.role(&next) == Role::Turn => self.waiting.push_back(next),
                Some(next) => self.answer(&next)?,
                None => {}
            },
            _ => {}
        }
        let input = self.input(message);
        if role == Role::OldSession
            && let Some(playback) = self.stand_in.source.refused_session(&input)?
        {
            self.heard.clear();
            let playback = output::as_asked(self.stand_in, playback, input.session.as_deref())?;
            output::begin(&playback);
            return self.say(&self.under(&playback.stdout, |_| id.clone()), Conduct::Plain);
        }
        let called = self.stand_in.called;
        let text = match (recorded::after(called, self.protocol, method), &id) {
            (Some(Recorded { text, session, .. }), _) => {
                let own = if role == Role::NewSession { session.as_deref().map(ids::fresh) } else { input.session };
                self.client
                    .sessions
                    .extend(own.clone().filter(|_| [Role::NewSession, Role::OldSession].contains(&role)));
                own.map_or(text.clone(), |own| ids::replaced(&text, session.as_deref(), &own))
            }
            // The turn is over already, so there is only the answer to give.
            (None, Some(_)) if role == Role::Cancel => {
                let text = recorded::of_a_cancel(called, self.protocol, role).map(|it| it.text).unwrap_or_default();
                let is_response = |line: &&str| {
                    matches!(self.protocol.kind(&serde_json::from_str(line).unwrap_or_default()), Kind::Response { .. })
                };
                text.split_inclusive('\n').filter(is_response).collect()
            }
            (None, Some(id)) => {
                self.note(&Note::Unrecorded(method.into()))?;
                self.error(id, METHOD_NOT_FOUND, &format!("there is no recording of `{method}`"))
            }
            (None, None) => String::new(),
        };
        self.say(&self.under(&text, |_| id.clone()), Conduct::Plain)
    }

    /// An error in the protocol's own form, which says whose it is.
    fn error(&self, id: &Value, code: i32, why: &str) -> String {
        let why = format!("clausal's stand-in: {why}");
        let error = json!({"code": code, "message": why});
        let message = match self.protocol {
            Protocol::Control => {
                json!({"type": "control_response", "response": {"subtype": "error", "request_id": id, "error": why}})
            }
            Protocol::AppServer => json!({"id": id, "error": error}),
            Protocol::Acp => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        };
        format!("{message}\n")
    }
}
