use std::boxed::Box;
use std::path::PathBuf;
use std::string::String;
use std::{fmt, io};

use super::watch::Stop;
use crate::Turn;

/// Why a turn did not come to its own end.
///
/// A turn that was stopped keeps what the CLI had printed, and the session id with which to resume it.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The request has an option that needs this capability, which the provider does not claim. Nothing was run.
    Unclaimed(&'static str),
    /// No program has this name or path.
    NotInstalled(PathBuf),
    /// The provider asked for this program, which is not its CLI.
    OtherProgram(String),
    /// The CLI could not be started or waited for.
    Io(io::Error),
    /// The time of [`Run::timeout`](super::Run::timeout) ran out.
    TimedOut(Box<Turn>),
    /// The [`Cancel`](super::Cancel) fired.
    Cancelled(Box<Turn>),
    /// A signal from elsewhere ended the CLI.
    Killed(Box<Turn>),
    /// The CLI printed more than [`MOST_BYTES`](super::MOST_BYTES).
    TooMuchOutput(Box<Turn>),
}

impl Error {
    pub(super) fn of(stop: Stop, turn: Turn) -> Self {
        match stop {
            Stop::OtherProgram(program) => Self::OtherProgram(program),
            Stop::Io(error) => Self::Io(error),
            Stop::TimedOut(_) => Self::TimedOut(turn.into()),
            Stop::Cancelled => Self::Cancelled(turn.into()),
            Stop::Killed(_) => Self::Killed(turn.into()),
            Stop::TooMuchOutput(_) => Self::TooMuchOutput(turn.into()),
        }
    }

    /// What the provider made of a turn that was stopped.
    pub fn turn(&self) -> Option<&Turn> {
        match self {
            Self::TimedOut(turn) | Self::Cancelled(turn) | Self::Killed(turn) | Self::TooMuchOutput(turn) => Some(turn),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unclaimed(name) => write!(out, "the request needs `{name}`, which the provider does not claim"),
            Self::NotInstalled(program) => write!(out, "{program:?} is not installed, or not on PATH"),
            Self::OtherProgram(program) => write!(out, "the provider asked for {program:?}, which is not its CLI"),
            Self::Io(error) => write!(out, "the CLI could not be run: {error}"),
            Self::TimedOut(_) => out.write_str("the turn ran out of time"),
            Self::Cancelled(_) => out.write_str("the turn was cancelled"),
            Self::Killed(_) => out.write_str("a signal ended the CLI"),
            Self::TooMuchOutput(_) => write!(out, "the CLI printed more than {} MiB", super::MOST_BYTES >> 20),
        }
    }
}

impl std::error::Error for Error {}
