//! JSON Lines to and from a child, with an allowance of time and output for each call.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::subject::Crash;
use clausal_clauses::core::text::{self, MIB};
use clausal_kit::protocol::FromProvider;
use jsonl::ReadError;
use serde::Serialize;

use super::runaway;
use super::watchdog::Watchdog;
use crate::sys::process::{Group, Tail};

const BASE_OUTPUT: u64 = 4 * MIB;
/// What is sent may come back as events, as the streams, as the reply and as a message.
const OUTPUT_PER_BYTE_SENT: u64 = 6;
const TIME_PER_MIB_SENT: Duration = Duration::from_secs(1);
const FLOODED: &str = "flooded: it wrote far more than it was given";

pub struct Pipes {
    // Dropped first, so that it never signals a process id that is free again.
    watchdog: Watchdog,
    group: Group,
    stdin: ChildStdin,
    stdout: io::Take<BufReader<ChildStdout>>,
    stderr: Tail,
    call_time: Duration,
    time_left: Duration,
}

impl Pipes {
    /// For stdin, stdout and stderr.
    pub fn streams() -> [Stdio; 3] {
        [Stdio::piped(), Stdio::piped(), Stdio::piped()]
    }

    pub fn open(mut group: Group, call_time: Duration) -> Self {
        let child = &mut group.child;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Self {
            watchdog: Watchdog::over(group.stopper.clone()),
            stdin,
            stdout: BufReader::with_capacity(1 << 16, stdout).take(BASE_OUTPUT),
            stderr: Tail::of(child.stderr.take(), 1000),
            call_time,
            time_left: call_time,
            group,
        }
    }

    pub fn renew_allowance(&mut self) {
        self.time_left = self.call_time;
        self.stdout.set_limit(BASE_OUTPUT);
    }

    /// Renews the allowance, with another time for this call and those that follow.
    pub fn allow(&mut self, call_time: Duration) {
        self.call_time = call_time;
        self.renew_allowance();
    }

    pub fn send(&mut self, message: &impl Serialize) -> Result<(), Crash> {
        let mut line = Vec::new();
        jsonl::write(&mut line, message).expect("messages serialise, and memory takes any write");
        self.time_left += TIME_PER_MIB_SENT.mul_f64(line.len() as f64 / MIB as f64);
        self.stdout.set_limit(self.stdout.limit() + OUTPUT_PER_BYTE_SENT * line.len() as u64);
        self.timed(|pipes| pipes.stdin.write_all(&line)).map_err(|_| self.why_it_ended())
    }

    pub fn receive(&mut self) -> Result<FromProvider, Crash> {
        let (message, start) = self.timed(|pipes| {
            let start = pipes.stdout.fill_buf().map(|bytes| bytes[..bytes.len().min(200)].to_vec());
            (jsonl::read(&mut pipes.stdout), start.unwrap_or_default())
        });
        message.map_err(|error| match error {
            _ if self.stdout.limit() == 0 => runaway(FLOODED),
            ReadError::Deserialize(error) if !error.is_eof() => {
                let start = String::from_utf8_lossy(&start);
                let start = text::shown(&start.lines().next());
                runaway(format!("wrote {start}, which is no protocol message: {}", text::json_problem(&error)))
            }
            _ => self.why_it_ended(),
        })
    }

    /// The next line, whatever it holds.
    pub fn receive_line(&mut self) -> Result<Vec<u8>, Crash> {
        let mut line = Vec::new();
        match self.timed(|pipes| pipes.stdout.read_until(b'\n', &mut line)) {
            Ok(_) if line.ends_with(b"\n") => Ok(line),
            _ if self.stdout.limit() == 0 => Err(runaway(FLOODED)),
            _ => Err(self.why_it_ended()),
        }
    }

    /// Closes the child's stdin, and gives it the time of one call to end by itself.
    pub fn finish(self) {
        let Self { watchdog, mut group, stdin, call_time, .. } = self;
        drop((watchdog, stdin));
        let _ = group.wait(call_time);
    }

    /// Only waiting for the provider counts against it, never the time that its CLI takes.
    fn timed<T>(&mut self, wait: impl FnOnce(&mut Self) -> T) -> T {
        let started = Instant::now();
        self.watchdog.set(Some(started + self.time_left));
        let result = wait(self);
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        if !self.time_left.is_zero() {
            self.watchdog.set(None);
        }
        result
    }

    fn why_it_ended(&mut self) -> Crash {
        if self.time_left.is_zero() {
            return runaway(format!("hung: it gave no result within {} s", self.call_time.as_secs()));
        }
        let how = match self.group.wait(Duration::from_secs(1)) {
            Ok(Some(status)) => format!("died ({status})"),
            _ => "broke its pipes".into(),
        };
        let stderr = self.stderr.text();
        let last_words = stderr.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("note:"));
        runaway(last_words.map_or(how.clone(), |words| format!("{how}: {}", text::clip(words.trim(), 300))))
    }
}
