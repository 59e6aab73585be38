//! Reading stdin when the CLI would, and the files that may hold the prompt.

use std::collections::VecDeque;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use clausal_clauses::agent_cli::adapter::Conduct;
use clausal_clauses::core::text;

use super::messages::{Begin, Input, Start};
use super::{Called, purpose};
use crate::sys::os;

/// Past this, stdin is refused.
const LONGEST_INPUT: u64 = 64 * text::MIB;
const MOST_FILES: usize = 8;

pub fn read(Called { cli, reading, .. }: Called<'_>, start: &Start, begin: &Begin) -> io::Result<Input> {
    let facts = &cli.stand_in;
    let waits = facts.waits_for_stdin.contains(&reading.command);
    let has_prompt =
        purpose::has_prompt(cli, reading) && !(begin.conduct == Conduct::AwaitsStdin && begin.stdin_ms.is_none());
    let looks = (waits || facts.looks_at_stdin_ms.is_some()) && !io::stdin().is_terminal();
    let patience = begin.stdin_ms.or(facts.looks_at_stdin_ms).map(Duration::from_millis);
    let is_left_open = has_prompt && looks && patience.is_some_and(|patience| !os::stdin_is_ready(patience));

    let mut bytes = Vec::new();
    if !has_prompt || (looks && !is_left_open) {
        io::stdin().take(LONGEST_INPUT + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > LONGEST_INPUT {
        return Err(io::Error::other(format!("stdin holds more than {} MiB", LONGEST_INPUT / text::MIB)));
    }
    let files = if begin.reads_files && bytes.is_empty() { named_files(start) } else { Vec::new() };
    Ok(Input { stdin: String::from_utf8_lossy(&bytes).into_owned(), is_left_open, files, session: None })
}

fn named_files(start: &Start) -> Vec<String> {
    let words =
        start.args.iter().flat_map(|arg| arg.split([' ', '=', '@', '\n', '"', '\'', '`']).chain([arg.as_str()]));
    let mut paths: Vec<_> = words.filter(|word| word.contains(['/', '.'])).map(|it| it.trim_end_matches('.')).collect();
    paths.dedup();
    let texts = paths.into_iter().filter_map(|path| text::read_bytes(Path::new(path), "", text::SETTINGS_LIMIT).ok());
    texts.filter_map(|bytes| String::from_utf8(bytes).ok()).take(MOST_FILES).collect()
}

/// Stdin line by line, with a time limit. No thread reads it, so it can be closed at any moment.
#[derive(Default)]
pub struct Lines {
    whole: VecDeque<String>,
    partial: Vec<u8>,
    pub has_ended: bool,
}

impl Lines {
    /// `None` at the end, or once `patience` has passed.
    pub fn next(&mut self, patience: Option<Duration>) -> io::Result<Option<String>> {
        while self.whole.is_empty() && !self.has_ended && patience.is_none_or(os::stdin_is_ready) {
            let mut stdin = io::stdin().lock();
            let chunk = stdin.fill_buf()?;
            // A last line may lack its newline.
            let (length, pieces) = (chunk.len(), if chunk.is_empty() { b"\n" } else { chunk });
            for piece in pieces.split_inclusive(|byte| *byte == b'\n') {
                self.partial.extend(piece);
                if piece.ends_with(b"\n") {
                    let line = String::from_utf8_lossy(&std::mem::take(&mut self.partial)).trim().to_owned();
                    self.whole.extend((!line.is_empty()).then_some(line));
                }
            }
            stdin.consume(length);
            self.has_ended = length == 0;
            if self.partial.len() as u64 > LONGEST_INPUT {
                return Err(io::Error::other(format!(
                    "a line on stdin is longer than {} MiB",
                    LONGEST_INPUT / text::MIB
                )));
            }
        }
        Ok(self.whole.pop_front())
    }
}
