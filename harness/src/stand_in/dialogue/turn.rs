//! One turn of a dialogue. It waits for the answer where the CLI asked something, and takes a cancel at any wait.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::adapter::{Conduct, Playback};
use clausal_clauses::formats::capture::dialogue::{Kind, Protocol, Role};
use serde_json::Value;

use super::recorded::{self, Recorded};
use super::{Dialogue, requests, validation};
use crate::stand_in::messages::Note;
use crate::stand_in::{ids, output};
use crate::sys::os;

/// Time for a client to answer a request of a CLI that is about to die.
const BEFORE_DYING: Duration = Duration::from_millis(300);

/// What ended a wait.
enum Heard {
    Answer(Value),
    Cancel(Value),
    /// The time is up, or stdin has ended.
    Nothing,
}

struct Turn<'d, 's, 'a> {
    dialogue: &'d mut Dialogue<'s, 'a>,
    playback: Playback,
    /// Of the client's request, where a turn is one.
    request_id: Option<Value>,
    /// What stands for a recording's own id of the turn.
    id: Option<String>,
    /// Still to be printed.
    lines: VecDeque<String>,
}

pub fn play(dialogue: &mut Dialogue<'_, '_>, message: &Value) -> io::Result<()> {
    let (input, protocol) = (dialogue.input(message), dialogue.protocol);
    dialogue.heard.clear();
    let playback = dialogue.stand_in.source.turn(&input)?.map_err(io::Error::other)?;
    let playback = output::as_asked(dialogue.stand_in, playback, input.session.as_deref())?;
    output::begin(&playback);
    let (conduct, exit_code) = (playback.conduct, playback.exit_code as u8);
    let request_id = if let Kind::Request { id, .. } = protocol.kind(message) { Some(id) } else { None };
    let hangs = matches!(conduct, Conduct::Hangs { .. });
    let recorded = match hangs.then(|| recorded::of_a_cancel(dialogue.stand_in.called, protocol, Role::Turn)).flatten()
    {
        Some(waiting) => waiting,
        None => Recorded {
            turn: ids::turn_in(&playback.stdout),
            text: playback.stdout.clone(),
            session: None,
            request: None,
        },
    };
    let id = recorded.turn.as_deref().map(ids::fresh);
    let mut turn = Turn { dialogue, playback, request_id, id, lines: VecDeque::new() };
    turn.go_on_with(&recorded, None);
    if conduct == Conduct::OutOfOrder {
        turn.put_the_answer_off();
    }
    let mut cancel = turn.print()?;
    if hangs && cancel.is_none() {
        turn.dialogue.note(&Note::Hangs)?;
        cancel = if let Heard::Cancel(message) = turn.wait(None, None)? { Some(message) } else { None };
    }
    match cancel {
        Some(cancel) => return turn.end_cancelled(&cancel),
        // Claude finishes a turn after stdin has ended, and the others exit.
        None if hangs && protocol != Protocol::Control => {}
        None => output::end(conduct)?,
    }
    let has_ended = !is_whole(protocol, &turn.playback.stdout) && !hangs;
    (turn.dialogue.last_exit_code, turn.dialogue.exit_code) = (exit_code, has_ended.then_some(exit_code));
    Ok(())
}

