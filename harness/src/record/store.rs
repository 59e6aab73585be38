//! A folder of captures, and what may be replaced there.

use std::fs;
use std::path::{Path, PathBuf};

use clausal_clauses::core::text;
use clausal_clauses::formats::capture::{Capture, Captures, Digests, Limits, META_SUFFIX, Meta, Origin};
use serde_json::{Map, Value};

use super::cli_run::Recording;
use super::redact::Redactor;
use super::replacing::{self, Files, Locked};
use super::thread;
use crate::sys::{Error, IoContext, Result, files};

pub fn is_event(line: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(line).is_ok()
}

pub struct Store {
    pub dir: PathBuf,
    pub limits: Limits,
}

impl Store {
    pub fn has(&self, name: &str) -> bool {
        replacing::parts_in(&self.dir).any(|(capture, _)| capture == name)
    }

    /// The folder as the person knows it.
    pub fn label(&self) -> String {
        text::label(&self.dir, &std::env::current_dir().unwrap_or_default())
    }

    pub fn capture(&self, name: &str) -> Option<Capture> {
        Captures::load(&self.dir, "", self.limits).in_set("", name).cloned()
    }

    fn meta(&self, name: &str) -> Option<Meta> {
        let source = text::read(&self.dir.join(format!("{name}{META_SUFFIX}")), name, text::SETTINGS_LIMIT).ok()?;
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

    /// Saves only what `check` can read.
    pub fn save(&self, recordings: &[Recording], force: bool) -> Result<()> {
        let mut files = Files::new();
        for Recording { name, meta, stdout, stderr, posts } in recordings {
            let is_json = stdout.trim().is_empty() || stdout.lines().any(is_event);
            files.insert(format!("{name}.stdout.{}", if is_json { "jsonl" } else { "txt" }), stdout.clone().into());
            files.extend((!stderr.is_empty()).then(|| (format!("{name}.stderr.txt"), stderr.clone().into())));
            files.insert(format!("{name}{META_SUFFIX}"), pretty(meta)?);
            files.extend((!posts.is_empty()).then(|| (thread::FILE.into(), thread::lines(posts).into())));
        }
        let folder = Locked::open(&self.dir)?;
        // Another run may have saved one since this one began.
        if let Some(why) = recordings.iter().find_map(|recording| self.protection(&recording.name)).filter(|_| !force) {
            return Err(Error::Input(why));
        }
        folder.replace(&files, |new| match Captures::load(new, &self.label(), self.limits).problems.first() {
            Some(problem) => Err(Error::Input(format!("nothing was saved, as `check` could not read it: {problem}"))),
            None => Ok(()),
        })
    }

    /// Redacts the saved captures. Gives them as they were, and the names of what changed.
    ///
    /// Only a digest that held is renewed, and only with a redaction, so that this is no way to bless an edit.
    pub fn scrub(&self, label: &str, redactor: &Redactor) -> Result<(Captures, Vec<String>)> {
        let top = self.dir.is_dir().then(|| Locked::open(&self.dir)).transpose()?;
        let captures = Captures::load(&self.dir, label, self.limits);
        let path_of = |file: &str| self.dir.join(&file[label.len() + 1..]);
        let mut changed = Vec::new();
        for capture in &captures.all {
            let Some(files) = redacted(capture, &path_of, redactor)? else { continue };
            match top.as_ref().filter(|_| capture.set.is_empty()) {
                Some(top) => top.replace(&files, |_| Ok(()))?,
                None => Locked::open(&self.dir.join(&capture.set))?.replace(&files, |_| Ok(()))?,
            }
            changed.push(format!("{label}/{}", capture.id()));
        }
        for (file, content) in &captures.side_files {
            let redacted = redactor.text(content);
            if redacted != *content {
                files::write_atomically(&path_of(file), redacted)?;
                changed.push(file.clone());
            }
        }
        Ok((captures, changed))
    }
}

pub fn holds_captures(dir: &Path) -> bool {
    replacing::parts_in(dir).next().is_some()
}

fn pretty(meta: &impl serde::Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_string_pretty(meta);
    Ok((json.map_err(|error| Error::Unable(format!("cannot write a capture's meta: {error}")))? + "\n").into())
}

/// All of a capture's files, if one of them changes. The others keep their bytes.
fn redacted(capture: &Capture, path_of: &dyn Fn(&str) -> PathBuf, redactor: &Redactor) -> Result<Option<Files>> {
    let name_of = |file: &str| file.rsplit('/').next().unwrap_or(file).to_string();
    let mut files = Files::new();
    let mut redact = |file: &str| -> Result<(String, bool)> {
        let path = path_of(file);
        if !path.exists() {
            return Ok((String::new(), false));
        }
        let bytes = fs::read(&path).cannot("read", &path)?;
        let redacted = redactor.text(&text::decode_lossy(&bytes));
        let is_changed = redacted != text::decode_lossy(&bytes);
        files.insert(name_of(file), if is_changed { redacted.clone().into() } else { bytes });
        Ok((redacted, is_changed))
    };
    let [stdout, stderr, meta] =
        [redact(&capture.stdout_file)?, redact(&capture.stderr_file)?, redact(&capture.meta_file)?];
    let was_intact = capture.meta.sha256.as_ref().is_none_or(|it| *it == Digests::of(&capture.stdout, &capture.stderr));
    if was_intact && (stdout.1 || stderr.1) {
        let mut fields: Map<String, Value> = text::parse_json(&meta.0, &capture.meta_file)?;
        fields.insert("sha256".into(), serde_json::json!(Digests::of(&stdout.0, &stderr.0)));
        files.insert(name_of(&capture.meta_file), pretty(&fields)?);
    }
    Ok((stdout.1 || stderr.1 || meta.1).then_some(files))
}
