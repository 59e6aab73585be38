//! One call of a provider, and what stands in for its CLI.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;

use clausal_kit::protocol::{Call, Method};
use clausal_kit::{Invocation, McpServer, Output, Pin, Request, RunError};

use super::adapter::{Conduct, Observed, Offer};
use super::invocation_args;
use super::parsed_capture::ParsedCapture;
use super::replay_result::ReplayResult;
use super::subject::{Cli, Need, Subject, is_probe};
use super::vary::digits;

/// A provider that retries without end is stopped by its deadline. Until then, this many are kept.
const MOST_INVOCATIONS: usize = 32;
const MOST_EVENTS: usize = 4096;
const RESEEDING_MS: i64 = 1_001;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    /// It prints its output, and then the runner fails.
    Killed,
    TimedOut,
    Cancelled,
    /// The runner fails at once.
    NotFound,
}

impl Ending {
    pub fn runner_error(self) -> &'static str {
        match self {
            Self::Exit(_) => "",
            Self::Killed => "the CLI was killed by SIGKILL",
            Self::TimedOut => "the CLI timed out",
            Self::Cancelled => "the turn was cancelled",
            Self::NotFound => "the CLI was not found (ENOENT)",
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(formatter, "exit{code}"),
            Self::Killed => formatter.write_str("killed"),
            Self::TimedOut => formatter.write_str("timeout"),
            Self::Cancelled => formatter.write_str("cancelled"),
            Self::NotFound => formatter.write_str("not-found"),
        }
    }
}

#[derive(Clone)]
pub struct Replay<'a> {
    pub capture: &'a ParsedCapture,
    pub call: Call,
    pub stdout: Cow<'a, str>,
    pub stderr: Cow<'a, str>,
    pub ending: Ending,
    /// This many bytes of stdout arrive while the CLI still runs.
    pub early_bytes: usize,
    pub conduct: Conduct,
    changes: Vec<String>,
}

impl<'a> Replay<'a> {
    /// The call as it was recorded.
    pub fn new(capture: &'a ParsedCapture, binary: &str) -> Self {
        Self {
            capture,
            call: capture.saved.call(binary, 1),
            stdout: capture.stdout.text.as_str().into(),
            stderr: capture.stderr.text.as_str().into(),
            ending: Ending::Exit(capture.saved.meta.exit_code),
            early_bytes: 0,
            conduct: super::mock::conduct_of(&capture.saved),
            changes: Vec::new(),
        }
    }

    /// Not abridged.
    pub fn whole(self) -> Self {
        let capture = &self.capture.saved;
        Self { stdout: capture.stdout.as_str().into(), stderr: capture.stderr.as_str().into(), ..self }
    }

    /// With its epoch times moved by whole days, so that those which lay ahead do so now.
    pub fn on_a_later_day(self) -> Self {
        const DAY: i64 = 86_400;
        let then = self.capture.saved.meta.captured_at;
        let days = (jiff::Timestamp::now().as_second() - then.as_second()).div_euclid(DAY) + 1;
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|text| digits::later(text, then, days * DAY));
        self.stdout(stdout).stderr(stderr)
    }

    /// Adds to the variation that a finding states.
    pub fn under(mut self, change: impl Into<String>) -> Self {
        self.changes.push(change.into());
        self
    }

    pub fn stdout(self, stdout: impl Into<Cow<'a, str>>) -> Self {
        Self { stdout: stdout.into(), ..self }
    }

    pub fn stderr(self, stderr: impl Into<Cow<'a, str>>) -> Self {
        Self { stderr: stderr.into(), ..self }
    }

    pub fn silent(self) -> Self {
        self.stdout("").stderr("").under("the CLI prints nothing")
    }

    /// Replaces a text throughout both streams.
    pub fn replacing(self, old: &str, new: &str) -> Self {
        let (stdout, stderr) = (self.stdout.replace(old, new), self.stderr.replace(old, new));
        self.stdout(stdout).stderr(stderr).under(format!("`{old}` is replaced by `{new}` throughout the output"))
    }

    pub fn ending(self, ending: Ending) -> Self {
        let change = match ending {
            _ if ending == self.ending => return self,
            Ending::Exit(code) => format!("the CLI exits {code}"),
            Ending::Killed => "the CLI is killed".into(),
            Ending::TimedOut => "the CLI times out".into(),
            Ending::Cancelled => "the host cancels the turn".into(),
            Ending::NotFound => "the CLI cannot start".into(),
        };
        Self { ending, ..self }.under(change)
    }

    pub fn conduct(self, conduct: Conduct, change: &str) -> Self {
        Self { conduct, ..self }.under(change)
    }

    pub fn method(mut self, method: Method) -> Self {
        self.call.method = method;
        self
    }

    pub fn asking(mut self, change: impl FnOnce(&mut Request)) -> Self {
        change(&mut self.call.request);
        self
    }

    pub fn pin(mut self, pin: Option<Pin>) -> Self {
        self.call.host.pin = pin;
        self
    }

    pub fn mcp(mut self, server: Option<McpServer>) -> Self {
        self.call.host.mcp = server;
        self
    }

    pub fn platform(mut self, platform: &str) -> Self {
        self.call.host.platform = platform.into();
        self
    }

    /// Another seed and another moment, so that a new id comes out differently.
    pub fn reseeded(mut self) -> Self {
        self.call.seed += 1;
        self.call.host.now += RESEEDING_MS;
        self
    }

    /// On the provider that took the last call.
    pub fn continuing(mut self) -> Self {
        self.call.fresh = false;
        self
    }

    /// What its changes to the recorded call ask of the provider.
    pub fn needs(&self) -> impl Iterator<Item = Need> + use<> {
        let (host, meta) = (&self.call.host, &self.capture.saved.meta);
        let is_another_platform = host.platform != "linux" && Some(&host.platform) != meta.platform.as_ref();
        let is_another_time = host.now.abs_diff(meta.captured_at.as_millisecond()) > RESEEDING_MS.unsigned_abs()
            || host.time_zone != meta.time_zone.as_deref().unwrap_or("UTC");
        let is_hosted = host.mcp.is_some()
            || self.call.method != Method::Execute
            || [Ending::TimedOut, Ending::Cancelled].contains(&self.ending);
        let needs = [
            (is_hosted, Need::Host),
            (is_another_platform, Need::Platform),
            (is_another_time, Need::Clock),
            (self.call.request.session_id.is_some(), Need::Reported(Offer::Resume)),
            (host.pin.is_some(), Need::Reported(Offer::Model)),
        ];
        needs.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, need)| need)
    }

    pub fn variation(&self) -> Option<String> {
        (!self.changes.is_empty()).then(|| self.changes.join("; "))
    }

    /// `echo` is for a CLI that is told its session id, and prints that back.
    pub fn play(&self, subject: &mut dyn Subject, echo: Option<Echo<'_>>) -> ReplayResult {
        let cli = StandIn { replay: self, echo, seen: RefCell::default() };
        let result = subject.call(&self.call, &cli);
        ReplayResult::new(self, result, cli.seen.into_inner())
    }
}

