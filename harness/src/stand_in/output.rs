//! Printing a recording as the CLI would, or in one of the ways that `process` tries.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::adapter::{Conduct, Playback};
use regex::Regex;

use super::messages::Note;
use super::{Called, StandIn, ids};
use crate::sys::os;

/// How long the child of [`Conduct::LeavesAChild`] lives.
pub const CHILD_TIME: Duration = Duration::from_secs(1);
/// What a pipe is sure to hold.
const PIPE_BYTES: usize = 1 << 16;
/// An adapter may read only once the CLI has ended.
const READ_PATIENCE: Duration = Duration::from_secs(3);
/// So that a mock which nobody ends does not stay for ever.
const LONGEST_HANG: Duration = Duration::from_secs(3600);
const MOST_CUTS: usize = 8;

/// A CLI whose reader has gone goes on to its exit.
pub fn print(stdout: &str, stderr: &str) {
    let _unread = (io::stderr().write_all(stderr.as_bytes()), write(stdout.as_bytes()));
}

fn write(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}

/// What comes before a turn's stdout.
pub fn begin(playback: &Playback) {
    if playback.conduct == (Conduct::Hangs { ignores_sigterm: true }) {
        os::ignore_sigterm();
    }
    print("", &playback.stderr);
}

/// A part of a turn's stdout.
pub fn deliver(stdout: &str, conduct: Conduct) {
    let is_in_pieces = conduct == Conduct::InPieces;
    let _unread = if is_in_pieces { write_in_pieces(stdout.as_bytes()) } else { write(stdout.as_bytes()) };
    // Otherwise chance would decide whether an adapter that stops at the exit has read all.
    if is_in_pieces || stdout.len() > PIPE_BYTES {
        wait_until_read();
    }
}

/// It returns unless the CLI hangs or is killed.
pub fn end(conduct: Conduct) -> io::Result<()> {
    match conduct {
        Conduct::Hangs { .. } => {
            std::thread::sleep(LONGEST_HANG);
            os::die_of_sigkill()
        }
        Conduct::Killed | Conduct::DiesAsked => os::die_of_sigkill(),
        Conduct::LeavesAChild => {
            let seconds = CHILD_TIME.as_secs().to_string();
            Command::new("/bin/sleep").arg(seconds).stdin(Stdio::null()).spawn().map(drop)
        }
        _ => Ok(()),
    }
}

/// With the session id that the client knows. It also writes the file that the arguments ask for.
///
/// `session` is the id that a message of a dialogue names.
pub fn as_asked(stand_in: &mut StandIn<'_>, mut playback: Playback, session: Option<&str>) -> io::Result<Playback> {
    let Called { cli, reading, mode, .. } = stand_in.called;
    let facts = &cli.stand_in;
    let last_match = |pattern: &String, text: &str| {
        Some(Regex::new(pattern).ok()?.captures_iter(text).last()?.get(1)?.as_str().to_owned())
    };
    let chosen = session.or_else(|| reading.value(facts.new_session.as_ref()?));
    if let Some(given) = chosen.map(String::from).or(playback.session.clone()) {
        let recorded = playback.recorded_session.clone().or_else(|| match (&mode?.session, mode?.protocol) {
            (Some(pattern), _) => [&playback.stdout, &playback.stderr].iter().find_map(|it| last_match(pattern, it)),
            (None, protocol) => ids::session_in(protocol?, &playback.stdout),
        });
        for (stream, recorded) in [&mut playback.stdout, &mut playback.stderr].into_iter().zip([&recorded; 2]) {
            *stream = ids::replaced(stream, recorded.as_deref(), &given);
        }
        playback.session = Some(given.clone());
        stand_in.source.note(&Note::Renamed { recorded, given })?;
    }
    let has_ended_well =
        playback.exit_code == 0 && !matches!(playback.conduct, Conduct::Killed | Conduct::Hangs { .. });
    if let Some(file) = facts.reply_file.as_ref().and_then(|flag| reading.value(flag)).filter(|_| has_ended_well) {
        let reply = match mode.and_then(|mode| mode.reply.as_ref()) {
            Some(pattern) => last_match(pattern, &playback.stdout).and_then(|json| serde_json::from_str(&json).ok()),
            None => Some(playback.stdout.trim_end().to_owned()),
        };
        let _as_the_cli_does = std::fs::write(file, reply.unwrap_or_default());
    }
    if facts.escapes_separators && playback.stdout.trim_start().starts_with('{') {
        playback.stdout = playback.stdout.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
    }
    Ok(playback)
}

/// Cuts inside the first and the last wide characters, and in the middle of the last line.
fn write_in_pieces(bytes: &[u8]) -> io::Result<()> {
    let inside: Vec<_> = (1..bytes.len()).filter(|at| bytes[at - 1] >= 0xc0).collect();
    let last_line = bytes.trim_ascii_end().iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
    let ends = inside.iter().take(MOST_CUTS).chain(inside.iter().rev().take(MOST_CUTS)).copied();
    let mut cuts: Vec<_> = ends.chain([last_line.midpoint(bytes.len())]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut done = 0;
    for cut in cuts {
        write(&bytes[std::mem::replace(&mut done, cut)..cut])?;
        if !wait_until_read() {
            break;
        }
        // A reader may join the chunks that it has not handed on yet.
        std::thread::sleep(Duration::from_millis(2));
    }
    write(&bytes[done..])
}

pub fn wait_until_read() -> bool {
    let started = Instant::now();
    while os::unread_stdout() > 0 {
        if started.elapsed() > READ_PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    true
}
