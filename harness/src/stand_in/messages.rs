//! What a stand-in is told, and what it tells.

use std::collections::BTreeMap;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use clausal_clauses::agent_cli::adapter::{Conduct, Playback};
use clausal_clauses::formats::capture::dialogue::Protocol;
use clausal_clauses::formats::catalog::probes::Probe;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mock::MockOrders;
use crate::sys::os::UnixStream;

/// What holds for all of its starts.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub cli: String,
    pub release: String,
    /// Starts that begin with these arguments are no turn.
    pub probes: Vec<Probe>,
    pub origin: Origin,
}

/// Where its output comes from.
#[derive(Serialize, Deserialize)]
pub enum Origin {
    /// The socket of a running check.
    Check(PathBuf),
    Mock(MockOrders),
    /// The real CLI, with these variables. The check at the socket is told of each start.
    Real {
        socket: PathBuf,
        program: PathBuf,
        env: Vec<(String, String)>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
}

impl Start {
    pub fn now(args: Vec<String>) -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let env = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        Self { args, env, cwd: text(std::env::current_dir().unwrap_or_default().into()).into() }
    }
}

/// What the CLI would make of its arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Purpose {
    Probe(Probe),
    Refused {
        why: String,
        is_of_the_folder: bool,
        answer: Probe,
    },
    /// It is no turn, and no answer is recorded.
    Unrecorded(String),
    Turn {
        protocol: Option<Protocol>,
    },
    /// The real CLI will say.
    Real,
}

/// How to go on with a turn.
#[derive(Default, Serialize, Deserialize)]
pub struct Begin {
    /// Why there is no recording to play.
    pub declined: Option<String>,
    pub conduct: Conduct,
    /// Nothing is known of when this CLI reads stdin, and it was given none when it was recorded.
    pub skips_stdin: bool,
    /// Where an argument holds a prompt, wait only this long for stdin, whatever the CLI would do.
    pub stdin_ms: Option<u64>,
    /// The prompt may stand in a file that an argument names.
    pub reads_files: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Input {
    pub stdin: String,
    pub is_left_open: bool,
    /// The texts of the files that its arguments name.
    pub files: Vec<String>,
    /// The session that a message of a dialogue names.
    pub session: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Note {
    /// It prints the id that the client knows, in place of the recorded one.
    Renamed {
        recorded: Option<String>,
        given: String,
    },
    /// A line of a dialogue that it has read.
    Heard(String),
    /// Lines of a dialogue that it is about to print.
    Said(String),
    /// A request of the client for which it has no answer.
    Unrecorded(String),
    /// Why the CLI would refuse a message of the client.
    Invalid(String),
    /// The method of its own request that is open, or `None` once that is answered.
    Awaits(Option<String>),
    Hangs,
    /// The client has ended the turn that hung, in the protocol's way.
    Cancelled,
}

/// Where a stand-in gets its recordings.
pub trait Source {
    fn begin(&mut self, start: &Start, purpose: &Purpose) -> io::Result<Begin>;

    /// The inner error says why there is no recording.
    fn turn(&mut self, input: &Input) -> io::Result<Result<Playback, String>>;

    /// [`Self::turn`], if the next one is the refusal of a request that resumes a session.
    fn refused_session(&mut self, input: &Input) -> io::Result<Option<Playback>>;

    fn note(&mut self, note: &Note) -> io::Result<()>;
}

/// Each is answered with one line, so that the check knows of it before the adapter can.
#[derive(Debug, Deserialize)]
pub enum Told {
    Begin(Start, Purpose),
    Turn(Input),
    RefusedSession(Input),
    Note(Note),
}

/// A running check. The socket closes when the stand-in ends, however that is.
pub(super) struct Remote(BufReader<UnixStream>);

impl Remote {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        Ok(Self(BufReader::with_capacity(1 << 16, UnixStream::connect(socket)?)))
    }

    fn ask<T: DeserializeOwned>(&mut self, told: &str, message: impl Serialize) -> io::Result<T> {
        send(self.0.get_ref(), &BTreeMap::from([(told, message)]))?;
        jsonl::read(&mut self.0).map_err(io::Error::other)
    }
}

/// In one write.
pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::Write::write_all(&mut socket, &line)
}

impl Source for Remote {
    fn begin(&mut self, start: &Start, purpose: &Purpose) -> io::Result<Begin> {
        self.ask("Begin", (start, purpose))
    }

    fn turn(&mut self, input: &Input) -> io::Result<Result<Playback, String>> {
        self.ask("Turn", input)
    }

    fn refused_session(&mut self, input: &Input) -> io::Result<Option<Playback>> {
        self.ask("RefusedSession", input)
    }

    fn note(&mut self, note: &Note) -> io::Result<()> {
        self.ask("Note", note)
    }
}
