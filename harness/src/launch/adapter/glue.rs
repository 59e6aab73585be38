//! A running glue and its stand-ins, as one queue of events.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Duration;

use clausal_kit::Invocation;
use serde_json::Value;

use super::Prepared;
use super::place::Place;
use crate::launch::Started;
use crate::launch::sealed::Pipes;
use crate::stand_in::messages::Told;
use crate::sys::os::{UnixListener, UnixStream};
use crate::sys::process::{Group, Tail};
use crate::sys::{IoContext, Result};

const STDERR_KEPT: usize = 8000;

pub enum Event {
    /// Of the glue's stdout.
    Line(String),
    StdoutClosed,
    /// Each stand-in has a number.
    Connected(usize, UnixStream),
    Told(usize, Told),
    Gone(usize),
}

/// A stand-in that has begun a turn.
pub struct Begun {
    pub invocation: Invocation,
    pub is_two_way: bool,
    pub has_played: bool,
}

pub struct Glue {
    pub zone: String,
    pub is_ready: bool,
    pub events: Receiver<Event>,
    pub stand_ins: BTreeMap<usize, (UnixStream, Option<Begun>)>,
    pub stderr: Tail,
    /// The variables that it was given.
    pub env: BTreeMap<String, String>,
    stdin: Sender<String>,
    // Dropped before its folders are.
    group: Group,
    pub place: Place,
}

impl Glue {
    pub fn start(adapter: &Prepared, zone: &str) -> Result<Self> {
        let place = Place::new(adapter)?;
        let listener = UnixListener::bind(&place.socket).cannot("listen at", &place.socket)?;
        let launch = place.launch(adapter, zone)?;
        let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
        let env = launch.command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?)))).collect();
        let program = launch.program().to_owned();
        let Started { mut group, listeners } = launch.spawn(Pipes::streams()).cannot("start", &program)?;
        if let Some(real) = &adapter.real {
            listeners.into_iter().for_each(&real.serve);
        }

        let ((sender, events), longest) = (mpsc::sync_channel(64), adapter.limits.capture_bytes());
        let (mut pipe, stdout) = group.child.stdin.take().zip(group.child.stdout.take()).expect("both are piped");
        let (stdin, to_write) = mpsc::channel::<String>();
        // A glue that reads nothing must not hold the check up.
        std::thread::spawn(move || to_write.iter().try_for_each(|line| pipe.write_all(line.as_bytes())));
        let lines = sender.clone();
        std::thread::spawn(move || {
            let events = lines_of(stdout, longest).map(|line| Event::Line(String::from_utf8_lossy(&line).into()));
            events.chain([Event::StdoutClosed]).all(|event| lines.send(event).is_ok())
        });
        std::thread::spawn(move || accept(&listener, &sender, longest));
        let stderr = Tail::of(group.child.stderr.take(), STDERR_KEPT);
        Ok(Self {
            zone: zone.into(),
            is_ready: false,
            events,
            stand_ins: BTreeMap::new(),
            stderr,
            env,
            stdin,
            group,
            place,
        })
    }

    pub fn send(&self, message: &Value) {
        // Some readers split lines at these too.
        let line = message.to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
        let _its_end_shows_on_stdout = self.stdin.send(line + "\n");
    }

    pub fn how_it_ended(&mut self) -> String {
        match self.group.wait(Duration::from_secs(2)) {
            Ok(Some(status)) => format!("ended ({status})"),
            _ => "closed its stdout".into(),
        }
    }
}

impl Drop for Glue {
    fn drop(&mut self) {
        // With no receiver, the next connection ends the thread that waits for them.
        self.events = mpsc::channel().1;
        let _ended_already = UnixStream::connect(&self.place.socket);
    }
}

/// A longer line comes in parts, none of which is a message.
fn lines_of(pipe: impl Read, longest: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut pipe = BufReader::with_capacity(1 << 16, pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        matches!(pipe.by_ref().take(longest).read_until(b'\n', &mut line), Ok(1..)).then_some(line)
    })
}

fn accept(listener: &UnixListener, events: &SyncSender<Event>, longest: u64) -> Option<()> {
    for (number, socket) in listener.incoming().enumerate() {
        let (socket, events) = (socket.ok()?, events.clone());
        events.send(Event::Connected(number, socket.try_clone().ok()?)).ok()?;
        std::thread::spawn(move || {
            let told = lines_of(socket, longest).map_while(|line| serde_json::from_slice(&line).ok());
            told.map(|told| Event::Told(number, told))
                .chain([Event::Gone(number)])
                .all(|event| events.send(event).is_ok())
        });
    }
    None
}
