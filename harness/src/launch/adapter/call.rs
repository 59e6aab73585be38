//! One call of the glue: it answers the stand-ins, cancels where the case says so, and waits for the result.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::adapter::{Conduct, Observed, Offer};
use clausal_clauses::agent_cli::invocation_args;
use clausal_clauses::agent_cli::subject::Cli;
use clausal_clauses::core::text;
use clausal_kit::Invocation;
use clausal_kit::protocol::Call;
use serde_json::{Value, json};

use super::Prepared;
use super::glue::{Begun, Event, Glue};
use super::log::{self, Transcript};
use crate::launch::sealed::MOST_RUNS_IN_A_CALL;
use crate::stand_in::CHILD_TIME;
use crate::stand_in::messages::{self, Begin, Input, Note, Playback, Purpose, Start, Told};

/// How long a stand-in waits to see whether anything comes on stdin beside a prompt in an argument.
const STDIN_PATIENCE_MS: u64 = 3000;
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
    pub is_two_way: bool,
    /// A turn began in another folder than the call's.
    pub ignores_cwd: bool,
    /// Why the CLI would not take the arguments, or the folder.
    pub refusal: Option<String>,
    pub folder_refusal: Option<String>,
    /// What was asked for and has no recording.
    pub unrecorded: Vec<String>,
    /// The last lines of the glue's stdout that were no message.
    pub stray_lines: Vec<String>,
    pub stderr: String,
    pub waits_for_stdin: bool,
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
        self.send(&json!({"call": call}), self.adapter.table.deadlines.call());
    }

    fn send(&mut self, message: &Value, patience: Duration) {
        self.transcript.add("to the glue", || message.to_string());
        self.glue.send(message);
        self.deadline = Instant::now() + patience;
    }

    fn wait(&mut self) -> Ended {
        while self.returned.is_none() || self.hanging.is_some() {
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
                () if self.is_cancelled => {
                    format!("did not return within {} s of a cancel", deadlines.cancel().as_secs())
                }
                () => format!("hung for {} s", deadlines.call().as_secs()),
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
        let is_progress = !matches!(told, Told::Note(Note::Answered { .. }));
        if self.glue.is_ready && !self.is_cancelled && is_progress {
            self.deadline = Instant::now() + self.adapter.table.deadlines.call();
        }
        let Some((socket, mut begun)) = self.glue.stand_ins.remove(&number) else { return };
        let _stopped = socket.set_write_timeout(Some(self.adapter.table.deadlines.call()));
        let _gone_already = match (told, &mut begun) {
            (Told::Begin(start, purpose), begun) => messages::send(&socket, &self.begin(start, purpose, begun)),
            (Told::Turn(input), Some(begun)) => messages::send(&socket, &self.turn(begun, input)),
            (Told::Turn(_), None) => Ok(()),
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
            Purpose::Turn { is_two_way } => {
                let folder = self.glue.place.cwd.to_string_lossy();
                self.facts.ignores_cwd |=
                    cwd != self.glue.place.cwd && !invocation.args.iter().any(|it| it.contains(&*folder));
                self.facts.is_two_way |= is_two_way;
                self.facts.turn_args.get_or_insert_with(|| invocation.args.clone());
                let begin = self.begin_a_turn(&invocation.args);
                *begun = begin.declined.is_none().then_some(Begun { invocation, is_two_way, has_played: false });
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
        let waits =
            self.cli.conduct() == Conduct::AwaitsStdin && !adapter.table.cli.stand_in.waits_for_stdin.is_empty();
        let patience = if adapter.leaves_stdin_open.load(Ordering::Relaxed) { 0 } else { STDIN_PATIENCE_MS };
        Begin {
            declined: None,
            exits_unread: self.cli.conduct() == Conduct::ExitsUnread,
            stdin_ms: (!waits).then_some(patience),
            reads_files: !args.iter().any(|arg| arg.contains(self.call.request.prompt.trim())),
        }
    }

    fn turn(&mut self, begun: &mut Begun, Input { stdin, is_left_open, files }: Input) -> Result<Playback, String> {
        (self.facts.turns, begun.has_played) = (self.facts.turns + 1, true);
        self.adapter.leaves_stdin_open.fetch_or(is_left_open, Ordering::Relaxed);
        self.transcript.add("stand-in stdin", || stdin.clone());
        files.iter().for_each(|file| self.transcript.add("named file", || file.clone()));
        let stdin = Some(stdin + &files.concat()).filter(|stdin| !stdin.is_empty());
        let output = self.cli.run(Invocation { stdin, ..begun.invocation.clone() }, None).map_err(|it| it.message)?;
        let conduct = self.cli.conduct();
        let playback = Playback { stdout: output.stdout, stderr: output.stderr, exit_code: output.exit_code, conduct };
        self.transcript.add("stand-in stderr", || playback.stderr.clone());
        self.transcript.add("stand-in stdout", || playback.stdout.clone());
        self.did(log::played(&playback, begun.is_two_way));
        self.played_at = Some(Instant::now());
        Ok(playback)
    }

    fn note(&mut self, number: usize, note: Note) {
        match note {
            Note::Renamed { given, .. } if self.call.request.session_id.as_ref() == Some(&given) => {}
            Note::Renamed { recorded, given } => drop(self.renamed.insert(given, recorded.unwrap_or(CHOSEN_ID.into()))),
            Note::Answered { asked, answer } => {
                self.transcript.add("stand-in stdin", || asked);
                self.transcript.add("stand-in stdout", || answer);
            }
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
            did: self.did,
            stderr: stderr.clone(),
            transcript: self.transcript.finish(),
            ended_at: jiff::Timestamp::now(),
            outlived_the_cancel: self.facts.outlived_the_cancel,
            waited_for_the_child: self.played_at.is_some_and(|at| at.elapsed() >= CHILD_TIME),
        });
        (ended, Facts { was_ready: self.glue.is_ready, stderr, ..self.facts })
    }
}
