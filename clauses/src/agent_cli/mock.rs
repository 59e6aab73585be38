//! What `clausal mock` prints for one turn: a capture, with the user's reply, a fault and today's times.

use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};

use super::adapter::{Conduct, Playback};
use super::vary::{Shape, resets};
use super::{ParsedCapture, faults};
use crate::formats::capture::dialogue::{CANCEL, DENIED, PERMISSION, Protocol};
use crate::formats::capture::{Capture, NOTICE, Scenario};
use crate::formats::catalog::{ResetTime, probes};

const LONG_LINE: usize = 5_000_000;

/// Each is named as the code of `process` that finds an adapter which it breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    EarlyExit,
    SplitCharacter,
    LongLine,
    StderrFlood,
    StdinOpen,
    Killed,
    Missing,
    Cancel,
    CancelSigtermIgnored,
    UnansweredRequest,
    UnknownMessage,
    OutOfOrder,
    OpenRequest,
}

impl Fault {
    pub const ALL: [(Self, &str); 13] = [
        (Self::EarlyExit, "early-exit"),
        (Self::SplitCharacter, "split-character"),
        (Self::LongLine, "long-line"),
        (Self::StderrFlood, "stderr-flood"),
        (Self::StdinOpen, "stdin-open"),
        (Self::Killed, "killed"),
        (Self::Missing, "missing"),
        (Self::Cancel, "cancel"),
        (Self::CancelSigtermIgnored, "cancel-sigterm-ignored"),
        (Self::UnansweredRequest, "unanswered-request"),
        (Self::UnknownMessage, "unknown-message"),
        (Self::OutOfOrder, "out-of-order"),
        (Self::OpenRequest, "open-request"),
    ];

    pub fn conduct(self) -> Conduct {
        match self {
            Self::EarlyExit => Conduct::ExitsUnread,
            Self::SplitCharacter => Conduct::InPieces,
            Self::StdinOpen => Conduct::AwaitsStdin,
            Self::Killed | Self::OpenRequest => Conduct::Killed,
            Self::Missing => Conduct::Missing,
            Self::Cancel => Conduct::Hangs { ignores_sigterm: false },
            Self::CancelSigtermIgnored => Conduct::Hangs { ignores_sigterm: true },
            Self::OutOfOrder => Conduct::OutOfOrder,
            Self::LongLine | Self::StderrFlood | Self::UnansweredRequest | Self::UnknownMessage => Conduct::Plain,
        }
    }

    pub fn needs_a_dialogue(self) -> bool {
        matches!(self, Self::UnansweredRequest | Self::UnknownMessage | Self::OutOfOrder | Self::OpenRequest)
    }
}

pub struct Mocked<'a> {
    /// Finds a capture of the mode at hand.
    pub capture: &'a dyn Fn(&str) -> Option<Capture>,
    pub reply: Option<&'a str>,
    pub fault: Option<Fault>,
    pub reset_times: &'a [ResetTime],
    pub now: &'a dyn Fn() -> ZonedDateTime,
}

