//! A folder of captures: what may be replaced there, and writing whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clausal_clauses::capture::{Capture, Captures, Digests, Limits, Meta, Origin, Scenario};
use clausal_clauses::text;
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::redact::Redactor;
use super::take::Recording;
use super::thread;
use crate::error::{Error, IoContext, Result};
use crate::process;

const META: &str = ".meta.json";
const JSON_LINES: &str = ".stdout.jsonl";
const PLAIN_TEXT: &str = ".stdout.txt";
const STDERR: &str = ".stderr.txt";

/// The scenario of a name that is safe as a file's name on any system.
pub fn scenario_of(name: &str) -> Option<Scenario> {
    let is_tag = name.len() <= 80 && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    Scenario::of(name).filter(|_| is_tag)
}

pub fn is_event(line: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(line).is_ok()
}

pub struct Store {
    pub dir: PathBuf,
}

impl Store {
    /// The files of one capture, in any letter case.
    fn files_of(&self, name: &str) -> Vec<PathBuf> {
        let wanted = [META, JSON_LINES, PLAIN_TEXT, STDERR].map(|suffix| format!("{name}{suffix}"));
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| wanted.iter().any(|file| entry.file_name().eq_ignore_ascii_case(file)));
        ours.map(|entry| entry.path()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.files_of(name).is_empty()
    }

    pub fn holds_captures(&self) -> bool {
        let mut entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().to_lowercase().ends_with(META))
    }

    /// The folder as the person knows it.
    pub fn label(&self) -> String {
        text::label(&self.dir, &std::env::current_dir().unwrap_or_default())
    }

    pub fn capture(&self, name: &str) -> Option<Capture> {
        Captures::load(&self.dir, "", Limits::default()).in_set("", name).cloned()
    }

    fn meta(&self, name: &str) -> Option<Meta> {
        let source = text::read(&self.dir.join(format!("{name}{META}")), name, text::SETTINGS_LIMIT).ok()?;
        text::parse_json(&source, name).ok()
    }

    /// Why this capture must stay. Only a scripted one can be ordered again.
    pub fn protection(&self, name: &str) -> Option<String> {
        let came = match self.meta(name).and_then(|meta| meta.origin) {
            _ if !self.has(name) => return None,
            Some(Origin::ScriptedModel) => return None,
            Some(Origin::Account) => "came from an account",
            Some(Origin::Log) => "came from a log",
            None => "may have come from an account",
        };
        Some(format!("the saved `{name}` {came}: pass --force to replace it, or --out to write elsewhere"))
    }

    pub fn save(&self, recordings: &[Recording]) -> Result<()> {
        let mut files = Vec::new();
        let mut outdated = Vec::new();
        for Recording { name, meta, stdout, stderr, posts } in recordings {
            let is_json = stdout.trim().is_empty() || stdout.lines().any(is_event);
            let path = |suffix| self.dir.join(format!("{name}{suffix}"));
            files.push((path(if is_json { JSON_LINES } else { PLAIN_TEXT }), stdout.clone()));
            files.extend((!stderr.is_empty()).then(|| (path(STDERR), stderr.clone())));
            files.push((path(META), serde_json::to_string_pretty(meta).map_err(unwritable)? + "\n"));
            if !posts.is_empty() {
                files.push((self.dir.join(thread::FILE), thread::lines(posts)));
            }
            outdated.extend(self.files_of(name));
        }
        fs::create_dir_all(&self.dir).cannot("make", &self.dir)?;
        replace(&files, outdated)
    }
}

fn unwritable(error: serde_json::Error) -> Error {
    Error::Unable(format!("cannot write a capture's meta: {error}"))
}

/// Every byte is on the disk before the first file is replaced, and Ctrl-C waits for the last.
fn replace(files: &[(PathBuf, String)], outdated: Vec<PathBuf>) -> Result<()> {
    process::uninterrupted(|| {
        let drafts: Vec<_> =
            files.iter().map(|(path, text)| draft(path, text).cannot("write", path)).collect::<Result<_>>()?;
        for path in outdated.iter().filter(|old| files.iter().all(|(new, _)| new != *old)) {
            fs::remove_file(path).cannot("remove", path)?;
        }
        let mut moves = drafts.into_iter().zip(files);
        moves.try_for_each(|(draft, (path, _))| draft.persist(path).map(drop).map_err(Into::into).cannot("write", path))
    })
}

fn draft(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Redacts a saved capture, whose labels are relative to `base`, and says whether anything changed.
///
/// Digests are renewed only with a redaction, so that this is no way to bless an edit.
pub fn scrub(capture: &Capture, base: &Path, redactor: &Redactor) -> Result<bool> {
    let [stdout, stderr, mut meta] =
        [&capture.stdout, &capture.stderr, &capture.meta_source].map(|text| redactor.text(text));
    let mut files = Vec::new();
    let digests = Digests::of(&stdout, &stderr);
    files.extend((stdout != capture.stdout).then(|| (base.join(&capture.stdout_file), stdout)));
    files.extend((stderr != capture.stderr).then(|| (base.join(&capture.stderr_file), stderr)));
    if !files.is_empty() {
        let mut fields: Map<String, Value> = text::parse_json(&meta, &capture.meta_file)?;
        fields.insert("sha256".into(), serde_json::to_value(digests).map_err(unwritable)?);
        meta = serde_json::to_string_pretty(&fields).map_err(unwritable)? + "\n";
    }
    files.extend((meta != capture.meta_source).then(|| (base.join(&capture.meta_file), meta)));
    replace(&files, Vec::new())?;
    Ok(!files.is_empty())
}
