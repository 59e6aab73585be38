//! A mock's folder: `calls.jsonl`, with one line for each start, and how many turns have been played.
//!
//! Starts may overlap, so each change is made under a lock on that file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ids;
use super::messages::Start;

pub const FILE: &str = "calls.jsonl";

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Line {
    id: String,
    cli: String,
    args: Vec<String>,
    pub stdin: String,
    cwd: PathBuf,
    /// One for each of its turns.
    pub scenarios: Vec<String>,
    pub session_id: Option<String>,
}

/// What one start leaves for the next.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub turns: usize,
    pub last_session: Option<String>,
}

/// One start's own line.
pub struct Call {
    pub line: Line,
    log: File,
    /// Where its line began when it was written. Earlier lines only grow.
    offset: u64,
    state_file: PathBuf,
}

fn open(dir: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(dir.join(FILE))
}

fn state_file(dir: &Path, cli: &str) -> PathBuf {
    dir.join(format!(".{cli}.state"))
}

/// Forgets the starts of an earlier mock of this CLI.
pub fn reset(dir: &Path, cli: &str) -> io::Result<()> {
    let mut log = open(dir)?;
    log.lock()?;
    let _absent_at_first = fs::remove_file(state_file(dir, cli));
    rewrite(&mut log, 0, |line| {
        (serde_json::from_str::<Line>(line).ok().is_none_or(|it| it.cli != cli)).then(|| line.into())
    })
}

fn rewrite(log: &mut File, from: u64, change: impl FnMut(&str) -> Option<String>) -> io::Result<()> {
    let mut tail = Vec::new();
    log.seek(SeekFrom::Start(from)).and_then(|_| log.read_to_end(&mut tail))?;
    // `from` may lie inside another line, and so inside a character.
    let mut change = change;
    let lines = tail.split_inclusive(|byte| *byte == b'\n').filter_map(|line| match str::from_utf8(line) {
        Ok(text) => change(text).map(String::into_bytes),
        Err(_) => Some(line.into()),
    });
    let new = lines.collect::<Vec<_>>().concat();
    log.seek(SeekFrom::Start(from)).and_then(|_| log.write_all(&new))?;
    log.set_len(from + new.len() as u64)
}

impl Call {
    pub fn begin(dir: &Path, cli: &str, start: &Start) -> io::Result<Self> {
        let (id, args, cwd) = (ids::fresh("000000000000"), start.args.clone(), start.cwd.clone());
        let line = Line { id, cli: cli.into(), args, cwd, ..Line::default() };
        let mut log = open(dir)?;
        log.lock()?;
        let offset = log.seek(SeekFrom::End(0))?;
        log.write_all((serde_json::to_string(&line)? + "\n").as_bytes())?;
        log.unlock()?;
        Ok(Self { line, log, offset, state_file: state_file(dir, cli) })
    }

    pub fn id(&self) -> &str {
        &self.line.id
    }

    pub fn save(&mut self) -> io::Result<()> {
        let (mark, new) = (format!("{{\"id\":\"{}\"", self.line.id), serde_json::to_string(&self.line)? + "\n");
        self.log.lock()?;
        // A test may have emptied the file meanwhile.
        let from = self.offset.min(self.log.metadata()?.len());
        rewrite(&mut self.log, from, |line| Some(if line.starts_with(&mark) { new.clone() } else { line.into() }))?;
        self.log.unlock()
    }

    pub fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> io::Result<T> {
        self.log.lock()?;
        let mut state =
            fs::read(&self.state_file).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let result = change(&mut state);
        fs::write(&self.state_file, serde_json::to_vec(&state)?)?;
        self.log.unlock().map(|()| result)
    }
}

impl State {
    /// The last one repeats.
    pub fn scenario<'a>(&self, scenarios: &'a [String]) -> &'a str {
        scenarios.get(self.turns).or(scenarios.last()).map_or("hello", String::as_str)
    }
}