#[derive(Clone, Copy)]
pub struct Echo<'a> {
    /// The word that stands before the id in an invocation.
    pub carrier: &'a str,
    pub recorded_id: &'a str,
}

/// What the stand-in saw during one call.
#[derive(Default)]
pub struct Seen {
    pub invocations: Vec<Invocation>,
    pub live_events: usize,
    /// They are kept only where lines arrive early.
    pub events: Vec<String>,
    is_feeding: bool,
    /// The streams, where they differ from the replay's.
    pub echoed: Option<[String; 2]>,
    pub observed: Option<Observed>,
}

struct StandIn<'a> {
    replay: &'a Replay<'a>,
    echo: Option<Echo<'a>>,
    seen: RefCell<Seen>,
}

impl StandIn<'_> {
    fn streams_for(&self, invocation: &Invocation) -> [String; 2] {
        let streams = [&self.replay.stdout, &self.replay.stderr];
        let told =
            self.echo.and_then(|echo| Some((echo.recorded_id, invocation_args::word_after(invocation, echo.carrier)?)));
        let Some((recorded, new)) = told else { return streams.map(ToString::to_string) };
        let echoed = streams.map(|stream| stream.replace(recorded, &new));
        self.seen.borrow_mut().echoed = Some(echoed.clone());
        echoed
    }
}

impl Cli for StandIn<'_> {
    fn run(&self, invocation: Invocation, stream: Option<&mut dyn FnMut(&str)>) -> Result<Output, RunError> {
        let replay = self.replay;
        let asks_version = replay.call.method == Method::IsAvailable || is_probe(&invocation);
        let [mut stdout, stderr] = match asks_version {
            true => {
                [format!("{}\n", replay.capture.saved.meta.cli_version.as_deref().unwrap_or("1.0.0")), String::new()]
            }
            false => self.streams_for(&invocation),
        };
        let ending = match replay.ending {
            ending if !asks_version || replay.call.method == Method::IsAvailable => ending,
            Ending::NotFound => Ending::NotFound,
            _ => Ending::Exit(0),
        };
        {
            let mut seen = self.seen.borrow_mut();
            if seen.invocations.len() < MOST_INVOCATIONS {
                seen.invocations.push(invocation);
            }
        }
        let early_bytes = match ending {
            Ending::Killed | Ending::TimedOut | Ending::Cancelled => stdout.len(),
            Ending::Exit(_) if !asks_version => replay.early_bytes,
            _ => 0,
        };
        let last_early_line = stdout.bytes().take(early_bytes).rposition(|byte| byte == b'\n');
        if let (Some(stream), Some(end)) = (stream, last_early_line) {
            self.seen.borrow_mut().is_feeding = true;
            stream(stdout.drain(..=end).as_str());
            self.seen.borrow_mut().is_feeding = false;
        }
        match ending {
            Ending::Exit(exit_code) => Ok(Output { stdout, stderr, exit_code }),
            failed => Err(RunError::new(failed.runner_error())),
        }
    }

    fn event(&self, event: &str) {
        let mut seen = self.seen.borrow_mut();
        if self.replay.early_bytes > 0 && seen.events.len() < MOST_EVENTS {
            seen.events.push(event.into());
        }
        seen.live_events += usize::from(seen.is_feeding);
    }

    fn conduct(&self) -> Conduct {
        self.replay.conduct
    }

    fn observe(&self, observed: Observed) {
        self.seen.borrow_mut().observed = Some(observed);
    }
}
