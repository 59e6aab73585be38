//! One call of the glue: it answers the stand-ins, cancels where the case says so, and waits for the result.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::adapter::{Conduct, Observed, Offer, Playback};
use clausal_clauses::agent_cli::invocation_args;
use clausal_clauses::agent_cli::subject::Cli;
use clausal_clauses::core::text;
use clausal_clauses::formats::capture::dialogue::Protocol;
use clausal_kit::protocol::Call;
use clausal_kit::{Invocation, Output};
use serde_json::{Value, json};

use super::Prepared;
use super::glue::{Begun, Event, Glue};
use super::log::{self, Transcript};
use crate::launch::sealed::MOST_RUNS_IN_A_CALL;
use crate::stand_in::CHILD_TIME;
use crate::stand_in::messages::{self, Begin, Input, Note, Purpose, Start, Told};

/// How long a stand-in waits to see whether anything comes on stdin beside a prompt in an argument.
const STDIN_PATIENCE: Duration = Duration::from_secs(3);
/// A file that holds so many of the prompt's first bytes is meant to carry it.
const PROMPT_OPENING: usize = 8;
const STRAY_LINES_KEPT: usize = 3;
/// What an id that the adapter chose counts as, where the output has none.
const CHOSEN_ID: &str = "an-id-that-the-adapter-chose";

pub enum Ended {
    Returned(Value),
    /// How.
    Died(String),
    Hung(String),
}

/// What a call showed beside its result.
#[derive(Default)]
pub struct Facts {
    pub was_ready: bool,
    pub starts: usize,
    pub turns: usize,
    /// The arguments of the first start that was meant as a turn.
    pub turn_args: Option<Vec<String>>,
    pub protocol: Option<Protocol>,
    /// A turn began in another folder than the call's.
    pub ignores_cwd: bool,
    pub did: Vec<String>,
    /// Why the CLI would not take the arguments, or the folder.
    pub refusal: Option<String>,
    pub folder_refusal: Option<String>,
    /// What was asked for and has no recording.
    pub unrecorded: Vec<String>,
    /// The last lines of the glue's stdout that were no message.
    pub stray_lines: Vec<String>,
    pub stderr: String,
    pub waits_for_stdin: bool,
    /// The method of the CLI's request that is open.
    pub awaited: Option<String>,
    /// Why the CLI would refuse a message of the dialogue.
    pub invalid: Option<String>,
    pub outlived_the_cancel: bool,
}

struct InCall<'a> {
    adapter: &'a Prepared,
    glue: &'a mut Glue,
    call: &'a Call,
    cli: &'a dyn Cli,
    deadline: Instant,
    returned: Option<Value>,
    /// The stand-in that hangs, until it has ended.
    hanging: Option<usize>,
    is_cancelled: bool,
    played_at: Option<Instant>,
    /// By the id that the adapter chose, the recorded one.
    renamed: BTreeMap<String, String>,
    did: Vec<String>,
    transcript: Transcript,
    facts: Facts,
}

pub fn make(adapter: &Prepared, glue: &mut Glue, call: &Call, cli: &dyn Cli) -> (Ended, Facts) {
    let mut state = InCall {
        deadline: Instant::now() + adapter.table.deadlines.ready(),
        transcript: Transcript::new(adapter.keeps_transcripts),
        returned: None,
        hanging: None,
        is_cancelled: false,
        played_at: None,
        renamed: BTreeMap::new(),
        did: Vec::new(),
        facts: Facts::default(),
        adapter,
        glue,
        call,
        cli,
    };
    if state.glue.is_ready {
        state.send_the_call();
    }
    let ended = state.wait();
    state.finish(ended)
}

