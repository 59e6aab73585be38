//! Printing a recording as the CLI would, or in one of the ways that `process` tries.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clausal_clauses::agent_cli::adapter::Conduct;
use regex::Regex;

use super::StandIn;
use super::messages::{Note, Playback};
use crate::sys::os;

/// How long the child of [`Conduct::LeavesAChild`] lives.
pub const CHILD_TIME: Duration = Duration::from_secs(1);
/// What a pipe is sure to hold.
const PIPE_BYTES: usize = 1 << 16;
/// An adapter may read only once the CLI has ended.
const READ_PATIENCE: Duration = Duration::from_secs(3);
const MOST_CUTS: usize = 8;

/// A CLI whose reader has gone goes on to its exit.
pub fn print(stdout: &str, stderr: &str) {
    let _unread = (io::stderr().write_all(stderr.as_bytes()), write(stdout.as_bytes()));
}

fn write(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
}

/// It returns unless the CLI hangs or is killed.
pub fn play(stand_in: &mut StandIn<'_>, playback: &Playback) -> io::Result<()> {
    let [stdout, stderr] = as_asked(stand_in, playback)?;
    if playback.conduct == (Conduct::Hangs { ignores_sigterm: true }) {
        os::ignore_sigterm();
    }
    if playback.conduct == Conduct::InPieces {
        print("", &stderr);
        let _unread = write_in_pieces(stdout.as_bytes());
    } else {
        print(&stdout, &stderr);
    }
    // Otherwise chance would decide whether an adapter that stops at the exit has read all.
    if playback.conduct == Conduct::InPieces || stdout.len() > PIPE_BYTES {
        wait_until_read();
    }
    match playback.conduct {
        Conduct::Hangs { .. } => {
            stand_in.source.note(&Note::Hangs)?;
            loop {
                std::thread::park();
            }
        }
        Conduct::Killed => os::die_of_sigkill(),
        Conduct::LeavesAChild => {
            let seconds = CHILD_TIME.as_secs().to_string();
            Command::new("/bin/sleep").arg(seconds).stdin(Stdio::null()).spawn().map(drop)
        }
        _ => Ok(()),
    }
}

/// The streams with the session id that the arguments choose. It also writes the file that they ask for.
fn as_asked(stand_in: &mut StandIn<'_>, playback: &Playback) -> io::Result<[String; 2]> {
    let StandIn { cli, arguments, reading, source } = stand_in;
    let (facts, mode) = (&cli.stand_in, arguments.mode(reading, &cli.modes));
    let mut streams = [playback.stdout.clone(), playback.stderr.clone()];
    let last_match = |pattern: &String, text: &str| {
        Some(Regex::new(pattern).ok()?.captures_iter(text).last()?.get(1)?.as_str().to_owned())
    };
    if let Some(given) = facts.new_session.as_ref().and_then(|flag| reading.value(flag)) {
        let pattern = mode.and_then(|mode| mode.session.as_ref());
        let recorded = pattern.and_then(|pattern| streams.iter().find_map(|stream| last_match(pattern, stream)));
        if let Some(recorded) = &recorded {
            streams = streams.map(|stream| stream.replace(recorded, given));
        }
        source.note(&Note::Renamed { recorded, given: given.into() })?;
    }
    let has_ended_well =
        playback.exit_code == 0 && !matches!(playback.conduct, Conduct::Killed | Conduct::Hangs { .. });
    if let Some(file) = facts.reply_file.as_ref().and_then(|flag| reading.value(flag)).filter(|_| has_ended_well) {
        let reply = match mode.and_then(|mode| mode.reply.as_ref()) {
            Some(pattern) => last_match(pattern, &streams[0]).and_then(|json| serde_json::from_str(&json).ok()),
            None => Some(streams[0].trim_end().to_owned()),
        };
        let _as_the_cli_does = std::fs::write(file, reply.unwrap_or_default());
    }
    if facts.escapes_separators && streams[0].starts_with('{') {
        streams[0] = streams[0].replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
    }
    Ok(streams)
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

fn wait_until_read() -> bool {
    let started = Instant::now();
    while os::unread_stdout() > 0 {
        if started.elapsed() > READ_PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    true
}