/// After anything less, the CLI has ended.
fn is_whole(protocol: Protocol, stdout: &str) -> bool {
    match protocol {
        Protocol::Control => stdout.contains(r#""subtype":"init""#) && stdout.contains(r#""type":"result""#),
        _ => !stdout.trim().is_empty(),
    }
}

impl Turn<'_, '_, '_> {
    /// `cancel_id` is that of the client's request which these lines follow.
    fn go_on_with(&mut self, recorded: &Recorded, cancel_id: Option<&Value>) {
        let mut text = recorded.text.clone();
        for (old, new) in [(&recorded.session, &self.playback.session), (&recorded.turn, &self.id)] {
            text = new.as_ref().map_or(text.clone(), |new| ids::replaced(&text, old.as_deref(), new));
        }
        let id_for = |old: &Value| {
            cancel_id.filter(|_| Some(old) == recorded.request.as_ref()).or(self.request_id.as_ref()).cloned()
        };
        self.lines = self.dialogue.under(&text, id_for).split_inclusive('\n').map(String::from).collect();
    }

    fn kind(&self, line: &str) -> Kind {
        self.dialogue.protocol.kind(&serde_json::from_str(line).unwrap_or_default())
    }

    /// Until just before the CLI's own request or its last line. An answer that ends the turn stays open, and the
    /// CLI's request gets its id.
    fn put_the_answer_off(&mut self) {
        let kinds: Vec<_> = self.lines.iter().map(|line| self.kind(line)).collect();
        let asks = kinds.iter().position(|kind| matches!(kind, Kind::Request { .. }));
        if matches!(kinds.first(), Some(Kind::Response { .. })) {
            self.lines.make_contiguous()[..asks.unwrap_or(kinds.len() - 1).max(1)].rotate_left(1);
        } else if let Some((asks, id)) = asks.zip(self.request_id.as_ref()) {
            self.lines[asks] = ids::with_value(&self.lines[asks], self.dialogue.protocol.id_pointer(false), id);
        }
    }

    /// Gives the cancel that broke it off.
    fn print(&mut self) -> io::Result<Option<Value>> {
        let (conduct, pace) = (self.playback.conduct, Duration::from_millis(self.playback.pace_ms));
        let mut unprinted = String::new();
        while let Some(line) = self.lines.pop_front() {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            let is_a_request = matches!(self.dialogue.protocol.kind(&message), Kind::Request { .. });
            if !is_a_request {
                unprinted += &line;
                if pace.is_zero() || self.lines.is_empty() {
                    continue;
                }
            }
            self.dialogue.say(&std::mem::take(&mut unprinted), conduct)?;
            let heard = if is_a_request { self.ask(&line, &message)? } else { self.wait(None, Some(pace))? };
            if let Heard::Cancel(cancel) = heard {
                return Ok(Some(cancel));
            }
        }
        self.dialogue.say(&unprinted, conduct).map(|()| None)
    }

    fn ask(&mut self, recorded: &str, request: &Value) -> io::Result<Heard> {
        let (called, protocol) = (self.dialogue.stand_in.called, self.dialogue.protocol);
        for line in requests::for_client(called, &self.dialogue.hooks, recorded, request) {
            let Kind::Request { id, method } = self.kind(&line) else { continue };
            if self.playback.conduct == Conduct::Killed && self.lines.is_empty() {
                // So that the answer is sure to meet a closed pipe.
                os::close_stdin();
                self.dialogue.say(&line, Conduct::Plain)?;
                output::wait_until_read();
                std::thread::sleep(BEFORE_DYING);
                break;
            }
            self.dialogue.note(&Note::Awaits(Some(method.clone())))?;
            self.dialogue.say(&line, self.playback.conduct)?;
            let heard = self.wait(Some(&id), None)?;
            self.dialogue.note(&Note::Awaits(None))?;
            let answer = match heard {
                Heard::Answer(answer) => answer,
                Heard::Nothing => Value::Null,
                cancel => return Ok(cancel),
            };
            let allows = if protocol.asks_permission(&method) {
                validation::allows(protocol, request, &answer)
            } else {
                Ok(true)
            };
            if let Err(why) = &allows {
                self.dialogue.refuse(why)?;
            }
            if allows != Ok(true)
                && let Some(rest) = self.playback.after_a_denial.take()
            {
                let (turn, session) = (ids::turn_in(&rest.stdout), rest.recorded_session);
                self.go_on_with(&Recorded { text: rest.stdout, session, turn, request: None }, None);
            }
        }
        Ok(Heard::Nothing)
    }

    /// For the answer with this id, or this long, or else for a cancel. Other requests are answered meanwhile.
    fn wait(&mut self, id: Option<&Value>, patience: Option<Duration>) -> io::Result<Heard> {
        let end = patience.map(|patience| Instant::now() + patience);
        let left = || end.map(|end| end.saturating_duration_since(Instant::now()));
        while let Some(message) = self.dialogue.read(left())? {
            match (self.dialogue.protocol.kind(&message), self.dialogue.role(&message)) {
                (Kind::Response { id: answered }, _) if Some(&answered) == id => return Ok(Heard::Answer(message)),
                (_, Role::Cancel) => return Ok(Heard::Cancel(message)),
                (_, Role::Turn) => self.dialogue.waiting.push_back(message),
                _ => self.dialogue.answer(&message)?,
            }
        }
        std::thread::sleep(left().unwrap_or_default());
        Ok(Heard::Nothing)
    }

    fn end_cancelled(&mut self, cancel: &Value) -> io::Result<()> {
        let (called, protocol) = (self.dialogue.stand_in.called, self.dialogue.protocol);
        let ending = recorded::of_a_cancel(called, protocol, Role::Cancel);
        let ending = ending.ok_or_else(|| io::Error::other("there is no recording of a cancel"))?;
        let cancel_id = if let Kind::Request { id, .. } = protocol.kind(cancel) { Some(id) } else { None };
        self.go_on_with(&ending, cancel_id.as_ref());
        self.dialogue.note(&Note::Cancelled)?;
        self.dialogue.say(&String::from_iter(self.lines.iter().cloned()), Conduct::Plain)
    }
}
