//! A provider on disk, and its `meta.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clausal_clauses::core::{BadFile, text};
use clausal_clauses::formats::catalog::VersionRange;
use serde::Deserialize;
use serde_json::Value;

use super::{Adapter, config};

pub const DIST_FOLDER: &str = "dist";
pub const MANIFEST_FILE: &str = "Cargo.toml";
pub const META_FILE: &str = "meta.json";
pub const MODULE_FILE: &str = "provider.mjs";
const META_KEYS: [&str; 8] =
    ["description", "author", "homepage", "contract", "waivers", "command", "build", "cliVersions"];

#[derive(Clone, Debug)]
pub struct Provider {
    pub name: String,
    /// Its folder, or the folder of a bare file. Absolute.
    pub dir: PathBuf,
    /// A built file that was named by itself.
    pub file: Option<PathBuf>,
    pub captures: PathBuf,
    /// `--captures` named that folder, and so it is replayed alone.
    pub has_chosen_captures: bool,
    /// Empty where there is no `meta.json`.
    pub meta: Result<Meta, BadFile>,
    /// The arguments that select it on a command line.
    pub selector: Vec<String>,
    /// Its table in `clausal.toml`, if it starts its CLI itself. Its folder is then the root.
    pub adapter: Option<Arc<Adapter>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
pub struct Meta {
    pub description: Option<String>,
    pub author: Option<String>,
    pub homepage: Option<String>,
    pub contract: Option<String>,
    /// Reasons, by finding code.
    pub waivers: BTreeMap<String, String>,
    /// What starts a provider that is no crate, in its folder and with no shell.
    pub command: Option<Vec<String>>,
    /// What makes the `dist/` that `command` runs, in its folder and with no shell.
    pub build: Option<Vec<String>>,
    /// The releases of the catalog that it is held to. By default, the newest.
    #[serde(rename = "cliVersions")]
    pub cli_versions: Option<VersionRange>,
    /// Keys that a contract's driver or another tool reads.
    #[serde(flatten)]
    pub others: BTreeMap<String, Value>,
    /// The file's text, in which to find a key's line.
    #[serde(skip)]
    pub source: String,
    /// It is made from an adapter's table.
    #[serde(skip)]
    pub is_an_adapters: bool,
}

/// What a provider is started as, once it has passed the gate.
#[derive(Clone, Debug)]
pub enum Program {
    /// Built from a crate.
    Executable(PathBuf),
    /// The text of a `provider.mjs`.
    Module { label: String, source: Arc<str> },
    /// The `command` of its `meta.json`.
    Command(Vec<String>),
}

impl Provider {
    /// Whether a file that was named by itself is JavaScript.
    pub fn is_module(&self) -> bool {
        let extension = self.file.as_deref().and_then(Path::extension);
        extension.is_some_and(|extension| ["mjs", "js"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    pub fn is_crate(&self) -> bool {
        self.file.is_none() && self.adapter.is_none() && self.dir.join(MANIFEST_FILE).exists()
    }

    /// Whether its `meta.json` says how to build its `dist/`.
    pub fn builds_dist(&self) -> bool {
        self.file.is_none() && self.meta.as_ref().is_ok_and(|meta| meta.command.is_some() && meta.build.is_some())
    }

    /// Whether its `command` names a file in `dist/`, and there is a `src/` beside that.
    pub fn runs_dist(&self) -> bool {
        let mut words = self.meta.iter().flat_map(|meta| meta.command.iter().flatten());
        words.any(|word| Path::new(word.trim_start_matches("./")).starts_with(DIST_FOLDER))
            && self.dir.join("src").is_dir()
    }

    /// Whether its `provider.mjs` is built from other files.
    pub fn has_module_sources(&self) -> bool {
        let has_command = self.meta.as_ref().is_ok_and(|meta| meta.command.is_some());
        self.file.is_none() && !self.is_crate() && !has_command && self.dir.join("src").is_dir()
    }
}

impl Meta {
    pub fn read(dir: &Path) -> Result<Self, BadFile> {
        let path = dir.join(META_FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let source = text::read(&path, META_FILE, text::SETTINGS_LIMIT)?;
        for key in ["command", "build"] {
            if let Some(words) = unsplit_command(&source, key, dir) {
                let message = format!("`{key}` runs with no shell, so split it into words: {}", text::shown(&words));
                return Err(BadFile::new(META_FILE, text::line_of(&source, &format!("\"{key}\"")), message));
            }
        }
        let meta = Self { source: source.clone(), ..text::parse_json(&source, META_FILE)? };
        if meta.build.as_ref().is_some_and(|words| words.is_empty() || meta.command.is_none()) {
            let message =
                "`build` needs the words of a command that writes dist/, and a `command` that runs the result";
            return Err(BadFile::new(META_FILE, meta.line_of("build"), message));
        }
        match meta.others.keys().find_map(|key| Some((key, text::closest(key, META_KEYS)?))) {
            Some((key, meant)) => {
                Err(BadFile::new(META_FILE, meta.line_of(key), format!("unknown key `{key}`: did you mean `{meant}`?")))
            }
            None => Ok(meta),
        }
    }

    pub fn file(&self) -> &'static str {
        if self.is_an_adapters { config::FILE } else { META_FILE }
    }

    pub fn line_of(&self, key: &str) -> Option<usize> {
        text::line_of(&self.source, &format!("\"{key}\""))
    }
}

/// The words of a `command` that is written as for a shell. The path of a program may hold a space all the same.
fn unsplit_command(source: &str, key: &str, dir: &Path) -> Option<Vec<String>> {
    let meta: Value = serde_json::from_str(source).ok()?;
    let command = &meta[key];
    let line = command.as_str().or(command[0].as_str())?;
    let words: Vec<_> = line.split_whitespace().collect();
    let is_program = |word: &str| !word.contains(['/', '\\']) || dir.join(word).is_file();
    let is_unsplit = command.is_string() || (words.len() > 1 && is_program(words[0]) && !dir.join(line).is_file());
    let rest = command.as_array().into_iter().flatten().skip(1).filter_map(Value::as_str);
    is_unsplit.then(|| words.into_iter().chain(rest).map(String::from).collect())
}
