//! Feeds a running CLI, reads it, and stops it in time. The harness records through this too.

use std::io::{self, Read, Write};
use std::process::{Child, ExitStatus};
use std::string::String;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::vec::Vec;
use std::{fmt, format, thread};

use crate::{Output, RunError};

const POLL: Duration = Duration::from_millis(10);
/// How long a CLI that was asked to end has for saving its session.
const END_GRACE: Duration = Duration::from_secs(2);
/// How long the pipes may stay open once the process group has ended. Only a process that left it waits this out.
const PIPE_GRACE: Duration = Duration::from_secs(2);
/// What a provider is told for a CLI that was stopped. A shell gives this for SIGTERM.
const STOPPED_CODE: i32 = 143;

/// Stops a turn from any thread. Its clones are one and the same, and it stays fired.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Sends the CLI SIGTERM, and two seconds later SIGKILL.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether it has fired.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A child with three pipes. Dropping it kills it and what it started.
pub trait Process {
    fn child(&mut self) -> &mut Child;
    fn status(&mut self) -> io::Result<Option<ExitStatus>>;
    fn ask_to_end(&mut self);
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    /// Of one stream.
    pub bytes: u64,
}

/// Why a CLI has no exit code of its own.
#[derive(Debug)]
pub enum Stop {
    OtherProgram(String),
    Io(io::Error),
    TimedOut(Duration),
    Cancelled,
    Killed(ExitStatus),
    TooMuchOutput(u64),
}

impl Stop {
    pub fn to_error(&self, binary: &str) -> RunError {
        RunError::new(format!("{binary} {self}"))
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherProgram(asked) => write!(out, "was not started: the provider asked for {asked:?} instead"),
            Self::Io(error) => write!(out, "could not start: {error}"),
            Self::TimedOut(time) => write!(out, "timed out after {:.0} s", time.as_secs_f64()),
            Self::Cancelled => out.write_str("was cancelled"),
            Self::Killed(status) => write!(out, "was killed ({status})"),
            Self::TooMuchOutput(bytes) => write!(out, "printed more than {} MiB, which is the limit", bytes >> 20),
        }
    }
}

#[derive(Clone, Copy)]
enum Stream {
    Stdout,
    Stderr,
}

/// `on_lines` takes the whole lines of stdout as they come. A CLI that was stopped keeps its output, and never exits 0.
pub fn to_the_end(
    mut process: impl Process,
    input: &str,
    bounds: Bounds,
    cancel: &Cancel,
    on_lines: &mut dyn FnMut(&str),
) -> (Output, Option<Stop>) {
    let (child, input) = (process.child(), String::from(input));
    let stdin = child.stdin.take();
    // A CLI may exit before it has read this. Its exit code then tells more than the broken pipe.
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    let (sender, chunks) = mpsc::sync_channel(64);
    forward(child.stdout.take(), Stream::Stdout, sender.clone());
    forward(child.stderr.take(), Stream::Stderr, sender);

    let (mut printed, started) = (Printed::default(), Instant::now());
    let mut asked: Option<(Stop, Instant)> = None;
    let exit = loop {
        match chunks.recv_timeout(POLL) {
            Ok((stream, chunk)) => printed.add(stream, &chunk, on_lines),
            Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL),
            Err(RecvTimeoutError::Timeout) => {}
        }
        match (process.status(), asked.take()) {
            _ if printed.exceeds(bounds.bytes) => break Err(Stop::TooMuchOutput(bounds.bytes)),
            (Ok(None), Some((stop, since))) if since.elapsed() < END_GRACE => asked = Some((stop, since)),
            (_, Some((stop, _))) => break Err(stop),
            // A death by signal has no code, and must never pass for 0.
            (Ok(Some(status)), None) => break status.code().ok_or(Stop::Killed(status)),
            (Err(error), None) => break Err(Stop::Io(error)),
            (Ok(None), None) if cancel.is_cancelled() || started.elapsed() >= bounds.time => {
                process.ask_to_end();
                let stop = if cancel.is_cancelled() { Stop::Cancelled } else { Stop::TimedOut(bounds.time) };
                asked = Some((stop, Instant::now()));
            }
            (Ok(None), None) => {}
        }
    };
    drop(process);
    let mut waited = Duration::ZERO;
    while waited < PIPE_GRACE && !printed.exceeds(bounds.bytes) {
        let since = Instant::now();
        let Ok((stream, chunk)) = chunks.recv_timeout(PIPE_GRACE - waited) else { break };
        waited += since.elapsed();
        printed.add(stream, &chunk, on_lines);
    }
    let exit = if printed.exceeds(bounds.bytes) { Err(Stop::TooMuchOutput(bounds.bytes)) } else { exit };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let exit_code = *exit.as_ref().unwrap_or(&STOPPED_CODE);
    (Output { stdout: text(&printed.stdout), stderr: text(&printed.stderr), exit_code }, exit.err())
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, chunks: SyncSender<(Stream, Vec<u8>)>) {
    thread::spawn(move || {
        let (Some(mut pipe), mut chunk) = (pipe, std::vec![0; 1 << 16]) else { return };
        while let Ok(length @ 1..) = pipe.read(&mut chunk)
            && chunks.send((stream, chunk[..length].into())).is_ok()
        {}
    });
}

#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// How much of stdout has gone out as whole lines.
    handed: usize,
}

impl Printed {
    fn add(&mut self, stream: Stream, chunk: &[u8], on_lines: &mut dyn FnMut(&str)) {
        let Stream::Stdout = stream else { return self.stderr.extend(chunk) };
        let before = self.stdout.len();
        self.stdout.extend(chunk);
        if let Some(newline) = chunk.iter().rposition(|byte| *byte == b'\n') {
            let end = before + newline + 1;
            on_lines(&String::from_utf8_lossy(&self.stdout[self.handed..end]));
            self.handed = end;
        }
    }

    fn exceeds(&self, bytes: u64) -> bool {
        self.stdout.len().max(self.stderr.len()) as u64 > bytes
    }
}