impl InCall<'_> {
    fn send_the_call(&mut self) {
        let (Call { host, request, .. }, place) = (self.call, &self.glue.place);
        let mut call = json!({"prompt": request.prompt, "cwd": place.cwd, "binary": place.binary});
        let model = host.pin.as_ref().and_then(|pin| pin.model.as_ref());
        let model = model.filter(|_| self.adapter.table.reports.contains(&Offer::Model));
        for (key, value) in [("model", model), ("sessionId", request.session_id.as_ref())] {
            value.into_iter().for_each(|value| call[key] = json!(value));
        }
        if self.cli.conduct() == Conduct::Missing {
            place.set_missing(true);
            self.did.push("was not there".into());
        }
        self.send(&json!({"call": call}), self.adapter.call_time());
    }

    fn send(&mut self, message: &Value, patience: Duration) {
        self.transcript.add("to the glue", || message.to_string());
        self.glue.send(message);
        self.deadline = Instant::now() + patience;
    }

    fn wait(&mut self) -> Ended {
        while (self.returned.is_none() || self.hanging.is_some()) && self.facts.invalid.is_none() {
            let left = self.deadline.checked_duration_since(Instant::now());
            match left.and_then(|left| self.glue.events.recv_timeout(left).ok()) {
                Some(Event::Line(line)) => self.read(&line),
                Some(Event::StdoutClosed) => return Ended::Died(self.glue.how_it_ended()),
                Some(Event::Connected(number, socket)) => drop(self.glue.stand_ins.insert(number, (socket, None))),
                Some(Event::Told(..)) if self.facts.starts.max(self.facts.turns) > MOST_RUNS_IN_A_CALL => {
                    return Ended::Hung(format!("started its CLI more than {MOST_RUNS_IN_A_CALL} times in one call"));
                }
                Some(Event::Told(number, told)) => self.answer(number, told),
                Some(Event::Gone(number)) => {
                    self.glue.stand_ins.remove(&number);
                    self.hanging.take_if(|hanging| *hanging == number);
                }
                None => break,
            }
        }
        self.facts.outlived_the_cancel = self.hanging.is_some();
        let deadlines = self.adapter.table.deadlines;
        self.returned.take().map(Ended::Returned).unwrap_or_else(|| {
            Ended::Hung(match () {
                () if !self.glue.is_ready => format!("did not say `ready` within {} s", deadlines.ready().as_secs()),
                () if let Some(why) = &self.facts.invalid => format!("sent a message that the CLI would refuse: {why}"),
                () if self.is_cancelled => {
                    format!("did not return within {} s of a cancel", deadlines.cancel().as_secs())
                }
                () => format!("hung for {} s", self.adapter.call_time().as_secs()),
            })
        })
    }

    /// Libraries log to stdout, perhaps with no line end before a message.
    fn read(&mut self, line: &str) {
        self.transcript.add("glue stdout", || line.into());
        let starts =
            [0].into_iter().chain(["{\"ready\"", "{\"return\""].into_iter().filter_map(|start| line.find(start)));
        let mut message =
            starts.filter_map(|at| serde_json::from_str::<Value>(&line[at..]).ok()).next().unwrap_or_default();
        if message.get("ready").is_some() && !self.glue.is_ready {
            self.glue.is_ready = true;
            self.send_the_call();
        } else if let Some(returned) = message.get_mut("return").filter(|_| self.glue.is_ready) {
            self.returned.get_or_insert(returned.take());
        } else if !line.trim().is_empty() {
            let strays = &mut self.facts.stray_lines;
            strays.push(line[..line.floor_char_boundary(1000)].trim_end().into());
            strays.drain(..strays.len().saturating_sub(STRAY_LINES_KEPT));
        }
    }

    fn answer(&mut self, number: usize, told: Told) {
        // A client may poll for ever.
        let is_progress =
            !matches!(told, Told::Note(Note::Heard(_) | Note::Said(_) | Note::Unrecorded(_) | Note::Invalid(_)));
        if self.glue.is_ready && !self.is_cancelled && is_progress {
            self.deadline = Instant::now() + self.adapter.call_time();
        }
        let Some((socket, mut begun)) = self.glue.stand_ins.remove(&number) else { return };
        let _stopped = socket.set_write_timeout(Some(self.adapter.call_time()));
        let _gone_already = match (told, &mut begun) {
            (Told::Begin(start, purpose), begun) => messages::send(&socket, &self.begin(start, purpose, begun)),
            (Told::Turn(input), Some(begun)) => messages::send(&socket, &self.turn(begun, input)),
            (Told::RefusedSession(input), Some(begun)) => {
                let is_refused = self.cli.conduct() == Conduct::RefusesTheSession;
                messages::send(&socket, &is_refused.then(|| self.turn(begun, input).ok()).flatten())
            }
            (Told::Turn(_) | Told::RefusedSession(_), None) => Ok(()),
            (Told::Note(note), _) => {
                self.note(number, note);
                messages::send(&socket, &())
            }
        };
        self.glue.stand_ins.insert(number, (socket, begun));
    }

    fn did(&mut self, what: String) {
        self.transcript.add("stand-in", || what.clone());
        self.did.push(what);
    }

    fn begin(&mut self, Start { args, mut env, cwd }: Start, purpose: Purpose, begun: &mut Option<Begun>) -> Begin {
        self.facts.starts += 1;
        // These say nothing of the turn.
        env.retain(|name, value| {
            self.glue.env.get(name) != Some(value) && !["PATH", "_", "SHLVL"].contains(&name.as_str())
        });
        let invocation = Invocation { binary: self.adapter.table.cli.name.clone(), args, stdin: None, env };
        self.transcript.add("started", || format!("{} (in {})", invocation_args::shown(&invocation), cwd.display()));
        match purpose {
            Purpose::Probe(probe) => self.did(format!("answered `{}`", text::clip(&probe.args.join(" "), 100))),
            Purpose::Unrecorded(asked) => {
                self.did(format!("had no recording of `{asked}`"));
                self.facts.unrecorded.push(asked);
            }
            Purpose::Refused { why, is_of_the_folder, answer } => {
                self.transcript.add("stand-in stderr", || answer.stderr);
                self.did(format!("refused to start, and exited {}", answer.exit_code));
                self.facts.turn_args.get_or_insert_with(|| invocation.args.clone());
                self.facts.folder_refusal = is_of_the_folder.then(|| why.clone());
                self.facts.refusal = Some(why);
                let _only_for_the_record = self.cli.run(invocation, None);
            }
            Purpose::Real => self.did(format!("started the real `{}`", invocation_args::shown(&invocation))),
            Purpose::Turn { protocol } => {
                let folder = self.glue.place.cwd.to_string_lossy();
                self.facts.ignores_cwd |=
                    cwd != self.glue.place.cwd && !invocation.args.iter().any(|it| it.contains(&*folder));
                self.facts.protocol = self.facts.protocol.or(protocol);
                self.facts.turn_args.get_or_insert_with(|| invocation.args.clone());
                let begin = self.begin_a_turn(&invocation.args);
                *begun = begin.declined.is_none().then_some(Begun {
                    invocation,
                    is_two_way: protocol.is_some(),
                    has_played: false,
                });
                return begin;
            }
        }
        Begin::default()
    }

    fn begin_a_turn(&mut self, args: &[String]) -> Begin {
        let (adapter, (selection, mode)) = (self.adapter, self.adapter.mode_of(args));
        let is_served =
            adapter.selection.get().map_or(mode.is_some() || adapter.has_own_captures, |it| *it == selection);
        if !is_served {
            self.did(format!("had no recording of `{selection}`"));
            self.facts.unrecorded.push(selection.clone());
            return Begin { declined: Some(format!("there is no recording of `{selection}`")), ..Begin::default() };
        }
        // A CLI that is started before the first call is no part of its case.
        let conduct = if self.glue.is_ready { self.cli.conduct() } else { Conduct::Plain };
        let reading = adapter.arguments.read_past_refusals(args).0;
        let waits =
            conduct == Conduct::AwaitsStdin && adapter.table.cli.stand_in.waits_for_stdin.contains(&reading.command);
        let patience = match adapter.leaves_stdin_open.load(Ordering::Relaxed) {
            true => Duration::ZERO,
            false => adapter.call_time() / 3,
        };
        Begin {
            conduct,
            stdin_ms: (!waits).then_some(patience.min(STDIN_PATIENCE).as_millis() as u64),
            reads_files: !args.iter().any(|arg| arg.contains(self.call.request.prompt.trim())),
            ..Begin::default()
        }
    }

    fn turn(&mut self, begun: &mut Begun, input: Input) -> Result<Playback, String> {
        (self.facts.turns, begun.has_played) = (self.facts.turns + 1, true);
        self.adapter.leaves_stdin_open.fetch_or(input.is_left_open, Ordering::Relaxed);
        let prompt = self.call.request.prompt.trim();
        let opening = &prompt[..prompt.floor_char_boundary(PROMPT_OPENING)];
        let file = input.files.into_iter().find(|file| file.contains(opening));
        if !begun.is_two_way {
            self.transcript.add("stand-in stdin", || input.stdin.clone());
            self.transcript.add("named file", || file.clone().unwrap_or_default());
        }
        let stdin = file.or(Some(input.stdin)).filter(|stdin| !stdin.is_empty());
        let Output { stdout, stderr, exit_code } =
            self.cli.run(Invocation { stdin, ..begun.invocation.clone() }, None).map_err(|error| error.message)?;
        let playback = Playback { stdout, stderr, exit_code, conduct: self.cli.conduct(), ..Playback::default() };
        self.transcript.add("stand-in stderr", || playback.stderr.clone());
        if !begun.is_two_way {
            self.transcript.add("stand-in stdout", || playback.stdout.clone());
        }
        self.did(log::played(&playback, begun.is_two_way));
        self.played_at = Some(Instant::now());
        Ok(playback)
    }

    fn note(&mut self, number: usize, note: Note) {
        match note {
            Note::Renamed { given, .. } if self.call.request.session_id.as_ref() == Some(&given) => {}
            Note::Renamed { recorded, given } => drop(self.renamed.insert(given, recorded.unwrap_or(CHOSEN_ID.into()))),
            Note::Heard(line) => self.transcript.add("stand-in stdin", || line),
            Note::Said(lines) => self.transcript.add("stand-in stdout", || lines),
            Note::Unrecorded(method) => {
                self.did(format!("had no recording of `{method}`"));
                self.facts.unrecorded.push(method);
            }
            Note::Invalid(why) => {
                self.did(format!("refused a message, as {why}"));
                self.facts.invalid.get_or_insert(why);
            }
            Note::Awaits(method) => self.facts.awaited = method,
            Note::Cancelled => drop(self.hanging.take()),
            Note::Hangs => {
                self.hanging = Some(number);
                if !std::mem::replace(&mut self.is_cancelled, true) {
                    self.send(&json!({"cancel": {}}), self.adapter.table.deadlines.cancel());
                }
            }
        }
    }

    fn finish(mut self, mut ended: Ended) -> (Ended, Facts) {
        if self.cli.conduct() == Conduct::Missing {
            self.glue.place.set_missing(false);
        }
        let returned = if let Ended::Returned(returned) = &ended { Some(returned.to_string()) } else { None };
        if self.cli.conduct() == Conduct::DiesAsked && self.facts.turns == 0 {
            self.did.push("died of SIGKILL with a request unanswered".into());
        }
        if let Ended::Returned(returned) = &mut ended
            && let Some(recorded) = returned["sessionId"].as_str().and_then(|id| self.renamed.get(id))
        {
            returned["sessionId"] = recorded.as_str().into();
        }
        let mut begun = self.glue.stand_ins.values().filter_map(|(_, begun)| begun.as_ref());
        let reading = begun.find(|begun| !begun.is_two_way && !begun.has_played).map(|it| it.invocation.clone());
        if let (Some(invocation), Ended::Hung(_)) = (reading, &ended) {
            self.facts.waits_for_stdin = true;
            self.did("waited for the end of stdin".into());
            let _only_for_the_record = self.cli.run(invocation, None);
        }
        let stderr = if matches!(ended, Ended::Died(_)) { self.glue.stderr.text() } else { self.glue.stderr.take() };
        self.transcript.add("glue stderr", || stderr.clone());
        self.cli.observe(Observed {
            did: self.did.clone(),
            stderr: stderr.clone(),
            transcript: self.transcript.finish(),
            returned,
            ended_at: jiff::Timestamp::now(),
            outlived_the_cancel: self.facts.outlived_the_cancel,
            waited_for_the_child: self.played_at.is_some_and(|at| at.elapsed() >= CHILD_TIME),
        });
        (ended, Facts { was_ready: self.glue.is_ready, stderr, did: self.did, ..self.facts })
    }
}