impl Mocked<'_> {
    /// The error names the capture that is missing.
    pub fn turn(&self, scenario: &str) -> Result<Playback, String> {
        let capture = match self.fault {
            Some(Fault::EarlyExit) => {
                let is_early = |capture: &ParsedCapture| capture.stdout.lines.is_empty();
                let mut early =
                    ["failure-settings", probes::REFUSAL].into_iter().filter_map(|name| self.parsed(name).ok());
                early.find(is_early).map_or_else(|| self.parsed("failure"), Ok)?
            }
            Some(Fault::UnansweredRequest | Fault::OpenRequest) => self.parsed(PERMISSION)?,
            _ => self.parsed(scenario)?,
        };
        let capture = ParsedCapture::new(0, self.adjusted(capture));
        let saved = &capture.saved;
        let mut playback = Playback {
            stdout: saved.stdout.clone(),
            stderr: saved.stderr.clone(),
            exit_code: saved.meta.exit_code,
            conduct: self.fault.map_or_else(|| conduct_of(saved), Fault::conduct),
            recorded_session: session_of(&capture),
            after_a_denial: capture.until_it_asks().and_then(|_| self.after_a_denial()),
            ..Playback::default()
        };
        match self.fault {
            Some(Fault::LongLine) => match self.with_long_output(&capture) {
                Some(stdout) => playback.stdout = stdout,
                None => playback.stderr += &(faults::filling(LONG_LINE) + "\n"),
            },
            Some(Fault::StderrFlood) => playback.stderr += &faults::flood(),
            Some(Fault::Killed) => playback.stdout = capture.unfinished().into(),
            Some(Fault::Cancel | Fault::CancelSigtermIgnored) => playback.stdout = capture.opening().into(),
            Some(Fault::OpenRequest) => playback.stdout = capture.until_it_asks().unwrap_or_default().into(),
            Some(Fault::UnknownMessage) => {
                let stdout = capture.with_unknown_message(true).unwrap_or(playback.stdout);
                let asking = ParsedCapture::new(0, Capture { stdout, ..saved.clone() });
                playback.stdout = asking.with_unknown_message(false).unwrap_or(asking.saved.stdout);
            }
            _ => {}
        }
        Ok(playback)
    }

    fn after_a_denial(&self) -> Option<Box<Playback>> {
        let denied = ParsedCapture::new(0, self.adjusted(self.parsed(DENIED).ok()?));
        let stdout = denied.stdout.text[denied.until_it_asks()?.len()..].into();
        Some(Box::new(Playback { stdout, recorded_session: session_of(&denied), ..Playback::default() }))
    }

    fn parsed(&self, name: &str) -> Result<ParsedCapture, String> {
        (self.capture)(name).map(|capture| ParsedCapture::new(0, capture.turn_only())).ok_or_else(|| name.into())
    }

    fn adjusted(&self, capture: ParsedCapture) -> Capture {
        let mut saved = capture.saved.clone();
        if let Some((new, old)) = self.reply.zip(capture.reply()) {
            let places = capture.reply_places(self.parsed("hello").ok().as_ref());
            // Plain text shows no place for a reply of several lines, and may echo the reply on stderr.
            let in_text = |text: &str, is_stdout: bool| {
                let is_alone = |at: &usize| {
                    let (before, after) =
                        (text[..*at].rsplit('\n').next().unwrap_or_default(), &text[at + old.len()..]);
                    // Some CLIs put a bullet before it, or pad the line.
                    let is_bare = before.is_empty() || (is_stdout && !before.contains(char::is_alphanumeric));
                    is_bare && after.lines().next().is_none_or(|rest| rest.trim().is_empty())
                };
                let at = text.rmatch_indices(old).map(|(at, _)| at).find(is_alone);
                at.map_or(text.into(), |at| [&text[..at], new, &text[at + old.len()..]].concat())
            };
            saved.stdout = match places.is_empty() || capture.stdout.is_abridged {
                false => capture.stdout.planted(&places, new),
                true if capture.stdout.shape == Shape::Text => in_text(&saved.stdout, true),
                true => saved.stdout.replace(&capture.stdout.spelt(old), &capture.stdout.spelt(new)),
            };
            saved.stderr = in_text(&saved.stderr, false);
        }
        for stream in [&mut saved.stdout, &mut saved.stderr].into_iter().filter(|_| capture.saved.is_limit()) {
            *stream = resets::moved(stream, &capture.saved.meta, self.reset_times, &(self.now)());
        }
        saved
    }

    /// In the output of its own tool, or of one that runs first.
    fn with_long_output(&self, capture: &ParsedCapture) -> Option<String> {
        capture.with_long_output(LONG_LINE).filter(|_| capture.is(Scenario::ToolNotice)).or_else(|| {
            let (stdout, _) = capture.after_tool(&self.parsed("tool-notice").ok()?, NOTICE)?;
            ParsedCapture::new(0, Capture { stdout, ..capture.saved.clone() }).with_long_output(LONG_LINE)
        })
    }
}

fn session_of(capture: &ParsedCapture) -> Option<String> {
    capture.saved.meta.observed.get("session").and_then(|id| id.as_str()).or(capture.given_id()).map(String::from)
}

/// How a capture is played where no fault says otherwise.
pub fn conduct_of(capture: &Capture) -> Conduct {
    match capture.meta.dialogue.as_ref().map(|dialogue| dialogue.protocol) {
        Some(Protocol::AppServer | Protocol::Acp) if capture.scenario == Some(Scenario::BadSession) => {
            Conduct::RefusesTheSession
        }
        Some(_) if capture.name == CANCEL => Conduct::Hangs { ignores_sigterm: false },
        _ => Conduct::Plain,
    }
}
