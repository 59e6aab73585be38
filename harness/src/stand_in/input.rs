//! Reading stdin when the CLI would, and the files that may hold the prompt.

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use clausal_clauses::core::text;

use super::messages::{Begin, Input, Start};
use super::{StandIn, purpose};
use crate::sys::os;

/// Past this, stdin is refused.
pub const LONGEST_INPUT: u64 = 64 * text::MIB;
const MOST_FILES: usize = 8;

pub fn read(stand_in: &StandIn<'_>, start: &Start, begin: &Begin) -> io::Result<Input> {
    let facts = &stand_in.cli.stand_in;
    let waits = facts.waits_for_stdin.contains(&stand_in.reading.command);
    let has_prompt = purpose::has_prompt(stand_in.cli, &stand_in.reading);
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
    Ok(Input { stdin: String::from_utf8_lossy(&bytes).into_owned(), is_left_open, files })
}

fn named_files(start: &Start) -> Vec<String> {
    let words =
        start.args.iter().flat_map(|arg| arg.split([' ', '=', '@', '\n', '"', '\'', '`']).chain([arg.as_str()]));
    let mut paths: Vec<_> = words.filter(|word| word.contains(['/', '.'])).map(|it| it.trim_end_matches('.')).collect();
    paths.dedup();
    let texts = paths.into_iter().filter_map(|path| text::read_bytes(Path::new(path), "", text::SETTINGS_LIMIT).ok());
    texts.filter_map(|bytes| String::from_utf8(bytes).ok()).take(MOST_FILES).collect()
}
