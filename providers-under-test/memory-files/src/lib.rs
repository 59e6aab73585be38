//! Memory in files: `memory/<id>.json` holds one entry.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clausal_kit::service::{Config, Methods, Result, Service, Value, read_if_present, safe_path, write_private};
use serde::{Deserialize, Serialize};

const EVERY_SCOPE: &str = "*";
const DEFAULT_LIMIT: usize = 50;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    id: Option<String>,
    scope: String,
    content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    taint: Option<Value>,
    created_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_id: Option<String>,
}

impl Entry {
    /// What makes a second write a repeat of the first.
    fn identity(&self) -> impl PartialEq {
        let words: Vec<_> = self.content.split_whitespace().map(str::to_lowercase).collect();
        (&self.scope, &self.agent_id, &self.user_id, words)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Query {
    scope: String,
    query: Option<String>,
    limit: Option<usize>,
    tags: Option<Vec<String>>,
    agent_id: Option<String>,
    user_id: Option<String>,
}

impl Query {
    fn finds(&self, entry: &Entry) -> bool {
        let content = entry.content.to_lowercase();
        let text = self.query.as_deref().unwrap_or("").to_lowercase();
        (self.scope == EVERY_SCOPE || self.scope == entry.scope)
            && (text.trim().is_empty() || text.split_whitespace().any(|word| content.contains(word)))
            && self.tags.iter().flatten().all(|tag| entry.tags.as_ref().is_some_and(|tags| tags.contains(tag)))
            && (self.agent_id.is_none() || self.agent_id == entry.agent_id)
            && (self.user_id.is_none() || entry.user_id.is_none() || self.user_id == entry.user_id)
    }
}

pub struct Files {
    folder: PathBuf,
}

impl Service for Files {
    fn create(config: &Config) -> Result<Self> {
        let folder = config.dir()?.join("memory");
        fs::create_dir_all(&folder)?;
        Ok(Self { folder })
    }

    fn methods() -> Methods<Self> {
        Methods::<Self>::new()
            .with("write", |memory, args| memory.write(args.at(0)?))
            .with("read", |memory, args| memory.file(args.at(0)?).map_or(Ok(None), |file| load(&file)))
            .with("delete", |memory, args| memory.delete(args.at(0)?))
            .with("query", |memory, args| memory.query(&args.at(0)?))
            .with("list", |memory, args| {
                memory.query(&Query {
                    scope: args.at(0)?,
                    limit: args.at(1)?,
                    user_id: args.at(2)?,
                    ..Query::default()
                })
            })
    }
}

impl Files {
    fn write(&self, entry: Entry) -> Result<Option<String>> {
        if let Some(first) = self.entries()?.iter().find(|stored| stored.identity() == entry.identity()) {
            return Ok(first.id.clone());
        }
        let id = uuid::Uuid::new_v4().to_string();
        let file = self.file(&id).ok_or("the new entry has no file name")?;
        let created_at = humantime::format_rfc3339_nanos(SystemTime::now()).to_string();
        let entry = Entry { id: Some(id), created_at: Some(created_at), ..entry };
        write_private(&file, serde_json::to_vec(&entry)?)?;
        Ok(entry.id)
    }

    fn delete(&self, id: &str) -> Result<()> {
        match self.file(id).map(fs::remove_file) {
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The newest come first.
    fn query(&self, query: &Query) -> Result<Vec<Entry>> {
        let mut entries = self.entries()?;
        entries.retain(|entry| query.finds(entry));
        entries.sort_by(|one, other| other.created_at.cmp(&one.created_at));
        entries.truncate(query.limit.unwrap_or(DEFAULT_LIMIT));
        Ok(entries)
    }

    /// `None` for an id that no file can have, and so no entry either.
    fn file(&self, id: &str) -> Option<PathBuf> {
        Some(safe_path(&self.folder, &[id]).ok()?.with_extension("json"))
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.folder)? {
            let file = file?.path();
            if file.extension().is_some_and(|extension| extension == "json") {
                entries.extend(load(&file)?);
            }
        }
        Ok(entries)
    }
}

fn load(file: &Path) -> Result<Option<Entry>> {
    let entry = read_if_present(file)?.map(|bytes| serde_json::from_slice(&bytes)).transpose();
    Ok(entry.map_err(|error| format!("{} is damaged: {error}", file.display()))?)
}
